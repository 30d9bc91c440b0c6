#include "server/log.h"

#include "core/descent.h"

#include <stdio.h>
#include <time.h>

/* Messages quote what users sent, which must not forge a line or drive a terminal. */
static void blank_controls(char *text)
{
    for (unsigned char *at = (unsigned char *)text; *at; at++) {
        if (at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0) /* U+0080 to U+009F */
            at[0] = at[1] = '?';
        else if (at[0] < ' ' || at[0] == 0x7f)
            at[0] = '?';
    }
}

__attribute__((format(printf, 2, 0))) static void log_line(const char *level, const char *format,
                                                           va_list args)
{
    char message[1024];
    text_vformat(message, sizeof message, format, args);
    blank_controls(message);

    char stamp[32] = "";
    time_t now = time(NULL);
    struct tm utc;
    if (gmtime_r(&now, &utc))
        (void)strftime(stamp, sizeof stamp, "%FT%TZ", &utc);
    (void)fprintf(stderr, "%s %s %s\n", stamp, level, message);
}

void log_info(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    log_line("info", format, args);
    va_end(args);
}

void log_error(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    log_line("error", format, args);
    va_end(args);
}

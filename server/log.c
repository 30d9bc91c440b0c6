#include "server/log.h"

#include "api/quantity.h"
#include "api/write.h"
#include "server/log_writer.h"

enum { USUAL_LINE_BYTES = 256 };

const char *const log_level_names[] = {
    [LOG_LEVEL_INFO] = "info", [LOG_LEVEL_ERROR] = "error", NULL};

static enum log_level least_level;

void log_set_level(enum log_level least)
{
    least_level = least;
}

static void put_field(struct bytes *line, struct log_field field)
{
    if (!field.text && !field.number)
        return;
    write_text(line, line->size ? ",\"" : "{\"");
    write_text(line, field.name);
    write_text(line, "\":");
    if (field.text)
        write_json_string(line, field.text);
    else
        write_double(line, *field.number, "null");
}

void log_event(enum log_level level, const char *event, const struct log_field *fields,
               size_t count)
{
    if (level < least_level)
        return;
    struct bytes line = {0};
    (void)array_reserve(&line.data, &line.capacity, USUAL_LINE_BYTES, 1);
    put_field(&line, (struct log_field)LOG_TEXT("time", time_text(unix_now()).text));
    put_field(&line, (struct log_field)LOG_TEXT("level", log_level_names[level]));
    put_field(&line, (struct log_field)LOG_TEXT("event", event));
    for (size_t i = 0; i < count; i++)
        put_field(&line, fields[i]);
    write_text(&line, "}\n");
    log_writer_put(&line, level == LOG_LEVEL_ERROR);
    bytes_free(&line);
}

__attribute__((format(printf, 2, 0))) static void log_message(enum log_level level,
                                                              const char *format, va_list args)
{
    char message[1024];
    text_vformat(message, sizeof message, format, args);
    LOG_EVENT(level, "message", LOG_TEXT("message", message));
}

void log_info(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    log_message(LOG_LEVEL_INFO, format, args);
    va_end(args);
}

void log_error(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    log_message(LOG_LEVEL_ERROR, format, args);
    va_end(args);
}

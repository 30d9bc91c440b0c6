#include "api/quantity.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char size_units[] = "KMGT";

const char *whole_read(const char *text, uint64_t most, uint64_t *value)
{
    if (!isdigit((unsigned char)text[0]))
        return NULL;
    char *end;
    *value = strtoull(text, &end, 10);
    return *value <= most ? end : NULL;
}

bool size_read(const char *text, uint64_t *bytes)
{
    uint64_t size;
    const char *end = whole_read(text, INT64_MAX, &size);
    if (!end)
        return false;
    const char *unit = *end ? strchr(size_units, toupper((unsigned char)*end)) : NULL;
    unsigned shift = unit ? 10 * (unsigned)(unit - size_units + 1) : 0;
    end += unit != NULL;
    if (*end && strcasecmp(end, "B") != 0 && !(unit && strcasecmp(end, "iB") == 0))
        return false;
    *bytes = size << shift;
    return size <= (uint64_t)INT64_MAX >> shift;
}

bool duration_read(const char *text, unsigned most_days, uint64_t *seconds)
{
    static const struct {
        const char *suffix;
        int seconds;
    } units[] = {{"", 1}, {"s", 1}, {"m", 60}, {"h", 60 * 60}, {"d", DAY_SECONDS}};
    char *suffix;
    double count = strtod(text, &suffix);
    for (size_t i = 0; i < COUNT(units); i++) {
        double total = count * units[i].seconds;
        if (strcmp(suffix, units[i].suffix) == 0 && total >= 1 &&
            total <= (double)most_days * DAY_SECONDS) {
            *seconds = (uint64_t)total;
            return true;
        }
    }
    return false;
}

struct quantity size_text(uint64_t bytes)
{
    const char *unit = size_units;
    double count = (double)bytes / 1024;
    for (; count >= 1024 && unit[1]; unit++)
        count /= 1024;
    struct quantity size = {""};
    text_format(size.text, sizeof size.text, "%.1f %ciB", count, *unit);
    return size;
}

struct quantity time_text(double unix_seconds)
{
    long long milliseconds = llround(unix_seconds * 1000);
    time_t seconds = (time_t)(milliseconds / 1000);
    struct tm utc;
    struct quantity time = {""};
    size_t length = milliseconds > 0 && gmtime_r(&seconds, &utc)
                        ? strftime(time.text, sizeof time.text, "%FT%T", &utc)
                        : 0;
    if (length)
        (void)snprintf(time.text + length, sizeof time.text - length, ".%03uZ",
                       (unsigned)(milliseconds % 1000));
    return time;
}

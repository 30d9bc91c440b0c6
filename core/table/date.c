#include "core/table/date.h"

#include "core/base/memory.h"
#include "core/base/text.h"

#include <math.h>
#include <strings.h>
#include <time.h>

enum { MAX_DATE_BYTES = 80, DAY = 86400, CENTURY_PIVOT = 69 };

static const char *const months[] = {"january",   "february", "march",    "april",
                                     "may",       "june",     "july",     "august",
                                     "september", "october",  "november", "december"};
static const char *const weekdays[] = {"monday", "tuesday",  "wednesday", "thursday",
                                       "friday", "saturday", "sunday"};

/* A number of `digits` digits or, with none, a month's name. */
struct part {
    int value, digits;
};

static struct part take_digits(const char **at, int most)
{
    struct part part = {0};
    for (; part.digits < most && is_digit(**at); part.digits++)
        part.value = part.value * 10 + (*(*at)++ - '0');
    return part;
}

static bool take(const char **at, const char *word)
{
    size_t size = strlen(word);
    if ((**at | 0x20) != (*word | 0x20) || strncasecmp(*at, word, size) != 0)
        return false;
    *at += size;
    return true;
}

static void pass(const char **at, const char *characters)
{
    while (**at && strchr(characters, **at))
        (*at)++;
}

/* Takes three letters or more of one of the names, and gives its number from 1, or 0. */
static int take_name(const char **at, const char *const *names, size_t count)
{
    size_t size = 0;
    while (is_letter((*at)[size]))
        size++;
    for (size_t i = 0; size >= 3 && i < count; i++) {
        if (strncasecmp(*at, names[i], size) == 0) {
            *at += size;
            return (int)i + 1;
        }
    }
    return 0;
}

static bool take_part(const char **at, struct part *part)
{
    *part = take_digits(at, 4);
    if (!part->digits)
        return (part->value = take_name(at, months, COUNT(months))) != 0;
    if (is_letter(**at))
        (void)(take(at, "st") || take(at, "nd") || take(at, "rd") || take(at, "th"));
    return part->digits != 3 && !is_digit(**at);
}

static double midnight(struct part year, struct part month, struct part day)
{
    static const int days_before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    int y = year.value;
    int m = month.value;
    if (year.digits == 2)
        y += y < CENTURY_PIVOT ? 2000 : 1900;
    if (year.digits < 2 || y < 1000 || month.digits > 2 || m < 1 || m > 12 || !day.digits ||
        day.digits > 2)
        return NAN;
    bool leap = y % 4 == 0 && (y % 100 != 0 || y % 400 == 0);
    if (day.value < 1 || day.value > days_before[m] - days_before[m - 1] + (leap && m == 2))
        return NAN;
    int leap_days = (y - 1) / 4 - (y - 1) / 100 + (y - 1) / 400 - 477; /* 477 came before 1970 */
    int days = (y - 1970) * 365 + leap_days + days_before[m - 1] + (leap && m > 2) + day.value - 1;
    return (double)days * DAY;
}

/* Seconds east of UTC, or NaN. */
static double take_zone(const char **at)
{
    pass(at, " ");
    (void)(take(at, "Z") || take(at, "UTC") || take(at, "GMT"));
    if (**at != '+' && **at != '-')
        return 0;
    int sign = *(*at)++ == '-' ? -1 : 1;
    struct part hours = take_digits(at, 2);
    (void)take(at, ":");
    struct part minutes = take_digits(at, 2);
    if (!hours.digits || hours.value > 14 || minutes.digits == 1 || minutes.value > 59)
        return NAN;
    return sign * (hours.value * 3600 + minutes.value * 60);
}

/* Seconds after midnight UTC for all that follows a date, or NaN. */
static double time_of_day(const char *at)
{
    if (*at && !strchr("T ,_:", *at))
        return NAN;
    pass(&at, "T ,_:");
    if (!*at)
        return 0;
    struct part hours = take_digits(&at, 2);
    if (!hours.digits || !take(&at, ":"))
        return NAN;
    struct part minutes = take_digits(&at, 2);
    struct part seconds = take(&at, ":") ? take_digits(&at, 2) : (struct part){0, 2};
    double fraction = 0;
    if (take(&at, ".") || take(&at, ",")) {
        struct part digits = take_digits(&at, 9);
        fraction = digits.value / pow(10, digits.digits);
        pass(&at, "0123456789");
    }
    pass(&at, " ");
    bool morning = take(&at, "am") || take(&at, "a.m.");
    if (morning || take(&at, "pm") || take(&at, "p.m.")) {
        if (hours.value > 12)
            return NAN;
        hours.value = hours.value % 12 + (morning ? 0 : 12);
    }
    double zone = take_zone(&at);
    int whole = hours.value * 3600 + minutes.value * 60 + seconds.value;
    if (*at || minutes.digits != 2 || seconds.digits != 2 || minutes.value > 59 ||
        seconds.value > 60 || whole > DAY)
        return NAN;
    return whole + fraction - zone;
}

static bool set_certain(struct date *date, double seconds)
{
    for (size_t i = 0; i < DATE_ORDERS; i++)
        date->seconds[i] = seconds;
    return !isnan(seconds);
}

/* 2024-03, 03/2024 or Mar 2024. */
static double read_month(struct part first, struct part second, char separator)
{
    struct part year = first.digits == 4 ? first : second;
    struct part month = first.digits == 4 ? second : first;
    bool numeric = month.digits == 2 && (separator == '-' || separator == '/');
    if (year.digits != 4 || year.value < 1800 || year.value > 2200 || (month.digits && !numeric))
        return NAN;
    return midnight(year, month, (struct part){1, 1});
}

static bool read_three(const struct part part[3], const char separators[2], double time,
                       struct date *date)
{
    bool named = !part[0].digits || !part[1].digits;
    if (!named && (separators[0] != separators[1] || !strchr("-/.", separators[0])))
        return false;
    if (part[0].digits == 4)
        return set_certain(date, midnight(part[0], part[1], part[2]) + time);
    double day_first = midnight(part[2], part[1], part[0]) + time;
    double month_first = midnight(part[2], part[0], part[1]) + time;
    if (named && (part[0].digits != 2 || part[2].digits != 2))
        return set_certain(date, part[0].digits ? day_first : month_first);
    /* 1.2.10 is a version. */
    if (!named && separators[0] == '.' && part[0].digits + part[1].digits + part[2].digits < 6)
        return false;
    date->seconds[DATE_ORDER_NONE] = NAN;
    date->seconds[DATE_ORDER_DMY] = day_first;
    date->seconds[DATE_ORDER_MDY] = named ? day_first : month_first;
    date->seconds[DATE_ORDER_YMD] = midnight(part[0], part[1], part[2]) + time;
    return !isnan(day_first) || !isnan(month_first) || !isnan(date->seconds[DATE_ORDER_YMD]);
}

/* As Unix's date prints it: Mar 31 14:05:00 UTC 2024. `time` follows the day, and is cut short. */
static double read_year_last(struct part month, struct part day, char *time)
{
    char *space = strrchr(time, ' ');
    if (!space)
        return NAN;
    const char *at = space + 1;
    struct part year = take_digits(&at, 4);
    *space = '\0';
    return *at || year.digits != 4 ? NAN : midnight(year, month, day) + time_of_day(time);
}

bool date_read(struct span text, bool compact, struct date *date)
{
    char ascii[MAX_DATE_BYTES];
    if (text.size < 6 || !span_to_ascii(text, ascii, sizeof ascii))
        return false;
    const char *at = ascii;
    struct part part[3];
    if (compact && strspn(at, "0123456789") == 8) {
        for (size_t i = 0; i < 3; i++)
            part[i] = take_digits(&at, i ? 2 : 4);
        return set_certain(date, midnight(part[0], part[1], part[2]) + time_of_day(at));
    }
    if (take_name(&at, weekdays, COUNT(weekdays)))
        pass(&at, " ,.");
    char separators[2];
    for (size_t i = 0; i < 2; i++) {
        if (!take_part(&at, &part[i]))
            return false;
        if (i == 1 && !*at)
            return set_certain(date, read_month(part[0], part[1], separators[0]));
        if (i == 1 && !part[0].digits && at[0] == ' ' && at[1] && at[2] && at[3] == ':')
            return set_certain(date, read_year_last(part[0], part[1], ascii + (at - ascii)));
        separators[i] = *at;
        if (*at && strchr("-/.,", *at))
            at++;
        pass(&at, " ");
    }
    return take_part(&at, &part[2]) && read_three(part, separators, time_of_day(at), date);
}

bool date_from_count(double count, struct date *date)
{
    enum { DAYS_BEFORE_UNIX = 25569 };
    static const struct {
        double from, to, unit, origin;
    } counts[] = {
        {1e4, 1e5, DAY, DAYS_BEFORE_UNIX}, /* 1927 to 2173 */
        {1e8, 1e10, 1, 0},                 /* 1973 to 2286 */
        {1e11, 1e13, 1e-3, 0},
    };
    for (size_t i = 0; i < COUNT(counts); i++) {
        if (count < counts[i].from || count >= counts[i].to)
            continue;
        /* 2024033114 is more likely a day and an hour. */
        int day = (int)(count / pow(10, floor(log10(count)) - 7));
        bool spelled =
            count >= 1e9 && day >= 19000000 && day < 21000000 &&
            !isnan(midnight((struct part){day / 10000, 4}, (struct part){day / 100 % 100, 2},
                            (struct part){day % 100, 2}));
        double seconds = (count - counts[i].origin) * counts[i].unit;
        return !spelled && set_certain(date, counts[i].unit > 1 ? round(seconds) : seconds);
    }
    return false;
}

void date_format(double seconds, bool with_time, char text[DATE_TEXT_SIZE])
{
    double whole = floor(seconds);
    time_t time = (time_t)whole;
    struct tm parts = {0};
    (void)gmtime_r(&time, &parts);
    size_t size = strftime(text, DATE_TEXT_SIZE, with_time ? "%FT%T" : "%F", &parts);
    int milliseconds = (int)fmin(round((seconds - whole) * 1000), 999);
    if (with_time && milliseconds)
        text_format(text + size, DATE_TEXT_SIZE - size, ".%03dZ", milliseconds);
    else
        text_format(text + size, DATE_TEXT_SIZE - size, "%s", with_time ? "Z" : "");
}

#include "core/features/parts.h"

#include "core/base/memory.h"

#include <math.h>

#define DAY 86400.0
#define WEEK (WEEKDAYS * DAY)
#define YEAR (365.2425 * DAY)

/* In [0, period). */
static double within(double seconds, double period)
{
    return seconds - period * floor(seconds / period);
}

static double wave(double seconds, const struct part *part)
{
    double turns = within(seconds, part->period) / part->period + part->phase;
    return rint(sin(2 * M_PI * turns) / WAVE_STEP) * WAVE_STEP;
}

static double on_weekday(double seconds, const struct part *part)
{
    double day = floor(within(seconds + FIRST_UNIX_WEEKDAY * DAY, WEEK) / DAY);
    return isnan(seconds) ? NAN : day == part->phase;
}

static double is_missing(double cell, const struct part *part)
{
    (void)part;
    return isnan(cell) ? 1 : 0;
}

/* Stored models refer to these rows by position. */
static const struct part parts[] = {
    {"", .of_numbers = true},
    {":trend", .of_dates = true},
    {":missing", is_missing, .of_numbers = true, .of_dates = true, .flags_missing = true},
    {":year_sin", wave, YEAR, 0, .of_dates = true},
    {":year_cos", wave, YEAR, 0.25, .of_dates = true},
    {":day_sin", wave, DAY, 0, .of_dates = true},
    {":day_cos", wave, DAY, 0.25, .of_dates = true},
    {":monday", on_weekday, WEEK, 0, .of_dates = true},
    {":tuesday", on_weekday, WEEK, 1, .of_dates = true},
    {":wednesday", on_weekday, WEEK, 2, .of_dates = true},
    {":thursday", on_weekday, WEEK, 3, .of_dates = true},
    {":friday", on_weekday, WEEK, 4, .of_dates = true},
    {":saturday", on_weekday, WEEK, 5, .of_dates = true},
    {":sunday", on_weekday, WEEK, 6, .of_dates = true},
};

const struct part *part_at(size_t index)
{
    return index < COUNT(parts) ? &parts[index] : NULL;
}

bool part_is_indicator(const struct part *part)
{
    return part->flags_missing || part->derive == on_weekday;
}

bool part_suits(const struct part *part, const struct column *column)
{
    bool of_type = (column->type == COLUMN_NUMBER && part->of_numbers) ||
                   (column->type == COLUMN_DATE && part->of_dates);
    if (part->flags_missing)
        return of_type && column->missing > 0;
    return of_type && !(part->period == DAY && column->whole);
}

void part_derive(const struct part *part, double *cells, size_t count)
{
    for (size_t i = 0; part->derive && i < count; i++)
        cells[i] = part->derive(cells[i], part);
}

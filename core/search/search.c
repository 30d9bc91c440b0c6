#include "core/search/search.h"

#include "core/base/memory.h"
#include "core/search/tpe.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static double four_digits(double value)
{
    if (!isnormal(value))
        return value;
    /* Powers of ten are exact up to 1e22, so the result is the double nearest to its decimal. */
    double exponent = floor(log10(fabs(value))) - 3, power = pow(10, fabs(exponent));
    if (!isfinite(power))
        return value;
    return exponent < 0 ? round(value * power) / power : round(value / power) * power;
}

/* The whole numbers at the ends get as wide a stretch as the others. */
static double margin_of(const struct dimension *dimension)
{
    return dimension->whole ? 0.5 : 0;
}

double dimension_value(const struct dimension *dimension, double coordinate)
{
    if (coordinate <= 0 || coordinate >= 1)
        return coordinate <= 0 ? dimension->low : dimension->high;
    double low = dimension->low - margin_of(dimension),
           high = dimension->high + margin_of(dimension);
    double value = dimension->kind == DIMENSION_LOG
                       ? exp(log(low) * (1 - coordinate) + log(high) * coordinate)
                       : low * (1 - coordinate) + high * coordinate;
    /* Four digits would make a narrow range, such as 0.999 to 0.9999, into a short list. */
    if (dimension->whole)
        value = round(value);
    else if (high - low >= fabs(value) / 10)
        value = four_digits(value);
    return fmin(fmax(value, dimension->low), dimension->high);
}

double dimension_coordinate(const struct dimension *dimension, double value)
{
    if (value <= dimension->low || value >= dimension->high)
        return value > dimension->low;
    double low = dimension->low - margin_of(dimension),
           high = dimension->high + margin_of(dimension);
    return dimension->kind == DIMENSION_LOG ? (log(value) - log(low)) / (log(high) - log(low))
                                            : (value - low) / (high - low);
}

size_t search_grid_size(const struct search *search)
{
    size_t size = 1;
    for (size_t d = 0; d < search->n_dimensions && size <= MAX_TRIALS; d++)
        size *= search->dimensions[d].count;
    return size;
}

/* The middles of equal stretches, the innermost first: those are likeliest to prune the others. */
static double along_range(size_t index, size_t count)
{
    size_t middle = (count - 1) / 2;
    size_t place = index % 2 ? middle + (index + 1) / 2 : middle - index / 2;
    return ((double)place + 0.5) / (double)count;
}

/* The place in the whole grid of the point that has this turn. */
static size_t grid_index(const struct search *search, size_t turn)
{
    for (size_t index = 0; index <= turn && index < MAX_TRIALS; index++)
        turn += search->skipped[index];
    return turn;
}

/* The last dimension changes fastest, as in nested loops. */
static void place_on_grid(const struct search *search, size_t index, double *point)
{
    for (size_t d = search->n_dimensions; d-- > search->is_race;) {
        const struct dimension *dimension = &search->dimensions[d];
        size_t place = index % dimension->count;
        point[d] = dimension->kind == DIMENSION_LIST ? (double)place
                                                     : along_range(place, dimension->count);
        index /= dimension->count;
    }
}

bool search_propose(const struct search *search, const struct trial *trials, size_t number,
                    double point[MAX_DIMENSIONS])
{
    size_t entrants = search_entrants(search);
    memset(point, 0, MAX_DIMENSIONS * sizeof *point);
    if (search->sampler == SAMPLER_GRID)
        place_on_grid(search, grid_index(search, number / entrants), point);
    else if (search->sampler == SAMPLER_RANDOM)
        place_at_random(search, number / entrants, point);
    else if (!tpe_propose(search, trials, number, point))
        return false;
    if (search->is_race)
        point[0] = (double)(number % entrants);
    return true;
}

static int compare_trials(const void *a, const void *b, void *context)
{
    const struct trial *trials = context;
    size_t first = *(const size_t *)a, second = *(const size_t *)b;
    if (trials[first].score != trials[second].score)
        return trials[first].score < trials[second].score ? -1 : 1;
    return (first > second) - (first < second);
}

void search_rank(const struct trial *trials, size_t count, size_t *order)
{
    for (size_t i = 0; i < count; i++)
        order[i] = i;
    qsort_r(order, count, sizeof *order, compare_trials, (void *)trials);
}

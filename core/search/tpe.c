/*
 * The tree-structured Parzen estimator (Bergstra et al., 2011). One mixture of kernels is laid over
 * the best points so far and another over the rest. Candidates are drawn from the first, and the
 * one where it most outweighs the second is tried next. A kernel spans all the dimensions, so
 * settings that work only together stay together.
 */
#include "core/search/tpe.h"

#include "core/base/memory.h"
#include "core/base/random.h"

#include <math.h>
#include <string.h>

enum { MIN_RESULTS = 4, CANDIDATES = 24, MAX_GOOD = 25 };
static const double GOOD_SHARE = 0.2;

struct draws {
    uint64_t key, position;
};

static struct draws draws_of(const struct search *search, size_t turn)
{
    return (struct draws){.key = random_at(random_key(search->seed, RANDOM_SEARCH), turn)};
}

static double draw(struct draws *draws)
{
    return random_unit(draws->key, draws->position++);
}

static double draw_normal(struct draws *draws)
{
    double radius = sqrt(-2 * log(1 - draw(draws)));
    return radius * cos(2 * M_PI * draw(draws));
}

static double coordinate_at(const struct dimension *dimension, double unit)
{
    return dimension->kind == DIMENSION_LIST ? floor(unit * (double)dimension->count) : unit;
}

static void draw_anywhere(const struct search *search, struct draws *draws, double *point)
{
    for (size_t d = search->is_race; d < search->n_dimensions; d++)
        point[d] = coordinate_at(&search->dimensions[d], draw(draws));
}

void place_at_random(const struct search *search, size_t turn, double *point)
{
    struct draws draws = draws_of(search, turn);
    draw_anywhere(search, &draws, point);
}

/* A Latin hypercube: of the first `count` turns, one falls in each stretch of each dimension. */
static void place_evenly(const struct search *search, size_t turn, size_t count, double *point)
{
    struct draws draws = draws_of(search, turn);
    for (size_t d = search->is_race; d < search->n_dimensions; d++) {
        uint64_t lots = draws_of(search, MAX_TRIALS + d).key;
        size_t stretch = 0;
        for (size_t other = 0; other < count; other++)
            stretch += random_at(lots, other) < random_at(lots, turn);
        point[d] =
            coordinate_at(&search->dimensions[d], ((double)stretch + draw(&draws)) / (double)count);
    }
}

static void place_scout(const struct search *search, const double *values, double *point)
{
    for (size_t d = 0; d < search->n_dimensions; d++) {
        const struct dimension *dimension = &search->dimensions[d];
        point[d] = dimension->kind == DIMENSION_LIST ? values[d]
                                                     : dimension_coordinate(dimension, values[d]);
    }
}

/* Beside its kernels it has a flat part, as heavy as the average of them. */
struct mixture {
    const struct search *search;
    const double *const *centres;
    size_t count;
    bool ranked;  /* the weights fall evenly from the first centre to the last */
    double width; /* of a kernel along a range */
    double blur;  /* the share of a kernel that is spread over a whole list */
};

static struct mixture mixture_over(const struct search *search, const double *const *centres,
                                   size_t count, bool ranked, size_t results)
{
    double dimensions = (double)(search->n_dimensions - search->is_race);
    return (struct mixture){.search = search,
                            .centres = centres,
                            .count = count,
                            .ranked = ranked,
                            .width = 0.25 * pow((double)results, -1 / (dimensions + 4)),
                            .blur = 0.5 * pow((double)results, -1 / (dimensions + 4))};
}

static double weight_of(const struct mixture *mixture, size_t centre)
{
    return mixture->ranked ? 2.0 * (double)(mixture->count - centre) / (double)(mixture->count + 1)
                           : 1;
}

/* A draw that falls beyond an end of its range is mirrored back, and so is the density. */
static double kernel_along(const struct mixture *mixture, const struct dimension *dimension,
                           double centre, double at)
{
    if (dimension->kind == DIMENSION_LIST)
        return mixture->blur + (at == centre ? (1 - mixture->blur) * (double)dimension->count : 0);
    double direct = (at - centre) / mixture->width;
    double mirrored = fmin(at + centre, 2 - at - centre) / mixture->width;
    return (exp(-direct * direct / 2) + exp(-mirrored * mirrored / 2)) /
           (mixture->width * sqrt(2 * M_PI));
}

/* Relative to an even spread over the space. */
static double density(const struct mixture *mixture, const double *point)
{
    const struct search *search = mixture->search;
    double sum = 1;
    for (size_t c = 0; c < mixture->count; c++) {
        double kernel = weight_of(mixture, c);
        for (size_t d = search->is_race; d < search->n_dimensions; d++)
            kernel *=
                kernel_along(mixture, &search->dimensions[d], mixture->centres[c][d], point[d]);
        sum += kernel;
    }
    return sum / (double)(mixture->count + 1);
}

static void draw_from(const struct mixture *mixture, struct draws *draws, double *point)
{
    const struct search *search = mixture->search;
    double lot = draw(draws) * (double)(mixture->count + 1);
    size_t c = 0;
    while (c < mixture->count && (lot -= weight_of(mixture, c)) >= 0)
        c++;
    draw_anywhere(search, draws, point);
    for (size_t d = search->is_race; c < mixture->count && d < search->n_dimensions; d++) {
        double centre = mixture->centres[c][d];
        if (search->dimensions[d].kind != DIMENSION_LIST)
            point[d] = fabs(remainder(centre + mixture->width * draw_normal(draws), 2));
        else if (draw(draws) >= mixture->blur)
            point[d] = centre;
    }
}

static bool is_among(const struct search *search, const double *point, const double *const *points,
                     size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t d = search->is_race;
        while (d < search->n_dimensions && points[i][d] == point[d])
            d++;
        if (d == search->n_dimensions)
            return true;
    }
    return false;
}

/* The first `results` points are in order of merit, and the others' results are not known. */
static void choose(const struct search *search, const double *const *points, size_t count,
                   size_t results, double *point)
{
    size_t n_good =
        size_min((size_t)ceil(GOOD_SHARE * (double)results), size_min(results, MAX_GOOD));
    struct mixture good = mixture_over(search, points, n_good, true, results);
    /* Counting the unknown among the rest keeps trials that run together apart. */
    struct mixture rest = mixture_over(search, points + n_good, count - n_good, false, results);
    struct draws draws = draws_of(search, count);
    double best = -1;
    for (size_t i = 0; i < CANDIDATES; i++) {
        double candidate[MAX_DIMENSIONS] = {0};
        draw_from(&good, &draws, candidate);
        double promise = is_among(search, candidate, points, count)
                             ? 0
                             : density(&good, candidate) / density(&rest, candidate);
        if (promise > best) {
            best = promise;
            memcpy(point, candidate, sizeof candidate);
        }
    }
}

bool tpe_propose(const struct search *search, const struct trial *trials, size_t number,
                 double *point)
{
    size_t entrants = search_entrants(search), turn = number / entrants;
    size_t lag = divide_up(search->parallelism, entrants), scouts = search->n_scouts;
    size_t opening = size_max(lag - 1, scouts) + MIN_RESULTS;
    if (turn < scouts) {
        place_scout(search, search->scouts[turn], point);
        return true;
    }
    if (turn < opening) {
        place_evenly(search, turn - scouts, size_min(opening, search->trials / entrants) - scouts,
                     point);
        return true;
    }
    size_t known = number - lag * entrants + 1, count = 0, order[MAX_TRIALS];
    const double *points[MAX_TRIALS];
    for (size_t other = number % entrants; other < known; other += entrants)
        if (!trials[other].ended)
            return false;
    search_rank(trials, known, order);
    for (size_t i = 0; i < known; i++)
        if (order[i] % entrants == number % entrants)
            points[count++] = trials[order[i]].point;
    size_t results = count;
    for (; count < turn; count++)
        points[count] = trials[count * entrants + number % entrants].point;
    choose(search, points, count, results, point);
    return true;
}

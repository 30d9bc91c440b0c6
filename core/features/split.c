/*
 * A split is a list of passes over the rows. At random, each class gives its share. By time or by
 * group, each row gets a rank and the highest ranks are held out, equal ranks together.
 */
#include "core/features/split.h"

#include "core/base/random.h"

#include <math.h>
#include <stdlib.h>

enum { RANK_DIGITS = 8, RADIX = 256, MAX_PASSES = RANK_DIGITS + 4, MIN_TRAIN_ROWS = 2 };

struct stratum {
    size_t left, wanted;
    uint64_t remainder;
};

struct pass {
    bool (*visit)(struct splitter *splitter, struct row_block block);
    void (*finish)(struct splitter *splitter); /* may be NULL */
};

struct splitter {
    struct split_request request;
    uint8_t *sides;
    size_t rows, blocks, kept, quota;
    uint64_t random;
    struct pass passes[MAX_PASSES];
    size_t n_passes;

    struct stratum *strata; /* one a class, or one for regression */
    struct stratum **by_remainder;
    size_t n_strata;

    uint64_t *ranks;
    struct key_map groups;
    uint64_t *group_starts; /* the rank of each group's earliest time */
    size_t group_capacity;
    /* The quota's lowest rank, found a digit at a time, and how many rows are above and at it. */
    uint64_t cut;
    unsigned digits;
    size_t above, at_cut;
    size_t histogram[RADIX];
};

size_t split_quota(size_t rows, double fraction, size_t classes)
{
    double wanted = (double)rows * fraction;
    size_t reserved = size_max(MIN_TRAIN_ROWS, classes);
    if (wanted < 1 - 1e-9 || rows <= reserved)
        return 0;
    return size_min((size_t)llround(wanted), rows - reserved);
}

void notice_no_validation(const char *also, size_t rows, struct notices *notices)
{
    notices_add(notices, "no_validation", NULL,
                "too few rows%s to hold any out: all %zu are used for training, and metrics on "
                "those same rows flatter the model",
                also, rows);
}

static struct stratum *stratum_of(const struct splitter *splitter, double target)
{
    return &splitter->strata[splitter->n_strata > 1 ? (size_t)target : 0];
}

static bool mark_usable(struct splitter *splitter, struct row_block block)
{
    struct labels labels;
    binding_labels(splitter->request.binding, block, &labels);
    for (size_t i = 0; i < block.count; i++) {
        bool usable = !isnan(labels.target[i]);
        splitter->sides[block.first + i] = usable ? splitter->request.side : SIDE_DROPPED;
        if (usable)
            stratum_of(splitter, labels.target[i])->left++;
    }
    return true;
}

static int larger_remainder_first(const void *a, const void *b)
{
    const struct stratum *left = *(struct stratum *const *)a;
    const struct stratum *right = *(struct stratum *const *)b;
    if (left->remainder != right->remainder)
        return left->remainder > right->remainder ? -1 : 1;
    return (left > right) - (left < right);
}

/* In proportion, by largest remainders. No class gives up its last row. */
static void share_quota(struct splitter *splitter)
{
    for (size_t i = 0; i < splitter->n_strata; i++)
        splitter->kept += splitter->strata[i].left;
    splitter->quota = split_quota(splitter->kept, splitter->request.fraction, splitter->n_strata);
    if (!splitter->quota)
        return;
    size_t unshared = splitter->quota;
    for (size_t i = 0; i < splitter->n_strata; i++) {
        struct stratum *stratum = splitter->by_remainder[i] = &splitter->strata[i];
        uint64_t share = (uint64_t)splitter->quota * stratum->left;
        stratum->wanted = share / splitter->kept;
        stratum->remainder = share % splitter->kept;
        unshared -= stratum->wanted;
    }
    qsort(splitter->by_remainder, splitter->n_strata, sizeof(struct stratum *),
          larger_remainder_first);
    for (size_t i = 0; unshared; i = i + 1 < splitter->n_strata ? i + 1 : 0) {
        struct stratum *stratum = splitter->by_remainder[i];
        if (stratum->wanted + 1 < stratum->left) {
            stratum->wanted++;
            unshared--;
        }
    }
}

/*
 * Selection sampling: each row is taken with the chance wanted / left, which meets the quota
 * exactly. Draws count the usable rows, so dropped rows do not shift them.
 */
static bool draw_at_random(struct splitter *splitter, struct row_block block)
{
    struct labels labels;
    binding_labels(splitter->request.binding, block, &labels);
    for (size_t i = 0; i < block.count; i++) {
        if (isnan(labels.target[i]))
            continue;
        struct stratum *stratum = stratum_of(splitter, labels.target[i]);
        uint64_t draw = random_at(splitter->random, splitter->kept--) >> 32;
        bool taken = (draw * stratum->left--) >> 32 < stratum->wanted;
        stratum->wanted -= taken;
        splitter->sides[block.first + i] = taken ? SIDE_VALIDATION : SIDE_TRAIN;
    }
    return true;
}

void split_keys(const struct table *table, size_t column, struct row_block block, uint64_t *keys)
{
    if (table_column(table, column)->type == COLUMN_CATEGORY) {
        uint32_t levels[BLOCK_ROWS];
        table_levels(table, column, block.first, block.count, levels);
        for (size_t i = 0; i < block.count; i++)
            keys[i] = levels[i] == LEVEL_MISSING ? 0 : levels[i] + 1ULL;
    } else {
        double values[BLOCK_ROWS];
        table_numbers(table, column, block.first, block.count, values);
        for (size_t i = 0; i < block.count; i++)
            keys[i] = isnan(values[i]) ? 0 : key_of_number(values[i]);
    }
}

static bool rank_by_time(struct splitter *splitter, struct row_block block)
{
    split_keys(splitter->request.binding->table, splitter->request.time, block,
               splitter->ranks + block.first);
    return true;
}

/* Leaves each row's group number in its rank. */
static bool number_groups(struct splitter *splitter, struct row_block block)
{
    uint64_t keys[BLOCK_ROWS];
    uint64_t times[BLOCK_ROWS] = {0};
    split_keys(splitter->request.binding->table, splitter->request.group, block, keys);
    if (splitter->request.time != NO_COLUMN)
        split_keys(splitter->request.binding->table, splitter->request.time, block, times);
    for (size_t i = 0; i < block.count; i++) {
        if (splitter->sides[block.first + i] == SIDE_DROPPED)
            continue;
        size_t known = splitter->groups.count;
        uint32_t group = key_map_number(&splitter->groups, keys[i]);
        if (group == NOT_FOUND || !array_reserve(&splitter->group_starts, &splitter->group_capacity,
                                                 known + 1, sizeof *splitter->group_starts))
            return false;
        uint64_t *start = &splitter->group_starts[group];
        if (group == known || *start == 0 || (times[i] && times[i] < *start))
            *start = times[i];
        splitter->ranks[block.first + i] = group;
    }
    return true;
}

/* By when a group starts, if there is a time, and then by lot. */
static bool rank_by_group(struct splitter *splitter, struct row_block block)
{
    uint64_t by_lot = splitter->request.time == NO_COLUMN ? UINT64_MAX : 0xffff;
    for (size_t row = block.first; row < block.first + block.count; row++) {
        if (splitter->sides[row] == SIDE_DROPPED)
            continue;
        uint64_t group = splitter->ranks[row];
        splitter->ranks[row] = (splitter->group_starts[group] & ~by_lot) |
                               (random_at(splitter->random, group) & by_lot);
    }
    return true;
}

static bool count_digits(struct splitter *splitter, struct row_block block)
{
    unsigned shift = 8 * (RANK_DIGITS - 1 - splitter->digits);
    for (size_t row = block.first; row < block.first + block.count; row++)
        if (splitter->sides[row] != SIDE_DROPPED &&
            splitter->ranks[row] >> shift >> 8 == splitter->cut)
            splitter->histogram[(splitter->ranks[row] >> shift) % RADIX]++;
    return true;
}

static void choose_digit(struct splitter *splitter)
{
    size_t digit = RADIX - 1;
    while (digit && splitter->above + splitter->histogram[digit] < splitter->quota)
        splitter->above += splitter->histogram[digit--];
    splitter->at_cut = splitter->histogram[digit];
    splitter->cut = splitter->cut << 8 | digit;
    splitter->digits++;
    memset(splitter->histogram, 0, sizeof splitter->histogram);
}

/* The rows at the cut go to the side that comes nearer the quota, and leaves neither empty. */
static bool hold_out_highest(struct splitter *splitter, struct row_block block)
{
    size_t with_cut = splitter->above + splitter->at_cut;
    bool take_cut = with_cut + MIN_TRAIN_ROWS <= splitter->kept &&
                    (!splitter->above || with_cut + splitter->above <= 2 * splitter->quota);
    for (size_t row = block.first; splitter->quota && row < block.first + block.count; row++)
        if (splitter->sides[row] != SIDE_DROPPED &&
            (splitter->ranks[row] > splitter->cut ||
             (take_cut && splitter->ranks[row] == splitter->cut)))
            splitter->sides[row] = SIDE_VALIDATION;
    return true;
}

static void add_pass(struct splitter *splitter, struct pass pass)
{
    splitter->passes[splitter->n_passes++] = pass;
}

static bool plan_passes(struct splitter *splitter)
{
    const struct split_request *request = &splitter->request;
    add_pass(splitter, (struct pass){mark_usable, share_quota});
    if (request->fraction == 0)
        return true;
    if (request->time == NO_COLUMN && request->group == NO_COLUMN) {
        add_pass(splitter, (struct pass){draw_at_random, NULL});
        return true;
    }
    if (request->group == NO_COLUMN) {
        add_pass(splitter, (struct pass){rank_by_time, NULL});
    } else {
        add_pass(splitter, (struct pass){number_groups, NULL});
        add_pass(splitter, (struct pass){rank_by_group, NULL});
    }
    for (size_t digit = 0; digit < RANK_DIGITS; digit++)
        add_pass(splitter, (struct pass){count_digits, choose_digit});
    add_pass(splitter, (struct pass){hold_out_highest, NULL});
    splitter->ranks = array_alloc(splitter->rows, sizeof *splitter->ranks);
    return splitter->ranks != NULL;
}

struct splitter *splitter_create(const struct split_request *request, uint8_t *sides)
{
    struct splitter *splitter = calloc(1, sizeof *splitter);
    if (!splitter)
        return NULL;
    splitter->request = *request;
    splitter->sides = sides;
    splitter->rows = table_rows(request->binding->table);
    splitter->blocks = divide_up(splitter->rows, BLOCK_ROWS);
    splitter->random = random_key(request->seed, RANDOM_SPLIT);
    splitter->n_strata = size_max(1, encoding_classes(request->binding->encoding));
    splitter->strata = calloc(splitter->n_strata, sizeof *splitter->strata);
    splitter->by_remainder = calloc(splitter->n_strata, sizeof(struct stratum *));
    if (splitter->strata && splitter->by_remainder && plan_passes(splitter))
        return splitter;
    splitter_free(splitter);
    return NULL;
}

size_t splitter_steps(const struct splitter *splitter)
{
    return splitter->n_passes * splitter->blocks;
}

bool splitter_step(struct splitter *splitter, size_t step)
{
    const struct pass *pass = &splitter->passes[step / splitter->blocks];
    size_t block = step % splitter->blocks;
    if (!pass->visit(splitter, block_at(block, splitter->rows)))
        return false;
    if (pass->finish && block + 1 == splitter->blocks)
        pass->finish(splitter);
    return true;
}

void splitter_free(struct splitter *splitter)
{
    if (!splitter)
        return;
    key_map_free(&splitter->groups);
    free(splitter->strata);
    free(splitter->by_remainder);
    free(splitter->ranks);
    free(splitter->group_starts);
    free(splitter);
}

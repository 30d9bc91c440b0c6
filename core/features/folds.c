/*
 * Rows are dealt so that the folds differ by at most one row, in all and in each class. Groups are
 * dealt whole, the large ones first, each to the fold with the fewest rows of its main class.
 */
#include "core/features/folds.h"

#include "core/base/random.h"
#include "core/features/stages.h"

#include <math.h>
#include <stdlib.h>

enum { MIN_FOLD_ROWS = 2, SIZE_RANKS = 32 };

struct group {
    uint32_t rows;
    uint32_t stratum, lead; /* a majority vote over its rows */
    uint8_t fold;
};

struct stratum {
    uint32_t left;
    uint32_t rows[FOLD_QUEUES]; /* that each fold is still to get; with groups, that it has */
};

struct dealer {
    struct fitter *fitter;
    uint64_t random, draws;
    struct stratum *strata; /* one a class, or one for regression */
    size_t n_strata;

    struct key_map numbers;
    struct group *groups;
    size_t capacity;
    uint32_t *order;
    size_t ranked[SIZE_RANKS], placed[SIZE_RANKS];
    size_t fold_rows[MAX_FOLDS];
};

static size_t count_groups(const struct binding *binding, size_t group, size_t most)
{
    const size_t rows = table_rows(binding->table);
    uint64_t seen[MAX_FOLDS];
    size_t count = 0;
    for (size_t b = 0; count < most && b * BLOCK_ROWS < rows; b++) {
        struct row_block block = block_at(b, rows);
        struct labels labels;
        uint64_t keys[BLOCK_ROWS];
        binding_labels(binding, block, &labels);
        split_keys(binding->table, group, block, keys);
        for (size_t i = 0; count < most && i < block.count; i++) {
            size_t known = 0;
            while (known < count && seen[known] != keys[i])
                known++;
            if (known == count && !isnan(labels.target[i]))
                seen[count++] = keys[i];
        }
    }
    return count;
}

size_t folds_possible(const struct binding *binding, size_t group, size_t kept, size_t wanted)
{
    size_t most = size_min(wanted, kept / MIN_FOLD_ROWS);
    return group == NO_COLUMN ? size_max(most, 1) : count_groups(binding, group, size_max(most, 2));
}

static struct sheet *sheet_of(const struct dealer *dealer)
{
    return &dealer->fitter->sheets[MAIN_SHEET];
}

static size_t folds_of(const struct dealer *dealer)
{
    return dealer->fitter->features->n_folds;
}

/* Draws count the usable rows or the groups, so dropped rows do not shift them. */
static uint32_t draw_below(struct dealer *dealer, size_t bound)
{
    return (uint32_t)((random_at(dealer->random, dealer->draws++) >> 32) * bound >> 32);
}

/* NOT_FOUND for a row that is dropped. */
static void read_strata(const struct dealer *dealer, struct row_block block, uint32_t *strata)
{
    struct labels labels;
    binding_labels(&sheet_of(dealer)->binding, block, &labels);
    for (size_t i = 0; i < block.count; i++) {
        double stratum = dealer->n_strata > 1 ? labels.target[i] : 0;
        strata[i] = isnan(labels.target[i]) ? NOT_FOUND : (uint32_t)stratum;
    }
}

static bool count_rows(struct dealer *dealer, struct row_block block)
{
    uint32_t strata[BLOCK_ROWS];
    read_strata(dealer, block, strata);
    for (size_t i = 0; i < block.count; i++)
        if (strata[i] != NOT_FOUND)
            dealer->strata[strata[i]].left++;
    return true;
}

/*
 * A member cannot learn a class whose only row it holds out. Its loss on that row would rise
 * without end, and choose the epoch to keep. So such rows go to no fold, if the others can fill
 * them all.
 */
static bool spares_lone_rows(const struct dealer *dealer)
{
    size_t others = 0;
    for (size_t i = 0; i < dealer->n_strata; i++)
        others += dealer->strata[i].left > 1 ? dealer->strata[i].left : 0;
    return others >= MIN_FOLD_ROWS * folds_of(dealer);
}

/* As if one class after the other were dealt round the folds. */
static void share_rows(struct dealer *dealer)
{
    const size_t folds = folds_of(dealer);
    const bool spares = spares_lone_rows(dealer);
    size_t next = 0;
    for (struct stratum *at = dealer->strata; at < dealer->strata + dealer->n_strata; at++) {
        if (spares && at->left == 1) {
            at->rows[folds] = 1;
            continue;
        }
        for (size_t k = 0; k < folds; k++)
            at->rows[(next + k) % folds] = (uint32_t)(at->left / folds + (k < at->left % folds));
        next += at->left;
    }
}

static bool deal_rows(struct dealer *dealer, struct row_block block)
{
    if (block.first == 0)
        share_rows(dealer);
    uint32_t strata[BLOCK_ROWS];
    read_strata(dealer, block, strata);
    for (size_t i = 0; i < block.count; i++) {
        if (strata[i] == NOT_FOUND)
            continue;
        struct stratum *stratum = &dealer->strata[strata[i]];
        uint32_t place = draw_below(dealer, stratum->left--);
        uint8_t fold = 0;
        for (size_t k = 0, before = 0; k < folds_of(dealer); k++)
            fold += (before += stratum->rows[k]) <= place;
        stratum->rows[fold]--;
        sheet_of(dealer)->folds[block.first + i] = fold;
    }
    return true;
}

static bool gather_groups(struct dealer *dealer, struct row_block block)
{
    uint32_t strata[BLOCK_ROWS];
    uint64_t keys[BLOCK_ROWS];
    read_strata(dealer, block, strata);
    split_keys(dealer->fitter->source.table, dealer->fitter->draft.group, block, keys);
    for (size_t i = 0; i < block.count; i++) {
        if (strata[i] == NOT_FOUND)
            continue;
        size_t known = dealer->numbers.count;
        uint32_t number = key_map_number(&dealer->numbers, keys[i]);
        if (number == NOT_FOUND ||
            !array_reserve(&dealer->groups, &dealer->capacity, known + 1, sizeof *dealer->groups))
            return false;
        struct group *group = &dealer->groups[number];
        if (number == known)
            *group = (struct group){0};
        if (group->lead == 0)
            group->stratum = strata[i];
        group->lead = group->stratum == strata[i] ? group->lead + 1 : group->lead - 1;
        group->rows++;
    }
    return true;
}

/* There are no more groups than rows, so a block of rows also stands for a block of groups. */
static size_t groups_end(const struct dealer *dealer, struct row_block block)
{
    return size_min(block.first + block.count, dealer->numbers.count);
}

/* Sizes within a factor of two share a rank, which leaves the seed something to decide. */
static size_t rank_of(const struct group *group)
{
    return (size_t)__builtin_clz(group->rows);
}

static bool rank_groups(struct dealer *dealer, struct row_block block)
{
    for (size_t i = block.first; i < groups_end(dealer, block); i++)
        for (size_t later = rank_of(&dealer->groups[i]) + 1; later < SIZE_RANKS; later++)
            dealer->ranked[later]++;
    return true;
}

/* By rank, and shuffled within each. */
static bool order_groups(struct dealer *dealer, struct row_block block)
{
    if (!dealer->order && !(dealer->order = calloc(dealer->numbers.count, sizeof *dealer->order)))
        return false;
    for (size_t i = block.first; i < groups_end(dealer, block); i++) {
        size_t rank = rank_of(&dealer->groups[i]);
        uint32_t *peers = dealer->order + dealer->ranked[rank];
        size_t last = dealer->placed[rank]++;
        size_t place = draw_below(dealer, last + 1);
        peers[last] = peers[place];
        peers[place] = (uint32_t)i;
    }
    return true;
}

static bool deal_groups(struct dealer *dealer, struct row_block block)
{
    for (size_t i = block.first; i < groups_end(dealer, block); i++) {
        struct group *group = &dealer->groups[dealer->order[i]];
        uint32_t *own = dealer->strata[group->stratum].rows;
        size_t *all = dealer->fold_rows;
        size_t best = 0;
        for (size_t k = 1; k < folds_of(dealer); k++)
            if (own[k] < own[best] || (own[k] == own[best] && all[k] < all[best]))
                best = k;
        own[best] += group->rows;
        all[best] += group->rows;
        group->fold = (uint8_t)best;
    }
    return true;
}

static bool follow_groups(struct dealer *dealer, struct row_block block)
{
    struct sheet *sheet = sheet_of(dealer);
    uint64_t keys[BLOCK_ROWS];
    split_keys(dealer->fitter->source.table, dealer->fitter->draft.group, block, keys);
    for (size_t i = 0; i < block.count; i++)
        if (sheet->sides[block.first + i] != SIDE_DROPPED)
            sheet->folds[block.first + i] =
                dealer->groups[key_map_get(&dealer->numbers, keys[i])].fold;
    return true;
}

typedef bool pass_fn(struct dealer *dealer, struct row_block block);

static pass_fn *const by_rows[] = {count_rows, deal_rows};
static pass_fn *const by_groups[] = {gather_groups, rank_groups, order_groups, deal_groups,
                                     follow_groups};

static bool begin(struct fitter *fitter)
{
    struct sheet *sheet = &fitter->sheets[MAIN_SHEET];
    if (!fitter->features->n_folds)
        return true;
    struct dealer *dealer = fitter->scratch = calloc(1, sizeof *dealer);
    if (!dealer)
        return false;
    dealer->fitter = fitter;
    dealer->random = random_key(fitter->seed, RANDOM_SPLIT);
    dealer->n_strata = size_max(1, encoding_classes(fitter->draft.encoding));
    dealer->strata = calloc(dealer->n_strata, sizeof *dealer->strata);
    sheet->folds = calloc(sheet->rows, sizeof *sheet->folds);
    fitter->units =
        sheet->blocks * (fitter->draft.group == NO_COLUMN ? COUNT(by_rows) : COUNT(by_groups));
    return dealer->strata && sheet->folds;
}

static bool run(struct fitter *fitter, size_t unit)
{
    const struct sheet *sheet = &fitter->sheets[MAIN_SHEET];
    pass_fn *const *passes = fitter->draft.group == NO_COLUMN ? by_rows : by_groups;
    return passes[unit / sheet->blocks](fitter->scratch,
                                        block_at(unit % sheet->blocks, sheet->rows));
}

static void discard(void *scratch)
{
    struct dealer *dealer = scratch;
    key_map_free(&dealer->numbers);
    free(dealer->strata);
    free(dealer->groups);
    free(dealer->order);
    free(dealer);
}

const struct stage folds_stage = {begin, run, NULL, discard, .parallel = false};

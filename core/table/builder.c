#include "core/table/builder.h"

#include "core/base/memory.h"
#include "core/table/limits.h"

#include <math.h>
#include <stdlib.h>

enum { DISTINCT_BITS = 7, DISTINCT_SLOTS = 1 << DISTINCT_BITS, FEWEST_KEYS = 10 };

_Static_assert(DISTINCT_SLOTS > DISTINCT_CAP + 1, "the set of distinct numbers never fills up");

/* The set exists only from the second distinct number until the cap is passed. */
struct distinct {
    double *set; /* NaN in empty slots */
    size_t count;
};

void builder_free(struct builder *builder)
{
    for (size_t i = 0; i < builder->n_columns; i++) {
        dictionary_free(&builder->facts[i].spellings);
        free(builder->distinct[i].set);
    }
    free(builder->facts);
    free(builder->distinct);
    free(builder->blocks);
    bytes_free(&builder->renumbering);
    sink_discard(&builder->sink);
    *builder = (struct builder){.sink = builder->sink};
}

enum error_code builder_start(struct builder *builder, const struct plan *plan, struct error *err)
{
    builder_free(builder);
    builder->facts = calloc(plan->n_columns + 1, sizeof *builder->facts);
    builder->distinct = calloc(plan->n_columns + 1, sizeof *builder->distinct);
    if (!builder->facts || !builder->distinct)
        return error_no_memory(err);
    builder->n_columns = plan->n_columns;
    return ERR_NONE;
}

size_t builder_distinct(const struct builder *builder, size_t column)
{
    return size_max(builder->distinct[column].count, builder->facts[column].present > 0);
}

static void distinct_add(struct distinct *distinct, double value)
{
    uint64_t bits;
    value += 0.0; /* -0 is 0 */
    memcpy(&bits, &value, sizeof bits);
    size_t slot = ((bits ^ bits >> 32) * 0x9e3779b97f4a7c15U) >> (64 - DISTINCT_BITS);
    for (; distinct->set[slot] != value; slot = (slot + 1) % DISTINCT_SLOTS) {
        if (isnan(distinct->set[slot])) {
            distinct->set[slot] = value;
            distinct->count++;
            return;
        }
    }
}

static bool add_numbers(struct facts *total, struct distinct *distinct, const struct facts *part,
                        const double *numbers, size_t rows)
{
    if (!part->present)
        return true;
    double earlier = total->present ? total->min : part->min;
    total->min = total->present ? fmin(total->min, part->min) : part->min;
    total->max = total->present ? fmax(total->max, part->max) : part->max;
    total->sum += part->sum;
    total->present += part->present;
    total->fractions |= part->fractions;
    if (total->min == total->max || distinct->count > DISTINCT_CAP)
        return true;
    if (!distinct->set) {
        if (!(distinct->set = malloc(DISTINCT_SLOTS * sizeof *distinct->set)))
            return false;
        memset(distinct->set, 0xff, DISTINCT_SLOTS * sizeof *distinct->set);
        distinct_add(distinct, earlier);
    }
    for (size_t row = 0; row < rows && distinct->count <= DISTINCT_CAP; row++)
        if (!isnan(numbers[row]))
            distinct_add(distinct, numbers[row]);
    if (distinct->count > DISTINCT_CAP) {
        free(distinct->set);
        distinct->set = NULL;
    }
    return true;
}

/* Gives the table's number for each of the chunk's spellings, or NULL if there is no room. */
static const uint32_t *merge_spellings(struct builder *builder, const struct chunk *chunk,
                                       size_t column)
{
    const struct dictionary *part = &chunk->facts[column].spellings;
    builder->renumbering.size = 0;
    uint32_t *numbers = bytes_extend(&builder->renumbering, part->count * sizeof *numbers);
    return numbers && dictionary_merge(&builder->facts[column].spellings, part, numbers) ? numbers
                                                                                         : NULL;
}

static bool add_spellings(struct builder *builder, const struct chunk *chunk, size_t column,
                          uint32_t *cells)
{
    const struct dictionary *total = &builder->facts[column].spellings;
    const size_t known = total->count, known_bytes = total->text.size;
    const uint32_t *numbers = merge_spellings(builder, chunk, column);
    builder->spellings += total->count - known;
    builder->spelling_bytes += total->text.size - known_bytes;
    size_t texts = 0;
    for (size_t row = 0; numbers && row < chunk->rows; row++) {
        texts += cells[row] != LEVEL_MISSING;
        cells[row] = cells[row] == LEVEL_MISSING ? LEVEL_MISSING : numbers[cells[row]];
    }
    builder->facts[column].texts += texts;
    return numbers != NULL;
}

static bool add_cells(struct builder *builder, struct chunk *chunk)
{
    const struct column_plan *columns = chunk->plan->columns;
    char *at = chunk->block.data + chunk->values.size;
    bool done = true;
    for (size_t i = 0; done && i < builder->n_columns; i++) {
        if (columns[i].skipped || columns[i].type == COLUMN_CATEGORY)
            continue;
        done = add_numbers(&builder->facts[i], &builder->distinct[i], &chunk->facts[i], (void *)at,
                           chunk->rows);
        if (done && chunk->facts[i].spellings.count &&
            builder->facts[i].spellings.count <= chunk->plan->most_spelled)
            done = merge_spellings(builder, chunk, i) != NULL;
        at += chunk->rows * sizeof(double);
    }
    for (size_t i = 0; done && i < builder->n_columns; i++) {
        if (!plan_stores(&columns[i], COLUMN_CATEGORY))
            continue;
        done = add_spellings(builder, chunk, i, (void *)at);
        at += chunk->rows * sizeof(uint32_t);
    }
    return done;
}

static void add_findings(struct builder *builder, const struct chunk *chunk, const char *text,
                         uint64_t line)
{
    for (size_t i = 0; i < builder->n_columns; i++) {
        struct facts *total = &builder->facts[i];
        const struct facts *part = &chunk->facts[i];
        tally_merge(&total->tally, &part->tally);
        if (part->misfits && !total->misfits) {
            total->misfit_line = line + span_count_lines(span_between(text, part->misfit_record));
            memcpy(total->first_misfit, part->first_misfit, sizeof total->first_misfit);
        }
        total->misfits += part->misfits;
    }
    for (size_t i = 0; i < ODD_LINES; i++) {
        if (chunk->odd_lines[i].count && !builder->odd_lines[i].count)
            builder->odd_lines[i].line =
                line + span_count_lines(span_between(text, chunk->odd_lines[i].first));
        builder->odd_lines[i].count += chunk->odd_lines[i].count;
    }
}

static enum error_code too_many_spellings(const struct builder *builder, const struct plan *plan,
                                          struct error *err)
{
    size_t worst = 0;
    for (size_t i = 0; i < builder->n_columns; i++)
        if (builder->facts[i].spellings.text.size > builder->facts[worst].spellings.text.size)
            worst = i;
    const char *name = dictionary_text(&plan->names, worst).text;
    error_set(err, ERR_TOO_LARGE, NULL,
              "the table has more than the limit of %d distinct texts, or %d MiB of them, the most "
              "in \"%.128s\"; leave that column out",
              MAX_SPELLINGS, MAX_SPELLING_BYTES >> 20, name);
    return error_locate(err, 0, name);
}

static enum error_code check_spellings(struct builder *builder, const struct plan *plan,
                                       struct error *err)
{
    bool too_many =
        builder->spellings > MAX_SPELLINGS || builder->spelling_bytes > MAX_SPELLING_BYTES;
    for (size_t i = 0; i < builder->n_columns; i++) {
        struct facts *facts = &builder->facts[i];
        const struct dictionary *texts = &facts->spellings;
        facts->overgrown =
            !plan->columns[i].told && facts->texts >= FEWEST_KEYS &&
            texts->count * 10 >= facts->texts * 9 &&
            (too_many || texts->count > MAX_KEYS || texts->text.size > MAX_KEY_BYTES);
        builder->overgrown |= facts->overgrown;
    }
    return too_many && !builder->overgrown ? too_many_spellings(builder, plan, err) : ERR_NONE;
}

enum error_code builder_add(struct builder *builder, struct chunk *chunk, const char *text,
                            uint64_t line, struct error *err)
{
    add_findings(builder, chunk, text, line);
    if (!chunk->rows || builder->overgrown)
        return ERR_NONE;
    if ((chunk->block.size && !add_cells(builder, chunk)) ||
        !array_reserve(&builder->blocks, &builder->blocks_capacity, builder->n_blocks + 1,
                       sizeof *builder->blocks))
        return error_no_memory(err);
    if (check_spellings(builder, chunk->plan, err))
        return err->code;
    struct block *block = &builder->blocks[builder->n_blocks++];
    *block = (struct block){.first_row = builder->rows,
                            .rows = chunk->rows,
                            .entries = chunk->values.size / sizeof(double)};
    builder->rows += block->rows;
    builder->entries += block->entries;
    builder->sparse_width = size_max(builder->sparse_width, chunk->sparse_width);
    return sink_put(&builder->sink, chunk->block.data, chunk->block.size, &block->extent, err);
}

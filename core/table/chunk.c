#include "core/table/chunk.h"

#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/table/limits.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum { FULL_BYTES = 4 << 20, DAY = 86400 };

static void free_facts(struct chunk *chunk)
{
    for (size_t i = 0; i < chunk->n_facts; i++)
        dictionary_free(&chunk->facts[i].spellings);
    free(chunk->facts);
    free(chunk->runs);
    chunk->facts = NULL;
    chunk->runs = NULL;
    chunk->n_facts = 0;
}

static void measure_runs(const struct plan *plan, uint8_t *runs)
{
    for (size_t i = plan->n_columns; i-- > 0;) {
        const struct column_plan *column = &plan->columns[i];
        size_t after = runs[i + 1] && column[1].rules.mark == column->rules.mark ? runs[i + 1] : 0;
        runs[i] = chunk_takes_plain(column) ? (uint8_t)size_min(after + 1, LONGEST_RUN) : 0;
    }
}

bool chunk_start(struct chunk *chunk, const struct plan *plan)
{
    chunk->plan = plan;
    chunk->rows = 0;
    chunk->slots.size = chunk->kept_at.size = chunk->kept_text.size = 0;
    chunk->entry_ends.size = chunk->indices.size = chunk->values.size = 0;
    chunk->sparse_width = 0;
    memset(chunk->odd_lines, 0, sizeof chunk->odd_lines);
    dictionary_clear(&chunk->new_keys);
    chunk->keys_clash = false;
    chunk->error.code = ERR_NONE;
    if (plan->n_kept)
        bytes_put(&chunk->kept_text, "", 1);
    if (!chunk->runs || chunk->n_facts != plan->n_columns) {
        free_facts(chunk);
        if (!(chunk->facts = calloc(plan->n_columns + 1, sizeof *chunk->facts)) ||
            !(chunk->runs = calloc(plan->n_columns + 1, sizeof *chunk->runs)))
            return false;
        chunk->n_facts = plan->n_columns;
    }
    measure_runs(plan, chunk->runs);
    for (size_t i = 0; i < chunk->n_facts; i++) {
        dictionary_clear(&chunk->facts[i].spellings);
        chunk->facts[i] = (struct facts){.spellings = chunk->facts[i].spellings};
    }
    return true;
}

void chunk_free(struct chunk *chunk)
{
    struct bytes *buffers[] = {&chunk->slots,      &chunk->kept_at,    &chunk->kept_text,
                               &chunk->entry_ends, &chunk->indices,    &chunk->values,
                               &chunk->block,      &chunk->scratch[0], &chunk->scratch[1],
                               &chunk->scratch[2]};
    for (size_t i = 0; i < COUNT(buffers); i++)
        bytes_free(buffers[i]);
    dictionary_free(&chunk->new_keys);
    free_facts(chunk);
}

void chunk_fail(struct chunk *chunk, const char *fault, enum error_code code, const char *format,
                ...)
{
    if (chunk->error.code)
        return;
    chunk->fault = fault;
    chunk->error = (struct error){.code = code};
    va_list args;
    va_start(args, format);
    text_vformat(chunk->error.message, sizeof chunk->error.message, format, args);
    va_end(args);
}

static void *extend_filled(struct bytes *bytes, size_t size, int filling)
{
    void *room = bytes_extend(bytes, size);
    return room ? memset(room, filling, size) : NULL;
}

bool chunk_add_row(struct chunk *chunk)
{
    const struct plan *plan = chunk->plan;
    chunk->row = extend_filled(&chunk->slots, plan->n_columns * sizeof *chunk->row, 0xff);
    if (!chunk->row ||
        (plan->n_kept && !extend_filled(&chunk->kept_at, plan->n_kept * sizeof(uint32_t), 0))) {
        chunk->fault = chunk->record;
        error_no_memory(&chunk->error);
        return false;
    }
    chunk->rows++;
    return true;
}

bool chunk_is_full(const struct chunk *chunk)
{
    return chunk->slots.size >= FULL_BYTES;
}

void chunk_note_line(struct chunk *chunk, enum odd_line kind, const char *start)
{
    if (!chunk->odd_lines[kind].count++)
        chunk->odd_lines[kind].first = start;
}

static void keep(struct chunk *chunk, uint32_t place, struct span text)
{
    uint32_t at = (uint32_t)chunk->kept_text.size;
    size_t index = (chunk->rows - 1) * chunk->plan->n_kept + place;
    memcpy(chunk->kept_at.data + index * sizeof at, &at, sizeof at);
    bytes_put(&chunk->kept_text, text.text, text.size);
    bytes_put(&chunk->kept_text, "", 1);
}

void chunk_note_spelling(struct chunk *chunk, size_t column, struct span text)
{
    struct dictionary *spellings = &chunk->facts[column].spellings;
    if (!chunk->plan->hints && spellings->count <= chunk->plan->most_spelled)
        dictionary_add(spellings, text, 1);
}

static void put_value(struct chunk *chunk, size_t column, struct span text)
{
    const struct column_plan *plan = &chunk->plan->columns[column];
    struct facts *facts = &chunk->facts[column];
    struct cell cell;
    cell_read(text, &plan->rules, &cell);
    tally_add(&facts->tally, &cell, 1);
    if (cell.kind == CELL_NUMBER && plan->type == COLUMN_NUMBER) {
        chunk->row[column].number = cell.number.value;
        if (!chunk->plan->delimiter || cell.number.unit ||
            (cell.number.sign == SIGN_NONE && number_is_code(cell.text)))
            chunk_note_spelling(chunk, column, cell.text);
    } else if (cell.kind == CELL_DATE && plan->type == COLUMN_DATE &&
               !isnan(cell.date.seconds[plan->order])) {
        chunk->row[column].number = cell.date.seconds[plan->order];
    } else if (cell.kind > CELL_MARKER && !facts->misfits++) {
        facts->misfit_record = chunk->record;
        text_format(facts->first_misfit, sizeof facts->first_misfit, "%.*s",
                    SPAN_EXCERPT(cell.text));
    }
}

void chunk_put_text(struct chunk *chunk, size_t column, struct span text)
{
    const struct column_plan *plan = &chunk->plan->columns[column];
    if (text.size > MAX_CELL_BYTES) {
        chunk_fail(chunk, chunk->record, ERR_TOO_LARGE,
                   "a cell is longer than the limit of %d bytes; look for a quote that is not "
                   "closed, or leave the column out",
                   MAX_CELL_BYTES);
        error_locate(&chunk->error, 0, dictionary_text(&chunk->plan->names, column).text);
        return;
    }
    if (plan->kept != NOT_KEPT)
        keep(chunk, plan->kept, text);
    if (plan->skipped || !text.size)
        return;
    if (plan->type == COLUMN_CATEGORY)
        chunk->row[column].spelling = dictionary_add(&chunk->facts[column].spellings, text, 1);
    else
        put_value(chunk, column, text);
}

void chunk_put_number(struct chunk *chunk, size_t column, double value, struct span text)
{
    const struct column_plan *plan = &chunk->plan->columns[column];
    char spelled[32];
    bool stored = plan_stores(plan, COLUMN_NUMBER);
    if (stored) {
        chunk->row[column].number = value;
        chunk->facts[column].tally.counts[TALLY_BARE_NUMBERS]++;
    }
    if (plan->kept == NOT_KEPT && (stored || plan->skipped))
        return;
    if (!text.text) {
        (void)snprintf(spelled, sizeof spelled, "%.15g", value);
        if (strtod(spelled, NULL) != value)
            (void)snprintf(spelled, sizeof spelled, "%.17g", value);
        text = span_of(spelled);
    }
    if (stored)
        keep(chunk, plan->kept, text);
    else
        chunk_put_text(chunk, column, text);
}

void chunk_put_boolean(struct chunk *chunk, size_t column, struct span text)
{
    chunk->facts[column].tally.counts[TALLY_BOOLEANS]++;
    chunk_put_text(chunk, column, text);
}

void chunk_put_entry(struct chunk *chunk, uint32_t index, double value)
{
    chunk->sparse_width = size_max(chunk->sparse_width, (size_t)index + 1);
    if (value != 0) {
        bytes_put(&chunk->indices, &index, sizeof index);
        bytes_put(&chunk->values, &value, sizeof value);
    }
}

void chunk_end_entries(struct chunk *chunk)
{
    uint32_t end = (uint32_t)(chunk->values.size / sizeof(double));
    bytes_put(&chunk->entry_ends, &end, sizeof end);
}

/* Doubles from 2^52 up are all whole. */
static bool has_fraction(double value)
{
    return fabs(value) < 0x1p52 && value != (double)(int64_t)value;
}

static void gather_numbers(const struct chunk *chunk, size_t column, double *out)
{
    const union slot *slot = (const union slot *)chunk->slots.data + column;
    struct facts *facts = &chunk->facts[column];
    size_t stride = chunk->plan->n_columns;
    double min = INFINITY;
    double max = -INFINITY;
    double sum = 0;
    size_t present = 0;
    for (size_t row = 0; row < chunk->rows; row++) {
        double value = out[row] = slot[row * stride].number;
        if (isnan(value))
            continue;
        min = value < min ? value : min;
        max = value > max ? value : max;
        sum += value * SUM_SCALE;
        present++;
    }
    facts->min = min;
    facts->max = max;
    facts->sum = sum;
    facts->present = present;
    bool dates = chunk->plan->columns[column].type == COLUMN_DATE;
    for (size_t row = 0; row < chunk->rows && !facts->fractions; row++)
        facts->fractions = has_fraction(dates ? out[row] / DAY : out[row]);
}

static void gather_spellings(const struct chunk *chunk, size_t column, uint32_t *out)
{
    const union slot *slot = (const union slot *)chunk->slots.data + column;
    for (size_t row = 0; row < chunk->rows; row++)
        out[row] = slot[row * chunk->plan->n_columns].spelling;
}

static void append(struct chunk *chunk, const struct bytes *part)
{
    chunk->block.failed |= part->failed;
    if (part->size)
        bytes_put(&chunk->block, part->data, part->size);
}

bool chunk_seal(struct chunk *chunk)
{
    const struct plan *plan = chunk->plan;
    struct bytes *block = &chunk->block;
    block->size = 0;
    append(chunk, &chunk->values);
    for (size_t i = 0; chunk->rows && i < plan->n_columns; i++) {
        if (plan->columns[i].skipped || plan->columns[i].type == COLUMN_CATEGORY)
            continue;
        double *numbers = bytes_extend(block, chunk->rows * sizeof *numbers);
        if (numbers)
            gather_numbers(chunk, i, numbers);
    }
    for (size_t i = 0; chunk->rows && i < plan->n_columns; i++) {
        if (!plan_stores(&plan->columns[i], COLUMN_CATEGORY))
            continue;
        uint32_t *spellings = bytes_extend(block, chunk->rows * sizeof *spellings);
        if (spellings)
            gather_spellings(chunk, i, spellings);
    }
    for (size_t i = 0; i < plan->n_columns; i++)
        block->failed |= chunk->facts[i].spellings.text.failed;
    append(chunk, &chunk->kept_at);
    append(chunk, &chunk->entry_ends);
    append(chunk, &chunk->indices);
    append(chunk, &chunk->kept_text);
    for (size_t i = 0; i < COUNT(chunk->scratch); i++)
        block->failed |= chunk->scratch[i].failed;
    return !block->failed && !chunk->new_keys.text.failed;
}

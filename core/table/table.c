#include "core/table/table.h"

#include "core/base/memory.h"
#include "core/table/names.h"
#include "core/table/number.h"
#include "core/table/read.h"
#include "core/table/storage.h"

#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>

struct table *table_create(void)
{
    struct table *table = calloc(1, sizeof *table);
    if (table)
        atomic_init(&table->references, 1);
    return table;
}

void table_link(struct table *table)
{
    for (size_t i = 0; i < table->n_columns; i++) {
        struct stored_column *stored = &table->columns[i];
        stored->column.name = dictionary_text(&table->names, i).text;
        stored->column.left_out = stored->place == NOT_STORED && !table->hinted;
    }
    table->read_as.compression = table->compression[0] ? table->compression : NULL;
    table->read_as.encoding = table->encoding[0] ? table->encoding : NULL;
}

struct table *table_retain(struct table *table)
{
    atomic_fetch_add(&table->references, 1);
    return table;
}

void table_release(struct table *table)
{
    if (!table || atomic_fetch_sub(&table->references, 1) > 1)
        return;
    if (table->mapped)
        munmap(table->data, table->size);
    else
        free(table->data);
    free(table->columns);
    free(table->blocks);
    free(table->kept_places);
    dictionary_free(&table->names);
    notices_free(&table->notices);
    free(table);
}

size_t table_rows(const struct table *table)
{
    return table->rows;
}

size_t table_columns(const struct table *table)
{
    return table->n_columns;
}

const struct column *table_column(const struct table *table, size_t column)
{
    return &table->columns[column].column;
}

const struct notices *table_notices(const struct table *table)
{
    return &table->notices;
}

const struct read_as *table_read_as(const struct table *table)
{
    return &table->read_as;
}

uint64_t table_bytes(const struct table *table)
{
    return table->size;
}

size_t table_sparse_width(const struct table *table)
{
    return table->sparse_width;
}

size_t table_sparse_entries(const struct table *table)
{
    return table->sparse_entries;
}

enum error_code table_find_column(const struct table *table, const char *name, const char *field,
                                  size_t *column, struct error *err)
{
    /* Hints have done the matching. A looser match now would give one column to two of them. */
    if (table->hinted && dictionary_find(&table->names, span_of(name)) == DICTIONARY_NONE)
        return names_unknown(&table->names, name, field, err);
    struct name_finder finder = {.names = &table->names};
    enum error_code code = name_finder_find(&finder, name, field, column, err);
    return name_finder_finish(&finder) ? code : error_no_memory(err);
}

struct column_hint *table_hints(const struct table *table)
{
    struct column_hint *hints = calloc(table->n_columns + 1, sizeof *hints);
    for (size_t i = 0; hints && i < table->n_columns; i++) {
        const struct column *column = table_column(table, i);
        hints[i] = (struct column_hint){column->name, column->type, column->style};
    }
    return hints;
}

static const struct block *block_of(const struct table *table, size_t row)
{
    size_t low = 0;
    for (size_t high = table->n_blocks; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        if (table->blocks[middle].first_row <= row)
            low = middle;
        else
            high = middle;
    }
    return &table->blocks[low];
}

/* The part of a block that follows `place` bytes of each row. */
static const void *part_at(const struct table *table, const struct block *block, uint64_t place)
{
    return table->data + block->extent.offset + block->entries * sizeof(double) +
           block->rows * place;
}

static void copy_cells(const struct table *table, size_t column, size_t first, size_t count,
                       size_t size, char *out)
{
    uint64_t place = table->columns[column].place;
    if (!count)
        return;
    if (place == NOT_STORED) {
        memset(out, 0xff, count * size); /* NaN, or LEVEL_MISSING */
        return;
    }
    for (const struct block *block = block_of(table, first); count; block++) {
        size_t skipped = first - block->first_row;
        size_t taken = size_min(count, block->rows - skipped);
        memcpy(out, (const char *)part_at(table, block, place) + skipped * size, taken * size);
        out += taken * size;
        first += taken;
        count -= taken;
    }
}

void table_numbers(const struct table *table, size_t column, size_t first, size_t count,
                   double *out)
{
    copy_cells(table, column, first, count, sizeof *out, (char *)out);
}

void table_levels(const struct table *table, size_t column, size_t first, size_t count,
                  uint32_t *out)
{
    const struct extent *extent = &table->columns[column].level_of;
    size_t n_spellings = table_level_spellings(table, column);
    const uint32_t *level_of = n_spellings ? (void *)(table->data + extent->offset) : NULL;
    copy_cells(table, column, first, count, sizeof *out, (char *)out);
    for (size_t i = 0; i < count; i++)
        out[i] = out[i] < n_spellings ? level_of[out[i]] : LEVEL_MISSING;
}

const char *table_level_name(const struct table *table, size_t column, uint32_t level)
{
    const struct stored_column *stored = &table->columns[column];
    const uint64_t *name_at = (const void *)(table->data + stored->name_at.offset);
    return table->data + stored->names.offset + name_at[level];
}

size_t table_level_spellings(const struct table *table, size_t column)
{
    return table->columns[column].level_of.size / sizeof(uint32_t);
}

void table_next_level_spelling(const struct table *table, size_t column,
                               struct spelled_level *spelled)
{
    const struct stored_column *stored = &table->columns[column];
    const uint32_t *level_of = (const void *)(table->data + stored->level_of.offset);
    spelled->text =
        spelled->text ? strchr(spelled->text, '\0') + 1 : table->data + stored->names.offset;
    spelled->level = level_of[spelled->passed++];
}

bool table_next_spelling(const struct table *table, size_t column, struct spelled_number *spelled)
{
    const struct stored_column *stored = &table->columns[column];
    const char *first = table->data + stored->names.offset;
    char mark = stored->column.style.decimal;
    struct number number;
    spelled->text = spelled->text ? strchr(spelled->text, '\0') + 1 : first;
    if (spelled->text == first + stored->names.size)
        return false;
    bool read = number_read(span_of(spelled->text), (char)(mark ? mark : '.'), &number);
    spelled->value = read ? number.value : NAN;
    return true;
}

static const uint32_t *entry_ends(const struct table *table, const struct block *block)
{
    return part_at(table, block, table->row_bytes + table->n_kept * sizeof(uint32_t));
}

static const uint32_t *entry_indices(const struct table *table, const struct block *block)
{
    return entry_ends(table, block) + (table->sparse ? block->rows : 0);
}

const char *table_kept_text(const struct table *table, size_t kept, size_t row)
{
    const struct block *block = block_of(table, row);
    const uint32_t *kept_at = part_at(table, block, table->row_bytes);
    const char *text = (const char *)(entry_indices(table, block) + block->entries);
    return text + kept_at[(row - block->first_row) * table->n_kept + table->kept_places[kept]];
}

void table_sparse_rows(const struct table *table, size_t first, size_t count,
                       struct sparse_row *out)
{
    const struct block *block = count ? block_of(table, first) : NULL;
    for (size_t i = 0; i < count; i++) {
        block += first + i == block->first_row + block->rows;
        size_t row = first + i - block->first_row;
        const uint32_t *ends = entry_ends(table, block);
        size_t start = table->sparse && row ? ends[row - 1] : 0;
        const double *values = (const void *)(table->data + block->extent.offset);
        out[i] = (struct sparse_row){table->sparse ? ends[row] - start : 0,
                                     entry_indices(table, block) + start, values + start};
    }
}

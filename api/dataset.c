#include "api/dataset.h"

#include "api/results.h"
#include "api/value.h"
#include "api/write.h"

#include <math.h>

enum { MAX_NAME_BYTES = 1024, DEFAULT_ROWS = 100, MAX_ROWS = 10000, MAX_CELLS = 1 << 20 };

static enum error_code read_name(const struct form_part *part, const char **name, struct error *err)
{
    if (!*part->value)
        return value_refuse_empty(part->name, err);
    if (strlen(part->value) > MAX_NAME_BYTES)
        return error_set(err, ERR_OUT_OF_RANGE, part->name, "%s: expected at most %d bytes",
                         part->name, MAX_NAME_BYTES);
    *name = part->value;
    return ERR_NONE;
}

/* The reader knows only its own options, and the nearest may be one of ours. */
static enum error_code refuse_option(const char *field, const char *prefix, bool has_name,
                                     struct error *err)
{
    struct nearest nearest = {.typed = field + strlen(prefix)};
    for (size_t i = 0; read_option_at(i); i++)
        nearest_offer(&nearest, read_option_at(i)->name);
    if (has_name)
        nearest_offer(&nearest, "name");
    if (!*prefix)
        nearest_offer(&nearest, "from");
    char best[sizeof err->field];
    text_format(best, sizeof best, "%s%s", prefix, nearest.best);
    return error_set(err, ERR_UNKNOWN_FIELD, field, "unknown option \"%.64s\"; %s", field,
                     suggest(best, nearest_is_close(&nearest)).text);
}

enum error_code dataset_options_read(const struct form *form, const char *prefix,
                                     struct read_options *options, const char **name,
                                     struct error *err)
{
    size_t skipped = strlen(prefix);
    for (size_t i = 0; i < form->count; i++) {
        const struct form_part *part = &form->parts[i];
        if (strncmp(part->name, prefix, skipped) != 0 || strcmp(part->name, "from") == 0)
            continue;
        const char *key = part->name + skipped;
        if (name && strcmp(key, "name") == 0
                ? read_name(part, name, err)
                : read_options_set(options, key, part->value, part->name, err))
            return err->code == ERR_UNKNOWN_FIELD ? refuse_option(part->name, prefix, name, err)
                                                  : err->code;
    }
    return ERR_NONE;
}

static json_t *read_as_json(const struct read_as *read_as)
{
    json_t *json = json_pack("{ss}", "format", table_format_name(read_as->format));
    json = json_with_text(json, "compression", read_as->compression);
    json = json_with_text(json, "encoding", read_as->encoding);
    if (read_as->format != TABLE_CSV)
        return json;
    json = json_with(json, "delimiter", json_string(read_as->delimiter));
    json = json_with_text(json, "decimal", read_as->decimal);
    return json_with_members(
        json, json_pack("{sb sI}", "header", read_as->header, "skip", (json_int_t)read_as->skip));
}

static enum error_code add_option(void *context, const char *key, const char *value,
                                  struct error *err)
{
    return json_object_set_new(context, key, json_string(value)) ? error_no_memory(err) : ERR_NONE;
}

static json_t *options_json(const char *printed)
{
    struct error err;
    json_t *json = json_object();
    if (!read_options_each(printed, add_option, json, &err))
        return json;
    json_decref(json);
    return NULL;
}

static json_t *date_json(const struct column *column, double seconds)
{
    char text[DATE_TEXT_SIZE];
    if (!isfinite(seconds))
        return json_null();
    date_format(seconds, !column->whole, text);
    return json_string(text);
}

static json_t *column_json(const struct column *column)
{
    json_t *json =
        json_pack("{ss ss sI}", "name", column->name, "type", column_type_name(column->type),
                  "missing", (json_int_t)column->missing);
    if (column->type == COLUMN_CATEGORY)
        return json_with(json, "distinct", json_integer((json_int_t)column->n_levels));
    if (column->type == COLUMN_DATE) {
        json = json_with(json, "min", date_json(column, column->min));
        return json_with(json, "max", date_json(column, column->max));
    }
    json = json_with(json, "min", json_finite(column->min));
    json = json_with(json, "max", json_finite(column->max));
    return json_with(json, "mean", json_finite(column->mean));
}

json_t *dataset_json(const struct dataset_view *dataset)
{
    const struct table *table = dataset->table;
    json_t *columns = json_array();
    for (size_t i = 0; i < table_columns(table); i++)
        columns = json_with_item(columns, column_json(table_column(table, i)));

    json_t *json = json_pack("{ss ss? sI}", "id", dataset->id, "name", dataset->name, "rows",
                             (json_int_t)table_rows(table));
    json = json_with(json, "options", options_json(dataset->options));
    json = json_with(json, "read_as", read_as_json(table_read_as(table)));
    json = json_with(json, "columns", columns);
    if (table_sparse_width(table))
        json = json_with(json, "sparse",
                         json_pack("{sI sI}", "width", (json_int_t)table_sparse_width(table),
                                   "entries", (json_int_t)table_sparse_entries(table)));
    json = json_with(json, "notices", notices_json(table_notices(table)));
    json = json_with(json, "bytes", json_integer((json_int_t)dataset->bytes));
    return json_with(json, "created_at", json_time(dataset->created_at));
}

static void write_level(struct bytes *out, const struct table *table, size_t column, size_t row)
{
    uint32_t level;
    table_levels(table, column, row, 1, &level);
    if (level == LEVEL_MISSING)
        write_text(out, "null");
    else if (table_column(table, column)->form == FORM_BOOLEAN)
        write_text(out, table_level_name(table, column, level));
    else
        write_json_string(out, table_level_name(table, column, level));
}

static void write_cell(struct bytes *out, const struct table *table, size_t index, size_t row)
{
    const struct column *column = table_column(table, index);
    if (column->type == COLUMN_CATEGORY) {
        write_level(out, table, index, row);
        return;
    }
    double number;
    table_numbers(table, index, row, 1, &number);
    if (column->type == COLUMN_DATE && isfinite(number)) {
        char text[DATE_TEXT_SIZE];
        date_format(number, !column->whole, text);
        write_json_string(out, text);
    } else {
        write_double(out, number, "null");
    }
}

/* As one last cell, {"index": value}. */
static void write_entries(struct bytes *out, const struct table *table, size_t row)
{
    struct sparse_row entries;
    table_sparse_rows(table, row, 1, &entries);
    write_text(out, ",{");
    for (size_t i = 0; i < entries.count; i++) {
        write_text(out, i ? ",\"" : "\"");
        write_u64(out, entries.indices[i]);
        write_text(out, "\":");
        write_double(out, entries.values[i], "null");
    }
    write_text(out, "}");
}

enum error_code dataset_rows_write(const struct table *table, const struct form *query,
                                   struct bytes *out, struct error *err)
{
    size_t rows = table_rows(table);
    size_t row_cells = table_columns(table) + table_sparse_entries(table) / size_max(rows, 1);
    size_t most = size_min(MAX_ROWS, divide_up(MAX_CELLS, size_max(row_cells, 1)));
    uint64_t offset = 0;
    uint64_t limit = size_min(DEFAULT_ROWS, most);
    if (form_check_names(query, (const char *const[]){"offset", "limit", NULL}, err) ||
        form_integer(query, "offset", 0, MAX_WHOLE, &offset, err) ||
        form_integer(query, "limit", 0, most, &limit, err))
        return err->code;

    write_text(out, "{\"data\":[");
    for (size_t row = offset; row < size_min(offset + limit, rows); row++) {
        write_text(out, row > offset ? ",[" : "[");
        for (size_t column = 0; column < table_columns(table); column++) {
            write_text(out, column ? "," : "");
            write_cell(out, table, column, row);
        }
        if (table_sparse_width(table))
            write_entries(out, table, row);
        write_text(out, "]");
    }
    write_text(out, "]}\n");
    return out->failed ? error_no_memory(err) : ERR_NONE;
}

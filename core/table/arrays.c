#include "core/table/builder.h"
#include "core/table/read.h"

#include <math.h>
#include <stdlib.h>

static void put_row(struct chunk *chunk, const struct array_column *columns, size_t row)
{
    for (size_t i = 0; i < chunk->plan->n_columns; i++) {
        const struct array_column *column = &columns[i];
        if (column->type == COLUMN_CATEGORY && column->texts[row])
            chunk_put_text(chunk, i, span_of(column->texts[row]));
        else if (column->type == COLUMN_NUMBER && isfinite(column->numbers[row]))
            chunk_put_number(chunk, i, column->numbers[row], (struct span){0});
        else if (column->type == COLUMN_DATE && isfinite(column->numbers[row]))
            chunk->row[i].number = column->numbers[row];
    }
}

static enum error_code add_rows(struct builder *builder, const struct plan *plan,
                                const struct array_column *columns, size_t rows, struct error *err)
{
    struct chunk chunk = {0};
    enum error_code code = builder_start(builder, plan, err);
    for (size_t row = 0; !code && row < rows;) {
        bool started = chunk_start(&chunk, plan);
        while (started && row < rows && !chunk_is_full(&chunk) && chunk_add_row(&chunk))
            put_row(&chunk, columns, row++);
        if (chunk.error.code)
            code = (*err = chunk.error).code;
        else if (!started || !chunk_seal(&chunk))
            code = error_no_memory(err);
        else
            code = builder_add(builder, &chunk, NULL, 0, err);
    }
    chunk_free(&chunk);
    return code;
}

enum error_code table_from_arrays(const struct array_column *columns, size_t n_columns, size_t rows,
                                  struct table **table, struct error *err)
{
    const struct read_options options = {0};
    struct plan plan = {.options = &options};
    struct builder builder = {0};
    struct notices notices = {0};
    struct span *names = calloc(n_columns + 1, sizeof *names);
    *table = NULL;
    if (!names)
        return error_no_memory(err);
    for (size_t i = 0; i < n_columns; i++)
        names[i] = span_of(columns[i].name);
    enum error_code code = plan_set_columns(&plan, names, n_columns, &notices, err);
    for (size_t i = 0; !code && i < n_columns; i++) {
        plan.columns[i].type = columns[i].type;
        plan.columns[i].told = true;
    }
    if (!code)
        code = add_rows(&builder, &plan, columns, rows, err);
    if (!code)
        code = builder_finish(&builder, &plan, &(struct read_as){0}, &notices, table, err);
    notices_free(&notices);
    builder_free(&builder);
    plan_free(&plan);
    free(names);
    return code;
}

/* The leaderboard for people. */
#include "api/sweep.h"

#include "api/write.h"

enum { SHOWN_ROWS = 20, MAX_COLUMNS = 40, MAX_CELL_WIDTH = 40 };

struct text_column {
    const char *group; /* the row's member that has the value; NULL for the row itself */
    const char *name;
    int digits; /* of a loss or a metric; 0 for a value that is shown in full */
    size_t width;
};

struct board {
    const json_t *rows;
    size_t n_rows;
    struct text_column columns[MAX_COLUMNS];
    size_t n_columns;
};

static const json_t *cell_of(const json_t *row, const struct text_column *column)
{
    return json_object_get(column->group ? json_object_get(row, column->group) : row, column->name);
}

static void write_cell(struct bytes *out, const json_t *row, const struct text_column *column)
{
    const json_t *cell = cell_of(row, column);
    if (!cell || (json_is_null(cell) && column->digits))
        write_text(out, "-");
    else if (column->digits)
        bytes_printf(out, "%#.*g", column->digits, json_number_value(cell));
    else
        trial_write_param(out, cell);
}

/* False, and no column, if no row has a value for it. */
static bool add_column(struct board *board, const char *group, const char *name, int digits)
{
    struct text_column column = {group, name, digits, strlen(name)};
    struct bytes cell = {0};
    bool filled = false;
    for (size_t i = 0; i < board->n_columns; i++)
        if (strcmp(board->columns[i].name, name) == 0)
            return true;
    for (size_t i = 0; i < board->n_rows; i++) {
        const json_t *row = json_array_get(board->rows, i), *value = cell_of(row, &column);
        filled |= value && !json_is_null(value);
        cell.size = 0;
        write_cell(&cell, row, &column);
        column.width = size_max(column.width, size_min(cell.size, MAX_CELL_WIDTH));
    }
    bytes_free(&cell);
    if (filled && board->n_columns < MAX_COLUMNS)
        board->columns[board->n_columns++] = column;
    return filled;
}

static void choose_columns(struct board *board)
{
    for (size_t i = 0; i < board->n_rows; i++) {
        const char *path;
        json_t *value;
        json_object_foreach(json_object_get(json_array_get(board->rows, i), "params"), path, value)
        {
            add_column(board, "params", path, 0);
        }
    }
    if (!add_column(board, NULL, "val_loss", 5))
        add_column(board, NULL, "loss", 5);
    if (!add_column(board, "metrics", metric_name(METRIC_ACCURACY), 4))
        add_column(board, "metrics", metric_name(METRIC_RMSE), 5);
    add_column(board, NULL, "epochs", 0);
    add_column(board, NULL, "job", 0);
}

/* The heading, if `row` is NULL. */
static void write_row(struct bytes *out, const struct board *board, const json_t *row)
{
    size_t padding = 0;
    for (size_t c = 0; c < board->n_columns; c++) {
        const struct text_column *column = &board->columns[c];
        bytes_printf(out, "%*s", (int)padding + 2, "");
        size_t start = out->size;
        if (row)
            write_cell(out, row, column);
        else
            write_printable(out, column->name);
        padding = column->width - size_min(out->size - start, column->width);
    }
}

void sweep_write_text(struct bytes *out, const json_t *outcome)
{
    struct board board = {.rows = json_object_get(outcome, "leaderboard")};
    board.n_rows = size_min(json_array_size(board.rows), SHOWN_ROWS);
    const char *id = "", *status = "";
    (void)json_unpack((json_t *)outcome, "{ss ss}", "sweep", &id, "status", &status);
    const json_t *error = json_object_get(json_object_get(outcome, "error"), "message");
    bytes_printf(out, "\nsweep %s %s", id, status);
    if (json_is_string(error)) {
        write_text(out, ": ");
        write_printable(out, json_string_value(error));
    }
    if (!board.n_rows)
        return;
    write_text(out, "\nleaderboard");
    if (json_array_size(board.rows) > board.n_rows)
        bytes_printf(out, ", the best %zu of %zu", board.n_rows, json_array_size(board.rows));
    choose_columns(&board);
    write_text(out, "\nrank");
    write_row(out, &board, NULL);
    for (size_t i = 0; i < board.n_rows; i++) {
        bytes_printf(out, "\n%4zu", i + 1);
        write_row(out, &board, json_array_get(board.rows, i));
    }
}

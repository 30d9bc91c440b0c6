/* Delimited text, once its layout is known: fields and records. */
#include "core/table/csv.h"

#include "core/table/decimal.h"

static inline const char *after_padding(const struct dialect *dialect, const char *at,
                                        const char *end)
{
    while (at < end && is_blank(*at) && (*at != dialect->delimiter || *at == ' '))
        at++;
    return at;
}

static inline bool ends_field(const struct dialect *dialect, char c)
{
    return c == dialect->delimiter || is_line_end(c) || (c == '\t' && dialect->delimiter == ' ');
}

/* Passes the delimiter or the line end at `at`. */
static inline enum field_end close_field(const struct dialect *dialect, struct cursor *cursor,
                                         const char *at)
{
    const char *end = cursor->end;
    if (dialect->delimiter == ' ')
        at = after_padding(dialect, at, end);
    if (at < end && !is_line_end(*at)) {
        cursor->at = at + (dialect->delimiter != ' ');
        return FIELD_MORE;
    }
    if (!cursor->last && (at == end || (*at == '\r' && at + 1 == end)))
        return FIELD_CUT;
    cursor->at = at < end && *at == '\n' ? at + 1 : line_after(at, end);
    return FIELD_LAST;
}

static inline enum field_end plain_field(const struct dialect *dialect, struct cursor *cursor,
                                         const char *start, struct field *field)
{
    char delimiter = dialect->delimiter;
    const char *at =
        find_any(start, cursor->end, delimiter, delimiter == ' ' ? '\t' : '\n', '\n', '\r');
    field->text = span_between(start, at);
    return close_field(dialect, cursor, at);
}

/* The first quote from `at` on that is not escaped, or NULL. */
static const char *closing_quote(const struct dialect *dialect, const char *at, const char *end,
                                 bool *escaped)
{
    for (;; at += 2, *escaped = true) {
        char quote = dialect->quote;
        at = find_any(at, end, quote, quote, quote, dialect->backslashes ? '\\' : quote);
        if (at == end)
            return NULL;
        if (at + 1 == end)
            return *at == '\\' ? NULL : at;
        if (*at == dialect->quote && at[1] != dialect->quote)
            return at;
    }
}

static enum field_end quoted_field(const struct dialect *dialect, struct cursor *cursor,
                                   const char *open, struct field *field)
{
    const char *close = closing_quote(dialect, open + 1, cursor->end, &field->escaped);
    if (!close)
        return FIELD_CUT;
    field->text = span_between(open + 1, close);
    const char *at =
        dialect->delimiter == ' ' ? close + 1 : after_padding(dialect, close + 1, cursor->end);
    if (at == cursor->end || ends_field(dialect, *at)) {
        field->quoted = true;
        return close_field(dialect, cursor, at);
    }
    if (span_has(field->text, dialect->delimiter) || line_end(open, close) < close)
        return FIELD_UNCLOSED;
    *field = (struct field){.stray = true};
    return plain_field(dialect, cursor, open, field);
}

static inline enum field_end next_field(const struct dialect *dialect, struct cursor *cursor,
                                        struct field *field)
{
    const char *start = after_padding(dialect, cursor->at, cursor->end);
    *field = (struct field){0};
    if (start < cursor->end && *start == dialect->quote)
        return quoted_field(dialect, cursor, start, field);
    return plain_field(dialect, cursor, dialect->delimiter == ' ' ? start : cursor->at, field);
}

enum field_end csv_field(const struct dialect *dialect, struct cursor *cursor, struct field *field)
{
    return next_field(dialect, cursor, field);
}

struct span csv_unescape(const struct dialect *dialect, const struct field *field,
                         struct bytes *room)
{
    room->size = 0;
    char *start = field->escaped ? bytes_extend(room, field->text.size) : NULL;
    if (!start)
        return field->text;
    char *out = start;
    for (const char *at = field->text.text, *end = span_end(field->text); at < end; at++) {
        bool escapes =
            dialect->backslashes && *at == '\\' && (at[1] == dialect->quote || at[1] == '\\');
        at += escapes || *at == dialect->quote;
        *out++ = *at;
    }
    return span_between(start, out);
}

/* Passes over a record if all its cells are blank, and counts them. A lone "" is a missing cell. */
static size_t pass_empty(const struct layout *layout, struct cursor *cursor)
{
    const struct csv_layout *csv = layout->own;
    struct cursor ahead = *cursor;
    size_t width = 0;
    for (enum field_end end = FIELD_MORE; end == FIELD_MORE; width++) {
        struct field field;
        end = csv_field(&csv->dialect, &ahead, &field);
        if (end > FIELD_LAST || span_trim(field.text).size ||
            (field.quoted && layout->plan.n_columns == 1))
            return 0;
    }
    *cursor = ahead;
    return width;
}

bool csv_keeps_empty(const struct layout *layout, struct cursor record)
{
    const struct csv_layout *csv = layout->own;
    size_t width = plan_keeps_empty_rows(&layout->plan) ? pass_empty(layout, &record) : 0;
    if (width <= 1)
        return width && layout->plan.n_columns == 1 && !csv->double_spaced;
    return width == layout->plan.n_columns || width == csv->other_width;
}

/* A line that starts with # is a comment unless it has a row's cells. */
static bool is_comment(const struct layout *layout, struct cursor line)
{
    const struct csv_layout *csv = layout->own;
    struct field field;
    size_t width = 1;
    enum field_end end;
    while ((end = csv_field(&csv->dialect, &line, &field)) == FIELD_MORE)
        width++;
    return end == FIELD_LAST && width != layout->plan.n_columns && width != csv->other_width;
}

static bool pass_other_line(const struct layout *layout, struct chunk *chunk, struct cursor *cursor)
{
    const struct csv_layout *csv = layout->own;
    const char *at = cursor->at;
    size_t size = csv->header.size;
    if (((signed char)*at <= '\'' || *at == csv->dialect.delimiter) && pass_empty(layout, cursor)) {
        bool kept = csv_keeps_empty(layout, (struct cursor){at, cursor->at, true});
        chunk_note_line(chunk, kept && chunk_add_row(chunk) ? ODD_EMPTY_KEPT : ODD_EMPTY, at);
        return true;
    }
    bool repeat = size && (size_t)(cursor->end - at) > size + 1 && is_line_end(at[size]) &&
                  memcmp(at, csv->header.data, size) == 0;
    if (!repeat && (*at != '#' || !is_comment(layout, *cursor)))
        return false;
    chunk_note_line(chunk, repeat ? ODD_HEADER : ODD_COMMENT, at);
    cursor->at = line_after(at, cursor->end);
    return true;
}

/*
 * Most cells are plain numbers, whose end the number parser finds by itself. Neighbours are parsed
 * in one go, so that no bookkeeping stands between them. Gives how many it took.
 */
static inline size_t take_plain_numbers(const struct dialect *dialect, struct chunk *chunk,
                                        size_t column, struct cursor *cursor, enum field_end *end)
{
    const char mark = chunk->plan->columns[column].rules.mark;
    const char *start = cursor->at;
    while (start < cursor->end && *start == ' ')
        start++;
    const bool quoted = start < cursor->end && *start == dialect->quote;
    if (quoted)
        start++;
    else if (mark == dialect->delimiter)
        return 0;
    struct decimal numbers[LONGEST_RUN];
    size_t count = decimal_read_run(start, cursor->end, mark, dialect->delimiter,
                                    quoted ? 1 : chunk->runs[column], numbers);
    if (!count)
        return 0;
    const char *after = numbers[count - 1].end;
    if ((quoted && (*after++ != dialect->quote || after == cursor->end)) ||
        !ends_field(dialect, *after)) {
        if (--count == 0)
            return 0;
        after = numbers[count - 1].end;
    }
    for (size_t i = 0; i < count; start = numbers[i++].end + 1)
        chunk_put_plain(chunk, column + i, mark, numbers[i].value,
                        span_between(start, numbers[i].end));
    *end = close_field(dialect, cursor, after);
    return count;
}

static void refuse_width(struct chunk *chunk, struct cursor *cursor, size_t width)
{
    size_t expected = chunk->plan->n_columns;
    chunk_fail(
        chunk, chunk->record, ERR_BAD_TABLE,
        "this row has %zu cell%s where the table has %zu: \"%.*s\"; %s. If the file's layout "
        "was misjudged, set delimiter, skip or header",
        width, width == 1 ? "" : "s", expected,
        SPAN_EXCERPT(span_between(chunk->record, line_end(chunk->record, cursor->end))),
        width > expected ? "put quotes around any cell that holds the delimiter"
                         : "add its empty cells or, if only last ones are left out, set pad=true");
}

__attribute__((flatten)) static bool read_record(const struct layout *layout, struct chunk *chunk,
                                                 struct cursor *cursor)
{
    const struct csv_layout *csv = layout->own;
    const struct dialect dialect = csv->dialect;
    const size_t n_columns = layout->plan.n_columns;
    if (pass_other_line(layout, chunk, cursor) || !chunk_add_row(chunk))
        return true;
    size_t width = 0;
    size_t used = 0;
    for (enum field_end end = FIELD_MORE; end == FIELD_MORE; width++) {
        struct field field;
        size_t numbers = width < n_columns && chunk->runs[width]
                             ? take_plain_numbers(&dialect, chunk, width, cursor, &end)
                             : 0;
        if (numbers) {
            width += numbers - 1;
            used = width + 1;
        } else if ((end = next_field(&dialect, cursor, &field)) <= FIELD_LAST) {
            if (width < n_columns)
                chunk_put_text(chunk, width,
                               field.escaped ? csv_unescape(&dialect, &field, &chunk->scratch[0])
                                             : field.text);
            used = span_trim(field.text).size ? width + 1 : used;
        }
        if (end == FIELD_CUT)
            return false;
        if (end == FIELD_UNCLOSED)
            chunk_fail(chunk, cursor->at, ERR_BAD_TABLE, "%s", csv_format.cut_reason);
    }
    bool padded =
        width == csv->other_width && (width > n_columns ? used <= n_columns : used == width);
    if (width != n_columns && !padded && !(width < n_columns && layout->plan.options->pad))
        refuse_width(chunk, cursor, width);
    return true;
}

static void close_layout(struct layout *layout)
{
    struct csv_layout *csv = layout->own;
    bytes_free(&csv->header);
}

const struct format csv_format = {
    .own_size = sizeof(struct csv_layout),
    .cut_code = ERR_BAD_TABLE,
    .cut_reason = "a quote is opened and never closed; close it, and double any quote inside a "
                  "quoted cell",
    .open = csv_open,
    .guess_start = format_next_line,
    .read = read_record,
    .find_end = csv_find_end,
    .close = close_layout,
};

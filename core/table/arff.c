/* ARFF, of Weka and OpenML: declared columns, then a row on each line, in full or as {index value}.
 */
#include "core/base/memory.h"
#include "core/table/format.h"
#include "core/table/limits.h"

#include <inttypes.h>
#include <stdlib.h>

struct attribute {
    enum column_type type;
    size_t name_end; /* in `names`, where it follows the one before */
    uint32_t absent; /* in `fills`: its cell where a sparse row leaves it out */
};

struct arff_layout {
    struct attribute *attributes;
    size_t count, capacity;
    struct bytes names;
    struct dictionary fills;
};

static struct cursor take_line(struct cursor *text)
{
    struct cursor line = {text->at, line_end(text->at, text->end), true};
    text->at = line_after(line.end, text->end);
    return line;
}

/* The next character that is not blank, or 0 at the line's end or at a comment. */
static char peek(struct cursor *line)
{
    while (line->at < line->end && is_blank(*line->at))
        line->at++;
    return (char)(line->at == line->end || *line->at == '%' ? '\0' : *line->at);
}

static bool take(struct cursor *line, char c)
{
    bool found = peek(line) == c;
    line->at += found;
    return found;
}

/* It lies in `room`. Its text is NULL if the quote is never closed. */
static struct span take_quoted(struct cursor *line, struct bytes *room)
{
    const char quote = *line->at++;
    room->size = 0;
    for (;;) {
        const char *stop = find_any(line->at, line->end, quote, quote, quote, '\\');
        bytes_put(room, line->at, (size_t)(stop - line->at));
        if (room->failed || stop == line->end || (*stop == '\\' && stop + 1 == line->end))
            return (struct span){0};
        line->at = stop + 1;
        if (*stop == quote)
            return (struct span){room->data, room->size};
        const char c = *line->at++;
        bytes_put(room, c == 'n' ? "\n" : c == 'r' ? "\r" : c == 't' ? "\t" : &c, 1);
    }
}

/* As take_quoted, or else up to a tab or one of the three `stops`. */
static struct span take_word(struct cursor *line, const char stops[3], struct bytes *room)
{
    const char first = peek(line);
    const char *start = line->at;
    if (first == '\'' || first == '"')
        return take_quoted(line, room);
    if (first)
        line->at = find_any(start, line->end, '\t', stops[0], stops[1], stops[2]);
    return span_trim(span_between(start, line->at));
}

static bool take_keyword(struct cursor *line, const char *const *keywords)
{
    (void)peek(line);
    const char *end = find_any(line->at, line->end, '\t', ' ', '%', '[');
    bool found = span_among(span_between(line->at, end), keywords);
    line->at = found ? end : line->at;
    return found;
}

#define KEYWORD(line, ...) take_keyword(line, (const char *const[]){__VA_ARGS__, NULL})

bool arff_is_likely(struct cursor head)
{
    while (head.at < head.end) {
        struct cursor line = take_line(&head);
        if (peek(&line))
            return KEYWORD(&line, "@relation");
    }
    return false;
}

static void put_cell(struct chunk *chunk, size_t column, struct span text)
{
    if (text.text)
        chunk_put_text(chunk, column, text);
    else
        chunk_fail(chunk, chunk->record, ERR_BAD_TABLE, "a quote is opened and never closed");
}

static void read_full_row(struct chunk *chunk, struct cursor *line)
{
    const size_t columns = chunk->plan->n_columns;
    size_t width = 0;
    for (; peek(line) && !chunk->error.code && !(width == columns && peek(line) == '{'); width++) {
        struct span text = take_word(line, ",,,", &chunk->scratch[0]);
        if (width < columns)
            put_cell(chunk, width, text);
        (void)take(line, ',');
    }
    if (width != columns)
        chunk_fail(chunk, chunk->record, ERR_BAD_TABLE,
                   "this row has %zu cell%s where the file declares %zu attributes; separate them "
                   "with commas, and write ? for one that is missing",
                   width, width == 1 ? "" : "s", columns);
}

static void read_sparse_row(const struct arff_layout *arff, struct chunk *chunk,
                            struct cursor *line)
{
    for (size_t column = 0; !chunk->error.code; column++) {
        const bool last = take(line, '}');
        const char *digits = line->at;
        size_t index = last ? arff->count : 0;
        for (; !last && line->at < line->end && is_digit(*line->at); line->at++)
            index = size_min(index * 10 + (size_t)(*line->at - '0'), MAX_COLUMNS);
        if (!last && (line->at == digits || index < column || index >= arff->count)) {
            chunk_fail(chunk, chunk->record, ERR_BAD_TABLE,
                       "expected {index value, ...} with rising indices below %zu", arff->count);
            return;
        }
        for (; column < index; column++)
            put_cell(chunk, column, dictionary_text(&arff->fills, arff->attributes[column].absent));
        if (last)
            break;
        put_cell(chunk, column, take_word(line, ",}}", &chunk->scratch[0]));
        (void)take(line, ',');
    }
    (void)take(line, ',');
}

static bool read_record(const struct layout *layout, struct chunk *chunk, struct cursor *cursor)
{
    struct cursor line = take_line(cursor);
    if (cursor->at == cursor->end && !cursor->last)
        return false;
    if (!peek(&line) || !chunk_add_row(chunk))
        return true;
    if (take(&line, '{'))
        read_sparse_row(layout->own, chunk, &line);
    else
        read_full_row(chunk, &line);
    if (peek(&line))
        chunk_fail(chunk, chunk->record, ERR_BAD_TABLE,
                   "\"%.*s\" follows the row; if it is a weight, make it a column",
                   SPAN_EXCERPT(span_between(line.at, line.end)));
    return true;
}

/* False if it is no declaration that a table can have. Want of room sticks in `arff`. */
static bool add_attribute(struct arff_layout *arff, struct cursor *line, struct bytes *room)
{
    struct span name = take_word(line, " {{", room);
    if (!name.text)
        return false;
    bytes_put(&arff->names, name.text, name.size);
    struct attribute attribute = {COLUMN_CATEGORY, .name_end = arff->names.size};
    struct span absent = span_of("");
    if (take(line, '{')) {
        absent = take_word(line, ",}}", room);
    } else if (KEYWORD(line, "numeric", "real", "integer")) {
        attribute.type = COLUMN_NUMBER;
        absent = span_of("0");
    } else if (KEYWORD(line, "date")) {
        attribute.type = COLUMN_DATE;
    } else if (!KEYWORD(line, "string")) {
        return false;
    }
    if (!absent.text)
        return false;
    attribute.absent = dictionary_add(&arff->fills, absent, 1);
    if (array_reserve(&arff->attributes, &arff->capacity, arff->count + 1, sizeof attribute))
        arff->attributes[arff->count++] = attribute;
    else
        arff->names.failed = true;
    return true;
}

/* Leaves `head` at the first row. */
static enum error_code read_declarations(struct arff_layout *arff, const char *file,
                                         struct cursor *head, struct bytes *room, struct error *err)
{
    while (head->at < head->end) {
        struct cursor line = take_line(head);
        const struct span text = span_between(line.at, line.end);
        if (!peek(&line) || KEYWORD(&line, "@relation"))
            continue;
        if (arff->count && KEYWORD(&line, "@data"))
            return ERR_NONE;
        bool declared = KEYWORD(&line, "@attribute") && add_attribute(arff, &line, room);
        if (room->failed || arff->names.failed || arff->fills.text.failed)
            return error_no_memory(err);
        if (arff->count > MAX_COLUMNS)
            return plan_too_many_columns(err);
        if (declared)
            continue;
        uint64_t number = 1 + span_count_lines(span_between(file, text.text));
        error_set(err, ERR_BAD_TABLE, NULL,
                  "line %" PRIu64 ": expected @attribute with a name and numeric, string, date or "
                  "{levels}, got \"%.*s\"",
                  number, SPAN_EXCERPT(text));
        return error_locate(err, number, NULL);
    }
    return error_set(err, ERR_BAD_TABLE, NULL, "the ARFF file has no @data line%s",
                     head->last ? "" : " in its first 8 MiB");
}

static enum error_code set_columns(struct layout *layout, struct error *err)
{
    const struct arff_layout *arff = layout->own;
    struct plan *plan = &layout->plan;
    struct span *names = calloc(arff->count, sizeof *names);
    if (!names)
        return error_no_memory(err);
    for (size_t i = 0, start = 0; i < arff->count; start = arff->attributes[i++].name_end)
        names[i] = (struct span){arff->names.data + start, arff->attributes[i].name_end - start};
    enum error_code code = plan_set_columns(plan, names, arff->count, &layout->notices, err);
    free(names);
    for (size_t i = 0; !code && i < arff->count; i++)
        if (!plan->columns[i].told && !plan->columns[i].skipped)
            plan_tell_type(&plan->columns[i], arff->attributes[i].type);
    return code;
}

static enum error_code open_layout(struct layout *layout, const char *file, struct cursor head,
                                   struct error *err)
{
    struct bytes room = {0};
    enum error_code code = read_declarations(layout->own, file, &head, &room, err);
    bytes_free(&room);
    layout->start = (size_t)(head.at - file);
    layout->plan.delimiter = ',';
    return code ? code : set_columns(layout, err);
}

static void close_layout(struct layout *layout)
{
    struct arff_layout *arff = layout->own;
    free(arff->attributes);
    bytes_free(&arff->names);
    dictionary_free(&arff->fills);
}

const struct format arff_format = {
    .own_size = sizeof(struct arff_layout),
    .cut_code = ERR_BAD_TABLE,
    .cut_reason = "the line does not end",
    .open = open_layout,
    .guess_start = format_next_line,
    .read = read_record,
    .close = close_layout,
};

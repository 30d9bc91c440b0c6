/*
 * Objects as rows: in an array, in an array inside one object, or one after another. The members
 * of a nested object become columns with dotted names, and a nested array is text.
 */
#include "core/base/memory.h"
#include "core/table/format.h"
#include "core/table/json_scan.h"
#include "core/table/limits.h"

#include <math.h>
#include <stdlib.h>

enum { TEXT, PATH, SEEN }; /* the chunk's scratch buffers */

struct json_layout {
    bool in_array, wrapped;
    bool exact; /* keys that differ only in letter case or spaces are columns of their own */
    struct dictionary keys;
    uint32_t *column_of; /* for each key */
};

struct row_reader {
    const struct json_layout *json;
    struct chunk *chunk;
    struct scanner scanner;
    uint32_t next_key; /* objects mostly list their keys in one order */
    uint32_t *seen;    /* for each column, the key that this row gave it, from 1 */
};

bool json_is_likely(struct span head)
{
    struct scanner scanner = {head.text, span_end(head), NULL, false};
    scan_remarks(&scanner);
    if (scan_if(&scanner, '{'))
        return strchr("\"'}", scan_peek(&scanner)) != NULL;
    if (!scan_if(&scanner, '['))
        return false;
    /* SQL Server writes names as [id],[name], and a title may start with [1]. */
    if (strchr("{[]\"", scan_peek(&scanner)))
        return true;
    struct token token;
    return scan_value(&scanner, 1, &token) && scan_peek(&scanner) == ',';
}

static uint32_t find_key(struct row_reader *reader, struct span name)
{
    const struct dictionary *keys = &reader->json->keys;
    uint32_t key = reader->next_key;
    if (key >= keys->count || !span_equal(dictionary_text(keys, key), name))
        key = dictionary_find(keys, name);
    reader->next_key = key + 1;
    return key;
}

static void put(struct row_reader *reader, struct span name, const struct token *value)
{
    struct chunk *chunk = reader->chunk;
    uint32_t key = find_key(reader, name);
    if (key == DICTIONARY_NONE) {
        if (chunk->new_keys.count <= MAX_COLUMNS)
            dictionary_add(&chunk->new_keys, name, 1);
        return;
    }
    uint32_t column = reader->json->column_of[key];
    if (reader->seen[column] == key + 1)
        chunk_fail(chunk, reader->scanner.at, ERR_BAD_TABLE,
                   "an object has the key \"%.*s\" twice; remove one", SPAN_EXCERPT(name));
    chunk->keys_clash |= reader->seen[column] != 0;
    reader->seen[column] = key + 1;
    if (value->kind == TOKEN_NUMBER && isfinite(value->number))
        chunk_put_number(chunk, column, value->number, value->text);
    else if (value->kind == TOKEN_BOOLEAN)
        chunk_put_boolean(chunk, column, value->text);
    else if (value->kind != TOKEN_NULL)
        chunk_put_text(chunk, column, value->text);
}

static bool read_object(struct row_reader *reader, unsigned depth);

static bool read_member(struct row_reader *reader, unsigned depth)
{
    struct scanner *scanner = &reader->scanner;
    struct bytes *path = &reader->chunk->scratch[PATH];
    struct bytes *text = &reader->chunk->scratch[TEXT];
    struct token token;
    if (!scan_key(scanner, &token))
        return false;
    struct span name = token.text;
    bool nests = scan_peek(scanner) == '{';
    if (nests || token.escaped || path->size) {
        if (!scan_unescape(scanner, &token, path))
            return false;
        name = path->size ? (struct span){path->data, path->size} : name;
    }
    if (name.size > MAX_NAME_BYTES)
        return scan_fail(scanner, "a key of at most 1024 bytes");
    if (nests) {
        bytes_put(path, ".", 1);
        return read_object(reader, depth);
    }
    if (!scan_value(scanner, depth, &token))
        return false;
    if (token.kind == TOKEN_STRING && token.escaped) {
        text->size = 0;
        if (!scan_unescape(scanner, &token, text))
            return false;
        token.text = (struct span){text->data, text->size};
    }
    put(reader, name, &token);
    return true;
}

static bool read_object(struct row_reader *reader, unsigned depth)
{
    struct scanner *scanner = &reader->scanner;
    struct bytes *path = &reader->chunk->scratch[PATH];
    size_t prefix = path->size;
    scanner->too_deep = depth >= MAX_JSON_DEPTH;
    if (scanner->too_deep)
        return false;
    if (!scan_if(scanner, '{'))
        return scan_fail(scanner, "a row as an object, such as {\"x\": 1, \"y\": \"a\"}");
    for (bool more = !scan_if(scanner, '}'); more;) {
        path->size = prefix;
        if (!read_member(reader, depth + 1) || !scan_next(scanner, '}', &more))
            return false;
    }
    return true;
}

/* What follows the array: the rest of the object around it, if any, and then nothing. */
static bool read_ending(const struct json_layout *json, struct scanner *scanner, bool last)
{
    for (bool more = json->wrapped; more;) {
        struct token token;
        if (!scan_next(scanner, '}', &more) ||
            (more && !(scan_key(scanner, &token) && scan_value(scanner, 1, &token))))
            return false;
    }
    scan_remarks(scanner);
    return (scanner->at == scanner->end && last) || scan_fail(scanner, "the end of the file");
}

/* Goes on to where the next row starts. */
static bool read_gap(struct row_reader *reader, bool last)
{
    const struct json_layout *json = reader->json;
    struct scanner *scanner = &reader->scanner;
    bool more = true;
    if (!json->in_array)
        (void)scan_if(scanner, ',');
    else if (!scan_next(scanner, ']', &more))
        return false;
    if (!more)
        return read_ending(json, scanner, last);
    scan_peek(scanner);
    const char *remark = scanner->at;
    if (scan_remarks(scanner))
        chunk_note_line(reader->chunk, ODD_COMMENT, remark);
    return scanner->at < scanner->end || (last && !json->in_array) || scan_fail(scanner, NULL);
}

static bool read_record(const struct layout *layout, struct chunk *chunk, struct cursor *cursor)
{
    struct row_reader reader = {
        layout->own, chunk, {cursor->at, cursor->end, NULL, false}, 0, NULL};
    struct scanner *scanner = &reader.scanner;
    size_t seen_size = layout->plan.n_columns * sizeof *reader.seen;
    chunk->scratch[PATH].size = chunk->scratch[SEEN].size = 0;
    if (!(reader.seen = bytes_extend(&chunk->scratch[SEEN], seen_size)))
        chunk->slots.failed = true;
    if (!chunk_add_row(chunk) || !reader.seen)
        return true;
    memset(reader.seen, 0, seen_size);
    bool done = read_object(&reader, 0) && read_gap(&reader, cursor->last);
    if (!done && !scanner->too_deep && !scanner->expected)
        return false;
    if (scanner->too_deep)
        chunk_fail(chunk, scanner->at, ERR_TOO_LARGE,
                   "the JSON nests deeper than the limit of %d levels", MAX_JSON_DEPTH);
    else if (!done)
        chunk_fail(chunk, scanner->at, ERR_UNREADABLE, "in the JSON, expected %s at \"%.*s\"",
                   scanner->expected,
                   SPAN_EXCERPT(span_between(scanner->at, line_end(scanner->at, scanner->end))));
    cursor->at = scanner->at;
    return true;
}

static const char *guess_start(const struct layout *layout, const char *at, const char *end,
                               uint64_t offset)
{
    (void)layout;
    (void)offset;
    enum { LOOK_BACK = 64 };
    for (; (at = memchr(at, '{', (size_t)(end - at))); at++) {
        const char *before = at - 1;
        while (at - before < LOOK_BACK && strchr(", \t\r\n", *before))
            before--;
        if (*before == '}')
            return at;
    }
    return end;
}

static bool is_hinted(const struct read_hints *hints, struct span key)
{
    for (size_t i = 0; hints && i < hints->n_columns; i++)
        if (span_among(key, (const char *const[]){hints->columns[i].name, NULL}))
            return true;
    return false;
}

/* What the file's first object holds. */
struct first_object {
    const char *rows; /* the first object of the likeliest array of them */
    struct span rows_key;
    size_t members, containers;
    bool hinted, alone;
};

static struct first_object survey(struct scanner scanner, const struct read_hints *hints)
{
    static const char *const usual[] = {"data", "rows", "records", "instances", "results", NULL};
    struct first_object first = {0};
    struct token key;
    struct token value;
    bool more = true;
    for (scanner.at++; more && scan_key(&scanner, &key); first.members++) {
        struct scanner inside = scanner;
        first.hinted |= is_hinted(hints, key.text);
        first.containers += scan_peek(&inside) == '[' || scan_peek(&inside) == '{';
        if (scan_if(&inside, '[') && scan_peek(&inside) == '{' &&
            (!first.rows || span_among(key.text, usual))) {
            first.rows = inside.at;
            first.rows_key = key.text;
        }
        if (!scan_value(&scanner, 1, &value) || !scan_next(&scanner, '}', &more)) {
            first.alone = true;
            first.members++;
            return first;
        }
    }
    scan_remarks(&scanner);
    first.alone = !scan_peek(&scanner);
    return first;
}

static enum error_code open_object(struct layout *layout, struct scanner *scanner,
                                   struct error *err)
{
    struct json_layout *json = layout->own;
    const struct read_hints *hints = layout->plan.hints;
    struct span rest = span_between(scanner->at + 1, scanner->end);
    layout->read_as.format = TABLE_JSON_LINES;
    if (layout->plan.options->format == TABLE_JSON_LINES ||
        (!span_has(rest, '[') && !span_has(rest, '{')))
        return ERR_NONE;
    struct first_object first = survey(*scanner, hints);
    if (first.alone && first.rows && !first.hinted) {
        json->in_array = json->wrapped = true;
        layout->read_as.format = TABLE_JSON;
        scanner->at = first.rows;
        if (first.members > 1)
            notices_add(&layout->notices, "rows_found", NULL,
                        "the rows were taken from \"%.*s\", and the rest of the object was skipped",
                        SPAN_EXCERPT(first.rows_key));
    } else if (first.alone && first.containers && first.containers == first.members &&
               (!hints || first.hinted)) {
        return error_set(err, ERR_BAD_TABLE, NULL,
                         "this JSON is not laid out by rows; send an array of objects, as pandas "
                         "writes with to_json(orient=\"records\")");
    }
    return ERR_NONE;
}

static enum error_code open_layout(struct layout *layout, const char *file, struct cursor head,
                                   struct error *err)
{
    struct json_layout *json = layout->own;
    struct scanner scanner = {head.at, head.end, NULL, false};
    if (scan_remarks(&scanner))
        notices_add(&layout->notices, "line_skipped", NULL,
                    "the comment above the JSON was skipped");
    json->in_array = scan_if(&scanner, '[');
    layout->read_as.format = TABLE_JSON;
    char next = scan_peek(&scanner);
    if (!next || (json->in_array && next == ']'))
        return layout_no_rows(layout, err);
    if (!json->in_array && next == '{' && open_object(layout, &scanner, err))
        return err->code;
    layout->start = (size_t)(scanner.at - file);
    return ERR_NONE;
}

static enum error_code widen(struct layout *layout, const struct dictionary *keys, bool clash,
                             struct error *err)
{
    struct json_layout *json = layout->own;
    struct dictionary folded = {0};
    struct bytes room = {0};
    json->exact |= clash;
    for (size_t i = 0; i < keys->count; i++)
        dictionary_add(&json->keys, dictionary_text(keys, i), 1);
    free(json->column_of);
    json->column_of = calloc(json->keys.count + 1, sizeof *json->column_of);
    struct span *names = calloc(json->keys.count + 1, sizeof *names);
    bool failed = !names || !json->column_of || json->keys.text.failed;
    size_t count = 0;
    for (uint32_t key = 0; !failed && key < json->keys.count; key++) {
        struct span name = dictionary_text(&json->keys, key);
        json->column_of[key] =
            json->exact ? key
                        : dictionary_add(&folded, span_normalize(span_trim(name), true, &room), 1);
        if (json->column_of[key] == count)
            names[count++] = name;
        failed = folded.text.failed || room.failed;
    }
    enum error_code code =
        failed ? error_no_memory(err)
               : plan_set_columns(&layout->plan, names, count, &layout->notices, err);
    free(names);
    bytes_free(&room);
    dictionary_free(&folded);
    return code;
}

static void close_layout(struct layout *layout)
{
    struct json_layout *json = layout->own;
    dictionary_free(&json->keys);
    free(json->column_of);
}

const struct format json_format = {
    .own_size = sizeof(struct json_layout),
    .cut_code = ERR_UNREADABLE,
    .cut_reason = "the JSON ends before the object or the array is closed",
    .open = open_layout,
    .guess_start = guess_start,
    .read = read_record,
    .widen = widen,
    .close = close_layout,
};

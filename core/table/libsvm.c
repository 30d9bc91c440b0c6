/* LIBSVM and SVMlight: a label, then index:value for each feature that is set. */
#include "core/table/decimal.h"
#include "core/table/format.h"
#include "core/table/limits.h"

#include <math.h>
#include <stdlib.h>

enum { LINES_TO_JUDGE = 50 };

struct entry {
    uint64_t index;
    double value;
};

/* The next word of the line, which is empty at the line's end or at a comment. */
static struct span next_word(struct cursor *cursor)
{
    const char *at = cursor->at;
    while (at < cursor->end && is_blank(*at))
        at++;
    const char *start = at;
    while (at < cursor->end && !is_blank(*at) && !is_line_end(*at) && *at != '#')
        at++;
    cursor->at = at;
    return span_between(start, at);
}

static bool read_number(struct span word, double *value)
{
    const char *start = word.text + (word.size > 1 && word.text[0] == '+');
    struct decimal decimal = decimal_read(start, span_end(word), '.');
    *value = decimal.value;
    return decimal.end == span_end(word) && isfinite(decimal.value);
}

static bool read_entry(struct span word, struct entry *entry)
{
    size_t digits = 0;
    entry->index = 0;
    for (; digits < word.size && is_digit(word.text[digits]); digits++)
        if (entry->index <= MAX_SPARSE_INDEX)
            entry->index = entry->index * 10 + (uint64_t)(word.text[digits] - '0');
    return digits && digits < word.size && word.text[digits] == ':' &&
           read_number(span_between(word.text + digits + 1, span_end(word)), &entry->value);
}

static bool is_query(struct span word)
{
    return span_starts(word, "qid:");
}

bool libsvm_is_likely(struct cursor head, bool label_optional)
{
    for (int line = 0; line < LINES_TO_JUDGE && head.at < head.end; line++) {
        struct entry entry;
        struct span label = next_word(&head);
        size_t entries = label_optional && read_entry(label, &entry);
        bool plain = entries || !label.size || read_number(label, &entry.value);
        struct span word = next_word(&head);
        for (; entries < 2 && (is_query(word) || read_entry(word, &entry)); entries++)
            word = next_word(&head);
        /* "Monday 12:30" is not LIBSVM. */
        if (entries == 2 || (entries && plain && !word.size))
            return true;
        if (!plain || word.size)
            return false;
        head.at = line_after(head.at, head.end);
    }
    return false;
}

static int by_index(const void *a, const void *b)
{
    uint64_t left = ((const struct entry *)a)->index;
    uint64_t right = ((const struct entry *)b)->index;
    return (left > right) - (left < right);
}

static void put_entries(struct chunk *chunk, struct entry *entries, size_t count)
{
    size_t rising = 1;
    while (rising < count && entries[rising - 1].index < entries[rising].index)
        rising++;
    if (rising < count)
        qsort(entries, count, sizeof *entries, by_index);
    for (size_t i = 0; i < count; i++) {
        if (entries[i].index > MAX_SPARSE_INDEX)
            chunk_fail(chunk, chunk->record, ERR_TOO_LARGE, "an index is over the limit of %d",
                       MAX_SPARSE_INDEX);
        else if (i && entries[i].index == entries[i - 1].index)
            chunk_fail(chunk, chunk->record, ERR_BAD_TABLE,
                       "the index %u is given twice; remove one", (unsigned)entries[i].index);
        chunk_put_entry(chunk, (uint32_t)entries[i].index, entries[i].value);
    }
    chunk_end_entries(chunk);
}

static void put_label(struct chunk *chunk, struct span label)
{
    double value;
    if (read_number(label, &value))
        chunk_put_number(chunk, 0, value, label);
    else if (span_has(label, ',') || span_has(label, ':'))
        chunk_fail(chunk, chunk->record, ERR_BAD_TABLE,
                   "expected one label at the start of a LIBSVM line, got \"%.*s\"",
                   SPAN_EXCERPT(label));
    else
        chunk_put_text(chunk, 0, label);
}

static bool read_record(const struct layout *layout, struct chunk *chunk, struct cursor *cursor)
{
    (void)layout;
    const char *next = line_after(cursor->at, cursor->end);
    if (next == cursor->end && !cursor->last)
        return false;
    struct bytes *entries = &chunk->scratch[0];
    struct entry entry;
    struct span word = next_word(cursor);
    if (word.size && chunk_add_row(chunk)) {
        if (!read_entry(word, &entry)) {
            put_label(chunk, word);
            word = next_word(cursor);
        }
        for (entries->size = 0; word.size && !chunk->error.code; word = next_word(cursor)) {
            if (read_entry(word, &entry))
                bytes_put(entries, &entry, sizeof entry);
            else if (!is_query(word))
                chunk_fail(chunk, word.text, ERR_BAD_TABLE,
                           "expected index:value in LIBSVM, such as 3:0.5, got \"%.*s\"",
                           SPAN_EXCERPT(word));
        }
        put_entries(chunk, (struct entry *)(void *)entries->data, entries->size / sizeof entry);
    }
    cursor->at = next;
    return true;
}

static enum error_code open_layout(struct layout *layout, const char *file, struct cursor head,
                                   struct error *err)
{
    struct span name = span_of("label");
    struct cursor first = head;
    if (next_word(&first).size && is_query(next_word(&first)))
        notices_add(&layout->notices, "query_ids_skipped", NULL, "the qid: fields were skipped");
    layout->start = (size_t)(head.at - file);
    layout->plan.sparse = true;
    return plan_set_columns(&layout->plan, &name, 1, &layout->notices, err);
}

const struct format libsvm_format = {
    .cut_code = ERR_BAD_TABLE,
    .cut_reason = "the line does not end",
    .open = open_layout,
    .guess_start = format_next_line,
    .read = read_record,
};

/* What each format's reader provides: it finds a file's layout, then reads one record at a time. */
#ifndef DESCENT_TABLE_FORMAT_H
#define DESCENT_TABLE_FORMAT_H

#include "core/table/chunk.h"
#include "core/table/stream.h"

struct cursor {
    const char *at, *end;
    bool last; /* the file ends at `end` */
};

/* Once open, it is only read while records are, so threads may share it. */
struct layout {
    const struct format *format;
    struct plan plan;
    struct read_as read_as;
    struct notices notices;
    size_t start;                   /* of the first record */
    uint64_t stated_rows;           /* by the file itself, or 0 */
    struct column_major transposed; /* `item` is 0 unless the records must be made row by row */
    void *own;                      /* the format's, of `own_size` bytes, zeroed at first */
};

struct format {
    size_t own_size;
    bool binary;
    /* Why a file's last record can be incomplete, or longer than any should be. */
    enum error_code cut_code;
    const char *cut_reason;

    /* `head` is the file's start; head.at is past any byte-order mark. Sets layout->start. */
    enum error_code (*open)(struct layout *layout, const char *file, struct cursor head,
                            struct error *err);
    /* Where a record probably starts, from `at` on, which is `offset` bytes into the file. */
    const char *(*guess_start)(const struct layout *layout, const char *at, const char *end,
                               uint64_t offset);
    /* Reads one record, or sets the chunk's error. False if the text ends inside the record. */
    bool (*read)(const struct layout *layout, struct chunk *chunk, struct cursor *cursor);

    /* The rest may be NULL. */

    /* Where the records end in the file's last lines, which start on line `line`. */
    const char *(*find_end)(struct layout *layout, struct span tail, uint64_t line);
    /* Plans the columns again, for keys that chunks met or keys that clashed. */
    enum error_code (*widen)(struct layout *layout, const struct dictionary *keys, bool clash,
                             struct error *err);
    void (*close)(struct layout *layout);
};

extern const struct format csv_format, json_format, libsvm_format, npy_format, arff_format;

/* Finds the format, checks that text is text, and opens the layout. `head` starts the file. */
enum error_code layout_open(struct layout *layout, struct cursor head, struct error *err);
void layout_free(struct layout *layout);

/* Refuses text that is not UTF-8. It starts on line `line`. */
enum error_code layout_check_text(const struct layout *layout, struct span text, uint64_t line,
                                  struct error *err);
enum error_code layout_no_rows(const struct layout *layout, struct error *err);

/* A guess_start for formats with a record on each line. */
const char *format_next_line(const struct layout *layout, const char *at, const char *end,
                             uint64_t offset);

bool arff_is_likely(struct cursor head);
bool json_is_likely(struct span head);
bool libsvm_is_likely(struct cursor head, bool label_optional);

#endif

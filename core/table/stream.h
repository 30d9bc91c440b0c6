/* A source as the formats want it: text in UTF-8, and arrays row by row. */
#ifndef DESCENT_TABLE_STREAM_H
#define DESCENT_TABLE_STREAM_H

#include "core/table/source.h"

#include <iconv.h>

#define NPY_WRONG_SIZE "the .npy file is not the size that its header states; save it again"

/* An array that is stored column by column after `header` bytes. */
struct column_major {
    size_t header, rows, columns, item;
};

/* Starts as {0} but for the first three. */
struct stream {
    struct source source;
    const char *encoding; /* empty for UTF-8 */
    const char *beside;   /* a path beside which to make a scratch file; NULL for memory */

    bool ended;
    bool stalled; /* the last read could do nothing until more is available */
    struct bytes pending;
    iconv_t converter;

    struct column_major array; /* `item` is 0 unless transposing */
    int scratch;
    const char *gathered;
    size_t gathered_size, next_row;
};

/* Appends the next few megabytes or less, and leaves TEXT_SLACK readable after them. */
enum error_code stream_read(struct stream *stream, struct bytes *out, struct error *err);
void stream_rewind(struct stream *stream);
/* Rewinds, and from now on gives the array row by row. */
enum error_code stream_transpose(struct stream *stream, const struct column_major *array,
                                 struct error *err);
void stream_free(struct stream *stream);

#endif

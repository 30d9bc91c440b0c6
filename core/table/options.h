/* What a user may say about how to read a file. Whatever is left out is worked out from the file.
 */
#ifndef DESCENT_TABLE_OPTIONS_H
#define DESCENT_TABLE_OPTIONS_H

#include "core/base/bytes.h"
#include "core/base/error.h"
#include "core/table/table.h"

enum header_choice { HEADER_AUTO, HEADER_PRESENT, HEADER_ABSENT };

struct type_choice {
    char *column;
    enum column_type type;
};

/* Starts as {0}, and owns `types`. */
struct read_options {
    enum table_format format;
    char delimiter, decimal;
    enum header_choice header;
    bool pad; /* a row may leave out its last cells */
    bool has_skip;
    uint64_t skip;
    char encoding[32];
    enum date_order date_order;
    struct type_choice *types; /* sorted by column */
    size_t n_types, types_capacity;
};

struct read_option {
    const char *name; /* "types.COLUMN" stands for one key a column */
    const char *summary;
};

/* Row `index` of the option table, or NULL past its end. */
const struct read_option *read_option_at(size_t index);

/* `field` is the key as the user wrote it, such as "data.delimiter", for errors. */
enum error_code read_options_set(struct read_options *options, const char *key, const char *value,
                                 const char *field, struct error *err);

/* Appends the options as one line of text, the same for options that mean the same. */
void read_options_print(const struct read_options *options, struct bytes *out);
/* Calls `take` for each option that read_options_print wrote, until it fails. */
typedef enum error_code read_option_taker(void *context, const char *key, const char *value,
                                          struct error *err);
enum error_code read_options_each(const char *text, read_option_taker *take, void *context,
                                  struct error *err);
/* Sets what read_options_print wrote. */
enum error_code read_options_parse(struct read_options *options, const char *text,
                                   struct error *err);
void read_options_free(struct read_options *options);

#endif

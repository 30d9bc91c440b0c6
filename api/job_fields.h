/* The table of job fields. Reading, writing back, the schema and the listings all follow it. */
#ifndef DESCENT_API_JOB_FIELDS_H
#define DESCENT_API_JOB_FIELDS_H

#include "api/job_request.h"

enum field_kind {
    FIELD_REAL,
    FIELD_INTEGER,
    FIELD_BOOLEAN,
    FIELD_CHOICE,   /* an index into `choices` */
    FIELD_VARIANT,  /* an index into `table` */
    FIELD_SETTINGS, /* a struct settings of `table`, whose params become fields beside this one */
    FIELD_INTEGERS, /* uint32_t items, counted at `count_offset` */
    FIELD_TEXT,
    FIELD_LABEL, /* text, or a number or a boolean as text */
    FIELD_COLUMNS,
};

/* The C type that holds a number, a boolean or an index. */
enum field_storage { STORED_DOUBLE, STORED_U64, STORED_U32, STORED_BOOL };

enum field_shorthand {
    SHORT_NEVER,
    SHORT_ON_INPUT,  /* the group's name alone stands for this field */
    SHORT_BOTH_WAYS, /* and is written so when the rest of the group is null */
};

struct field_condition {
    bool (*holds)(const struct job_request *request);
    const char *text; /* completes "applies only …" */
};

enum { FIELD_PATH_SIZE = 48, MAX_JOB_FIELDS = 96 };

struct job_field {
    char path[FIELD_PATH_SIZE]; /* "name" or "group.name" */
    const char *summary;
    enum field_kind kind;
    size_t offset; /* in struct job_request */
    enum field_storage storage;

    struct range range;
    const char *const *choices;
    variant_table *table;
    size_t count_offset, min_items, max_items;
    size_t max_bytes; /* of free text, which may be empty; 0 for a name */

    bool required;
    bool zero_is_null;     /* zero means off */
    const char *zero_word; /* the word that stands for zero */
    enum field_shorthand shorthand;
    unsigned settles; /* of enum open_field: what the recipe leaves alone once this is given */
    const struct field_condition *condition; /* NULL if it always applies */
};

struct job_fields {
    struct job_field items[MAX_JOB_FIELDS];
    size_t count;
};

struct job_request job_request_default(void);

/* The fields of a request: the fixed ones, and the params of its optimizer and its schedule. */
void job_fields_of(const struct job_request *request, struct job_fields *fields);
/* By its path, or by the name of the group that it stands for. NULL if there is none. */
const struct job_field *job_fields_find(const struct job_fields *fields, const char *path);
/* Sets the 422 for a path that is not among them. */
enum error_code job_fields_refuse(const struct job_fields *fields, const char *path,
                                  struct error *err);

/* The path's last part. */
const char *field_leaf(const struct job_field *field);

/* A top-level name and the fields under it, which lie together, the shorthand first. */
struct field_group {
    char name[FIELD_PATH_SIZE];
    size_t count;
};

struct field_group job_fields_group(const struct job_fields *fields, size_t first);

#endif

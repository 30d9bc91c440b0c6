/* A model as a file to download. */
#ifndef DESCENT_API_EXPORT_H
#define DESCENT_API_EXPORT_H

#include "api/form.h"

struct export_format {
    const char *name; /* also the extension of its file */
    const char *content_type;
    /* Appends the whole file. For a large model it takes time, so call it off the loop. */
    enum error_code (*write)(const char *job, const struct model *model, struct bytes *out,
                             struct error *err);
};

/* Ends with NULL. The first is the default. */
extern const char *const export_format_names[];

/* Reads `format` and refuses any other option. */
enum error_code export_format_read(const struct form *query, const struct export_format **format,
                                   struct error *err);

#endif

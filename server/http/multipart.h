/*
 * Splits a multipart/form-data body (RFC 7578) as it arrives. libmicrohttpd's own parser loses
 * unquoted names, which .NET sends, and misreads a parameter that follows the boundary.
 */
#ifndef DESCENTD_HTTP_MULTIPART_H
#define DESCENTD_HTTP_MULTIPART_H

#include "core/descent.h"

/* An error of either ends the splitting. */
struct part_handler {
    /* `file_name` is "" unless the part is a file. */
    enum error_code (*begin)(void *context, const char *name, const char *file_name,
                             struct error *err);
    enum error_code (*extend)(void *context, const char *data, size_t size, struct error *err);
    void *context;
};

/* Its members are its own. */
struct multipart {
    struct part_handler handler;
    enum { PREAMBLE, AFTER_DELIMITER, HEADERS, CONTENT, EPILOGUE } place;
    struct bytes delimiter, unread;
    char *disposition; /* of the part whose headers are being read */
};

/* `content_type` may be NULL. */
bool multipart_is_named(const char *content_type);

/* Free it also after a failure. */
enum error_code multipart_open(struct multipart *multipart, const char *content_type,
                               struct part_handler handler, struct error *err);
enum error_code multipart_append(struct multipart *multipart, const char *data, size_t size,
                                 struct error *err);
/* Refuses a body that has not come to its final boundary. */
enum error_code multipart_end(const struct multipart *multipart, struct error *err);
void multipart_free(struct multipart *multipart);

#endif

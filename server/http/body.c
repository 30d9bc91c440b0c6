/* A request's body: small and in memory, a raw table, or multipart with a table among its parts. */
#include "server/http/exchange.h"
#include "server/http/multipart.h"

#include <stdlib.h>
#include <string.h>

#define DATA_PART "data"

enum { MAX_PARTS = 10000 };

struct parts {
    struct multipart splitter;
    char *name; /* of the part being received; NULL before the first */
    struct bytes value;
    size_t count, field_bytes;
};

static bool is_table(enum body_kind kind)
{
    return kind == BODY_DATASET || kind == BODY_TABLE;
}

static enum error_code too_large(const char *what, struct error *err)
{
    return error_set(err, ERR_TOO_LARGE, NULL,
                     "%s more than %d bytes; a table goes to POST /v1/datasets, or in a multipart "
                     "part named \"" DATA_PART "\"",
                     what, MAX_SMALL_BODY);
}

/* Of a body that is kept in memory. */
static enum error_code check_size(enum body_kind kind, uint64_t size, struct error *err)
{
    if (kind != BODY_BULK)
        return size > MAX_SMALL_BODY ? too_large("the body has", err) : ERR_NONE;
    return size > MAX_BULK_BODY ? error_set(err, ERR_TOO_LARGE, NULL, "the body is over 16 GiB")
                                : ERR_NONE;
}

static enum error_code count_field_bytes(struct parts *parts, size_t size, struct error *err)
{
    parts->field_bytes += size;
    return parts->field_bytes > MAX_SMALL_BODY ? too_large("the fields take", err) : ERR_NONE;
}

static enum error_code open_intake(struct exchange *exchange, struct error *err)
{
    struct request *request = &exchange->request;
    request->intake =
        intake_create(&exchange->server->intake_setup, exchange->match.route->body != BODY_TABLE,
                      request_wake, request);
    return request->intake ? ERR_NONE : error_no_memory(err);
}

static enum error_code end_part(struct exchange *exchange, struct error *err)
{
    struct request *request = &exchange->request;
    struct parts *parts = exchange->parts;
    enum body_kind kind = exchange->match.route->body;
    if (!parts->name || strcmp(parts->name, DATA_PART) == 0)
        return ERR_NONE;
    bool option = is_table(kind) || (kind == BODY_JOB && strncmp(parts->name, DATA_PART ".",
                                                                 strlen(DATA_PART ".")) == 0);
    return form_add(option ? &request->query : &request->fields, parts->name, parts->value.data,
                    parts->value.size, err);
}

static enum error_code begin_table(struct exchange *exchange, const char *file_name,
                                   struct error *err)
{
    struct request *request = &exchange->request;
    const struct route *route = exchange->match.route;
    if (route->body == BODY_SMALL)
        return error_set(err, ERR_UNKNOWN_FIELD, DATA_PART,
                         "this route takes no table; send it to POST /v1/train or /v1/datasets");
    if (request->intake)
        return error_set(err, ERR_INVALID, DATA_PART,
                         "there are two parts named \"" DATA_PART "\"; send one table at a time");
    if (*file_name) {
        char name[256];
        text_format(name, sizeof name, "%s", file_name);
        request->file_name = strdup(name);
        if (!request->file_name)
            return error_no_memory(err);
    }
    if (open_intake(exchange, err))
        return err->code;
    return route->prepare ? route->prepare(request, err) : ERR_NONE;
}

static enum error_code begin_part(void *context, const char *name, const char *file_name,
                                  struct error *err)
{
    struct exchange *exchange = context;
    struct parts *parts = exchange->parts;
    if (end_part(exchange, err))
        return err->code;
    if (++parts->count > MAX_PARTS)
        return error_set(err, ERR_TOO_LARGE, NULL, "the body has more than %d parts", MAX_PARTS);
    free(parts->name);
    parts->name = strdup(name);
    parts->value.size = 0;
    if (!parts->name)
        return error_no_memory(err);
    if (count_field_bytes(parts, strlen(name), err))
        return err->code;
    if (strcmp(name, DATA_PART) == 0)
        return begin_table(exchange, file_name, err);
    if (*file_name && exchange->match.route->body != BODY_SMALL)
        return error_set(err, ERR_UNKNOWN_FIELD, name,
                         "the part \"%.64s\" is a file; name the table's part \"" DATA_PART
                         "\", as in -F " DATA_PART "=@%.128s",
                         name, file_name);
    return ERR_NONE;
}

static enum error_code extend_part(void *context, const char *data, size_t size, struct error *err)
{
    struct exchange *exchange = context;
    struct parts *parts = exchange->parts;
    if (exchange->replied)
        return ERR_NONE;
    if (strcmp(parts->name, DATA_PART) == 0)
        return intake_append(exchange->request.intake, data, size, err);
    if (count_field_bytes(parts, size, err))
        return err->code;
    bytes_put(&parts->value, data, size);
    return parts->value.failed ? error_no_memory(err) : ERR_NONE;
}

enum error_code body_begin(struct exchange *exchange, uint64_t declared, struct error *err)
{
    struct request *request = &exchange->request;
    enum body_kind kind = exchange->match.route->body;
    const char *type = request_header(request, "Content-Type");
    /* Any other type says nothing: curl labels every raw body as a URL-encoded form. */
    request->multipart = kind != BODY_BULK && multipart_is_named(type);

    bool brings_table = is_table(kind) || (kind == BODY_JOB && request->multipart);
    uint64_t most = request->setup->max_upload;
    if (brings_table && declared > most + (request->multipart ? MAX_SMALL_BODY : 0))
        return intake_too_large(most, err);
    if (brings_table && kind != BODY_TABLE && service_check_disk(request->service, declared, err))
        return err->code;
    if (!brings_table && check_size(kind, declared, err))
        return err->code;
    if (!request->multipart)
        return brings_table ? open_intake(exchange, err) : ERR_NONE;

    exchange->parts = calloc(1, sizeof *exchange->parts);
    if (!exchange->parts)
        return error_no_memory(err);
    return multipart_open(&exchange->parts->splitter, type,
                          (struct part_handler){begin_part, extend_part, exchange}, err);
}

enum error_code body_append(struct exchange *exchange, const char *data, size_t size,
                            struct error *err)
{
    struct request *request = &exchange->request;
    if (exchange->parts)
        return multipart_append(&exchange->parts->splitter, data, size, err);
    if (request->intake)
        return intake_append(request->intake, data, size, err);
    if (check_size(exchange->match.route->body, request->body.size + size, err))
        return err->code;
    bytes_put(&request->body, data, size);
    return request->body.failed ? error_no_memory(err) : ERR_NONE;
}

/* What curl sends for -F data=table.csv, with the @ forgotten. */
static bool sent_a_path(const struct request *request)
{
    const struct bytes *table = request->file_name ? NULL : intake_memory(request->intake);
    if (!table || !table->size || table->size >= NAME_MAX)
        return false;
    char text[NAME_MAX];
    text_format(text, sizeof text, "%.*s", (int)table->size, table->data);
    return strchr(text, '.') && !strpbrk(text, "\r\n{:,");
}

enum error_code body_end(struct exchange *exchange, struct error *err)
{
    struct parts *parts = exchange->parts;
    if (!parts)
        return ERR_NONE;
    if (multipart_end(&parts->splitter, err) || end_part(exchange, err))
        return err->code;
    /* A dataset that is read again brings options alone. */
    if (exchange->match.route->body == BODY_DATASET && !exchange->request.intake &&
        form_get(&exchange->request.query, "from"))
        return open_intake(exchange, err);
    if (is_table(exchange->match.route->body) && !exchange->request.intake)
        return error_set(err, ERR_MISSING_FIELD, DATA_PART,
                         "the table is missing; send it as the part \"" DATA_PART
                         "\", as in -F " DATA_PART "=@table.csv");
    if (exchange->request.intake && sent_a_path(&exchange->request))
        return error_set(
            err, ERR_BAD_TABLE, DATA_PART,
            "the part \"" DATA_PART
            "\" holds a file's name, not a table; with curl, put an @ before the name");
    return ERR_NONE;
}

void body_free(struct exchange *exchange)
{
    struct request *request = &exchange->request;
    struct parts *parts = exchange->parts;
    if (parts) {
        multipart_free(&parts->splitter);
        free(parts->name);
        bytes_free(&parts->value);
        free(parts);
    }
    bytes_free(&request->body);
    form_free(&request->fields);
    free(request->file_name);
}

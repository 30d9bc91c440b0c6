#include "api/problem.h"

struct status {
    unsigned number;
    const char *title;
};

/* A switch without a default, so that the compiler asks for each new code's status. */
static struct status status_of(enum error_code code)
{
    switch (code) {
    case ERR_UNREADABLE:
        return (struct status){400, "Bad Request"};
    case ERR_UNAUTHORIZED:
        return (struct status){401, "Unauthorized"};
    case ERR_FORBIDDEN:
        return (struct status){403, "Forbidden"};
    case ERR_NOT_FOUND:
        return (struct status){404, "Not Found"};
    case ERR_METHOD_NOT_ALLOWED:
        return (struct status){405, "Method Not Allowed"};
    case ERR_WRONG_STATE:
    case ERR_DIVERGED:
    case ERR_WORKERS_LOST:
        return (struct status){409, "Conflict"};
    case ERR_TOO_LARGE:
        return (struct status){413, "Content Too Large"};
    case ERR_UNSUPPORTED_FORMAT:
        return (struct status){415, "Unsupported Media Type"};
    case ERR_BAD_TABLE:
    case ERR_UNKNOWN_FIELD:
    case ERR_UNKNOWN_NAME:
    case ERR_UNKNOWN_COLUMN:
    case ERR_MISSING_FIELD:
    case ERR_WRONG_TYPE:
    case ERR_OUT_OF_RANGE:
    case ERR_INVALID:
        return (struct status){422, "Unprocessable Content"};
    case ERR_TOO_MANY:
        return (struct status){429, "Too Many Requests"};
    case ERR_UNAVAILABLE:
        return (struct status){503, "Service Unavailable"};
    case ERR_DISK_FULL:
        return (struct status){507, "Insufficient Storage"};
    case ERR_NONE:
    case ERR_NO_MEMORY:
    case ERR_IO:
    case ERR_DAMAGED:
    case ERR_COUNT:
        break;
    }
    return (struct status){500, "Internal Server Error"};
}

unsigned problem_status(enum error_code code)
{
    return status_of(code).number;
}

static json_t *with_place(json_t *json, const struct error *err)
{
    if (err->field[0])
        json = json_with(json, "field", json_string(err->field));
    if (err->line)
        json = json_with(json, "line", json_integer((json_int_t)err->line));
    if (err->column[0])
        json = json_with(json, "column", json_string(err->column));
    return json;
}

static json_t *problem(struct status status, const char *code, const char *detail)
{
    return json_pack("{si ss ss ss}", "status", (int)status.number, "title", status.title, "code",
                     code, "detail", detail);
}

json_t *problem_json(const struct error *err)
{
    return with_place(problem(status_of(err->code), error_code_name(err->code), err->message), err);
}

json_t *error_json(const struct error *err)
{
    return with_place(
        json_pack("{ss ss}", "code", error_code_name(err->code), "message", err->message), err);
}

json_t *problem_unsuccessful_json(const char *kind, const char *id, const struct error *error)
{
    struct error cancelled;
    error_set(&cancelled, ERR_WRONG_STATE, NULL, "the %s was cancelled", kind);
    const struct error *cause = error ? error : &cancelled;
    json_t *json =
        problem(status_of(ERR_WRONG_STATE), error_code_name(cause->code), cause->message);
    json = json_with(json, kind, json_string(id));
    return json_with(json, "error", error ? error_json(error) : json_null());
}

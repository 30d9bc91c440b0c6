#include "api/alias.h"

#include <string.h>

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* The ids of jobs, sweeps and trials all start with this many hexadecimal digits. */
enum { ID_DIGITS = 12 };

enum error_code alias_check_name(const char *name, struct error *err)
{
    size_t length = strlen(name);
    if (length > MAX_ALIAS_LENGTH || !strspn(name, DIGITS LETTERS) ||
        strspn(name, DIGITS LETTERS "-_.") != length)
        return error_set(
            err, ERR_INVALID, "name",
            "an alias has up to %d letters, digits, \"-\", \"_\" and \".\", and starts "
            "with a letter or a digit; got \"%.80s\"",
            MAX_ALIAS_LENGTH, name);
    if (strspn(name, DIGITS "abcdef") >= ID_DIGITS)
        return error_set(err, ERR_INVALID, "name", "\"%s\" starts like an id; choose another alias",
                         name);
    return ERR_NONE;
}

static enum error_code read_job(json_t *json, char job[ALIAS_SIZE], struct error *err)
{
    for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at)) {
        const char *name = json_object_iter_key(at);
        if (strcmp(name, "job") != 0)
            return error_set(err, ERR_UNKNOWN_FIELD, name,
                             "unknown field \"%.64s\"; an alias has only \"job\"", name);
    }
    const json_t *value = json_object_get(json, "job");
    if (!json_is_string(value))
        return error_set(err, value ? ERR_WRONG_TYPE : ERR_MISSING_FIELD, "job",
                         "expected {\"job\": ID}, with the id of a job that has succeeded");
    text_format(job, ALIAS_SIZE, "%s", json_string_value(value));
    return ERR_NONE;
}

enum error_code alias_read(const struct bytes *body, char job[ALIAS_SIZE], struct error *err)
{
    if (!body->size)
        return error_set(err, ERR_UNREADABLE, NULL, "send the JSON body {\"job\": ID}");
    json_t *json;
    if (json_read(body->data, body->size, &json, err))
        return err->code;
    enum error_code code = read_job(json, job, err);
    json_decref(json);
    return code;
}

json_t *alias_json(const char *name, const char *job, double updated_at)
{
    return json_with(json_pack("{ss ss}", "name", name, "job", job), "updated_at",
                     json_time(updated_at));
}

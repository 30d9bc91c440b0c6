/* What makes two requests with one Idempotency-Key the same: not layout, nor the order of names. */
#include "server/http/exchange.h"

#include <stdlib.h>
#include <string.h>

enum error_code fingerprint_read_key(struct request *request, struct error *err)
{
    const char *key = request_header(request, IDEMPOTENCY_HEADER);
    if (!key)
        return ERR_NONE;
    size_t length = strlen(key);
    if (!length || length > MAX_IDEMPOTENCY_KEY)
        return error_set(err, ERR_INVALID, IDEMPOTENCY_HEADER,
                         IDEMPOTENCY_HEADER ": expected 1 to %d characters, such as a UUID",
                         MAX_IDEMPOTENCY_KEY);
    memcpy(request->once.key, key, length + 1);
    return ERR_NONE;
}

/* Each name with its values, whose order does count. */
static json_t *fields_json(const struct form *fields)
{
    json_t *json = json_object();
    for (size_t i = 0; json && i < fields->count; i++) {
        const struct form_part *part = &fields->parts[i];
        json_t *values = json_incref(json_object_get(json, part->name));
        json = json_with(json, part->name,
                         json_with_item(values ? values : json_array(), json_string(part->value)));
    }
    return json;
}

enum error_code fingerprint_request(struct request *request, struct error *err)
{
    const char *path = exchange_of(request)->match.route->path;
    json_t *json;
    if (idempotency_mix(&request->once, path, strlen(path), err))
        return err->code;
    if (request->multipart)
        json = fields_json(&request->fields);
    else if (json_read(request->body.data, request->body.size, &json, err))
        return err->code == ERR_NO_MEMORY ? err->code : ERR_NONE; /* the route refuses it */

    char *text = json ? json_dumps(json, JSON_COMPACT | JSON_SORT_KEYS) : NULL;
    json_decref(json);
    enum error_code code =
        text ? idempotency_mix(&request->once, text, strlen(text), err) : error_no_memory(err);
    free(text);
    return code;
}

#include "tests/support/client_contract.h"

#include "tests/support/schema.h"

static bool path_matches(const char *pattern, const char *path)
{
    while (*pattern) {
        if (*pattern == '{') {
            pattern += strcspn(pattern, "}") + 1;
            path += strcspn(path, "/?");
        } else if (*pattern++ != *path++) {
            return false;
        }
    }
    return !*path || *path == '?';
}

static bool is_head(const struct reply *reply)
{
    return strcmp(reply->call.method, "HEAD") == 0;
}

static const json_t *find_operation(const struct reply *reply)
{
    const char *pattern;
    json_t *item;
    char *method = format("%s", is_head(reply) ? "get" : reply->call.method);
    for (char *letter = method; *letter; letter++)
        *letter |= 'a' - 'A';
    json_object_foreach(json_object_get(schema_document(), "paths"), pattern, item)
    {
        if (path_matches(pattern, reply->call.path))
            return json_object_get(item, method);
    }
    return NULL;
}

/* Outside the documented operations there are only preflights and problems. */
static const json_t *find_response(const struct reply *reply)
{
    const json_t *operation = find_operation(reply);
    if (operation)
        return schema_resolve(at(operation, format("responses.%ld", reply->status)));
    if (reply->status == 204 && strcmp(reply->call.method, "OPTIONS") == 0)
        return parse("{}");
    assert_in_range(reply->status, 401, 405);
    return at(schema_document(), "components.responses.NotFound");
}

static const char *media_type(const struct reply *reply)
{
    const char *type = reply_header(reply, "Content-Type");
    return type ? format("%.*s", (int)strcspn(type, ";"), type) : "";
}

/* NULL if the answer has no content. */
static const json_t *body_schema(const struct reply *reply)
{
    const json_t *content = json_object_get(find_response(reply), "content");
    return content ? at(content, format("%s.schema", media_type(reply))) : NULL;
}

void contract_check_head(struct reply *reply)
{
    const char *name;
    json_t *header;
    json_object_foreach(json_object_get(find_response(reply), "headers"), name, header)
    {
        if (json_is_true(json_object_get(schema_resolve(header), "required")))
            assert_non_null(reply_header(reply, name));
    }
    const json_t *schema = body_schema(reply);
    if (schema && schema_resolve(schema) == schema_named("Event")) {
        reply->event_schema = schema;
        reply->json = keep_json(json_array());
    }
}

/* The frame's fields must agree with its data. */
static json_t *parse_sse(const char *frame)
{
    const char *data = strstr(frame, "data: ");
    assert_non_null(data);
    json_t *event = parse(data + strlen("data: "));
    assert_contains(frame, format("event: %s\n", text_at(event, "type")));
    if (strncmp(frame, "id: ", strlen("id: ")) == 0)
        assert_contains(frame, format("id: %.0f\n", number_at(event, "seq")));
    return event;
}

void contract_read_events(struct reply *reply)
{
    assert_non_null(reply->event_schema);
    bool sse = strcmp(media_type(reply), "text/event-stream") == 0;
    const char *separator = sse ? "\n\n" : "\n";
    for (const char *end; (end = memmem(reply->text + reply->parsed, reply->size - reply->parsed,
                                        separator, strlen(separator)));) {
        const char *start = reply->text + reply->parsed;
        const char *frame = keep(strndup(start, (size_t)(end - start)));
        json_t *event = sse ? parse_sse(frame) : parse(frame);
        assert_schema(reply->event_schema, event);
        if (json_object_get(event, "seq"))
            json_array_append(reply->json, event);
        else
            reply->progress = event;
        reply->parsed = (size_t)(end - reply->text) + strlen(separator);
    }
}

void contract_check_body(struct reply *reply)
{
    const json_t *schema = body_schema(reply);
    if (!schema || is_head(reply)) {
        assert_int_equal(reply->size, 0);
    } else if (reply->event_schema) {
        contract_read_events(reply);
        assert_true(!reply->complete || reply->parsed == reply->size);
    } else if (strstr(media_type(reply), "json")) {
        reply->json = parse(reply->text);
        assert_schema(schema, reply->json);
        if (reply->status >= 400)
            assert_int_equal(number_at(reply->json, "status"), reply->status);
    }
}

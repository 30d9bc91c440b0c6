#include "api/event_stream.h"

#include "api/value.h"

#include <stdlib.h>
#include <string.h>

static const char *const format_names[] = {[EVENTS_NDJSON] = "ndjson",
                                           [EVENTS_SSE] = "sse",
                                           [EVENTS_TEXT] = "text",
                                           [EVENTS_CSV] = "csv",
                                           NULL};

const char *event_content_type(enum event_format format)
{
    static const char *const types[] = {
        [EVENTS_NDJSON] = "application/x-ndjson",
        [EVENTS_SSE] = "text/event-stream",
        [EVENTS_TEXT] = "text/plain; charset=utf-8",
        [EVENTS_CSV] = "text/csv; charset=utf-8",
    };
    return types[format];
}

static enum event_format accepted_format(const char *accept)
{
    if (accept && strcasestr(accept, "text/event-stream"))
        return EVENTS_SSE;
    return accept && strcasestr(accept, "text/csv") ? EVENTS_CSV : EVENTS_NDJSON;
}

static enum error_code add_types(const char *list, unsigned *types, struct error *err)
{
    char *copy = strdup(list);
    enum error_code code = copy ? ERR_NONE : error_no_memory(err);
    size_t type = 0;
    for (char *rest = copy, *item; !code && (item = value_next_item(&rest));) {
        code = value_find_choice(event_type_names, item, "types", &type, err);
        *types |= 1U << type;
    }
    free(copy);
    return code || *types ? code : value_refuse_empty("types", err);
}

static enum error_code read_types(const struct form *query, struct event_options *options,
                                  struct error *err)
{
    for (size_t i = 0; i < query->count; i++) {
        if (strcmp(query->parts[i].name, "types") == 0 &&
            add_types(query->parts[i].value, &options->types, err))
            return err->code;
    }
    bool csv = options->format == EVENTS_CSV;
    if (!options->types)
        options->types = csv ? 1U << EVENT_EPOCH : (1U << EVENT_TYPE_COUNT) - 1;
    if (csv && options->types != 1U << EVENT_EPOCH && options->types != 1U << EVENT_STEP)
        return error_set(err, ERR_INVALID, "types", "types: CSV holds either epoch or step");
    return ERR_NONE;
}

enum error_code event_options_read(const struct form *query, const char *accept,
                                   const char *last_event_id, struct event_options *options,
                                   struct error *err)
{
    *options = (struct event_options){.every = 1, .follow = true};
    size_t format = accepted_format(accept);
    if (form_choice(query, "format", format_names, &format, err) ||
        form_integer(query, "every", 1, MAX_WHOLE, &options->every, err) ||
        form_integer(query, "after", 0, MAX_WHOLE, &options->after, err) ||
        form_boolean(query, "follow", &options->follow, err))
        return err->code;
    options->format = format;
    options->narrowed = form_get(query, "types") || form_get(query, "every");

    struct form_part header = {"Last-Event-ID", (char *)last_event_id};
    struct form headers = {.parts = &header, .count = last_event_id && *last_event_id};
    options->has_after = headers.count || form_get(query, "after");
    if (form_integer(&headers, header.name, 0, MAX_WHOLE, &options->after, err))
        return err->code;
    return read_types(query, options, err);
}

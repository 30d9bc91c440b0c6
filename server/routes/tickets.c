#include "api/quantity.h"
#include "server/routes/handlers.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    MAX_TTL_DAYS = 366,
    MAX_TICKET_JOBS = 100, /* the ticket names them, and must fit in a URL */
};

struct ticketing {
    struct names jobs;
    size_t checked;
    uint64_t ttl;
};

static void release(void *state)
{
    names_free(&((struct ticketing *)state)->jobs);
}

static enum error_code add_value(struct form *form, const char *name, const json_t *value,
                                 struct error *err)
{
    if (json_is_string(value))
        return form_add(form, name, json_string_value(value), json_string_length(value), err);
    struct bytes text = {0};
    json_write(&text, value);
    enum error_code code =
        text.failed ? error_no_memory(err) : form_add(form, name, text.data, text.size, err);
    bytes_free(&text);
    return code;
}

static enum error_code add_member(struct form *form, const char *name, const json_t *value,
                                  struct error *err)
{
    /* Null or an empty list must not widen the ticket to every job: as "", they are refused. */
    if (json_is_null(value) || (json_is_array(value) && !json_array_size(value)))
        return form_add(form, name, "", 0, err);
    if (!json_is_array(value) || strcmp(name, "jobs") != 0)
        return add_value(form, name, value, err);
    for (size_t i = 0; i < json_array_size(value); i++)
        if (add_value(form, name, json_array_get(value, i), err))
            return err->code;
    return ERR_NONE;
}

/* The query, multipart fields and JSON all end up in the query. */
static enum error_code gather_fields(struct request *request, struct error *err)
{
    for (size_t i = 0; i < request->fields.count; i++) {
        const struct form_part *part = &request->fields.parts[i];
        if (form_add(&request->query, part->name, part->value, strlen(part->value), err))
            return err->code;
    }
    if (!request->body.size)
        return ERR_NONE;
    json_t *json;
    if (json_read(request->body.data, request->body.size, &json, err))
        return err->code;
    enum error_code code = ERR_NONE;
    if (!json_is_object(json))
        code = error_set(err, ERR_WRONG_TYPE, NULL,
                         "expected a JSON object with jobs or sweep, and ttl");
    for (void *at = json_object_iter(json); at && !code; at = json_object_iter_next(json, at))
        code =
            add_member(&request->query, json_object_iter_key(at), json_object_iter_value(at), err);
    json_decref(json);
    return code;
}

static enum error_code read_ttl(const char *text, uint64_t *ttl, struct error *err)
{
    if (duration_read(text, MAX_TTL_DAYS, ttl))
        return ERR_NONE;
    return error_set(err, ERR_OUT_OF_RANGE, "ttl",
                     "ttl: expected seconds, or a duration such as 15m, 24h or 7d, from 1s to %dd; "
                     "got \"%.64s\"",
                     MAX_TTL_DAYS, text);
}

static enum error_code read_fields(struct request *request, struct error *err)
{
    static const char *const names[] = {"jobs", "sweep", "ttl", NULL};
    struct ticketing *ticketing = request->state;
    if (gather_fields(request, err) || form_check_names(&request->query, names, err) ||
        job_ids_read(&request->query, MAX_TICKET_JOBS, &ticketing->jobs, err))
        return err->code;
    if (sweep_id_check(&request->query, err))
        return err->code;
    const char *ttl = form_get(&request->query, "ttl");
    return read_ttl(ttl ? ttl : "24h", &ticketing->ttl, err);
}

static enum error_code issue(struct request *request, const char *const *ids, size_t count,
                             struct error *err)
{
    const struct ticketing *ticketing = request->state;
    /* The clock's second has begun already, so the next one starts the ticket's life. */
    int64_t expiry = time(NULL) + 1 + (int64_t)ticketing->ttl;
    struct bytes ticket = {0};
    enum error_code code =
        ticket_issue(&request->setup->access.ticket_key, ids, count, expiry, &ticket, err);
    if (!code)
        reply_json(request, 201,
                   json_with(json_pack("{ss}", "ticket", ticket.data), "expires_at",
                             json_time((double)expiry)));
    bytes_free(&ticket);
    return code;
}

static request_answered job_exists;

/* Only the ids of real jobs go into a ticket, so none can hold its separators. */
static enum error_code check_next_job(struct request *request, struct error *err)
{
    struct ticketing *ticketing = request->state;
    if (ticketing->checked == ticketing->jobs.count)
        return issue(request, (const char *const *)ticketing->jobs.items, ticketing->jobs.count,
                     err);
    char **job = &ticketing->jobs.items[ticketing->checked++];
    if (job_id_resolve(request, job, err))
        return err->code;
    service_get_job(request->service, *job, request_caller(request, job_exists));
    return ERR_NONE;
}

static enum error_code job_exists(struct request *request, const struct answer *answer,
                                  struct error *err)
{
    (void)answer;
    return check_next_job(request, err);
}

static enum error_code sweep_exists(struct request *request, const struct answer *answer,
                                    struct error *err)
{
    return issue(request, &answer->id, 1, err);
}

static enum error_code check_scope(struct request *request, struct error *err)
{
    const char *sweep = form_get(&request->query, "sweep");
    if (!sweep)
        return check_next_job(request, err);
    service_get_sweep_outcome(request->service, sweep, request_caller(request, sweep_exists));
    return ERR_NONE;
}

enum error_code tickets_post(struct request *request, struct error *err)
{
    if (!request_state(request, sizeof(struct ticketing), release))
        return error_no_memory(err);
    request_offload(request, read_fields, check_scope);
    return ERR_NONE;
}

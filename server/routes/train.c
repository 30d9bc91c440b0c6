/* The one call: a table and a job in, its events or its end out. */
#include "api/event_stream.h"
#include "api/job_fields.h"
#include "server/routes/handlers.h"

#include <string.h>

#define DATA_PREFIX "data."

static enum error_code stream_work(struct request *request, const struct answer *answer,
                                   struct error *err)
{
    work_locate(request, answer);
    return (answer->sweep ? events_of_sweep : events_of_job)(request, answer->id, err);
}

/* An option that would change nothing is refused, never ignored. */
static enum error_code refuse_idle_options(const struct request *request, bool wait,
                                           struct error *err)
{
    for (size_t i = 0; i < request->query.count; i++) {
        const char *name = request->query.parts[i].name;
        bool reads_table = strncmp(name, DATA_PREFIX, strlen(DATA_PREFIX)) == 0;
        if (reads_table && !request->intake)
            return error_set(err, ERR_INVALID, name,
                             "%.64s: there is no part \"data\" to read; to read a stored dataset "
                             "another way, use POST /v1/datasets?from=ID",
                             name);
        if (!reads_table && wait && strcmp(name, "wait") != 0)
            return error_set(err, ERR_INVALID, name,
                             "%.64s: this shapes a stream, and wait=true answers once; drop one",
                             name);
    }
    return ERR_NONE;
}

static enum error_code check_names(const struct form *query, struct error *err)
{
    static const char *const names[] = {"wait", DATA_PREFIX, EVENT_OPTION_NAMES, NULL};
    if (!form_check_names(query, names, err))
        return ERR_NONE;
    const struct job_request plain = job_request_default();
    struct job_fields fields;
    job_fields_of(&plain, &fields);
    if (job_fields_find(&fields, err->field))
        text_format(err->message, sizeof err->message,
                    "%s is a job field, which goes in the body and not in the URL, as in "
                    "-F data=@table.csv -F %s=VALUE",
                    err->field, err->field);
    return err->code;
}

enum error_code train_prepare(struct request *request, struct error *err)
{
    bool wait;
    if (check_names(&request->query, err) || form_boolean(&request->query, "wait", &wait, err) ||
        events_check_options(request, err))
        return err->code;
    /* Before any upload, unless it may be a repeat, which needs no room. */
    if (!request->once.key[0] && !request->intake && service_check_room(request->service, err))
        return err->code;
    return dataset_start_reading(request, DATA_PREFIX, false, err);
}

enum error_code train_post(struct request *request, struct error *err)
{
    bool wait = false;
    if (form_boolean(&request->query, "wait", &wait, err) ||
        refuse_idle_options(request, wait, err) ||
        dataset_start_reading(request, DATA_PREFIX, true, err))
        return err->code;
    return work_submit(request, SUBMIT_EITHER, wait ? work_await : stream_work, err);
}

#include "api/continuation.h"

#include "api/field_value.h"

#include <string.h>

json_t *continuation_defaults(const struct job_view *parent)
{
    /* A budget would cut the new epochs short, and the clock leaves one that nobody asked for. */
    static const char *const own[] = {"name", "max_seconds", "max_steps"};
    json_t *config = job_request_json(parent->request);
    for (size_t i = 0; i < COUNT(own); i++)
        config = json_with(config, own[i], json_null());
    return json_with(config, "from", json_string(parent->id));
}

/* By its path or its group. A field that is added later is fixed until it is listed here. */
static bool may_change(const struct job_field *field)
{
    static const char *const open[] = {
        "from",      "name",        "preset",      "refit",     "model.dropout",
        "optimizer", "schedule",    "loss",        "epochs",    "batch_size",
        "shuffle",   "clip_norm",   "average",     "precision", "early_stopping",
        "keep",      "keep_margin", "max_seconds", "max_steps", "log_every",
    };
    for (size_t i = 0; i < COUNT(open); i++) {
        size_t length = strlen(open[i]);
        if (strncmp(field->path, open[i], length) == 0 &&
            (!field->path[length] || field->path[length] == '.'))
            return strcmp(field->path, "optimizer.name") != 0;
    }
    return false;
}

static enum error_code refuse_change(const struct job_field *field, const json_t *value,
                                     const char *parent, struct error *err)
{
    struct bytes text = {0};
    json_write(&text, value);
    if (text.failed)
        error_no_memory(err);
    else
        error_set(err, ERR_INVALID, field->path,
                  "%s: job %s has %.*s, and a job that continues it keeps that; leave %s out, or "
                  "leave out from to start afresh",
                  field->path, parent, (int)size_min(text.size, 200), text.data, field->path);
    bytes_free(&text);
    return err->code;
}

static enum error_code check_field(const struct job_field *field, const struct job_request *parent,
                                   const struct job_request *request, struct error *err)
{
    json_t *theirs = field_get(field, parent), *ours = field_get(field, request);
    enum error_code code = ERR_NONE;
    if (!theirs || !ours)
        code = error_no_memory(err);
    else if (!json_equal(theirs, ours))
        code = refuse_change(field, theirs, request->from, err);
    json_decref(theirs);
    json_decref(ours);
    return code;
}

enum error_code continuation_check(const struct job_request *parent,
                                   const struct job_request *request, struct error *err)
{
    const struct train_config *before = &parent->config, *after = &request->config;
    struct job_fields fields;
    job_fields_of(parent, &fields);
    for (const struct job_field *field = fields.items; field < fields.items + fields.count; field++)
        if (!may_change(field) && (!field->condition || field->condition->holds(parent)) &&
            check_field(field, parent, request, err))
            return err->code;
    if ((before->average > 0) != (after->average > 0))
        return error_set(err, ERR_INVALID, "average",
                         "average: job %s keeps %s average of its weights, and a job that "
                         "continues it can change only the decay of one",
                         request->from, before->average > 0 ? "an" : "no");
    if (optimizer_states(&before->optimizer) != optimizer_states(&after->optimizer))
        return error_set(err, ERR_INVALID, "optimizer",
                         "optimizer: these settings keep another state than job %s has; leave "
                         "them out, or leave out from to start afresh",
                         request->from);
    return ERR_NONE;
}

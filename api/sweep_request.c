#include "api/sweep_request.h"

#include "api/field_value.h"
#include "api/sweep_space.h"
#include "api/value.h"

#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_TRIALS = 64,
    DEFAULT_RATES = 8, /* for each optimizer of a race */
    DEFAULT_PARALLELISM = 8,
    MAX_NAME_BYTES = 1024,
};

/* Those after the first three are no job's fields, so a job may carry them beside its own. */
static const char *const member_names[] = {"job",         "name",   "seed",  "space",
                                           "compare",     "search", "prune", "rungs",
                                           "parallelism", "trials", NULL};
static const char *const *const own_names = member_names + 3;

static const char *const sampler_names[] = {
    [SAMPLER_GRID] = "grid", [SAMPLER_RANDOM] = "random", [SAMPLER_TPE] = "tpe", NULL};
enum { PRUNE_ASHA, PRUNE_NONE };
static const char *const prune_names[] = {[PRUNE_ASHA] = "asha", [PRUNE_NONE] = "none", NULL};

static bool is_listed(const char *const *names, const char *name)
{
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names;
}

/* Null stands for a member that is left out. */
static json_t *member(const json_t *json, const char *name)
{
    json_t *value = json_object_get(json, name);
    return json_is_null(value) ? NULL : value;
}

static enum error_code check_members(const json_t *json, struct error *err)
{
    const char *name;
    json_t *value;
    if (!json_is_object(json))
        return error_set(err, ERR_WRONG_TYPE, NULL,
                         "a sweep is a JSON object, such as {\"job\": JOB, \"compare\": \"all\"}");
    json_object_foreach((json_t *)json, name, value)
    {
        struct nearest nearest = {.typed = name};
        if (is_listed(member_names, name))
            continue;
        for (size_t i = 0; member_names[i]; i++)
            nearest_offer(&nearest, member_names[i]);
        return error_set(err, ERR_UNKNOWN_FIELD, name,
                         "unknown field \"%.64s\"; %s A job's fields go inside \"job\"", name,
                         nearest_suggest(&nearest).text);
    }
    return ERR_NONE;
}

/* These leave `*out` as it is when `value` is NULL. */

static enum error_code read_whole(const json_t *value, const char *name, struct range range,
                                  uint64_t *out, struct error *err)
{
    if (!value)
        return ERR_NONE;
    if (!json_is_number(value))
        return error_set(err, ERR_WRONG_TYPE, name, "%s: expected a whole number %s", name,
                         range.text);
    if (value_check_whole(&range, json_number_value(value), name, err))
        return err->code;
    *out = (uint64_t)json_number_value(value);
    return ERR_NONE;
}

static enum error_code read_choice(const json_t *value, const char *name,
                                   const char *const *choices, size_t *out, struct error *err)
{
    if (value && !json_is_string(value))
        return error_set(err, ERR_WRONG_TYPE, name, "%s: expected a name, such as \"%s\"", name,
                         choices[0]);
    return value ? value_find_choice(choices, json_string_value(value), name, out, err) : ERR_NONE;
}

static enum error_code read_job(const json_t *json, struct sweep_request *sweep, struct error *err)
{
    json_t *job = member(json, "job"), *name = member(json, "name"), *value;
    const char *key;
    if (name && (!json_is_string(name) || json_string_length(name) > MAX_NAME_BYTES))
        return error_set(err, ERR_WRONG_TYPE, "name", "name: expected text of at most %d bytes",
                         MAX_NAME_BYTES);
    sweep->name = json_incref(name);
    if (!json_is_object(job))
        return error_set(err, job ? ERR_WRONG_TYPE : ERR_MISSING_FIELD, "job",
                         "job: expected what the trials have in common, such as "
                         "{\"dataset\": ID, \"target\": COLUMN}");
    if (json_object_size(job) > MAX_JOB_FIELDS)
        return error_set(err, ERR_UNKNOWN_FIELD, "job", "job: it has more fields than there are");
    if (!(sweep->job = json_object()))
        return error_no_memory(err);
    json_object_foreach(job, key, value)
    {
        if (job_flatten(sweep->job, key, value, err))
            return err->code;
    }
    if (member(sweep->job, "from"))
        return error_set(err, ERR_INVALID, "from",
                         "from: a sweep's trials start afresh; leave it out, or continue the job "
                         "once for each setting");
    return ERR_NONE;
}

static enum error_code read_space(const json_t *json, struct sweep_request *sweep,
                                  struct error *err)
{
    const json_t *space = member(json, "space"), *compare = member(json, "compare");
    if (space && compare)
        return error_set(err, ERR_INVALID, "compare",
                         "compare stands in place of space; give one of the two");
    if (!space && !compare)
        return error_set(err, ERR_MISSING_FIELD, "space",
                         "a sweep needs a space of job fields to search, or optimizers to compare");
    return space ? space_read(space, sweep, err) : space_read_race(compare, sweep, err);
}

/* The name of the first dimension that is a range, or NULL. */
static const char *first_range(const struct sweep_request *sweep)
{
    const char *name;
    json_t *values;
    json_object_foreach(sweep->space, name, values)
    {
        if (!json_is_array(values))
            return name;
    }
    return NULL;
}

/* `asked` is 0 if it was left out. */
static enum error_code size_grid(struct sweep_request *sweep, size_t asked, struct error *err)
{
    const char *range = first_range(sweep);
    if (range) {
        error_set(err, ERR_INVALID, range,
                  "%s: a grid needs a list of values; give one, or search with tpe or random",
                  range);
        return space_blame(err);
    }
    sweep->search.trials = search_grid_size(&sweep->search);
    if (sweep->search.trials > MAX_TRIALS)
        return error_set(err, ERR_OUT_OF_RANGE, "space",
                         "the grid has over %d points; list fewer values, or search with tpe",
                         MAX_TRIALS);
    if (asked)
        sweep->search.trials = size_min(asked, sweep->search.trials);
    return ERR_NONE;
}

static enum error_code read_search(const json_t *json, struct sweep_request *sweep,
                                   struct error *err)
{
    static const struct range count = BETWEEN(1, 1000);
    static const struct range seed = {0, MAX_WHOLE, false, false, "from 0 to 2^53 - 1"};
    _Static_assert(MAX_TRIALS == 1000, "the range is true");
    struct search *search = &sweep->search;
    uint64_t asked = 0, parallelism = DEFAULT_PARALLELISM;
    if (read_whole(member(json, "trials"), "trials", count, &asked, err) ||
        read_whole(member(json, "parallelism"), "parallelism", count, &parallelism, err) ||
        read_whole(member(json, "seed"), "seed", seed, &search->seed, err))
        return err->code;
    sweep->takes_job_seed = !member(json, "seed");
    search->parallelism = parallelism;
    search->trials = asked ? asked : DEFAULT_TRIALS;

    bool grid_fits = !first_range(sweep) && search_grid_size(search) <= search->trials;
    size_t sampler = search->is_race || grid_fits ? SAMPLER_GRID : SAMPLER_TPE;
    if (read_choice(member(json, "search"), "search", sampler_names, &sampler, err))
        return err->code;
    search->sampler = sampler;
    if (!search->is_race && sampler == SAMPLER_TPE)
        return trial_place_scouts(sweep, err);
    if (!search->is_race)
        return sampler == SAMPLER_GRID ? size_grid(sweep, asked, err) : ERR_NONE;
    size_t entrants = search_entrants(search);
    size_t rates = asked ? divide_up(asked, entrants) : DEFAULT_RATES;
    search->dimensions[1].count = size_min(rates, MAX_TRIALS / entrants);
    search->trials = search_grid_size(search);
    return ERR_NONE;
}

static enum error_code read_pruning(const json_t *json, struct sweep_request *sweep,
                                    struct error *err)
{
    struct search *search = &sweep->search;
    const json_t *rungs = member(json, "rungs");
    size_t prune = PRUNE_ASHA;
    if (read_choice(member(json, "prune"), "prune", prune_names, &prune, err))
        return err->code;
    sweep->places_rungs = prune == PRUNE_ASHA && !rungs;
    if (rungs && (!json_is_array(rungs) || json_array_size(rungs) > MAX_RUNGS))
        return error_set(err, ERR_WRONG_TYPE, "rungs",
                         "rungs: expected a list of up to %d epochs, such as [3, 9, 27]",
                         MAX_RUNGS);
    if (prune == PRUNE_NONE && json_array_size(rungs))
        return error_set(err, ERR_INVALID, "rungs", "rungs applies only when prune is asha");
    for (size_t i = 0; i < json_array_size(rungs); i++) {
        if (read_whole(json_array_get(rungs, i), "rungs", (struct range)BETWEEN(1, 1000000000),
                       &search->rungs[search->n_rungs++], err))
            return err->code;
        if (i && search->rungs[i] <= search->rungs[i - 1])
            return error_set(err, ERR_INVALID, "rungs", "rungs: each is later than the one before");
    }
    return ERR_NONE;
}

enum error_code sweep_request_from_json(const json_t *json, struct sweep_request *sweep,
                                        struct error *err)
{
    *sweep = (struct sweep_request){0};
    if (!check_members(json, err) && !read_job(json, sweep, err) && !read_space(json, sweep, err) &&
        !read_search(json, sweep, err) && !read_pruning(json, sweep, err))
        return ERR_NONE;
    sweep_request_free(sweep);
    return err->code;
}

void sweep_request_free(struct sweep_request *sweep)
{
    json_decref(sweep->job);
    json_decref(sweep->space);
    json_decref(sweep->name);
    *sweep = (struct sweep_request){0};
}

json_t *sweep_request_json(const struct sweep_request *sweep)
{
    const struct search *search = &sweep->search;
    json_t *rungs = json_array();
    for (size_t i = 0; i < search->n_rungs; i++)
        rungs = json_with_item(rungs, json_integer((json_int_t)search->rungs[i]));
    return json_pack("{sO? sO sO? sO? ss sI ss so sI sI}", "name", sweep->name, "job", sweep->job,
                     "space", search->is_race ? NULL : sweep->space, "compare",
                     search->is_race ? json_object_get(sweep->space, "optimizer.name") : NULL,
                     "search", sampler_names[search->sampler], "trials", (json_int_t)search->trials,
                     "prune", prune_names[search->n_rungs ? PRUNE_ASHA : PRUNE_NONE], "rungs",
                     rungs, "parallelism", (json_int_t)search->parallelism, "seed",
                     (json_int_t)search->seed);
}

bool job_json_is_sweep(const json_t *json)
{
    return member(json, "compare") || member(json, "space");
}

bool job_form_is_sweep(const struct form *form)
{
    return form_get(form, "compare") || form_get(form, "space");
}

enum error_code sweep_request_from_job_json(const json_t *json, struct sweep_request *sweep,
                                            struct error *err)
{
    json_t *job = json_object(), *members = json_object(), *value;
    const char *name;
    json_object_foreach((json_t *)json, name, value)
    {
        bool own = is_listed(own_names, name) || strcmp(name, "name") == 0;
        json_t **home = own ? &members : &job;
        *home = json_with(*home, name, json_incref(value));
    }
    members = json_with(members, "job", job);
    enum error_code code =
        members ? sweep_request_from_json(members, sweep, err) : error_no_memory(err);
    json_decref(members);
    return code;
}

static enum error_code add_own_part(json_t *json, const struct form_part *part, struct error *err)
{
    bool is_list = strcmp(part->name, "compare") == 0 || strcmp(part->name, "rungs") == 0;
    json_t *before = json_object_get(json, part->name), *value;
    if (before && !is_list)
        return value_refuse_repeat(part->name, err);
    if (!*part->value)
        return value_refuse_empty(part->name, err);
    struct job_field shape = {.kind = is_list ? FIELD_INTEGERS : FIELD_INTEGER};
    if (strcmp(part->name, "space") != 0)
        value = field_json_of_text(&shape, part->value, NULL);
    else if (json_read(part->value, strlen(part->value), &value, err))
        return error_set(err, ERR_WRONG_TYPE, "space",
                         "space: expected JSON, such as {\"batch_size\": [32, 128]}");
    bool added = before ? json_array_extend(before, value) == 0
                        : json_object_set(json, part->name, value) == 0;
    json_decref(value);
    return added ? ERR_NONE : error_no_memory(err);
}

/* The fields that the form names, with their values as a job reads them. */
static json_t *named_fields(const struct form *form, const struct job_request *request)
{
    struct job_fields fields;
    job_fields_of(request, &fields);
    json_t *json = json_pack("{ss}", "dataset", request->dataset);
    for (size_t i = 0; i < form->count; i++) {
        const struct job_field *field = job_fields_find(&fields, form->parts[i].name);
        if (field)
            json = json_with(json, field->path, field_get(field, request));
    }
    return json;
}

enum error_code sweep_request_from_job_form(const struct form *form, const char *dataset,
                                            const struct table *table, struct sweep_request *sweep,
                                            struct error *err)
{
    struct form job = {.parts = calloc(form->count + 1, sizeof *job.parts)};
    if (!job.parts)
        return error_no_memory(err);
    for (size_t i = 0; i < form->count; i++)
        if (!is_listed(own_names, form->parts[i].name))
            job.parts[job.count++] = form->parts[i];
    struct job_request request;
    enum error_code code = job_request_from_form(&job, dataset, table, &request, err);
    json_t *json = code ? NULL : named_fields(&job, &request);
    if (!code) {
        job_request_free(&request);
        code = json ? ERR_NONE : error_no_memory(err);
    }
    for (size_t i = 0; !code && i < form->count; i++)
        if (is_listed(own_names, form->parts[i].name))
            code = add_own_part(json, &form->parts[i], err);
    if (!code)
        code = sweep_request_from_job_json(json, sweep, err);
    json_decref(json);
    free(job.parts);
    return code;
}

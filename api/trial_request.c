/* From a point of a sweep's space to a job, and the checks that rest on trying such jobs. */
#include "api/field_value.h"
#include "api/sweep_space.h"
#include "api/write.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_NAME_BYTES = 256 };

/* What trying points of the space has shown. */
struct survey {
    struct sweep_request *sweep;
    struct job_resolver resolver;
    json_t *refusals; /* path -> [code, message] for one that was left out; null once it applied */
    uint64_t most_epochs;
    size_t n_tried;
    enum preset preset; /* these two are the first job's */
    bool in_own_units;

    /* For each dimension, the first point at which its field applied. */
    bool placed[MAX_DIMENSIONS];
    double homes[MAX_DIMENSIONS][MAX_DIMENSIONS];
};

/* Whether the field at fault could be right in a job with another optimizer, say, or model. */
static bool may_apply_elsewhere(const struct error *err)
{
    const struct job_request plain = job_request_default();
    struct job_fields fields;
    job_fields_of(&plain, &fields);
    const struct job_field *field = job_fields_find(&fields, err->field);
    return err->code == ERR_UNKNOWN_FIELD ||
           (err->code == ERR_INVALID && field && field->condition);
}

/*
 * Takes what does not apply out of `fields` and `params`, and notes it in `refusals` if given. With
 * `clash`, a field that is wrong is taken out too, but only of `fields`, and the first is noted
 * there.
 */
static enum error_code read_what_applies(json_t *fields, json_t *params, json_t *refusals,
                                         struct error *clash, struct job_request *request,
                                         struct error *err)
{
    for (size_t left_out = 0; job_request_from_json(fields, request, err); left_out++) {
        bool is_wrong = !may_apply_elsewhere(err);
        if (left_out == MAX_JOB_FIELDS || (is_wrong && (!clash || err->code == ERR_NO_MEMORY)) ||
            json_object_del(fields, err->field) != 0)
            return json_object_get(params, err->field) ? space_blame(err) : err->code;
        if (is_wrong && !clash->code)
            *clash = *err;
        if (is_wrong)
            continue;
        bool varies = json_object_del(params, err->field) == 0;
        if (refusals && !json_object_get(refusals, err->field) &&
            json_object_set_new(refusals, err->field,
                                json_pack("[isb]", (int)err->code, err->message, varies)) != 0)
            return error_no_memory(err);
    }
    const char *path;
    json_t *value;
    json_object_foreach(refusals ? fields : NULL, path, value)
    {
        if (json_object_set(refusals, path, json_null()) != 0) {
            job_request_free(request);
            return error_no_memory(err);
        }
    }
    err->code = ERR_NONE;
    return ERR_NONE;
}

/* On failure it leaves nothing to free. */
static enum error_code read_point(const struct sweep_request *sweep, const double *point,
                                  json_t *refusals, struct error *clash,
                                  struct job_request *request, json_t **params, struct error *err)
{
    *params = space_values(sweep, point);
    json_t *fields = json_with_members(json_deep_copy(sweep->job), json_incref(*params));
    enum error_code code = fields
                               ? read_what_applies(fields, *params, refusals, clash, request, err)
                               : error_no_memory(err);
    json_decref(fields);
    if (code) {
        json_decref(*params);
        *params = NULL;
    }
    return code;
}

void trial_write_param(struct bytes *out, const json_t *value)
{
    for (size_t i = 0; i < json_array_size(value); i++) {
        write_text(out, i ? "," : "");
        trial_write_param(out, json_array_get(value, i));
    }
    if (json_is_string(value))
        write_printable(out, json_string_value(value));
    else if (json_is_real(value))
        bytes_printf(out, "%.10g", json_real_value(value));
    else if (!json_array_size(value))
        json_write(out, value);
}

static char *name_after(json_t *params)
{
    struct bytes text = {0};
    const char *path;
    json_t *value;
    json_object_foreach(params, path, value)
    {
        bytes_printf(&text, "%s%s=", text.size ? " " : "", path);
        trial_write_param(&text, value);
    }
    bytes_put(&text, "", 1);
    char name[MAX_NAME_BYTES];
    text_format(name, sizeof name, "%s", text.failed ? "" : text.data);
    bytes_free(&text);
    return strdup(name);
}

enum error_code trial_request(const struct sweep_request *sweep, const double *point,
                              struct job_request *request, struct error *clash, struct error *err)
{
    json_t *params;
    if (read_point(sweep, point, NULL, clash, request, &params, err))
        return err->code;
    if (!request->name)
        request->name = name_after(params);
    json_decref(params);
    if (request->name)
        return ERR_NONE;
    job_request_free(request);
    return error_no_memory(err);
}

json_t *trial_params(const struct sweep_request *sweep, const double *point)
{
    struct job_request request;
    struct error clash = {0}, err;
    json_t *params;
    if (!read_point(sweep, point, NULL, &clash, &request, &params, &err))
        job_request_free(&request);
    return params;
}

/* Adds the params at a point to `seen`. A point that makes no job is the survey's to refuse. */
static enum error_code note_point(const struct sweep_request *sweep, const double *point,
                                  json_t *seen, bool *repeats, struct error *err)
{
    struct job_request request;
    struct error clash = {0}, fault;
    json_t *params;
    if (read_point(sweep, point, NULL, &clash, &request, &params, &fault))
        return fault.code == ERR_NO_MEMORY ? error_no_memory(err) : ERR_NONE;
    job_request_free(&request);
    struct bytes text = {0};
    json_write(&text, params);
    json_decref(params);
    *repeats = !text.failed && json_object_getn(seen, text.data, text.size);
    bool noted = !text.failed && json_object_setn(seen, text.data, text.size, json_null()) == 0;
    bytes_free(&text);
    return noted ? ERR_NONE : error_no_memory(err);
}

enum error_code trial_skip_repeats(struct sweep_request *sweep, struct error *err)
{
    struct search *search = &sweep->search;
    if (search->sampler != SAMPLER_GRID || search->is_race)
        return ERR_NONE;
    json_t *seen = json_object();
    enum error_code code = seen ? ERR_NONE : error_no_memory(err);
    size_t size = search_grid_size(search), count = 0;
    for (size_t index = 0; !code && index < size; index++) {
        double point[MAX_DIMENSIONS];
        search_propose(search, NULL, count, point);
        code = note_point(sweep, point, seen, &search->skipped[index], err);
        count += !search->skipped[index];
    }
    json_decref(seen);
    if (code)
        return code;
    if (count > search->trials)
        return error_set(err, ERR_INVALID, "trials",
                         "trials: the grid has %zu points; leave trials out, or search with tpe",
                         count);
    search->trials = count;
    return ERR_NONE;
}

/* The index of the job's own value among `values`, or 0. */
static double usual_index(const json_t *values, const json_t *own)
{
    for (size_t i = 0; i < json_array_size(values); i++) {
        const json_t *value = json_array_get(values, i);
        if (json_is_number(value) && json_is_number(own)
                ? json_number_value(value) == json_number_value(own)
                : json_equal(value, own))
            return (double)i;
    }
    return 0;
}

/* A job without the space. Takes `fields`, which may be NULL for lack of memory. */
static enum error_code read_alone(json_t *fields, struct job_request *request, struct error *err)
{
    enum error_code code =
        fields ? read_what_applies(fields, NULL, NULL, NULL, request, err) : error_no_memory(err);
    json_decref(fields);
    return code;
}

/* Sets what `job` has in each list or in each range. */
static enum error_code read_usual(const struct sweep_request *sweep, json_t *job, bool lists,
                                  double *scout, struct error *err)
{
    struct job_request request;
    json_t *values;
    if (read_alone(json_deep_copy(job), &request, err))
        return err->code;
    struct job_fields fields;
    job_fields_of(&request, &fields);
    const char *path;
    size_t d = 0;
    json_object_foreach(sweep->space, path, values)
    {
        const struct job_field *field = job_fields_find(&fields, path);
        json_t *own = field ? field_get(field, &request) : json_null();
        if (lists && json_is_array(values))
            scout[d] = usual_index(values, own);
        else if (!lists && !json_is_array(values))
            scout[d] = json_number_value(json_is_array(own) ? json_array_get(own, 0) : own);
        json_decref(own);
        d++;
    }
    job_request_free(&request);
    return ERR_NONE;
}

/* The ranges follow the lists, because the usual rate, say, is that of the optimizer. */
static enum error_code add_scout(struct sweep_request *sweep, json_t *job, const double *indexes,
                                 struct error *err)
{
    double *scout = sweep->search.scouts[sweep->search.n_scouts];
    json_t *chosen = json_object(), *values;
    enum error_code code = ERR_NONE;
    const char *path;
    size_t d = 0;
    memcpy(scout, indexes, sizeof sweep->search.scouts[0]);
    json_object_foreach(sweep->space, path, values)
    {
        if (!code && json_is_array(values))
            code = job_flatten(chosen, path, json_array_get(values, (size_t)indexes[d]), err);
        d++;
    }
    json_t *fields = json_with_members(json_deep_copy(job), chosen);
    if (!code)
        code = fields ? read_usual(sweep, fields, false, scout, err) : error_no_memory(err);
    json_decref(fields);
    sweep->search.n_scouts += !code;
    return code;
}

/* The lists take turns, and scouts take no more than about a quarter of the trials. */
static enum error_code add_scouts(struct sweep_request *sweep, json_t *job, struct error *err)
{
    const struct search *search = &sweep->search;
    size_t most = size_min(1 + search->trials / 4, MAX_SCOUTS);
    double usual[MAX_DIMENSIONS] = {0}, varied[MAX_DIMENSIONS];
    if (read_usual(sweep, job, true, usual, err) || add_scout(sweep, job, usual, err))
        return err->code;
    for (size_t step = 1; step < most; step++) {
        for (size_t d = 0; d < search->n_dimensions && search->n_scouts < most; d++) {
            const struct dimension *dimension = &search->dimensions[d];
            if (dimension->kind != DIMENSION_LIST || step >= dimension->count)
                continue;
            memcpy(varied, usual, sizeof varied);
            varied[d] = (double)(((size_t)usual[d] + step) % dimension->count);
            if (add_scout(sweep, job, varied, err))
                return err->code;
        }
    }
    return ERR_NONE;
}

enum error_code trial_place_scouts(struct sweep_request *sweep, struct error *err)
{
    static const double origin[MAX_DIMENSIONS];
    struct job_request request;
    if (trial_request(sweep, origin, &request, NULL, err))
        return err->code;
    struct job_fields fields;
    job_fields_of(&request, &fields);
    json_t *job = json_with(json_deep_copy(sweep->job), "preset",
                            field_get(job_fields_find(&fields, "preset"), &request));
    job_request_free(&request);
    /* A job that is wrong without the space, or a wrong item, only ends the scouting. */
    bool has_room = job && add_scouts(sweep, job, &(struct error){0}) != ERR_NO_MEMORY;
    json_decref(job);
    return has_room ? ERR_NONE : error_no_memory(err);
}

/* Some fields change what val_loss means in some jobs only. */
static enum error_code check_measure(struct survey *survey, const struct job_request *request,
                                     struct error *err)
{
    const struct feature_config *data = &request->config.data;
    bool in_own_units = data->task == TASK_REGRESSION && data->scale == SCALE_NONE;
    if (!survey->n_tried++) {
        survey->preset = request->preset;
        survey->in_own_units = in_own_units;
    }
    bool holds_out = data->validation_fraction > 0 || data->validation_folds;
    if (json_object_get(survey->sweep->space, "seed") && holds_out && !request->validation_dataset)
        return error_set(err, ERR_INVALID, "space.seed",
                         "seed decides which rows are held out, so trials that differ in it cannot "
                         "be ranked; set it in job, or validate on a dataset");
    if (in_own_units != survey->in_own_units)
        return error_set(err, ERR_INVALID, "space.scale",
                         "scale none changes the units of a regression's val_loss, so it cannot be "
                         "ranked beside another scale; leave it out");
    if (request->preset != survey->preset)
        return error_set(err, ERR_MISSING_FIELD, "preset",
                         "some trials would get the recipe and others not, and the two validate "
                         "differently; set preset in job");
    return ERR_NONE;
}

/* A range over a field of whole numbers is whole without being told. */
static enum error_code place_dimensions(struct survey *survey, const double *point,
                                        const struct job_request *request, const json_t *params,
                                        struct error *err)
{
    struct job_fields fields;
    job_fields_of(request, &fields);
    const char *path;
    json_t *values;
    size_t d = 0;
    json_object_foreach(survey->sweep->space, path, values)
    {
        const struct job_field *field = job_fields_find(&fields, path);
        if (!survey->placed[d] && field && json_object_get(params, field->path)) {
            survey->placed[d] = true;
            memcpy(survey->homes[d], point, sizeof survey->homes[d]);
            if (json_is_object(values) &&
                (field->kind == FIELD_INTEGER || field->kind == FIELD_INTEGERS)) {
                survey->sweep->search.dimensions[d].whole = true;
                if (json_object_set(values, "whole", json_true()) != 0)
                    return error_no_memory(err);
            }
        }
        d++;
    }
    return ERR_NONE;
}

static enum error_code try_point(struct survey *survey, const double *point, struct error *err)
{
    struct sweep_request *sweep = survey->sweep;
    struct job_request request;
    json_t *params;
    if (read_point(sweep, point, survey->refusals, NULL, &request, &params, err))
        return err->code;
    enum error_code code = survey->resolver.resolve(survey->resolver.context, &request, err);
    if (code && json_object_get(params, err->field))
        space_blame(err);
    if (!code)
        code = check_measure(survey, &request, err);
    if (!code)
        code = place_dimensions(survey, point, &request, params, err);
    if (request.config.epochs > survey->most_epochs)
        survey->most_epochs = request.config.epochs;
    if (sweep->takes_job_seed)
        sweep->search.seed = request.config.seed;
    sweep->takes_job_seed = false;
    job_request_free(&request);
    json_decref(params);
    return code;
}

/* Each further item of a list, or the upper end of a range, with the other dimensions as `from`. */
static enum error_code try_dimension(struct survey *survey, size_t d, const double *from,
                                     struct error *err)
{
    const struct dimension *dimension = &survey->sweep->search.dimensions[d];
    double point[MAX_DIMENSIONS];
    memcpy(point, from, sizeof point);
    for (size_t i = 1; i < (dimension->kind == DIMENSION_LIST ? dimension->count : 2); i++) {
        point[d] = (double)i;
        if (try_point(survey, point, err))
            return err->code;
    }
    return ERR_NONE;
}

static enum error_code refuse_unused(json_t *refusals, struct error *err)
{
    const char *path, *message;
    json_t *refusal;
    int code, varies;
    json_object_foreach(refusals, path, refusal)
    {
        if (json_unpack(refusal, "[isb]", &code, &message, &varies) != 0)
            continue;
        error_set(err, code, path, "%s", message);
        return varies ? space_blame(err) : err->code;
    }
    return ERR_NONE;
}

static enum error_code survey_space(struct survey *survey, struct error *err)
{
    static const double origin[MAX_DIMENSIONS];
    size_t n_dimensions = survey->sweep->search.n_dimensions;
    bool at_origin[MAX_DIMENSIONS];
    if (try_point(survey, origin, err))
        return err->code;
    memcpy(at_origin, survey->placed, sizeof at_origin);
    for (size_t d = 0; d < n_dimensions; d++)
        if (try_dimension(survey, d, origin, err))
            return err->code;
    for (size_t d = 0; d < n_dimensions; d++)
        if (!at_origin[d] && survey->placed[d] && try_dimension(survey, d, survey->homes[d], err))
            return err->code;
    return refuse_unused(survey->refusals, err);
}

/*
 * The recipe's choices rest on the table, and scouts are placed without one. So those for the
 * space's fields are written into the job, where they reach no trial but as a scout's values.
 */
static enum error_code scout_from_recipe(struct survey *survey, struct error *err)
{
    struct sweep_request *sweep = survey->sweep;
    struct job_request request;
    struct error fault;
    if (read_alone(json_with(json_deep_copy(sweep->job), "preset", json_string("recipe")), &request,
                   &fault))
        return fault.code == ERR_NO_MEMORY ? error_no_memory(err) : ERR_NONE;
    bool resolved = !survey->resolver.resolve(survey->resolver.context, &request, &fault);
    struct job_fields fields;
    job_fields_of(&request, &fields);
    const char *path;
    json_t *values;
    json_object_foreach(resolved ? sweep->space : NULL, path, values)
    {
        const struct job_field *field = job_fields_find(&fields, path);
        if (field && strcmp(field->path, path) == 0 && !json_object_get(sweep->job, path))
            sweep->job = json_with(sweep->job, path, field_get(field, &request));
    }
    job_request_free(&request);
    sweep->search.n_scouts = 0;
    return sweep->job ? trial_place_scouts(sweep, err) : error_no_memory(err);
}

enum error_code sweep_request_resolve(struct sweep_request *sweep, struct job_resolver resolver,
                                      struct error *err)
{
    struct survey survey = {.sweep = sweep, .resolver = resolver, .refusals = json_object()};
    enum error_code code = survey.refusals ? survey_space(&survey, err) : error_no_memory(err);
    json_decref(survey.refusals);
    if (!code)
        code = trial_skip_repeats(sweep, err);
    if (!code && sweep->search.n_scouts && survey.preset == PRESET_RECIPE)
        code = scout_from_recipe(&survey, err);
    if (!code && sweep->places_rungs)
        search_place_rungs(&sweep->search, survey.most_epochs);
    sweep->places_rungs = false;
    return code;
}

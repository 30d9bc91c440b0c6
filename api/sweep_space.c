#include "api/sweep_space.h"

#include "api/job_fields.h"
#include "api/value.h"

#include <string.h>

enum { MAX_CHOICES = 256 };

/* The powers of ten, around an optimizer's default rate, that a race covers. */
static const double RATES_BELOW = 1.25, RATES_ABOVE = 2.75;

static const char *const range_names[] = {
    [DIMENSION_UNIFORM] = "uniform", [DIMENSION_LOG] = "log", NULL};

/* Two trials that differ in one of these, or in a field under it, measure different things. */
static const char *const yardsticks[] = {"dataset", "target",       "task",   "validation", "loss",
                                         "weight",  "class_weight", "preset", "from"};

enum error_code space_blame(struct error *err)
{
    struct error plain = *err;
    text_format(err->field, sizeof err->field, "space.%s", plain.field);
    return err->code;
}

/* The path that a group's name stands for. Any other name is its own path. */
static void spell_out(const char *name, char *path, size_t size)
{
    const struct job_request plain = job_request_default();
    struct job_fields fields;
    job_fields_of(&plain, &fields);
    const struct job_field *field = job_fields_find(&fields, name);
    text_format(path, size, "%s", field ? field->path : name);
}

static enum error_code add_once(json_t *object, const char *path, json_t *value, struct error *err)
{
    if (json_object_get(object, path))
        return value_refuse_repeat(path, err);
    return json_object_set(object, path, value) == 0 ? ERR_NONE : error_no_memory(err);
}

enum error_code job_flatten(json_t *flat, const char *name, json_t *value, struct error *err)
{
    char path[sizeof err->field];
    spell_out(name, path, sizeof path);
    if (!json_is_object(value))
        return add_once(flat, path, value, err);
    if (strcmp(path, name) == 0 || !json_object_size(value))
        return add_once(flat, name, value, err);
    const char *key;
    json_t *member;
    json_object_foreach(value, key, member)
    {
        text_format(path, sizeof path, "%s.%s", name, key);
        if (add_once(flat, path, member, err))
            return err->code;
    }
    return ERR_NONE;
}

static enum error_code refuse_shape(const char *path, struct error *err)
{
    return error_set(err, ERR_WRONG_TYPE, path,
                     "%s: expected a list of values, {\"uniform\": [LOW, HIGH]} or "
                     "{\"log\": [LOW, HIGH]}",
                     path);
}

static enum error_code read_range(const char *path, json_t *range, struct dimension *dimension,
                                  struct error *err)
{
    const char *key;
    json_t *value, *ends = NULL;
    json_object_foreach(range, key, value)
    {
        size_t kind;
        if (strcmp(key, "whole") == 0 && json_is_boolean(value)) {
            dimension->whole = json_is_true(value);
            continue;
        }
        if (ends)
            return refuse_shape(path, err);
        if (value_find_choice(range_names, key, path, &kind, err))
            return err->code;
        dimension->kind = kind;
        ends = value;
    }
    if (json_unpack(ends, "[FF!]", &dimension->low, &dimension->high) != 0)
        return refuse_shape(path, err);
    if (dimension->low > dimension->high)
        return error_set(err, ERR_OUT_OF_RANGE, path, "%s: give the lower end first, as [%g, %g]",
                         path, dimension->high, dimension->low);
    if (dimension->kind == DIMENSION_LOG && dimension->low <= 0)
        return error_set(err, ERR_OUT_OF_RANGE, path,
                         "%s: a log range starts above 0, got %g; or use uniform", path,
                         dimension->low);
    if (dimension->whole &&
        (dimension->low != floor(dimension->low) || dimension->high != floor(dimension->high)))
        return error_set(err, ERR_INVALID, path, "%s: a whole range has whole ends", path);
    return ERR_NONE;
}

static enum error_code check_measure(const char *path, struct error *err)
{
    size_t group = strcspn(path, ".");
    for (size_t i = 0; i < COUNT(yardsticks); i++)
        if (strlen(yardsticks[i]) == group && strncmp(path, yardsticks[i], group) == 0)
            return error_set(err, ERR_INVALID, path,
                             "%s changes what val_loss means, so trials that differ in it cannot "
                             "be ranked; set it in job, and run a sweep for each value",
                             path);
    return ERR_NONE;
}

static bool lists_groups(const json_t *values)
{
    for (size_t i = 0; i < json_array_size(values); i++)
        if (json_is_object(json_array_get(values, i)))
            return true;
    return false;
}

static enum error_code read_dimension(const char *name, json_t *values, struct sweep_request *sweep,
                                      struct error *err)
{
    struct dimension *dimension = &sweep->search.dimensions[sweep->search.n_dimensions++];
    char path[sizeof err->field];
    spell_out(name, path, sizeof path);
    if (check_measure(name, err) ||
        add_once(sweep->space, lists_groups(values) ? name : path, values, err))
        return err->code;
    if (json_is_object(values))
        return read_range(name, values, dimension, err);
    if (!json_is_array(values))
        return refuse_shape(name, err);
    *dimension = (struct dimension){.kind = DIMENSION_LIST, .count = json_array_size(values)};
    if (dimension->count && dimension->count <= MAX_CHOICES)
        return ERR_NONE;
    return error_set(err, ERR_OUT_OF_RANGE, name, "%s: expected 1 to %d values, got %zu", name,
                     MAX_CHOICES, dimension->count);
}

enum error_code space_read(const json_t *space, struct sweep_request *sweep, struct error *err)
{
    if (!json_object_size(space) || json_object_size(space) > MAX_DIMENSIONS)
        return error_set(err, json_is_object(space) ? ERR_OUT_OF_RANGE : ERR_WRONG_TYPE, "space",
                         "space: expected an object of 1 to %d job fields, such as "
                         "{\"optimizer.lr\": {\"log\": [0.0001, 0.1]}}",
                         MAX_DIMENSIONS);
    if (!(sweep->space = json_object()))
        return error_no_memory(err);
    const char *name;
    json_t *values;
    json_object_foreach((json_t *)space, name, values)
    {
        if (read_dimension(name, values, sweep, err))
            return space_blame(err);
    }
    return ERR_NONE;
}

static enum error_code rates_of(const char *optimizer, struct dimension *rates, struct error *err)
{
    size_t index;
    if (variant_find(optimizer_variant, optimizer, "compare", &index, err))
        return err->code;
    double usual = optimizer_variant(index)->params[OPTIMIZER_LR].fallback;
    *rates = (struct dimension){.kind = DIMENSION_LOG,
                                .low = usual * pow(10, -RATES_BELOW),
                                .high = usual * pow(10, RATES_ABOVE)};
    return ERR_NONE;
}

static json_t *entrants_of(const json_t *compare)
{
    json_t *names = json_is_array(compare) ? json_deep_copy(compare) : json_pack("[O]", compare);
    const char *first = json_string_value(json_array_get(names, 0));
    if (json_array_size(names) != 1 || !first || strcmp(first, "all") != 0)
        return names;
    json_array_clear(names);
    for (size_t i = 0; optimizer_variant(i); i++)
        names = json_with_item(names, json_string(optimizer_variant(i)->name));
    return names;
}

/* Widens `span` to hold the rates of each entrant. */
static enum error_code check_entrants(const json_t *names, struct dimension *span,
                                      struct error *err)
{
    size_t count = json_array_size(names);
    for (size_t i = 0; i < size_max(count, 1); i++) {
        const json_t *name = json_array_get(names, i);
        struct dimension rates = {0};
        if (!json_is_string(name))
            return error_set(err, ERR_WRONG_TYPE, "compare",
                             "compare: expected \"all\" or a list of optimizers' names");
        if (rates_of(json_string_value(name), &rates, err))
            return err->code;
        for (size_t before = 0; before < i; before++)
            if (json_equal(name, json_array_get(names, before)))
                return error_set(err, ERR_INVALID, "compare", "compare: %s is named twice",
                                 json_string_value(name));
        span->low = fmin(span->low, rates.low);
        span->high = fmax(span->high, rates.high);
    }
    return ERR_NONE;
}

enum error_code space_read_race(const json_t *compare, struct sweep_request *sweep,
                                struct error *err)
{
    struct search *search = &sweep->search;
    struct dimension span = {.kind = DIMENSION_LOG, .low = INFINITY};
    json_t *names = entrants_of(compare);
    if (!(sweep->space = json_pack("{so}", "optimizer.name", names)))
        return error_no_memory(err);
    if (check_entrants(names, &span, err))
        return err->code;
    search->is_race = true;
    search->n_dimensions = 2;
    search->dimensions[0] =
        (struct dimension){.kind = DIMENSION_LIST, .count = json_array_size(names)};
    search->dimensions[1] = span;
    sweep->space =
        json_with(sweep->space, "optimizer.lr", json_pack("{s[ff]}", "log", span.low, span.high));
    return sweep->space ? ERR_NONE : error_no_memory(err);
}

static json_t *value_at(const struct dimension *dimension, json_t *values, double coordinate)
{
    if (dimension->kind == DIMENSION_LIST)
        return json_incref(json_array_get(values, (size_t)coordinate));
    double value = dimension_value(dimension, coordinate);
    bool whole = dimension->whole && value == floor(value) && fabs(value) <= MAX_WHOLE;
    return whole ? json_integer((json_int_t)value) : json_real(value);
}

json_t *space_values(const struct sweep_request *sweep, const double *point)
{
    json_t *flat = json_object(), *values;
    const char *name;
    size_t d = 0;
    json_object_foreach(sweep->space, name, values)
    {
        struct dimension dimension = sweep->search.dimensions[d];
        struct error unused;
        const char *entrant = json_string_value(json_object_get(flat, "optimizer.name"));
        if (sweep->search.is_race && entrant)
            (void)rates_of(entrant, &dimension, &unused);
        /* Of a field that two dimensions set, the later one counts. */
        json_t *value = value_at(&dimension, values, point[d++]), *own = json_object();
        if (!value || job_flatten(own, name, value, &unused)) {
            json_decref(own);
            own = NULL;
        }
        json_decref(value);
        flat = json_with_members(flat, own);
    }
    return flat;
}

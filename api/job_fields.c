#include "api/job_fields.h"

#include "api/value.h"

#include <stddef.h>
#include <string.h>

static bool is_mlp(const struct job_request *request)
{
    return request->config.model == MODEL_MLP;
}

static bool splits_rows(const struct job_request *request)
{
    return !request->validation_dataset;
}

static bool holds_out_a_share(const struct job_request *request)
{
    return splits_rows(request) && !request->config.data.validation_folds;
}

static bool embeds(const struct job_request *request)
{
    return request->config.embedding != EMBEDDING_NONE;
}

static bool embeds_in_waves(const struct job_request *request)
{
    return embeds(request) && request->config.embedding != EMBEDDING_PIECEWISE;
}

static bool embeds_in_bins(const struct job_request *request)
{
    return embeds(request) && request->config.embedding != EMBEDDING_PERIODIC;
}

static bool keeps_best(const struct job_request *request)
{
    return request->config.keep == KEEP_BEST;
}

static bool stops_early(const struct job_request *request)
{
    return request->config.patience > 0;
}

static const struct field_condition with_mlp = {is_mlp, "to the model \"mlp\""};
static const struct field_condition with_split = {splits_rows, "without validation.dataset"};
static const struct field_condition with_share = {holds_out_a_share,
                                                  "without validation.dataset or validation.folds"};
static const struct field_condition with_embedding = {embeds, "with a model.embedding"};
static const struct field_condition with_waves = {embeds_in_waves, "to a periodic model.embedding"};
static const struct field_condition with_bins = {embeds_in_bins, "to a piecewise model.embedding"};
static const struct field_condition with_best = {keeps_best, "with keep \"best\""};
static const struct field_condition with_patience = {stops_early, "with early_stopping.patience"};

/* clang-format off */
#define AT(member) .offset = offsetof(struct job_request, member)
#define NUMBER_AT(member) AT(member), .storage = _Generic(((struct job_request *)0)->member, \
    double: STORED_DOUBLE, uint64_t: STORED_U64, uint32_t: STORED_U32, bool: STORED_BOOL)
#define CHOICES(...) .kind = FIELD_CHOICE, .choices = (const char *const[]){__VA_ARGS__, NULL}
#define WHOLE_FROM(low) {(low), MAX_WHOLE, false, false, "from " #low " to 2^53 - 1"}

static const struct job_field fixed_fields[] = {
    {.path = "dataset", .summary = "The id of the dataset to train on",
     .kind = FIELD_TEXT, AT(dataset), .required = true},
    {.path = "target", .summary = "The column to predict",
     .kind = FIELD_TEXT, AT(config.data.target), .required = true},
    {.path = "name", .summary = "Free text",
     .kind = FIELD_TEXT, AT(name), .max_bytes = 1024},
    {.path = "from", .summary = "A job that has ended, to continue; its config is the default",
     .kind = FIELD_TEXT, AT(from)},
    {.path = "preset", .summary = "The defaults for what the job leaves out",
     CHOICES([PRESET_TEXTBOOK] = "textbook", [PRESET_RECIPE] = "recipe"), NUMBER_AT(preset)},
    {.path = "features", .summary = "The columns to use; by default, every usable one",
     .kind = FIELD_COLUMNS, AT(config.data.features), .min_items = 1},
    {.path = "ignore", .summary = "Columns to leave out",
     .kind = FIELD_COLUMNS, AT(config.data.ignore)},
    {.path = "weight", .summary = "A column of row weights",
     .kind = FIELD_TEXT, AT(config.data.weight)},
    {.path = "task", .summary = "By default it follows from the target",
     CHOICES([TASK_AUTO] = "auto", [TASK_REGRESSION] = "regression",
             [TASK_CLASSIFICATION] = "classification"), NUMBER_AT(config.data.task)},
    {.path = "positive", .summary = "Of two classes, the one that thresholds speak of",
     .kind = FIELD_LABEL, AT(config.data.positive)},
    {.path = "class_weight", .summary = "Gives each class the same total weight",
     CHOICES([false] = "none", [true] = "balanced"), NUMBER_AT(config.data.balance_classes),
     .zero_is_null = true},
    {.path = "scale", .summary = "How numeric inputs and the target are scaled",
     CHOICES([SCALE_STANDARD] = "standard", [SCALE_NONE] = "none", [SCALE_ROBUST] = "robust"),
     NUMBER_AT(config.data.scale)},
    {.path = "max_levels", .summary = "Rarer levels of a category are pooled",
     .kind = FIELD_INTEGER, NUMBER_AT(config.data.max_levels), .range = BETWEEN(1, 16777216),
     .settles = OPEN_MAX_LEVELS},

    {.path = "validation.fraction", .summary = "The share of rows held out; 0 for none",
     .kind = FIELD_REAL, NUMBER_AT(config.data.validation_fraction), .range = HALF_OPEN(0, 1),
     .shorthand = SHORT_BOTH_WAYS, .condition = &with_share, .settles = OPEN_VALIDATION},
    {.path = "validation.folds", .summary = "Trains this many members, each validated on its own fold",
     .kind = FIELD_INTEGER, NUMBER_AT(config.data.validation_folds), .range = BETWEEN(2, 32),
     .zero_is_null = true, .condition = &with_split, .settles = OPEN_VALIDATION},
    {.path = "validation.time", .summary = "A column whose latest rows are held out",
     .kind = FIELD_TEXT, AT(config.data.validation_time), .condition = &with_share,
     .settles = OPEN_VALIDATION},
    {.path = "validation.group", .summary = "A column whose groups each stay on one side",
     .kind = FIELD_TEXT, AT(config.data.validation_group), .condition = &with_split},
    {.path = "validation.dataset", .summary = "The id of a dataset to validate on",
     .kind = FIELD_TEXT, AT(validation_dataset), .settles = OPEN_VALIDATION},
    {.path = "refit", .summary = "Then trains again on all the rows, for the best number of epochs",
     .kind = FIELD_BOOLEAN, NUMBER_AT(config.refit)},

    {.path = "model.name", .summary = "A multi-layer perceptron or a linear model",
     CHOICES([MODEL_MLP] = "mlp", [MODEL_LINEAR] = "linear"), NUMBER_AT(config.model),
     .shorthand = SHORT_ON_INPUT},
    {.path = "model.hidden", .summary = "The width of each hidden layer",
     .kind = FIELD_INTEGERS, AT(config.hidden),
     .range = {1, MAX_LAYER_WIDTH, false, false, "from 1 to 65536"},
     .count_offset = offsetof(struct job_request, config.n_hidden),
     .min_items = 1, .max_items = MAX_HIDDEN_LAYERS, .condition = &with_mlp, .settles = OPEN_HIDDEN},
    {.path = "model.activation", .summary = "The hidden layers' activation",
     .kind = FIELD_VARIANT, NUMBER_AT(config.activation), .table = activation_variant,
     .condition = &with_mlp},
    {.path = "model.dropout", .summary = "The share of hidden units dropped while training",
     .kind = FIELD_REAL, NUMBER_AT(config.dropout), .range = HALF_OPEN(0, 1),
     .condition = &with_mlp},
    {.path = "model.init", .summary = "Initial weights: He or Glorot, or zeros in the last layer",
     CHOICES([INIT_AUTO] = "auto", [INIT_ZEROS] = "zeros", [INIT_ZERO_LAST] = "zero_last"),
     NUMBER_AT(config.init)},
    {.path = "model.input_scale", .summary = "Learns a scale for each numeric input",
     .kind = FIELD_BOOLEAN, NUMBER_AT(config.input_scale)},
    {.path = "model.embedding", .summary = "Learned values that go beside each number",
     CHOICES([EMBEDDING_NONE] = "none", [EMBEDDING_PERIODIC] = "periodic",
             [EMBEDDING_PIECEWISE] = "piecewise", [EMBEDDING_BOTH] = "both"),
     NUMBER_AT(config.embedding), .settles = OPEN_EMBEDDING},
    {.path = "model.embedding_size", .summary = "Values from each embedding; a multiple of 4",
     .kind = FIELD_INTEGER, NUMBER_AT(config.embedding_size), .range = BETWEEN(4, 64),
     .condition = &with_embedding, .settles = OPEN_EMBEDDING},
    {.path = "model.frequencies", .summary = "Waves in a periodic embedding",
     .kind = FIELD_INTEGER, NUMBER_AT(config.frequencies), .range = BETWEEN(1, 128),
     .condition = &with_waves, .settles = OPEN_EMBEDDING},
    {.path = "model.frequency_scale", .summary = "The deviation of their initial frequencies",
     .kind = FIELD_REAL, NUMBER_AT(config.frequency_scale), .range = ABOVE_UP_TO(0, 100),
     .condition = &with_waves, .settles = OPEN_EMBEDDING},
    {.path = "model.bins", .summary = "The most bins in a piecewise-linear embedding",
     .kind = FIELD_INTEGER, NUMBER_AT(config.bins), .range = BETWEEN(1, 128),
     .condition = &with_bins, .settles = OPEN_EMBEDDING},

    {.path = "optimizer.name", .summary = "The update rule",
     .kind = FIELD_SETTINGS, AT(config.optimizer), .table = optimizer_variant,
     .shorthand = SHORT_ON_INPUT},
    {.path = "schedule.name", .summary = "How the learning rate changes",
     .kind = FIELD_SETTINGS, AT(config.schedule), .table = schedule_variant,
     .shorthand = SHORT_ON_INPUT},
    {.path = "loss", .summary = "By default it follows from the task",
     .kind = FIELD_VARIANT, NUMBER_AT(config.loss), .table = loss_variant},

    {.path = "epochs", .summary = "Passes over the training rows",
     .kind = FIELD_INTEGER, NUMBER_AT(config.epochs), .range = BETWEEN(0, 1000000000),
     .settles = OPEN_EPOCHS},
    {.path = "batch_size", .summary = "Rows in each step",
     .kind = FIELD_INTEGER, NUMBER_AT(config.batch_size), .range = WHOLE_FROM(1),
     .zero_word = "full", .settles = OPEN_BATCH_SIZE},
    {.path = "shuffle", .summary = "Takes the rows in a new order each epoch",
     .kind = FIELD_BOOLEAN, NUMBER_AT(config.shuffle)},
    {.path = "seed", .summary = "Decides the split, the row order and the initial weights",
     .kind = FIELD_INTEGER, NUMBER_AT(config.seed), .range = WHOLE_FROM(0)},
    {.path = "clip_norm", .summary = "The largest norm of the whole gradient",
     .kind = FIELD_REAL, NUMBER_AT(config.clip_norm), .range = ABOVE(0), .zero_is_null = true},
    {.path = "average", .summary = "The decay of an average of the weights, which is what predicts",
     .kind = FIELD_REAL, NUMBER_AT(config.average), .range = HALF_OPEN(0, 1), .zero_is_null = true,
     .settles = OPEN_AVERAGE},
    {.path = "precision", .summary = "The arithmetic of matrix products",
     CHOICES([PRECISION_FP32] = "fp32", [PRECISION_BF16] = "bf16"), NUMBER_AT(config.precision)},

    {.path = "early_stopping.patience", .summary = "Stops after this many epochs without a gain",
     .kind = FIELD_INTEGER, NUMBER_AT(config.patience), .range = WHOLE_FROM(1),
     .zero_is_null = true, .shorthand = SHORT_BOTH_WAYS},
    {.path = "early_stopping.min_delta", .summary = "A smaller fall of the loss is no gain",
     .kind = FIELD_REAL, NUMBER_AT(config.min_delta), .range = AT_LEAST(0),
     .condition = &with_patience},
    {.path = "keep", .summary = "Which epoch's model is kept",
     CHOICES([KEEP_BEST] = "best", [KEEP_LAST] = "last"), NUMBER_AT(config.keep),
     .settles = OPEN_KEEP_MARGIN},
    {.path = "keep_margin", .summary = "Keeps the latest epoch within this share of the lowest val_loss",
     .kind = FIELD_REAL, NUMBER_AT(config.keep_margin), .range = BETWEEN(0, 1), .zero_is_null = true,
     .condition = &with_best, .settles = OPEN_KEEP_MARGIN},
    {.path = "max_seconds", .summary = "A budget of training time",
     .kind = FIELD_REAL, NUMBER_AT(config.max_seconds), .range = ABOVE(0), .zero_is_null = true},
    {.path = "max_steps", .summary = "A budget of batches",
     .kind = FIELD_INTEGER, NUMBER_AT(config.max_steps), .range = WHOLE_FROM(1),
     .zero_is_null = true},
    {.path = "log_every", .summary = "Sends a step event every this many batches",
     .kind = FIELD_INTEGER, NUMBER_AT(config.log_every), .range = WHOLE_FROM(1),
     .zero_is_null = true},
};

/* What other tools call our fields, where spelling would not lead there. */
static const struct {
    const char *typed, *path;
} foreign_names[] = {
    {"learning_rate", "optimizer.lr"},      {"momentum", "optimizer.beta"},
    {"alpha", "optimizer.rho"},             {"epsilon", "optimizer.eps"},
    {"l2", "optimizer.weight_decay"},       {"solver", "optimizer.name"},
    {"scheduler", "schedule.name"},         {"gamma", "schedule.factor"},
    {"layers", "model.hidden"},             {"hidden_layer_sizes", "model.hidden"},
    {"label", "target"},                    {"sample_weight", "weight"},
    {"test_size", "validation.fraction"},   {"validation_split", "validation.fraction"},
    {"random_state", "seed"},               {"max_iter", "epochs"},
    {"batch", "batch_size"},                {"decay", "optimizer.weight_decay"},
};

/* The params that the recipe chooses by the table. */
static const struct {
    const char *name;
    unsigned settles;
} open_params[] = {{"lr", OPEN_RATE}, {"weight_decay", OPEN_DECAY}, {"warmup", OPEN_WARMUP}};
/* clang-format on */

_Static_assert(MAX_FOLDS == 32 && MAX_EMBEDDING_SIZE == 64 && MAX_EMBEDDING_TERMS == 128,
               "the ranges above are true");
_Static_assert(COUNT(fixed_fields) + 2 * MAX_PARAMS <= MAX_JOB_FIELDS, "every field has room");
_Static_assert(MAX_LAYER_WIDTH == 65536, "the text of model.hidden's range is true");

struct job_request job_request_default(void)
{
    return (struct job_request){.config = train_config_default()};
}

const char *field_leaf(const struct job_field *field)
{
    const char *dot = strchr(field->path, '.');
    return dot ? dot + 1 : field->path;
}

static size_t group_length(const struct job_field *field)
{
    return strcspn(field->path, ".");
}

static struct job_field param_field(const struct job_field *owner, const struct param *param,
                                    size_t index)
{
    static const enum field_kind kinds[] = {
        [PARAM_REAL] = FIELD_REAL,       [PARAM_INTEGER] = FIELD_INTEGER,
        [PARAM_BOOLEAN] = FIELD_BOOLEAN, [PARAM_CHOICE] = FIELD_CHOICE,
        [PARAM_LIST] = FIELD_INTEGERS,
    };
    size_t offset = param->kind == PARAM_LIST
                        ? offsetof(struct settings, list)
                        : offsetof(struct settings, values) + index * sizeof(double);
    struct job_field field = {
        .summary = param->summary,
        .kind = kinds[param->kind],
        .offset = owner->offset + offset,
        .storage = STORED_DOUBLE,
        .range = param->range,
        .choices = param->choices,
        .count_offset = owner->offset + offsetof(struct settings, n_list),
        .max_items = MAX_LIST_ITEMS,
    };
    text_format(field.path, sizeof field.path, "%.*s.%s", (int)group_length(owner), owner->path,
                param->name);
    for (size_t i = 0; i < COUNT(open_params); i++)
        field.settles |= strcmp(param->name, open_params[i].name) == 0 ? open_params[i].settles : 0;
    return field;
}

void job_fields_of(const struct job_request *request, struct job_fields *fields)
{
    fields->count = 0;
    for (size_t i = 0; i < COUNT(fixed_fields); i++) {
        const struct job_field *field = &fixed_fields[i];
        fields->items[fields->count++] = *field;
        if (field->kind != FIELD_SETTINGS)
            continue;
        const struct settings *settings = (const void *)((const char *)request + field->offset);
        const struct variant *variant = field->table(settings->index);
        for (size_t p = 0; p < variant->n_params; p++)
            fields->items[fields->count++] = param_field(field, &variant->params[p], p);
    }
}

struct field_group job_fields_group(const struct job_fields *fields, size_t first)
{
    const struct job_field *field = &fields->items[first];
    size_t length = group_length(field);
    struct field_group group = {.count = 1};
    memcpy(group.name, field->path, length);
    while (first + group.count < fields->count &&
           strncmp(field[group.count].path, field->path, length + 1) == 0)
        group.count++;
    return group;
}

const struct job_field *job_fields_find(const struct job_fields *fields, const char *path)
{
    for (size_t i = 0; i < fields->count; i++) {
        const struct job_field *field = &fields->items[i];
        size_t group = group_length(field);
        if (strncmp(field->path, path, group) != 0)
            continue;
        if (strcmp(field->path, path) == 0 || (field->shorthand && !path[group]))
            return field;
    }
    return NULL;
}

/* A name may be mistyped, lack its group, or come from another tool. */
static struct suggestion suggest_path(const struct job_fields *fields, const char *path)
{
    struct field_group groups[MAX_JOB_FIELDS];
    const char *dot = strrchr(path, '.');
    struct nearest whole = {.typed = path};
    struct nearest leaf = {.typed = dot ? dot + 1 : path};
    const char *by_leaf = NULL;
    for (size_t i = 0; i < fields->count; i++) {
        const struct job_field *field = &fields->items[i];
        nearest_offer(&whole, field->path);
        if (field->shorthand) {
            groups[i] = job_fields_group(fields, i);
            nearest_offer(&whole, groups[i].name);
        }
        nearest_offer(&leaf, field_leaf(field));
        if (leaf.best == field_leaf(field))
            by_leaf = field->path;
    }
    for (size_t i = 0; i < COUNT(foreign_names); i++) {
        if (!job_fields_find(fields, foreign_names[i].path))
            continue;
        nearest_offer(&leaf, foreign_names[i].typed);
        if (leaf.best == foreign_names[i].typed)
            by_leaf = foreign_names[i].path;
    }
    if (leaf.distance < whole.distance && nearest_is_close(&leaf))
        return suggest(by_leaf, true);
    /* A group's name is right in both, and must not make two fields of it look alike. */
    return suggest(whole.best, nearest_is_close(&whole) && (!dot || nearest_is_close(&leaf)));
}

enum error_code job_fields_refuse(const struct job_fields *fields, const char *path,
                                  struct error *err)
{
    /* Which params there are depends on the optimizer or the schedule, so list the group. */
    size_t group = strcspn(path, ".");
    struct bytes siblings = {0};
    for (size_t i = 0; path[group] && i < fields->count; i++) {
        if (strncmp(fields->items[i].path, path, group + 1) != 0)
            continue;
        if (siblings.size)
            bytes_printf(&siblings, ", ");
        else
            bytes_printf(&siblings, " This job's %.*s takes ", (int)group, path);
        bytes_printf(&siblings, "%s", field_leaf(&fields->items[i]));
    }
    error_set(err, ERR_UNKNOWN_FIELD, path, "unknown field \"%.64s\"; %s%s", path,
              suggest_path(fields, path).text,
              siblings.size && !siblings.failed ? siblings.data : "");
    bytes_free(&siblings);
    return ERR_UNKNOWN_FIELD;
}

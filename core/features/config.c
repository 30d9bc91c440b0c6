#include "core/features/features.h"

#include <stdlib.h>
#include <string.h>

struct feature_config feature_config_default(void)
{
    return (struct feature_config){.max_levels = 1024, .validation_fraction = 0.2};
}

void names_free(struct names *names)
{
    for (size_t i = 0; i < names->count; i++)
        free(names->items[i]);
    free(names->items);
    *names = (struct names){0};
}

void feature_config_free(struct feature_config *config)
{
    free(config->target);
    free(config->weight);
    free(config->positive);
    free(config->validation_time);
    free(config->validation_group);
    names_free(&config->features);
    names_free(&config->ignore);
    *config = (struct feature_config){0};
}

static bool same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool same_names(const struct names *a, const struct names *b)
{
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++)
        same = same_text(a->items[i], b->items[i]);
    return same;
}

bool feature_config_equal(const struct feature_config *a, const struct feature_config *b)
{
    return same_text(a->target, b->target) && same_text(a->weight, b->weight) &&
           same_text(a->positive, b->positive) && same_names(&a->features, &b->features) &&
           same_names(&a->ignore, &b->ignore) && a->task == b->task && a->scale == b->scale &&
           a->max_levels == b->max_levels && a->balance_classes == b->balance_classes &&
           (a->validation_folds || a->validation_fraction == b->validation_fraction) &&
           a->validation_folds == b->validation_folds &&
           same_text(a->validation_time, b->validation_time) &&
           same_text(a->validation_group, b->validation_group);
}

#include "core/base/variant.h"

#include "core/base/text.h"

#include <string.h>

enum error_code variant_find(variant_table *table, const char *name, const char *field,
                             size_t *index, struct error *err)
{
    struct choices choices = {.nearest.typed = name};
    for (size_t i = 0; table(i); i++) {
        if (strcmp(table(i)->name, name) == 0) {
            *index = i;
            return ERR_NONE;
        }
    }
    for (size_t i = 0; table(i); i++)
        choices_offer(&choices, table(i)->name);
    return choices_refuse(&choices, field, err);
}

struct settings settings_default(variant_table *table, size_t index)
{
    const struct variant *variant = table(index);
    struct settings settings = {.index = index};
    for (size_t i = 0; i < variant->n_params; i++)
        settings.values[i] = variant->params[i].fallback;
    return settings;
}

struct settings settings_named(variant_table *table, const char *name)
{
    size_t index = 0;
    while (strcmp(table(index)->name, name) != 0)
        index++;
    return settings_default(table, index);
}

double *settings_value(variant_table *table, struct settings *settings, const char *param)
{
    size_t index = 0;
    while (strcmp(table(settings->index)->params[index].name, param) != 0)
        index++;
    return &settings->values[index];
}

#include "core/base/variant.h"

#include "core/base/text.h"

#include <string.h>

enum error_code variant_find(variant_table *table, const char *name, const char *field,
                             size_t *index, struct error *err)
{
    struct nearest nearest = {.typed = name};
    char names[256] = "";
    for (size_t i = 0; table(i); i++) {
        if (strcmp(table(i)->name, name) == 0) {
            *index = i;
            return ERR_NONE;
        }
        nearest_offer(&nearest, table(i)->name);
        size_t used = strlen(names);
        text_format(names + used, sizeof names - used, "%s%s", i ? ", " : "", table(i)->name);
    }
    return error_set(err, ERR_UNKNOWN_NAME, field,
                     "%s: unknown name \"%.64s\"; did you mean \"%s\"? The choices are %s", field,
                     name, nearest.best, names);
}

struct settings settings_default(variant_table *table, size_t index)
{
    const struct variant *variant = table(index);
    struct settings settings = {.index = index};
    for (size_t i = 0; i < variant->n_params; i++)
        settings.values[i] = variant->params[i].fallback;
    return settings;
}

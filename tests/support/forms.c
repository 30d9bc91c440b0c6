#include "tests/support/forms.h"

#include "tests/support/expect.h"

const struct form *form_of(const char *const *parts)
{
    struct form *form = keep(calloc(1, sizeof *form));
    for (; *parts; parts++) {
        const char *value = strchr(*parts, '=') + 1;
        const char *name = format("%.*s", (int)(value - 1 - *parts), *parts);
        assert_int_equal(form_add(form, name, value, strlen(value), &(struct error){0}), ERR_NONE);
    }
    return form;
}

struct table *table_of(const char *text)
{
    struct table *table = NULL;
    struct error err;
    if (table_read_memory(&(struct read_request){0}, text, strlen(text), NULL, &table, &err))
        fail_msg("%s", err.message);
    return table;
}

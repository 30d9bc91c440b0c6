#include "core/features/census.h"

#include <math.h>

enum error_code census_take(struct census *census, const struct binding *binding, const char *field,
                            struct error *err)
{
    size_t rows = table_rows(binding->table);
    *census = (struct census){0};
    for (size_t b = 0; b * BLOCK_ROWS < rows; b++) {
        struct labels labels;
        struct row_block block = block_at(b, rows);
        binding_labels(binding, block, &labels);
        for (size_t i = 0; i < block.count; i++) {
            if (isnan(labels.target[i]))
                continue;
            if (census->kept++ == 0)
                census->first_target = labels.target[i];
            census->varied |= labels.target[i] != census->first_target;
        }
    }
    if (census->kept)
        return ERR_NONE;
    const char *target = binding->encoding->target.name;
    error_set(err, ERR_INVALID, field, "no row has %s for the target \"%.64s\"%s",
              encoding_classes(binding->encoding) ? "a known class" : "a number", target,
              binding->weight == NO_COLUMN ? "" : " and a weight above 0");
    return error_locate(err, 0, target);
}

void notice_dropped(const struct binding *binding, size_t kept, struct notices *notices)
{
    size_t rows = table_rows(binding->table);
    if (kept < rows)
        notices_add(notices, "rows_dropped", binding->encoding->target.name,
                    "%zu of %zu rows dropped: the target \"%.64s\" is blank or unusable%s",
                    rows - kept, rows, binding->encoding->target.name,
                    binding->weight == NO_COLUMN ? "" : ", or the weight is blank or 0");
}

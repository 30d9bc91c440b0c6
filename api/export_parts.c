#include "api/export_parts.h"

#include "api/prediction_rows.h"
#include "api/write.h"

void write_classes(const struct encoding *encoding, struct bytes *out)
{
    if (encoding_classes(encoding))
        write_json_classes(&encoding->target, out);
    else
        write_text(out, "[]");
}

void write_input_name(const struct encoding *encoding, size_t input, struct bytes *scratch,
                      struct bytes *out)
{
    scratch->size = 0;
    encoding_input_name(encoding, input, scratch);
    write_json_string(out, scratch->failed ? "" : scratch->data);
    out->failed |= scratch->failed;
}

void write_input_names(const struct encoding *encoding, struct bytes *out)
{
    struct bytes scratch = {0};
    for (size_t i = 0; i < encoding->n_dense + encoding->n_sparse; i++) {
        write_text(out, i ? "," : "[");
        write_input_name(encoding, i, &scratch, out);
    }
    write_text(out, "]");
    bytes_free(&scratch);
}

static void write_scalings(const struct encoding *encoding, bool centres, struct bytes *out)
{
    for (size_t i = 0; i < encoding->n_dense + encoding->n_sparse; i++) {
        struct scaling scaling = encoding_input_scaling(encoding, i);
        write_text(out, i ? "," : "[");
        write_double(out, centres ? scaling.centre : scaling.factor, "null");
    }
    write_text(out, "]");
}

void write_input_centres(const struct encoding *encoding, struct bytes *out)
{
    write_scalings(encoding, true, out);
}

void write_input_factors(const struct encoding *encoding, struct bytes *out)
{
    write_scalings(encoding, false, out);
}

/* A whole model as ONNX: raw columns in, predictions or probabilities out. */
#include "api/export_parts.h"

#include "api/onnx/network.h"
#include "api/write.h"

static tensor answer(struct graph *graph, const struct encoding *encoding, tensor outputs)
{
    const size_t classes = encoding_classes(encoding);
    if (classes > 2)
        return APPLY(graph, "Softmax", outputs);
    if (classes == 2) {
        /* One logit for two classes is a softmax whose first logit is 0. */
        tensor spread = graph_constant(graph, TENSOR_FLOAT, DIMS(2), (float[]){0, 1});
        return APPLY(graph, "Softmax", APPLY(graph, "Mul", outputs, spread));
    }
    /* A float would lose the differences within a target that is far from zero. */
    tensor wide = graph_cast(graph, outputs, TENSOR_DOUBLE);
    wide = APPLY(graph, "Mul", wide, graph_double(graph, encoding->target.deviation));
    return APPLY(graph, "Add", wide, graph_double(graph, encoding->target.centre));
}

/* Inputs and outputs share their names, so the output gives way to a column. */
static void name_output(const struct encoding *encoding, struct bytes *name)
{
    bytes_printf(name, "%s", encoding_classes(encoding) ? "probabilities" : "predictions");
    while (!name->failed && vocabulary_find(&encoding->names, name->data) != NOT_FOUND)
        bytes_printf(name, "_");
}

static void write_dates(const struct encoding *encoding, struct bytes *out)
{
    write_text(out, "[");
    for (size_t i = 0, dates = 0; i < encoding->names.count; i++) {
        if (encoding->columns[i].type == COLUMN_DATE) {
            write_text(out, dates++ ? "," : "");
            write_json_string(out, vocabulary_name(&encoding->names, i));
        }
    }
    write_text(out, "]");
}

enum error_code export_onnx(const char *job, const struct model *model, struct bytes *out,
                            struct error *err)
{
    const struct encoding *encoding = model_encoding(model);
    struct bytes classes = {0}, dates = {0}, name = {0};
    write_classes(model, &classes);
    bytes_put(&classes, "", 1);
    write_dates(encoding, &dates);
    bytes_put(&dates, "", 1);
    name_output(encoding, &name);
    enum error_code code =
        classes.failed || dates.failed || name.failed ? error_no_memory(err) : ERR_NONE;
    if (!code) {
        const struct graph_note notes[] = {{"job", job},
                                           {"target", encoding->target.name},
                                           {"classes", classes.data},
                                           {"dates", dates.data}};
        struct graph graph = graph_begin(notes, out);
        tensor outputs = graph_members(&graph, model, graph_encode(&graph, encoding));
        const size_t width = encoding_classes(encoding);
        code = graph_end(&graph, answer(&graph, encoding, outputs), name.data,
                         width ? TENSOR_FLOAT : TENSOR_DOUBLE, size_max(width, 1), err);
    }
    bytes_free(&classes);
    bytes_free(&dates);
    bytes_free(&name);
    return code;
}

/*
 * Protobuf joins the lists of messages that follow one another. So each node and each tensor is
 * packed at once, as a graph of its own, and no tree of messages is ever held.
 */
#include "api/onnx/graph.h"

#include <onnx.pb-c.h>
#include <stdlib.h>
#include <string.h>

enum { IR_VERSION = 8, STANDARD_OPSET = 17, ML_OPSET = 2 };
#define ML_DOMAIN "ai.onnx.ml"

/* The graph is the model's field 7. Its length comes first, and is filled in at the end. */
enum { GRAPH_TAG = 7 << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED, LENGTH_BYTES = 5 };

static void put_message(struct bytes *out, const ProtobufCMessage *message)
{
    uint8_t *room = bytes_extend(out, protobuf_c_message_get_packed_size(message));
    if (room)
        protobuf_c_message_pack(message, room);
}

static char *name_of(const struct graph *graph, tensor of)
{
    return graph->names.failed ? "" : graph->names.data + of;
}

static tensor add_name(struct graph *graph, const char *name)
{
    tensor added = graph->names.size;
    bytes_put(&graph->names, name, strlen(name) + 1);
    return added;
}

/* It ends in a space, as no column's name does. */
static tensor make_name(struct graph *graph, const char *kind)
{
    char name[64];
    text_format(name, sizeof name, "%s_%zu ", kind, graph->count++);
    return add_name(graph, name);
}

struct graph graph_begin(const struct graph_note notes[GRAPH_NOTES], struct bytes *out)
{
    Onnx__OperatorSetIdProto standard = ONNX__OPERATOR_SET_ID_PROTO__INIT;
    standard.domain = "";
    standard.has_version = true;
    standard.version = STANDARD_OPSET;
    Onnx__OperatorSetIdProto ml = standard;
    ml.domain = ML_DOMAIN;
    ml.version = ML_OPSET;
    Onnx__StringStringEntryProto entries[GRAPH_NOTES], *listed[GRAPH_NOTES];
    for (size_t i = 0; i < GRAPH_NOTES; i++) {
        onnx__string_string_entry_proto__init(listed[i] = &entries[i]);
        entries[i].key = (char *)notes[i].key;
        entries[i].value = (char *)notes[i].value;
    }
    Onnx__ModelProto model = ONNX__MODEL_PROTO__INIT;
    model.has_ir_version = true;
    model.ir_version = IR_VERSION;
    model.producer_name = "descentd";
    model.producer_version = DESCENT_VERSION;
    model.n_opset_import = 2;
    model.opset_import = (Onnx__OperatorSetIdProto *[]){&standard, &ml};
    model.n_metadata_props = GRAPH_NOTES;
    model.metadata_props = listed;
    put_message(out, &model.base);
    bytes_put(out, (uint8_t[1 + LENGTH_BYTES]){GRAPH_TAG}, 1 + LENGTH_BYTES);

    struct graph graph = {.out = out, .start = out->size};
    add_name(&graph, ""); /* NO_TENSOR's */
    Onnx__GraphProto part = ONNX__GRAPH_PROTO__INIT;
    part.name = "model";
    put_message(out, &part.base);
    return graph;
}

static void declare(struct graph *graph, tensor declared, enum tensor_type type, size_t width,
                    bool is_input)
{
    Onnx__TensorShapeProto__Dimension rows = ONNX__TENSOR_SHAPE_PROTO__DIMENSION__INIT;
    Onnx__TensorShapeProto__Dimension columns = rows;
    rows.value_case = ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM;
    rows.dim_param = "N";
    columns.value_case = ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE;
    columns.dim_value = (int64_t)width;
    Onnx__TensorShapeProto shape = ONNX__TENSOR_SHAPE_PROTO__INIT;
    shape.n_dim = 2;
    shape.dim = (Onnx__TensorShapeProto__Dimension *[]){&rows, &columns};
    Onnx__TypeProto__Tensor of_tensor = ONNX__TYPE_PROTO__TENSOR__INIT;
    of_tensor.has_elem_type = true;
    of_tensor.elem_type = type;
    of_tensor.shape = &shape;
    Onnx__TypeProto kind = ONNX__TYPE_PROTO__INIT;
    kind.value_case = ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE;
    kind.tensor_type = &of_tensor;
    Onnx__ValueInfoProto info = ONNX__VALUE_INFO_PROTO__INIT;
    info.name = name_of(graph, declared);
    info.type = &kind;
    Onnx__GraphProto part = ONNX__GRAPH_PROTO__INIT;
    part.n_input = is_input;
    part.n_output = !is_input;
    part.input = part.output = (Onnx__ValueInfoProto *[]){&info};
    put_message(graph->out, &part.base);
}

/* `node` lacks only its inputs and its output. */
static tensor put_node(struct graph *graph, Onnx__NodeProto node, const tensor *inputs,
                       size_t count, tensor output)
{
    node.input = graph_scratch(graph, count, sizeof *node.input);
    if (!node.input)
        return output;
    for (; node.n_input < count; node.n_input++)
        node.input[node.n_input] = name_of(graph, inputs[node.n_input]);
    node.n_output = 1;
    node.output = (char *[]){name_of(graph, output)};
    Onnx__GraphProto part = ONNX__GRAPH_PROTO__INIT;
    part.n_node = 1;
    part.node = (Onnx__NodeProto *[]){&node};
    put_message(graph->out, &part.base);
    free(node.input);
    return output;
}

enum error_code graph_end(struct graph *graph, tensor result, const char *name,
                          enum tensor_type type, size_t width, struct error *err)
{
    Onnx__NodeProto node = ONNX__NODE_PROTO__INIT;
    node.op_type = "Identity";
    declare(graph, put_node(graph, node, &result, 1, add_name(graph, name)), type, width, false);
    struct bytes *out = graph->out;
    out->failed |= graph->names.failed;
    bytes_free(&graph->names);
    if (out->failed)
        return error_no_memory(err);
    if (out->size > INT32_MAX)
        return error_set(err, ERR_INVALID, "format",
                         "an ONNX file holds at most 2 GiB, and this model is larger; ask for "
                         "format=safetensors");
    /* Seven bits to a byte, whose eighth says that more follow. */
    size_t length = out->size - graph->start;
    for (size_t left = LENGTH_BYTES; left > 0; left--, length >>= 7)
        out->data[graph->start - left] = (char)((length & 0x7f) | (left > 1 ? 0x80 : 0));
    return ERR_NONE;
}

void *graph_scratch(struct graph *graph, size_t count, size_t size)
{
    void *scratch = calloc(count + 1, size);
    graph->out->failed |= !scratch;
    return scratch;
}

tensor graph_input(struct graph *graph, const char *name, enum tensor_type type)
{
    tensor input = add_name(graph, name);
    declare(graph, input, type, 1, true);
    return input;
}

tensor graph_constant(struct graph *graph, enum tensor_type type, struct dims dims,
                      const void *values)
{
    tensor named = make_name(graph, "constant");
    int64_t sizes[MAX_RANK];
    Onnx__TensorProto constant = ONNX__TENSOR_PROTO__INIT;
    constant.name = name_of(graph, named);
    constant.has_data_type = constant.has_raw_data = true;
    constant.data_type = type;
    constant.n_dims = dims.rank;
    constant.dims = sizes;
    constant.raw_data = (ProtobufCBinaryData){type == TENSOR_FLOAT ? 4 : 8, (uint8_t *)values};
    for (size_t i = 0; i < dims.rank; i++) {
        sizes[i] = (int64_t)dims.sizes[i];
        constant.raw_data.len *= dims.sizes[i];
    }
    Onnx__GraphProto part = ONNX__GRAPH_PROTO__INIT;
    part.n_initializer = 1;
    part.initializer = (Onnx__TensorProto *[]){&constant};
    /* After a failure `values` may be NULL. */
    if (!graph->out->failed)
        put_message(graph->out, &part.base);
    return named;
}

tensor graph_float(struct graph *graph, float value)
{
    return graph_constant(graph, TENSOR_FLOAT, (struct dims){0}, &value);
}

tensor graph_double(struct graph *graph, double value)
{
    return graph_constant(graph, TENSOR_DOUBLE, (struct dims){0}, &value);
}

static Onnx__AttributeProto attribute_of(const char *name, Onnx__AttributeProto__AttributeType type)
{
    Onnx__AttributeProto attribute = ONNX__ATTRIBUTE_PROTO__INIT;
    attribute.name = (char *)name;
    attribute.has_type = true;
    attribute.type = type;
    return attribute;
}

static Onnx__AttributeProto whole_attribute(const char *name, int64_t value)
{
    Onnx__AttributeProto attribute = attribute_of(name, ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INT);
    attribute.has_i = true;
    attribute.i = value;
    return attribute;
}

tensor graph_apply(struct graph *graph, struct operation operation, const tensor *inputs,
                   size_t count)
{
    Onnx__AttributeProto attribute = whole_attribute(operation.attribute, operation.value);
    Onnx__NodeProto node = ONNX__NODE_PROTO__INIT;
    node.op_type = (char *)operation.name;
    node.n_attribute = operation.attribute != NULL;
    node.attribute = (Onnx__AttributeProto *[]){&attribute};
    return put_node(graph, node, inputs, count, make_name(graph, operation.name));
}

tensor graph_cast(struct graph *graph, tensor values, enum tensor_type type)
{
    return APPLY_WITH(graph, "Cast", "to", type, values);
}

tensor graph_clip(struct graph *graph, tensor values, float low, float high)
{
    return APPLY(graph, "Clip", values, graph_float(graph, low), graph_float(graph, high));
}

tensor graph_join(struct graph *graph, tensor *tensors, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; tensors && i < count; i++)
        if (tensors[i] != NO_TENSOR)
            tensors[kept++] = tensors[i];
    if (kept < 2)
        return kept ? tensors[0] : NO_TENSOR;
    return graph_apply(graph, (struct operation){"Concat", "axis", 1}, tensors, kept);
}

tensor graph_columns(struct graph *graph, tensor matrix, const int64_t *columns, size_t count)
{
    return APPLY_WITH(graph, "Gather", "axis", 1, matrix,
                      graph_constant(graph, TENSOR_INT64, DIMS(count), columns));
}

tensor graph_look_up(struct graph *graph, tensor texts, const struct vocabulary *known,
                     const int64_t *numbers, int64_t otherwise)
{
    Onnx__AttributeProto keys =
        attribute_of("keys_strings", ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__STRINGS);
    keys.strings = graph_scratch(graph, known->count, sizeof *keys.strings);
    for (; keys.strings && keys.n_strings < known->count; keys.n_strings++) {
        const char *text = vocabulary_name(known, keys.n_strings);
        keys.strings[keys.n_strings] = (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
    }
    Onnx__AttributeProto values =
        attribute_of("values_int64s", ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INTS);
    values.n_ints = known->count;
    values.ints = (int64_t *)numbers;
    Onnx__AttributeProto fallback = whole_attribute("default_int64", otherwise);
    Onnx__NodeProto node = ONNX__NODE_PROTO__INIT;
    node.op_type = "LabelEncoder";
    node.domain = ML_DOMAIN;
    node.n_attribute = 3;
    node.attribute = (Onnx__AttributeProto *[]){&keys, &values, &fallback};
    tensor found = put_node(graph, node, &texts, 1, make_name(graph, node.op_type));
    free(keys.strings);
    return found;
}

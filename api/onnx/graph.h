/* Writes an ONNX file an operation at a time. A failure sticks, and graph_end reports it. */
#ifndef DESCENT_API_ONNX_GRAPH_H
#define DESCENT_API_ONNX_GRAPH_H

#include "core/descent.h"

/* By their numbers in ONNX. */
enum tensor_type { TENSOR_FLOAT = 1, TENSOR_INT64 = 7, TENSOR_STRING = 8, TENSOR_DOUBLE = 11 };

/* A tensor in the graph. NO_TENSOR stands for one that a model does without. */
typedef size_t tensor;
#define NO_TENSOR ((tensor)0)

enum { MAX_RANK = 3 };

struct dims {
    size_t rank, sizes[MAX_RANK];
};
#define DIMS(...) ((struct dims){COUNT(((size_t[]){__VA_ARGS__})), {__VA_ARGS__}})

struct graph {
    struct bytes *out;
    size_t start;       /* of the graph in `out` */
    struct bytes names; /* a tensor is the place of its name */
    size_t count;
};

struct graph_note {
    const char *key, *value;
};
enum { GRAPH_NOTES = 4 };

struct graph graph_begin(const struct graph_note notes[GRAPH_NOTES], struct bytes *out);
/* `result`, of any number of rows by `width`, becomes the one output. */
enum error_code graph_end(struct graph *graph, tensor result, const char *name,
                          enum tensor_type type, size_t width, struct error *err);

/* Zeroed memory for the caller to free. NULL fails the graph. */
void *graph_scratch(struct graph *graph, size_t count, size_t size);

/* Any number of rows by one column. */
tensor graph_input(struct graph *graph, const char *name, enum tensor_type type);
tensor graph_constant(struct graph *graph, enum tensor_type type, struct dims dims,
                      const void *values);
tensor graph_float(struct graph *graph, float value);
tensor graph_double(struct graph *graph, double value);

/* An operator of the standard set, with at most one attribute, a whole number. */
struct operation {
    const char *name;
    const char *attribute;
    int64_t value;
};
tensor graph_apply(struct graph *graph, struct operation operation, const tensor *inputs,
                   size_t count);
#define APPLY_WITH(graph, name, attribute, value, ...)                                        \
    graph_apply((graph), (struct operation){name, attribute, value}, (tensor[]){__VA_ARGS__}, \
                COUNT(((tensor[]){__VA_ARGS__})))
#define APPLY(graph, name, ...) APPLY_WITH(graph, name, NULL, 0, __VA_ARGS__)

tensor graph_cast(struct graph *graph, tensor values, enum tensor_type type);
tensor graph_clip(struct graph *graph, tensor values, float low, float high);
/* Side by side, passing over each NO_TENSOR. It reorders `tensors`. */
tensor graph_join(struct graph *graph, tensor *tensors, size_t count);
tensor graph_columns(struct graph *graph, tensor matrix, const int64_t *columns, size_t count);
/* Each text's number, or `otherwise`. */
tensor graph_look_up(struct graph *graph, tensor texts, const struct vocabulary *known,
                     const int64_t *numbers, int64_t otherwise);

#endif

/* What the export formats share. Text goes straight to a buffer: a model may have a million inputs.
 */
#ifndef DESCENT_API_EXPORT_PARTS_H
#define DESCENT_API_EXPORT_PARTS_H

#include "core/descent.h"

typedef enum error_code export_writer(const char *job, const struct model *model, struct bytes *out,
                                      struct error *err);
export_writer export_json, export_safetensors, export_onnx;

/* A JSON array, empty for regression. */
void write_classes(const struct model *model, struct bytes *out);

/* `scratch` is the caller's, to reuse and free. */
void write_input_name(const struct encoding *encoding, size_t input, struct bytes *scratch,
                      struct bytes *out);

/* Each writes a JSON array with an item for each of the first layer's inputs. */
void write_input_names(const struct model *model, struct bytes *out);
void write_input_centres(const struct model *model, struct bytes *out);
void write_input_factors(const struct model *model, struct bytes *out);
void write_input_fills(const struct model *model, struct bytes *out);
void write_input_squashed(const struct model *model, struct bytes *out);

/* A JSON array of the places, among those inputs, of the numbers that are embedded. */
void write_embedded(const struct model *model, struct bytes *out);

#endif

#include "api/export.h"

#include "api/export_parts.h"

const char *const export_format_names[] = {"json", "safetensors", "onnx", NULL};

static const struct export_format formats[] = {
    {"json", "application/json", export_json},
    {"safetensors", "application/octet-stream", export_safetensors},
    {"onnx", "application/octet-stream", export_onnx},
};

_Static_assert(COUNT(formats) + 1 == COUNT(export_format_names), "a name for each format");

enum error_code export_format_read(const struct form *query, const struct export_format **format,
                                   struct error *err)
{
    static const char *const known[] = {"format", NULL};
    size_t index = 0;
    if (form_check_names(query, known, err) ||
        form_choice(query, "format", export_format_names, &index, err))
        return err->code;
    *format = &formats[index];
    return ERR_NONE;
}

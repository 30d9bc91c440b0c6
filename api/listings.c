#include "api/listings.h"

#include "api/job_schema.h"

__asm__(".pushsection .rodata\n"
        "openapi_outline:\n"
        ".incbin \"api/openapi.json\"\n"
        ".byte 0\n"
        ".popsection\n");
extern const char openapi_outline[] __attribute__((visibility("hidden")));

json_t *variants_json(variant_table *table)
{
    json_t *items = json_array();
    for (size_t i = 0; table(i); i++)
        items = json_with_item(items,
                               json_pack("{ss ss so}", "name", table(i)->name, "summary",
                                         table(i)->summary, "params", job_schema_params(table, i)));
    return json_pack("{so}", "data", items);
}

json_t *health_json(void)
{
    return json_pack("{ss ss}", "status", "ok", "version", DESCENT_VERSION);
}

static json_t *error_codes_json(void)
{
    json_t *codes = json_array();
    for (enum error_code code = ERR_NONE + 1; code < ERR_COUNT; code++)
        codes = json_with_item(codes, json_string(error_code_name(code)));
    return codes;
}

static json_t *read_options_json(const char *prefix)
{
    json_t *options = json_object();
    for (size_t i = 0; read_option_at(i); i++) {
        char name[64];
        text_format(name, sizeof name, "%s%s", prefix, read_option_at(i)->name);
        options = json_with(
            options, name,
            json_pack("{ss ss}", "type", "string", "description", read_option_at(i)->summary));
    }
    return options;
}

static json_t *with_keyword(json_t *schemas, const char *name, const char *keyword, json_t *value)
{
    return json_with(schemas, name, json_pack("{so}", keyword, value));
}

/* Any request may come on a connection past the cap. */
static bool add_too_many(json_t *paths)
{
    bool added = true;
    for (void *path = json_object_iter(paths); path; path = json_object_iter_next(paths, path)) {
        json_t *item = json_object_iter_value(path);
        for (void *at = json_object_iter(item); at; at = json_object_iter_next(item, at)) {
            json_t *responses = json_object_get(json_object_iter_value(at), "responses");
            added &= !responses || !json_object_set_new(
                                       responses, "429",
                                       json_pack("{ss}", "$ref", "#/components/responses/TooMany"));
        }
    }
    return added;
}

/* The file is an outline: what the tables define is merged into it here. */
json_t *openapi_json(void)
{
    json_t *schemas = json_pack("{so}", "JobRequest", job_schema_request());
    schemas = with_keyword(schemas, "JobConfig", "required", job_schema_names());
    schemas = with_keyword(schemas, "JobForm", "properties", job_schema_parts());
    schemas = with_keyword(schemas, "ReadOptions", "properties", read_options_json(""));
    schemas =
        with_keyword(schemas, "PrefixedReadOptions", "properties", read_options_json("data."));
    schemas = with_keyword(schemas, "ErrorCode", "enum", error_codes_json());
    json_t *generated = json_pack("{s{ss} s{so}}", "info", "version", DESCENT_VERSION, "components",
                                  "schemas", schemas);
    json_t *document = json_loads(openapi_outline, JSON_REJECT_DUPLICATES, NULL);
    bool merged = json_object_update_recursive(document, generated) == 0 &&
                  add_too_many(json_object_get(document, "paths"));
    json_decref(generated);
    if (merged)
        return document;
    json_decref(document);
    return NULL;
}

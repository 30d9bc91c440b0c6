/* What the service says of itself. */
#ifndef DESCENT_API_LISTINGS_H
#define DESCENT_API_LISTINGS_H

#include "api/json.h"

/* {"data": [{"name", "summary", "params"}]}, of optimizer_variant or schedule_variant. */
json_t *variants_json(variant_table *table);

/* {"status": "ok", "version"} */
json_t *health_json(void);

/* The OpenAPI document. */
json_t *openapi_json(void);

#endif

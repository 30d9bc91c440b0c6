/* What the service says of itself. */
#include "api/listings.h"
#include "server/routes/handlers.h"

static enum error_code reply_ok(struct request *request, json_t *json, struct error *err)
{
    if (!json)
        return error_no_memory(err);
    reply_json(request, 200, json);
    return ERR_NONE;
}

enum error_code health_get(struct request *request, struct error *err)
{
    return reply_ok(request, health_json(), err);
}

enum error_code openapi_get(struct request *request, struct error *err)
{
    return reply_ok(request, openapi_json(), err);
}

enum error_code optimizers_get(struct request *request, struct error *err)
{
    return reply_ok(request, variants_json(optimizer_variant), err);
}

enum error_code schedules_get(struct request *request, struct error *err)
{
    return reply_ok(request, variants_json(schedule_variant), err);
}

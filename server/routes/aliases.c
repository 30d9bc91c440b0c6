#include "api/alias.h"
#include "server/routes/handlers.h"

#include <stdlib.h>
#include <string.h>

enum error_code job_id_resolve(const struct request *request, char **name, struct error *err)
{
    const char *id = service_job_id(request->service, *name);
    if (id == *name)
        return ERR_NONE;
    char *copy = strdup(id);
    if (!copy)
        return error_no_memory(err);
    free(*name);
    *name = copy;
    return ERR_NONE;
}

static enum error_code read_body(struct request *request, struct error *err)
{
    return alias_read(&request->body, request->state, err);
}

static enum error_code store(struct request *request, struct error *err)
{
    (void)err;
    service_put_alias(request->service, request->id, request->state,
                      request_caller(request, answer_ok));
    return ERR_NONE;
}

enum error_code alias_put(struct request *request, struct error *err)
{
    if (!request_state(request, ALIAS_SIZE, NULL))
        return error_no_memory(err);
    request_offload(request, read_body, store);
    return ERR_NONE;
}

enum error_code alias_get(struct request *request, struct error *err)
{
    (void)err;
    service_get_alias(request->service, request->id, request_caller(request, answer_ok));
    return ERR_NONE;
}

enum error_code alias_delete(struct request *request, struct error *err)
{
    (void)err;
    service_delete_alias(request->service, request->id, request_caller(request, answer_no_content));
    return ERR_NONE;
}

enum error_code aliases_list(struct request *request, struct error *err)
{
    (void)err;
    service_list_aliases(request->service, &request->query, request_caller(request, answer_ok));
    return ERR_NONE;
}

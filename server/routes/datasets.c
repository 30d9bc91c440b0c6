#include "api/dataset.h"
#include "server/routes/handlers.h"

#include <stdlib.h>
#include <string.h>

enum error_code dataset_start_reading(struct request *request, const char *prefix, bool final,
                                      struct error *err)
{
    struct read_options options = {0};
    const char *name = NULL;
    enum error_code code = dataset_options_read(&request->query, prefix, &options, &name, err);
    if (!code && request->intake)
        code = intake_read(request->intake, &options, NULL, final, err);
    read_options_free(&options);
    return code;
}

/* Without a name, an upload that is read again keeps the one it had. */
static enum error_code set_name(struct upload *upload, const char *name, const char *file_name,
                                struct error *err)
{
    if (!name && !file_name)
        return ERR_NONE;
    free(upload->name);
    upload->renamed = name;
    upload->name = strdup(name ? name : file_name);
    return upload->name ? ERR_NONE : error_no_memory(err);
}

enum error_code dataset_take(struct request *request, const char *prefix, struct upload **upload,
                             struct error *err)
{
    struct read_options options = {0};
    const char *name = NULL;
    *upload = intake_take(request->intake);
    bool failed = dataset_options_read(&request->query, prefix, &options, &name, err) ||
                  set_name(*upload, name, request->file_name, err) ||
                  upload_finish(*upload, &options, err) ||
                  idempotency_mix(&request->once, (*upload)->id, ID_SIZE, err);
    read_options_free(&options);
    if (!failed)
        return ERR_NONE;
    upload_free(*upload);
    return err->code;
}

static enum error_code announce(struct request *request, const struct answer *answer,
                                struct error *err)
{
    (void)err;
    reply_location(request, "datasets", answer->id);
    reply_answer(request, answer->created ? 201 : 200, answer);
    return ERR_NONE;
}

static enum error_code store(struct request *request, struct error *err)
{
    struct upload *upload;
    if (dataset_take(request, "", &upload, err))
        return err->code;
    service_add_dataset(request->service, upload, request_caller(request, announce));
    return ERR_NONE;
}

static enum error_code read_again(struct request *request, const struct answer *answer,
                                  struct error *err)
{
    (void)err;
    intake_adopt(request->intake, answer->upload);
    request_finish_table(request, store);
    return ERR_NONE;
}

enum error_code dataset_prepare(struct request *request, struct error *err)
{
    return dataset_start_reading(request, "", !request->multipart, err);
}

enum error_code datasets_post(struct request *request, struct error *err)
{
    if (dataset_start_reading(request, "", true, err))
        return err->code;
    const char *from = form_get(&request->query, "from");
    if (!from) {
        request_finish_table(request, store);
        return ERR_NONE;
    }
    const struct bytes *sent = intake_memory(request->intake);
    if (!sent || sent->size)
        return error_set(err, ERR_INVALID, "from",
                         "from: this reads a stored dataset again, so send no table with it");
    service_reread_dataset(request->service, from, request_caller(request, read_again));
    return ERR_NONE;
}

enum error_code dataset_get(struct request *request, struct error *err)
{
    (void)err;
    service_get_dataset(request->service, request->id, request_caller(request, answer_ok));
    return ERR_NONE;
}

enum error_code dataset_delete(struct request *request, struct error *err)
{
    (void)err;
    service_delete_dataset(request->service, request->id,
                           request_caller(request, answer_no_content));
    return ERR_NONE;
}

enum error_code datasets_list(struct request *request, struct error *err)
{
    (void)err;
    service_list_datasets(request->service, &request->query, request_caller(request, answer_ok));
    return ERR_NONE;
}

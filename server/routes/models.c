/* A job's model as a download. */
#include "api/export.h"
#include "server/routes/handlers.h"

struct download {
    const struct export_format *format;
    struct model *model;
    struct bytes file;
};

static void release(void *state)
{
    struct download *download = state;
    model_release(download->model);
    bytes_free(&download->file);
}

static enum error_code write_file(struct request *request, struct error *err)
{
    struct download *download = request->state;
    return download->format->write(request->id, download->model, &download->file, err);
}

static enum error_code send_file(struct request *request, struct error *err)
{
    (void)err;
    struct download *download = request->state;
    char disposition[64 + MAX_ID_SIZE];
    text_format(disposition, sizeof disposition, "inline; filename=\"%s.%s\"", request->id,
                download->format->name);
    reply_header(request, "Content-Disposition", disposition);
    reply_bytes(request, 200, download->format->content_type, &download->file);
    return ERR_NONE;
}

static enum error_code with_model(struct request *request, const struct answer *answer,
                                  struct error *err)
{
    (void)err;
    struct download *download = request->state;
    download->model = model_retain(answer->model);
    request_offload(request, write_file, send_file);
    return ERR_NONE;
}

enum error_code model_get(struct request *request, struct error *err)
{
    struct download *download = request_state(request, sizeof *download, release);
    if (!download)
        return error_no_memory(err);
    if (export_format_read(&request->query, &download->format, err))
        return err->code;
    service_get_model(request->service, request->id, request_caller(request, with_model));
    return ERR_NONE;
}

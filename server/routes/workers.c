/* The list of workers, and the routes that they call. */
#include "server/cluster/cluster.h"
#include "server/routes/handlers.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BLOCK_BYTES = 1 << 20 };

enum error_code workers_list(struct request *request, struct error *err)
{
    (void)err;
    reply_json(request, 200, cluster_workers_json(request->setup->cluster));
    return ERR_NONE;
}

enum error_code worker_prepare(struct request *request, struct error *err)
{
    if (request->setup->cluster)
        return ERR_NONE;
    return error_set(err, ERR_WRONG_STATE, NULL,
                     "this daemon has no workers; start it with --nats");
}

enum error_code workers_post(struct request *request, struct error *err)
{
    json_t *json;
    if (json_read(request->body.data, request->body.size, &json, err))
        return err->code;
    struct worker_info worker;
    enum error_code code = worker_info_read(json, &worker, err);
    json_decref(json);
    if (!code)
        reply_json(request, 200, cluster_greet(request->setup->cluster, &worker));
    return code;
}

enum error_code claim_post(struct request *request, struct error *err)
{
    json_t *json;
    if (json_read(request->body.data, request->body.size, &json, err))
        return err->code;
    struct bid bid;
    enum error_code code = bid_read(json, &bid, err);
    json_decref(json);
    if (code)
        return code;
    if (strcmp(bid.offer.job, request->id) != 0)
        return error_set(err, ERR_INVALID, "job", "the offer is for job %s", bid.offer.job);
    cluster_claim(request->setup->cluster, &bid, request_caller(request, answer_ok));
    return ERR_NONE;
}

struct delivery {
    struct fence fence;
    struct bulletin bulletin;
};

static void release_delivery(void *state)
{
    bulletin_clear(&((struct delivery *)state)->bulletin);
}

/* The fence is in the query too, so that a late worker is spared the upload. */
enum error_code bulletin_prepare(struct request *request, struct error *err)
{
    if (worker_prepare(request, err))
        return err->code;
    const char *offer = form_get(&request->query, "offer");
    const char *attempt = form_get(&request->query, "attempt");
    if (!offer || !attempt || !form_get(&request->query, "sha256"))
        return error_set(err, ERR_MISSING_FIELD, NULL,
                         "a bulletin needs offer, attempt and sha256");
    struct delivery *delivery = request_state(request, sizeof *delivery, release_delivery);
    if (!delivery)
        return error_no_memory(err);
    struct fence *fence = &delivery->fence;
    fence->attempt = strtoull(attempt, NULL, 10);
    text_format(fence->offer.job, sizeof fence->offer.job, "%s", request->id);
    text_format(fence->offer.id, sizeof fence->offer.id, "%s", offer);
    return cluster_check_fence(request->setup->cluster, fence, err);
}

static enum error_code read_bulletin(struct request *request, struct error *err)
{
    struct delivery *delivery = request->state;
    struct digest digest;
    if (digest_of_bytes(&request->body, &digest, err))
        return err->code;
    if (strcmp(digest.text, form_get(&request->query, "sha256")) != 0)
        return error_set(err, ERR_UNREADABLE, "sha256", "the body does not have this hash");
    enum error_code code =
        bulletin_read(request->body.data, request->body.size, &delivery->bulletin, err);
    bytes_free(&request->body);
    if (code && code != ERR_NO_MEMORY)
        err->code = ERR_UNREADABLE;
    if (code)
        return err->code;
    if (!fence_equal(&delivery->bulletin.fence, &delivery->fence))
        return error_set(err, ERR_INVALID, "attempt", "the bulletin is of another attempt");
    return ERR_NONE;
}

static enum error_code deliver(struct request *request, struct error *err)
{
    struct delivery *delivery = request->state;
    struct directive directive;
    if (cluster_deliver(request->setup->cluster, &delivery->bulletin, &directive, err))
        return err->code;
    reply_json(request, 200, directive_json(&directive));
    return ERR_NONE;
}

enum error_code bulletin_post(struct request *request, struct error *err)
{
    (void)err;
    request_offload(request, read_bulletin, deliver);
    return ERR_NONE;
}

/* The pool reads a block while the one before it is sent. */
struct sending {
    char path[PATH_MAX];
    int file;
    bool opened, reading;
    struct bytes block;
    enum stream_state state;
};

static void release_sending(void *state)
{
    struct sending *sending = state;
    if (sending->opened)
        (void)close(sending->file);
    bytes_free(&sending->block);
}

static enum error_code read_block(struct request *request, struct error *err)
{
    (void)err;
    struct sending *sending = request->state;
    char *room = bytes_extend(&sending->block, BLOCK_BYTES);
    ssize_t size = room ? read(sending->file, room, BLOCK_BYTES) : -1;
    sending->block.size = size > 0 ? (size_t)size : 0;
    if (size <= 0)
        sending->state = size ? STREAM_BROKEN : STREAM_ENDED;
    return ERR_NONE;
}

static enum error_code block_read(struct request *request, struct error *err)
{
    (void)err;
    ((struct sending *)request->state)->reading = false;
    request_wake(request);
    return ERR_NONE;
}

static enum stream_state send_block(struct request *request, struct bytes *out)
{
    struct sending *sending = request->state;
    if (sending->reading)
        return STREAM_OPEN;
    if (sending->state != STREAM_OPEN)
        return sending->state;
    struct bytes emptied = *out;
    *out = sending->block;
    sending->block = emptied;
    sending->reading = true;
    request_offload(request, read_block, block_read);
    return STREAM_OPEN;
}

static enum error_code open_file(struct request *request, struct error *err)
{
    struct sending *sending = request->state;
    sending->file = open(sending->path, O_RDONLY | O_CLOEXEC);
    sending->opened = sending->file >= 0;
    if (sending->opened)
        return read_block(request, err);
    return errno == ENOENT ? error_set(err, ERR_NOT_FOUND, NULL, "the file is stored no longer")
                           : error_system(err, errno, "opening a stored file");
}

static enum error_code start_sending(struct request *request, struct error *err)
{
    (void)err;
    static const struct stream_source source = {.fill = send_block};
    reply_stream(request, "application/octet-stream", &source);
    return ERR_NONE;
}

enum error_code file_get(struct request *request, struct error *err)
{
    struct sending *sending = request_state(request, sizeof *sending, release_sending);
    if (!sending)
        return error_no_memory(err);
    if (cluster_find_file(request->setup->cluster, request->id, sending->path, err))
        return err->code;
    request_offload(request, open_file, start_sending);
    return ERR_NONE;
}

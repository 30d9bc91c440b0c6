/* When a stint tells the daemon what it has done, and by which way. */
#include "server/cluster/worker/state.h"

#include "server/log.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Gathered events are sent without delay from the first count, and hold the stint from the next. */
enum { PROMPT_EVENTS = 1000, LAG_EVENTS = 2000, MAX_MESSAGE_BYTES = 512 << 10 };

/* After the first, events are told this often, and progress alone less: each bulletin costs. */
static const double EVENT_SECONDS = 0.1, PROGRESS_SECONDS = 0.25;
/* Models are at least this far apart, and further if sending them would take more than this share.
 */
static const double MODEL_SECONDS = 0.25, MODEL_SHARE = 0.01;

enum error_code outbox_add_slice(struct stint *stint, struct error *err)
{
    struct outbox *outbox = &stint->outbox;
    struct engine *engine = &stint->engine;
    if (engine->slice.kept) {
        if (outbox->kept)
            model_release(outbox->kept);
        outbox->kept = model_retain(engine->slice.kept);
    }
    outbox->status = engine->slice.status;
    outbox->has_status = true;
    outbox->gathering.served += engine->served;
    outbox->gathering.checkpoint = engine->checkpoint;
    engine->checkpoint = (struct bytes){0};
    return bulletin_add(&outbox->gathering, &engine->slice, err);
}

/* A checkpoint goes with the status of its own slice, so none may follow before it has left. */
bool outbox_lags(const struct stint *stint)
{
    const struct outbox *outbox = &stint->outbox;
    return outbox->failing_since > 0 || outbox->gathering.n_events >= LAG_EVENTS ||
           outbox->gathering.checkpoint.size;
}

static enum error_code publish(struct stint *stint, struct error *err)
{
    const struct parcel *parcel = &stint->outbox.parcel;
    const struct fence *fence = &stint->arrival->grant.directive.fence;
    char id[ID_SIZE + 48];
    text_format(id, sizeof id, "%s.%" PRIu64 ".%" PRIu64, fence->offer.id, fence->attempt,
                parcel->number);
    return bus_publish(&stint->worker->porter.bus, CHANNEL_BULLETINS, NULL, id, &parcel->packed,
                       err);
}

static enum error_code post(struct stint *stint, struct error *err)
{
    struct parcel *parcel = &stint->outbox.parcel;
    const struct fence *fence = &stint->arrival->grant.directive.fence;
    struct digest digest;
    if (digest_of_bytes(&parcel->packed, &digest, err))
        return err->code;
    char path[256];
    text_format(path, sizeof path, "/v1/jobs/%s/bulletins?offer=%s&attempt=%" PRIu64 "&sha256=%s",
                fence->offer.job, fence->offer.id, fence->attempt, digest.text);
    json_t *answer = NULL;
    enum error_code code = client_post(stint->worker->client, path, &parcel->packed, &answer, err);
    if (!code)
        code = directive_read(answer, &parcel->answer, err);
    json_decref(answer);
    return code;
}

/* Events that NATS does not take go by HTTP as well, so that a job trains on through an outage. */
static void send_parcel(void *errand, struct error *err)
{
    struct parcel *parcel = errand;
    struct stint *stint = STINT_OF(parcel, outbox.parcel);
    double start = thread_seconds();
    if (!parcel->packed.size && bulletin_write(&parcel->bulletin, &parcel->packed, err)) {
        bytes_free(&parcel->packed);
        return;
    }
    bulletin_clear(&parcel->bulletin);
    struct error unsent;
    parcel->by_http =
        parcel->by_http || parcel->packed.size > MAX_MESSAGE_BYTES || publish(stint, &unsent);
    if (!parcel->by_http || !post(stint, err))
        bytes_free(&parcel->packed);
    parcel->seconds = thread_seconds() - start;
}

static void note_delivery(struct stint *stint)
{
    struct outbox *outbox = &stint->outbox;
    const struct parcel *parcel = &outbox->parcel;
    outbox->failing_since = 0;
    if (parcel->has_model)
        outbox->next_model_at =
            clock_seconds() + fmax(MODEL_SECONDS, parcel->seconds / MODEL_SHARE);
    if (parcel->has_checkpoint)
        tempo_checkpoint_saved(&stint->tempo, parcel->seconds);
    if (parcel->kind != BULLETIN_MORE)
        stint_drop(stint, LEASE_SPENT);
    else if (parcel->by_http)
        stint_direct(stint, &parcel->answer);
}

/* Sending it again would not help, so the daemon is told why in its place. */
static void give_up(struct stint *stint, const struct error *err)
{
    struct parcel *parcel = &stint->outbox.parcel;
    bulletin_clear(&parcel->bulletin);
    bytes_free(&parcel->packed);
    stint->outbox.failing_since = 0;
    stint_give_up(stint, err);
}

/* The word that it gives up is all that frees the job, so that is tried for as long as it takes. */
static bool has_failed_long(const struct stint *stint)
{
    const struct outbox *outbox = &stint->outbox;
    return outbox->failing_since > 0 && outbox->parcel.kind != BULLETIN_GIVEN_UP &&
           clock_seconds() - outbox->failing_since >
               PATIENCE_LEASES * stint->worker->porter.bus.lease;
}

static void note_failure(struct stint *stint, const struct error *err)
{
    struct outbox *outbox = &stint->outbox;
    const char *job = stint->directive.fence.offer.job;
    bool lasts =
        err->code == ERR_INVALID || err->code == ERR_TOO_LARGE || err->code == ERR_NO_MEMORY;
    if (err->code == ERR_WRONG_STATE || err->code == ERR_NOT_FOUND) {
        log_info("job %s is no longer this worker's", job);
        stint_drop(stint, LEASE_DROPPED);
    } else if (stint->worker->stopping || (lasts && outbox->parcel.kind == BULLETIN_GIVEN_UP)) {
        log_error("job %s could not be sent back: %s", job, err->message);
        stint_drop(stint, LEASE_RETURNED);
    } else if (lasts || (err->code == ERR_UNAVAILABLE && has_failed_long(stint))) {
        give_up(stint, err);
    } else {
        if (outbox->failing_since == 0) {
            log_error("job %s is held until the daemon answers: %s", job, err->message);
            outbox->failing_since = clock_seconds();
        }
        outbox->parcel.state = PARCEL_FAILED;
    }
}

static void parcel_sent(void *errand)
{
    struct parcel *parcel = errand;
    struct stint *stint = STINT_OF(parcel, outbox.parcel);
    parcel->state = PARCEL_IDLE;
    if (parcel->errand.error.code)
        note_failure(stint, &parcel->errand.error);
    else
        note_delivery(stint);
    stint_advance(stint);
}

static void start_sending(struct stint *stint)
{
    struct parcel *parcel = &stint->outbox.parcel;
    parcel->state = PARCEL_SENDING;
    errand_on_pool(stint->worker->loop, &parcel->errand, send_parcel, parcel_sent);
}

void outbox_retry(struct stint *stint)
{
    if (stint->outbox.parcel.state == PARCEL_FAILED && !stint->dropped)
        start_sending(stint);
}

/* What the daemon shows of the kept model is always true of the one that it predicts with. */
static struct bulletin take_gathered(struct stint *stint, bool with_model)
{
    struct outbox *outbox = &stint->outbox;
    struct bulletin bulletin = outbox->gathering;
    outbox->gathering = (struct bulletin){0};
    bulletin.advanced = outbox->has_status;
    bulletin.status = outbox->status;
    bulletin.best_epoch = outbox->status.best_epoch;
    if (outbox->kept && with_model) {
        bulletin.model = outbox->kept;
        outbox->kept = NULL;
        outbox->sent_origin =
            (struct model_origin){outbox->status.best_epoch, outbox->status.kept_metrics};
    } else if (outbox->kept) {
        bulletin.status.best_epoch = outbox->sent_origin.epoch;
        bulletin.status.kept_metrics = outbox->sent_origin.metrics;
    }
    return bulletin;
}

static void send_bulletin(struct stint *stint, struct bulletin bulletin, enum bulletin_kind kind)
{
    struct outbox *outbox = &stint->outbox;
    struct parcel *parcel = &outbox->parcel;
    bulletin.fence = stint->directive.fence;
    memcpy(bulletin.worker, stint->worker->porter.info.id, sizeof bulletin.worker);
    bulletin.number = ++parcel->number;
    parcel->kind = bulletin.kind = kind;
    parcel->has_model = bulletin.model;
    parcel->has_checkpoint = bulletin.checkpoint.size;
    parcel->by_http =
        parcel->has_model || parcel->has_checkpoint || kind != BULLETIN_MORE || !bulletin.advanced;
    parcel->bulletin = bulletin;
    outbox->sent_at = clock_seconds();
    start_sending(stint);
}

static bool is_due(const struct stint *stint, double waited)
{
    const struct bulletin *gathering = &stint->outbox.gathering;
    if (!gathering->advanced ||
        stint->outbox.parcel.number >= stint->directive.applied + BULLETIN_WINDOW)
        return false;
    if (gathering->checkpoint.size || gathering->n_events >= PROMPT_EVENTS || stint_is_held(stint))
        return true;
    bool is_first_model = stint->outbox.kept && stint->outbox.next_model_at == 0;
    return is_first_model || waited >= (gathering->n_events ? EVENT_SECONDS : PROGRESS_SECONDS);
}

/* A stint that has long been waiting sends an empty one, whose answer says if it is still wanted.
 */
void outbox_flush(struct stint *stint)
{
    struct outbox *outbox = &stint->outbox;
    if (outbox->parcel.state != PARCEL_IDLE || stint->dropped ||
        (stint_is_leaving(stint) && stint->phase != STINT_CLOSED))
        return;
    double now = clock_seconds(), waited = now - outbox->sent_at;
    if (stint->trouble.code) {
        send_bulletin(stint, (struct bulletin){.error = stint->trouble}, BULLETIN_GIVEN_UP);
    } else if (stint->phase == STINT_CLOSED) {
        send_bulletin(stint, take_gathered(stint, true), BULLETIN_LAST);
    } else if (is_due(stint, waited)) {
        bool with_model = now >= outbox->next_model_at || outbox->gathering.checkpoint.size ||
                          stint_is_held(stint);
        send_bulletin(stint, take_gathered(stint, with_model), BULLETIN_MORE);
    } else if (waited >= stint->worker->porter.bus.lease / 2) {
        send_bulletin(stint, (struct bulletin){0}, BULLETIN_MORE);
    }
}

void outbox_clear(struct outbox *outbox)
{
    bulletin_clear(&outbox->gathering);
    bulletin_clear(&outbox->parcel.bulletin);
    bytes_free(&outbox->parcel.packed);
    if (outbox->kept)
        model_release(outbox->kept);
}

/* A job's life on a worker. Its slices are the daemon's own; what they did goes in the outbox. */
#include "server/cluster/worker/state.h"

#include "api/sweep_id.h"
#include "server/log.h"

#include <inttypes.h>
#include <stdlib.h>

/* The trials of one sweep that are here. */
struct siblings {
    struct claim_group claims; /* first, so that either address gives the other */
    size_t count;
};

/* A trial that finds no room for that contends alone. */
static void join_siblings(struct stint *stint)
{
    const char *id = stint->engine.id;
    if (!id_is_trial(id))
        return;
    const struct stint *other = TAILQ_FIRST(&stint->worker->stints);
    while (other && !(other->claim.group && id_is_trial_of(other->engine.id, id)))
        other = TAILQ_NEXT(other, link);
    struct siblings *siblings =
        other ? (struct siblings *)other->claim.group : calloc(1, sizeof *siblings);
    if (!siblings)
        return;
    if (!siblings->count++)
        claim_group_init(&siblings->claims);
    stint->claim.group = &siblings->claims;
    stint->claim.rank = trial_number(id);
}

static void leave_siblings(struct stint *stint)
{
    struct siblings *siblings = (struct siblings *)stint->claim.group;
    if (siblings && --siblings->count == 0)
        free(siblings);
}

static struct file_name file_of(const struct stint *stint, enum input_role role)
{
    const struct stocked *file = stint->arrival->files[role];
    return file ? file->name : (struct file_name){0};
}

static void features_are_ready(struct sharer *sharer)
{
    stint_advance(STINT_OF(sharer, sharer));
}

static void set_up_engine(struct stint *stint)
{
    const struct grant *grant = &stint->arrival->grant;
    struct engine *engine = &stint->engine;
    bool has_latest = stint->arrival->files[INPUT_CHECKPOINT];
    engine->id = stint->directive.fence.offer.job;
    engine->config = &grant->request.config;
    engine->directory = &stint->worker->porter.stock.directory;
    engine->crew = stint->worker->crew;
    engine->checkpoint_file = file_of(stint, has_latest ? INPUT_CHECKPOINT : INPUT_FALLBACK);
    if (has_latest)
        engine->fallback_file = file_of(stint, INPUT_FALLBACK);
    engine->from_file = file_of(stint, INPUT_FROM);
    engine->events_stored = grant->events_stored;
    engine->clock_step = grant->clock_step;
    engine->inputs.validation_source = file_of(stint, INPUT_VALIDATION);
    engine->inputs.validation_options = grant->validation_options;
    (void)digest_to_bytes(&grant->inputs[INPUT_VALIDATION], engine->inputs.validation_digest);
}

void stint_give_up(struct stint *stint, const struct error *err)
{
    struct worker *worker = stint->worker;
    log_error("job %s is given up: %s", stint->engine.id, err->message);
    stint->trouble = *err;
    if (err->code != ERR_NOT_FOUND)
        worker->rests_until = clock_seconds() + worker->porter.bus.lease;
}

void stint_begin(struct worker *worker, struct arrival *arrival)
{
    struct stint *stint = calloc(1, sizeof *stint);
    if (!stint) {
        arrival_free(arrival, LEASE_DROPPED);
        worker_note_load(worker, true);
        return;
    }
    stint->worker = worker;
    stint->arrival = arrival;
    stint->directive = arrival->grant.directive;
    stint->claim.wanted = worker->scheduler.threads;
    stint->sharer = (struct sharer){.request = &arrival->grant.request, .wake = features_are_ready};
    stint->outbox.sent_at = clock_seconds();
    tempo_start(&stint->tempo, arrival->grant.after_crash);
    set_up_engine(stint);
    join_siblings(stint);
    log_info("job %s is claimed, attempt %" PRIu64, stint->engine.id,
             stint->directive.fence.attempt);
    if (arrival->errand.error.code && !worker->stopping)
        stint_give_up(stint, &arrival->errand.error);
    for (struct stint *other = TAILQ_FIRST(&worker->stints); other; other = TAILQ_NEXT(other, link))
        other->returning |= stint->directive.alone;
    TAILQ_INSERT_TAIL(&worker->stints, stint, link);
    worker_note_load(worker, true);
    stint_advance(stint);
}

void stint_drop(struct stint *stint, enum lease_end end)
{
    if (!stint->dropped)
        stint->lease_end = end;
    stint->dropped = true;
}

void stint_direct(struct stint *stint, const struct directive *directive)
{
    uint64_t applied = size_max(stint->directive.applied, directive->applied);
    if (directive->command == DIRECT_FORGET || directive->command == DIRECT_YIELD) {
        stint_drop(stint, directive->command == DIRECT_FORGET ? LEASE_SPENT : LEASE_DROPPED);
    } else if (directive->serial > stint->directive.serial) {
        stint->directive.command = directive->command;
        stint->directive.hold_at = directive->hold_at;
        stint->directive.alone = directive->alone;
        stint->directive.serial = directive->serial;
    }
    stint->directive.applied = applied;
}

bool stint_is_held(const struct stint *stint)
{
    return stint->outbox.status.held && stint->engine.hold_at == stint->directive.hold_at;
}

bool stint_is_leaving(const struct stint *stint)
{
    return stint->ended || stint->returning || stint->dropped || stint->trouble.code ||
           stint->directive.command == DIRECT_RETURN || stint->worker->stopping;
}

static void fail(struct stint *stint, const struct error *err)
{
    stint->outbox.gathering.error = *err;
    stint->ended = true;
}

static void opened(void *errand)
{
    struct stint *stint = STINT_OF(errand, engine.inputs.errand);
    const struct error *err = &stint->engine.inputs.errand.error;
    stint->phase = STINT_BETWEEN;
    if (err->code == ERR_IO || err->code == ERR_DISK_FULL)
        stint_give_up(stint, err);
    else if (err->code)
        fail(stint, err);
    else
        share_join(&stint->worker->shares, &stint->sharer);
    stint_advance(stint);
}

static void read_validation(void *errand, struct error *err)
{
    struct engine *engine = &STINT_OF(errand, engine.inputs.errand)->engine;
    inputs_read_validation(&engine->inputs, engine->directory, err);
}

static void table_opened(void *context, const struct answer *answer)
{
    struct stint *stint = context;
    struct inputs *inputs = &stint->engine.inputs;
    if (answer->error)
        inputs->errand.error = *answer->error;
    else
        inputs->source.table = table_retain(answer->table);
    if (!answer->error && inputs->validation_source.text[0])
        errand_on_pool(stint->worker->loop, &inputs->errand, read_validation, opened);
    else
        opened(&inputs->errand);
}

static void open_inputs(struct stint *stint)
{
    stint->phase = STINT_OPENING;
    cache_get(&stint->worker->tables, file_of(stint, INPUT_TABLE).text,
              (struct caller){table_opened, stint});
}

static void dispatch(struct worker *worker);

static void sliced(void *errand)
{
    struct engine *engine = errand;
    struct stint *stint = STINT_OF(engine, engine);
    struct worker *worker = stint->worker;
    struct error err;
    if (engine->errand.error.code)
        fail(stint, &engine->errand.error);
    if (engine->advanced) {
        stint->tempo.trained += engine->served;
        stint->claim.served += engine->served * engine->threads;
        stint->claim.wanted = engine->threads_wanted;
        stint->ended |= engine->slice.report != NULL;
        if (engine->take_checkpoint)
            tempo_checkpoint_taken(&stint->tempo, engine->checkpoint_seconds);
        if (outbox_add_slice(stint, &err))
            stint_give_up(stint, &err);
        share_offer(&stint->sharer, trainer_features(engine->trainer));
    }
    scheduler_remove(&worker->scheduler, &stint->claim);
    stint->phase = STINT_BETWEEN;
    stint_advance(stint);
    dispatch(worker);
}

static void dispatch(struct worker *worker)
{
    for (struct claim *claim; (claim = scheduler_next(&worker->scheduler));) {
        struct stint *stint = STINT_OF(claim, claim);
        struct engine *engine = &stint->engine;
        engine_set_terms(engine, &stint->sharer, &stint->tempo, claim->granted);
        engine->hold_at = stint->directive.hold_at;
        engine->take_checkpoint &=
            stint->outbox.parcel.state == PARCEL_IDLE && stint->outbox.status.fitted;
        stint->outbox.status.held = false;
        stint->phase = STINT_SLICING;
        errand_on_pool(worker->loop, &engine->errand, engine_slice, sliced);
    }
}

/* A checkpoint that cannot be made is left out: the one before it still serves. */
static void close_engine(void *errand, struct error *err)
{
    struct engine *engine = errand;
    struct bytes checkpoint = {0};
    if (engine->take_checkpoint && engine_last_checkpoint(engine, &checkpoint, err))
        bytes_free(&checkpoint);
    engine_clear(engine);
    engine->checkpoint = checkpoint;
}

static void closed(void *errand)
{
    struct engine *engine = errand;
    struct stint *stint = STINT_OF(engine, engine);
    bytes_free(&stint->outbox.gathering.checkpoint);
    stint->outbox.gathering.checkpoint = engine->checkpoint;
    engine->checkpoint = (struct bytes){0};
    stint->phase = STINT_CLOSED;
    stint_advance(stint);
}

static void close_stint(struct stint *stint)
{
    struct worker *worker = stint->worker;
    stint->phase = STINT_CLOSING;
    scheduler_remove(&worker->scheduler, &stint->claim);
    worker_keep_features(worker, &stint->sharer);
    share_leave(&stint->sharer);
    stint->engine.take_checkpoint =
        !stint->dropped && !stint->trouble.code && !stint->outbox.gathering.error.code;
    errand_on_pool(worker->loop, &stint->engine.errand, close_engine, closed);
}

static void release(void *errand, struct error *err)
{
    (void)err;
    struct stint *stint = STINT_OF(errand, engine.errand);
    outbox_clear(&stint->outbox);
    arrival_free(stint->arrival, stint->lease_end);
}

static void released(void *errand)
{
    struct stint *stint = STINT_OF(errand, engine.errand);
    struct worker *worker = stint->worker;
    TAILQ_REMOVE(&worker->stints, stint, link);
    leave_siblings(stint);
    free(stint);
    worker_note_load(worker, false);
}

static bool has_company(const struct stint *stint)
{
    return TAILQ_FIRST(&stint->worker->stints) != stint;
}

static void head_for_slice(struct stint *stint)
{
    if (stint->phase == STINT_ARRIVED) {
        if (!stint->directive.alone || !has_company(stint))
            open_inputs(stint);
    } else if (share_lets_run(&stint->sharer) && !stint_is_held(stint) && !outbox_lags(stint)) {
        scheduler_add(&stint->worker->scheduler, &stint->claim);
        dispatch(stint->worker);
    }
}

void stint_advance(struct stint *stint)
{
    if (stint->phase == STINT_ARRIVED || stint->phase == STINT_BETWEEN) {
        if (stint_is_leaving(stint))
            close_stint(stint);
        else
            head_for_slice(stint);
    } else if (stint->phase == STINT_CLOSED && stint->dropped &&
               stint->outbox.parcel.state != PARCEL_SENDING) {
        stint->phase = STINT_CLOSING;
        errand_on_pool(stint->worker->loop, &stint->engine.errand, release, released);
    }
    outbox_flush(stint);
    worker_note_load(stint->worker, false);
}

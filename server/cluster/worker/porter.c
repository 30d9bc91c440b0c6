#include "server/cluster/worker/porter.h"

#include "server/jobs/call.h"
#include "server/log.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { RENEWALS_PER_LEASE = 4, JOBS_PER_THREAD = 64 };

static const double RETRY_SECONDS = 0.25, MAX_PULL_SECONDS = 2;

/*
 * A worker with an idle thread always has a pull open, and so is served first. One that has been
 * full for a while glances at the queue, the less often the fuller it is, so that a short job does
 * not wait for long ones to end.
 */
static const double FULL_SECONDS = 0.25, GLANCE_SECONDS = 0.005, PAUSE_PER_JOB = 0.02,
                    MAX_PAUSE_SECONDS = 0.1;

struct note {
    struct errand errand;
    struct porter *porter;
    struct directive directive;
};

static void tell(void *errand)
{
    struct note *note = errand;
    const struct porter_listener *listener = &note->porter->listener;
    if (note->errand.error.code)
        listener->failed(listener->context, &note->errand.error);
    else
        listener->directed(listener->context, &note->directive);
    free(note);
}

static void post_note(struct porter *porter, struct note draft)
{
    struct note *note = malloc(sizeof *note);
    if (!note)
        return;
    *note = draft;
    note->porter = porter;
    mailbox_post(&porter->mailbox, &note->errand, tell);
}

/* Waits for `seconds`, or until `flag` is set. False if it is. */
static bool pause_unless(struct porter *porter, const bool *flag, double seconds)
{
    double until = clock_seconds() + seconds;
    pthread_mutex_lock(&porter->lock);
    while (!*flag && clock_seconds() < until)
        wait_for_change(&porter->changed, &porter->lock, until - clock_seconds());
    bool goes_on = !*flag;
    pthread_mutex_unlock(&porter->lock);
    return goes_on;
}

static double pull_seconds(const struct porter *porter)
{
    return fmin(porter->bus.lease / RENEWALS_PER_LEASE, MAX_PULL_SECONDS);
}

static json_t *json_of(natsMsg *message)
{
    return json_loadb(natsMsg_GetData(message), (size_t)natsMsg_GetDataLength(message), 0, NULL);
}

static enum error_code enrol(struct porter *porter, struct error *err)
{
    struct bytes description = {0};
    enum error_code code = json_to_text(worker_info_json(&porter->info), &description, err);
    if (!code)
        code = bus_enrol(&porter->bus, porter->info.id, &description, err);
    bytes_free(&description);
    return code;
}

static void receive_directive(struct porter *porter, natsMsg *message)
{
    struct note note = {0};
    struct error err;
    json_t *json = json_of(message);
    if (!directive_read(json, &note.directive, &err))
        post_note(porter, note);
    json_decref(json);
    (void)natsMsg_Ack(message, NULL);
    natsMsg_Destroy(message);
}

/*
 * JetStream removes the consumer of a worker that was cut off, so it is made again. One that cannot
 * reach the daemon falls silent here too, or it would keep its jobs for ever.
 */
static void *keep(void *context)
{
    struct porter *porter = context;
    double renewed_at = 0, enrolled_at = clock_seconds();
    struct note note = {0};
    for (bool failed = false;
         pause_unless(porter, &porter->closing, failed ? pull_seconds(porter) / 2 : 0);) {
        if (bus_is_closed(&porter->bus)) {
            error_set(&note.errand.error, ERR_UNAUTHORIZED, NULL,
                      "NATS has closed the connection for good; check the credentials");
            post_note(porter, note);
            break;
        }
        if (porter->cut_off) {
            failed = true;
            continue;
        }
        double now = clock_seconds();
        if (now - renewed_at >= pull_seconds(porter) / 2 && bus_is_connected(&porter->bus)) {
            leases_renew(&porter->leases);
            renewed_at = now;
        }
        if (failed || now - enrolled_at >= pull_seconds(porter)) {
            (void)enrol(porter, &note.errand.error);
            enrolled_at = now;
        }
        natsMsg *message = bus_fetch(porter->directives, pull_seconds(porter), &failed);
        if (message)
            receive_directive(porter, message);
    }
    nats_ReleaseThreadMemory();
    return NULL;
}

/* Takes `json`. */
static enum error_code call(struct porter *porter, const char *path, json_t *json, json_t **answer,
                            struct error *err)
{
    struct bytes body = {0};
    enum error_code code = json_to_text(json, &body, err);
    if (!code)
        code = client_post(porter->client, path, &body, answer, err);
    bytes_free(&body);
    return code;
}

/* It is repeated, because the daemon may come back as another version or with another lease. */
static enum error_code greet(struct porter *porter, struct error *err)
{
    json_t *answer = NULL;
    struct welcome welcome;
    enum error_code code =
        call(porter, "/v1/workers", worker_info_json(&porter->info), &answer, err);
    if (!code)
        code = welcome_read(answer, &welcome, err);
    json_decref(answer);
    porter->cut_off = code == ERR_UNAVAILABLE && pause_unless(porter, &porter->stopping, 0);
    if (code)
        return code;
    porter->greeted_at = clock_seconds();
    struct bus *bus = &porter->bus;
    if (!bus->cluster[0])
        memcpy(bus->cluster, welcome.cluster, sizeof bus->cluster);
    if (strcmp(bus->cluster, welcome.cluster) != 0)
        return error_set(err, ERR_WRONG_STATE, NULL,
                         "--server is now a daemon with another data directory; start the worker "
                         "again to join it");
    bus->lease = welcome.lease;
    return ERR_NONE;
}

static bool may_pass(enum error_code code)
{
    return code == ERR_UNAVAILABLE || code == ERR_TOO_MANY || code == ERR_NO_MEMORY;
}

/* Logs a passing failure, once, and waits. False if there is no point in trying again. */
static bool bear(struct porter *porter, const struct error *err)
{
    if (!may_pass(err->code) || !pause_unless(porter, &porter->stopping, 0))
        return false;
    if (porter->trouble != err->code)
        log_error("%s; trying again", err->message);
    porter->trouble = err->code;
    return pause_unless(porter, &porter->stopping, RETRY_SECONDS);
}

static enum error_code subscribe(struct porter *porter, const char *worker,
                                 natsSubscription **subscription, struct error *err)
{
    natsSubscription *made = *subscription;
    if (!made && bus_subscribe(&porter->bus, worker, &made, err))
        return err->code;
    pthread_mutex_lock(&porter->lock);
    *subscription = made;
    pthread_mutex_unlock(&porter->lock);
    return ERR_NONE;
}

static enum error_code join(struct porter *porter, struct error *err)
{
    if (greet(porter, err) || (bus_is_closed(&porter->bus) && bus_connect(&porter->bus, err)) ||
        enrol(porter, err) || subscribe(porter, porter->info.id, &porter->directives, err) ||
        subscribe(porter, NULL, &porter->offers, err))
        return err->code;
    int number = pthread_create(&porter->keeper, NULL, keep, porter);
    if (number)
        return error_system(err, number, "starting a thread");
    porter->has_keeper = true;
    porter->trouble = ERR_NONE;
    (void)printf("working as %s\n", porter->info.id);
    (void)fflush(stdout);
    return ERR_NONE;
}

void arrival_free(struct arrival *arrival, enum lease_end end)
{
    lease_end(&arrival->porter->leases, &arrival->lease, end);
    for (size_t i = 0; i < INPUT_COUNT; i++)
        if (arrival->files[i])
            arrival->files[i]->users--;
    grant_free(&arrival->grant);
    free(arrival);
}

static enum error_code claim(struct porter *porter, struct arrival *arrival, bool full,
                             struct error *err)
{
    struct bid bid = {.worker = porter->info, .full = full};
    json_t *offer = json_of(arrival->lease.message), *answer = NULL;
    jsMsgMetaData *about = NULL;
    bool readable = !offer_read(offer, &bid.offer, err) &&
                    natsMsg_GetMetaData(&about, arrival->lease.message) == NATS_OK;
    bid.deliveries = readable ? about->NumDelivered : 0;
    jsMsgMetaData_Destroy(about);
    json_decref(offer);
    if (!readable)
        return error_set(err, ERR_NOT_FOUND, NULL, "the offer is unreadable");
    char path[32 + ID_SIZE];
    text_format(path, sizeof path, "/v1/jobs/%s/claim", bid.offer.job);
    enum error_code code = call(porter, path, bid_json(&bid), &answer, err);
    if (!code)
        code = grant_read(answer, &arrival->grant, err);
    json_decref(answer);
    return code;
}

static void fetch_file(struct porter *porter, const struct digest *digest, struct stocked **file,
                       struct error *err)
{
    double until = INFINITY;
    while (stock_fetch(&porter->stock, porter->client, digest, file, err)) {
        until = fmin(until, clock_seconds() + PATIENCE_LEASES * porter->bus.lease);
        if (clock_seconds() > until || !bear(porter, err))
            return;
    }
}

/* A checkpoint only saves time, so the job goes on without one that the daemon cannot give. */
static void fetch_files(struct porter *porter, struct arrival *arrival)
{
    for (enum input_role role = 0; role < INPUT_COUNT; role++) {
        const struct digest *digest = &arrival->grant.inputs[role];
        struct error err = {0};
        if (digest->text[0])
            fetch_file(porter, digest, &arrival->files[role], &err);
        if (digest->text[0] && !arrival->files[role] && role < INPUT_CHECKPOINT) {
            arrival->errand.error = err;
            return;
        }
    }
}

static void hand_in(void *errand)
{
    struct arrival *arrival = errand;
    const struct porter_listener *listener = &arrival->porter->listener;
    listener->arrived(listener->context, arrival);
}

static enum error_code take_offer(struct porter *porter, natsMsg *message, bool full,
                                  struct error *err)
{
    struct arrival *arrival = calloc(1, sizeof *arrival);
    if (!arrival) {
        natsMsg_Destroy(message);
        return error_no_memory(err);
    }
    arrival->porter = porter;
    lease_begin(&porter->leases, &arrival->lease, message);
    enum error_code code = claim(porter, arrival, full, err);
    if (code) {
        arrival_free(arrival, code == ERR_NOT_FOUND   ? LEASE_SPENT
                              : code == ERR_TOO_LARGE ? LEASE_DEFERRED
                                                      : LEASE_RETURNED);
        if (code == ERR_TOO_LARGE)
            (void)pause_unless(porter, &porter->stopping, PAUSE_PER_JOB);
        return code == ERR_NOT_FOUND || code == ERR_TOO_LARGE || (full && code == ERR_TOO_MANY)
                   ? ERR_NONE
                   : code;
    }
    porter->trouble = ERR_NONE;
    fetch_files(porter, arrival);
    pthread_mutex_lock(&porter->lock);
    porter->arriving = true;
    pthread_mutex_unlock(&porter->lock);
    mailbox_post(&porter->mailbox, &arrival->errand, hand_in);
    return ERR_NONE;
}

enum appetite { WANTS_NONE, WANTS_ONE_MORE, WANTS_WORK };

/* It waits for a thread to be idle, but not for long. */
static enum appetite await_appetite(struct porter *porter, bool just_took)
{
    const struct load *load = &porter->load;
    const unsigned threads = porter->info.threads;
    double start = clock_seconds();
    enum appetite appetite = WANTS_NONE;
    pthread_mutex_lock(&porter->lock);
    for (double left = MAX_PAUSE_SECONDS; !porter->stopping && !appetite && left > 0;) {
        double pause = just_took ? PAUSE_PER_JOB * load->working / threads : MAX_PAUSE_SECONDS;
        double now = clock_seconds();
        bool open = !porter->arriving && !load->closed;
        left = start + (open ? fmin(pause, MAX_PAUSE_SECONDS) : MAX_PAUSE_SECONDS) - now;
        if (open && load->working < threads)
            appetite = WANTS_WORK;
        else if (left > 0)
            wait_for_change(&porter->changed, &porter->lock, left);
        else if (open && now - porter->full_since >= FULL_SECONDS &&
                 load->working < threads * JOBS_PER_THREAD)
            appetite = WANTS_ONE_MORE;
    }
    pthread_mutex_unlock(&porter->lock);
    return appetite;
}

static bool is_closed(struct porter *porter)
{
    pthread_mutex_lock(&porter->lock);
    bool closed = porter->load.closed;
    pthread_mutex_unlock(&porter->lock);
    return closed;
}

static enum error_code take_turn(struct porter *porter, bool *took, struct error *err)
{
    if (clock_seconds() - porter->greeted_at >= porter->bus.lease && greet(porter, err))
        return err->code;
    enum appetite appetite = await_appetite(porter, *took);
    *took = false;
    if (appetite == WANTS_NONE)
        return ERR_NONE;
    if (!bus_is_connected(&porter->bus))
        return error_set(err, ERR_UNAVAILABLE, NULL, "the connection to NATS is lost");
    bool failed, full = appetite == WANTS_ONE_MORE;
    natsMsg *message =
        bus_fetch(porter->offers, full ? GLANCE_SECONDS : pull_seconds(porter), &failed);
    if (failed)
        (void)pause_unless(porter, &porter->stopping, RETRY_SECONDS);
    /* Its pull was open already when it gave a job up, and this may be that very job. */
    if (message && is_closed(porter)) {
        (void)natsMsg_Nak(message, NULL);
        natsMsg_Destroy(message);
        return ERR_NONE;
    }
    *took = message;
    return message ? take_offer(porter, message, full, err) : ERR_NONE;
}

static void say_stopped(void *errand)
{
    const struct porter *porter = (void *)((char *)errand - offsetof(struct porter, farewell));
    if (porter->farewell.error.code)
        porter->listener.failed(porter->listener.context, &porter->farewell.error);
    porter->listener.stopped(porter->listener.context);
}

static void *take(void *context)
{
    struct porter *porter = context;
    struct error err;
    for (bool took = false; pause_unless(porter, &porter->stopping, 0);) {
        if ((porter->has_keeper ? take_turn(porter, &took, &err) : join(porter, &err)) &&
            !bear(porter, &err)) {
            if (!may_pass(err.code))
                porter->farewell.error = err;
            break;
        }
    }
    nats_ReleaseThreadMemory();
    mailbox_post(&porter->mailbox, &porter->farewell, say_stopped);
    return NULL;
}

enum error_code porter_open(struct porter *porter, uv_loop_t *loop, const struct flags *flags,
                            const char *token, struct error *err)
{
    porter->lock = porter->leases.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    porter->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    if (worker_info_make(&porter->info, flags->threads, flags->memory, err) ||
        stock_open(&porter->stock, flags->cache_dir, flags->cache_size, err) ||
        bus_prepare(&porter->bus, flags, porter->info.id, err) ||
        client_create(flags->server, token, flags->server_ca, &porter->client, err) ||
        mailbox_open(&porter->mailbox, loop, err))
        return err->code;
    porter->has_mailbox = true;
    int number = pthread_create(&porter->taker, NULL, take, porter);
    porter->has_taker = !number;
    return number ? error_system(err, number, "starting a thread") : ERR_NONE;
}

/* Ends the pull that a thread may be waiting in. */
static void interrupt(struct porter *porter, natsSubscription *const *subscription)
{
    pthread_mutex_lock(&porter->lock);
    natsSubscription *open = *subscription;
    pthread_mutex_unlock(&porter->lock);
    if (open)
        (void)natsSubscription_Unsubscribe(open);
}

static void interrupt_taker(void *errand, struct error *err)
{
    (void)err;
    struct porter *porter = (void *)((char *)errand - offsetof(struct porter, interruption));
    interrupt(porter, &porter->offers);
}

static void interrupted(void *errand)
{
    (void)errand;
}

static void raise_flag(struct porter *porter, bool *flag)
{
    pthread_mutex_lock(&porter->lock);
    *flag = true;
    pthread_mutex_unlock(&porter->lock);
    pthread_cond_broadcast(&porter->changed);
}

void porter_stop(struct porter *porter)
{
    raise_flag(porter, &porter->stopping);
    client_abort(porter->client);
    errand_on_pool(porter->mailbox.bell.loop, &porter->interruption, interrupt_taker, interrupted);
}

void porter_close(struct porter *porter)
{
    raise_flag(porter, &porter->closing);
    if (porter->has_taker)
        pthread_join(porter->taker, NULL);
    interrupt(porter, &porter->directives);
    if (porter->has_keeper)
        pthread_join(porter->keeper, NULL);
    bus_withdraw(&porter->bus, porter->info.id);
    natsSubscription_Destroy(porter->offers);
    natsSubscription_Destroy(porter->directives);
    bus_close(&porter->bus);
    client_free(porter->client);
    stock_close(&porter->stock);
    if (porter->has_mailbox)
        mailbox_close(&porter->mailbox, NULL);
}

void porter_note_load(struct porter *porter, struct load load, bool arrived)
{
    pthread_mutex_lock(&porter->lock);
    const struct load before = porter->load;
    if (before.working < porter->info.threads)
        porter->full_since = clock_seconds();
    porter->load = load;
    porter->arriving &= !arrived;
    pthread_mutex_unlock(&porter->lock);
    if (arrived || load.working < before.working || load.closed != before.closed)
        pthread_cond_broadcast(&porter->changed);
}

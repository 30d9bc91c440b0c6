/* A job on a worker: its offer, the claim, the bulletins that stand in for slices, and the end. */
#include "server/cluster/state.h"

#include "api/quantity.h"
#include "server/jobs/call.h"
#include "server/log.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* For this long, an offer is only for a worker with an idle thread. */
static const double RESERVED_SECONDS = 0.25;
/* A recalled worker has this long to answer, and more for the files that it must send. */
static const double RECALL_SECONDS = 2, RECALL_BYTES_PER_SECOND = 10e6;
/* In leases: how long a bulletin may be missing, and how long a job must run to clear its name. */
static const double GAP_LEASES = 2, PROBATION_LEASES = 6;

void posting_set_state(struct posting *posting, enum posting_state state)
{
    posting->state = state;
    posting->since = clock_seconds();
    placement_soon(posting->cluster);
}

void attempt_offer(struct posting *posting)
{
    struct offer *offer = &posting->directive.fence.offer;
    struct error err;
    memcpy(offer->job, posting->job->record.id, sizeof offer->job);
    if (id_random(offer->id, &err))
        return;
    posting->deliveries = 0;
    posting_set_state(posting, POSTING_OFFERED);
    relay_offer(posting->cluster->relay, offer);
}

static void refuse_claim(struct caller claimant, const char *job)
{
    struct error err;
    error_set(&err, ERR_NOT_FOUND, NULL, "job %s is not waiting under this offer", job);
    answer_error(claimant, &err);
}

static void free_bulletin(struct posting *posting, struct bulletin *bulletin)
{
    TAILQ_REMOVE(&posting->inbox, bulletin, link);
    bulletin_clear(bulletin);
    free(bulletin);
}

void attempt_clear(struct posting *posting)
{
    for (struct bulletin *each = TAILQ_FIRST(&posting->inbox), *next; each; each = next) {
        next = TAILQ_NEXT(each, link);
        free_bulletin(posting, each);
    }
    if (posting->member)
        LIST_REMOVE(posting, member_link);
    posting->member = NULL;
    posting->applied = 0;
    posting->gap_since = posting->recalled_at = 0;
}

/* From here on the fence stops whatever else its worker sends. */
static void end_attempt(struct posting *posting)
{
    if (posting->state == POSTING_GRANTING)
        refuse_claim(posting->claimant, posting->job->record.id);
    attempt_clear(posting);
    posting->job->record.worker[0] = '\0';
    posting_set_state(posting, POSTING_RESTING);
}

/* `worker` is empty if nothing that it does later can undo this. */
static void count_loss(struct posting *posting, const char *worker, const char *reason)
{
    struct job *job = posting->job;
    struct record *record = &job->record;
    posting->cluster->counts.lost++;
    log_error("job %s lost worker %s: %s", record->id, record->worker, reason);
    text_format(posting->blamed[record->workers_lost++ % MAX_LOST_WORKERS], WORKER_ID_SIZE, "%s",
                worker);
    journal_insist(job);
    if (record->workers_lost < MAX_LOST_WORKERS || job_status_is_final(job->outcome))
        return;
    struct error err;
    error_set(&err, ERR_WORKERS_LOST, NULL,
              "three workers were lost while they had this job, so it is not given to another. The "
              "last was %s: %s. See their logs; the job may need more memory than they have",
              record->worker, reason);
    job_fail(job, &err);
}

void attempt_lose(struct posting *posting)
{
    count_loss(posting, posting->member->info.id, "it died or was cut off");
    end_attempt(posting);
}

void attempts_pardon(struct cluster *cluster, const char *worker)
{
    for (struct posting *posting = TAILQ_FIRST(&cluster->postings); posting;
         posting = TAILQ_NEXT(posting, link)) {
        uint64_t *lost = &posting->job->record.workers_lost;
        for (size_t i = size_min(*lost, MAX_LOST_WORKERS); i-- > 0;) {
            if (strcmp(posting->blamed[i], worker) != 0)
                continue;
            *lost = size_min(*lost, MAX_LOST_WORKERS) - 1;
            memmove(posting->blamed[i], posting->blamed[*lost], WORKER_ID_SIZE);
        }
    }
}

/* Brings the directive up to date, and says whether its worker needs to hear of that. */
static bool revise(struct posting *posting)
{
    struct directive *directive = &posting->directive, before = *directive;
    directive->command = posting->recalled_at > 0 ? DIRECT_RETURN : DIRECT_TRAIN;
    directive->hold_at = trial_hold(posting->job);
    directive->alone = posting->job->record.workers_lost == MAX_LOST_WORKERS - 1;
    if (directive->command == before.command && directive->hold_at == before.hold_at &&
        directive->alone == before.alone && posting->applied < before.applied + BULLETIN_WINDOW / 2)
        return false;
    directive->applied = posting->applied;
    directive->serial++;
    return true;
}

static void tell(struct posting *posting)
{
    if (revise(posting))
        relay_direct(posting->cluster->relay, posting->member->info.id, &posting->directive);
}

static void dismiss(struct cluster *cluster, const char *worker, const struct fence *fence,
                    enum directive_command command)
{
    relay_direct(cluster->relay, worker,
                 &(struct directive){.fence = *fence, .command = command, .serial = INT64_MAX});
}

static void withdraw(struct posting *posting)
{
    if (posting->state == POSTING_LEASED)
        dismiss(posting->cluster, posting->member->info.id, &posting->directive.fence,
                DIRECT_FORGET);
    end_attempt(posting);
}

void attempt_recall(struct posting *posting)
{
    if (!posting->applied) {
        withdraw(posting);
        return;
    }
    if (posting->recalled_at == 0)
        posting->recalled_at = clock_seconds();
    tell(posting);
}

static struct posting *posting_of(struct service *service, const char *id)
{
    const struct job *job = job_find(service, id);
    return job ? job->posting : NULL;
}

/* A delivery that comes while another worker has the offer means that its lease ran out. */
static bool is_open_to(const struct posting *posting, const struct bid *bid)
{
    return posting && (posting->state == POSTING_OFFERED || posting_is_claimed(posting)) &&
           strcmp(posting->directive.fence.offer.id, bid->offer.id) == 0 &&
           bid->deliveries > posting->deliveries;
}

/* A trial that is held at a rung gives way, for it may be waiting for this very job. */
static void defer(struct posting *posting, const struct member *member)
{
    for (struct posting *other = LIST_FIRST(&member->postings); other;
         other = LIST_NEXT(other, member_link))
        if (other->applied && other->job->held)
            attempt_recall(other);
    uint64_t bytes = admission_bytes(&posting->job->record.request.config, true);
    if (posting->told_of_memory || bytes <= member->info.memory)
        return;
    posting->told_of_memory = true;
    job_notify(posting->job, "waiting_for_memory",
               "The job needs about %s, and the --memory of worker %s is %s. It waits for a worker "
               "with more.",
               size_text(bytes).text, member->info.id, size_text(member->info.memory).text);
    job_advance(posting->job);
}

void cluster_claim(struct cluster *cluster, const struct bid *bid, struct caller caller)
{
    attempts_pardon(cluster, bid->worker.id);
    struct posting *posting = posting_of(cluster->service, bid->offer.job);
    if (!is_open_to(posting, bid)) {
        refuse_claim(caller, bid->offer.job);
        return;
    }
    struct error err;
    struct member *member = roster_admit(cluster, &bid->worker);
    if (!member || (bid->full && posting->state == POSTING_OFFERED &&
                    clock_seconds() - posting->since < RESERVED_SECONDS)) {
        error_set(&err, ERR_TOO_MANY, NULL, "the job is kept for another worker; claim it later");
        answer_error(caller, &err);
        return;
    }
    if (!roster_has_memory(member, posting)) {
        defer(posting, member);
        error_set(&err, ERR_TOO_LARGE, NULL, "the worker's --memory has no room for the job");
        answer_error(caller, &err);
        return;
    }
    if (posting->member == member)
        end_attempt(posting);
    else if (posting->member)
        attempt_lose(posting);
    posting->member = member;
    LIST_INSERT_HEAD(&member->postings, posting, member_link);
    posting->deliveries = bid->deliveries;
    posting->claimant = caller;
    posting_set_state(posting, POSTING_GRANTING);
    job_advance(posting->job);
}

/* No bulletin is applied until the new attempt's number is stored. */
static void grant(struct posting *posting)
{
    struct job *job = posting->job;
    struct record *record = &job->record;
    const struct worker_info *worker = &posting->member->info;
    posting->cluster->counts.claims++;
    posting->directive =
        (struct directive){.fence = {posting->directive.fence.offer, ++record->claims}};
    memcpy(record->worker, worker->id, sizeof record->worker);
    training_begin(job, &worker->platform);
    if (record->status == JOB_QUEUED)
        journal_set_status(job, JOB_RUNNING);
    journal_insist(job);
    (void)revise(posting);
    posting_set_state(posting, POSTING_LEASED);
    const struct grant terms = {.directive = posting->directive,
                                .request = record->request,
                                .events_stored = job->engine.events_stored,
                                .clock_step = job->engine.clock_step,
                                .after_crash = record->attempts || record->workers_lost};
    shelf_grant(&posting->cluster->shelf, record, &terms, posting->claimant);
}

static struct posting *posting_within(struct service *service, const struct fence *fence)
{
    struct posting *posting = posting_of(service, fence->offer.job);
    return posting && posting->state == POSTING_LEASED &&
                   fence_equal(&posting->directive.fence, fence)
               ? posting
               : NULL;
}

void attempt_fail(struct service *service, const struct fence *fence, const struct error *error)
{
    struct posting *posting = posting_within(service, fence);
    if (!posting)
        return;
    job_fail(posting->job, error);
    end_attempt(posting);
    job_advance(posting->job);
}

enum error_code cluster_check_fence(struct cluster *cluster, const struct fence *fence,
                                    struct error *err)
{
    if (posting_within(cluster->service, fence))
        return ERR_NONE;
    cluster->counts.fenced++;
    return error_set(err, ERR_WRONG_STATE, NULL, "attempt %" PRIu64 " at job %s is over",
                     fence->attempt, fence->offer.job);
}

/* A repeat is passed over. Giving up waits for no other bulletin: the one before may never come. */
static enum error_code file_bulletin(struct posting *posting, struct bulletin *bulletin,
                                     struct error *err)
{
    if (bulletin->kind == BULLETIN_GIVEN_UP) {
        count_loss(posting, "", bulletin->error.message);
        end_attempt(posting);
        job_advance(posting->job);
        return ERR_NONE;
    }
    struct bulletin *before = TAILQ_LAST(&posting->inbox, bulletins);
    while (before && before->number > bulletin->number)
        before = TAILQ_PREV(before, bulletins, link);
    if (bulletin->number <= posting->applied || (before && before->number == bulletin->number))
        return ERR_NONE;
    struct bulletin *kept = malloc(sizeof *kept);
    if (!kept)
        return error_no_memory(err);
    *kept = *bulletin;
    *bulletin = (struct bulletin){0};
    if (before)
        TAILQ_INSERT_AFTER(&posting->inbox, before, kept, link);
    else
        TAILQ_INSERT_HEAD(&posting->inbox, kept, link);
    job_advance(posting->job);
    return ERR_NONE;
}

enum error_code cluster_deliver(struct cluster *cluster, struct bulletin *bulletin,
                                struct directive *directive, struct error *err)
{
    if (cluster_check_fence(cluster, &bulletin->fence, err))
        return err->code;
    struct posting *posting = posting_within(cluster->service, &bulletin->fence);
    cluster->counts.by_http++;
    if (file_bulletin(posting, bulletin, err))
        return err->code;
    *directive = posting->directive;
    directive->applied = posting->applied;
    return ERR_NONE;
}

void attempt_hear(void *context, struct bulletin *bulletin)
{
    struct cluster *cluster = context;
    const struct fence *fence = &bulletin->fence;
    struct posting *posting = posting_of(cluster->service, fence->offer.job);
    struct error err;
    cluster->counts.by_nats++;
    if (!cluster_check_fence(cluster, fence, &err)) {
        (void)file_bulletin(posting, bulletin, &err);
        return;
    }
    bool offer_lives = posting && posting_is_claimed(posting) &&
                       strcmp(posting->directive.fence.offer.id, fence->offer.id) == 0;
    dismiss(cluster, bulletin->worker, fence, offer_lives ? DIRECT_YIELD : DIRECT_FORGET);
}

/* The job takes it in as it would a slice of its own. */
static void apply(struct posting *posting, struct bulletin *bulletin)
{
    struct job *job = posting->job;
    struct engine *engine = &job->engine;
    bool was_held = job->held, has_checkpoint = bulletin->checkpoint.size;
    engine->errand.error = bulletin->error;
    engine->slice = bulletin_slice(bulletin);
    engine->advanced = bulletin->advanced && !engine_record_events(engine, &engine->errand.error);
    engine->served = bulletin->served;
    engine->threads = 1;
    engine->take_checkpoint = has_checkpoint && bulletin->kind == BULLETIN_MORE;
    bytes_free(&engine->checkpoint);
    engine->checkpoint = bulletin->checkpoint;
    bulletin->checkpoint = (struct bytes){0};
    training_absorb(job);
    engine->slice = (struct slice){0};
    if (bulletin->n_events)
        job->record.told_epoch = bulletin->best_epoch;
    if (has_checkpoint &&
        clock_seconds() - posting->since >= PROBATION_LEASES * posting->cluster->welcome.lease)
        job->record.workers_lost = 0;
    if (job->held != was_held)
        placement_soon(posting->cluster);
}

void attempt_collect(struct job *job)
{
    struct posting *posting = job->posting;
    struct bulletin *next = TAILQ_FIRST(&posting->inbox);
    while (next && next->number == posting->applied + 1 && !journal_lags(job) &&
           !(job->saving && next->checkpoint.size)) {
        apply(posting, next);
        posting->applied++;
        posting->gap_since = 0;
        if (next->kind == BULLETIN_LAST) {
            attempt_clear(posting);
            posting_set_state(posting, POSTING_RETURNED);
            return;
        }
        struct bulletin *applied = next;
        next = TAILQ_NEXT(next, link);
        free_bulletin(posting, applied);
    }
    if (next && next->number != posting->applied + 1 && posting->gap_since == 0)
        posting->gap_since = clock_seconds();
}

/* A daemon that stops waits for no worker: its jobs replay from their checkpoints. */
bool attempt_steer(struct job *job, bool resting)
{
    struct posting *posting = job->posting;
    if (resting && posting->state == POSTING_LEASED && !job->service->stopping)
        attempt_recall(posting);
    else if (resting && posting->state != POSTING_RETURNED)
        withdraw(posting);
    else if (posting->state == POSTING_GRANTING && !job->saving && journal_files_are_stored(job))
        grant(posting);
    else if (posting->state == POSTING_LEASED)
        tell(posting);
    return posting->state == POSTING_RESTING || posting->state == POSTING_RETURNED;
}

void attempt_check_time(struct posting *posting, double now)
{
    struct job *job = posting->job;
    double bytes = (double)(job->record.model.size + job->record.checkpoint.size);
    bool has_gap = posting->gap_since > 0 &&
                   now - posting->gap_since > GAP_LEASES * posting->cluster->welcome.lease;
    bool is_deaf = posting->recalled_at > 0 &&
                   now - posting->recalled_at > RECALL_SECONDS + bytes / RECALL_BYTES_PER_SECOND;
    if (!has_gap && !is_deaf)
        return;
    log_error("job %s is taken from worker %s: %s", job->record.id, job->record.worker,
              has_gap ? "some of its events never came" : "it did not send the job back in time");
    withdraw(posting);
    job_advance(job);
}

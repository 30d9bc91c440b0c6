#include "server/jobs/sweep.h"

static const struct search *search_of(const struct job *job)
{
    return &job->sweep->record.request.search;
}

static struct trial *place_of(const struct job *job)
{
    return &job->sweep->record.trials[trial_number(job->record.id)];
}

void trial_join(struct job *job, struct sweep *sweep)
{
    struct record *record = &job->record;
    size_t number = trial_number(record->id);
    job->sweep = sweep;
    job->claim.group = &sweep->claims;
    job->claim.rank = number;
    sweep->jobs[number] = job;
    sweep->n_jobs++;
    sweep_record_note(&sweep->record, record, job->shown);

    /* After a restart it comes back to the rung that it was last at, and is judged again. */
    size_t reached = record->trial.results.n_rungs;
    bool at_rung = reached && record->train.epoch <= search_of(job)->rungs[reached - 1];
    job->rungs_passed = reached - at_rung;
    /* One whose job could not be resolved was stored with its error. */
    if (record->error.code)
        job->outcome = JOB_FAILED;
}

uint64_t trial_hold(const struct job *job)
{
    if (!job->sweep || job->rungs_passed >= search_of(job)->n_rungs)
        return 0;
    uint64_t rung = search_of(job)->rungs[job->rungs_passed];
    return rung < job->record.request.config.epochs ? rung : 0;
}

/* A trial's score is the loss of the epoch that it keeps. */
static void note_epoch(struct job *job, const struct train_event *epoch, bool validates)
{
    struct trial_record *trial = &job->record.trial;
    struct trial *results = &trial->results;
    const struct search *search = search_of(job);
    double score = validates ? epoch->val_loss : epoch->loss;
    bool keeps_best = validates && job->record.request.config.keep == KEEP_BEST;
    if (isfinite(score) && (!keeps_best || score < results->score)) {
        results->score = score;
        trial->val_loss = epoch->val_loss;
        trial->loss = epoch->loss;
    }
    if (results->n_rungs < search->n_rungs && epoch->epoch >= search->rungs[results->n_rungs])
        results->at_rung[results->n_rungs++] = results->score;
}

/* Trials that only waited for their turn are not what killed the daemon. */
static void clear_suspicion(struct sweep *sweep)
{
    sweep->restored = false;
    for (size_t i = 0; i < sweep->record.count; i++)
        if (sweep->jobs[i])
            recovery_clear_suspicion(sweep->jobs[i]);
}

void trial_absorb(struct job *job, const struct slice *slice)
{
    if (!job->sweep)
        return;
    for (size_t i = 0; i < slice->n_events; i++)
        if (slice->events[i].type == TRAIN_EVENT_EPOCH)
            note_epoch(job, &slice->events[i], slice->status.validation_rows > 0);
    if (job->sweep->restored && slice->n_events)
        clear_suspicion(job->sweep);
    job->held = slice->status.held && job->record.trial.results.n_rungs > job->rungs_passed;
    job->has_news |= job->held || job->record.trial.results.n_rungs > place_of(job)->n_rungs;
}

void trial_report(struct job *job)
{
    if (!job->sweep)
        return;
    bool ends = job_status_is_final(job->outcome) && !place_of(job)->ended;
    if (!ends && !job->has_news)
        return;
    job->has_news = false;
    place_of(job)->ended |= ends;
    sweep_record_note(&job->sweep->record, &job->record, job->shown);
    sweep_advance(job->sweep);
}

void trial_stop(struct job *job, enum trial_fate fate)
{
    if (job_status_is_final(job->outcome) || job_status_is_final(job->record.status))
        return;
    job->outcome = JOB_CANCELLED;
    job->record.trial.fate = fate;
    place_of(job)->ended = true;
    job_advance(job);
}

void trial_judge(struct job *job)
{
    enum judgement judgement =
        search_judge(search_of(job), job->sweep->record.trials, trial_number(job->record.id));
    if (judgement == JUDGEMENT_PRUNE) {
        trial_stop(job, FATE_PRUNED);
    } else if (judgement == JUDGEMENT_KEEP) {
        job->held = false;
        job->rungs_passed++;
        job_advance(job);
    }
}

void trial_pass_on_features(struct job *job)
{
    struct sweep *sweep = job->sweep;
    if (!sweep || !share_features(&job->sharer) || sweep->sharer.share == job->sharer.share)
        return;
    share_leave(&sweep->sharer);
    job_request_free(&sweep->shared_for);
    json_t *json = job_request_json(&job->record.request);
    /* It joins only where the features are fitted, so it is never woken to fit them. */
    sweep->sharer = (struct sharer){.request = &sweep->shared_for};
    if (json && !job_request_from_json(json, &sweep->shared_for, &(struct error){0}))
        share_join_beside(&job->sharer, &sweep->sharer);
    json_decref(json);
}

void trial_retire(struct job *job)
{
    struct sweep *sweep = job->sweep;
    if (!sweep)
        return;
    sweep_record_note(&sweep->record, &job->record, job->shown);
    /* The disk's failure says nothing of the trial's settings, and would falsify the ranking. */
    enum error_code code = job->record.error.code;
    if (code == ERR_DISK_FULL || code == ERR_IO)
        error_set(&sweep->record.error, code, NULL, "trial %s failed: %s", job->record.id,
                  job->record.error.message);
    sweep->jobs[trial_number(job->record.id)] = NULL;
    sweep->n_jobs--;
    job->sweep = NULL;
    sweep_advance(sweep);
}

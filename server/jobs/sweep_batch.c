/* New trials. All that can be proposed at one time are resolved together and share a commit. */
#include "server/jobs/sweep.h"

#include <stdlib.h>

/* Failed writes, which take a few seconds, before the sweep fails. */
enum { PATIENCE = 10 };

static void drop_batch(struct sweep *sweep)
{
    for (size_t i = 0; i < sweep->n_batch; i++) {
        enrolment_free(&sweep->batch[i]);
        if (sweep->batch[i].job)
            job_free(sweep->batch[i].job);
    }
    free(sweep->batch);
    sweep->batch = NULL;
    sweep->n_batch = 0;
    sweep->phase = SWEEP_IDLE;
}

/* The trials that it has go on to their ends. */
static void give_up(struct sweep *sweep, const struct error *err)
{
    sweep->record.error = *err;
    drop_batch(sweep);
    sweep_advance(sweep);
}

static void stored(void *errand)
{
    struct sweep *sweep = errand;
    if (sweep->errand.error.code && sweep->failures == PATIENCE) {
        give_up(sweep, &sweep->errand.error);
        return;
    }
    if (sweep->errand.error.code) {
        drop_batch(sweep);
        sweep_stall(sweep);
        return;
    }
    size_t first = sweep->record.count;
    sweep->failures = 0;
    for (size_t i = 0; i < sweep->n_batch; i++) {
        struct job *job = sweep->batch[i].job;
        job->sweep = sweep;
        if (enrolment_announce(&sweep->batch[i], &sweep->record.error))
            continue;
        sweep->batch[i].job = NULL;
        trial_join(job, sweep);
    }
    size_t end = sweep->record.count;
    drop_batch(sweep);
    sweep_advance(sweep);
    for (size_t number = first; number < end; number++)
        if (sweep->jobs[number])
            job_advance(sweep->jobs[number]);
}

static void store_batch(void *errand, struct db *db)
{
    struct sweep *sweep = errand;
    for (size_t i = 0; i < sweep->n_batch; i++)
        enrolment_store(&sweep->batch[i], db);
}

static void prepared(void *errand)
{
    struct sweep *sweep = errand;
    if (sweep->errand.error.code)
        give_up(sweep, &sweep->errand.error);
    else
        store_write(sweep->service->store, &sweep->errand, store_batch, stored);
}

/* Values that are each right can be wrong together. Such a trial fails, and is only a bad score. */
static void prepare(void *errand, struct error *err)
{
    struct sweep *sweep = errand;
    const struct feature_source *source = &sweep->inputs.source;
    for (size_t i = 0; i < sweep->n_batch; i++) {
        struct job *job = sweep->batch[i].job;
        struct record *record = &job->record;
        struct error refusal;
        if (trial_request(&sweep->record.request, record->trial.results.point, &record->request,
                          &record->error, err))
            return;
        if (enrolment_resolve(sweep->service, &record->request, source, &record->notices,
                              &refusal) &&
            !record->error.code)
            record->error = refusal;
        job->engine.inputs.source = (struct feature_source){
            .table = table_retain(source->table),
            .validation = source->validation ? table_retain(source->validation) : NULL};
        if (enrolment_prepare(&sweep->batch[i], err))
            return;
    }
}

static void opened(void *context)
{
    struct sweep *sweep = context;
    if (sweep->inputs.errand.error.code)
        give_up(sweep, &sweep->inputs.errand.error);
    else
        errand_on_pool(sweep->service->loop, &sweep->errand, prepare, prepared);
}

/* Sets their points, and gives how many there are. */
static size_t propose(struct sweep_record *record)
{
    const struct search *search = &record->request.search;
    size_t under_way = 0, number = record->count;
    for (size_t i = 0; i < record->count; i++)
        under_way += !record->trials[i].ended;
    for (; number < search->trials && under_way < search->parallelism; number++, under_way++) {
        struct trial *trial = &record->trials[number];
        *trial = (struct trial){.score = INFINITY};
        if (!search_propose(search, record->trials, number, trial->point))
            break;
    }
    return number - record->count;
}

static bool fill_batch(struct sweep *sweep, size_t count)
{
    sweep->batch = calloc(count, sizeof *sweep->batch);
    for (; sweep->batch && sweep->n_batch < count; sweep->n_batch++) {
        size_t number = sweep->record.count + sweep->n_batch;
        struct job *job = job_create(sweep->service);
        if (!job)
            return false;
        trial_id(job->record.id, sweep->record.id.text, number);
        job->record.trial.results = sweep->record.trials[number];
        sweep->batch[sweep->n_batch].job = job;
    }
    return sweep->batch;
}

void sweep_enrol_trials(struct sweep *sweep)
{
    size_t count = propose(&sweep->record);
    struct error err;
    if (!count)
        return;
    sweep->phase = SWEEP_ENROLLING;
    if (!fill_batch(sweep, count)) {
        error_no_memory(&err);
        give_up(sweep, &err);
    } else if (sweep->inputs.source.table) {
        opened(sweep);
    } else {
        sweep_open(sweep, opened, sweep);
    }
}

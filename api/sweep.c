#include "api/sweep.h"

#include "api/problem.h"
#include "api/results.h"
#include "api/sweep_id.h"

enum { BRIEF_ROWS = 10 };

/* A damaged record has lost its point. */
static json_t *params_json(const struct sweep_view *sweep, size_t number)
{
    const struct trial_view *view = &sweep->views[number];
    if (view->error_code == ERR_DAMAGED)
        return json_object();
    return view->params ? json_incref(view->params)
                        : trial_params(sweep->request, sweep->trials[number].point);
}

static json_t *row_json(const struct sweep_view *sweep, size_t number)
{
    const struct trial_view *view = &sweep->views[number];
    bool scored = isfinite(sweep->trials[number].score);
    char id[TRIAL_ID_SIZE];
    trial_id(id, sweep->id, number);
    return json_pack("{ss sI ss ss? so so so so sI so}", "job", id, "trial", (json_int_t)number,
                     "status", job_status_names[view->status], "reason",
                     view->pruned ? JOB_REASON_PRUNED : NULL, "params", params_json(sweep, number),
                     "val_loss", json_finite(scored ? view->val_loss : NAN), "loss",
                     json_finite(scored ? view->loss : NAN), "metrics",
                     scored ? metrics_json(&view->metrics) : json_null(), "epochs",
                     (json_int_t)view->epochs, "train_seconds", json_finite(view->seconds));
}

/* {"best", "leaderboard"}. A race shows each entrant once. `rows` may be NULL. */
static json_t *standings_json(const struct sweep_view *sweep, size_t most, json_t **rows)
{
    const struct search *search = &sweep->request->search;
    size_t order[MAX_TRIALS];
    bool shown[MAX_TRIALS] = {0};
    json_t *board = json_array();
    bool has_best = false;
    search_rank(sweep->trials, sweep->count, order);
    for (size_t i = 0; i < sweep->count && json_array_size(board) < most; i++) {
        size_t number = order[i];
        size_t entrant = search->is_race ? number % search_entrants(search) : number;
        if (!sweep->views[number].exists || shown[entrant])
            continue;
        shown[entrant] = true;
        has_best |= isfinite(sweep->trials[number].score);
        board = json_with_item(board, rows ? json_incref(rows[number]) : row_json(sweep, number));
    }
    json_t *best = has_best ? json_object_get(json_array_get(board, 0), "job") : NULL;
    return json_pack("{sO? so}", "best", best, "leaderboard", board);
}

/* The standings and {"history"}, which share their rows. */
static json_t *results_json(const struct sweep_view *sweep)
{
    json_t *rows[MAX_TRIALS] = {0}, *history = json_array();
    for (size_t number = 0; history && number < sweep->count; number++) {
        if (sweep->views[number].exists)
            history = json_with_item(history, rows[number] = row_json(sweep, number));
    }
    return history ? json_with(standings_json(sweep, MAX_TRIALS, rows), "history", history) : NULL;
}

struct totals {
    size_t finished, running, pruned, failed;
    double under_way; /* the fractions of the trials that have not ended */
    double seconds, started_at;
    uint64_t bytes;
};

static struct totals totals_of(const struct sweep_view *sweep)
{
    struct totals totals = {0};
    for (const struct trial_view *view = sweep->views; view < sweep->views + sweep->count; view++) {
        bool ended = job_status_is_final(view->status);
        totals.finished += ended;
        totals.under_way += ended ? 0 : view->fraction;
        totals.running += view->status == JOB_RUNNING;
        totals.pruned += view->pruned;
        totals.failed += view->status == JOB_FAILED;
        totals.seconds += view->seconds;
        totals.bytes += view->bytes;
        if (view->started_at > 0 &&
            (totals.started_at == 0 || view->started_at < totals.started_at))
            totals.started_at = view->started_at;
    }
    return totals;
}

static json_t *progress_json(const struct sweep_view *sweep, const struct totals *totals)
{
    double trials = (double)sweep->request->search.trials;
    double done = (double)totals->finished + totals->under_way;
    double done_here = done - (double)sweep->ended_before, eta_seconds = NAN;
    if (sweep->status == JOB_RUNNING && done_here > 0)
        eta_seconds = sweep->seconds_here * (trials - done) / done_here;
    bool succeeded = sweep->status == JOB_SUCCEEDED;
    return json_pack("{sI sI sI sI sI sf so}", "trials", (json_int_t)trials, "finished",
                     (json_int_t)totals->finished, "running", (json_int_t)totals->running, "pruned",
                     (json_int_t)totals->pruned, "failed", (json_int_t)totals->failed, "fraction",
                     succeeded ? 1 : done / trials, "eta_seconds",
                     json_finite(succeeded ? 0 : eta_seconds));
}

static json_t *with_error(json_t *json, const struct sweep_view *sweep)
{
    return json_with(json, "error", sweep->error ? error_json(sweep->error) : json_null());
}

json_t *sweep_json(const struct sweep_view *sweep, bool brief)
{
    const struct sweep_request *request = sweep->request;
    struct totals totals = totals_of(sweep);
    json_t *json =
        json_pack("{ss sO? ss so sO so}", "id", sweep->id, "name", request->name, "status",
                  job_status_names[sweep->status], "config", sweep_request_json(request), "space",
                  request->space, "progress", progress_json(sweep, &totals));
    json = json_with_members(json,
                             brief ? standings_json(sweep, BRIEF_ROWS, NULL) : results_json(sweep));
    json = json_with(with_error(json, sweep), "train_seconds", json_finite(totals.seconds));
    json = json_with(json, "bytes", json_integer((json_int_t)totals.bytes));
    json = json_with(json, "created_at", json_time(sweep->created_at));
    json = json_with(json, "started_at", json_time(totals.started_at));
    return json_with(json, "finished_at", json_time(sweep->finished_at));
}

json_t *sweep_damaged_json(const char *id, const struct error *error)
{
    json_t *progress = json_pack("{si si si si si sf sn}", "trials", 0, "finished", 0, "running", 0,
                                 "pruned", 0, "failed", 0, "fraction", 0.0, "eta_seconds");
    return json_pack("{ss sn ss sn sn so sn s[] so sf si sn sn sn}", "id", id, "name", "status",
                     job_status_names[JOB_FAILED], "config", "space", "progress", progress, "best",
                     "leaderboard", "error", error_json(error), "train_seconds", 0.0, "bytes", 0,
                     "created_at", "started_at", "finished_at");
}

json_t *sweep_outcome_json(const struct sweep_view *sweep)
{
    json_t *json =
        json_pack("{ss ss}", "sweep", sweep->id, "status", job_status_names[sweep->status]);
    return with_error(json_with_members(json, standings_json(sweep, MAX_TRIALS, NULL)), sweep);
}

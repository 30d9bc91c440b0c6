/* Sweeps, from the request to the leaderboard. */
#include "tests/support/client_steps.h"

#include <sqlite3.h>
#include <unistd.h>

#define DATA ("data=@" PENGUINS)
#define SMALL "'target':'body_mass_g','model':{'hidden':[16]},'epochs':27"
#define TUNING                                                                  \
    "'space':{'optimizer.name':['nag','adam'],'optimizer.lr':{'log':[1e-4,3]}," \
    "'batch_size':{'log':[4,64]}},'trials':32,'parallelism':4"
#define TWO_RATES "'space':{'optimizer.lr':[0.001,0.002]}"

static struct reply *post_sweep(const char *dataset, const char *job, const char *members,
                                long expect)
{
    return CALL(.path = "/v1/sweeps", .expect = expect,
                .body = quoted("{'job':{'dataset':'%s',%s},%s}", dataset, job, members));
}

static const char *start(const char *dataset, const char *job, const char *members)
{
    const struct reply *reply = post_sweep(dataset, job, members, 202);
    const char *id = text_at(reply->json, "id");
    assert_string_equal(reply_header(reply, "Location"), format("/v1/sweeps/%s", id));
    return id;
}

static const json_t *finish(const char *sweep)
{
    return get("/v1/sweeps/%s?wait=true", sweep);
}

static struct reply *delete (const char *collection, const char *id, long expect)
{
    return CALL(.path = format("/v1/%s/%s", collection, id), .method = "DELETE", .expect = expect);
}

static struct reply *cancel(const char *sweep, long expect)
{
    return CALL(.path = format("/v1/sweeps/%s/cancel", sweep), .method = "POST", .expect = expect);
}

static void await_event(const char *sweep, const char *type, size_t count)
{
    struct reply *stream =
        OPEN_CALL(.path = format("/v1/events?sweep=%s&types=%s", sweep, type), .expect = 200);
    client_await(stream, count - 1, type);
    client_hang_up(stream);
}

/* Its history and its ranking, without ids and times. */
static const char *results_of(const json_t *sweep)
{
    json_t *rows = keep_json(json_deep_copy(at(sweep, "history")));
    json_array_extend(rows, keep_json(json_deep_copy(at(sweep, "leaderboard"))));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        json_object_del(json_array_get(rows, i), "job");
        json_object_del(json_array_get(rows, i), "train_seconds");
    }
    return dump(rows);
}

static void assert_row_tells_of_its_job(const json_t *row, const json_t *events, const char *sweep)
{
    const char *id = text_at(row, "job");
    const json_t *job = get("/v1/jobs/%s", id), *done = NULL;
    double epochs = 0, lowest = INFINITY;
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);
        if (strcmp(text_at(event, "job"), id) != 0)
            continue;
        done = event;
        if (strcmp(text_at(event, "type"), "epoch") == 0) {
            assert_int_equal(number_at(event, "epoch"), ++epochs);
            lowest = fmin(lowest, number_at(event, "val_loss"));
        }
    }
    assert_string_equal(text_at(job, "sweep"), sweep);
    assert_same_json(at(job, "reason"), at(row, "reason"));
    assert_same_json(at(done, "status"), at(row, "status"));
    assert_int_equal(number_at(row, "epochs"), epochs);
    if (strcmp(text_at(row, "status"), "failed") == 0)
        return;
    assert_true(number_at(row, "val_loss") == lowest);
    assert_same_json(at(job, "metrics.rmse"), at(row, "metrics.rmse"));
    if (json_is_null(at(row, "reason"))) {
        assert_int_equal(epochs, 27);
    } else {
        assert_json(done, "reason", "'pruned'");
        assert_json(job, "status", "'cancelled'");
        assert_true(epochs == 1 || epochs == 3 || epochs == 9);
    }
}

static void trials_are_ordinary_jobs_and_pruned_ones_stop_at_a_rung(void **state)
{
    (void)state;
    const char *dataset = upload_penguins(), *other = submit(dataset, ENDLESS);
    const char *id = start(dataset, SMALL, TUNING);
    const struct reply *live = CALL(.path = format("/v1/events?sweep=%s", id), .expect = 200);
    const json_t *sweep = get("/v1/sweeps/%s", id);
    control(other, "cancel", 200);
    assert_json(sweep, "status", "'succeeded'");
    assert_json(sweep, "progress.finished", "32");
    assert_in_range(number_at(sweep, "progress.pruned"), 12, 31);
    assert_same_json(at(live->progress, "leaderboard"), at(sweep, "leaderboard"));
    assert_int_equal(json_array_size(events_of_type(live->json, "done")), 32);
    assert_int_equal(size_at(sweep, "leaderboard"), 32);
    double above = 0;
    for (size_t i = 0; i < 32; i++) {
        const json_t *row = json_array_get(at(sweep, "leaderboard"), i);
        assert_row_tells_of_its_job(row, live->json, id);
        double loss = json_is_null(at(row, "val_loss")) ? INFINITY : number_at(row, "val_loss");
        assert_true(loss >= above);
        above = loss;
    }

    const char *best = text_at(sweep, "best");
    assert_string_equal(best, text_at(sweep, "leaderboard.0.job"));
    const json_t *twin = CALL(.path = "/v1/train?wait=true", .expect = 200,
                              .body = dump(at(get("/v1/jobs/%s", best), "config")))
                             ->json;
    assert_same_weights(best, text_at(twin, "id"));

    /* Now the stream comes from the database. */
    daemon_stop();
    daemon_start(NULL);
    assert_same_json(get("/v1/sweeps/%s", id), sweep);
    assert_same_json(get("/v1/events?sweep=%s", id), live->json);
    CALL(.path =
             format("/v1/events?sweep=%s&after=%.0f", id, number_at(last_of(live->json), "seq")),
         .expect = 204);
}

static void threads_pauses_stops_and_kills_change_no_trial_and_no_winner(void **state)
{
    (void)state;
    daemon_start(LIST("--threads", "1"));
    const char *dataset = upload_penguins();
    const json_t *calm = finish(start(dataset, SMALL, TUNING));

    /* Rivals slow it down, and a paused trial keeps it from ending before the first blows land. */
    const char *rivals[] = {submit(dataset, ENDLESS), submit(dataset, ENDLESS)};
    const char *id = text_at(
        CALL(.path = "/v1/sweeps", .expect = 202, .body = dump(at(calm, "config")))->json, "id");
    const char *paused = format("%s-003", id);
    await_event(id, "status", 4);
    control(paused, "pause", 200);
    for (size_t i = 0; i < COUNT(rivals); i++)
        control(rivals[i], "cancel", 200);
    daemon_kill();
    daemon_start(LIST("--threads", "4"));
    await_event(id, "done", 3);
    assert_json(get("/v1/sweeps/%s", id), "status", "'running'");
    daemon_stop();
    daemon_start(LIST("--threads", "3"));
    control(paused, "resume", 200);
    for (size_t ended = 7; ended < 30; ended += 5) {
        await_event(id, "done", ended);
        daemon_kill();
        daemon_start(LIST("--threads", ended % 2 ? "2" : "4"));
    }
    const json_t *stormy = finish(id);
    assert_string_equal(results_of(stormy), results_of(calm));
    assert_same_weights(text_at(stormy, "best"), text_at(calm, "best"));
    const json_t *events = get("/v1/events?sweep=%s", id);
    for (size_t i = 0; i < 32; i++)
        assert_row_tells_of_its_job(json_array_get(at(stormy, "history"), i), events, id);
}

static void a_trial_that_diverges_or_cannot_be_built_is_only_a_bad_score(void **state)
{
    (void)state;
    const char *dataset = upload_penguins();
    const json_t *sweep =
        finish(start(dataset, SMALL ",'optimizer':'sgd'", "'space':{'optimizer.lr':[1e6,0.01]}"));
    assert_json(sweep, "leaderboard.0.params", "{'optimizer.lr':0.01}");
    assert_json(sweep, "leaderboard.1.status", "'failed'");
    assert_json(sweep, "leaderboard.1.val_loss", "null");

    sweep = finish(start(dataset, "'target':'species','epochs':2",
                         "'space':{'model':['linear','mlp'],'model.init':['auto','zeros']}"));
    assert_json(sweep, "progress.failed", "1");
    assert_json(get("/v1/jobs/%s", text_at(sweep, "history.3.job")), "error.field", "'model.init'");

    sweep = finish(
        start(dataset, SMALL,
              "'space':{'schedule':['inverse_time','exponential'],'schedule.rate':[0.5,2]}"));
    assert_json(sweep, "progress.failed", "1");
    assert_json(sweep, "leaderboard.3.params", "{'schedule.name':'exponential','schedule.rate':2}");
    assert_json(get("/v1/jobs/%s", text_at(sweep, "history.3.job")), "error.field",
                "'schedule.rate'");

    const char *id = start(dataset, SMALL ",'optimizer':'sgd'", "'space':{'optimizer.lr':[1e6]}");
    assert_problem(CALL(.path = format("/v1/sweeps/%s?wait=true", id), .expect = 409), "diverged",
                   NULL, "no trial");
    assert_json(get("/v1/sweeps/%s", id), "best", "null");
}

static void tuning_the_recipe_starts_from_what_it_chooses_for_the_table(void **state)
{
    (void)state;
    static const char job[] = "'target':'species','preset':'recipe','epochs':1";
    const char *dataset = upload_penguins(), *alone = train(dataset, job);
    const json_t *sweep = finish(
        start(dataset, job,
              "'space':{'optimizer.lr':{'log':[1e-4,0.1]},'batch_size':[8,16,32]},'trials':4"));
    assert_same_weights(text_at(sweep, "history.0.job"), alone);
    const json_t *again =
        CALL(.path = "/v1/sweeps", .expect = 202, .body = dump(at(sweep, "config")))->json;
    assert_string_equal(results_of(finish(text_at(again, "id"))), results_of(sweep));
}

static void one_call_races_the_optimizers_and_its_text_ends_with_the_leaderboard(void **state)
{
    (void)state;
    const struct reply *reply =
        CALL(.path = "/v1/train?format=text", .expect = 200,
             .parts = LIST(DATA, "target=species", "compare=all", "epochs=9", "model.hidden=8"));
    const json_t *sweep = get("%s", reply_header(reply, "Location"));
    size_t optimizers = size_at(get("/v1/optimizers"), "data");
    assert_int_equal(size_at(sweep, "history"), 8 * optimizers);
    assert_int_equal(size_at(sweep, "leaderboard"), optimizers);
    const char *board = strstr(reply->text, "\nrank  optimizer.name");
    assert_non_null(board);
    assert_int_equal(occurrences(board, "\n"), optimizers + 2);
    assert_int_equal(occurrences(reply->text, " pruned: "), number_at(sweep, "progress.pruned"));
    for (size_t i = 0; i < optimizers; i++) {
        const json_t *row = json_array_get(at(sweep, "leaderboard"), i);
        assert_json(row, "epochs", "9");
        board = strstr(board, format(" %s\n", text_at(row, "job")));
        assert_non_null(board);
    }

    const char *dataset = text_at(sweep, "config.job.dataset");
    sweep = CALL(.path = "/v1/train?wait=true", .expect = 200,
                 .body = quoted("{'dataset':'%s'," SMALL ",'validation':0,'prune':'none',"
                                "'compare':['sgd','adam'],'trials':2}",
                                dataset))
                ->json;
    assert_json(sweep, "leaderboard.0.val_loss", "null");
    assert_true(number_at(sweep, "leaderboard.0.loss") < number_at(sweep, "leaderboard.1.loss"));
    assert_problem(post_job(dataset, SMALL ",'compare':'all'", 422), "unknown_field", "compare",
                   "");
}

static void cancelling_ends_every_trial_and_the_stream_and_frees_what_it_needed(void **state)
{
    (void)state;
    const char *dataset = upload_penguins();
    const char *id = start(dataset, ENDLESS, "'compare':'all','parallelism':3");
    struct reply *stream = OPEN_CALL(.path = format("/v1/events?sweep=%s", id), .expect = 200);
    client_await(stream, 0, "epoch");
    train(dataset, SMALL);
    const char *first = format("%s-000", id);
    control(first, "cancel", 200);
    await_event(id, "status", 5);
    assert_problem(delete ("jobs", first, 409), "wrong_state", NULL, id);
    assert_problem(delete ("datasets", dataset, 409), "wrong_state", NULL, id);
    assert_problem(delete ("sweeps", id, 409), "wrong_state", NULL, "cancel");

    const json_t *sweep = cancel(id, 200)->json;
    assert_json(sweep, "status", "'cancelled'");
    assert_json(sweep, "progress.pruned", "0");
    assert_int_equal(size_at(get("/v1/jobs?sweep=%s&status=cancelled", id), "data"),
                     size_at(sweep, "history"));
    assert_true(client_finish(stream)->complete);
    assert_json(stream->progress, "status", "'cancelled'");
    daemon_kill();
    daemon_start(NULL);
    assert_same_json(cancel(id, 200)->json, sweep);
    CALL(.path = format("/v1/sweeps/%s?wait=true", id), .expect = 409);
    delete ("datasets", dataset, 204);
}

static void sweeps_are_listed_and_take_their_trials_with_them(void **state)
{
    (void)state;
    const char *dataset = upload_penguins(), *job = train(dataset, SMALL);
    size_t files = daemon_files();
    const char *older = start(dataset, SMALL, TWO_RATES), *newer = start(dataset, SMALL, TWO_RATES);
    const json_t *sweep = finish(older);
    finish(newer);
    cancel(older, 409);
    const json_t *page = get("/v1/sweeps?limit=1");
    assert_string_equal(page_ids(page), format("%s ", newer));
    page = get("/v1/sweeps?after=%s", text_at(page, "next"));
    assert_same_json(at(page, "data.0.leaderboard"), at(sweep, "leaderboard"));
    page = get("/v1/jobs?sweep=%s&limit=1", older);
    assert_string_equal(page_ids(page), format("%s-001 ", older));
    page = get("/v1/jobs?sweep=%s&dataset=%s&after=%s", older, dataset, text_at(page, "next"));
    assert_string_equal(page_ids(page), format("%s-000 ", older));
    assert_string_equal(page_ids(get("/v1/jobs?sweep=none")), format("%s ", job));

    const char *best = text_at(sweep, "best");
    CALL(.path = "/v1/aliases/winner", .method = "PUT", .expect = 200,
         .body = quoted("{'job':'%s'}", best));
    assert_problem(delete ("sweeps", older, 409), "wrong_state", NULL, "winner");
    assert_same_json(get("/v1/sweeps/%s", older), sweep);
    delete ("aliases", "winner", 204);
    delete ("jobs", best, 204);
    assert_same_json(at(get("/v1/sweeps/%s", older), "best"), at(sweep, "leaderboard.1.job"));
    CALL(.path = format("/v1/jobs/%s-000/model", newer), .expect = 200);
    delete ("sweeps", older, 204);
    delete ("sweeps", newer, 204);
    delete ("sweeps", newer, 404);
    CALL(.path = format("/v1/jobs/%s-000/model", newer), .expect = 404);
    CALL(.path = format("/v1/events?sweep=%s", newer), .expect = 404);
    assert_string_equal(page_ids(get("/v1/jobs")), format("%s ", job));
    assert_int_equal(daemon_files(), files);
}

static void a_refused_sweep_leaves_nothing_and_a_repeated_one_is_made_once(void **state)
{
    (void)state;
    assert_problem(CALL(.path = "/v1/train", .expect = 422,
                        .parts = LIST(DATA, "target=specis", "compare=all")),
                   "unknown_column", "target", "species");
    assert_json(get("/v1/datasets"), "data", "[]");
    const char *dataset = upload_penguins();
    assert_problem(post_sweep("nowhere", SMALL, TWO_RATES, 422), "unknown_name", "dataset", "");
    assert_problem(post_sweep(dataset, SMALL, "'space':{'ignore':[[],['ilsand']]}", 422),
                   "unknown_column", "space.ignore", "island");
    assert_json(get("/v1/sweeps"), "data", "[]");
    assert_json(get("/v1/jobs"), "data", "[]");

    const struct call post = {
        .path = "/v1/sweeps",
        .expect = 202,
        .headers = LIST("Idempotency-Key: once"),
        .body = quoted("{'job':{'dataset':'%s'," SMALL "}," TWO_RATES "}", dataset)};
    const char *id = text_at(client_call(&post)->json, "id");
    assert_string_equal(text_at(client_call(&post)->json, "id"), id);
    finish(id);
    delete ("sweeps", id, 204);
    assert_string_not_equal(text_at(client_call(&post)->json, "id"), id);
}

static void a_sweep_counts_as_one_job_and_gets_by_on_the_memory_for_one_trial(void **state)
{
    (void)state;
    static const char wide[] = "'target':'species','model':{'hidden':[8,8192,8]},'epochs':3";
    static const char members[] = "'compare':['adam'],'trials':5";
    daemon_start(LIST("--max-queued", "2", "--memory", "56M"));
    const char *dataset = upload_penguins();
    const char *id = start(dataset, wide, members);
    const json_t *sweep = finish(id);
    assert_json(sweep, "progress.failed", "0");
    assert_contains(dump(get("/v1/events?sweep=%s&types=notice", id)), "waiting_for_memory");

    start(dataset, ENDLESS, TWO_RATES);
    await_event(start(dataset, ENDLESS, TWO_RATES), "status", 2);
    assert_problem(post_sweep(dataset, SMALL, TWO_RATES, 429), "too_many", NULL, "--max-queued");
    post_job(dataset, SMALL, 429);
}

static void retention_removes_a_sweep_whole_unless_a_trial_has_an_alias(void **state)
{
    (void)state;
    const char *dataset = upload_penguins();
    const json_t *kept = finish(start(dataset, SMALL, TWO_RATES));
    finish(start(dataset, SMALL, TWO_RATES));
    CALL(.path = "/v1/aliases/winner", .method = "PUT", .expect = 200,
         .body = quoted("{'job':'%s'}", text_at(kept, "best")));
    daemon_stop();
    daemon_start(LIST("--retain", "1s"));
    for (int tries = 0; size_at(get("/v1/sweeps"), "data") > 1 && tries < 200; tries++)
        usleep(50000);
    assert_string_equal(page_ids(get("/v1/sweeps")), format("%s ", text_at(kept, "id")));
    assert_int_equal(size_at(get("/v1/jobs"), "data"), 2);
}

static void a_ticket_for_a_sweep_opens_it_and_its_trials_and_nothing_else(void **state)
{
    (void)state;
    const char *dataset = upload_penguins(), *job = train(dataset, SMALL);
    const char *mine = start(dataset, SMALL, TWO_RATES), *other = start(dataset, SMALL, TWO_RATES);
    finish(mine);
    daemon_stop();
    daemon_start(LIST("--token", "a-token-that-is-long-enough"));
    struct call post = {.path = "/v1/tickets",
                        .expect = 201,
                        .headers = LIST("Authorization: Bearer a-token-that-is-long-enough"),
                        .body = quoted("{'sweep':'%s'}", mine)};
    const char *ticket = text_at(client_call(&post)->json, "ticket");
    for (int i = 0; i < 2; i++) {
        const char *id = i ? other : mine;
        const char *const *paths =
            LIST(format("sweeps/%s?", id), format("events?sweep=%s&", id),
                 format("jobs/%s-001?", id), format("events?jobs=%s-000&", id));
        for (; *paths; paths++)
            CALL(.path = format("/v1/%sticket=%s", *paths, ticket), .expect = i ? 403 : 200);
    }
    CALL(.path = format("/v1/jobs/%s?ticket=%s", job, ticket), .expect = 403);
    CALL(.path = format("/v1/events?ticket=%s", ticket), .expect = 403);
    post.expect = 422;
    post.body = quoted("{'sweep':null}");
    client_call(&post);
    post.expect = 404;
    post.body = quoted("{'sweep':'%s'}", job);
    client_call(&post);
}

static void a_damaged_sweep_is_listed_as_failed_beside_the_others(void **state)
{
    (void)state;
    const char *dataset = upload_penguins(), *sweeps[3];
    for (size_t i = 0; i < COUNT(sweeps); i++)
        finish(sweeps[i] = start(dataset, SMALL, TWO_RATES));
    daemon_stop();
    sqlite3 *db;
    assert_int_equal(sqlite3_open(format("%s/descentd.db", daemon_directory()), &db), SQLITE_OK);
    const char *spoil = format("UPDATE sweeps SET state = x'00' WHERE id = '%s';"
                               "UPDATE sweeps SET config = x'00' WHERE id = '%s'",
                               sweeps[1], sweeps[2]);
    assert_int_equal(sqlite3_exec(db, spoil, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(db);
    daemon_start(NULL);

    const json_t *page = get("/v1/sweeps");
    assert_int_equal(size_at(page, "data"), 3);
    assert_json(page, "data.2.status", "'succeeded'");
    for (size_t i = 0; i < 2; i++) {
        const json_t *damaged = at(page, format("data.%zu", i));
        assert_string_equal(text_at(damaged, "id"), sweeps[2 - i]);
        assert_json(damaged, "status", "'failed'");
        assert_json(damaged, "error.code", "'damaged'");
        delete ("sweeps", sweeps[2 - i], 204);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DAEMON_TEST(trials_are_ordinary_jobs_and_pruned_ones_stop_at_a_rung),
        FLAGS_TEST(threads_pauses_stops_and_kills_change_no_trial_and_no_winner),
        DAEMON_TEST(a_trial_that_diverges_or_cannot_be_built_is_only_a_bad_score),
        DAEMON_TEST(tuning_the_recipe_starts_from_what_it_chooses_for_the_table),
        DAEMON_TEST(one_call_races_the_optimizers_and_its_text_ends_with_the_leaderboard),
        DAEMON_TEST(cancelling_ends_every_trial_and_the_stream_and_frees_what_it_needed),
        DAEMON_TEST(sweeps_are_listed_and_take_their_trials_with_them),
        DAEMON_TEST(a_damaged_sweep_is_listed_as_failed_beside_the_others),
        DAEMON_TEST(a_refused_sweep_leaves_nothing_and_a_repeated_one_is_made_once),
        FLAGS_TEST(a_sweep_counts_as_one_job_and_gets_by_on_the_memory_for_one_trial),
        DAEMON_TEST(retention_removes_a_sweep_whole_unless_a_trial_has_an_alias),
        DAEMON_TEST(a_ticket_for_a_sweep_opens_it_and_its_trials_and_nothing_else),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

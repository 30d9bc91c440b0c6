/* Clients see no difference when jobs run on workers. */
#include "tests/support/cluster.h"

#include <glob.h>
#include <stdio.h>

#define SHORT "'target':'species','optimizer':'adam','epochs':30"

static struct process *start_with_worker(void)
{
    cluster_start(nats_url(nats_start("")), NULL);
    return worker_start(NULL);
}

static size_t count_files(const char *pattern)
{
    glob_t found;
    size_t count = glob(pattern, 0, NULL, &found) == 0 ? found.gl_pathc : 0;
    globfree(&found);
    return count;
}

static const char *start_endless(const char *dataset)
{
    const char *job = submit(dataset, ENDLESS);
    await_new_epoch(job);
    return job;
}

static const char *predictions_of(const char *job)
{
    const struct reply *reply = CALL(.path = format("/v1/jobs/%s/predict", job), .expect = 200,
                                     .body = file_text(PENGUINS));
    return dump(at(reply->json, "probabilities"));
}

static void without_nats_there_are_no_workers(void **state)
{
    (void)state;
    daemon_start(NULL);
    assert_json(get("/v1/workers"), "nats", "'off'");
    assert_json(get("/v1/workers"), "data", "[]");
    assert_problem(CALL(.path = "/v1/workers", .body = "{}", .expect = 409), "wrong_state", NULL,
                   "--nats");
    const json_t *job = get("/v1/jobs/%s", train(upload_penguins(), SHORT));
    assert_json(job, "worker", "null");
    assert_json(job, "attempt", "0");
}

static void every_kind_of_job_ends_as_it_does_on_the_daemon(void **state)
{
    (void)state;
    daemon_start(NULL);
    const char *penguins = upload_penguins();
    const char *others = upload(format("%s\n", file_text(PENGUINS)));
    const char *first = train(penguins, SHORT);
    const char *jobs[] = {
        first,
        train(penguins, "'target':'body_mass_g','epochs':5"),
        train(penguins, format(SHORT ",'validation':{'dataset':'%s'}", others)),
        train(penguins, format("'target':'species','from':'%s','epochs':5", first)),
        train(penguins, "'target':'sex','model':'linear','epochs':4000,'log_every':1"),
    };
    daemon_stop();

    const struct process *worker = start_with_worker();
    for (size_t i = 0; i < COUNT(jobs); i++) {
        struct reference reference = reference_of(jobs[i]);
        const char *job = submit_again(&reference);
        assert_repeats(job, &reference);
        const json_t *ours = get("/v1/jobs/%s", job), *theirs = get("/v1/jobs/%s", jobs[i]);
        assert_string_equal(text_at(ours, "worker"), worker->name);
        assert_json(ours, "attempt", "1");
        for (const char *const *key = LIST("metrics", "baseline", "rows", "best_epoch", "progress");
             *key; key++)
            assert_same_json(at(ours, *key), at(theirs, *key));
    }
    assert_string_equal(predictions_of(train(penguins, SHORT)), predictions_of(first));
    assert_true(metric("descentd_worker_bulletins_total{via='nats'}") > 0);

    const char *wild =
        submit(penguins, "'target':'body_mass_g','optimizer':{'name':'sgd','lr':1e6}");
    CALL(.path = format("/v1/jobs/%s?wait=true", wild), .expect = 409);
    assert_json(get("/v1/jobs/%s", wild), "error.code", "'diverged'");
}

static void a_job_waits_for_a_worker_and_then_shows_it(void **state)
{
    (void)state;
    cluster_start(nats_url(nats_start("")), NULL);
    const char *dataset = upload_penguins();
    const char *unwanted = submit(dataset, ENDLESS), *job = submit(dataset, ENDLESS);
    EVENTUALLY(metric("descentd_nats_connected") == 1);
    assert_json(get("/v1/workers"), "waiting", "2");
    assert_json(control(unwanted, "cancel", 200), "status", "'cancelled'");
    assert_json(get("/v1/jobs/%s", job), "status", "'queued'");

    struct process *worker = worker_start(LIST("--threads", "2"));
    await_new_epoch(job);
    const json_t *workers = get("/v1/workers");
    assert_json(workers, "nats", "'connected'");
    assert_json(workers, "waiting", "0");
    assert_json(workers, "data.0.threads", "2");
    assert_json(workers, "data.0.jobs", format("['%s']", job));
    assert_string_equal(text_at(get("/v1/jobs"), "data.0.worker"), worker->name);
    assert_true(metric("descentd_workers") == 1);
    assert_true(metric(format("descentd_worker_jobs{worker='%s'}", worker->name)) == 1);
    assert_json(get("/v1/jobs/%s", unwanted), "attempt", "0");

    /* Its first epoch has been told, so there is a model; and in time there is a checkpoint. */
    predictions_of(job);
    EVENTUALLY(count_files(format("%s/files/*.checkpoint", daemon_directory())) > 0);
    const json_t *cancelled = control(job, "cancel", 200);
    assert_json(cancelled, "status", "'cancelled'");
    assert_null(strstr(dump(at(cancelled, "notices")), "model_behind"));
    predictions_of(job);
    assert_json(get("/v1/workers"), "data.0.jobs", "[]");
    process_stop(worker);
    EVENTUALLY(size_at(get("/v1/workers"), "data") == 0);
}

/* De-duplicating by the job's id would swallow these offers. */
static void a_job_may_be_resumed_as_soon_as_it_is_paused(void **state)
{
    (void)state;
    start_with_worker();
    const char *job = submit(upload_penguins(), ENDLESS ",'keep':'last'");
    for (int round = 1; round <= 5; round++) {
        await_new_epoch(job);
        const json_t *paused = control(job, "pause", 200);
        assert_json(paused, "status", "'paused'");
        assert_json(paused, "worker", "null");
        assert_true(number_at(paused, "attempt") == round);
        control(job, "resume", 200);
    }
    for (int round = 0; round < 5; round++) {
        control(job, "pause", 200);
        control(job, "resume", 200);
    }
    await_new_epoch(job);
    double epochs = number_at(control(job, "cancel", 200), "progress.epoch");
    assert_true(metric("descentd_worker_losses_total") == 0);
    const char *whole = train(text_at(get("/v1/jobs/%s", job), "config.dataset"),
                              format(ENDLESS_MODEL ",'keep':'last','epochs':%.0f", epochs));
    assert_same_epochs(job, whole, (size_t)epochs);
    assert_same_weights(job, whole);
}

static const json_t *run_sweep(const char *dataset)
{
    const struct reply *reply =
        CALL(.path = "/v1/sweeps", .expect = 202, .headers = LIST(JSON_TYPE),
             .body =
                 quoted("{'job':{'dataset':'%s','target':'species','model':'mlp','epochs':81},"
                        "'space':{'optimizer.lr':{'log':[1e-5,0.1]}},'search':'tpe','trials':24}",
                        dataset));
    return get("/v1/sweeps/%s?wait=true", text_at(reply->json, "id"));
}

static void a_sweep_prunes_and_picks_as_it_does_on_the_daemon(void **state)
{
    (void)state;
    daemon_start(NULL);
    const char *dataset = upload_penguins();
    const json_t *local = run_sweep(dataset);
    assert_true(number_at(local, "progress.pruned") > 0);
    daemon_stop();

    const struct process *one = start_with_worker(), *other = worker_start(NULL);
    const json_t *remote = run_sweep(dataset);
    for (size_t i = 0; i < size_at(local, "history"); i++)
        for (const char *const *key = LIST("params", "status", "reason", "val_loss", "epochs");
             *key; key++)
            assert_same_json(at(remote, format("history.%zu.%s", i, *key)),
                             at(local, format("history.%zu.%s", i, *key)));
    assert_same_weights(text_at(remote, "best"), text_at(local, "best"));
    const char *trials = dump(get("/v1/jobs?sweep=%s", text_at(remote, "id")));
    assert_contains(trials, one->name);
    assert_contains(trials, other->name);
}

static void a_short_job_does_not_wait_for_long_ones_and_a_new_worker_takes_a_share(void **state)
{
    (void)state;
    const struct process *first = start_with_worker();
    const char *dataset = upload_penguins();
    const char *one = start_endless(dataset), *other = start_endless(dataset);
    assert_string_equal(text_at(get("/v1/jobs/%s", train(dataset, SHORT)), "worker"), first->name);

    const struct process *second = worker_start(NULL);
    EVENTUALLY(holder_of(one) == second || holder_of(other) == second);
    assert_true(holder_of(one) == first || holder_of(other) == first);
    assert_true(metric("descentd_worker_losses_total") == 0);
}

static void a_daemon_with_threads_trains_too(void **state)
{
    (void)state;
    cluster_start(nats_url(nats_start("")), LIST("--threads", "1"));
    const char *dataset = upload_penguins();
    const char *one = start_endless(dataset), *other = start_endless(dataset);
    assert_true(!holder_of(one) && !holder_of(other));

    struct process *worker = worker_start(NULL);
    EVENTUALLY(holder_of(one) || holder_of(other));
    const char *away = holder_of(one) ? one : other;
    assert_null(holder_of(away == one ? other : one));
    await_new_epoch(away);
    process_kill(worker);
    EVENTUALLY(!holder_of(away));
    await_new_epoch(away);
}

static void a_job_that_waits_for_the_daemons_memory_moves_to_a_new_worker(void **state)
{
    (void)state;
    daemon_start(NULL);
    const char *dataset = upload_penguins();
    start_endless(dataset);
    const char *memory = format("%.0f", 1.2 * metric("descentd_training_memory_bytes"));
    daemon_stop();

    cluster_start(nats_url(nats_start("")), LIST("--threads", "2", "--memory", memory));
    const char *job = submit(dataset, ENDLESS);
    EVENTUALLY(strstr(dump(at(get("/v1/jobs/%s", job), "notices")), "waiting_for_memory"));
    const struct process *worker = worker_start(NULL);
    EVENTUALLY(holder_of(job) == worker);
    await_new_epoch(job);
}

static void a_job_goes_only_to_a_worker_with_memory_for_it(void **state)
{
    (void)state;
    cluster_start(nats_url(nats_start("")), NULL);
    const struct process *small = worker_start(LIST("--memory", "64M"));
    const char *dataset = upload_penguins();
    const char *wide =
        submit(dataset, "'target':'species','model':{'hidden':[2048,2048]},'epochs':0");
    assert_ptr_equal(holder_of(train(dataset, SHORT)), small);
    const json_t *waiting = get("/v1/jobs/%s", wide);
    assert_json(waiting, "attempt", "0");
    assert_contains(dump(at(waiting, "notices")), "waiting_for_memory");

    /* Its files are far larger than a message. */
    const struct process *large = worker_start(LIST("--memory", "2G"));
    assert_string_equal(text_at(get("/v1/jobs/%s?wait=true", wide), "worker"), large->name);
    predictions_of(wide);
}

static void a_worker_checks_its_cache_and_keeps_it_within_its_size(void **state)
{
    (void)state;
    struct process *worker = start_with_worker();
    const char *dataset = upload_penguins();
    struct reference reference = reference_of(train(dataset, SHORT));
    train(dataset, SHORT);
    assert_int_equal(occurrences(daemon_log(), "/v1/files/"), 1);
    process_stop(worker);

    const char *cached = format("%s/worker-1/files/*", worker->folder);
    glob_t found;
    assert_int_equal(glob(cached, 0, NULL, &found), 0);
    FILE *table = fopen(found.gl_pathv[0], "r+e");
    globfree(&found);
    assert_true(table && fputs("damage", table) >= 0 && fclose(table) == 0);
    worker_start(LIST("--cache-dir", worker->folder, "--cache-size", "1"));
    assert_repeats(submit_again(&reference), &reference);

    const char *small = upload("x,y\n1,2.5\n2,4.5\n3,6.1\n4,8.2\n5,9.9\n");
    EVENTUALLY(train(small, "'target':'y','model':'linear'") && count_files(cached) == 1);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        CLUSTER_TEST(without_nats_there_are_no_workers),
        CLUSTER_TEST(every_kind_of_job_ends_as_it_does_on_the_daemon),
        CLUSTER_TEST(a_job_waits_for_a_worker_and_then_shows_it),
        CLUSTER_TEST(a_job_may_be_resumed_as_soon_as_it_is_paused),
        CLUSTER_TEST(a_sweep_prunes_and_picks_as_it_does_on_the_daemon),
        CLUSTER_TEST(a_short_job_does_not_wait_for_long_ones_and_a_new_worker_takes_a_share),
        CLUSTER_TEST(a_daemon_with_threads_trains_too),
        CLUSTER_TEST(a_job_that_waits_for_the_daemons_memory_moves_to_a_new_worker),
        CLUSTER_TEST(a_job_goes_only_to_a_worker_with_memory_for_it),
        CLUSTER_TEST(a_worker_checks_its_cache_and_keeps_it_within_its_size),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}

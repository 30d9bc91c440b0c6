/* Whatever dies, a job ends with each epoch once and the weights of an undisturbed run. */
#include "tests/support/cluster.h"
#include "tests/support/nats_queue.h"

enum { NODES = 3 };

/* It lasts long enough to be disturbed, however fast the machine is. */
static struct reference reference;

static int train_undisturbed(void **state)
{
    daemon_start(LIST("--threads", "1"));
    reference = reference_of(submit(upload_penguins(), ENDLESS ",'keep':'last','max_seconds':1.5"));
    return daemon_teardown(state);
}

static const char *start_job(void)
{
    upload_penguins();
    const char *job = submit_again(&reference);
    await_new_epoch(job);
    return job;
}

static double attempt_of(const char *job)
{
    return number_at(get("/v1/jobs/%s", job), "attempt");
}

static void a_killed_workers_job_goes_on_elsewhere_from_its_checkpoint(void **state)
{
    (void)state;
    cluster_start(nats_url(nats_start("")), NULL);
    struct process *first = worker_start(NULL);
    const char *job = start_job();
    struct reply *stream = OPEN_CALL(.path = format("/v1/jobs/%s/events", job), .expect = 200);
    control(job, "pause", 200);
    control(job, "resume", 200);
    await_new_epoch(job);
    const struct process *second = worker_start(NULL);
    size_t downloads = occurrences(daemon_log(), "/v1/files/");
    process_kill(first);

    assert_repeats(job, &reference);
    assert_ptr_equal(holder_of(job), second);
    assert_true(attempt_of(job) == 3);
    assert_true(occurrences(daemon_log(), "/v1/files/") >= downloads + 2);
    assert_null(strstr(file_text(second->log), "replays from"));
    assert_int_equal(json_array_size(events_of_type(client_finish(stream)->json, "epoch")),
                     json_array_size(reference.epochs));
    EVENTUALLY(size_at(get("/v1/workers"), "data") == 1);
}

static void a_worker_that_is_stopped_sends_its_job_back(void **state)
{
    (void)state;
    cluster_start(nats_url(nats_start("")), LIST("--lease", "1h"));
    struct process *first = worker_start(NULL);
    const char *job = start_job();
    process_stop(first);
    const struct process *second = worker_start(NULL);
    assert_repeats(job, &reference);
    assert_ptr_equal(holder_of(job), second);
    assert_true(metric("descentd_worker_losses_total") == 0);
}

/* It comes back while the job is still running, and with events that have been stored already. */
static void a_worker_that_comes_back_late_overwrites_nothing(void **state)
{
    (void)state;
    cluster_start(nats_url(nats_start("")), NULL);
    struct process *first = worker_start(NULL);
    const char *job = start_job();
    struct process *second = worker_start(NULL);
    process_signal(first, SIGSTOP);
    EVENTUALLY(holder_of(job) == second);
    await_new_epoch(job);
    process_signal(first, SIGCONT);
    EVENTUALLY(metric("descentd_worker_fenced_total") > 0);

    assert_repeats(job, &reference);
    assert_ptr_equal(holder_of(job), second);
    process_stop(second);
    assert_string_equal(
        text_at(get("/v1/jobs/%s", train(text_at(get("/v1/jobs/%s", job), "config.dataset"),
                                         "'target':'species','model':'linear'")),
                "worker"),
        first->name);
}

static void a_cancel_does_not_wait_for_a_worker_that_is_cut_off(void **state)
{
    (void)state;
    cluster_start(nats_url(nats_start("")), LIST("--lease", "1h"));
    struct process *worker = worker_start(NULL);
    const char *job = submit(upload_penguins(), ENDLESS);
    await_new_epoch(job);
    process_signal(worker, SIGSTOP);
    assert_json(control(job, "cancel", 200), "status", "'cancelled'");
    const char *events = dump(get("/v1/jobs/%s/events", job));
    const char *model = dump(get("/v1/jobs/%s/model", job));
    process_signal(worker, SIGCONT);
    process_stop(worker);
    assert_string_equal(dump(get("/v1/jobs/%s/events", job)), events);
    assert_string_equal(dump(get("/v1/jobs/%s/model", job)), model);
}

static void a_worker_that_reaches_nats_but_not_the_daemon_counts_as_cut_off(void **state)
{
    (void)state;
    cluster_start(nats_url(nats_start("")), NULL);
    struct process *proxy = proxy_start(NULL), *first = worker_start_behind(proxy);
    const char *job = start_job();
    process_kill(proxy);
    const struct process *second = worker_start(NULL);
    assert_repeats(job, &reference);
    assert_ptr_equal(holder_of(job), second);
    EVENTUALLY(!strstr(page_ids(get("/v1/workers")), first->name));

    proxy_restart(proxy, NULL);
    EVENTUALLY(strstr(page_ids(get("/v1/workers")), first->name));
}

/* The first worker's greetings and claims pass, so to JetStream and to the daemon it is alive. */
static void assert_given_up_for_want_of(const char *unwanted)
{
    cluster_start(nats_url(nats_start("")), NULL);
    struct process *first = worker_start_behind(proxy_start(unwanted));
    const char *job = submit(upload_penguins(), "'target':'species','model':'linear','epochs':7");
    EVENTUALLY(holder_of(job) == first);
    const struct process *second = worker_start(NULL);
    EVENTUALLY(strcmp(text_at(get("/v1/jobs/%s", job), "status"), "succeeded") == 0);
    assert_ptr_equal(holder_of(job), second);
    assert_int_equal(json_array_size(get("/v1/jobs/%s/events?types=epoch", job)), 7);
    assert_contains(daemon_log(), "calling --server");
}

static void a_download_that_keeps_breaking_does_not_hold_the_job(void **state)
{
    (void)state;
    assert_given_up_for_want_of("/v1/files/");
}

/* A model names its columns. */
static void nor_does_an_upload_that_keeps_breaking(void **state)
{
    (void)state;
    assert_given_up_for_want_of("body_mass_g");
}

static void a_restart_of_the_daemon_loses_nothing(void **state)
{
    (void)state;
    cluster_start(nats_url(nats_start("")), NULL);
    worker_start(NULL);
    const char *job = start_job();
    const char *waiting = submit(text_at(get("/v1/jobs/%s", job), "config.dataset"),
                                 "'target':'species','model':'linear'");
    daemon_kill();
    cluster_restart();
    await_new_epoch(job);
    daemon_stop();
    cluster_restart();
    assert_repeats(job, &reference);
    assert_true(attempt_of(job) >= 3);
    get("/v1/jobs/%s?wait=true", waiting);
}

static void restart_nats(bool loses_its_files)
{
    struct process *server = nats_start("");
    cluster_start(nats_url(server), NULL);
    worker_start(NULL);
    const char *job = start_job();
    process_kill(server);
    EVENTUALLY(metric("descentd_nats_connected") == 0);
    const char *late = submit(text_at(get("/v1/jobs/%s", job), "config.dataset"),
                              "'target':'species','model':'linear'");
    if (loses_its_files)
        remove_tree(server->folder);
    nats_restart(server);
    assert_repeats(job, &reference);
    EVENTUALLY(strcmp(text_at(get("/v1/jobs/%s", late), "status"), "succeeded") == 0);
}

static void a_restart_of_nats_loses_nothing(void **state)
{
    (void)state;
    restart_nats(false);
}

static void nor_does_the_loss_of_its_files(void **state)
{
    (void)state;
    restart_nats(true);
}

static void an_offer_that_nats_has_lost_is_made_again(void **state)
{
    (void)state;
    struct process *server = nats_start("");
    cluster_start(nats_url(server), NULL);
    const char *job = submit(upload_penguins(), "'target':'species','model':'linear'");
    EVENTUALLY(queue_inspect(nats_url(server)).last_offer);
    queue_empty(nats_url(server));
    worker_start(NULL);
    EVENTUALLY(strcmp(text_at(get("/v1/jobs/%s", job), "status"), "succeeded") == 0);
}

static void a_job_that_kills_three_workers_fails_and_its_neighbour_does_not(void **state)
{
    (void)state;
    cluster_start(nats_url(nats_start("")), NULL);
    const char *dataset = upload_penguins();
    const char *jobs[] = {submit(dataset, ENDLESS), submit(dataset, ENDLESS)};
    for (int round = 0; round < 2; round++) {
        struct process *worker = worker_start(LIST("--threads", "2"));
        EVENTUALLY(holder_of(jobs[0]) == worker && holder_of(jobs[1]) == worker);
        process_kill(worker);
        EVENTUALLY(!holder_of(jobs[0]) && !holder_of(jobs[1]));
    }

    /* Both are suspects now, so each runs alone. */
    struct process *third = worker_start(LIST("--threads", "2"));
    EVENTUALLY(holder_of(jobs[0]) || holder_of(jobs[1]));
    size_t killer = holder_of(jobs[1]) != NULL;
    await_new_epoch(jobs[killer]);
    assert_null(holder_of(jobs[!killer]));
    process_kill(third);
    const struct process *fourth = worker_start(LIST("--threads", "2"));

    CALL(.path = format("/v1/jobs/%s?wait=true", jobs[killer]), .expect = 409);
    const json_t *failed = get("/v1/jobs/%s", jobs[killer]);
    assert_json(failed, "error.code", "'workers_lost'");
    assert_contains(dump(at(failed, "error")), third->name);
    assert_json(failed, "attempt", "3");
    await_new_epoch(jobs[!killer]);
    assert_ptr_equal(holder_of(jobs[!killer]), fourth);
}

static void files_that_no_worker_can_fetch_fail_the_job_with_the_reason(void **state)
{
    (void)state;
    cluster_start(nats_url(nats_start("")), NULL);
    remove_tree(worker_start(NULL)->folder);
    const char *job = submit(upload_penguins(), ENDLESS);
    assert_problem(CALL(.path = format("/v1/jobs/%s?wait=true", job), .expect = 409),
                   "workers_lost", NULL, "creating a file in the cache");
}

static void workers_that_come_back_were_not_killed(void **state)
{
    (void)state;
    cluster_start(nats_url(nats_start("")), NULL);
    const struct process *worker = worker_start(NULL);
    const char *job = submit(upload_penguins(), ENDLESS);
    for (int round = 0; round < 3; round++) {
        EVENTUALLY(holder_of(job) == worker);
        process_signal(worker, SIGSTOP);
        EVENTUALLY(!holder_of(job));
        process_signal(worker, SIGCONT);
    }
    EVENTUALLY(holder_of(job) == worker);
    await_new_epoch(job);
}

static void three_nodes_of_jetstream_can_lose_one(void **state)
{
    (void)state;
    unsigned ports[NODES] = {free_port(), free_port(), free_port()};
    struct process *nodes[NODES];
    for (size_t i = 0; i < NODES; i++)
        nodes[i] = nats_start(format("cluster { name: test, listen: \"127.0.0.1:%u\", routes: ["
                                     "\"nats://127.0.0.1:%u\", \"nats://127.0.0.1:%u\"] }",
                                     ports[i], ports[(i + 1) % NODES], ports[(i + 2) % NODES]));
    const char *urls =
        format("%s,%s,%s", nats_url(nodes[0]), nats_url(nodes[1]), nats_url(nodes[2]));
    cluster_start(urls, LIST("--lease", "2"));
    struct process *first = worker_start(NULL);
    struct queue queue = queue_inspect(nats_url(nodes[0]));
    assert_int_equal(queue.replicas, NODES);
    struct process *leader = NULL;
    for (size_t i = 0; i < NODES && queue.leader; i++)
        leader = strcmp(nodes[i]->name, queue.leader) == 0 ? nodes[i] : leader;
    const char *job = start_job();
    process_kill(leader);
    assert_repeats(job, &reference);

    /* The two that are left still queue jobs, let workers join and notice that one is gone. */
    job = submit_again(&reference);
    EVENTUALLY(holder_of(job) == first);
    process_kill(first);
    const struct process *second = worker_start(NULL);
    assert_repeats(job, &reference);
    assert_ptr_equal(holder_of(job), second);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        CLUSTER_TEST(a_killed_workers_job_goes_on_elsewhere_from_its_checkpoint),
        CLUSTER_TEST(a_worker_that_is_stopped_sends_its_job_back),
        CLUSTER_TEST(a_worker_that_comes_back_late_overwrites_nothing),
        CLUSTER_TEST(a_cancel_does_not_wait_for_a_worker_that_is_cut_off),
        CLUSTER_TEST(a_worker_that_reaches_nats_but_not_the_daemon_counts_as_cut_off),
        CLUSTER_TEST(a_download_that_keeps_breaking_does_not_hold_the_job),
        CLUSTER_TEST(nor_does_an_upload_that_keeps_breaking),
        CLUSTER_TEST(a_restart_of_the_daemon_loses_nothing),
        CLUSTER_TEST(a_restart_of_nats_loses_nothing),
        CLUSTER_TEST(nor_does_the_loss_of_its_files),
        CLUSTER_TEST(an_offer_that_nats_has_lost_is_made_again),
        CLUSTER_TEST(a_job_that_kills_three_workers_fails_and_its_neighbour_does_not),
        CLUSTER_TEST(files_that_no_worker_can_fetch_fail_the_job_with_the_reason),
        CLUSTER_TEST(workers_that_come_back_were_not_killed),
        CLUSTER_TEST(three_nodes_of_jetstream_can_lose_one),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, train_undisturbed, NULL);
}

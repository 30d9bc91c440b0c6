/*
 * Does each thing that a client can do, over and over, while the daemon's first allocation or file
 * write fails, then its second, and so on. Each time the answer is the right one or a clear error,
 * nothing is left behind and the daemon lives. STRIDE=N tries every Nth, from an offset that SEED
 * gives.
 */
#include "tests/proof/fault_plan.h"
#include "tests/support/load.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 120, NAP_MICROSECONDS = 1000, MAX_NAPS = 5000, QUIET_TURNS = 2 };
enum { SHOWN_BEFORE = 60, TIDYING_NAPS = 50 };

/* A disk stays full for a few calls, which outlasts the store's own second try. */
static const struct fault {
    const char *name, *code;
    enum fault_kind kind;
    int error;
    long calls;
} faults[] = {
    {"memory", "out_of_memory", FAULT_MEMORY, ENOMEM, 1},
    {"write", "io_error", FAULT_WRITE, EIO, 1},
    {"full disk", "disk_full", FAULT_WRITE, ENOSPC, 5},
};

struct act {
    const char *name;
    void (*perform)(struct act *act);
    const char *path, *body;
    json_t *expected; /* what came of it without a fault */
};

static struct fault_plan *plan;
static const struct fault *fault; /* NULL in a calm turn */
static size_t refusals;
static const char *table, *dataset, *trained, *paused;

static void arm(void)
{
    plan->kind = fault ? fault->kind : FAULT_NONE;
}

static void disarm(void)
{
    plan->kind = FAULT_NONE;
}

static void assert_is_the_fault(const json_t *error)
{
    refusals++;
    if (!plan->fired || strcmp(text_at(error, "code"), fault->code) != 0)
        fail_msg("an error that is not the fault's: %s", dump(error));
}

/* A daemon with no memory even for a refusal hangs up. */
static bool is_accepted(const struct outcome *outcome)
{
    if (outcome->status >= 200 && outcome->status < 300)
        return true;
    if (outcome->status)
        assert_is_the_fault(outcome->json);
    else if (!plan->fired || fault->kind != FAULT_MEMORY)
        fail_msg("no answer:\n%s", daemon_log());
    else
        refusals++;
    return false;
}

static const json_t *call(long status, struct attempt attempt)
{
    const struct outcome *outcome = attempt_call(attempt, status);
    if (!outcome)
        fail_msg("%s got no answer:\n%s", attempt.path, daemon_log());
    return outcome->json;
}

#define CALL(status, ...) call(status, (struct attempt){__VA_ARGS__})

/* It takes the result. */
static void expect(struct act *act, json_t *result)
{
    if (!act->expected)
        act->expected = json_incref(result);
    if (!json_equal(result, act->expected)) {
        const char *ours = dump(result), *theirs = dump(act->expected);
        size_t same = 0;
        while (ours[same] && ours[same] == theirs[same])
            same++;
        same -= size_min(same, SHOWN_BEFORE);
        fail_msg("...%.300s\nin place of\n...%.300s", ours + same, theirs + same);
    }
    json_decref(result);
}

static const char *id_of(const json_t *resource)
{
    return format("%s", text_at(resource, "id"));
}

/* A job that the fault has held refuses orders until its next write. */
static void insist(const char *path)
{
    for (int naps = 0; TRY(.method = "POST", .path = path)->status >= 500; naps++) {
        assert_true(naps < MAX_NAPS);
        usleep(NAP_MICROSECONDS);
    }
}

/* Those that are newer than the one to keep, which may be NULL. */
static void delete_newer(const char *kind, const char *kept)
{
    for (;;) {
        const json_t *page = CALL(200, .path = format("/v1/%s?limit=1", kind));
        if (!size_at(page, "data") || (kept && strcmp(text_at(page, "data.0.id"), kept) == 0))
            return;
        const char *path = format("/v1/%s/%s", kind, text_at(page, "data.0.id"));
        if (strcmp(kind, "datasets") != 0)
            insist(format("%s/cancel", path));
        CALL(204, .method = "DELETE", .path = path);
    }
}

static struct bytes file_bytes(const char *path)
{
    FILE *file = fopen(path, "rbe");
    assert_non_null(file);
    struct bytes content = {0};
    for (int byte; (byte = getc(file)) != EOF;)
        bytes_put(&content, &(char){(char)byte}, 1);
    fclose(file);
    return content;
}

static void upload(struct act *act)
{
    struct bytes content = act->body ? file_bytes(act->body) : (struct bytes){0};
    arm();
    const struct outcome *stored =
        TRY(.method = "POST", .path = act->path ? act->path : "/v1/datasets?name=again",
            .body = content.data, .size = content.size);
    disarm();
    bytes_free(&content);
    if (!is_accepted(stored))
        return;
    json_t *result = json_deep_copy(stored->json);
    json_object_del(result, "created_at");
    const json_t *rows = CALL(200, .path = format("/v1/datasets/%s/rows", id_of(result)));
    expect(act, json_with(result, "cells", json_deep_copy(rows)));
}

static void read_again(struct act *act)
{
    act->path = format("/v1/datasets?from=%s&types.year=category", dataset);
    upload(act);
}

static const char *job_body(const struct act *act)
{
    json_t *job = parse(quoted("{%s}", act->body));
    if (json_object_get(job, "from"))
        json_object_set_new(job, "from", json_string(trained));
    else
        json_object_set_new(job, "dataset", json_string(dataset));
    if (json_object_get(job, "validation.dataset"))
        json_object_set_new(job, "validation.dataset", json_string(dataset));
    return dump(job);
}

/* It succeeded as if nothing had happened, or failed with a stream that is right so far. */
static void check_job(struct act *act, const char *job)
{
    TRY(.path = format("/v1/jobs/%s?wait=true", job));
    disarm();
    const json_t *events = CALL(200, .path = format("/v1/jobs/%s/events", job));
    const json_t *done = json_array_get(events, json_array_size(events) - 1);
    json_t *curve = timeless_curve(events);
    uint32_t weights;
    if (strcmp(text_at(done, "status"), "succeeded") == 0) {
        json_t *metrics = json_deep_copy(at(done, "metrics"));
        const json_t *ended = CALL(200, .path = format("/v1/jobs/%s", job));
        json_t *notices = json_deep_copy(at(ended, "notices"));
        assert_true(weights_sum(job, &weights));
        expect(act, json_pack("[oooI]", curve, metrics, notices, (json_int_t)weights));
        return;
    }
    assert_is_the_fault(at(done, "error"));
    assert_curve_starts(json_array_get(act->expected, 0), curve, job);
    json_decref(curve);
}

static void train(struct act *act)
{
    const char *body = job_body(act);
    arm();
    const struct outcome *made = TRY(.path = "/v1/jobs", .body = body);
    if (is_accepted(made))
        check_job(act, id_of(made->json));
}

static void pause_and_resume(struct act *act)
{
    const char *job = id_of(CALL(202, .path = "/v1/jobs", .body = job_body(act)));
    while (number_at(CALL(200, .path = format("/v1/jobs/%s", job)), "progress.epoch") < 1)
        usleep(NAP_MICROSECONDS);
    arm();
    insist(format("/v1/jobs/%s/pause", job));
    for (int tries = 0; tries < 2; tries++)
        insist(format("/v1/jobs/%s/resume", job));
    check_job(act, job);
}

/* A trial that the fault has failed changes those after it, so only the rest must be exact. */
static void sweep(struct act *act)
{
    const char *body = quoted("{'job':{'dataset':'%s','target':'species','model':'linear',"
                              "'epochs':3},%s}",
                              dataset, act->body);
    arm();
    const struct outcome *made = TRY(.path = "/v1/sweeps", .body = body);
    if (!is_accepted(made))
        return;
    const char *id = id_of(made->json), *path = format("/v1/sweeps/%s", id);
    TRY(.path = format("%s?wait=true", path));
    disarm();
    assert_true(TRY(.path = format("%s?wait=true", path))->status);
    const json_t *failed = CALL(200, .path = format("/v1/jobs?sweep=%s&status=failed", id));
    if (size_at(failed, "data")) {
        assert_is_the_fault(at(failed, "data.0.error"));
        return;
    }
    const json_t *ended = CALL(200, .path = path);
    if (json_is_null(at(ended, "error")))
        expect(act, timeless_trials(ended));
    else
        assert_is_the_fault(at(ended, "error"));
}

static void ask(struct act *act)
{
    const char *path =
        act->path[0] == '/' ? act->path : format("/v1/jobs/%s/%s", trained, act->path);
    arm();
    const struct outcome *answer = TRY(.path = path, .body = act->body ? table : NULL);
    disarm();
    if (is_accepted(answer))
        expect(act, json_stringn_nocheck(answer->body.data, answer->body.size));
}

/* The model must come from its file each time. */
static void ask_after_restart(struct act *act)
{
    daemon_stop();
    daemon_start(NULL);
    ask(act);
}

static void delete_job(struct act *act)
{
    const char *job = id_of(CALL(202, .path = "/v1/jobs", .body = job_body(act)));
    const char *path = format("/v1/jobs/%s", job);
    CALL(200, .path = format("%s?wait=true", path));
    arm();
    const struct outcome *answer = TRY(.method = "DELETE", .path = path);
    disarm();
    if (is_accepted(answer))
        CALL(404, .path = path);
    else if (fault->kind != FAULT_MEMORY || TRY(.path = path)->status != 404)
        check_job(act, job);
}

static void start(struct act *act)
{
    daemon_stop();
    arm();
    int status = daemon_try_start(NULL);
    disarm();
    if (status) {
        refusals++;
        if (!plan->fired || !WIFEXITED(status) || WEXITSTATUS(status) != EXIT_FAILURE)
            fail_msg("the start ended with wait status %#x:\n%s", status, daemon_log());
        daemon_start(NULL);
    }
    expect(act, json_deep_copy(CALL(200, .path = "/v1/jobs")));
}

/* The calm turn deletes the job, so what it should come to is found first. */
static void delete_trained_job(struct act *act)
{
    if (!fault)
        train(act);
    delete_job(act);
}

#define SEEDS "tests/fuzz/seeds/"
#define SMALL "'target':'species','epochs':3,'model':{'hidden':[8],'dropout':0.1}"

static struct act acts[] = {
    {"upload CSV", upload, .body = "tests/data/penguins.csv"},
    {"upload gzip", upload, .body = SEEDS "messy.csv.gz"},
    {"upload zip", upload, .body = SEEDS "aligned.zip"},
    {"upload JSON", upload, .body = SEEDS "wrapped.json"},
    {"upload zstd", upload, .body = SEEDS "lines.jsonl.zst"},
    {"upload LIBSVM", upload, .body = SEEDS "sparse.libsvm"},
    {"upload npy", upload, .body = SEEDS "columns.npy"},
    {"read again", read_again, .body = NULL},
    {"train", train, .body = SMALL ",'log_every':2"},
    {"train by groups", train,
     .body = "'target':'body_mass_g','model':'linear','epochs':2,'clip_norm':1,"
             "'validation':{'fraction':0.3,'group':'island'}"},
    {"train and validate", train,
     .body = "'target':'sex','epochs':2,'optimizer':'sgd','validation.dataset':''"},
    {"train the recipe", train,
     .body = "'target':'species','epochs':1,'validation':{'folds':2},'preset':'recipe','model':{'"
             "hidden':[8],'embedding':'both'}"},

    {"train and refit", train, .body = SMALL ",'refit':true,'average':0.9,'optimizer':'muon'"},
    {"continue", train, .body = "'from':'','epochs':2"},
    {"sweep", sweep,
     .body = "'search':'tpe','trials':4,'parallelism':2,'rungs':[1],"
             "'space':{'optimizer.lr':{'log':[1e-3,0.1]}}"},
    {"pause and resume", pause_and_resume,
     .body = "'target':'species','epochs':40,'batch_size':1,'model':{'hidden':[32]}"},
    {"predict", ask_after_restart, .path = "predict", .body = ""},
    {"predict CSV", ask, .path = "predict?format=csv&include=island", .body = ""},
    {"evaluate", ask, .path = "evaluate", .body = ""},
    {"importance", ask, .path = "evaluate?importance=true", .body = ""},
    {"export ONNX", ask, .path = "model?format=onnx"},
    {"export JSON", ask, .path = "model"},
    {"export tensors", ask, .path = "model?format=safetensors"},
    {"read events", ask, .path = "events"},
    {"list", ask, .path = "/v1/jobs"},
    {"delete", delete_trained_job, .body = SMALL},
    {"start", start, .body = NULL},
};

static void take_turn(struct act *act, size_t files)
{
    alarm(PATIENCE_SECONDS);
    plan->fired = false;
    act->perform(act);
    disarm();

    delete_newer("sweeps", NULL);
    delete_newer("jobs", paused);
    delete_newer("datasets", dataset);
    bool stuck = fault && fault->calls > 1;
    for (int naps = stuck ? TIDYING_NAPS : MAX_NAPS; naps && daemon_files() > files; naps--)
        usleep(NAP_MICROSECONDS);
    /* A disk that cannot even take a file back out of files/ leaves that to the next start. */
    if (stuck && daemon_files() > files) {
        daemon_stop();
        daemon_start(NULL);
    }
    assert_int_equal(daemon_files(), files);
}

static void set_the_stage(void)
{
    daemon_start(NULL);
    dataset = id_of(CALL(201, .path = "/v1/datasets", .body = table));
    trained = id_of(CALL(202, .path = "/v1/jobs", .body = job_body(&(struct act){.body = SMALL})));
    CALL(200, .path = format("/v1/jobs/%s?wait=true", trained));
    const struct act endless = {.body = "'target':'species','epochs':900000,'batch_size':1"};
    paused = id_of(CALL(202, .path = "/v1/jobs", .body = job_body(&endless)));
    CALL(200, .method = "POST", .path = format("/v1/jobs/%s/pause", paused));
}

static long point;

static void every_fault_is_survived(void **state)
{
    struct act *act = *state;
    long stride = (long)setting("STRIDE", 1), first = (long)setting("SEED", 0) % stride;
    set_the_stage();
    size_t files = daemon_files();
    fault = NULL;
    take_turn(act, files);
    for (fault = faults; fault < faults + COUNT(faults); fault++) {
        size_t fired = refusals = 0;
        /* The number of calls varies a little with the threads' timing. */
        for (int quiet = 0, turn = 0; quiet < QUIET_TURNS; turn++) {
            plan->to_pass = point = turn ? first + (turn - 1) * stride + 1 : 0;
            plan->to_fail = fault->calls;
            plan->error = fault->error;
            take_turn(act, files);
            fired += plan->fired;
            quiet = plan->fired ? 0 : quiet + 1;
        }
        printf("%s: %zu faults, %zu errors; ", fault->name, fired, refusals);
        assert_true(fired || fault->kind != FAULT_MEMORY);
    }
    fault = NULL;
    printf("\n");
}

static int tear_down(void **state)
{
    disarm();
    if (fault) {
        print_error("it was a fault of %s after %ld calls: addr2line -fpie %s", fault->name, point,
                    getenv("DESCENTD_BINARY"));
        for (size_t i = 0; i < FAULT_CALLERS; i++)
            print_error(" %zx", plan->callers[i]);
        print_error("\n");
    }
    return daemon_teardown(state);
}

int main(int argc, char **argv)
{
    int file = memfd_create("fault plan", 0);
    if (file < 0 || ftruncate(file, sizeof *plan) != 0)
        return EXIT_FAILURE;
    plan = mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    setenv(FAULT_PLAN, format("%d", file), true);
    /* A start that is refused exits with 1, as a sanitizer does by default. */
    setenv("ASAN_OPTIONS", "exitcode=99", true);
    setenv("UBSAN_OPTIONS", "exitcode=99", true);
    table = file_text("tests/data/penguins.csv");

    struct CMUnitTest tests[COUNT(acts)];
    for (size_t i = 0; i < COUNT(acts); i++)
        tests[i] =
            (struct CMUnitTest){acts[i].name, every_fault_is_survived, NULL, tear_down, &acts[i]};
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}

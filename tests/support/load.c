#include "tests/support/load.h"

#include <unistd.h>

enum { NAP_MICROSECONDS = 2000, LINGERED_TURNS = 12, MAX_NAPS = 2500, GENERATIONS = 2 };

struct client;

/* A step may be taken again after any of its calls. */
enum progress { STEP_DONE, STEP_PENDING, STEP_UNANSWERED };
typedef enum progress step(struct client *client);

struct plan {
    const char *kind; /* "jobs" or "sweeps" */
    const char *fields[GENERATIONS];
    step *steps[20];
};

struct result {
    json_t *curve;
    uint32_t weights;
};

struct client {
    struct load *load;
    const struct plan *plan;
    struct result *undisturbed; /* for each generation */
    size_t next, lingered;
    unsigned long serial;
    bool in_doubt; /* its last call may have been carried out */

    /* What has been acknowledged. */
    const char *dataset, *id, *parent, *alias, *deleted;
    bool paused, cancelled;
    json_t *events;
};

enum { MAX_CLIENTS = 8 };

struct load {
    struct client clients[MAX_CLIENTS];
    struct load_counts counts;
    bool calm;
};

static const char *path_of(const struct client *client, const char *rest)
{
    return format("/v1/%s/%s%s", client->plan->kind, client->id, rest);
}

static enum progress acknowledged(struct client *client)
{
    client->load->counts.acknowledged++;
    return STEP_DONE;
}

/* Blank lines change the bytes and not the table, so some uploads share a source and some do not.
 */
static enum progress upload(struct client *client)
{
    static const char *penguins;
    penguins = penguins ? penguins : file_text("tests/data/penguins.csv");
    struct bytes table = {0};
    bytes_printf(&table, "%s%.*s", penguins, (int)(client->serial % 4), "\n\n\n");
    const struct outcome *stored =
        TRY(.path = format("/v1/datasets?name=load-%lu", client->serial), .body = table.data);
    bytes_free(&table);
    if (!stored->status)
        return STEP_UNANSWERED;
    assert_in_range(stored->status, client->in_doubt ? 200 : 201, 201);
    client->dataset = format("%s", text_at(stored->json, "id"));
    return acknowledged(client);
}

static enum progress submit(struct client *client)
{
    /* A sweep's fields start inside its "job", and close it. */
    const char *source = client->parent ? format("'from':'%s'", client->alias)
                                        : format("'dataset':'%s'", client->dataset);
    const struct outcome *made = TRY_FOR(
        202, .path = format("/v1/%s", client->plan->kind),
        .header = format("Idempotency-Key: load-%lu-%zu", client->serial, client->next),
        .body = quoted(strcmp(client->plan->kind, "jobs") == 0 ? "{%s,%s}" : "{'job':{%s,%s}",
                       source, client->plan->fields[client->parent != NULL]));
    if (!made)
        return STEP_UNANSWERED;
    client->id = format("%s", text_at(made->json, "id"));
    client->cancelled = false;
    json_array_clear(client->events);
    return acknowledged(client);
}

/* The job may have ended first. */
static enum progress order(struct client *client, const char *action, bool *done)
{
    if (client->load->calm)
        return STEP_DONE;
    long status = TRY(.method = "POST", .path = path_of(client, action))->status;
    if (!status)
        return STEP_UNANSWERED;
    assert_true(status == 200 || status == 409);
    *done = status == 200;
    return acknowledged(client);
}

static enum progress pause_job(struct client *client)
{
    return order(client, "/pause", &client->paused);
}

static enum progress resume_job(struct client *client)
{
    client->paused = false;
    return order(client, "/resume", &(bool){false});
}

static enum progress cancel_job(struct client *client)
{
    return order(client, "/cancel", &client->cancelled);
}

static enum progress linger(struct client *client)
{
    return ++client->lingered % LINGERED_TURNS ? STEP_PENDING : STEP_DONE;
}

/* Kills that come quickly enough pause a job, and it says so. */
static enum progress resume_after_crash_loop(struct client *client)
{
    const struct outcome *page =
        TRY_FOR(200, .path = format("/v1/jobs?status=paused&dataset=%s", client->dataset));
    if (!page)
        return STEP_UNANSWERED;
    if (!size_at(page->json, "data"))
        return STEP_PENDING;
    assert_contains(dump(at(page->json, "data.0.notices")), "crash_loop");
    client->load->counts.crash_loops++;
    const char *path = format("/v1/jobs/%s/resume", text_at(page->json, "data.0.id"));
    return TRY_FOR(200, .method = "POST", .path = path) ? STEP_PENDING : STEP_UNANSWERED;
}

static const json_t *last_event(const struct client *client)
{
    return json_array_get(client->events, json_array_size(client->events) - 1);
}

static enum progress watch(struct client *client)
{
    const json_t *last = last_event(client);
    const struct outcome *news =
        TRY_FOR(200, .path = path_of(client, format("/events?follow=false&after=%.0f",
                                                    last ? number_at(last, "seq") : 0)));
    if (!news)
        return STEP_UNANSWERED;
    if (!json_array_size(news->json))
        return resume_after_crash_loop(client);
    json_array_extend(client->events, news->json);
    return strcmp(text_at(last_event(client), "type"), "done") == 0 ? STEP_DONE : STEP_PENDING;
}

/* It takes the curve. */
static enum progress compare(struct client *client, struct result result)
{
    struct result *undisturbed = &client->undisturbed[client->parent != NULL];
    assert_true(json_array_size(result.curve) > 0);
    if (!undisturbed->curve)
        *undisturbed = (struct result){json_incref(result.curve), result.weights};
    assert_curve_starts(undisturbed->curve, result.curve, client->id);
    assert_int_equal(json_array_size(result.curve), json_array_size(undisturbed->curve));
    assert_int_equal(result.weights, undisturbed->weights);
    json_decref(result.curve);
    client->load->counts.exact++;
    return STEP_DONE;
}

/* Its plan keeps the last epoch, so the model must be that of the last in its stream. */
static enum progress check_cancelled(struct client *client)
{
    json_t *curve = timeless_curve(client->events);
    const char *events = dump(client->events);
    assert_json(last_event(client), "status", "'cancelled'");
    assert_curve_starts(client->undisturbed->curve, curve, client->id);
    if (json_array_size(curve) && !strstr(events, "model_behind"))
        assert_int_equal(number_at(last_event(client), "best_epoch"), json_array_size(curve));
    json_decref(curve);
    client->load->counts.cancelled++;
    return STEP_DONE;
}

static enum progress check_job(struct client *client)
{
    const struct outcome *stream = TRY_FOR(200, .path = path_of(client, "/events"));
    if (!stream)
        return STEP_UNANSWERED;
    if (!json_equal(stream->json, client->events))
        fail_msg("the events of job %s are not those that were sent as it ran", client->id);
    if (client->cancelled)
        return check_cancelled(client);
    assert_json(last_event(client), "status", "'succeeded'");
    uint32_t weights;
    if (!weights_sum(client->id, &weights))
        return STEP_UNANSWERED;
    return compare(client, (struct result){timeless_curve(client->events), weights});
}

static enum progress check_sweep(struct client *client)
{
    const struct outcome *sweep = TRY_FOR(200, .path = path_of(client, ""));
    if (!sweep)
        return STEP_UNANSWERED;
    if (json_is_null(at(sweep->json, "finished_at")))
        return resume_after_crash_loop(client);
    assert_json(sweep->json, "status", "'succeeded'");
    json_t *trials = keep_json(timeless_trials(sweep->json));
    uint32_t weights;
    if (!weights_sum(format("%s", text_at(sweep->json, "best")), &weights))
        return STEP_UNANSWERED;
    return compare(client, (struct result){json_incref(trials), weights});
}

static enum progress name_job(struct client *client)
{
    const char *alias = format("load-%lu", client->serial);
    if (!TRY_FOR(200, .method = "PUT", .path = format("/v1/aliases/%s", alias),
                 .body = quoted("{'job':'%s'}", client->id)))
        return STEP_UNANSWERED;
    client->alias = alias;
    client->parent = client->id;
    client->id = NULL;
    return acknowledged(client);
}

static enum progress remove_resource(struct client *client, const char *kind, const char **id)
{
    const char *path = format("/v1/%s/%s", kind, *id);
    const struct outcome *answer = TRY(.method = "DELETE", .path = path);
    if (!answer->status)
        return STEP_UNANSWERED;
    if (answer->status != 204 && !(answer->status == 404 && client->in_doubt))
        fail_msg("DELETE %s: %s", path, answer->body.data);
    client->deleted = path;
    *id = NULL;
    return acknowledged(client);
}

static enum progress delete_work(struct client *client)
{
    return remove_resource(client, client->plan->kind, &client->id);
}

static enum progress delete_alias(struct client *client)
{
    return remove_resource(client, "aliases", &client->alias);
}

static enum progress delete_parent(struct client *client)
{
    return remove_resource(client, "jobs", &client->parent);
}

static enum progress delete_dataset(struct client *client)
{
    return remove_resource(client, "datasets", &client->dataset);
}

#define START upload, submit
#define PAUSE linger, pause_job, linger, resume_job
#define FINISH watch, check_job, delete_work, delete_dataset

/* clang-format off */
static const struct plan plans[] = {
    {"jobs", {"'target':'species','epochs':150,'batch_size':8,'model':{'dropout':0.1},"
              "'schedule':'cosine'"},
     {START, FINISH}},
    {"jobs", {"'target':'body_mass_g','epochs':300,'batch_size':16,'optimizer':'nag',"
              "'schedule':'plateau','clip_norm':1,'early_stopping':{'patience':150}"},
     {START, PAUSE, FINISH}},
    /* Its checkpoints fall within an epoch. */
    {"jobs", {"'target':'sex','epochs':3,'batch_size':1,'model':{'hidden':[256,256]},"
              "'log_every':50"},
     {START, PAUSE, FINISH}},
    {"jobs", {"'target':'island','epochs':200,'batch_size':4,'keep':'last'"},
     {START, linger, linger, cancel_job, FINISH}},
    {"jobs", {"'target':'species','epochs':8"},
     {START, PAUSE, FINISH}},
    {"jobs", {"'target':'species','epochs':60,'batch_size':8,'optimizer':'rmsprop','average':0.99,"
              "'refit':true", "'epochs':80,'optimizer':{'lr':0.0003}"},
     {START, watch, check_job, name_job, submit, PAUSE, watch, check_job,
      delete_work, delete_alias, delete_parent, delete_dataset}},
    {"sweeps", {"'target':'species','model':'mlp','epochs':27,'batch_size':8},'search':'tpe',"
                "'trials':12,'parallelism':3,'space':{'optimizer.lr':{'log':[1e-4,0.1]}}"},
     {START, check_sweep, delete_work, delete_dataset}},
};
/* clang-format on */

_Static_assert(COUNT(plans) < MAX_CLIENTS, "each plan has a client, and an empty one follows");

static enum progress take_step(struct client *client)
{
    static unsigned long serials;
    if (!client->serial)
        client->serial = ++serials;
    enum progress progress = client->plan->steps[client->next](client);
    client->in_doubt = progress == STEP_UNANSWERED;
    if (progress == STEP_DONE && !client->plan->steps[++client->next])
        client->next = client->serial = 0;
    return progress;
}

bool load_turn(struct load *load)
{
    for (size_t i = 0; i < COUNT(plans); i++)
        if (take_step(&load->clients[i]) == STEP_UNANSWERED)
            return false;
    usleep(NAP_MICROSECONDS);
    return true;
}

static void drain_client(struct client *client)
{
    while (client->serial) {
        enum progress progress = take_step(client);
        assert_int_not_equal(progress, STEP_UNANSWERED);
        if (progress == STEP_PENDING)
            usleep(NAP_MICROSECONDS);
    }
}

void load_drain(struct load *load)
{
    for (size_t i = 0; i < COUNT(plans); i++)
        drain_client(&load->clients[i]);
}

struct load *load_create(void)
{
    static struct result undisturbed[COUNT(plans)][GENERATIONS];
    struct load *load = keep(calloc(1, sizeof *load));
    load->calm = !undisturbed[0][0].curve;
    for (size_t i = 0; i < COUNT(plans); i++) {
        struct client *client = &load->clients[i];
        *client = (struct client){load, &plans[i], undisturbed[i], .events = json_array()};
        if (load->calm) {
            assert_int_equal(take_step(client), STEP_DONE);
            drain_client(client);
        }
    }
    load->calm = false;
    load->counts = (struct load_counts){0};
    return load;
}

static const json_t *assert_status(long status, const char *path)
{
    const struct outcome *answer = TRY_FOR(status, .path = path);
    assert_non_null(answer);
    return answer->json;
}

static void assert_present(const struct client *client, const char *kind, const char *id,
                           step *deletion)
{
    if (id && !(client->in_doubt && client->plan->steps[client->next] == deletion))
        assert_status(200, format("/v1/%s/%s", kind, id));
}

void load_audit(struct load *load)
{
    for (const struct client *client = load->clients; client->plan; client++) {
        assert_present(client, "datasets", client->dataset, delete_dataset);
        assert_present(client, client->plan->kind, client->id, delete_work);
        assert_present(client, "jobs", client->parent, delete_parent);
        assert_present(client, "aliases", client->alias, delete_alias);
        if (client->deleted)
            assert_status(404, client->deleted);
        if (client->paused)
            assert_json(assert_status(200, path_of(client, "")), "status", "'paused'");
    }
}

struct load_counts load_counts(const struct load *load)
{
    return load->counts;
}

void assert_daemon_is_empty(void)
{
    for (const char *const *kind = LIST("datasets", "jobs", "sweeps", "aliases"); *kind; kind++)
        assert_json(assert_status(200, format("/v1/%s", *kind)), "data", "[]");
    /* What a refused or repeated request spooled is removed a moment after its answer. */
    for (int naps = 0; naps < MAX_NAPS && daemon_files(); naps++)
        usleep(NAP_MICROSECONDS);
    assert_int_equal(daemon_files(), 0);
}

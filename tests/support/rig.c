#include "tests/support/rig.h"

#include "api/event_stream.h"
#include "server/log.h"

#include <gnutls/crypto.h>

struct rig rig;
static size_t wakes;

#define assert_fine(code, err) assert_string_equal((code) ? (err).message : "", "")

void rig_open(unsigned threads)
{
    struct error err;
    log_set_level(LOG_LEVEL_ERROR);
    assert_int_equal(uv_loop_init(&rig.loop), 0);
    assert_fine(service_open(&rig.loop, rig.directory, &(struct service_limits){.threads = threads},
                             &rig.service, &err),
                err);
    disk.main_syncs = 0;
}

void rig_close(void)
{
    service_stop(rig.service);
    uv_run(&rig.loop, UV_RUN_DEFAULT);
    assert_int_equal(disk.main_syncs, 0);
    service_close(rig.service);
    assert_int_equal(uv_loop_close(&rig.loop), 0);
}

void rig_restart(unsigned threads)
{
    rig_close();
    rig_open(threads);
}

int rig_setup(void **state)
{
    (void)state;
    setenv("UV_THREADPOOL_SIZE", "8", 1);
    rig.directory = disk_new_directory();
    rig_open(2);
    rig.penguins = rig_add(rig_upload(file_text("tests/data/penguins.csv"), "")).id;
    return 0;
}

int rig_teardown(void **state)
{
    (void)state;
    disk.stalled = disk.full = false;
    rig_close();
    disk_remove_directory(rig.directory);
    return 0;
}

int rig_slow_disk(void **state)
{
    (void)state;
    disk.delay_ms = 10;
    return 0;
}

void rig_turn(void)
{
    assert_true(uv_loop_alive(&rig.loop));
    uv_run(&rig.loop, UV_RUN_ONCE);
}

void rig_run_for(double seconds)
{
    for (double end = clock_seconds() + seconds; clock_seconds() < end; uv_sleep(1))
        uv_run(&rig.loop, UV_RUN_NOWAIT);
}

static void copy_answer(void *context, const struct answer *answer)
{
    struct reply *reply = context;
    assert_false(reply->arrived);
    *reply = (struct reply){
        .arrived = true,
        .created = answer->created,
        .error = answer->error ? *answer->error : (struct error){0},
        .id = answer->id ? format("%s", answer->id) : NULL,
        .json = answer->json ? parse(keep_text(answer->json)) : NULL,
        .model = answer->model ? model_retain(answer->model) : NULL,
        .upload = answer->upload,
        .cursor = answer->cursor,
    };
    if (answer->json)
        *answer->json = (struct bytes){0};
}

struct caller rig_caller(struct reply *reply)
{
    *reply = (struct reply){0};
    return (struct caller){copy_answer, reply};
}

struct reply rig_await(struct reply *reply)
{
    while (!reply->arrived)
        rig_turn();
    return *reply;
}

static struct reply succeeded(struct reply reply)
{
    assert_fine(reply.error.code, reply.error);
    return reply;
}

struct reply rig_call(rig_function *function, const char *id)
{
    struct reply reply;
    function(rig.service, id, rig_caller(&reply));
    return rig_await(&reply);
}

json_t *rig_json(rig_function *function, const char *id)
{
    return succeeded(rig_call(function, id)).json;
}

void rig_read_upload(struct upload *upload, const char *options)
{
    struct error err;
    struct read_options reading = {0};
    struct read_request request = {.options = &reading, .path = upload->table_path};
    assert_fine(read_options_parse(&reading, options, &err) ||
                    table_read_file(&request, upload->source_path, NULL, &upload->table, &err) ||
                    upload_finish(upload, &reading, &err),
                err);
    read_options_free(&reading);
}

struct upload *rig_upload(const char *text, const char *options)
{
    struct error err;
    struct upload *upload;
    assert_fine(upload_create(rig.service, &upload, &err), err);
    disk_write_file(upload->source_path, text);
    assert_int_equal(gnutls_hash_fast(GNUTLS_DIG_SHA256, text, strlen(text), upload->digest), 0);
    rig_read_upload(upload, options);
    return upload;
}

struct reply rig_add(struct upload *upload)
{
    struct reply reply;
    service_add_dataset(rig.service, upload, rig_caller(&reply));
    return rig_await(&reply);
}

void rig_start_submit(const char *dataset, const char *fields, struct upload *upload,
                      struct reply *reply)
{
    struct error err;
    struct job_request request;
    json_t *json = parse(quoted("{'dataset':'%s',%s}", dataset, fields));
    assert_fine(job_request_from_json(json, &request, &err), err);
    service_submit(rig.service, &request, upload, &(struct idempotency){0}, rig_caller(reply));
}

struct reply rig_submit(const char *dataset, const char *fields, struct upload *upload)
{
    struct reply reply;
    rig_start_submit(dataset, fields, upload, &reply);
    return rig_await(&reply);
}

const char *rig_job(const char *fields)
{
    return succeeded(rig_submit(rig.penguins, format("'target':'species',%s", fields), NULL)).id;
}

double rig_epoch(const char *job)
{
    return number_at(rig_json(service_get_job, job), "progress.epoch");
}

void rig_await_epoch(const char *job, double epoch)
{
    while (rig_epoch(job) < epoch)
        rig_turn();
}

uint64_t rig_model_sum(const char *job)
{
    struct model *model = succeeded(rig_call(service_get_model, job)).model;
    struct bytes file = {0};
    struct error err;
    uint64_t sum;
    assert_fine(model_save(model, &file, &err), err);
    memcpy(&sum, file.data + file.size - sizeof sum, sizeof sum);
    model_release(model);
    bytes_free(&file);
    return sum;
}

static void count_wake(void *context)
{
    (void)context;
    wakes++;
}

size_t rig_wakes(void)
{
    return wakes;
}

struct cursor *rig_cursor(struct cursor_request request)
{
    struct reply reply;
    request.wake = count_wake;
    cursor_open(rig.service, &request, rig_caller(&reply));
    return succeeded(rig_await(&reply)).cursor;
}

enum cursor_result rig_read(struct cursor *cursor, json_t *events, size_t limit, bool waits)
{
    struct bytes line = {0};
    struct event_stream *stream =
        event_stream_open(&(struct event_options){.types = ~0U, .every = 1}, &line);
    enum cursor_result result = CURSOR_EVENT;
    while (limit) {
        struct stored_event event;
        result = cursor_next(cursor, &event);
        if (result == CURSOR_EVENT) {
            line.size = 0;
            event_stream_write(stream, &event, &line);
            assert_int_equal(json_array_append_new(events, json_loadb(line.data, line.size, 0, 0)),
                             0);
            limit--;
        } else if (result == CURSOR_WAIT && waits) {
            /* Only a wake-up gets it going again, so one that is lost fails the test. */
            for (size_t before = wakes; wakes == before;)
                rig_turn();
        } else {
            break;
        }
    }
    event_stream_free(stream);
    bytes_free(&line);
    return result;
}

json_t *rig_events(const char *job)
{
    json_t *events = keep_json(json_array());
    struct cursor *cursor =
        rig_cursor((struct cursor_request){.jobs = &job, .n_jobs = 1, .follow = true});
    assert_int_equal(rig_read(cursor, events, SIZE_MAX, true), CURSOR_END);
    cursor_close(cursor);
    return events;
}

json_t *rig_losses(const json_t *events)
{
    json_t *losses = keep_json(json_array());
    double seq = 0;
    for (size_t i = 0; i < json_array_size(events); i++) {
        json_t *event = json_array_get(events, i);
        assert_true(number_at(event, "seq") > seq);
        seq = number_at(event, "seq");
        if (strcmp(text_at(event, "type"), "epoch") != 0)
            continue;
        json_array_append(losses, json_object_get(event, "loss"));
        assert_int_equal(number_at(event, "epoch"), json_array_size(losses));
    }
    return losses;
}

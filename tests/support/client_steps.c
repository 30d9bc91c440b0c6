#include "tests/support/client_steps.h"

const json_t *get(const char *pattern, ...)
{
    char path[512];
    va_list args;
    va_start(args, pattern);
    text_vformat(path, sizeof path, pattern, args);
    va_end(args);
    return CALL(.path = format("%s", path), .expect = 200)->json;
}

double metric(const char *series)
{
    const char *text = CALL(.path = "/metrics", .expect = 200)->text;
    const char *start = quoted("\n%s ", series);
    assert_contains(text, start);
    return strtod(strstr(text, start) + strlen(start), NULL);
}

const char *upload(const char *table)
{
    return text_at(CALL(.path = "/v1/datasets", .expect = 201, .body = table)->json, "id");
}

const char *upload_penguins(void)
{
    return upload(file_text(PENGUINS));
}

struct reply *post_job(const char *dataset, const char *fields, long expect)
{
    return CALL(.path = "/v1/jobs", .expect = expect, .headers = LIST(JSON_TYPE),
                .body = quoted("{'dataset':'%s',%s}", dataset, fields));
}

const char *submit(const char *dataset, const char *fields)
{
    return text_at(post_job(dataset, fields, 202)->json, "id");
}

const char *train(const char *dataset, const char *fields)
{
    return text_at(get("/v1/jobs/%s?wait=true", submit(dataset, fields)), "id");
}

const json_t *control(const char *job, const char *action, long expect)
{
    return CALL(.path = format("/v1/jobs/%s/%s", job, action), .expect = expect, .method = "POST")
        ->json;
}

void await_new_epoch(const char *job)
{
    double seq = number_at(last_of(get("/v1/jobs/%s/events?follow=false", job)), "seq");
    struct reply *stream =
        OPEN_CALL(.path = format("/v1/jobs/%s/events?after=%.0f", job, seq), .expect = 200);
    client_await(stream, 0, "epoch");
    client_hang_up(stream);
}

const char *located_job(const struct reply *reply)
{
    const char *location = reply_header(reply, "Location");
    assert_contains(location, "/v1/jobs/");
    return location + strlen("/v1/jobs/");
}

const json_t *events_of_type(const json_t *events, const char *type)
{
    json_t *chosen = keep_json(json_array());
    for (size_t i = 0; i < json_array_size(events); i++) {
        if (strcmp(text_at(json_array_get(events, i), "type"), type) == 0)
            json_array_append(chosen, json_array_get(events, i));
    }
    return chosen;
}

const json_t *last_of(const json_t *array)
{
    assert_true(json_array_size(array) > 0);
    return json_array_get(array, json_array_size(array) - 1);
}

const char *page_ids(const json_t *page)
{
    struct bytes ids = {0};
    for (size_t i = 0; i < size_at(page, "data"); i++)
        bytes_printf(&ids, "%s ", text_at(page, format("data.%zu.id", i)));
    return keep_text(&ids);
}

const json_t *timeless(const json_t *event)
{
    assert_non_null(event);
    json_t *copy = keep_json(json_deep_copy(event));
    json_object_del(copy, "seq");
    json_object_del(copy, "job");
    json_object_del(copy, "seconds");
    return copy;
}

void assert_same_epochs(const char *job, const char *other, size_t epochs)
{
    const json_t *ours = get("/v1/jobs/%s/events?types=epoch", job);
    const json_t *theirs = get("/v1/jobs/%s/events?types=epoch", other);
    assert_true(epochs > 0);
    for (size_t i = 0; i < epochs; i++)
        assert_same_json(timeless(json_array_get(ours, i)), timeless(json_array_get(theirs, i)));
}

struct bytes_reader tensors_of(const char *job)
{
    const struct reply *file =
        CALL(.path = format("/v1/jobs/%s/model?format=safetensors", job), .expect = 200);
    struct bytes_reader in = {.at = file->text, .left = file->size};
    assert_non_null(bytes_take(&in, bytes_get_u64(&in), 1));
    assert_true(in.left > 0);
    return in;
}

void assert_same_weights(const char *job, const char *other)
{
    struct bytes_reader ours = tensors_of(job);
    struct bytes_reader theirs = tensors_of(other);
    assert_int_equal(ours.left, theirs.left);
    assert_true(memcmp(ours.at, theirs.at, ours.left) == 0);
}

void assert_problem(const struct reply *reply, const char *code, const char *field,
                    const char *mention)
{
    assert_contains(text_at(reply->json, "detail"), mention);
    assert_string_equal(text_at(reply->json, "code"), code);
    if (field)
        assert_string_equal(text_at(reply->json, "field"), field);
}

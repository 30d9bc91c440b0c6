#include "tests/support/attempt.h"

#include <curl/curl.h>
#include <zlib.h>

enum { PATIENCE_SECONDS = 60 };

static size_t take_body(char *data, size_t size, size_t count, void *body)
{
    bytes_put(body, data, size * count);
    return size * count;
}

static json_t *parse_events(const struct bytes *body)
{
    json_t *events = json_array();
    for (const char *line = body->data, *end; (end = strchr(line, '\n')); line = end + 1) {
        json_t *event = json_loadb(line, (size_t)(end - line), 0, NULL);
        assert_non_null(event);
        if (json_object_get(event, "seq"))
            json_array_append(events, event);
        json_decref(event);
    }
    return events;
}

static CURLcode perform(CURL *curl, const struct attempt *attempt, struct bytes *body)
{
    char url[512];
    text_format(url, sizeof url, "http://%s%s", daemon_address(), attempt->path);
    struct curl_slist *headers = attempt->header ? curl_slist_append(NULL, attempt->header) : NULL;
    curl_easy_reset(curl);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)PATIENCE_SECONDS);
    curl_easy_setopt(curl, CURLOPT_MAXCONNECTS, 1L);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, attempt->method);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, body);
    if (attempt->body) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE,
                         (long)(attempt->size ? attempt->size : strlen(attempt->body)));
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, attempt->body);
    }
    CURLcode code = curl_easy_perform(curl);
    curl_slist_free_all(headers);
    return code;
}

const struct outcome *attempt_call(struct attempt attempt, long status)
{
    static CURL *curl;
    static struct outcome outcome;
    curl = curl ? curl : curl_easy_init();
    struct bytes body = {0};
    CURLcode code = perform(curl, &attempt, &body);
    if (code == CURLE_OPERATION_TIMEDOUT)
        fail_msg("%s got no answer", attempt.path);
    bytes_printf(&body, "%s", "");
    json_decref(outcome.json);
    bytes_free(&outcome.body);
    outcome = (struct outcome){.body = body};
    if (code != CURLE_OK)
        return status ? NULL : &outcome;

    const char *type = NULL;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &outcome.status);
    curl_easy_getinfo(curl, CURLINFO_CONTENT_TYPE, &type);
    if (status && outcome.status != status)
        fail_msg("%s %s: expected %ld, got %ld %.1000s", attempt.method ? attempt.method : "",
                 attempt.path, status, outcome.status, body.data);
    if (type && strstr(type, "json")) {
        outcome.json = strstr(type, "ndjson") ? parse_events(&body)
                                              : json_loadb(body.data, body.size, 0, NULL);
        if (!outcome.json)
            fail_msg("%s gave broken JSON: %.1000s", attempt.path, body.data);
    }
    return &outcome;
}

static json_t *without(const json_t *object, const char *const *keys)
{
    json_t *copy = json_deep_copy(object);
    for (; *keys; keys++)
        json_object_del(copy, *keys);
    return copy;
}

json_t *timeless_curve(const json_t *events)
{
    json_t *curve = json_array();
    for (size_t i = 0; i < json_array_size(events); i++) {
        const json_t *event = json_array_get(events, i);
        if (json_object_get(event, "loss"))
            json_array_append_new(curve, without(event, LIST("seq", "job", "seconds")));
    }
    return curve;
}

json_t *timeless_trials(const json_t *sweep)
{
    json_t *trials = json_array();
    const json_t *history = at(sweep, "history");
    for (size_t i = 0; i < json_array_size(history); i++)
        json_array_append_new(trials,
                              without(json_array_get(history, i), LIST("job", "train_seconds")));
    return trials;
}

bool weights_sum(const char *job, uint32_t *sum)
{
    const struct outcome *file =
        TRY_FOR(200, .path = format("/v1/jobs/%s/model?format=safetensors", job));
    if (!file)
        return false;
    struct bytes_reader in = {.at = file->body.data, .left = file->body.size};
    assert_non_null(bytes_take(&in, bytes_get_u64(&in), 1));
    assert_true(in.left > 0);
    *sum = (uint32_t)crc32_z(0, (const Bytef *)in.at, in.left);
    return true;
}

void assert_curve_starts(const json_t *whole, const json_t *curve, const char *job)
{
    for (size_t i = 0; i < json_array_size(curve); i++) {
        const json_t *ours = json_array_get(curve, i), *theirs = json_array_get(whole, i);
        if (!json_equal(ours, theirs))
            fail_msg("%s has %s where an undisturbed run has %s", job, dump(ours),
                     theirs ? dump(theirs) : "ended");
    }
}

unsigned long setting(const char *name, unsigned long fallback)
{
    const char *text = getenv(name);
    return text && *text ? strtoul(text, NULL, 10) : fallback;
}

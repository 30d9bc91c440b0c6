#include "tests/support/client.h"

#include "tests/support/client_contract.h"

static size_t take_head(char *data, size_t size, size_t count, void *context)
{
    struct reply *reply = context;
    bytes_printf(&reply->head, "%.*s", (int)(size * count), data);
    curl_easy_getinfo(reply->curl, CURLINFO_RESPONSE_CODE, &reply->status);
    reply->has_head = data[0] == '\r' && reply->status >= 200;
    return size * count;
}

static size_t take_body(char *data, size_t size, size_t count, void *context)
{
    struct reply *reply = context;
    bytes_put(&reply->body, data, size * count);
    bytes_printf(&reply->body, "%s", "");
    reply->text = reply->body.data;
    reply->size = reply->body.size;
    return size * count;
}

const char *reply_header(const struct reply *reply, const char *name)
{
    const char *start = format("\r\n%s: ", name);
    const char *found = reply->head.data ? strcasestr(reply->head.data, start) : NULL;
    if (!found)
        return NULL;
    found += strlen(start);
    return format("%.*s", (int)strcspn(found, "\r"), found);
}

static void add_parts(struct reply *reply)
{
    reply->mime = curl_mime_init(reply->curl);
    for (const char *const *text = reply->call.parts; *text; text++) {
        const char *value = strchr(*text, '=') + 1;
        curl_mimepart *part = curl_mime_addpart(reply->mime);
        curl_mime_name(part, format("%.*s", (int)(value - 1 - *text), *text));
        if (*value == '@')
            assert_int_equal(curl_mime_filedata(part, value + 1), CURLE_OK);
        else
            curl_mime_data(part, value, CURL_ZERO_TERMINATED);
    }
    curl_easy_setopt(reply->curl, CURLOPT_MIMEPOST, reply->mime);
}

static void prepare(struct reply *reply)
{
    const struct call *call = &reply->call;
    CURL *curl = reply->curl;
    const char *base = call->base ? call->base : format("http://%s", daemon_address());
    curl_easy_setopt(curl, CURLOPT_URL, format("%s%s", base, call->path));
    if (call->certificate)
        curl_easy_setopt(curl, CURLOPT_CAINFO, call->certificate);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, call->method);
    curl_easy_setopt(curl, CURLOPT_NOBODY, (long)(strcmp(call->method, "HEAD") == 0));
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, take_head);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, reply);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, reply);
    if (call->http_1_0)
        curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_0);
    for (const char *const *header = call->headers; header && *header; header++)
        reply->header_list = curl_slist_append(reply->header_list, *header);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, reply->header_list);
    if (call->parts)
        add_parts(reply);
    if (call->body) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE,
                         (long)(call->size ? call->size : strlen(call->body)));
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS, call->body);
    }
}

/* Waits for the next bytes, or for the end. */
static void advance(struct reply *reply)
{
    size_t before = reply->head.size + reply->body.size;
    int running;
    assert_int_equal(curl_multi_perform(reply->multi, &running), CURLM_OK);
    const CURLMsg *message = curl_multi_info_read(reply->multi, &(int){0});
    if (message) {
        reply->ended = true;
        reply->complete = message->data.result == CURLE_OK;
    } else if (reply->head.size + reply->body.size == before) {
        curl_multi_poll(reply->multi, NULL, 0, 1000, NULL);
    }
}

struct reply *client_open(const struct call *call)
{
    struct reply *reply = keep(calloc(1, sizeof *reply));
    *reply = (struct reply){
        .call = *call, .text = "", .multi = curl_multi_init(), .curl = curl_easy_init()};
    if (!call->method)
        reply->call.method = call->body || call->parts ? "POST" : "GET";
    prepare(reply);
    curl_multi_add_handle(reply->multi, reply->curl);
    while (!reply->ended && (!reply->has_head || reply->status >= 400))
        advance(reply);
    if (reply->status != call->expect)
        fail_msg("%s %s: expected %ld, got %ld %.1000s", reply->call.method, call->path,
                 call->expect, reply->status, reply->text);
    contract_check_head(reply);
    return reply;
}

const json_t *client_await(struct reply *reply, size_t from, const char *type)
{
    for (;; advance(reply)) {
        contract_read_events(reply);
        if (reply->progress && strcmp(type, "progress") == 0)
            return reply->progress;
        for (; from < json_array_size(reply->json); from++) {
            const json_t *event = json_array_get(reply->json, from);
            if (strcmp(text_at(event, "type"), type) == 0)
                return event;
        }
        if (reply->ended)
            fail_msg("%s ended with no %s event: %.1000s", reply->call.path, type, reply->text);
    }
}

void client_hang_up(struct reply *reply)
{
    curl_multi_remove_handle(reply->multi, reply->curl);
    curl_easy_cleanup(reply->curl);
    curl_multi_cleanup(reply->multi);
    curl_mime_free(reply->mime);
    curl_slist_free_all(reply->header_list);
}

struct reply *client_finish(struct reply *reply)
{
    while (!reply->ended)
        advance(reply);
    client_hang_up(reply);
    contract_check_body(reply);
    return reply;
}

struct reply *client_call(const struct call *call)
{
    struct reply *reply = client_finish(client_open(call));
    if (!reply->complete)
        fail_msg("%s %s was cut short", reply->call.method, call->path);
    return reply;
}

#include "server/cluster/worker/client.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { IDLE_HANDLES = 8, CONNECT_SECONDS = 5, STALL_SECONDS = 30, MAX_ANSWER_BYTES = 16 << 20 };

/* clang-format off */
#define CURL_FUNCTIONS(X)                                                               \
    X(global_init) X(global_cleanup) X(slist_append) X(slist_free_all) X(easy_init)     \
    X(easy_cleanup) X(easy_reset) X(easy_setopt) X(easy_perform) X(easy_getinfo) X(easy_strerror)
/* clang-format on */

/*
 * Only a worker loads it. It brings seventeen libraries with it, and linking them would add some 3
 * ms to each start of the daemon.
 */
static struct {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it is a member's name */
#define DECLARE(name) __typeof__(curl_##name) *name;
    CURL_FUNCTIONS(DECLARE)
} libcurl;

struct client {
    const char *server, *token, *ca;
    struct curl_slist *headers;
    atomic_bool aborted;

    /* Each keeps its connection open. */
    pthread_mutex_t lock;
    CURL *idle[IDLE_HANDLES];
    size_t n_idle;
};

struct transfer {
    CURL *curl;
    const struct bytes *body; /* NULL for a GET */
    int file;                 /* takes a successful answer, or is -1 */
    struct bytes answer;
    struct error write_error;
};

/* Debian has it under one name for each TLS library. */
static enum error_code load_libcurl(struct error *err)
{
    static void *library; /* it stays for the life of the process */
    library = dlopen("libcurl-gnutls.so.4", RTLD_NOW);
    if (!library)
        library = dlopen("libcurl.so.4", RTLD_NOW);
#define FIND(name) &&(libcurl.name = dlsym(library, "curl_" #name))
    if (library CURL_FUNCTIONS(FIND))
        return ERR_NONE;
    return error_set(err, ERR_IO, NULL, "a worker needs libcurl: %s", dlerror());
}

enum error_code client_create(const char *server, const char *token, const char *ca,
                              struct client **client, struct error *err)
{
    if (load_libcurl(err))
        return err->code;
    struct client *made = calloc(1, sizeof *made);
    if (!made || libcurl.global_init(CURL_GLOBAL_DEFAULT)) {
        free(made);
        return error_no_memory(err);
    }
    *made = (struct client){
        .server = server,
        .token = token,
        .ca = ca,
        .headers = libcurl.slist_append(NULL, "Content-Type: application/octet-stream"),
        .lock = PTHREAD_MUTEX_INITIALIZER};
    if (!made->headers) {
        client_free(made);
        return error_no_memory(err);
    }
    *client = made;
    return ERR_NONE;
}

void client_abort(struct client *client)
{
    client->aborted = true;
}

void client_free(struct client *client)
{
    if (!client)
        return;
    while (client->n_idle)
        libcurl.easy_cleanup(client->idle[--client->n_idle]);
    libcurl.slist_free_all(client->headers);
    free(client);
    libcurl.global_cleanup();
}

static CURL *borrow_handle(struct client *client)
{
    pthread_mutex_lock(&client->lock);
    CURL *curl = client->n_idle ? client->idle[--client->n_idle] : NULL;
    pthread_mutex_unlock(&client->lock);
    return curl ? curl : libcurl.easy_init();
}

static void return_handle(struct client *client, CURL *curl)
{
    libcurl.easy_reset(curl);
    pthread_mutex_lock(&client->lock);
    bool kept = client->n_idle < IDLE_HANDLES;
    if (kept)
        client->idle[client->n_idle++] = curl;
    pthread_mutex_unlock(&client->lock);
    if (!kept)
        libcurl.easy_cleanup(curl);
}

static long status_of(CURL *curl)
{
    long status = 0;
    (void)libcurl.easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static size_t receive(char *data, size_t one, size_t size, void *context)
{
    (void)one;
    struct transfer *transfer = context;
    if (transfer->file >= 0 && status_of(transfer->curl) == 200)
        return file_write(transfer->file, data, size, "writing to the cache",
                          &transfer->write_error)
                   ? 0
                   : size;
    bytes_put(&transfer->answer, data, size);
    return transfer->answer.failed || transfer->answer.size > MAX_ANSWER_BYTES ? 0 : size;
}

static int check_abort(void *client, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d)
{
    (void)a, (void)b, (void)c, (void)d;
    return ((struct client *)client)->aborted;
}

/* A proxy named by the environment is meant for the outside world, and must not see the token. */
static bool set_options(struct client *client, const char *url, struct transfer *transfer)
{
    CURL *curl = transfer->curl;
    const struct bytes *body = transfer->body;
#define SET(option, value) (libcurl.easy_setopt(curl, CURLOPT_##option, value) == CURLE_OK)
    return SET(URL, url) && SET(PROXY, "") && SET(NOSIGNAL, 1L) &&
           SET(USERAGENT, "descentd/" DESCENT_VERSION) &&
           SET(CONNECTTIMEOUT, (long)CONNECT_SECONDS) && SET(LOW_SPEED_LIMIT, 1L) &&
           SET(LOW_SPEED_TIME, (long)STALL_SECONDS) && SET(WRITEFUNCTION, receive) &&
           SET(WRITEDATA, transfer) && SET(XFERINFOFUNCTION, check_abort) &&
           SET(XFERINFODATA, client) && SET(NOPROGRESS, 0L) &&
           (!client->ca || (SET(CAINFO, client->ca) && SET(CAPATH, NULL))) &&
           (!client->token[0] ||
            (SET(HTTPAUTH, CURLAUTH_BEARER) && SET(XOAUTH2_BEARER, client->token))) &&
           (!body || (SET(HTTPHEADER, client->headers) && SET(POSTFIELDS, body->data) &&
                      SET(POSTFIELDSIZE_LARGE, (curl_off_t)body->size)));
#undef SET
}

static enum error_code code_of(long status)
{
    if (status == 401 || status == 403)
        return ERR_UNAUTHORIZED;
    if (status == 404)
        return ERR_NOT_FOUND;
    if (status == 409)
        return ERR_WRONG_STATE;
    if (status == 413)
        return ERR_TOO_LARGE;
    if (status == 429)
        return ERR_TOO_MANY;
    return status == 408 || status >= 500 ? ERR_UNAVAILABLE : ERR_INVALID;
}

static enum error_code refusal(long status, const struct bytes *answer, struct error *err)
{
    json_t *problem = json_loadb(answer->data, answer->size, 0, NULL);
    const char *detail = json_string_value(json_object_get(problem, "detail"));
    error_set(err, code_of(status), NULL, "--server answered %ld: %s", status,
              detail ? detail : "check that it names descentd, and any proxy's limits");
    json_decref(problem);
    return err->code;
}

static enum error_code judge(CURLcode result, const struct transfer *transfer, struct error *err)
{
    if (transfer->write_error.code) {
        *err = transfer->write_error;
        return err->code;
    }
    if (result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE)
        return error_set(err, ERR_UNAUTHORIZED, NULL, "calling --server: %s; see --server-ca",
                         libcurl.easy_strerror(result));
    if (result != CURLE_OK)
        return error_set(err, result == CURLE_URL_MALFORMAT ? ERR_INVALID : ERR_UNAVAILABLE, NULL,
                         "calling --server: %s", libcurl.easy_strerror(result));
    long status = status_of(transfer->curl);
    return status == 200 ? ERR_NONE : refusal(status, &transfer->answer, err);
}

static enum error_code perform(struct client *client, const char *path, struct transfer *transfer,
                               struct error *err)
{
    if (client->aborted)
        return error_set(err, ERR_UNAVAILABLE, NULL, "the worker is stopping");
    size_t length = strlen(client->server);
    struct bytes url = {0};
    bytes_printf(&url, "%.*s%s", (int)(length - (client->server[length - 1] == '/')),
                 client->server, path);
    transfer->curl = borrow_handle(client);
    enum error_code code = transfer->curl && !url.failed && set_options(client, url.data, transfer)
                               ? judge(libcurl.easy_perform(transfer->curl), transfer, err)
                               : error_no_memory(err);
    if (transfer->curl)
        return_handle(client, transfer->curl);
    bytes_free(&url);
    return code;
}

enum error_code client_post(struct client *client, const char *path, const struct bytes *body,
                            json_t **answer, struct error *err)
{
    if (body->failed)
        return error_no_memory(err);
    struct transfer transfer = {.body = body, .file = -1};
    enum error_code code = perform(client, path, &transfer, err);
    if (!code)
        code = json_read(transfer.answer.data, transfer.answer.size, answer, err);
    bytes_free(&transfer.answer);
    return code;
}

enum error_code client_download(struct client *client, const char *path, int file,
                                struct error *err)
{
    struct transfer transfer = {.file = file};
    enum error_code code = perform(client, path, &transfer, err);
    bytes_free(&transfer.answer);
    return code;
}

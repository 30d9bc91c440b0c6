/* Who may be a worker: versions, tokens, NATS credentials and TLS. */
#include "server/cluster/bulletin.h"
#include "tests/support/cluster.h"
#include "tests/support/identity.h"
#include "tests/support/nats_accounts.h"
#include "tests/support/nats_queue.h"

#include <stdio.h>
#include <sys/stat.h>

#define QUICK "'target':'species','model':'linear','epochs':5"
#define TOKEN "a-token-for-these-tests"

/* Those that the manual says are enough. */
#define PERMISSIONS                                                            \
    "permissions: { publish: [\"descentd.>\", \"$JS.API.>\", \"$JS.ACK.>\"], " \
    "subscribe: [\"descentd.>\", \"_INBOX.>\", \"$JS.EVENT.ADVISORY.CONSUMER.>\"] }"

static void assert_trains_on(const struct process *worker)
{
    assert_ptr_equal(holder_of(train(upload_penguins(), QUICK)), worker);
}

/* The daemon's own binary, with another version written into it. */
static const char *another_version(void)
{
    struct bytes binary = {0};
    FILE *file = fopen(daemon_binary(), "rbe");
    struct stat status = {0};
    assert_true(file && fstat(fileno(file), &status) == 0);
    char *data = bytes_extend(&binary, (size_t)status.st_size), *end = data + binary.size;
    assert_true(data && fread(data, 1, binary.size, file) == binary.size && fclose(file) == 0);
    for (char *at = data;
         (at = memmem(at, (size_t)(end - at), DESCENT_VERSION, sizeof DESCENT_VERSION));)
        *at = '7';
    const char *path = scratch_path("other-version");
    file = fopen(path, "wbe");
    assert_true(file && fwrite(data, 1, binary.size, file) == binary.size && fclose(file) == 0);
    assert_int_equal(chmod(path, 0700), 0);
    bytes_free(&binary);
    return path;
}

static void a_worker_of_another_version_is_refused(void **state)
{
    (void)state;
    cluster_start(nats_url(nats_start("")), NULL);
    const char *job = submit(upload_penguins(), QUICK);
    assert_refused(worker_spawn(another_version(), NULL),
                   format("the worker is version 7%s and the daemon is " DESCENT_VERSION,
                          &DESCENT_VERSION[1]));
    assert_json(get("/v1/workers"), "data", "[]");

    /* As one that joined before the daemon was upgraded would claim. */
    const struct reply *claim =
        CALL(.path = format("/v1/jobs/%s/claim", job), .expect = 409,
             .body = quoted("{'deliveries':1,'full':false,'worker':{'version':'0.0.1'}}"));
    assert_problem(claim, "wrong_state", "version", "0.0.1");
    assert_json(get("/v1/jobs/%s", job), "attempt", "0");
}

static void a_worker_needs_a_daemon_with_nats_and_its_token(void **state)
{
    (void)state;
    cluster_start(nats_url(nats_start("")), LIST("--token", TOKEN));
    assert_refused(worker_spawn(NULL, NULL), "401");
    assert_refused(worker_spawn(NULL, LIST("--token", "not-the-token-of-the-daemon")), "401");
    struct process *worker = worker_await(worker_spawn(NULL, LIST("--token", TOKEN)));
    const struct reply *run = CALL(.path = "/v1/train?wait=true", .expect = 200,
                                   .headers = LIST("Authorization: Bearer " TOKEN),
                                   .parts = LIST("data=@" PENGUINS, "target=species", "epochs=2"));
    assert_string_equal(text_at(run->json, "worker"), worker->name);
    assert_null(strstr(file_text(worker->log), TOKEN));

    const char *address = format("%s", daemon_address());
    daemon_stop();
    daemon_start(LIST("--listen", address));
    assert_refused(worker, "start it with --nats");
}

static struct reply *post_bulletin(const struct bulletin *bulletin, const struct fence *fence,
                                   size_t cut, long expect)
{
    struct bytes body = {0};
    struct digest digest;
    struct error err;
    assert_false(bulletin_write(bulletin, &body, &err));
    body.size -= cut;
    assert_false(digest_of_bytes(&body, &digest, &err));
    return CALL(.path = format("/v1/jobs/%s/bulletins?offer=%s&attempt=%d&sha256=%s",
                               fence->offer.job, fence->offer.id, (int)fence->attempt, digest.text),
                .body = keep(body.data), .size = body.size, .expect = expect);
}

/* The test is the worker here, so that it can send what no worker would. */
static void only_a_whole_bulletin_of_the_latest_attempt_is_taken(void **state)
{
    (void)state;
    const char *url = nats_url(nats_start(""));
    cluster_start(url, LIST("--lease", "1h"));
    struct bid bid = {.deliveries = 1};
    struct error err;
    assert_false(worker_info_make(&bid.worker, 1, 1 << 30, &err));
    const json_t *welcome = CALL(.path = "/v1/workers", .expect = 200,
                                 .body = dump(keep_json(worker_info_json(&bid.worker))))
                                ->json;
    assert_true(number_at(welcome, "lease_seconds") == 3600);
    const char *job = submit(upload_penguins(), QUICK), *offer;
    EVENTUALLY((offer = queue_inspect(url).last_offer));
    assert_false(offer_read(parse(offer), &bid.offer, &err));

    const char *path = format("/v1/jobs/%s/claim", job);
    const json_t *grant =
        CALL(.path = path, .body = dump(keep_json(bid_json(&bid))), .expect = 200)->json;
    CALL(.path = path, .body = dump(keep_json(bid_json(&bid))), .expect = 404);
    const struct reply *table =
        CALL(.path = format("/v1/files/%s", text_at(grant, "files.table.sha256")), .expect = 200);
    assert_true(number_at(grant, "files.table.bytes") == (double)table->size);
    CALL(.path = format("/v1/files/%064d", 0), .expect = 404);
    bid.deliveries++;
    assert_json(CALL(.path = path, .body = dump(keep_json(bid_json(&bid))), .expect = 200)->json,
                "attempt", "2");

    const struct fence first = {bid.offer, 1}, latest = {bid.offer, 2};
    struct bulletin bulletin = {.fence = first, .number = 1, .kind = BULLETIN_LAST};
    error_set(&bulletin.error, ERR_DIVERGED, NULL, "from the test");
    post_bulletin(&bulletin, &first, 0, 409);
    post_bulletin(&bulletin, &latest, 0, 422);
    bulletin.fence = latest;
    post_bulletin(&bulletin, &latest, 1, 400);
    CALL(.path = format("/v1/jobs/%s/bulletins?offer=%s&attempt=2&sha256=0", job, bid.offer.id),
         .body = "x", .expect = 400);

    /* It waits for the one before it. */
    bulletin.number = 2;
    post_bulletin(&bulletin, &latest, 0, 200);
    assert_json(get("/v1/jobs/%s", job), "error", "null");
    post_bulletin(&(struct bulletin){.fence = latest, .number = 1}, &latest, 0, 200);
    assert_contains(CALL(.path = format("/v1/jobs/%s?wait=true", job), .expect = 409)->text,
                    "from the test");
}

static void a_user_and_a_password_go_in_the_url_and_in_no_log(void **state)
{
    (void)state;
    const struct process *server = nats_start(
        "authorization { users: [{ user: team, password: a-password, " PERMISSIONS " }] }");
    const char *wrong = format("nats://team:another-password@127.0.0.1:%u", server->port);
    cluster_start(wrong, NULL);
    EVENTUALLY(strstr(daemon_log(), "Authorization Violation"));
    assert_json(get("/v1/workers"), "nats", "'disconnected'");
    daemon_stop();

    cluster_start(format("nats://team:a-password@127.0.0.1:%u", server->port), NULL);
    struct process *stranger = worker_spawn(NULL, LIST("--nats", wrong));
    assert_refused(stranger, "Authorization Violation");
    struct process *clumsy =
        worker_spawn(NULL, LIST("--nats", "nats://team:cut-password,x@127.0.0.1:1"));
    assert_refused(clumsy, "--nats: expected");
    assert_null(strstr(file_text(clumsy->log), "-password"));
    const struct process *worker = worker_start(NULL);
    assert_trains_on(worker);
    assert_null(
        strstr(format("%s%s%s", daemon_log(), file_text(stranger->log), file_text(worker->log)),
               "-password"));
    assert_null(strstr(file_text(server->log), "Permissions Violation"));
}

static void a_credentials_file_opens_an_account(void **state)
{
    (void)state;
    struct nats_accounts accounts = nats_accounts_make();
    const char *credentials = scratch_file("user.creds", accounts.credentials);
    cluster_start(nats_url(nats_start(accounts.configuration)), LIST("--nats-creds", credentials));
    assert_refused(worker_spawn(NULL, NULL), "Authorization Violation");
    assert_refused(worker_spawn(NULL, LIST("--nats-creds", scratch_path("absent"))),
                   "--nats-creds");
    assert_trains_on(worker_start(LIST("--nats-creds", credentials)));
}

static struct {
    const char *certificate, *key;
} ours, strangers;

static void nats_is_reached_over_tls_with_a_certificate_on_each_side(void **state)
{
    (void)state;
    const struct process *server = nats_start(
        format("tls { cert_file: \"%s\", key_file: \"%s\", ca_file: \"%s\", verify: true }",
               ours.certificate, ours.key, ours.certificate));
    const char *const *flags = LIST("--nats-ca", ours.certificate, "--nats-cert", ours.certificate,
                                    "--nats-key", ours.key);
    cluster_start(format("tls://127.0.0.1:%u", server->port), flags);
    assert_trains_on(worker_start(flags));
    assert_refused(worker_spawn(NULL, NULL), "certificate");
    assert_refused(worker_spawn(NULL, LIST("--nats", nats_url(server))), "certificate");
    assert_refused(worker_spawn(NULL, LIST("--nats-ca", strangers.certificate, "--nats-cert",
                                           ours.certificate, "--nats-key", ours.key)),
                   "certificate");
    assert_refused(
        worker_spawn(NULL, LIST("--nats", format("tls://localhost:%u", server->port), flags[0],
                                flags[1], flags[2], flags[3], flags[4], flags[5])),
        "mismatch");
}

static void a_tls_url_never_falls_back_to_plain_text(void **state)
{
    (void)state;
    const struct process *server = nats_start("");
    cluster_start(nats_url(server), NULL);
    assert_refused(worker_spawn(NULL, LIST("--nats", format("tls://127.0.0.1:%u", server->port))),
                   "ecure");
}

static void a_worker_reaches_the_daemon_over_https(void **state)
{
    (void)state;
    cluster_start(nats_url(nats_start("")),
                  LIST("--tls-cert", ours.certificate, "--tls-key", ours.key));
    const char *server = format("https://%s", daemon_address());
    assert_refused(worker_spawn(NULL, LIST("--server", server)), "--server-ca");
    const struct process *worker =
        worker_await(worker_spawn(NULL, LIST("--server", server, "--server-ca", ours.certificate)));
    const struct reply *run =
        CALL(.base = server, .certificate = ours.certificate, .path = "/v1/train?wait=true",
             .expect = 200, .parts = LIST("data=@" PENGUINS, "target=species", "epochs=2"));
    assert_string_equal(text_at(run->json, "worker"), worker->name);
}

static int make_identities(void **state)
{
    (void)state;
    make_identity(&ours.certificate, &ours.key);
    make_identity(&strangers.certificate, &strangers.key);
    return 0;
}

static int remove_identities(void **state)
{
    (void)state;
    return remove(ours.certificate) | remove(ours.key) | remove(strangers.certificate) |
           remove(strangers.key);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        CLUSTER_TEST(a_worker_of_another_version_is_refused),
        CLUSTER_TEST(a_worker_needs_a_daemon_with_nats_and_its_token),
        CLUSTER_TEST(only_a_whole_bulletin_of_the_latest_attempt_is_taken),
        CLUSTER_TEST(a_user_and_a_password_go_in_the_url_and_in_no_log),
        CLUSTER_TEST(a_credentials_file_opens_an_account),
        CLUSTER_TEST(nats_is_reached_over_tls_with_a_certificate_on_each_side),
        CLUSTER_TEST(a_tls_url_never_falls_back_to_plain_text),
        CLUSTER_TEST(a_worker_reaches_the_daemon_over_https),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, make_identities, remove_identities);
}

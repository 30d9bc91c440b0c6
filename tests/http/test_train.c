/* The one call, and what makes its result repeatable. */
#include "tests/support/client_steps.h"

#define DATA ("data=@" PENGUINS)

static void one_call_streams_each_epoch_and_the_model_predicts(void **state)
{
    (void)state;
    const struct reply *reply =
        CALL(.path = "/v1/train", .expect = 200,
             .parts = LIST(DATA, "target=species", "model=mlp", "optimizer=adam"));
    assert_string_equal(reply_header(reply, "Transfer-Encoding"), "chunked");
    assert_string_equal(reply_header(reply, "X-Accel-Buffering"), "no");
    assert_json(reply->json, "0.status", "'queued'");
    const json_t *epochs = events_of_type(reply->json, "epoch");
    assert_int_equal(json_array_size(epochs), 100);
    assert_true(number_at(epochs, "99.loss") < number_at(epochs, "0.loss") / 10);
    const json_t *done = last_of(reply->json);
    assert_json(done, "status", "'succeeded'");
    assert_true(number_at(done, "metrics.accuracy") > 0.9);

    const char *id = located_job(reply);
    const json_t *job = get("/v1/jobs/%s", id);
    assert_same_json(at(job, "metrics"), at(done, "metrics"));
    assert_int_equal(number_at(job, "rows.train") + number_at(job, "rows.validation"), 344);
    assert_true(number_at(job, "baseline.accuracy") < 0.5);
    assert_json(job, "progress", "{'epoch':100,'epochs':100,'fraction':1,'eta_seconds':0}");
    assert_json(get("/v1/datasets/%s", text_at(job, "config.dataset")), "name", "'penguins.csv'");

    const char *gentoo = quoted("{'island':'Biscoe','bill_length_mm':47,'bill_depth_mm':14.5,"
                                "'flipper_length_mm':216,'body_mass_g':5100,'sex':'female',"
                                "'year':2008}");
    reply = CALL(.path = format("/v1/jobs/%s/predict", id), .expect = 200, .body = gentoo);
    assert_json(reply->json, "predictions", "['Gentoo']");
}

static void the_first_epoch_arrives_while_the_job_runs_and_it_outlives_the_call(void **state)
{
    (void)state;
    struct reply *stream = OPEN_CALL(.path = "/v1/train", .expect = 200,
                                     .parts = LIST(DATA, "target=species", "model.hidden=256,256",
                                                   "batch_size=8", "epochs=900000"));
    assert_json(client_await(stream, 0, "epoch"), "epoch", "1");
    const char *job = located_job(stream);
    assert_json(get("/v1/jobs/%s", job), "status", "'running'");
    client_hang_up(stream);
    await_new_epoch(job);
}

static void parts_come_in_any_order_and_may_set_dataset_options(void **state)
{
    (void)state;
    const json_t *job =
        CALL(.path = "/v1/train?wait=true", .expect = 200,
             .parts = LIST("optimizer.lr=0.05", "features=size, cm", "features=kind", "target=Y",
                           "data=size, cm;kind;other;y\n1;1;5;2.5\n2;2;3;4.5\n3;1;4;6.25\n",
                           "data.types.kind=category", "optimizer=sgd", "epochs=2"))
            ->json;
    assert_json(job, "config.optimizer.name", "'sgd'");
    assert_json(job, "config.optimizer.lr", "0.05");
    assert_json(job, "config.target", "'y'");
    assert_int_equal(size_at(job, "config.features"), 2);
    assert_json(get("/v1/datasets/%s", text_at(job, "config.dataset")), "columns.1.type",
                "'category'");
}

static void a_stored_dataset_trains_from_json_or_from_a_form(void **state)
{
    (void)state;
    const char *dataset = upload_penguins();
    const char *by_json =
        located_job(CALL(.path = "/v1/train", .expect = 200,
                         .body = quoted("{'dataset':'%s','target':'sex','epochs':3}", dataset)));
    const char *by_form =
        located_job(CALL(.path = "/v1/train", .expect = 200,
                         .parts = LIST(format("dataset=%s", dataset), "target=sex", "epochs=3")));
    assert_same_epochs(by_json, by_form, 3);
    assert_json(get("/v1/jobs/%s", by_form), "rows.dropped", "11");
}

static const char *repost(const char *job)
{
    const json_t *config = at(get("/v1/jobs/%s", job), "config");
    const json_t *again = CALL(.path = "/v1/train?wait=true", .expect = 200, .body = dump(config),
                               .headers = LIST(JSON_TYPE))
                              ->json;
    assert_same_json(at(again, "config"), config);
    return text_at(again, "id");
}

static void a_config_posted_again_gives_the_same_losses_and_weights(void **state)
{
    (void)state;
    const char *dataset = upload_penguins();
    const char *const jobs[] = {
        "'target':'species','model':{'dropout':0.1},'class_weight':'balanced','seed':7",
        "'target':'Body_Mass_G','model':'linear','optimizer':'nag','schedule':'cosine',"
        "'batch_size':'full','validation':{'fraction':0.3,'time':'year'}",
        "'target':'sex','positive':'female','ignore':['island'],'clip_norm':0.5,"
        "'schedule':{'name':'step','milestones':[1,3],'warmup':0.5},'validation':0",
        format("'target':'species','validation':{'dataset':'%s'},'early_stopping':{'patience':9}",
               dataset),
    };
    for (size_t i = 0; i < COUNT(jobs); i++) {
        const char *first = train(dataset, format("%s,'epochs':5", jobs[i]));
        const char *second = repost(first);
        assert_same_epochs(first, second, 5);
        assert_same_weights(first, second);
    }
}

static void a_job_stopped_by_the_clock_can_be_repeated(void **state)
{
    (void)state;
    const char *first =
        train(upload_penguins(), ENDLESS ",'max_seconds':0.05,'schedule':'cosine','keep':'last'");
    assert_json(get("/v1/jobs/%s", first), "config.max_seconds", "null");
    assert_same_weights(first, repost(first));
}

static void one_two_and_four_threads_give_the_same_weights(void **state)
{
    (void)state;
    const char *fields = "'target':'species','model':{'hidden':[512,512],'dropout':0.1},"
                         "'batch_size':'full','epochs':8,'keep':'last'";
    daemon_start(LIST("--threads", "1"));
    const char *dataset = upload_penguins();
    const char *alone = train(dataset, fields);
    for (const char *const *threads = LIST("2", "4"); *threads; threads++) {
        daemon_stop();
        daemon_start(LIST("--threads", *threads));
        const char *shared = train(dataset, fields);
        assert_same_epochs(alone, shared, 8);
        assert_same_weights(alone, shared);
    }
}

static void a_diverging_job_fails_in_its_stream_and_with_409_for_a_script(void **state)
{
    (void)state;
    const char *const *parts =
        LIST(DATA, "target=body_mass_g", "optimizer=sgd", "optimizer.lr=1e6");
    const json_t *done = last_of(CALL(.path = "/v1/train", .expect = 200, .parts = parts)->json);
    assert_json(done, "status", "'failed'");
    assert_json(done, "error.code", "'diverged'");

    const struct reply *reply = CALL(.path = "/v1/train?wait=true", .expect = 409, .parts = parts);
    assert_problem(reply, "diverged", NULL, "epoch");
    assert_same_json(at(reply->json, "error"), at(done, "error"));
    const char *job = text_at(reply->json, "job");
    assert_same_json(at(get("/v1/jobs/%s", job), "error"), at(done, "error"));
    CALL(.path = format("/v1/jobs/%s?wait=true", job), .expect = 409);
}

static void a_script_that_waits_through_a_stop_is_told_to_ask_again(void **state)
{
    (void)state;
    const char *body = quoted("{'dataset':'%s',%s}", upload_penguins(), ENDLESS);
    struct reply *events = OPEN_CALL(.path = "/v1/events", .expect = 200);
    int connection = daemon_post("/v1/train?wait=true", body, strlen(body));
    client_await(events, 0, "epoch");
    client_hang_up(events);
    daemon_stop();
    assert_contains(daemon_answer(connection), "HTTP/1.1 503");
}

static void a_job_field_in_the_url_is_sent_to_the_body(void **state)
{
    (void)state;
    assert_problem(CALL(.path = "/v1/train?target=species", .expect = 422, .parts = LIST(DATA)),
                   "unknown_field", "target", "-F target=");
    assert_problem(CALL(.path = "/v1/train?fromat=text", .expect = 422, .parts = LIST(DATA)),
                   "unknown_field", "fromat", "\"format\"");
}

static void a_refused_call_names_the_cause_and_leaves_nothing_behind(void **state)
{
    (void)state;
    const struct {
        const char *const *parts;
        long status;
        const char *code, *field, *mention;
    } cases[] = {
        {LIST(DATA, "target=Speceis"), 422, "unknown_column", "target", "\"species\""},
        {LIST(DATA), 422, "missing_field", "target", "required"},
        {LIST("target=species"), 422, "missing_field", "data", "data=@"},
        {LIST(DATA, "target=species", "optimizer=adma"), 422, "unknown_name", "optimizer", "adam"},
        {LIST("learning_rate=1", DATA, "target=species"), 422, "unknown_field", "learning_rate",
         "optimizer.lr"},
        {LIST(DATA, "target=species", "data.delimiter="), 422, "invalid", "data.delimiter",
         "--form-string"},
        {LIST(DATA, "target=species", "validation.dataset=0123456789abcdef"), 422, "unknown_name",
         "validation.dataset", "0123456789abcdef"},
        {LIST(DATA, "target=species", "loss=mse"), 422, "invalid", "loss", "classification"},
        {LIST("data=x,y\n1,2\n3,4\n5\n6,7\n8,9\n", "target=y"), 422, "bad_table", NULL, "ine 4"},
        {LIST("data=%PDF-1.7\n", "target=y"), 415, "unsupported_format", NULL, "PDF"},
    };
    size_t files = daemon_files();
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_problem(
            CALL(.path = "/v1/train", .expect = cases[i].status, .parts = cases[i].parts),
            cases[i].code, cases[i].field, cases[i].mention);
    assert_problem(
        CALL(.path = "/v1/train?format=txet", .expect = 422, .parts = LIST(DATA, "target=species")),
        "unknown_name", "format", "\"text\"");
    assert_json(get("/v1/jobs"), "data", "[]");
    assert_json(get("/v1/datasets"), "data", "[]");
    daemon_stop();
    assert_int_equal(daemon_files(), files);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DAEMON_TEST(one_call_streams_each_epoch_and_the_model_predicts),
        DAEMON_TEST(the_first_epoch_arrives_while_the_job_runs_and_it_outlives_the_call),
        DAEMON_TEST(parts_come_in_any_order_and_may_set_dataset_options),
        DAEMON_TEST(a_stored_dataset_trains_from_json_or_from_a_form),
        DAEMON_TEST(a_config_posted_again_gives_the_same_losses_and_weights),
        DAEMON_TEST(a_job_stopped_by_the_clock_can_be_repeated),
        FLAGS_TEST(one_two_and_four_threads_give_the_same_weights),
        DAEMON_TEST(a_diverging_job_fails_in_its_stream_and_with_409_for_a_script),
        DAEMON_TEST(a_script_that_waits_through_a_stop_is_told_to_ask_again),
        DAEMON_TEST(a_job_field_in_the_url_is_sent_to_the_body),
        DAEMON_TEST(a_refused_call_names_the_cause_and_leaves_nothing_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

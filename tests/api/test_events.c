#include "api/event_stream.h"
#include "tests/support/expect.h"
#include "tests/support/forms.h"

#include <math.h>

struct listener {
    struct event_stream *stream;
    struct bytes out;
    uint64_t seq;
};

static struct listener listen_with(const char *const *query)
{
    struct event_options options;
    struct error err;
    if (event_options_read(form_of(query), NULL, NULL, &options, &err))
        fail_msg("%s", err.message);
    struct listener listener = {0};
    listener.stream = event_stream_open(&options, &listener.out);
    assert_non_null(listener.stream);
    return listener;
}

static const char *heard(struct listener *listener)
{
    event_stream_free(listener->stream);
    return keep_text(&listener->out);
}

static void send(struct listener *listener, const char *job, struct bytes *record)
{
    struct stored_event event = {++listener->seq, job, "=a,b", record->data, record->size};
    event_stream_write(listener->stream, &event, &listener->out);
    bytes_free(record);
}

static struct bytes training_record(enum train_event_type type, uint64_t epoch, uint64_t epochs)
{
    struct train_event event = {.type = type,
                                .epoch = epoch,
                                .step = 5 * epoch,
                                .loss = 0.91,
                                .loss_smoothed = 0.84,
                                .val_loss = 0.62,
                                .lr = 0.001,
                                .grad_norm = INFINITY,
                                .seconds = 0.25,
                                .metrics = metrics_none()};
    event.metrics.values[METRIC_ACCURACY] = 0.81;
    struct bytes record = {0};
    event_record_training(&record, &event, epochs);
    return record;
}

static void send_epoch(struct listener *listener, const char *job, uint64_t epoch, uint64_t epochs)
{
    struct bytes record = training_record(TRAIN_EVENT_EPOCH, epoch, epochs);
    send(listener, job, &record);
}

static void send_failure(struct listener *listener, const char *job)
{
    struct bytes record = {0};
    struct error error = {.code = ERR_DIVERGED, .message = "too fast"};
    event_record_done(&record, &(struct job_view){.status = JOB_FAILED, .error = &error});
    send(listener, job, &record);
}

static const char *one_of_each(const char *const *query)
{
    struct listener listener = listen_with(query);
    struct bytes record = {0};
    event_record_status(&record, JOB_QUEUED);
    send(&listener, "j", &record);
    event_record_notice(&record, &(struct notice){"odd", "c", "two\nlines"});
    send(&listener, "j", &record);
    record = training_record(TRAIN_EVENT_STEP, 1, 4);
    send(&listener, "j", &record);
    send_epoch(&listener, "j", 1, 4);
    send_failure(&listener, "j");
    return heard(&listener);
}

static void ndjson_is_one_object_a_line_and_never_an_infinity(void **state)
{
    (void)state;
    assert_string_equal(
        one_of_each(LIST("every=1")),
        quoted("{'seq':1,'type':'status','job':'j','status':'queued'}\n"
               "{'seq':2,'type':'notice','job':'j','code':'odd','column':'c',"
               "'message':'two\\u000alines'}\n"
               "{'seq':3,'type':'step','job':'j','epoch':1,'step':5,'loss':0.91,"
               "'loss_smoothed':0.84,'lr':0.001,'seconds':0.25}\n"
               "{'seq':4,'type':'epoch','job':'j','epoch':1,'step':5,'loss':0.91,"
               "'loss_smoothed':0.84,'val_loss':0.62,'lr':0.001,'grad_norm':null,'seconds':0.25,"
               "'metrics':{'accuracy':0.81}}\n"
               "{'seq':5,'type':'done','job':'j','status':'failed','best_epoch':null,"
               "'metrics':null,'error':{'code':'diverged','message':'too fast'}}\n"));
}

static void sse_frames_carry_the_seq_and_the_type(void **state)
{
    (void)state;
    assert_string_equal(one_of_each(LIST("format=sse", "types=status")),
                        quoted("id: 1\nevent: status\n"
                               "data: {'seq':1,'type':'status','job':'j','status':'queued'}\n\n"));
}

static void text_is_aligned_and_has_a_bar(void **state)
{
    (void)state;
    assert_string_equal(one_of_each(LIST("format=text")),
                        "job j queued\n"
                        "notice: two?lines\n"
                        "              0.91  step 5\n"
                        "  epoch       loss   val_loss   accuracy         lr  seconds\n"
                        "      1       0.91       0.62       0.81      0.001    0.250  [#####      "
                        "         ]  25%\n"
                        "job j failed: too fast\n");
}

static void csv_holds_epochs_or_steps(void **state)
{
    (void)state;
    assert_string_equal(one_of_each(LIST("format=csv")),
                        "job,name,epoch,step,loss,loss_smoothed,val_loss,lr,grad_norm,seconds,rmse,"
                        "mae,r2,accuracy,log_loss,f1_macro,auc,average_precision\n"
                        "j,\"'=a,b\",1,5,0.91,0.84,0.62,0.001,,0.25,,,,0.81,,,,\n");
    assert_string_equal(one_of_each(LIST("format=csv", "types=step")),
                        "job,name,epoch,step,loss,loss_smoothed,lr,seconds\n"
                        "j,\"'=a,b\",1,5,0.91,0.84,0.001,0.25\n");
}

static const char *epochs_in(const char *ndjson)
{
    struct bytes seen = {0};
    for (char *rest = format("%s", ndjson); *rest;) {
        const json_t *event = parse(strsep(&rest, "\n"));
        bytes_printf(&seen, "%s%.0f ", text_at(event, "job"), number_at(event, "epoch"));
    }
    return keep_text(&seen);
}

static void thinning_keeps_each_jobs_last_epoch_once(void **state)
{
    (void)state;
    struct listener listener = listen_with(LIST("every=3", "types=epoch"));
    for (uint64_t epoch = 1; epoch <= 7; epoch++) {
        send_epoch(&listener, "planned", epoch, 7);
        send_epoch(&listener, "stopped", epoch, 100);
        if (epoch <= 3)
            send_epoch(&listener, "even", epoch, 100);
    }
    send_failure(&listener, "planned");
    send_failure(&listener, "even");
    send_failure(&listener, "stopped");
    assert_string_equal(epochs_in(heard(&listener)),
                        "planned3 stopped3 even3 planned6 stopped6 planned7 stopped7 ");
}

static void a_late_last_epoch_does_not_move_a_reconnect_backwards(void **state)
{
    (void)state;
    struct listener listener = listen_with(LIST("every=2", "format=sse"));
    send_epoch(&listener, "a", 1, 100);
    send_epoch(&listener, "b", 2, 100);
    send_failure(&listener, "a");
    const char *text = heard(&listener);
    assert_int_equal(occurrences(text, "event: epoch"), 2);
    assert_int_equal(occurrences(text, "id: 1\n"), 0);
}

static void progress_can_be_left_out_but_a_heartbeat_cannot(void **state)
{
    (void)state;
    struct job_request request = {.config.epochs = 100};
    struct train_status train = {.fitted = true, .epoch = 1, .fraction = 0.013, .eta_seconds = 41};
    struct job_view job = {.id = "j", .status = JOB_RUNNING, .request = &request, .train = &train};
    static const char *const cases[][2] = {
        {"format=ndjson", "{'type':'progress','job':'j','status':'running','epoch':1,'epochs':100,"
                          "'fraction':0.013,'eta_seconds':41}\n{'type':'progress'}\n"},
        {"format=text", "running: 1 of 100 epochs  [                    ]   1%  41 s left\n"
                        "waiting\n"},
        {"types=done", "{'type':'progress'}\n"},
        {"format=csv", "average_precision\n\n"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct listener listener = listen_with(LIST(cases[i][0]));
        event_stream_progress(listener.stream, &job, &listener.out);
        event_stream_heartbeat(listener.stream, NULL, &listener.out);
        const char *text = heard(&listener);
        assert_contains(text, quoted("%s", cases[i][1]));
        assert_int_equal(occurrences(text, "\n"), occurrences(cases[i][1], "\n"));
    }
}

static void a_record_that_is_cut_short_breaks_the_stream(void **state)
{
    (void)state;
    struct bytes record = training_record(TRAIN_EVENT_EPOCH, 1, 1);
    assert_int_equal(event_record_type(record.data, record.size), EVENT_EPOCH);
    for (size_t size = 0; size < record.size; size++) {
        struct listener listener = listen_with(LIST("every=1"));
        event_stream_write(listener.stream, &(struct stored_event){1, "j", NULL, record.data, size},
                           &listener.out);
        assert_true(listener.out.failed);
        event_stream_free(listener.stream);
    }
    bytes_free(&record);
}

static void the_query_chooses_the_format_and_the_header_the_place(void **state)
{
    (void)state;
    struct event_options options;
    struct error err;
    assert_int_equal(
        event_options_read(form_of(LIST("after=3")), "text/event-stream", "9", &options, &err), 0);
    assert_int_equal(options.format, EVENTS_SSE);
    assert_int_equal(options.after, 9);
    assert_int_equal(event_options_read(form_of(LIST("format=text", "follow=false")),
                                        "text/event-stream", "", &options, &err),
                     0);
    assert_int_equal(options.format, EVENTS_TEXT);
    assert_false(options.has_after || options.follow);

    const char *const *refused[] = {
        LIST("format=xml"), LIST("types=epoch,stpe"),
        LIST("types="),     LIST("every=0"),
        LIST("after=-1"),   LIST("format=csv", "types=epoch", "types=step")};
    for (size_t i = 0; i < COUNT(refused); i++)
        assert_int_not_equal(event_options_read(form_of(refused[i]), NULL, NULL, &options, &err),
                             0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ndjson_is_one_object_a_line_and_never_an_infinity),
        cmocka_unit_test(sse_frames_carry_the_seq_and_the_type),
        cmocka_unit_test(text_is_aligned_and_has_a_bar),
        cmocka_unit_test(csv_holds_epochs_or_steps),
        cmocka_unit_test(thinning_keeps_each_jobs_last_epoch_once),
        cmocka_unit_test(a_late_last_epoch_does_not_move_a_reconnect_backwards),
        cmocka_unit_test(progress_can_be_left_out_but_a_heartbeat_cannot),
        cmocka_unit_test(a_record_that_is_cut_short_breaks_the_stream),
        cmocka_unit_test(the_query_chooses_the_format_and_the_header_the_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

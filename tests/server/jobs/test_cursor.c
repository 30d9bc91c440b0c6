#include "server/jobs/state.h"
#include "tests/support/rig.h"

#define MANY_EPOCHS "'model':'linear','batch_size':'full','validation':0,'epochs':"

static json_t *new_list(void)
{
    return keep_json(json_array());
}

static json_t *read_all(struct cursor_request request)
{
    json_t *events = new_list();
    struct cursor *cursor = rig_cursor(request);
    assert_int_equal(rig_read(cursor, events, SIZE_MAX, true), CURSOR_END);
    cursor_close(cursor);
    return events;
}

static struct cursor_request following(const char *const *jobs, size_t count)
{
    return (struct cursor_request){.jobs = jobs, .n_jobs = count, .follow = true};
}

static struct cursor_request after(struct cursor_request request, const json_t *event)
{
    request.has_after = true;
    request.after = (uint64_t)number_at(event, "seq");
    return request;
}

static void a_reconnect_anywhere_has_no_gap_and_no_repeat(void **state)
{
    (void)state;
    const char *job = rig_job(MANY_EPOCHS "600");
    json_t *live = rig_events(job);
    size_t count = json_array_size(live);
    assert_int_equal(json_array_size(rig_losses(live)), 600);
    /* First from the tail, then from the database. */
    for (int pass = 0; pass < 2; pass++, rig_restart(2)) {
        for (size_t seen = 1; seen <= count; seen += seen < count - 97 ? 97 : 1) {
            struct cursor *cursor =
                rig_cursor(after(following(&job, 1), json_array_get(live, seen - 1)));
            assert_int_equal(cursor_is_spent(cursor), seen == count);
            json_t *rest = new_list();
            assert_int_equal(rig_read(cursor, rest, SIZE_MAX, true), CURSOR_END);
            assert_int_equal(json_array_size(rest), count - seen);
            for (size_t i = seen; i < count; i++)
                assert_true(json_equal(json_array_get(rest, i - seen), json_array_get(live, i)));
            cursor_close(cursor);
        }
    }
}

static void a_listener_who_falls_behind_the_tail_misses_nothing(void **state)
{
    (void)state;
    const char *job = rig_job(MANY_EPOCHS "3000");
    json_t *events = new_list();
    struct cursor *cursor = rig_cursor(following(&job, 1));
    rig_read(cursor, events, 10, true);
    rig_json(service_wait_job, job);
    tail_clear(&rig.service->tail);
    assert_int_equal(rig_read(cursor, events, SIZE_MAX, true), CURSOR_END);
    assert_int_equal(json_array_size(rig_losses(events)), 3000);
    cursor_close(cursor);
}

static void the_tail_keeps_to_its_size(void **state)
{
    (void)state;
    static struct tail tail;
    tail.floor = tail.head = 0;
    for (uint64_t seq = 1; seq <= 3 * TAIL_RUNS; seq++) {
        struct runs runs = STAILQ_HEAD_INITIALIZER(runs);
        struct run *run = calloc(1, sizeof *run);
        assert_non_null(run);
        *run = (struct run){.first = seq, .last = seq, .size = seq > 2 * TAIL_RUNS ? 16384 : 0};
        STAILQ_INSERT_TAIL(&runs, run, link);
        tail_extend(&tail, &runs);
        assert_true(tail.count <= TAIL_RUNS && tail.bytes < 5 << 20);
        assert_int_equal(tail_find(&tail, tail.floor)->first, tail.floor + 1);
        assert_int_equal(tail_find(&tail, seq - 1)->first, seq);
    }
    tail_clear(&tail);
}

static json_t *without_job(const json_t *events, const char *job)
{
    json_t *others = new_list();
    for (size_t i = 0; i < json_array_size(events); i++)
        if (strcmp(text_at(json_array_get(events, i), "job"), job) != 0)
            json_array_append(others, json_array_get(events, i));
    return others;
}

static void several_jobs_come_merged_and_end_together(void **state)
{
    (void)state;
    const char *jobs[3];
    jobs[0] = jobs[2] = rig_job(MANY_EPOCHS "1500");
    const char *stranger = rig_job(MANY_EPOCHS "1500");
    jobs[1] = rig_job(MANY_EPOCHS "1500");
    json_t *merged = read_all(following(jobs, 3));
    assert_true(json_equal(without_job(merged, jobs[0]), rig_events(jobs[1])));
    assert_true(json_equal(without_job(merged, jobs[1]), rig_events(jobs[0])));
    rig_json(service_wait_job, stranger);

    rig_restart(2);
    assert_true(json_equal(read_all(following(jobs, 3)), merged));
    json_t *all = read_all((struct cursor_request){.has_after = true});
    assert_true(json_equal(without_job(all, stranger), merged));
    for (size_t i = 0; i < json_array_size(all); i++)
        assert_int_equal(number_at(json_array_get(all, i), "seq"), i + 1);
}

static void every_job_means_from_now_on_and_a_seq_is_never_reused(void **state)
{
    (void)state;
    const char *old = rig_job("'epochs':1");
    size_t used = json_array_size(rig_events(old));
    rig_json(service_delete_job, old);
    rig_restart(2);
    json_t *events = new_list();
    struct cursor *cursor = rig_cursor(following(NULL, 0));
    json_t *own = rig_events(rig_job("'epochs':1"));
    assert_int_equal(rig_read(cursor, events, SIZE_MAX, false), CURSOR_WAIT);
    assert_same_json(events, own);
    assert_int_equal(number_at(events, "0.seq"), used + 1);
    cursor_close(cursor);
}

static void a_cursor_that_does_not_follow_ends_at_the_present(void **state)
{
    (void)state;
    const char *job = rig_job(ENDLESS);
    assert_json(read_all((struct cursor_request){.jobs = &job, .n_jobs = 1}), "0.status",
                "'queued'");
}

static void count_job(void *context, const struct job_view *job)
{
    *(size_t *)context += job->status == JOB_PAUSED;
}

static void listeners_are_woken_once_and_only_for_their_own_job(void **state)
{
    (void)state;
    static struct cursor *cursors[10000];
    rig_restart(0);
    const char *job = rig_job(ENDLESS);
    struct stored_event event;
    for (size_t i = 0; i < COUNT(cursors); i++) {
        cursors[i] = rig_cursor(following(&job, 1));
        while (cursor_next(cursors[i], &event) == CURSOR_EVENT) {
        }
    }
    size_t before = rig_wakes(), paused = 0;
    rig_json(service_cancel_job, rig_job(ENDLESS));
    assert_int_equal(rig_wakes(), before);

    /* Their place is now behind the tail, and yet none has to read the database. */
    tail_clear(&rig.service->tail);
    rig_json(service_pause_job, job);
    cursor_visit_jobs(cursors[0], count_job, &paused);
    assert_int_equal(paused, 1);
    rig_json(service_cancel_job, job);
    assert_int_equal(rig_wakes(), before + COUNT(cursors));
    for (size_t i = 0; i < COUNT(cursors); i++) {
        assert_int_equal(cursor_next(cursors[i], &event), CURSOR_EVENT);
        assert_int_equal(cursor_next(cursors[i], &event), CURSOR_EVENT);
        assert_int_equal(event_record_type(event.record, event.size), EVENT_DONE);
        assert_int_equal(cursor_next(cursors[i], &event), CURSOR_END);
        cursor_close(cursors[i]);
    }
}

static void a_replay_whose_job_is_deleted_breaks_rather_than_ends(void **state)
{
    (void)state;
    const char *job = rig_job(MANY_EPOCHS "3000");
    rig_json(service_wait_job, job);
    rig_restart(2);
    struct cursor *cursor = rig_cursor(following(&job, 1));
    rig_read(cursor, new_list(), 1, true);
    rig_json(service_delete_job, job);
    assert_int_equal(rig_read(cursor, new_list(), SIZE_MAX, true), CURSOR_BROKEN);
    cursor_close(cursor);
}

static void a_cursor_may_close_while_it_reads(void **state)
{
    (void)state;
    const char *job = rig_job(ENDLESS);
    rig_restart(0);
    struct cursor *cursor = rig_cursor(following(&job, 1));
    size_t before = rig_wakes();
    assert_int_equal(rig_read(cursor, new_list(), 1, false), CURSOR_WAIT);
    cursor_close(cursor);
    rig_json(service_cancel_job, job);
    assert_int_equal(rig_wakes(), before);
}

static void an_unknown_job_is_refused(void **state)
{
    (void)state;
    const char *job = rig_job(ENDLESS);
    const char *jobs[] = {job, format("%s0", job)};
    struct cursor_request request = following(jobs, 2);
    struct reply reply;
    cursor_open(rig.service, &request, rig_caller(&reply));
    assert_int_equal(rig_await(&reply).error.code, ERR_NOT_FOUND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_reconnect_anywhere_has_no_gap_and_no_repeat),
        RIG_TEST(a_listener_who_falls_behind_the_tail_misses_nothing),
        cmocka_unit_test(the_tail_keeps_to_its_size),
        RIG_TEST(several_jobs_come_merged_and_end_together),
        RIG_TEST(every_job_means_from_now_on_and_a_seq_is_never_reused),
        RIG_TEST(a_cursor_that_does_not_follow_ends_at_the_present),
        RIG_TEST(listeners_are_woken_once_and_only_for_their_own_job),
        RIG_TEST(a_replay_whose_job_is_deleted_breaks_rather_than_ends),
        RIG_TEST(a_cursor_may_close_while_it_reads),
        RIG_TEST(an_unknown_job_is_refused),
    };
    return rig_run_tests(tests);
}

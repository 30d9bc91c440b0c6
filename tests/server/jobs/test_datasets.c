#include "tests/support/forms.h"
#include "tests/support/rig.h"

static const char small[] = "x,y\n1,2\n2,4\n3,6.5\n4,8\n5,10\n6,12\n";

static void assert_files(size_t stored)
{
    assert_int_equal(disk_count_files(rig.directory, "files/*"), stored);
    assert_int_equal(disk_count_files(rig.directory, "spool/*"), 0);
}

static struct reply list(void (*function)(struct service *, const struct form *, struct caller),
                         const char *const *query)
{
    struct reply reply;
    function(rig.service, form_of(query), rig_caller(&reply));
    return rig_await(&reply);
}

static void the_same_bytes_and_options_are_one_dataset(void **state)
{
    (void)state;
    struct reply first = rig_add(rig_upload(small, ""));
    rig_restart(2);
    struct reply second = rig_add(rig_upload(small, ""));
    assert_true(first.created);
    assert_false(second.created);
    assert_same_json(first.json, second.json);
    assert_same_json(first.json, rig_json(service_get_dataset, first.id));
    assert_files(4);
}

static void other_options_share_the_source_until_the_last_is_deleted(void **state)
{
    (void)state;
    const char *first = rig_add(rig_upload(small, "")).id;
    struct upload *upload = rig_call(service_reread_dataset, first).upload;
    rig_read_upload(upload, "header=false");
    struct reply second = rig_add(upload);
    assert_true(second.created);
    assert_json(second.json, "rows", "7");
    assert_string_equal(rig_add(rig_upload(small, "header=false")).id, second.id);
    assert_files(5);

    rig_json(service_delete_dataset, first);
    upload = rig_call(service_reread_dataset, second.id).upload;
    assert_string_equal(file_text(upload->source_path), small);
    rig_read_upload(upload, "");
    rig_json(service_delete_dataset, second.id);
    assert_int_equal(rig_add(upload).error.code, ERR_NOT_FOUND);
    assert_files(2);
}

static void a_deleted_dataset_is_gone_from_every_call(void **state)
{
    (void)state;
    rig_function *const calls[] = {service_get_table, service_get_dataset, service_reread_dataset,
                                   service_delete_dataset};
    rig_json(service_get_table, rig.penguins);
    rig_json(service_delete_dataset, rig.penguins);
    for (size_t i = 0; i < COUNT(calls); i++)
        assert_int_equal(rig_call(calls[i], rig.penguins).error.code, ERR_NOT_FOUND);
    assert_string_equal(rig_submit(rig.penguins, "'target':'species'", NULL).error.field,
                        "dataset");
    assert_files(0);
}

static void an_upload_and_its_job_are_stored_together_or_not_at_all(void **state)
{
    (void)state;
    const char *const refused[] = {"'target':'z'", "'target':'y','validation':{'dataset':'none'}"};
    for (size_t i = 0; i < COUNT(refused); i++) {
        struct upload *upload = rig_upload(small, "");
        assert_int_not_equal(rig_submit(upload->id, refused[i], upload).error.code, ERR_NONE);
        assert_files(2);
    }
    assert_int_equal(size_at(list(service_list_datasets, LIST("limit=9")).json, "data"), 1);
    assert_int_equal(size_at(list(service_list_jobs, LIST("limit=9")).json, "data"), 0);

    struct upload *upload = rig_upload(small, "");
    struct reply job = rig_submit(upload->id, "'target':'y'", upload);
    assert_json(rig_json(service_get_dataset, text_at(job.json, "config.dataset")), "rows", "6");
    assert_json(rig_json(service_wait_job, job.id), "status", "'succeeded'");
}

static void a_full_disk_refuses_an_upload_and_keeps_nothing(void **state)
{
    (void)state;
    disk.full = true;
    assert_int_equal(rig_add(rig_upload(small, "")).error.code, ERR_DISK_FULL);
    assert_files(2);
}

static void what_unfinished_work_needs_cannot_be_deleted(void **state)
{
    (void)state;
    const char *held_out =
        rig_add(rig_upload(file_text("tests/data/penguins.csv"), "header=true")).id;
    const char *job = rig_job(format(ENDLESS ",'validation':{'dataset':'%s'}", held_out));
    rig_await_epoch(job, 1);
    assert_json(rig_json(service_pause_job, job), "rows.validation", "344");
    assert_contains(rig_call(service_delete_dataset, rig.penguins).error.message, job);
    assert_int_equal(rig_call(service_delete_dataset, held_out).error.code, ERR_WRONG_STATE);
    assert_int_equal(rig_call(service_delete_job, job).error.code, ERR_WRONG_STATE);

    rig_json(service_cancel_job, job);
    rig_json(service_delete_dataset, rig.penguins);
    rig_json(service_delete_dataset, held_out);
    rig_model_sum(job);
    rig_json(service_delete_job, job);
    assert_int_equal(rig_call(service_get_model, job).error.code, ERR_NOT_FOUND);
    assert_int_equal(rig_call(service_get_job, job).error.code, ERR_NOT_FOUND);
    assert_files(0);
}

/* On its own, the second file's `code` would be a number, and 07 would become 7. */
static void a_validation_dataset_is_read_with_the_training_types(void **state)
{
    (void)state;
    const char *train =
        rig_add(rig_upload("code,y\n07,1.5\nb,2.5\nc,3.5\n07,1.5\nb,2.5\nc,3.5\n", "")).id;
    const char *held_out = rig_add(rig_upload("code,y\n07,1.5\n07,1.5\n", "")).id;
    const char *job = rig_submit(train,
                                 format("'target':'y','model':'linear','epochs':300,'keep':'last',"
                                        "'optimizer':{'name':'sgd','lr':0.3},"
                                        "'validation':{'dataset':'%s'}",
                                        held_out),
                                 NULL)
                          .id;
    assert_true(number_at(rig_json(service_wait_job, job), "metrics.rmse") < 0.01);
}

static void lists_page_from_the_newest_and_filter(void **state)
{
    (void)state;
    const char *other = rig_add(rig_upload(small, "")).id;
    const char *jobs[] = {rig_job("'epochs':1"), rig_submit(other, "'target':'y'", NULL).id,
                          rig_job("'epochs':1"), rig_job(ENDLESS)};
    for (size_t i = 0; i < 3; i++)
        rig_json(service_wait_job, jobs[i]);
    rig_json(service_pause_job, jobs[3]);

    json_t *page = list(service_list_jobs, LIST("limit=2")).json;
    assert_same_json(at(page, "data.0"), rig_json(service_get_job, jobs[3]));
    rig_json(service_delete_job, text_at(page, "data.1.id"));
    page = list(service_list_jobs, LIST("limit=2", format("after=%s", text_at(page, "next")))).json;
    assert_string_equal(text_at(page, "data.0.id"), jobs[1]);
    assert_string_equal(text_at(page, "data.1.id"), jobs[0]);
    assert_json(page, "next", "null");

    const char *by_dataset = format("dataset=%s", rig.penguins);
    assert_int_equal(size_at(list(service_list_jobs, LIST("status=paused")).json, "data"), 1);
    assert_int_equal(size_at(list(service_list_jobs, LIST(by_dataset)).json, "data"), 2);
    page = list(service_list_jobs, LIST(by_dataset, "status=succeeded")).json;
    assert_int_equal(size_at(page, "data"), 1);
    assert_string_equal(text_at(page, "data.0.id"), jobs[0]);
    assert_string_equal(text_at(list(service_list_datasets, LIST("limit=1")).json, "data.0.id"),
                        other);
    assert_string_equal(list(service_list_jobs, LIST("status=done")).error.field, "status");
    assert_string_equal(list(service_list_jobs, LIST("limit=0")).error.field, "limit");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(the_same_bytes_and_options_are_one_dataset),
        RIG_TEST(other_options_share_the_source_until_the_last_is_deleted),
        RIG_TEST(a_deleted_dataset_is_gone_from_every_call),
        RIG_TEST(an_upload_and_its_job_are_stored_together_or_not_at_all),
        RIG_TEST(a_full_disk_refuses_an_upload_and_keeps_nothing),
        RIG_TEST(what_unfinished_work_needs_cannot_be_deleted),
        RIG_TEST(a_validation_dataset_is_read_with_the_training_types),
        RIG_TEST(lists_page_from_the_newest_and_filter),
    };
    return rig_run_tests(tests);
}

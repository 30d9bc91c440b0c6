/*
 * Usage: make_directory FOLDER
 * Writes a small data directory with one of everything to FOLDER/data, and what its daemon answered
 * to FOLDER/answers.json, for tests/http/test_old_directories.c.
 */
#include "tests/support/client_steps.h"

#include <sys/wait.h>

#define ROWS                                                                               \
    "island,bill_length_mm,bill_depth_mm,flipper_length_mm,body_mass_g,sex,year,species\n" \
    "Torgersen,39.1,18.7,181,3750,male,2007,Adelie\n"                                      \
    "Biscoe,47.3,15.3,222,5250,,2008,Gentoo\n"                                             \
    "Dream,,18.8,201,3950,female,2009,Chinstrap\n"

static const char *folder;
static json_t *answers;

static void record(const char *path, const char *body)
{
    const json_t *answer = CALL(.path = path, .body = body, .expect = 200)->json;
    json_array_append_new(answers,
                          json_pack("{ss ss? sO}", "path", path, "body", body, "answer", answer));
}

static void record_job(const char *job, bool predicts)
{
    record(format("/v1/jobs/%s", job), NULL);
    record(format("/v1/jobs/%s/events?follow=false&every=1000", job), NULL);
    if (predicts)
        record(format("/v1/jobs/%s/predict", job), ROWS);
}

static void write_directory(void **state)
{
    (void)state;
    const char *dataset = upload_penguins();
    record(format("/v1/datasets/%s", dataset), NULL);
    record(format("/v1/datasets/%s/rows?limit=4", dataset), NULL);

    const char *textbook = train(dataset, "'target':'species','epochs':8,'model':{'hidden':[8]},"
                                          "'optimizer':{'lr':0.02}");
    CALL(.method = "PUT", .path = "/v1/aliases/textbook", .expect = 200, .headers = LIST(JSON_TYPE),
         .body = quoted("{'job':'%s'}", textbook));
    record_job("textbook", true);
    record_job(train(dataset, "'target':'body_mass_g','preset':'recipe','epochs':4,"
                              "'features':['species','sex','flipper_length_mm'],"
                              "'validation':{'folds':2},"
                              "'model':{'hidden':[8],'embedding':'both','bins':6,'frequencies':4}"),
               true);

    const char *diverged = submit(
        dataset, "'target':'body_mass_g','model':'linear','optimizer':{'name':'sgd','lr':1e9}");
    CALL(.path = format("/v1/jobs/%s?wait=true", diverged), .expect = 409);
    record_job(diverged, false);

    const char *paused = submit(dataset, "'target':'sex','epochs':900000,'batch_size':1,"
                                         "'model':{'hidden':[8]}");
    await_new_epoch(paused);
    control(paused, "pause", 200);
    record_job(paused, true);

    const struct reply *sweep =
        CALL(.path = "/v1/sweeps", .expect = 202, .headers = LIST(JSON_TYPE),
             .body =
                 quoted("{'job':{'dataset':'%s','target':'species','model':'linear','epochs':3},"
                        "'search':'grid','rungs':[1],'space':{'optimizer.lr':[0.1,0.01,0.001]}}",
                        dataset));
    const char *path = format("/v1/sweeps/%s", text_at(sweep->json, "id"));
    record_job(text_at(get("%s?wait=true", path), "best"), true);
    record(path, NULL);

    int status;
    assert_true(waitpid(daemon_command(LIST("backup", format("%s/data", folder))), &status, 0) > 0);
    assert_int_equal(status, 0);
    assert_int_equal(json_dump_file(answers, format("%s/answers.json", folder),
                                    JSON_INDENT(1) | JSON_REAL_PRECISION(12)),
                     0);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return EXIT_FAILURE;
    folder = argv[1];
    answers = keep_json(json_array());
    const struct CMUnitTest steps[] = {DAEMON_TEST(write_directory)};
    return cmocka_run_group_tests(steps, NULL, NULL);
}

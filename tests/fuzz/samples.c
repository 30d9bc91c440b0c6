#include "tests/fuzz/samples.h"

#include <string.h>

const char sample_text[] = "x,z,kind,day,w,y,label\n"
                           "0.5,3,red,2024-03-01,1,1.25,a\n"
                           "1.5,,blue,2024-04-11,2,2.5,b\n"
                           "-2,1,red,2024-05-21,1,-3.5,c\n"
                           "4,7,,2024-06-02,1,8.25,a\n"
                           "0.25,2,green,2024-07-12,3,0.75,b\n"
                           "3,9,blue,2024-08-22,1,6.5,c\n"
                           "-1,4,green,2024-09-03,2,-1.75,a\n"
                           "2.5,5,red,2024-10-13,1,5.25,b\n"
                           "7,8,blue,2024-11-23,1,13.5,c\n"
                           "-3,6,green,2024-12-04,2,-5.5,a\n";

#define JOB(fields) "{\"dataset\":\"d\",\"epochs\":3,\"batch_size\":3," fields "}"

static const char *const jobs[SAMPLE_JOBS] = {
    JOB("\"target\":\"y\",\"model\":\"linear\",\"optimizer\":\"sgd\",\"weight\":\"w\","
        "\"features\":[\"x\",\"kind\"],\"validation\":{\"dataset\":\"v\"}"),
    JOB("\"target\":\"label\",\"model\":{\"hidden\":[3],\"dropout\":0.1},\"log_every\":2,"
        "\"schedule\":\"plateau\",\"early_stopping\":2,\"features\":[\"z\",\"day\"]"),
    JOB("\"target\":\"w\",\"features\":[\"x\"],\"scale\":\"robust\",\"validation\":{\"folds\":2},"
        "\"model\":{\"hidden\":[2],\"embedding\":\"both\",\"frequencies\":2,\"bins\":3,"
        "\"input_scale\":true},\"average\":0.9,\"optimizer\":\"lion\""),
    JOB("\"target\":\"y\",\"features\":[\"x\",\"z\"],\"model\":{\"hidden\":[2,2]},\"refit\":true,"
        "\"optimizer\":\"muon\",\"clip_norm\":1,\"schedule\":{\"name\":\"cosine\",\"warmup\":0.1}"),
    JOB("\"target\":\"label\",\"features\":[\"kind\"],\"model\":\"linear\",\"validation\":0,"
        "\"optimizer\":\"schedule_free\",\"class_weight\":\"balanced\",\"max_steps\":8"),
};

struct feature_source sample_source(const struct job_request *request)
{
    static struct table *table;
    struct error err;
    if (!table)
        REQUIRE(!table_read_memory(&(struct read_request){0}, sample_text, strlen(sample_text),
                                   NULL, &table, &err));
    return (struct feature_source){table, request->validation_dataset ? table : NULL};
}

const char *sample_job_text(size_t index)
{
    return jobs[index];
}

const struct job_request *sample_job(size_t index)
{
    static struct job_request requests[SAMPLE_JOBS];
    struct job_request *request = &requests[index];
    if (request->dataset)
        return request;
    struct error err = {0};
    struct notices notices = {0};
    json_t *json = json_loads(jobs[index], 0, NULL);
    if (!job_request_from_json(json, request, &err)) {
        struct feature_source source = sample_source(request);
        train_config_resolve(&request->config, &source, &notices, &err);
    }
    require(!err.code, err.message);
    json_decref(json);
    notices_free(&notices);
    return request;
}

enum error_code sample_train(struct trainer *trainer, size_t pieces, struct model **kept)
{
    struct error err;
    struct slice slice = {0};
    while (pieces-- && !slice.report) {
        if (trainer_advance(trainer, 0, NULL, &slice, &err))
            return err.code;
        if (slice.kept && kept) {
            model_release(*kept);
            *kept = model_retain(slice.kept);
        }
    }
    return ERR_NONE;
}

void seed_write(const void *data, size_t size)
{
    static unsigned count;
    const char *folder = getenv("FUZZ_CORPUS");
    if (!folder)
        return;
    char path[FILENAME_MAX];
    text_format(path, sizeof path, "%s/seed-%u", folder, count++);
    FILE *file = fopen(path, "wbe");
    REQUIRE(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
}

/*
 * An input's first byte chooses a job, and whether that resumes from the checkpoint that follows or
 * continues it. The job must come to an end, or to an error that blames the checkpoint or the loss.
 */
#include "tests/fuzz/stored.h"

enum { MAX_PIECES = 2000, SEED_EVERY = 5 };

static struct trainer_setup setup_of(size_t job)
{
    static struct features *features[SAMPLE_JOBS];
    struct trainer_setup setup = {.config = &sample_job(job)->config,
                                  .source = sample_source(sample_job(job))};
    struct error err;
    struct trainer *trainer;
    if (!features[job]) {
        REQUIRE(!trainer_create(&setup, &trainer, &err) && !sample_train(trainer, SIZE_MAX, NULL));
        features[job] = features_retain(trainer_features(trainer));
        trainer_free(trainer);
    }
    setup.features = features[job];
    return setup;
}

static void write_seed(const struct trainer *trainer, uint8_t choice)
{
    struct error err;
    struct bytes file = {0}, seed = {0};
    REQUIRE(!trainer_checkpoint(trainer, &file, &err));
    bytes_put(&seed, &choice, 1);
    bytes_put(&seed, file.data, file.size - CHECKSUM_BYTES);
    seed_write(seed.data, seed.size);
    bytes_free(&file);
    bytes_free(&seed);
}

int LLVMFuzzerInitialize(int *argc, char ***argv) /* NOLINT(readability-non-const-parameter) */
{
    (void)argc, (void)argv;
    for (size_t job = 0; job < SAMPLE_JOBS; job++) {
        struct error err;
        struct trainer *trainer;
        struct trainer_setup setup = setup_of(job);
        struct slice slice = {0};
        REQUIRE(!trainer_create(&setup, &trainer, &err));
        for (size_t piece = 0; !slice.report; piece++) {
            REQUIRE(!trainer_advance(trainer, 0, NULL, &slice, &err));
            if (piece % SEED_EVERY == 0)
                write_seed(trainer, (uint8_t)job);
        }
        write_seed(trainer, (uint8_t)(job + SAMPLE_JOBS));
        trainer_free(trainer);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    struct bytes file = with_checksum(data + 1, size - 1);
    struct trainer_setup setup = setup_of(data[0] % SAMPLE_JOBS);
    bool continues = data[0] / SAMPLE_JOBS % 2;
    *(continues ? &setup.from : &setup.checkpoint) = file.data;
    *(continues ? &setup.from_size : &setup.checkpoint_size) = file.size;

    struct error err = {0};
    struct trainer *trainer = NULL;
    struct slice slice = {0};
    bool failed = trainer_create(&setup, &trainer, &err);
    /* A continued job's refit rightly takes as many epochs as the checkpoint says came before. */
    for (size_t piece = 0; !failed && !slice.report && piece < MAX_PIECES; piece++)
        failed = trainer_advance(trainer, 0, NULL, &slice, &err);
    REQUIRE(failed || slice.report || setup.config->refit);
    require(!failed || err.code == ERR_DAMAGED || err.code == ERR_DIVERGED ||
                (continues && err.code == ERR_INVALID),
            err.message);
    trainer_free(trainer);
    bytes_free(&file);
    return 0;
}

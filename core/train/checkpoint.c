/*
 * A checkpoint holds what cannot be worked out again. Features are fitted anew, and a batch or a
 * validation pass that was under way starts over; both come out the same.
 */
#include "core/optim/optimizer.h"
#include "core/train/state.h"

static const struct file_format format = {"descent checkpoint", 1};

/* clang-format off */
#define PROGRESS_FIELDS(WHOLE, REAL)                                                           \
    WHOLE(position.epoch) WHOLE(position.step) WHOLE(position.row)                             \
    REAL(position.schedule.factor) REAL(position.schedule.best_loss)                           \
    WHOLE(position.schedule.stale_epochs)                                                      \
    REAL(position.epoch_loss) REAL(position.average_loss) REAL(position.loss)                  \
    REAL(position.lr) REAL(position.grad_norm)                                                 \
    WHOLE(final_step) WHOLE(stopped_by_clock) WHOLE(events) REAL(seconds) REAL(initial_loss)   \
    WHOLE(kept_epoch) REAL(kept_loss) REAL(best_loss) WHOLE(stale_epochs)
/* clang-format on */

/* Stored in place of the phase, so that phases can come and go. */
enum stage { STAGE_NOT_STARTED, STAGE_TRAINING, STAGE_VALIDATING, STAGE_REPORTING };

static enum stage stage_of(enum phase phase)
{
    if (phase < PHASE_TRAIN)
        return STAGE_NOT_STARTED;
    if (phase == PHASE_TRAIN)
        return STAGE_TRAINING;
    return phase == PHASE_VALIDATE ? STAGE_VALIDATING : STAGE_REPORTING;
}

static void put_state(const struct trainer *trainer, struct bytes *out)
{
    const struct progress *progress = &trainer->progress;
#define PUT_WHOLE(field) bytes_put_u64(out, progress->field);
#define PUT_REAL(field) bytes_put_double(out, progress->field);
    PROGRESS_FIELDS(PUT_WHOLE, PUT_REAL)
    bytes_put_u64(out, METRIC_COUNT);
    bytes_put(out, progress->kept_metrics.values, sizeof progress->kept_metrics.values);

    const struct network *network = trainer->network;
    network_put_values(network, network->weights, out);
    for (size_t i = 0; i < optimizer_states(&trainer->config->optimizer); i++)
        network_put_values(network, stepper_state(trainer->stepper, i), out);
    bytes_put_u64(out, trainer->kept != NULL);
    if (trainer->kept)
        network_put_values(network, model_network(trainer->kept)->weights, out);
}

enum error_code trainer_checkpoint(const struct trainer *trainer, struct bytes *out,
                                   struct error *err)
{
    /* One that is still waiting to be restored is the furthest the job has come. */
    if (trainer->checkpoint.size) {
        bytes_put(out, trainer->checkpoint.data, trainer->checkpoint.size);
        return out->failed ? error_no_memory(err) : ERR_NONE;
    }
    enum stage stage = stage_of(trainer->progress.phase);
    bytes_begin_file(out, &format);
    bytes_put_u64(out, stage);
    if (stage != STAGE_NOT_STARTED)
        put_state(trainer, out);
    return bytes_end_file(out, err);
}

enum error_code checkpoint_check(const void *data, size_t size, bool *has_progress,
                                 struct error *err)
{
    struct bytes_reader in;
    enum error_code code = bytes_open_file(&in, &format, data, size, err);
    *has_progress = !code && bytes_get_u64(&in) != STAGE_NOT_STARTED;
    return code;
}

static bool get_progress(struct bytes_reader *in, struct progress *progress)
{
    static const enum phase phases[] = {[STAGE_TRAINING] = PHASE_TRAIN,
                                        [STAGE_VALIDATING] = PHASE_VALIDATE,
                                        [STAGE_REPORTING] = PHASE_REPORT};
    uint64_t stage = bytes_get_u64(in);
    if (stage == STAGE_NOT_STARTED || stage >= COUNT(phases))
        return false;
    progress->phase = phases[stage];
#define GET_WHOLE(field) progress->field = bytes_get_u64(in);
#define GET_REAL(field) progress->field = bytes_get_double(in);
    PROGRESS_FIELDS(GET_WHOLE, GET_REAL)
    uint64_t metrics = bytes_get_u64(in);
    if (metrics > METRIC_COUNT)
        return false;
    bytes_get(in, progress->kept_metrics.values, metrics * sizeof(double));
    return true;
}

static bool can_go_on(const struct trainer *trainer, const struct progress *progress)
{
    const struct position *at = &progress->position;
    size_t rows = trainer->features->train.rows;
    if (progress->phase == PHASE_TRAIN)
        return at->row < rows && at->step < progress->final_step;
    return progress->phase == PHASE_VALIDATE ? at->row <= rows : trainer->to_keep != NULL;
}

enum error_code checkpoint_restore(struct trainer *trainer, struct error *err)
{
    struct bytes_reader in;
    enum error_code code =
        bytes_open_file(&in, &format, trainer->checkpoint.data, trainer->checkpoint.size, err);
    if (code)
        return code;
    struct progress progress = trainer->progress;
    struct network *network = trainer->network;
    bool sound = get_progress(&in, &progress);
    network_get_values(network, network->weights, &in);
    for (size_t i = 0; i < optimizer_states(&trainer->config->optimizer); i++)
        network_get_values(network, stepper_state(trainer->stepper, i), &in);
    if (bytes_get_u64(&in)) {
        code = network_copy(network, &trainer->to_keep, err);
        if (code)
            return code;
        network_get_values(network, trainer->to_keep->weights, &in);
    }
    if (!sound || in.failed || in.left || !can_go_on(trainer, &progress)) {
        network_free(trainer->to_keep);
        trainer->to_keep = NULL;
        return error_set(err, ERR_DAMAGED, NULL, "the checkpoint does not belong to this job");
    }
    trainer->progress = progress;
    bytes_free(&trainer->checkpoint);
    return ERR_NONE;
}

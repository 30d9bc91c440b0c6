/*
 * A checkpoint holds what cannot be worked out again. Features and bins are fitted anew, and a
 * batch or a validation pass that was under way starts over; all come out the same.
 */
#include "core/train/state.h"

static const struct file_format format = {"descent checkpoint", 1};

/* clang-format off */
#define PROGRESS_FIELDS(WHOLE, REAL)                                                           \
    WHOLE(epoch) WHOLE(step) WHOLE(final_step) WHOLE(stopped_by_clock) WHOLE(events)           \
    REAL(seconds) REAL(initial_loss)                                                           \
    WHOLE(kept_epoch) REAL(lowest_loss) REAL(best_loss) WHOLE(stale_epochs)
#define POSITION_FIELDS(WHOLE, REAL)                                                           \
    WHOLE(epoch) WHOLE(step) WHOLE(row) WHOLE(earlier_epochs) WHOLE(earlier_steps)             \
    REAL(schedule.factor) REAL(schedule.best_loss) WHOLE(schedule.stale_epochs)                \
    REAL(history.sum) REAL(history.peak_lr)                                                    \
    REAL(epoch_loss) REAL(average_loss) REAL(loss) REAL(lr) REAL(grad_norm)
/* clang-format on */

#define PUT_WHOLE(field) bytes_put_u64(out, it->field);
#define PUT_REAL(field) bytes_put_double(out, it->field);
#define GET_WHOLE(field) it->field = bytes_get_u64(in);
#define GET_REAL(field) it->field = bytes_get_double(in);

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

static void put_progress(const struct progress *it, struct bytes *out)
{
    PROGRESS_FIELDS(PUT_WHOLE, PUT_REAL)
    bytes_put_u64(out, METRIC_COUNT);
    bytes_put(out, it->kept_metrics.values, sizeof it->kept_metrics.values);
}

static void put_learner(const struct learner *learner, struct bytes *out)
{
    const struct position *it = &learner->position;
    const struct network *network = learner->network;
    POSITION_FIELDS(PUT_WHOLE, PUT_REAL)
    network_put_values(network, network->weights, out);
    for (size_t i = 0; i < stepper_states(learner->config); i++)
        network_put_values(network, stepper_state(learner->stepper, i), out);
}

/* A refit's checkpoint is a whole file of its own, at the end. It has no refit in turn. */
// NOLINTNEXTLINE(misc-no-recursion)
static enum error_code put_state(const struct trainer *trainer, struct bytes *out,
                                 struct error *err)
{
    put_progress(&trainer->progress, out);
    bytes_put_u64(out, trainer->learners.count);
    bytes_put_u64(out, stepper_states(trainer->config));
    bytes_put_u64(out, (uint64_t)network_shape_weights(&trainer->learners.items->network->shape));
    EACH_LEARNER (learner, trainer)
        put_learner(learner, out);
    bytes_put_u64(out, trainer->kept.count);
    for (size_t k = 0; k < trainer->kept.count; k++)
        network_put_values(trainer->kept.networks[k], trainer->kept.networks[k]->weights, out);

    const struct refit *refit = &trainer->refit;
    struct bytes inner = {0};
    enum error_code code =
        refit->trainer ? trainer_checkpoint(refit->trainer, &inner, err) : ERR_NONE;
    const struct bytes *last = refit->trainer ? &inner : &refit->checkpoint;
    if (last->size)
        bytes_put(out, last->data, last->size);
    bytes_free(&inner);
    return code;
}

// NOLINTNEXTLINE(misc-no-recursion)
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
    if (stage != STAGE_NOT_STARTED && put_state(trainer, out, err))
        return err->code;
    return bytes_end_file(out, err);
}

enum error_code checkpoint_take(const void *data, size_t size, struct bytes *copy,
                                struct error *err)
{
    struct bytes_reader in;
    enum error_code code = bytes_open_file(&in, &format, data, size, err);
    if (code || bytes_get_u64(&in) == STAGE_NOT_STARTED)
        return code;
    bytes_put(copy, data, size);
    return copy->failed ? error_no_memory(err) : ERR_NONE;
}

static bool get_progress(struct bytes_reader *in, struct progress *it)
{
    static const enum phase phases[] = {[STAGE_TRAINING] = PHASE_TRAIN,
                                        [STAGE_VALIDATING] = PHASE_VALIDATE,
                                        [STAGE_REPORTING] = PHASE_REPORT};
    uint64_t stage = bytes_get_u64(in);
    if (stage == STAGE_NOT_STARTED || stage >= COUNT(phases))
        return false;
    it->phase = phases[stage];
    PROGRESS_FIELDS(GET_WHOLE, GET_REAL)
    uint64_t metrics = bytes_get_u64(in);
    if (metrics > METRIC_COUNT)
        return false;
    bytes_get(in, it->kept_metrics.values, metrics * sizeof(double));
    return true;
}

static bool get_learners(struct bytes_reader *in, struct trainer *trainer)
{
    const size_t states = stepper_states(trainer->config);
    const double weights = network_shape_weights(&trainer->learners.items->network->shape);
    if (bytes_get_u64(in) != trainer->learners.count || bytes_get_u64(in) != states ||
        bytes_get_u64(in) != (uint64_t)weights)
        return false;
    EACH_LEARNER (learner, trainer) {
        struct position *it = &learner->position;
        const struct network *network = learner->network;
        POSITION_FIELDS(GET_WHOLE, GET_REAL)
        /* No job comes near, and sums of these must not wrap round. */
        in->failed |=
            (it->epoch | it->step | it->earlier_epochs | it->earlier_steps) > INT64_MAX / 4;
        network_get_values(network, network->weights, in);
        for (size_t i = 0; i < states; i++)
            network_get_values(network, stepper_state(learner->stepper, i), in);
    }
    return !in->failed;
}

/* Whether the positions are ones that training can come to, so that it goes on to an end. */
static bool can_go_on(const struct trainer *trainer, const struct progress *progress)
{
    if (progress->phase == PHASE_REPORT)
        return trainer->kept.count > 0 && progress->kept_epoch <= trainer->config->epochs;
    if (!trainer->kept.count && (progress->epoch || progress->lowest_loss != INFINITY))
        return false;
    uint64_t steps = trainer->epoch_steps;
    EACH_LEARNER (learner, trainer) {
        const struct position *at = &learner->position;
        const uint64_t done = learner_epoch_steps(learner);
        if (at->epoch != progress->epoch || done > stepper_steps_per_epoch(learner->stepper) ||
            at->row != size_min(done * stepper_batch_rows(learner->stepper), learner->rows))
            return false;
        steps = at->row < learner->rows ? size_min(steps, done) : steps;
    }
    const bool ends_epoch = steps == trainer->epoch_steps || progress->step == progress->final_step;
    return progress->epoch < trainer->config->epochs &&
           progress->step == progress->epoch * trainer->epoch_steps + steps &&
           progress->step <= progress->final_step &&
           progress->final_step <= trainer->config->epochs * trainer->epoch_steps &&
           ends_epoch == (progress->phase == PHASE_VALIDATE);
}

enum error_code checkpoint_restore(struct trainer *trainer, struct error *err)
{
    struct bytes_reader in;
    if (bytes_open_file(&in, &format, trainer->checkpoint.data, trainer->checkpoint.size, err))
        return err->code;
    struct progress progress = trainer->progress;
    bool sound = get_progress(&in, &progress) && get_learners(&in, trainer);
    const uint64_t kept = bytes_get_u64(&in);
    sound &= kept == 0 || kept == trainer->learners.count;
    if (sound && kept && trainer_keep(trainer, err))
        return err->code;
    for (size_t k = 0; k < trainer->kept.count; k++)
        network_get_values(trainer->kept.networks[k], trainer->kept.networks[k]->weights, &in);
    if (!sound || in.failed || (in.left && !trainer->config->refit) ||
        !can_go_on(trainer, &progress)) {
        trainer->kept_changed = false;
        return error_set(err, ERR_DAMAGED, NULL, "the checkpoint does not belong to this job");
    }
    if (in.left && checkpoint_take(in.at, in.left, &trainer->refit.checkpoint, err))
        return err->code;
    trainer->progress = progress;
    bytes_free(&trainer->checkpoint);
    return ERR_NONE;
}

enum error_code checkpoint_continue(struct trainer *trainer, struct error *err)
{
    struct bytes_reader in;
    struct progress ended;
    if (bytes_open_file(&in, &format, trainer->from.data, trainer->from.size, err))
        return err->code;
    if (!get_progress(&in, &ended) || !get_learners(&in, trainer))
        return error_set(err, ERR_INVALID, "from",
                         "from: that job has another model, optimizer, average or validation");
    EACH_LEARNER (learner, trainer) {
        const struct position at = learner->position;
        learner->position =
            (struct position){.earlier_epochs = at.earlier_epochs + at.epoch + (at.row > 0),
                              .earlier_steps = position_steps(&at),
                              .schedule = schedule_start(&trainer->config->schedule),
                              .history = at.history,
                              .average_loss = at.average_loss};
    }
    bytes_free(&trainer->from);
    return ERR_NONE;
}

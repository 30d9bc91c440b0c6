/* Refitting: the job again, without validation, for as many epochs as did best. */
#include "core/train/state.h"

#include <stdlib.h>

/* The column of groups was no input, and must not become one. */
static bool ignore_groups(struct refit *refit)
{
    struct feature_config *data = &refit->config.data;
    if (!data->validation_group || data->features.count)
        return true;
    refit->ignored = calloc(data->ignore.count + 1, sizeof *refit->ignored);
    if (!refit->ignored)
        return false;
    for (size_t i = 0; i < data->ignore.count; i++)
        refit->ignored[i] = data->ignore.items[i];
    refit->ignored[data->ignore.count++] = data->validation_group;
    data->ignore.items = refit->ignored;
    return true;
}

static enum error_code refit_begin(struct trainer *trainer, struct error *err)
{
    const struct progress *progress = &trainer->progress;
    const struct position *at = &trainer->learners.items->position;
    struct refit *refit = &trainer->refit;
    struct train_config *config = &refit->config;
    *config = *trainer->config;
    if (!ignore_groups(refit))
        return error_no_memory(err);
    config->data.validation_fraction = 0;
    config->data.validation_folds = 0;
    config->data.validation_group = config->data.validation_time = NULL;
    config->refit = false;
    config->patience = config->log_every = 0;
    config->max_seconds = 0;
    config->epochs = at->earlier_epochs + progress->kept_epoch;
    /* A budget that cut the kept epoch short does so again. */
    bool cut = progress->kept_epoch * trainer->epoch_steps > progress->final_step;
    config->max_steps = cut ? at->earlier_steps + progress->final_step : 0;

    struct trainer_setup setup = {.config = config,
                                  .source.table = trainer->source.table,
                                  .checkpoint = refit->checkpoint.data,
                                  .checkpoint_size = refit->checkpoint.size};
    enum error_code code = trainer_create(&setup, &refit->trainer, err);
    bytes_free(&refit->checkpoint);
    return code;
}

enum error_code phase_refit(struct trainer *trainer, struct budget *budget, struct error *err)
{
    struct refit *refit = &trainer->refit;
    struct slice slice;
    if ((!refit->trainer && refit_begin(trainer, err)) ||
        trainer_advance(refit->trainer, budget->deadline - budget->counted_until, budget->team,
                        &slice, err))
        return err->code;
    refit->fraction = slice.status.fraction;
    refit->steps = slice.status.step;
    if (!slice.report)
        return ERR_NONE;
    model_release(trainer->model);
    trainer->model = model_retain(refit->trainer->model);
    trainer->model_changed = true;
    trainer->kept_changed = false;
    trainer->progress.phase = PHASE_DONE;
    return ERR_NONE;
}

void refit_clear(struct refit *refit)
{
    trainer_free(refit->trainer);
    bytes_free(&refit->checkpoint);
    free(refit->ignored);
}

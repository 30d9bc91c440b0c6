/* Works on a job's learners side by side, each on one thread at a time. */
#ifndef DESCENT_TRAIN_ABREAST_H
#define DESCENT_TRAIN_ABREAST_H

#include "core/train/learner.h"

struct learners {
    struct learner *items;
    size_t count;
};

/* Makes some progress, and sets `*done` once every learner has finished the task. */
enum error_code abreast_work(const struct learners *learners, const struct learner_task *task,
                             struct team *team, double deadline, bool *done, struct error *err);

#endif

/* Losses and their gradients, with a row in each lane. */
#include "core/kernels/vector/entries.h"
#include "core/kernels/vector/losses.h"

struct lanes {
    float *outputs;
    vec target;
    vec gradient_scale;
    ivec live;
};

INLINE vec score_softmax(const struct score *job, const struct lanes *lanes)
{
    const size_t end = job->n_outputs * job->stride;
    const bool trains = job->gradient_scale != 0;
    vec top = vec_load(lanes->outputs);
    for (size_t at = job->stride; at < end; at += job->stride)
        top = vec_max(top, vec_load(lanes->outputs + at));

    /* The top class's 1 is left out of `others`, so that a tiny loss keeps its digits. */
    vec others = {0}, tops = {0}, chosen = {0}, label = {0};
    for (size_t at = 0; at < end; at += job->stride, label += 1.0F) {
        vec below_top = vec_load(lanes->outputs + at) - top;
        vec odds = vec_exp(below_top);
        ivec is_top = below_top == 0.0F;
        others += vec_keep(~is_top, odds);
        tops += vec_keep(is_top, odds);
        chosen += vec_keep(label == lanes->target, below_top);
        if (trains)
            vec_store(lanes->outputs + at, odds);
    }
    others += tops - 1.0F;

    vec share = 1.0F / (1.0F + others);
    label = (vec){0};
    for (size_t at = 0; trains && at < end; at += job->stride, label += 1.0F) {
        vec slope =
            vec_load(lanes->outputs + at) * share - vec_keep(label == lanes->target, vec_splat(1));
        vec_store(lanes->outputs + at, vec_keep(lanes->live, slope * lanes->gradient_scale));
    }
    return vec_log1p(others) - chosen;
}

INLINE vec score_single(const struct score *job, const struct lanes *lanes)
{
    vec slope;
    vec loss = loss_of(job->loss, vec_load(lanes->outputs), lanes->target, &slope);
    if (job->gradient_scale != 0)
        vec_store(lanes->outputs, vec_keep(lanes->live, slope * lanes->gradient_scale));
    return loss;
}

void KERNEL(score)(const struct score *score)
{
    const struct score job = *score;
    for (size_t r = 0; r < job.rows; r += LANES) {
        vec weight = job.weights ? vec_load(job.weights + r) : vec_splat(1);
        struct lanes lanes = {.outputs = job.outputs + r,
                              .target = vec_load(job.targets + r),
                              .gradient_scale = weight * job.gradient_scale,
                              .live = vec_first_lanes(job.rows - r)};
        vec loss = job.n_outputs > 1 ? score_softmax(&job, &lanes) : score_single(&job, &lanes);
        vec_store(job.losses + r, vec_keep(lanes.live, loss * weight));
    }
}

#include "core/model/pass.h"

#include <stdlib.h>
#include <string.h>

enum {
    BLOCK_ROWS = 6 * PASS_ROW_UNIT,
    /* Multiply-adds that are worth waking a thread for. */
    THREAD_COST = 1 << 22,
};

struct inference {
    size_t block_rows;
    struct outputs outputs;
    struct pass *passes; /* one for each thread so far */
    size_t n_passes, capacity;
};

enum error_code inference_create(const struct network *network, size_t max_rows,
                                 struct inference **inference, struct error *err)
{
    struct inference *made = calloc(1, sizeof *made);
    float *values = array_alloc(max_rows, (network->shape.n_outputs + 1) * sizeof *values);
    if (!made || !values) {
        free(made);
        free(values);
        return error_no_memory(err);
    }
    made->block_rows = size_min(size_max(max_rows, 1), BLOCK_ROWS);
    made->outputs =
        (struct outputs){values, values + max_rows * network->shape.n_outputs, max_rows};
    *inference = made;
    return ERR_NONE;
}

void inference_free(struct inference *inference)
{
    if (!inference)
        return;
    for (size_t i = 0; i < inference->n_passes; i++)
        pass_clear(&inference->passes[i]);
    free(inference->passes);
    free(inference->outputs.values);
    free(inference);
}

struct run {
    const struct inference *inference;
    const struct network *const *networks;
    size_t n_networks;
    const struct samples *samples;
    size_t first, count;
};

/* Adds member `k`'s outputs to `sums`. After the last, both arrays hold the mean. */
static void join_outputs(const struct run *run, size_t k, float *sums, float *outputs, size_t rows)
{
    if (k == 0) {
        memcpy(sums, outputs, rows * sizeof *sums);
        return;
    }
    const float share = k + 1 == run->n_networks ? 1 / (float)run->n_networks : 1;
    for (size_t r = 0; r < rows; r++)
        outputs[r] = sums[r] = (sums[r] + outputs[r]) * share;
}

static void run_block(const struct run *run, const struct pass *pass, size_t at, size_t rows)
{
    const struct outputs *out = &run->inference->outputs;
    uint32_t ids[BLOCK_ROWS];
    for (size_t r = 0; r < rows; r++)
        ids[r] = (uint32_t)(run->first + at + r);
    struct pass_share share = {.samples = run->samples, .pass = pass, .ids = ids, .rows = rows};
    for (size_t k = 0; k < run->n_networks; k++) {
        share.network = run->networks[k];
        pass_forward(&share);
        for (size_t o = 0; o < share.network->shape.n_outputs; o++)
            join_outputs(run, k, out->values + o * out->stride + at,
                         pass->outputs + o * pass->output_stride, rows);
    }
    if (run->samples->target) {
        pass_score(&share, 0);
        memcpy(out->losses + at, pass->losses, rows * sizeof(float));
    }
}

static void run_member(void *context, unsigned member, unsigned members)
{
    const struct run *run = context;
    const size_t block = run->inference->block_rows, end = run->count * (member + 1) / members;
    uint64_t mode = float_mode_flush();
    for (size_t at = run->count * member / members; at < end; at += block)
        run_block(run, &run->inference->passes[member], at, size_min(block, end - at));
    float_mode_restore(mode);
}

static enum error_code run_all(struct inference *inference, struct run run, struct team *team,
                               struct outputs *out, struct error *err)
{
    const struct network *network = run.networks[0];
    size_t cost = run.count * run.n_networks * network_row_cost(network, run.samples);
    size_t useful = size_min(cost / THREAD_COST, run.count);
    unsigned members = (unsigned)size_min(size_max(useful, 1), team_size(team));
    if (!array_reserve(&inference->passes, &inference->capacity, members, sizeof(struct pass)))
        return error_no_memory(err);
    for (; inference->n_passes < members; inference->n_passes++)
        if (!pass_init(&inference->passes[inference->n_passes], network, inference->block_rows,
                       false))
            return error_no_memory(err);
    team_run(team, members, run_member, &run);
    *out = inference->outputs;
    if (!run.samples->target)
        out->losses = NULL;
    return ERR_NONE;
}

enum error_code inference_run(struct inference *inference, const struct network *network,
                              const struct samples *samples, size_t first, size_t count,
                              struct team *team, struct outputs *out, struct error *err)
{
    return run_all(inference, (struct run){inference, &network, 1, samples, first, count}, team,
                   out, err);
}

enum error_code inference_run_members(struct inference *inference, const struct members *members,
                                      const struct samples *samples, size_t first, size_t count,
                                      struct team *team, struct outputs *out, struct error *err)
{
    const struct network *const *networks = (const struct network *const *)members->networks;
    return run_all(inference,
                   (struct run){inference, networks, members->count, samples, first, count}, team,
                   out, err);
}

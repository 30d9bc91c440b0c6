#include "core/train/scoring.h"

#include "core/model/layout.h"

enum {
    BLOCK_COST = 1 << 26, /* multiply-adds */
    MIN_BLOCK_ROWS = 32,
    MAX_BLOCK_ROWS = 1 << 14,
};

enum error_code scoring_init(struct scoring *scoring, const struct network *network,
                             const struct features *features, size_t rows, struct error *err)
{
    size_t block =
        size_max(BLOCK_COST / network_row_cost(network, &features->train), MIN_BLOCK_ROWS);
    *scoring = (struct scoring){.block_rows = size_min(size_min(block, MAX_BLOCK_ROWS), rows)};
    enum error_code code = inference_create(network, scoring->block_rows, &scoring->inference, err);
    return code ? code : scorer_create(features->encoding, rows, &scoring->scorer, err);
}

void scoring_clear(struct scoring *scoring)
{
    scorer_free(scoring->scorer);
    inference_free(scoring->inference);
    *scoring = (struct scoring){0};
}

enum error_code scoring_advance(struct scoring *scoring, const struct network *network,
                                const struct samples *samples, struct team *team, struct error *err)
{
    size_t count = size_min(scoring->block_rows, samples->rows - scoring->row);
    struct outputs outputs;
    enum error_code code = inference_run(scoring->inference, network, samples, scoring->row, count,
                                         team, &outputs, err);
    if (code)
        return code;
    scorer_add(scoring->scorer, samples, scoring->row, count, &outputs);
    scoring->row = (scoring->row + count) % samples->rows;
    return ERR_NONE;
}

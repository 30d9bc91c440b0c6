/* The centre and scale of each number and date, from the training rows. */
#include "core/features/stages.h"

#include "core/features/parts.h"

#include <math.h>
#include <stdlib.h>

/* A unit is one part over this many blocks. Their sums are merged in order. */
enum { CHUNK_BLOCKS = 128 };

struct summary {
    struct moments moments;
    double low, high; /* only where the span of dates or a robust scale needs them */
};

static size_t chunks_of(const struct fitter *fitter)
{
    return divide_up(fitter->sheets[MAIN_SHEET].blocks, CHUNK_BLOCKS);
}

static const struct column *column_of(const struct fitter *fitter, const struct part_input *input)
{
    const struct binding *binding = &fitter->sheets[MAIN_SHEET].binding;
    return table_column(binding->table, binding->columns[input->column].column);
}

static double unit_of(const struct fitter *fitter, const struct part_input *input)
{
    const struct column *column = column_of(fitter, input);
    return part_at(input->part)->derive ? 1 : moments_unit(column->min, column->max);
}

static bool begin(struct fitter *fitter)
{
    fitter->units = fitter->draft.encoding->n_parts * chunks_of(fitter);
    fitter->scratch = calloc(fitter->units + 1, sizeof(struct summary));
    return fitter->scratch != NULL;
}

/* Moves the training rows' values that are not missing to the front, and counts them. */
static size_t keep_training(double *cells, const uint8_t *sides, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        double cell = cells[i];
        cells[kept] = cell;
        kept += (size_t)(sides[i] == SIDE_TRAIN) & (size_t)!isnan(cell);
    }
    return kept;
}

static bool run(struct fitter *fitter, size_t unit)
{
    const struct sheet *sheet = &fitter->sheets[MAIN_SHEET];
    const struct part_input *input = &fitter->draft.encoding->parts[unit / chunks_of(fitter)];
    const struct part *part = part_at(input->part);
    const double scale = unit_of(fitter, input);
    const size_t first = unit % chunks_of(fitter) * CHUNK_BLOCKS;
    const bool ranged = !part->derive && (part->of_dates || fitter->config->scale == SCALE_ROBUST);
    struct summary summary = {.low = INFINITY, .high = -INFINITY};
    for (size_t b = first; b < size_min(first + CHUNK_BLOCKS, sheet->blocks); b++) {
        struct row_block block = block_at(b, sheet->rows);
        double cells[BLOCK_ROWS];
        binding_numbers(&sheet->binding, input->column, block, cells);
        part_derive(part, cells, block.count);
        size_t kept = keep_training(cells, sheet->sides + block.first, block.count);
        moments_add_all(&summary.moments, cells, kept, scale);
        for (size_t i = 0; ranged && i < kept; i++) {
            summary.low = cells[i] < summary.low ? cells[i] : summary.low;
            summary.high = cells[i] > summary.high ? cells[i] : summary.high;
        }
    }
    ((struct summary *)fitter->scratch)[unit] = summary;
    return true;
}

static struct summary summary_of(const struct fitter *fitter, size_t input)
{
    const struct summary *chunks = (struct summary *)fitter->scratch + input * chunks_of(fitter);
    struct summary total = chunks[0];
    for (size_t i = 1; i < chunks_of(fitter); i++) {
        moments_merge(&total.moments, &chunks[i].moments);
        total.low = fmin(total.low, chunks[i].low);
        total.high = fmax(total.high, chunks[i].high);
    }
    return total;
}

struct scaling scaling_fit(enum scale scale, double mean, double deviation, double low, double high)
{
    if (!isnormal(deviation))
        return (struct scaling){mean, 0};
    if (scale == SCALE_ROBUST)
        return (struct scaling){mean, 1 / (high / 2 - low / 2)};
    return scale == SCALE_NONE ? (struct scaling){0, 1} : (struct scaling){mean, 1 / deviation};
}

static enum error_code finish(struct fitter *fitter, struct error *err)
{
    (void)err;
    struct encoding *encoding = fitter->draft.encoding;
    size_t kept = 0;
    double span = 0;
    for (size_t i = 0; i < encoding->n_parts; i++) {
        struct part_input input = encoding->parts[i];
        const struct part *part = part_at(input.part);
        struct summary summary = summary_of(fitter, i);
        double deviation = moments_deviation(&summary.moments) / unit_of(fitter, &input);
        input.fill = moments_mean(&summary.moments) / unit_of(fitter, &input);
        if (!part->derive) {
            /* Raw Unix seconds are nobody's idea of "as they are", so a trend is always scaled. */
            bool raw_date = part->of_dates && encoding->scale == SCALE_NONE;
            input.scaling = scaling_fit(raw_date ? SCALE_STANDARD : encoding->scale, input.fill,
                                        deviation, summary.low, summary.high);
            span = summary.high - summary.low;
        } else if (deviation > 0 && (part->flags_missing || span >= 0.75 * part->period)) {
            input.scaling = (struct scaling){0, 1};
        } else {
            continue;
        }
        encoding->parts[kept++] = input;
    }
    encoding->n_parts = kept;
    return ERR_NONE;
}

const struct stage parts_stage = {begin, run, finish, free, .parallel = true};

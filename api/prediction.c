#include "api/prediction.h"

#include "api/prediction_rows.h"
#include "api/results.h"
#include "api/write.h"

#include <stdlib.h>

enum { ANSWER_BLOCK = 256 << 10, BYTES_PER_CELL = 12, MAX_LANES = 16 };

/* A lane's share of a pass, in multiply-adds, unless that is too few rows to be run well. */
enum { SHARE_COST = 1 << 28, PIECE_ROWS = 48 };

/* Up to this many outputs are kept for a second section, which else has to predict them again. */
enum { REMEMBERED_VALUES = 1 << 22 };

static const double slice_seconds = 0.05;

/* The threads share their cores with the transfer, so they take a pass in pieces, not in halves. */
enum { LANE_PIECES = 32 };

/* A team stands idle between passes, so its passes are longer. */
enum { TEAM_SHARES = 3 };

/* What one thread works with. */
struct lane {
    struct predictor predictor;
    float *probabilities;
    struct bytes pieces[LANE_PIECES]; /* any lane may fill them */
    struct error err;
};

/* An answer is a list of sections, each some text and then a pass over the rows. */
struct section {
    void (*open)(const struct prediction *prediction, struct bytes *out);
    rows_writer *write_rows; /* NULL in the last section */
};

struct prediction {
    const char *job;
    const struct model *model;
    struct binding binding;
    struct row_format format;
    struct notices notices;

    const struct section *section;
    bool opened;
    size_t rows, next_row, lane_rows;
    float *remembered; /* [outputs][rows], or NULL */
    struct lane *lanes[MAX_LANES];
    size_t pass_rows, n_pieces;
    atomic_size_t next_piece;
};

static void write_notices(const struct notices *notices, struct bytes *out)
{
    if (!notices->count) {
        write_text(out, "[]");
        return;
    }
    json_t *json = notices_json(notices);
    json_write(out, json);
    json_decref(json);
}

static void open_json(const struct prediction *prediction, struct bytes *out)
{
    write_text(out, "{\"job\":");
    write_json_string(out, prediction->job);
    if (prediction->format.target->labels.count) {
        write_text(out, ",\"classes\":");
        write_json_classes(prediction->format.target, out);
    }
    write_text(out, ",\"predictions\":[");
}

static void open_probabilities(const struct prediction *prediction, struct bytes *out)
{
    (void)prediction;
    write_text(out, "],\"probabilities\":[");
}

static void close_json(const struct prediction *prediction, struct bytes *out)
{
    write_text(out, "],\"notices\":");
    write_notices(&prediction->notices, out);
    write_text(out, "}\n");
}

static void open_csv(const struct prediction *prediction, struct bytes *out)
{
    write_csv_header(&prediction->format, out);
}

static const struct section *first_section(const struct row_format *format)
{
    static const struct section csv[] = {{open_csv, write_csv_rows}, {NULL, NULL}};
    static const struct section json[] = {{open_json, write_json_predictions}, {close_json, NULL}};
    static const struct section json_with_probabilities[] = {
        {open_json, write_json_predictions},
        {open_probabilities, write_json_probabilities},
        {close_json, NULL},
    };
    if (format->options->format == PREDICTION_CSV)
        return csv;
    return format->n_probabilities ? json_with_probabilities : json;
}

static enum error_code prepare(struct prediction *prediction, const struct table *table,
                               const struct prediction_options *options, struct error *err)
{
    if (binding_create(&prediction->binding, model_encoding(prediction->model), table, BIND_INPUTS,
                       NULL, err) ||
        binding_review(&prediction->binding, options->strict, &prediction->notices, err))
        return err->code;
    if (!row_format_init(&prediction->format, prediction->model, table, options))
        return error_no_memory(err);
    size_t cells = options->include.count + 1 + prediction->format.n_probabilities;
    prediction->section = first_section(&prediction->format);
    prediction->rows = table_rows(table);
    double affordable = SHARE_COST / predictor_row_cost(prediction->model, &prediction->binding);
    prediction->lane_rows = size_min(divide_up(ANSWER_BLOCK, cells * BYTES_PER_CELL),
                                     size_max((size_t)affordable, PIECE_ROWS));
    size_t values = prediction->rows * encoding_outputs(prediction->binding.encoding);
    if (!prediction->section[1].write_rows || values > REMEMBERED_VALUES)
        return ERR_NONE;
    prediction->remembered = malloc((values + 1) * sizeof *prediction->remembered);
    return prediction->remembered ? ERR_NONE : error_no_memory(err);
}

enum error_code prediction_create(const char *job, const struct model *model,
                                  const struct table *table,
                                  const struct prediction_options *options,
                                  struct prediction **prediction, struct error *err)
{
    *prediction = calloc(1, sizeof **prediction);
    if (!*prediction)
        return error_no_memory(err);
    (*prediction)->job = job;
    (*prediction)->model = model;
    if (!prepare(*prediction, table, options, err))
        return ERR_NONE;
    prediction_free(*prediction);
    *prediction = NULL;
    return err->code;
}

void prediction_free(struct prediction *prediction)
{
    if (!prediction)
        return;
    for (size_t i = 0; i < MAX_LANES && prediction->lanes[i]; i++) {
        predictor_free(&prediction->lanes[i]->predictor);
        free(prediction->lanes[i]->probabilities);
        for (size_t piece = 0; piece < LANE_PIECES; piece++)
            bytes_free(&prediction->lanes[i]->pieces[piece]);
        free(prediction->lanes[i]);
    }
    free(prediction->remembered);
    row_format_free(&prediction->format);
    notices_free(&prediction->notices);
    binding_free(&prediction->binding);
    free(prediction);
}

const char *prediction_content_type(const struct prediction *prediction)
{
    return prediction->format.options->format == PREDICTION_CSV ? "text/csv; charset=utf-8"
                                                                : "application/json";
}

size_t prediction_notice_count(const struct prediction *prediction)
{
    return prediction->notices.count;
}

static enum error_code open_lane(struct prediction *prediction, size_t index, struct error *err)
{
    if (prediction->lanes[index])
        return ERR_NONE;
    struct lane *lane = prediction->lanes[index] = calloc(1, sizeof *lane);
    if (lane)
        lane->probabilities = calloc(prediction->format.n_probabilities + 1, sizeof(float));
    if (!lane || !lane->probabilities)
        return error_no_memory(err);
    return predictor_create(&lane->predictor, prediction->model, &prediction->binding, err);
}

/* False if the lane has failed. */
static bool find_outputs(const struct prediction *prediction, struct lane *lane,
                         struct row_block block, struct outputs *outputs)
{
    float *remembered = prediction->remembered ? prediction->remembered + block.first : NULL;
    if (remembered && prediction->section != first_section(&prediction->format)) {
        *outputs = (struct outputs){.values = remembered, .stride = prediction->rows};
        return true;
    }
    if (predictor_run(&lane->predictor, block, NULL, &lane->err))
        return false;
    *outputs = lane->predictor.outputs;
    for (size_t i = 0; remembered && i < encoding_outputs(prediction->binding.encoding); i++)
        memcpy(remembered + i * prediction->rows, outputs->values + i * outputs->stride,
               block.count * sizeof *remembered);
    return true;
}

static void write_piece(const struct prediction *prediction, struct lane *lane, size_t piece,
                        struct bytes *out)
{
    size_t first = prediction->next_row + prediction->pass_rows * piece / prediction->n_pieces;
    size_t end = prediction->next_row + prediction->pass_rows * (piece + 1) / prediction->n_pieces;
    while (first < end) {
        struct row_block block = {first, size_min(lane->predictor.max_rows, end - first)};
        struct outputs outputs;
        if (!find_outputs(prediction, lane, block, &outputs))
            return;
        struct predicted_rows rows = {block, &outputs, lane->probabilities};
        prediction->section->write_rows(&prediction->format, &rows, out);
        first += block.count;
    }
}

static struct bytes *piece_text(const struct prediction *prediction, size_t piece)
{
    return &prediction->lanes[piece / LANE_PIECES]->pieces[piece % LANE_PIECES];
}

static void run_lane(void *context, unsigned member, unsigned members)
{
    (void)members;
    struct prediction *prediction = context;
    for (size_t piece;
         (piece = atomic_fetch_add(&prediction->next_piece, 1)) < prediction->n_pieces;) {
        /* A copy, as the pieces' sizes share cache lines. */
        struct bytes text = *piece_text(prediction, piece);
        text.size = 0;
        write_piece(prediction, prediction->lanes[member], piece, &text);
        *piece_text(prediction, piece) = text;
    }
}

static void write_on_team(struct prediction *prediction, struct team *team, unsigned members,
                          struct bytes *out)
{
    prediction->next_piece = 0;
    team_run(team, members, run_lane, prediction);
    for (size_t piece = 0; piece < prediction->n_pieces; piece++) {
        const struct bytes *text = piece_text(prediction, piece);
        bytes_put(out, text->data, text->size);
        out->failed |= text->failed;
    }
}

static enum error_code write_rows(struct prediction *prediction, struct team *team,
                                  struct bytes *out, struct error *err)
{
    size_t left = prediction->rows - prediction->next_row;
    size_t useful = divide_up(left, prediction->lane_rows);
    unsigned members = (unsigned)size_min(size_min(team_size(team), MAX_LANES), useful);
    for (unsigned i = 0; i < members; i++)
        if (open_lane(prediction, i, err))
            return err->code;
    size_t shares = members > 1 ? members * TEAM_SHARES : 1;
    prediction->pass_rows = size_min(left, shares * prediction->lane_rows);
    size_t pieces = size_max(prediction->pass_rows / PIECE_ROWS, members);
    prediction->n_pieces = members > 1 ? size_min(pieces, (size_t)members * LANE_PIECES) : 1;
    if (members > 1)
        write_on_team(prediction, team, members, out);
    else
        write_piece(prediction, prediction->lanes[0], 0, out);
    for (unsigned i = 0; i < members; i++)
        if (prediction->lanes[i]->err.code)
            return (*err = prediction->lanes[i]->err).code;
    prediction->next_row += prediction->pass_rows;
    return ERR_NONE;
}

enum error_code prediction_next(struct prediction *prediction, struct team *team, struct bytes *out,
                                bool *done, struct error *err)
{
    const size_t enough = out->size + ANSWER_BLOCK / 2;
    const double deadline = clock_seconds() + slice_seconds;
    bool late = false;
    *done = false;
    while (!*done && !out->failed) {
        if (!prediction->opened && prediction->section->open)
            prediction->section->open(prediction, out);
        prediction->opened = true;
        if (!prediction->section->write_rows) {
            *done = true;
        } else if (prediction->next_row == prediction->rows) {
            prediction->section++;
            prediction->opened = false;
            prediction->next_row = 0;
        } else if (out->size >= enough || late) {
            break;
        } else if (write_rows(prediction, team, out, err)) {
            return err->code;
        } else {
            late = clock_seconds() >= deadline;
        }
    }
    return out->failed ? error_no_memory(err) : ERR_NONE;
}

enum error_code evaluation_start(const struct model *model, const struct table *table,
                                 const struct prediction_options *options,
                                 struct evaluator *evaluator, struct error *err)
{
    struct evaluation evaluation = {options->threshold, options->strict, options->importance};
    return evaluator_create(evaluator, model, table, evaluation, err);
}

enum error_code evaluation_next(struct evaluator *evaluator, struct team *team, struct bytes *out,
                                struct error *err)
{
    if (evaluator_advance(evaluator, clock_seconds() + slice_seconds, team, err))
        return err->code;
    if (!evaluator->done)
        return ERR_NONE;
    json_t *json =
        json_with(report_json(&evaluator->report), "notices", notices_json(&evaluator->notices));
    const struct importances *importances = evaluator->importances;
    if (importances) {
        json = json_with(json, "importance_rows", json_integer((json_int_t)importances->rows));
        json = json_with(json, "importance",
                         importances_json(importances, evaluator->binding.encoding));
    }
    json_write(out, json);
    write_text(out, "\n");
    json_decref(json);
    return out->failed ? error_no_memory(err) : ERR_NONE;
}

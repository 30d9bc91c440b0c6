#include "api/prediction_rows.h"

#include "api/write.h"

#include <float.h>
#include <stdlib.h>

void write_json_label(const struct encoded_target *target, size_t number, struct bytes *out)
{
    const char *label = vocabulary_name(&target->labels, number);
    bool boolean = strcmp(label, "true") == 0 || strcmp(label, "false") == 0;
    if (target->type == COLUMN_NUMBER ? target->form != FORM_TEXT
                                      : target->form == FORM_BOOLEAN && boolean)
        write_text(out, label);
    else
        write_json_string(out, label);
}

void write_json_classes(const struct encoded_target *target, struct bytes *out)
{
    for (size_t i = 0; i < target->labels.count; i++) {
        write_text(out, i ? "," : "[");
        write_json_label(target, i, out);
    }
    write_text(out, "]");
}

bool row_format_init(struct row_format *format, const struct model *model,
                     const struct table *table, const struct prediction_options *options)
{
    const struct encoded_target *target = &model_encoding(model)->target;
    const size_t classes = target->labels.count;
    *format = (struct row_format){
        .target = target,
        .table = table,
        .options = options,
        .cut = log_odds(options->threshold),
        .n_probabilities = options->probabilities ? classes : 0,
        .single_precision =
            fabs(target->centre) <= 16 * target->deviation && target->deviation > 1e-20,
        .label_ends = calloc(classes + 1, sizeof *format->label_ends),
    };
    for (size_t i = 0; format->label_ends && i < classes; i++) {
        if (options->format == PREDICTION_JSON)
            write_json_label(target, i, &format->labels);
        else
            write_csv_text(&format->labels, vocabulary_name(&target->labels, i));
        format->label_ends[i + 1] = format->labels.size;
    }
    return format->label_ends && !format->labels.failed;
}

void row_format_free(struct row_format *format)
{
    bytes_free(&format->labels);
    free(format->label_ends);
}

static void write_byte(struct bytes *out, char byte)
{
    char *room = bytes_extend(out, 1);
    if (room)
        *room = byte;
}

static void write_prediction(const struct row_format *format, const struct outputs *outputs,
                             size_t row, const char *absent, struct bytes *out)
{
    if (format->target->labels.count == 0) {
        double value = answer_value(format->target, outputs, row);
        if (format->single_precision && fabs(value) <= FLT_MAX)
            write_float(out, (float)value, absent);
        else
            write_double(out, value, absent);
        return;
    }
    uint32_t number = answer_class(format->target, outputs, row, format->cut);
    const size_t *ends = format->label_ends;
    if (number == NOT_FOUND)
        write_text(out, absent);
    else
        bytes_put(out, format->labels.data + ends[number], ends[number + 1] - ends[number]);
}

static void write_probabilities(const struct row_format *format, const struct predicted_rows *rows,
                                size_t row, char opening, const char *absent, struct bytes *out)
{
    answer_probabilities(format->target, rows->outputs, row, rows->probabilities);
    for (size_t i = 0; i < format->n_probabilities; i++) {
        write_byte(out, i ? ',' : opening);
        write_float(out, rows->probabilities[i], absent);
    }
}

void write_json_predictions(const struct row_format *format, const struct predicted_rows *rows,
                            struct bytes *out)
{
    for (size_t i = 0; i < rows->block.count; i++) {
        if (rows->block.first + i)
            write_byte(out, ',');
        write_prediction(format, rows->outputs, i, "null", out);
    }
}

void write_json_probabilities(const struct row_format *format, const struct predicted_rows *rows,
                              struct bytes *out)
{
    for (size_t i = 0; i < rows->block.count; i++) {
        if (rows->block.first + i)
            write_byte(out, ',');
        write_probabilities(format, rows, i, '[', "null", out);
        write_byte(out, ']');
    }
}

void write_csv_header(const struct row_format *format, struct bytes *out)
{
    const struct names *include = &format->options->include;
    for (size_t i = 0; i < include->count; i++) {
        write_csv_text(out, include->items[i]);
        write_byte(out, ',');
    }
    write_csv_text(out, format->target->name);
    struct bytes name = {0};
    for (size_t i = 0; i < format->n_probabilities; i++) {
        name.size = 0;
        bytes_printf(&name, "probability_%s", vocabulary_name(&format->target->labels, i));
        write_byte(out, ',');
        write_csv_text(out, name.failed ? "" : name.data);
    }
    write_byte(out, '\n');
    out->failed |= name.failed;
    bytes_free(&name);
}

void write_csv_rows(const struct row_format *format, const struct predicted_rows *rows,
                    struct bytes *out)
{
    for (size_t i = 0; i < rows->block.count; i++) {
        for (size_t kept = 0; kept < format->options->include.count; kept++) {
            write_csv_text(out, table_kept_text(format->table, kept, rows->block.first + i));
            write_byte(out, ',');
        }
        /* Quotes, because readers skip an empty line and every row needs its own. */
        write_prediction(format, rows->outputs, i, "\"\"", out);
        if (format->n_probabilities)
            write_probabilities(format, rows, i, ',', "", out);
        write_byte(out, '\n');
    }
}

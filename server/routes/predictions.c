/*
 * Predict and evaluate. A few rows are answered on the loop, a table that is still in memory on the
 * pool, and a spooled one as a stream, a block ahead of the client.
 */
#include "api/prediction.h"
#include "server/jobs/crew.h"
#include "server/routes/handlers.h"

enum {
    LOOP_BYTES = 2 << 10,
    LOOP_BYTES_TIMES_WEIGHTS = 1 << 24, /* bounds the arithmetic to well under a millisecond */
    MEMORY_BYTES = 2 << 20,             /* once decompressed */
};

struct inquiry {
    bool evaluates, received, has_options;
    struct model *model;
    struct prediction_options options;
    struct read_hints hints;

    const struct bytes *memory; /* the body, or NULL if the intake reads it */
    uint64_t memory_limit;
    bool on_loop;
    struct table *small_table;
    const struct table *table; /* NULL after a body outgrew `memory_limit` */

    struct prediction *prediction;
    struct evaluator evaluator;
    struct bytes block;
    bool working, done, broken;
};

static void release(void *state)
{
    struct inquiry *inquiry = state;
    prediction_free(inquiry->prediction);
    evaluator_free(&inquiry->evaluator);
    table_release(inquiry->small_table);
    if (inquiry->has_options)
        prediction_options_free(&inquiry->options);
    model_release(inquiry->model);
    bytes_free(&inquiry->block);
}

static enum error_code write_block(struct request *request, struct error *err)
{
    struct inquiry *inquiry = request->state;
    struct team *team = inquiry->on_loop
                            ? NULL
                            : crew_borrow(service_crew(request->service), request->setup->threads);
    enum error_code code =
        inquiry->evaluates
            ? evaluation_next(&inquiry->evaluator, team, &inquiry->block, err)
            : prediction_next(inquiry->prediction, team, &inquiry->block, &inquiry->done, err);
    crew_return(team);
    return code;
}

/* The status has gone out, so a failure can only cut the stream short. */
static enum error_code write_later_block(struct request *request, struct error *err)
{
    struct inquiry *inquiry = request->state;
    inquiry->broken = write_block(request, err) != ERR_NONE;
    return ERR_NONE;
}

static enum error_code offer_block(struct request *request, struct error *err)
{
    (void)err;
    struct inquiry *inquiry = request->state;
    inquiry->working = false;
    request_wake(request);
    return ERR_NONE;
}

static enum stream_state fill(struct request *request, struct bytes *out)
{
    struct inquiry *inquiry = request->state;
    if (inquiry->working)
        return STREAM_OPEN;
    if (inquiry->broken)
        return STREAM_BROKEN;
    struct bytes emptied = *out;
    *out = inquiry->block;
    inquiry->block = emptied;
    if (inquiry->done)
        return STREAM_ENDED;
    inquiry->working = true;
    inquiry->on_loop = false;
    request_offload(request, write_later_block, offer_block);
    return STREAM_OPEN;
}

static enum error_code write_first_block(struct request *request, struct error *err)
{
    struct inquiry *inquiry = request->state;
    if (inquiry->memory) {
        const struct read_request reading = {.options = &inquiry->options.data,
                                             .hints = &inquiry->hints,
                                             .max_bytes = inquiry->memory_limit};
        enum error_code code =
            table_read_memory(&reading, inquiry->memory->data, inquiry->memory->size, NULL,
                              &inquiry->small_table, err);
        if (code)
            return code == ERR_TOO_LARGE ? ERR_NONE : code;
        inquiry->table = inquiry->small_table;
    }
    if (inquiry->evaluates ? evaluation_start(inquiry->model, inquiry->table, &inquiry->options,
                                              &inquiry->evaluator, err)
                           : prediction_create(request->id, inquiry->model, inquiry->table,
                                               &inquiry->options, &inquiry->prediction, err))
        return err->code;
    return write_block(request, err);
}

static request_step respond;

static enum error_code with_spooled_table(struct request *request, struct error *err)
{
    (void)err;
    struct inquiry *inquiry = request->state;
    inquiry->memory = NULL;
    inquiry->on_loop = false;
    inquiry->table = intake_table(request->intake);
    request_offload(request, write_first_block, respond);
    return ERR_NONE;
}

static enum error_code start_reading(struct request *request, struct error *err)
{
    struct inquiry *inquiry = request->state;
    return intake_read(request->intake, &inquiry->options.data, &inquiry->hints, true, err);
}

static enum error_code read_through_spool(struct request *request, struct error *err)
{
    if (start_reading(request, err))
        return err->code;
    request_finish_table(request, with_spooled_table);
    return ERR_NONE;
}

static enum error_code go_on_evaluating(struct request *request, struct error *err)
{
    if (request_is_hurried(request))
        return error_set(err, ERR_UNAVAILABLE, NULL,
                         "descentd is stopping; ask again when it is started again");
    ((struct inquiry *)request->state)->on_loop = false;
    request_offload(request, write_block, respond);
    return ERR_NONE;
}

static enum error_code respond(struct request *request, struct error *err)
{
    static const struct stream_source source = {.fill = fill};
    struct inquiry *inquiry = request->state;
    if (!inquiry->table)
        return read_through_spool(request, err);
    if (inquiry->evaluates && !inquiry->evaluator.done)
        return go_on_evaluating(request, err);
    const char *type =
        inquiry->evaluates ? JSON_CONTENT_TYPE : prediction_content_type(inquiry->prediction);
    if (!inquiry->evaluates && inquiry->options.format == PREDICTION_CSV) {
        char count[24];
        text_format(count, sizeof count, "%zu", prediction_notice_count(inquiry->prediction));
        reply_header(request, PREDICTION_NOTICES_HEADER, count);
    }
    if (inquiry->evaluates || inquiry->done)
        reply_bytes(request, 200, type, &inquiry->block);
    else
        reply_stream(request, type, &source);
    return ERR_NONE;
}

static bool suits_the_loop(const struct model *model, size_t bytes)
{
    const struct network *network = model_network(model);
    uint64_t weights = 0;
    for (size_t layer = 0; layer <= network_shape(network)->n_hidden; layer++)
        weights += network_layer_inputs(network, layer) * network_layer_outputs(network, layer);
    weights *= model_members(model)->count;
    return bytes <= LOOP_BYTES && bytes * weights <= LOOP_BYTES_TIMES_WEIGHTS;
}

static enum error_code read_options(struct request *request, struct error *err)
{
    struct inquiry *inquiry = request->state;
    struct prediction_options *options = &inquiry->options;
    if (inquiry->evaluates
            ? evaluation_options_read(&request->query, inquiry->model, options, err)
            : prediction_options_read(&request->query, request_header(request, "Accept"),
                                      inquiry->model, options, err))
        return err->code;
    inquiry->has_options = true;
    inquiry->hints = inquiry->evaluates ? evaluation_hints(inquiry->model)
                                        : prediction_hints(inquiry->model, options);
    return ERR_NONE;
}

/* Its stored table will not do: the cells must be read with the training columns' types. */
static enum error_code read_dataset(struct request *request, const struct answer *answer,
                                    struct error *err)
{
    struct inquiry *inquiry = request->state;
    intake_adopt(request->intake, answer->upload);
    if (read_options_parse(&inquiry->options.data, answer->upload->stored_options, err))
        return err->code;
    return read_through_spool(request, err);
}

static enum error_code find_dataset(struct request *request, struct error *err)
{
    const struct bytes *sent = intake_memory(request->intake);
    if (!sent || sent->size)
        return error_set(err, ERR_INVALID, "dataset",
                         "dataset: send either a table or the id of a stored one, and not both");
    service_reread_dataset(request->service, form_get(&request->query, "dataset"),
                           request_caller(request, read_dataset));
    return ERR_NONE;
}

/* Runs when the model has come and when the body has, in either order. */
static enum error_code proceed(struct request *request, struct error *err)
{
    struct inquiry *inquiry = request->state;
    /* Until a multipart body ends, more options may come. */
    if (!inquiry->model || (request->multipart && !inquiry->received))
        return ERR_NONE;
    if (!inquiry->has_options && read_options(request, err))
        return err->code;
    if (!inquiry->received)
        return start_reading(request, err);

    if (form_get(&request->query, "dataset"))
        return find_dataset(request, err);
    inquiry->memory = intake_memory(request->intake);
    if (!inquiry->memory)
        return read_through_spool(request, err);
    bool on_loop = inquiry->on_loop =
        !inquiry->options.importance && suits_the_loop(inquiry->model, inquiry->memory->size);
    inquiry->memory_limit =
        size_min(on_loop ? inquiry->memory->size + 1 : MEMORY_BYTES, request->setup->max_upload);
    if (on_loop)
        return write_first_block(request, err) ? err->code : respond(request, err);
    request_offload(request, write_first_block, respond);
    return ERR_NONE;
}

static enum error_code with_model(struct request *request, const struct answer *answer,
                                  struct error *err)
{
    struct inquiry *inquiry = request->state;
    inquiry->model = model_retain(answer->model);
    return request_is_over(request) ? ERR_NONE : proceed(request, err);
}

static enum error_code prepare(struct request *request, bool evaluates, struct error *err)
{
    if (request->state)
        return ERR_NONE;
    struct inquiry *inquiry = request_state(request, sizeof *inquiry, release);
    if (!inquiry)
        return error_no_memory(err);
    inquiry->evaluates = evaluates;
    service_get_model(request->service, request->id, request_caller(request, with_model));
    return ERR_NONE;
}

enum error_code predict_prepare(struct request *request, struct error *err)
{
    return prepare(request, false, err);
}

enum error_code evaluate_prepare(struct request *request, struct error *err)
{
    return prepare(request, true, err);
}

enum error_code inquiry_post(struct request *request, struct error *err)
{
    struct inquiry *inquiry = request->state;
    inquiry->received = true;
    return proceed(request, err);
}

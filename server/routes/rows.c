/* A dataset's rows, as they were read. */
#include "api/dataset.h"
#include "server/routes/handlers.h"

struct rows {
    struct table *table;
    struct bytes text;
};

static void release(void *state)
{
    struct rows *rows = state;
    table_release(rows->table);
    bytes_free(&rows->text);
}

static enum error_code write_rows(struct request *request, struct error *err)
{
    struct rows *rows = request->state;
    return dataset_rows_write(rows->table, &request->query, &rows->text, err);
}

static enum error_code send_rows(struct request *request, struct error *err)
{
    (void)err;
    struct rows *rows = request->state;
    reply_bytes(request, 200, JSON_CONTENT_TYPE, &rows->text);
    return ERR_NONE;
}

static enum error_code with_table(struct request *request, const struct answer *answer,
                                  struct error *err)
{
    struct rows *rows = request_state(request, sizeof *rows, release);
    if (!rows)
        return error_no_memory(err);
    rows->table = table_retain(answer->table);
    request_offload(request, write_rows, send_rows);
    return ERR_NONE;
}

enum error_code dataset_rows_get(struct request *request, struct error *err)
{
    (void)err;
    service_get_table(request->service, request->id, request_caller(request, with_table));
    return ERR_NONE;
}

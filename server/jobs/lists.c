/* Pages of resources, newest first. A page's cursor is the number of its last row. */
#include "api/alias.h"
#include "server/jobs/call.h"
#include "server/jobs/state.h"
#include "server/jobs/sweep_record.h"

#include <inttypes.h>
#include <stdio.h>

struct listing {
    struct call call; /* its id is the dataset to filter by */
    const char *sql;
    json_t *(*item)(struct db *db, sqlite3_stmt *row);
    uint64_t limit, after;
    size_t status; /* JOB_STATUS_COUNT for any */
    char sweep[ASKED_ID_SIZE];
};

/* The parameters are `after`, the status, the dataset and the sweep. Each filter has an index. */
#define PAGE "number < ?1 ORDER BY number DESC"
#define ANY_TRIALS "(?4 IS NULL OR id NOT LIKE '%-%') AND " PAGE
static const char *const job_queries[2][2] = {
    {RECORD_SELECT "WHERE " ANY_TRIALS, RECORD_SELECT "WHERE dataset = ?3 AND " ANY_TRIALS},
    {RECORD_SELECT "WHERE status = ?2 AND " ANY_TRIALS,
     RECORD_SELECT "WHERE status = ?2 AND dataset = ?3 AND " ANY_TRIALS},
};
/* Trials are numbered in the order in which they are stored. */
static const char trials_query[] =
    RECORD_SELECT "WHERE " IS_TRIAL_OF("?4") " AND status = coalesce(?2, status) AND ?3 IN ('', "
                                             "dataset) AND +number < ?1 ORDER BY id DESC";

static json_t *job_item(struct db *db, sqlite3_stmt *row)
{
    struct record record;
    record_read(&record, db, row);
    struct job_view view = record_view(&record, record.status);
    json_t *json = db->error.code ? NULL : job_json(&view);
    record_free(&record);
    return json;
}

static json_t *sweep_item(struct db *db, sqlite3_stmt *row)
{
    struct sweep_record record;
    sweep_record_read(&record, db, row);
    struct sweep_view view = sweep_record_view(&record);
    json_t *json = db->error.code ? NULL : sweep_json(&view, true);
    if (db->error.code == ERR_DAMAGED) {
        json = sweep_damaged_json(record.id.text, &db->error);
        db->error.code = ERR_NONE;
    }
    sweep_record_free(&record);
    return json;
}

static json_t *dataset_item(struct db *db, sqlite3_stmt *row)
{
    struct bytes_reader resource = row_blob(row, 1);
    json_t *json;
    return json_read(resource.at, resource.left, &json, &db->error) ? NULL : json;
}

static json_t *alias_item(struct db *db, sqlite3_stmt *row)
{
    (void)db;
    return alias_json(row_text(row, 1), row_text(row, 2), (double)row_integer(row, 3));
}

static void read_page(void *errand, struct db *db)
{
    struct listing *listing = errand;
    json_t *items = json_array();
    char last[24] = "";
    sqlite3_stmt *row = DB_RUN(
        db, listing->sql, sql_integer(listing->after), sql_text(job_status_names[listing->status]),
        sql_text(listing->call.id), sql_text(listing->sweep[0] ? listing->sweep : NULL));
    for (uint64_t count = 0; row && count < listing->limit; count++, row = db_next(db, row)) {
        snprintf(last, sizeof last, "%" PRIu64, row_integer(row, 0));
        items = json_with_item(items, listing->item(db, row));
    }
    struct error err;
    if (json_to_text(page_json(items, row ? last : NULL), &listing->call.json, &err))
        db_fail(db, &err);
}

static void start_listing(struct listing *listing, const struct form *query)
{
    struct error *err = &listing->call.errand.error;
    listing->limit = DEFAULT_PAGE_SIZE;
    listing->after = INT64_MAX;
    if (err->code || form_integer(query, "limit", 1, MAX_PAGE_SIZE, &listing->limit, err) ||
        form_integer(query, "after", 1, INT64_MAX, &listing->after, err))
        call_done(listing);
    else
        store_read(listing->call.service->store, &listing->call.errand, read_page, call_done);
}

void service_list_jobs(struct service *service, const struct form *query, struct caller caller)
{
    const char *dataset = form_get(query, "dataset");
    struct listing *listing = call_create(sizeof *listing, service, dataset ? dataset : "", caller);
    if (!listing)
        return;
    listing->sql = job_queries[form_get(query, "status") != NULL][dataset != NULL];
    listing->item = job_item;
    listing->status = JOB_STATUS_COUNT;
    const char *sweep = form_get(query, "sweep");
    text_format(listing->sweep, sizeof listing->sweep, "%s", sweep ? sweep : "");
    if (sweep && strcmp(sweep, "none") != 0)
        listing->sql = trials_query;
    else if (sweep && listing->sql == job_queries[0][0])
        listing->sql = RECORD_SELECT "WHERE id NOT LIKE '%-%' AND " PAGE;
    form_choice(query, "status", job_status_names, &listing->status, &listing->call.errand.error);
    start_listing(listing, query);
}

/* A list that takes no filter. */
static void list_all(struct service *service, const char *sql,
                     json_t *(*item)(struct db *db, sqlite3_stmt *row), const struct form *query,
                     struct caller caller)
{
    struct listing *listing = call_create(sizeof *listing, service, "", caller);
    if (!listing)
        return;
    listing->sql = sql;
    listing->item = item;
    start_listing(listing, query);
}

void service_list_sweeps(struct service *service, const struct form *query, struct caller caller)
{
    list_all(service, SWEEP_SELECT "WHERE " PAGE, sweep_item, query, caller);
}

void service_list_datasets(struct service *service, const struct form *query, struct caller caller)
{
    list_all(service, "SELECT number, resource FROM datasets WHERE " PAGE, dataset_item, query,
             caller);
}

void service_list_aliases(struct service *service, const struct form *query, struct caller caller)
{
    list_all(service, "SELECT number, name, job, updated_at FROM aliases WHERE " PAGE, alias_item,
             query, caller);
}

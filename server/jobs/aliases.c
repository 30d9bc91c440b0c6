#include "server/jobs/aliases.h"

#include "api/alias.h"
#include "server/jobs/call.h"
#include "server/jobs/record.h"
#include "server/jobs/state.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

struct alias {
    char name[ALIAS_SIZE]; /* first, so that aliases compare as strings */
    char job[ID_SIZE];     /* empty until the first write of this name is committed */
    double updated_at;
    unsigned writes; /* under way, and each needs this entry to be there when it is done */
};

static int compare_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

static struct alias *find(const struct aliases *aliases, const char *name)
{
    struct alias *const *found = tfind(name, &aliases->by_name, compare_names);
    return found ? *found : NULL;
}

static struct alias *find_or_add(struct aliases *aliases, const char *name)
{
    struct alias *alias = find(aliases, name);
    if (alias)
        return alias;
    alias = calloc(1, sizeof *alias);
    if (!alias)
        return NULL;
    text_format(alias->name, sizeof alias->name, "%s", name);
    if (tsearch(alias, &aliases->by_name, compare_names))
        return alias;
    free(alias);
    return NULL;
}

void aliases_restore(struct aliases *aliases, struct db *db)
{
    sqlite3_stmt *row = db_run(db, "SELECT name, job, updated_at FROM aliases", NULL, 0);
    for (; row; row = db_next(db, row)) {
        struct alias *alias = find_or_add(aliases, row_text(row, 0));
        if (!alias) {
            db_no_memory(db);
            return;
        }
        text_format(alias->job, sizeof alias->job, "%s", row_text(row, 1));
        alias->updated_at = (double)row_integer(row, 2);
    }
}

void aliases_free(struct aliases *aliases)
{
    tdestroy(aliases->by_name, free);
    aliases->by_name = NULL;
}

void aliases_refuse_if_named(struct db *db, const char *job)
{
    sqlite3_stmt *row = DB_RUN(db, "SELECT name FROM aliases WHERE job = ?1", sql_text(job));
    if (row)
        db_refuse(db, ERR_WRONG_STATE, NULL,
                  "job %s has the alias \"%s\"; delete that, or point it at another job, first",
                  job, row_text(row, 0));
}

const char *service_job_id(const struct service *service, const char *name)
{
    const struct alias *alias = find(&service->aliases, name);
    return alias && alias->job[0] ? alias->job : name;
}

static void refuse_unknown_alias(const char *name, struct caller caller)
{
    struct error err;
    error_set(&err, ERR_NOT_FOUND, NULL, "there is no alias \"%s\"; GET /v1/aliases lists them",
              name);
    answer_error(caller, &err);
}

void service_get_alias(struct service *service, const char *name, struct caller caller)
{
    const struct alias *alias = find(&service->aliases, name);
    if (!alias || !alias->job[0]) {
        refuse_unknown_alias(name, caller);
        return;
    }
    struct bytes json = {0};
    struct error err;
    if (json_to_text(alias_json(alias->name, alias->job, alias->updated_at), &json, &err))
        answer_error(caller, &err);
    else
        caller.done(caller.context, &(struct answer){.json = &json});
    bytes_free(&json);
}

struct change {
    struct call call; /* its id is the job, or empty to delete the alias */
    struct alias *alias;
    uint64_t at;
};

static void check_job(struct db *db, const char *id)
{
    sqlite3_stmt *row = DB_RUN(db, "SELECT status FROM jobs WHERE id = ?1", sql_text(id));
    if (!row)
        db_refuse(db, ERR_UNKNOWN_NAME, "job", "there is no job \"%s\"; GET /v1/jobs lists them",
                  id);
    else if (strcmp(row_text(row, 0), job_status_names[JOB_SUCCEEDED]) != 0)
        db_refuse(db, ERR_WRONG_STATE, "job",
                  "only a job that has succeeded can have an alias, and the status of %s is %s", id,
                  row_text(row, 0));
}

static void write_alias(void *errand, struct db *db)
{
    const struct change *change = errand;
    struct sql_value name = sql_text(change->alias->name);
    check_job(db, change->call.id);
    DB_RUN(db, "INSERT OR REPLACE INTO aliases VALUES (NULL, ?1, ?2, ?3)", name,
           sql_text(change->call.id), sql_integer(change->at));
    if (DB_RUN(db, "SELECT 1 WHERE (SELECT count(*) FROM aliases) > ?1", sql_integer(MAX_ALIASES)))
        db_refuse(db, ERR_TOO_MANY, NULL, "there are %d aliases, which is the limit; delete some",
                  MAX_ALIASES);
}

static void delete_alias(void *errand, struct db *db)
{
    const struct change *change = errand;
    DB_RUN(db, "DELETE FROM aliases WHERE name = ?1", sql_text(change->alias->name));
}

static void changed(void *errand)
{
    struct change *change = errand;
    struct call *call = &change->call;
    struct alias *alias = change->alias;
    if (!call->errand.error.code) {
        text_format(alias->job, sizeof alias->job, "%s", call->id);
        alias->updated_at = (double)change->at;
        if (alias->job[0])
            json_to_text(alias_json(alias->name, alias->job, alias->updated_at), &call->json,
                         &call->errand.error);
    }
    if (--alias->writes == 0 && !alias->job[0]) {
        tdelete(alias, &call->service->aliases.by_name, compare_names);
        free(alias);
    }
    call_done(call);
}

static void start_change(struct service *service, const char *name, const char *job,
                         errand_query *query, struct caller caller)
{
    struct change *change = call_create(sizeof *change, service, job, caller);
    if (!change)
        return;
    change->alias = find_or_add(&service->aliases, name);
    if (!change->alias) {
        error_no_memory(&change->call.errand.error);
        call_done(change);
        return;
    }
    change->alias->writes++;
    change->at = (uint64_t)unix_now();
    store_write(service->store, &change->call.errand, query, changed);
}

void service_put_alias(struct service *service, const char *name, const char *job,
                       struct caller caller)
{
    struct error err;
    if (alias_check_name(name, &err))
        answer_error(caller, &err);
    else
        start_change(service, name, service_job_id(service, job), write_alias, caller);
}

void service_delete_alias(struct service *service, const char *name, struct caller caller)
{
    if (service_job_id(service, name) == name)
        refuse_unknown_alias(name, caller);
    else
        start_change(service, name, "", delete_alias, caller);
}

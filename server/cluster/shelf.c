#include "server/cluster/shelf.h"

#include "server/jobs/call.h"
#include "server/jobs/datasets.h"
#include "server/jobs/state.h"

#include <stdlib.h>
#include <string.h>

/* Far more than are between a claim and their download at any time. */
enum { MAX_SHELVED = 4096 };

struct shelved {
    struct errand errand;
    struct shelf *shelf;
    TAILQ_ENTRY(shelved) link;
    struct file_name name;
    struct digest digest;
    bool hashing;
};

/* A grant on its way out. The job may end meanwhile, so it borrows nothing of it. */
struct packing {
    struct call call;
    struct shelf *shelf;
    TAILQ_ENTRY(packing) link;
    struct fence fence;
    json_t *terms;
    char dataset[ASKED_ID_SIZE], validation[ASKED_ID_SIZE];

    struct file_name files[INPUT_COUNT];
    uint8_t validation_sum[DIGEST_SIZE];
    struct bytes validation_options;
};

void shelf_init(struct shelf *shelf)
{
    TAILQ_INIT(&shelf->files);
    TAILQ_INIT(&shelf->waiting);
}

static void unshelve(struct shelved *file)
{
    TAILQ_REMOVE(&file->shelf->files, file, link);
    file->shelf->n_files--;
    free(file);
}

void shelf_clear(struct shelf *shelf)
{
    for (struct shelved *file = TAILQ_FIRST(&shelf->files), *next; file; file = next) {
        next = TAILQ_NEXT(file, link);
        unshelve(file);
    }
}

static void send_off(struct packing *packing)
{
    json_decref(packing->terms);
    bytes_free(&packing->validation_options);
    call_done(&packing->call);
}

/* The worker is told only that there is nothing to claim. */
static void give_up(struct packing *packing, const struct error *reason)
{
    packing->shelf->unusable(packing->call.service, &packing->fence, reason);
    error_set(&packing->call.errand.error, ERR_NOT_FOUND, NULL, "job %s cannot run",
              packing->fence.offer.job);
    send_off(packing);
}

static void take_hash(void *errand, struct error *err)
{
    struct shelved *file = errand;
    digest_of_file(&file->shelf->service->directory->files, &file->name, &file->digest, err);
}

static void hashed(void *errand);

/* NULL if there is no room. */
static struct shelved *shelve(struct shelf *shelf, const struct file_name *name)
{
    struct shelved *file = TAILQ_FIRST(&shelf->files);
    while (file && strcmp(file->name.text, name->text) != 0)
        file = TAILQ_NEXT(file, link);
    if (file) {
        TAILQ_REMOVE(&shelf->files, file, link);
    } else if ((file = malloc(sizeof *file))) {
        *file = (struct shelved){.shelf = shelf, .name = *name, .hashing = true};
        shelf->n_files++;
        errand_on_pool(shelf->service->loop, &file->errand, take_hash, hashed);
    } else {
        return NULL;
    }
    TAILQ_INSERT_HEAD(&shelf->files, file, link);
    struct shelved *oldest = TAILQ_LAST(&shelf->files, shelved_files);
    if (shelf->n_files > MAX_SHELVED && !oldest->hashing && oldest != file)
        unshelve(oldest);
    return file;
}

static enum error_code check_validation(const struct packing *packing, const struct digest *found,
                                        struct error *err)
{
    uint8_t sum[DIGEST_SIZE];
    if (!packing->validation[0] ||
        (digest_to_bytes(found, sum) && memcmp(sum, packing->validation_sum, sizeof sum) == 0))
        return ERR_NONE;
    return error_set(err, ERR_DAMAGED, "validation.dataset",
                     "the stored source of dataset %s is damaged; delete it and upload it again",
                     packing->validation);
}

static void pack(struct packing *packing)
{
    struct digest digests[INPUT_COUNT] = {0};
    struct error err = {0};
    bool waits = false;
    for (enum input_role role = 0; role < INPUT_COUNT; role++) {
        if (!packing->files[role].text[0])
            continue;
        const struct shelved *file = shelve(packing->shelf, &packing->files[role]);
        if (!file)
            error_no_memory(&err);
        else if (file->hashing)
            waits = true;
        else if (!file->errand.error.code)
            digests[role] = file->digest;
        else if (role < INPUT_CHECKPOINT)
            err = file->errand.error;
    }
    if (waits && !err.code) {
        TAILQ_INSERT_TAIL(&packing->shelf->waiting, packing, link);
    } else if (err.code || check_validation(packing, &digests[INPUT_VALIDATION], &err)) {
        give_up(packing, &err);
    } else {
        json_t *inputs = grant_inputs_json(digests, packing->validation_options.data);
        json_to_text(json_with_members(json_incref(packing->terms), inputs), &packing->call.json,
                     &packing->call.errand.error);
        send_off(packing);
    }
}

static bool needs(const struct packing *packing, const struct shelved *file)
{
    for (enum input_role role = 0; role < INPUT_COUNT; role++)
        if (strcmp(packing->files[role].text, file->name.text) == 0)
            return true;
    return false;
}

/* A file that could not be read is not remembered, for the cause may pass. */
static void hashed(void *errand)
{
    struct shelved *file = errand;
    struct shelf *shelf = file->shelf;
    file->hashing = false;
    TAILQ_REMOVE(&shelf->files, file, link);
    TAILQ_INSERT_HEAD(&shelf->files, file, link);
    struct packings ready = TAILQ_HEAD_INITIALIZER(ready);
    for (struct packing *packing = TAILQ_FIRST(&shelf->waiting), *next; packing; packing = next) {
        next = TAILQ_NEXT(packing, link);
        if (!needs(packing, file))
            continue;
        TAILQ_REMOVE(&shelf->waiting, packing, link);
        TAILQ_INSERT_TAIL(&ready, packing, link);
        for (enum input_role role = INPUT_CHECKPOINT; role < INPUT_COUNT; role++)
            if (file->errand.error.code && strcmp(packing->files[role].text, file->name.text) == 0)
                packing->files[role] = (struct file_name){0};
    }
    for (struct packing *packing = TAILQ_FIRST(&ready), *next; packing; packing = next) {
        next = TAILQ_NEXT(packing, link);
        pack(packing);
    }
    if (file->errand.error.code)
        unshelve(file);
}

static void locate(void *errand, struct db *db)
{
    struct packing *packing = errand;
    packing->files[INPUT_TABLE] = table_cache.locate(db, packing->dataset);
    if (!packing->validation[0])
        return;
    sqlite3_stmt *row = dataset_find(
        db, "SELECT source_file, options, digest FROM datasets WHERE id = ?1", packing->validation);
    if (!row)
        return;
    packing->files[INPUT_VALIDATION] = row_file(row, 0);
    bytes_printf(&packing->validation_options, "%s", row_text(row, 1));
    struct bytes_reader sum = row_blob(row, 2);
    bytes_get(&sum, packing->validation_sum, DIGEST_SIZE);
    if (packing->validation_options.failed)
        db_no_memory(db);
}

static void located(void *errand)
{
    struct packing *packing = errand;
    struct error err = packing->call.errand.error;
    if (err.code)
        give_up(packing, &err);
    else
        pack(packing);
}

void shelf_grant(struct shelf *shelf, const struct record *record, const struct grant *grant,
                 struct caller caller)
{
    struct packing *packing = call_create(sizeof *packing, shelf->service, record->id, caller);
    if (!packing)
        return;
    const struct job_request *request = &record->request;
    packing->shelf = shelf;
    packing->fence = grant->directive.fence;
    packing->terms = grant_terms_json(grant);
    text_format(packing->dataset, sizeof packing->dataset, "%s", request->dataset);
    if (request->validation_dataset)
        text_format(packing->validation, sizeof packing->validation, "%s",
                    request->validation_dataset);
    packing->files[INPUT_FROM] = record->from_file;
    packing->files[INPUT_CHECKPOINT] = record->checkpoint.name;
    packing->files[INPUT_FALLBACK] = record->fallback.name;
    store_read(shelf->service->store, &packing->call.errand, locate, located);
}

enum error_code shelf_find(const struct shelf *shelf, const char *hash, char path[PATH_MAX],
                           struct error *err)
{
    const struct shelved *file = TAILQ_FIRST(&shelf->files);
    while (file && (file->hashing || strcmp(file->digest.text, hash) != 0))
        file = TAILQ_NEXT(file, link);
    if (!file)
        return error_set(err, ERR_NOT_FOUND, NULL,
                         "no claim has named a file with this hash; claim the job again");
    file_path(&shelf->service->directory->files, &file->name, path);
    return ERR_NONE;
}

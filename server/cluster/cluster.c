#include "server/cluster/state.h"

#include <stdlib.h>

/* A job that finds no room for a posting runs here, if it can. */
static bool take(struct elsewhere *elsewhere, struct job *job)
{
    struct cluster *cluster = (struct cluster *)elsewhere;
    if (!job->posting) {
        job->posting = malloc(sizeof *job->posting);
        if (!job->posting)
            return false;
        *job->posting = (struct posting){.cluster = cluster, .job = job};
        TAILQ_INIT(&job->posting->inbox);
        TAILQ_INSERT_TAIL(&cluster->postings, job->posting, link);
    }
    if (job->posting->state == POSTING_HOME)
        return false;
    posting_set_state(job->posting, POSTING_WAITING);
    return true;
}

static void forget(struct job *job)
{
    struct posting *posting = job->posting;
    attempt_clear(posting);
    TAILQ_REMOVE(&posting->cluster->postings, posting, link);
    placement_soon(posting->cluster);
    free(posting);
}

enum error_code cluster_create(uv_loop_t *loop, const struct flags *flags, struct cluster **cluster,
                               struct error *err)
{
    *cluster = NULL;
    if (!flags->nats)
        return ERR_NONE;
    struct cluster *made = malloc(sizeof *made);
    if (!made)
        return error_no_memory(err);
    *made = (struct cluster){.elsewhere = {take, attempt_collect, attempt_steer, forget},
                             .shelf.unusable = attempt_fail,
                             .welcome.lease = flags->lease};
    TAILQ_INIT(&made->postings);
    TAILQ_INIT(&made->members);
    shelf_init(&made->shelf);
    struct relay_listener listener = {roster_update, attempt_hear, made};
    if (relay_create(loop, flags, listener, &made->relay, err)) {
        free(made);
        return err->code;
    }
    (void)uv_timer_init(loop, &made->timer);
    made->timer.data = made;
    uv_unref((uv_handle_t *)&made->timer);
    *cluster = made;
    return ERR_NONE;
}

struct elsewhere *cluster_elsewhere(struct cluster *cluster)
{
    return cluster ? &cluster->elsewhere : NULL;
}

/* The streams are named after the data directory, so that many daemons can share one NATS. */
enum error_code cluster_start(struct cluster *cluster, struct service *service, struct error *err)
{
    if (!cluster)
        return ERR_NONE;
    cluster->service = cluster->shelf.service = service;
    struct bytes seed = {0};
    bytes_put_string(&seed, "cluster");
    bytes_put(&seed, service_secret(service), SECRET_SIZE);
    enum error_code code = id_of_content(cluster->welcome.cluster, &seed, err);
    bytes_free(&seed);
    return code ? code : relay_start(cluster->relay, cluster->welcome.cluster, err);
}

static void free_cluster(uv_handle_t *timer)
{
    free(timer->data);
}

void cluster_close(struct cluster *cluster)
{
    if (!cluster)
        return;
    relay_close(cluster->relay);
    roster_clear(cluster);
    shelf_clear(&cluster->shelf);
    uv_close((uv_handle_t *)&cluster->timer, free_cluster);
}

json_t *cluster_greet(struct cluster *cluster, const struct worker_info *worker)
{
    attempts_pardon(cluster, worker->id);
    return welcome_json(&cluster->welcome);
}

enum error_code cluster_find_file(const struct cluster *cluster, const char *hash,
                                  char path[PATH_MAX], struct error *err)
{
    return shelf_find(&cluster->shelf, hash, path, err);
}

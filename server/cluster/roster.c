/* The workers, as JetStream knows them, and what is shown of them. */
#include "server/cluster/state.h"

#include "api/prometheus.h"
#include "server/log.h"

#include <stdlib.h>
#include <string.h>

struct member *roster_admit(struct cluster *cluster, const struct worker_info *info)
{
    struct member *member = TAILQ_FIRST(&cluster->members);
    while (member && strcmp(member->info.id, info->id) != 0)
        member = TAILQ_NEXT(member, link);
    if (member || !(member = malloc(sizeof *member)))
        return member;
    *member = (struct member){.info = *info,
                              .joined_at = unix_now(),
                              .trusted_to = clock_seconds() + cluster->welcome.lease};
    TAILQ_INSERT_TAIL(&cluster->members, member, link);
    log_info("worker %s has joined, threads: %u, kernels: %s", info->id, info->threads,
             info->kernels);
    return member;
}

static uint64_t bytes_beside(const struct posting *posting, const struct posting *others)
{
    const struct job_request *request = &posting->job->record.request;
    while (others && !share_is_possible(request, &others->job->record.request))
        others = LIST_NEXT(others, member_link);
    return admission_bytes(&request->config, !others);
}

bool roster_has_memory(const struct member *member, const struct posting *posting)
{
    uint64_t bytes =
        posting->member == member ? 0 : bytes_beside(posting, LIST_FIRST(&member->postings));
    for (const struct posting *other = LIST_FIRST(&member->postings); other;
         other = LIST_NEXT(other, member_link))
        bytes += bytes_beside(other, LIST_NEXT(other, member_link));
    return bytes <= member->info.memory;
}

static void remove_member(struct cluster *cluster, struct member *member)
{
    log_info("worker %s has left", member->info.id);
    for (struct posting *posting; (posting = LIST_FIRST(&member->postings));) {
        attempt_lose(posting);
        job_advance(posting->job);
    }
    TAILQ_REMOVE(&cluster->members, member, link);
    free(member);
}

/* JetStream has lost these, as it does along with its disk. */
static void repeat_lost_offers(struct cluster *cluster, const struct survey *survey)
{
    if (survey->undelivered || !survey->drained)
        return;
    for (struct posting *posting = TAILQ_FIRST(&cluster->postings); posting;
         posting = TAILQ_NEXT(posting, link))
        if (posting->state == POSTING_OFFERED &&
            survey->began_at - posting->since > 2 * cluster->welcome.lease)
            attempt_offer(posting);
}

void roster_update(void *context, const struct survey *survey)
{
    struct cluster *cluster = context;
    cluster->connected = survey->connected;
    placement_soon(cluster);
    if (!survey->connected)
        return;
    for (size_t i = 0; i < survey->n_workers; i++) {
        struct member *member = roster_admit(cluster, &survey->workers[i]);
        if (member)
            member->trusted_to = survey->began_at;
    }
    for (struct member *member = TAILQ_FIRST(&cluster->members), *next; member; member = next) {
        next = TAILQ_NEXT(member, link);
        if (member->trusted_to < survey->began_at)
            remove_member(cluster, member);
    }
    repeat_lost_offers(cluster, survey);
}

void roster_clear(struct cluster *cluster)
{
    for (struct member *member = TAILQ_FIRST(&cluster->members), *next; member; member = next) {
        next = TAILQ_NEXT(member, link);
        free(member);
    }
    TAILQ_INIT(&cluster->members);
}

static size_t count_waiting(const struct cluster *cluster)
{
    size_t count = 0;
    for (const struct posting *posting = TAILQ_FIRST(&cluster->postings); posting;
         posting = TAILQ_NEXT(posting, link))
        count += posting_is_queued(posting);
    return count;
}

static json_t *jobs_json(const struct member *member)
{
    json_t *jobs = json_array();
    for (const struct posting *posting = LIST_FIRST(&member->postings); posting;
         posting = LIST_NEXT(posting, member_link))
        jobs = json_with_item(jobs, json_string(posting->job->record.id));
    return jobs;
}

json_t *cluster_workers_json(struct cluster *cluster)
{
    json_t *workers = json_array();
    for (const struct member *member = cluster ? TAILQ_FIRST(&cluster->members) : NULL; member;
         member = TAILQ_NEXT(member, link)) {
        const struct worker_info *info = &member->info;
        workers = json_with_item(
            workers, json_pack("{ss ss si sI ss ss so so}", "id", info->id, "host", info->host,
                               "threads", (int)info->threads, "memory", (json_int_t)info->memory,
                               "kernels", info->kernels, "version", info->version, "jobs",
                               jobs_json(member), "joined_at", json_time(member->joined_at)));
    }
    const char *nats = !cluster ? "off" : cluster->connected ? "connected" : "disconnected";
    return json_with_members(page_json(workers, NULL),
                             json_pack("{ss sI}", "nats", nats, "waiting",
                                       (json_int_t)(cluster ? count_waiting(cluster) : 0)));
}

static void write_members(const struct cluster *cluster, struct bytes *out)
{
    size_t count = 0;
    struct series threads =
        series_gauge(out, "descentd_worker_threads", "Threads that a worker trains on.");
    for (const struct member *member = TAILQ_FIRST(&cluster->members); member;
         member = TAILQ_NEXT(member, link)) {
        series_put(threads, LABELS("worker", member->info.id), member->info.threads);
        count++;
    }
    struct series jobs = series_gauge(out, "descentd_worker_jobs", "Jobs that a worker has.");
    for (const struct member *member = TAILQ_FIRST(&cluster->members); member;
         member = TAILQ_NEXT(member, link)) {
        json_t *ids = jobs_json(member);
        series_put(jobs, LABELS("worker", member->info.id), (double)json_array_size(ids));
        json_decref(ids);
    }
    series_put(series_gauge(out, "descentd_workers", "Workers that JetStream knows of."), NULL,
               (double)count);
}

void cluster_write_series(struct cluster *cluster, struct bytes *out)
{
    if (!cluster)
        return;
    write_members(cluster, out);
    series_put(series_gauge(out, "descentd_nats_connected", "1 while JetStream answers."), NULL,
               cluster->connected);
    series_put(series_gauge(out, "descentd_worker_queue_jobs", "Jobs that wait for a worker."),
               NULL, (double)count_waiting(cluster));
    series_put(series_counter(out, "descentd_worker_claims_total", "Jobs given to a worker."), NULL,
               (double)cluster->counts.claims);
    series_put(series_counter(out, "descentd_worker_losses_total", "Claims whose worker was lost."),
               NULL, (double)cluster->counts.lost);
    series_put(series_counter(out, "descentd_worker_fenced_total",
                              "Bulletins refused because their attempt was over."),
               NULL, (double)cluster->counts.fenced);
    struct series bulletins =
        series_counter(out, "descentd_worker_bulletins_total", "Bulletins that workers have sent.");
    series_put(bulletins, LABELS("via", "nats"), (double)cluster->counts.by_nats);
    series_put(bulletins, LABELS("via", "http"), (double)cluster->counts.by_http);
}

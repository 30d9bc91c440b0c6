#include "server/jobs/admission.h"

#include "api/quantity.h"
#include "server/jobs/job.h"

#include <stdlib.h>

/* Features, which count once for all the jobs that share them. */
struct commons {
    LIST_ENTRY(commons) link;
    TAILQ_HEAD(reservation_list, reservation) members;
    uint64_t bytes;
    size_t holders;
    bool planned;
};

/* Besides the trainer's own: the model that predicts meanwhile, and its file on the way out. */
static uint64_t own_bytes(const struct train_config *config)
{
    return config->outline.trainer_bytes + 2 * config->outline.model_bytes;
}

static uint64_t bytes_alone(const struct train_config *config)
{
    return own_bytes(config) + config->outline.features_bytes;
}

static uint64_t bytes_of(const struct job *job, bool features_are_there)
{
    return own_bytes(&job->record.request.config) +
           (features_are_there ? 0 : job->reservation.commons->bytes);
}

static uint64_t limit_of(const struct service *service)
{
    return service->limits.memory ? service->limits.memory : UINT64_MAX;
}

enum error_code admission_check(const struct service *service, const struct train_config *config,
                                struct error *err)
{
    /* Without threads of its own, it is the workers' memory that counts. */
    if (!service->limits.threads || bytes_alone(config) <= limit_of(service))
        return ERR_NONE;
    bool by_rows = config->outline.features_bytes > own_bytes(config);
    return error_set(err, ERR_OUT_OF_RANGE, by_rows ? "dataset" : "model",
                     "the job needs about %s of memory and the limit is %s; use %s, or start "
                     "descentd with a higher --memory",
                     size_text(bytes_alone(config)).text, size_text(limit_of(service)).text,
                     by_rows ? "fewer rows or columns" : "narrower layers or fewer folds");
}

uint64_t admission_bytes(const struct train_config *config, bool with_features)
{
    return with_features ? bytes_alone(config) : own_bytes(config);
}

bool admission_has_room(const struct job *job)
{
    return bytes_alone(&job->record.request.config) <=
           limit_of(job->service) - job->service->admission.held;
}

static void plan(struct service *service)
{
    for (struct commons *each = LIST_FIRST(&service->admission.commons); each;
         each = LIST_NEXT(each, link))
        each->planned = false;
    uint64_t left = limit_of(service);
    for (struct job *job = TAILQ_FIRST(&service->jobs); job; job = TAILQ_NEXT(job, link)) {
        struct reservation *reservation = &job->reservation;
        if (!reservation->commons)
            continue;
        uint64_t bytes = bytes_of(job, reservation->commons->planned);
        reservation->due = bytes <= left;
        left -= reservation->due ? bytes : 0;
        reservation->commons->planned |= reservation->due;
    }
}

static void review(uv_timer_t *timer)
{
    struct service *service = timer->data;
    plan(service);
    for (struct job *job = TAILQ_FIRST(&service->jobs); job; job = TAILQ_NEXT(job, link))
        if (job->reservation.due != job->reservation.held)
            job_advance(job);
}

/* On the loop's next turn, so that no job is advanced from inside another's step. */
static void review_soon(struct service *service)
{
    if (!service->stopping)
        uv_timer_start(&service->admission.review, review, 0, 0);
}

void admission_init(struct service *service)
{
    uv_timer_init(service->loop, &service->admission.review);
    service->admission.review.data = service;
}

void admission_close(struct service *service)
{
    uv_close((uv_handle_t *)&service->admission.review, NULL);
}

static struct commons *commons_for(struct admission *admission, const struct job_request *request)
{
    struct commons *commons = LIST_FIRST(&admission->commons);
    for (; commons; commons = LIST_NEXT(commons, link))
        if (share_is_possible(&JOB_OF(TAILQ_FIRST(&commons->members), reservation)->record.request,
                              request))
            return commons;
    commons = calloc(1, sizeof *commons);
    if (!commons)
        return NULL;
    commons->bytes = request->config.outline.features_bytes;
    TAILQ_INIT(&commons->members);
    LIST_INSERT_HEAD(&admission->commons, commons, link);
    return commons;
}

static bool ask(struct job *job)
{
    struct reservation *reservation = &job->reservation;
    reservation->commons = commons_for(&job->service->admission, &job->record.request);
    if (!reservation->commons) {
        journal_retry_later(job);
        return false;
    }
    TAILQ_INSERT_TAIL(&reservation->commons->members, reservation, link);
    plan(job->service);
    review_soon(job->service);
    return true;
}

static void give_back(struct job *job)
{
    struct reservation *reservation = &job->reservation;
    if (!reservation->held)
        return;
    reservation->held = false;
    job->service->admission.held -= bytes_of(job, --reservation->commons->holders);
    review_soon(job->service);
}

static void tell_of_wait(struct job *job)
{
    uint64_t bytes = bytes_alone(&job->record.request.config), limit = limit_of(job->service);
    job->reservation.told = true;
    job_notify(
        job, "waiting_for_memory", "The job needs about %s, and --memory is %s. It waits %s.",
        size_text(bytes).text, size_text(limit).text,
        bytes > limit ? "until descentd is started with more" : "until older jobs leave room");
}

bool admission_enter(struct job *job)
{
    struct reservation *reservation = &job->reservation;
    struct admission *admission = &job->service->admission;
    give_back(job);
    if (!reservation->commons && !ask(job))
        return false;
    uint64_t bytes = bytes_of(job, reservation->commons->holders);
    reservation->held = reservation->due && bytes <= limit_of(job->service) - admission->held;
    if (reservation->held) {
        admission->held += bytes;
        reservation->commons->holders++;
    } else if (!reservation->due && !reservation->told) {
        tell_of_wait(job);
    }
    return reservation->held;
}

bool admission_is_revoked(const struct job *job)
{
    return !job->reservation.due;
}

void admission_leave(struct job *job)
{
    struct commons *commons = job->reservation.commons;
    if (!commons)
        return;
    give_back(job);
    TAILQ_REMOVE(&commons->members, &job->reservation, link);
    job->reservation = (struct reservation){0};
    if (TAILQ_EMPTY(&commons->members)) {
        LIST_REMOVE(commons, link);
        free(commons);
    }
    review_soon(job->service);
}

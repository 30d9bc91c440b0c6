#include "server/cluster/mailbox.h"

#include <math.h>

static void deliver(uv_async_t *bell)
{
    struct mailbox *mailbox = bell->data;
    pthread_mutex_lock(&mailbox->lock);
    struct errand *errand = STAILQ_FIRST(&mailbox->posted);
    STAILQ_INIT(&mailbox->posted);
    pthread_mutex_unlock(&mailbox->lock);
    for (struct errand *next; errand; errand = next) {
        next = STAILQ_NEXT(errand, link);
        errand->done(errand);
    }
}

enum error_code mailbox_open(struct mailbox *mailbox, uv_loop_t *loop, struct error *err)
{
    int status = uv_async_init(loop, &mailbox->bell, deliver);
    if (status < 0)
        return error_system(err, -status, "setting up the event loop");
    mailbox->bell.data = mailbox;
    uv_unref((uv_handle_t *)&mailbox->bell);
    mailbox->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    STAILQ_INIT(&mailbox->posted);
    return ERR_NONE;
}

void mailbox_post(struct mailbox *mailbox, struct errand *errand, errand_done *done)
{
    errand->done = done;
    pthread_mutex_lock(&mailbox->lock);
    STAILQ_INSERT_TAIL(&mailbox->posted, errand, link);
    pthread_mutex_unlock(&mailbox->lock);
    (void)uv_async_send(&mailbox->bell);
}

void mailbox_close(struct mailbox *mailbox, uv_close_cb closed)
{
    deliver(&mailbox->bell);
    uv_close((uv_handle_t *)&mailbox->bell, closed);
}

void wait_for_change(pthread_cond_t *changed, pthread_mutex_t *lock, double seconds)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    double whole, part = modf(fmax(seconds, 0) + (double)until.tv_nsec * 1e-9, &whole);
    until.tv_sec += (time_t)whole;
    until.tv_nsec = (long)(part * 1e9);
    (void)pthread_cond_clockwait(changed, lock, CLOCK_MONOTONIC, &until);
}

#include "server/cluster/worker/leases.h"

enum { DEFERRAL_MILLISECONDS = 300 };

void lease_begin(struct leases *leases, struct lease *lease, natsMsg *message)
{
    lease->message = message;
    pthread_mutex_lock(&leases->lock);
    LIST_INSERT_HEAD(&leases->held, lease, link);
    pthread_mutex_unlock(&leases->lock);
}

/* If the word is lost, the offer is delivered again and the daemon refuses the claim. */
void lease_end(struct leases *leases, struct lease *lease, enum lease_end end)
{
    pthread_mutex_lock(&leases->lock);
    LIST_REMOVE(lease, link);
    pthread_mutex_unlock(&leases->lock);
    if (end == LEASE_SPENT)
        (void)natsMsg_Ack(lease->message, NULL);
    else if (end == LEASE_RETURNED)
        (void)natsMsg_Nak(lease->message, NULL);
    else if (end == LEASE_DEFERRED)
        (void)natsMsg_NakWithDelay(lease->message, DEFERRAL_MILLISECONDS, NULL);
    natsMsg_Destroy(lease->message);
}

void leases_renew(struct leases *leases)
{
    pthread_mutex_lock(&leases->lock);
    for (struct lease *lease = LIST_FIRST(&leases->held); lease; lease = LIST_NEXT(lease, link))
        (void)natsMsg_InProgress(lease->message, NULL);
    pthread_mutex_unlock(&leases->lock);
}

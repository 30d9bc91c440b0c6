/* A look at the work queue of the one daemon that uses a NATS server. */
#ifndef TESTS_SUPPORT_NATS_QUEUE_H
#define TESTS_SUPPORT_NATS_QUEUE_H

#include <stddef.h>

struct queue {
    const char *leader;     /* the server's name; NULL unless it is in a cluster */
    const char *last_offer; /* NULL if it is empty, or does not exist yet */
    size_t replicas;
};

struct queue queue_inspect(const char *url);
void queue_empty(const char *url);

#endif

/* The listening socket. */
#ifndef DESCENTD_HTTP_LISTENER_H
#define DESCENTD_HTTP_LISTENER_H

#include "core/descent.h"

struct listener {
    int socket;
    bool loopback;
    char address[96]; /* of the address that was bound */
};

enum error_code listener_open(const char *host, uint16_t port, struct listener *listener,
                              struct error *err);

#endif

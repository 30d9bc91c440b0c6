/* Who may ask for what. Pure decisions, made before a request's body is read. */
#ifndef DESCENTD_HTTP_ACCESS_H
#define DESCENTD_HTTP_ACCESS_H

#include "server/flags.h"
#include "server/http/ticket.h"

#include <sys/socket.h>

enum audience {
    AUDIENCE_TOKEN,  /* holders of the token */
    AUDIENCE_TICKET, /* also holders of a ticket */
    AUDIENCE_ANYONE,
};

struct access {
    const char *token; /* NULL: only programs on this machine are served */
    struct ticket_key ticket_key;
    const char (*origins)[MAX_ORIGIN_SIZE];
    size_t n_origins;
    bool https;
};

/* What a request says of itself. Absent values are NULL. */
struct claims {
    const char *host, *origin, *authorization, *ticket;
    bool proxied, preflight;
};

/* On success `scope` says which jobs the caller may watch. `now` is in Unix seconds. */
enum error_code access_check(const struct access *access, const struct claims *claims,
                             enum audience audience, int64_t now, struct scope *scope,
                             struct error *err);

/* Whether pages of `origin`, which may be NULL, may read our answers. */
bool access_shares_with(const struct access *access, const char *origin);

bool header_betrays_proxy(const char *name);
bool address_is_loopback(const struct sockaddr *address);

#endif

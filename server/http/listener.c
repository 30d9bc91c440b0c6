#include "server/http/listener.h"

#include "server/http/access.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <string.h>
#include <unistd.h>

static bool describe(struct listener *listener)
{
    struct sockaddr_storage bound = {0};
    struct sockaddr *address = (struct sockaddr *)&bound;
    socklen_t size = sizeof bound;
    char host[64];
    char port[8];
    if (getsockname(listener->socket, address, &size) ||
        getnameinfo(address, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV))
        return false;
    bool bracketed = address->sa_family == AF_INET6;
    text_format(listener->address, sizeof listener->address, "%s%s%s:%s", bracketed ? "[" : "",
                host, bracketed ? "]" : "", port);
    listener->loopback = address_is_loopback(address);
    return true;
}

/* Returns an errno value. */
static int listen_at(const struct addrinfo *address, struct listener *listener)
{
    listener->socket = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener->socket < 0)
        return errno;
    int on = 1;
    if (!setsockopt(listener->socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) &&
        !bind(listener->socket, address->ai_addr, address->ai_addrlen) &&
        !listen(listener->socket, SOMAXCONN) && describe(listener))
        return 0;
    int number = errno;
    (void)close(listener->socket);
    return number;
}

enum error_code listener_open(const char *host, uint16_t port, struct listener *listener,
                              struct error *err)
{
    char service[8];
    text_format(service, sizeof service, "%u", port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *addresses;
    int status = getaddrinfo(host, service, &hints, &addresses);
    if (status)
        return error_set(err, ERR_INVALID, "--listen", "cannot listen on \"%s\": %s", host,
                         gai_strerror(status));

    /* A busy port ends the search: on the name's other address, clients could miss us. */
    int number = EADDRNOTAVAIL;
    for (const struct addrinfo *at = addresses; at && number && number != EADDRINUSE;
         at = at->ai_next)
        number = listen_at(at, listener);
    freeaddrinfo(addresses);
    if (number)
        return error_set(err, ERR_IO, "--listen",
                         "cannot listen on %s port %u: %s; choose another with --listen", host,
                         port, strerror(number));
    return ERR_NONE;
}

#include "server/http/access.h"

#include <arpa/inet.h>
#include <gnutls/gnutls.h>
#include <string.h>
#include <strings.h>

#define SET_A_TOKEN "start descentd with --token or --token-file"

static bool starts_with(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

bool header_betrays_proxy(const char *name)
{
    return strcasecmp(name, "Forwarded") == 0 || starts_with(name, "X-Forwarded-");
}

static bool in_loopback_net(struct in_addr address)
{
    return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

bool address_is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET)
        return in_loopback_net(((const struct sockaddr_in *)address)->sin_addr);
    return address->sa_family == AF_INET6 &&
           IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
}

/* Any other name could be pointed at 127.0.0.1 by whoever runs its DNS. */
static bool host_is_loopback(const char *host)
{
    bool bracketed = host[0] == '[';
    const char *start = host + bracketed;
    size_t length = strcspn(start, bracketed ? "]" : ":");
    char name[INET6_ADDRSTRLEN];
    if (length >= sizeof name || (bracketed && !start[length]))
        return false;
    const char *port = start + length + bracketed;
    if (*port && (*port != ':' || port[1 + strspn(port + 1, "0123456789")]))
        return false;
    memcpy(name, start, length);
    name[length] = '\0';

    struct in6_addr long_address;
    if (bracketed)
        return inet_pton(AF_INET6, name, &long_address) == 1 && IN6_IS_ADDR_LOOPBACK(&long_address);
    struct in_addr address;
    return strcasecmp(name, "localhost") == 0 ||
           (inet_pton(AF_INET, name, &address) == 1 && in_loopback_net(address));
}

bool access_shares_with(const struct access *access, const char *origin)
{
    for (size_t i = 0; origin && i < access->n_origins; i++)
        if (strcasecmp(origin, access->origins[i]) == 0)
            return true;
    return false;
}

static bool origin_is_own(const struct access *access, const struct claims *claims)
{
    const char *scheme = access->https ? "https://" : "http://";
    return claims->host && starts_with(claims->origin, scheme) &&
           strcasecmp(claims->origin + strlen(scheme), claims->host) == 0;
}

static enum error_code check_local(const struct access *access, const struct claims *claims,
                                   enum audience audience, struct error *err)
{
    if (claims->host ? !host_is_loopback(claims->host) : audience != AUDIENCE_ANYONE)
        return error_set(err, ERR_FORBIDDEN, NULL,
                         "without a token only this machine is served, and Host \"%.128s\" is not "
                         "a loopback name; use localhost, or " SET_A_TOKEN,
                         claims->host ? claims->host : "");
    if (claims->origin && !origin_is_own(access, claims) &&
        !access_shares_with(access, claims->origin))
        return error_set(err, ERR_FORBIDDEN, NULL,
                         "without a token, pages of \"%.128s\" may not call this daemon; allow "
                         "them with --cors-origin, or " SET_A_TOKEN,
                         claims->origin);
    if (claims->proxied && audience != AUDIENCE_ANYONE)
        return error_set(err, ERR_FORBIDDEN, NULL,
                         "without a token only this machine is served, and this request looks "
                         "proxied (Forwarded, X-Forwarded-* or HTTP/1.0); " SET_A_TOKEN);
    return ERR_NONE;
}

static bool bears(const char *authorization, const char *token)
{
    static const char scheme[] = "Bearer ";
    if (!authorization || !starts_with(authorization, scheme))
        return false;
    const char *offered = authorization + strlen(scheme);
    offered += strspn(offered, " ");
    return strlen(offered) == strlen(token) && gnutls_memcmp(offered, token, strlen(token)) == 0;
}

enum error_code access_check(const struct access *access, const struct claims *claims,
                             enum audience audience, int64_t now, struct scope *scope,
                             struct error *err)
{
    *scope = (struct scope){0};
    if (!access->token)
        return check_local(access, claims, audience, err);
    if (claims->preflight && !access_shares_with(access, claims->origin))
        return error_set(err, ERR_FORBIDDEN, NULL,
                         "pages of \"%.128s\" may not call this daemon; allow them with "
                         "--cors-origin",
                         claims->origin);
    if (claims->preflight || audience == AUDIENCE_ANYONE ||
        bears(claims->authorization, access->token))
        return ERR_NONE;
    if (claims->ticket && audience == AUDIENCE_TICKET)
        return ticket_verify(&access->ticket_key, claims->ticket, now, scope, err);
    return error_set(err, ERR_UNAUTHORIZED, NULL,
                     "%s; send \"Authorization: Bearer TOKEN\" with the token that "
                     "`descentd token` prints",
                     claims->ticket          ? "a ticket opens only jobs and their event streams"
                     : claims->authorization ? "the token is wrong"
                                             : "this daemon needs a token");
}

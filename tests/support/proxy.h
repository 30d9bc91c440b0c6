/* A proxy on loopback, to break the way from one worker to the daemon. */
#ifndef TESTS_SUPPORT_PROXY_H
#define TESTS_SUPPORT_PROXY_H

/*
 * Serves until the process is killed. It hangs up on a request that holds `unwanted`, which may be
 * NULL.
 */
_Noreturn void proxy_serve(int listener, unsigned upstream_port, const char *unwanted);
/* A socket that listens on this port, which may have been in use a moment ago. */
int proxy_listen(unsigned port);

#endif

#include "tests/support/proxy.h"

#include <arpa/inet.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static struct sockaddr_in loopback(unsigned port)
{
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)port),
                                .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

int proxy_listen(unsigned port)
{
    struct sockaddr_in address = loopback(port);
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), on = 1;
    if (listener < 0)
        return -1;
    if (!setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) &&
        !bind(listener, (struct sockaddr *)&address, sizeof address) &&
        !listen(listener, SOMAXCONN))
        return listener;
    close(listener);
    return -1;
}

static bool pass_on(int from, int to, const char *unwanted)
{
    char block[1 << 16];
    ssize_t size = read(from, block, sizeof block);
    return size > 0 && !(unwanted && memmem(block, (size_t)size, unwanted, strlen(unwanted))) &&
           write(to, block, (size_t)size) == size;
}

static _Noreturn void serve_client(int client, unsigned upstream_port, const char *unwanted)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    struct sockaddr_in address = loopback(upstream_port);
    int upstream = socket(AF_INET, SOCK_STREAM, 0);
    struct pollfd ends[] = {{client, POLLIN, 0}, {upstream, POLLIN, 0}};
    bool open = upstream >= 0 && !connect(upstream, (struct sockaddr *)&address, sizeof address);
    while (open && poll(ends, 2, -1) > 0)
        open =
            ends[0].revents ? pass_on(client, upstream, unwanted) : pass_on(upstream, client, NULL);
    _exit(0);
}

void proxy_serve(int listener, unsigned upstream_port, const char *unwanted)
{
    (void)signal(SIGCHLD, SIG_IGN);
    for (int client; (client = accept(listener, NULL, NULL)) >= 0; close(client)) {
        if (fork() == 0) {
            close(listener);
            serve_client(client, upstream_port, unwanted);
        }
    }
    _exit(1);
}

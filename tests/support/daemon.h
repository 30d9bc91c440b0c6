/* The real binary, on a free port and a fresh data directory. One runs at a time. */
#ifndef TESTS_SUPPORT_DAEMON_H
#define TESTS_SUPPORT_DAEMON_H

#include <sys/types.h>

/* `flags` ends with NULL, or is NULL. A later start in the same test finds the same directory. */
void daemon_start(const char *const *flags);
/* The same, but if it does not come to listen, gives its wait status in place of 0. */
int daemon_try_start(const char *const *flags);
/* What it says as it refuses to start with these flags, which it must. */
const char *daemon_refusal(const char *const *flags);
/* With its standard error on this descriptor. */
void daemon_start_logging_to(int log);
/* Returns at once, with the descriptor of its output. `log` is another, or -1. */
int daemon_spawn(const char *const *flags, int log);
/* Starts a command, such as "backup", on the daemon's directory. It writes to the daemon's log. */
pid_t daemon_command(const char *const *words);
/* With SIGTERM. It must exit with 0, so a sanitizer's report fails the test. */
void daemon_stop(void);
void daemon_kill(void);

/* For cmocka: a daemon with no flags, and the end of whichever runs, with its directory. */
int daemon_setup(void **state);
int daemon_teardown(void **state);

/* A folder with all that is under it. */
void remove_tree(const char *path);

const char *daemon_binary(void);
/* Such as "127.0.0.1:40000". */
const char *daemon_address(void);
pid_t daemon_pid(void);
const char *daemon_directory(void);
const char *daemon_log(void);
/* The files in its directory, the database aside. */
size_t daemon_files(void);
/* For a test of its memory: a sanitizer's allocator keeps what is freed. */
void skip_if_sanitized(void);
/* Its resident memory. */
size_t daemon_megabytes(void);
size_t daemon_peak_megabytes(void);

/* Sends this text on a new connection, and returns its socket without reading. */
int daemon_send(const char *text);
/* Sends a POST whose Content-Length is `declared`, and returns its socket without reading. */
int daemon_post(const char *path, const char *body, size_t declared);
/* The start of the answer on such a socket, or "" if there is none. It closes the socket. */
const char *daemon_answer(int connection);

#endif

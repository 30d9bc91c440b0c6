/* A worker's calls to the daemon's HTTP API. They wait, and any thread may make them. */
#ifndef DESCENTD_CLUSTER_WORKER_CLIENT_H
#define DESCENTD_CLUSTER_WORKER_CLIENT_H

#include "api/json.h"

struct client;

/* The strings are borrowed. `token` may be empty, and `ca` NULL for the system's authorities. */
enum error_code client_create(const char *server, const char *token, const char *ca,
                              struct client **client, struct error *err);
/* Ends the calls under way within a second, and every later one at once. */
void client_abort(struct client *client);
/* `client` may be NULL. */
void client_free(struct client *client);

/*
 * A call that may well succeed later fails with ERR_UNAVAILABLE. A refusal has the daemon's own
 * words, and the code that goes with its status; ERR_INVALID stands for all that are not told
 * apart.
 */
enum error_code client_post(struct client *client, const char *path, const struct bytes *body,
                            json_t **answer, struct error *err);
/* Writes the answer to the descriptor. */
enum error_code client_download(struct client *client, const char *path, int file,
                                struct error *err);

#endif

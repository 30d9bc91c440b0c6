/* The command line. Each flag is also a variable, which the flag overrides. */
#ifndef DESCENTD_FLAGS_H
#define DESCENTD_FLAGS_H

#include "core/descent.h"
#include "server/log.h"

#include <limits.h>
#include <stdio.h>

enum command {
    COMMAND_SERVE,
    COMMAND_WORKER,
    COMMAND_TOKEN,
    COMMAND_BACKUP,
    COMMAND_HELP,
    COMMAND_VERSION
};

enum { MAX_CORS_ORIGINS = 32, MAX_ORIGIN_SIZE = 280 };

struct flags {
    enum command command;
    const char *operand; /* borrowed; set if the command takes one */
    char host[256];      /* an IPv6 address without its brackets */
    uint16_t port;
    char data_dir[PATH_MAX];
    unsigned threads;                      /* that train; 0 leaves all jobs to workers */
    unsigned cores;                        /* those, or without any all that are allowed */
    uint64_t memory, max_upload, min_free; /* bytes */
    uint64_t max_queued, max_connections;
    uint64_t client_timeout, stop_timeout, retain; /* seconds; a `retain` of 0 is for ever */
    enum log_level log_level;
    const char *tls_cert, *tls_key; /* borrowed; both or neither */
    const char *token, *token_file; /* borrowed; at most one is set */
    char cors_origins[MAX_CORS_ORIGINS][MAX_ORIGIN_SIZE];
    size_t n_cors_origins;

    /* The texts are borrowed, and NULL unless they were given. */
    const char *nats, *nats_creds, *nats_ca, *nats_cert, *nats_key, *server, *server_ca;
    double lease; /* seconds */
    char cache_dir[PATH_MAX];
    uint64_t cache_size;
};

/* `arguments` follow the program's name and end with NULL. */
enum error_code flags_parse(struct flags *flags, char *const *arguments, struct error *err);
void flags_print_help(FILE *out);

#endif

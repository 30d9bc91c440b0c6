#include "server/flags.h"

#include "api/quantity.h"
#include "server/allowance.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_THREADS = 512, MAX_COUNT = 1000000, MAX_RETAIN_DAYS = 36500 };

#define A_SIZE "a whole number of bytes, or of K, M, G or T, such as 500M"
#define A_COUNT "a whole number from 1 to 1000000"

static bool copy_text(char *out, size_t size, const char *text, size_t length)
{
    if (length == 0 || length >= size)
        return false;
    memcpy(out, text, length);
    out[length] = '\0';
    return true;
}

static bool set_listen(struct flags *flags, const char *value)
{
    const char *colon = strrchr(value, ':');
    uint64_t port;
    const char *end = colon ? whole_read(colon + 1, UINT16_MAX, &port) : NULL;
    if (!end || *end)
        return false;
    flags->port = (uint16_t)port;
    size_t length = (size_t)(colon - value);
    if (length > 2 && value[0] == '[' && colon[-1] == ']')
        return copy_text(flags->host, sizeof flags->host, value + 1, length - 2);
    return !memchr(value, ':', length) && copy_text(flags->host, sizeof flags->host, value, length);
}

static bool set_data_dir(struct flags *flags, const char *value)
{
    /* Half of a path is left for the names of the files inside. */
    return copy_text(flags->data_dir, sizeof flags->data_dir / 2, value, strlen(value));
}

static bool set_threads(struct flags *flags, const char *value)
{
    uint64_t threads;
    const char *end = whole_read(value, MAX_THREADS, &threads);
    if (!end || *end)
        return false;
    flags->threads = (unsigned)threads;
    return true;
}

static bool set_memory(struct flags *flags, const char *value)
{
    return size_read(value, &flags->memory) && flags->memory;
}

static bool set_max_upload(struct flags *flags, const char *value)
{
    return size_read(value, &flags->max_upload) && flags->max_upload;
}

static bool set_min_free(struct flags *flags, const char *value)
{
    return size_read(value, &flags->min_free);
}

static bool read_count(const char *text, uint64_t *count)
{
    const char *end = whole_read(text, MAX_COUNT, count);
    return end && !*end && *count;
}

static bool set_max_queued(struct flags *flags, const char *value)
{
    return read_count(value, &flags->max_queued);
}

static bool set_max_connections(struct flags *flags, const char *value)
{
    return read_count(value, &flags->max_connections);
}

static bool set_client_timeout(struct flags *flags, const char *value)
{
    return duration_read(value, 1, &flags->client_timeout);
}

static bool set_stop_timeout(struct flags *flags, const char *value)
{
    return duration_read(value, 1, &flags->stop_timeout);
}

/* It needs its unit: a "30" that was meant as days would remove nearly everything. */
static bool set_retain(struct flags *flags, const char *value)
{
    return duration_read(value, MAX_RETAIN_DAYS, &flags->retain) &&
           strchr("smhd", value[strlen(value) - 1]);
}

static bool set_lease(struct flags *flags, const char *value)
{
    uint64_t seconds = 0;
    bool valid = duration_read(value, 1, &seconds);
    flags->lease = (double)seconds;
    return valid;
}

static bool set_server(struct flags *flags, const char *value)
{
    flags->server = value;
    return strncmp(value, "http://", strlen("http://")) == 0 ||
           strncmp(value, "https://", strlen("https://")) == 0;
}

static bool set_cache_dir(struct flags *flags, const char *value)
{
    return copy_text(flags->cache_dir, sizeof flags->cache_dir / 2, value, strlen(value));
}

static bool set_cache_size(struct flags *flags, const char *value)
{
    return size_read(value, &flags->cache_size);
}

static bool set_log_level(struct flags *flags, const char *value)
{
    for (flags->log_level = 0; log_level_names[flags->log_level]; flags->log_level++)
        if (strcmp(value, log_level_names[flags->log_level]) == 0)
            return true;
    return false;
}

static bool set_token(struct flags *flags, const char *value)
{
    flags->token = value;
    return *value;
}

static bool set_token_file(struct flags *flags, const char *value)
{
    flags->token_file = value;
    return *value;
}

/* Browsers send a scheme, a host and perhaps a port, so anything else could never match. */
static bool add_origin(struct flags *flags, const char *text, size_t length)
{
    if (flags->n_cors_origins == MAX_CORS_ORIGINS)
        return false;
    char *origin = flags->cors_origins[flags->n_cors_origins++];
    if (!copy_text(origin, MAX_ORIGIN_SIZE, text, length - (text[length - 1] == '/')))
        return false;
    const char *separator = strstr(origin, "://");
    return separator && separator != origin && separator[3] && !strpbrk(separator + 3, "/*?#@");
}

static bool add_origins(struct flags *flags, const char *value)
{
    static const char separators[] = ", ";
    size_t before = flags->n_cors_origins;
    while (*(value += strspn(value, separators))) {
        size_t length = strcspn(value, separators);
        if (!add_origin(flags, value, length))
            return false;
        value += length;
    }
    return flags->n_cors_origins > before;
}

static const struct flag {
    const char *name, *variable, *value_name;
    const char *fallback; /* applied like a given value; NULL if there is none or it is computed */
    const char *worker_fallback; /* if a worker has another */
    const char *summary, *expected;
    bool (*set)(struct flags *flags, const char *value);
    size_t text;      /* without `set`: where in the flags the value goes as it is */
    const char *only; /* the word of the one command that takes it; NULL if all do */
} table[] = {
    {.name = "--listen",
     .variable = "DESCENTD_LISTEN",
     .value_name = "HOST:PORT",
     .fallback = "127.0.0.1:8080",
     .summary = "Where to listen. Port 0 picks a free one.",
     .expected = "HOST:PORT, such as 127.0.0.1:8080 or [::1]:8080",
     .set = set_listen},
    {.name = "--data-dir",
     .variable = "DESCENTD_DATA_DIR",
     .value_name = "DIR",
     .summary = "Holds all state. Default: $XDG_DATA_HOME/descentd",
     .expected = "the path of a directory",
     .set = set_data_dir},
    {.name = "--threads",
     .variable = "DESCENTD_THREADS",
     .value_name = "N",
     .summary = "Cores for training, all jobs together. Default: all that are allowed",
     .expected = "a whole number up to 512",
     .set = set_threads},
    {.name = "--memory",
     .variable = "DESCENTD_MEMORY",
     .value_name = "SIZE",
     .summary = "Memory for training, all jobs together. Default: 75% of what is allowed",
     .expected = A_SIZE,
     .set = set_memory},
    {.name = "--max-queued",
     .variable = "DESCENTD_MAX_QUEUED",
     .value_name = "N",
     .fallback = "1000",
     .summary = "The most jobs that are queued, running or paused at once.",
     .expected = A_COUNT,
     .set = set_max_queued},
    {.name = "--max-connections",
     .variable = "DESCENTD_MAX_CONNECTIONS",
     .value_name = "N",
     .fallback = "65536",
     .summary = "The most open connections, if the limit on open files allows.",
     .expected = A_COUNT,
     .set = set_max_connections},
    {.name = "--client-timeout",
     .variable = "DESCENTD_CLIENT_TIMEOUT",
     .value_name = "DURATION",
     .fallback = "120s",
     .summary = "How long a client may take over its headers, or neither send nor read.",
     .expected = "a duration from 1s to 1d, such as 30s or 5m",
     .set = set_client_timeout},
    {.name = "--stop-timeout",
     .variable = "DESCENTD_STOP_TIMEOUT",
     .value_name = "DURATION",
     .fallback = "1s",
     .worker_fallback = "8s",
     .summary = "How long a stop waits for checkpoints. A job without one replays from its last.",
     .expected = "a duration from 1s to 1d, such as 30s or 5m",
     .set = set_stop_timeout},
    {.name = "--min-free",
     .variable = "DESCENTD_MIN_FREE",
     .value_name = "SIZE",
     .fallback = "1G",
     .summary = "With less free disk, uploads and new jobs are refused.",
     .expected = A_SIZE,
     .set = set_min_free},
    {.name = "--retain",
     .variable = "DESCENTD_RETAIN",
     .value_name = "DURATION",
     .summary =
         "Removes older finished work and unused datasets, but no aliased job. Default: never",
     .expected = "a number with s, m, h or d, such as 30d",
     .set = set_retain},
    {.name = "--max-upload",
     .variable = "DESCENTD_MAX_UPLOAD",
     .value_name = "SIZE",
     .fallback = "16G",
     .summary = "The largest table, counted after decompression.",
     .expected = A_SIZE,
     .set = set_max_upload},
    {.name = "--token",
     .variable = "DESCENTD_TOKEN",
     .value_name = "TOKEN",
     .summary = "The bearer token that requests need. Beyond loopback, one is made by default.",
     .expected = "a token",
     .set = set_token},
    {.name = "--token-file",
     .variable = "DESCENTD_TOKEN_FILE",
     .value_name = "FILE",
     .summary = "Reads the token from a file, which keeps it out of the process list.",
     .expected = "the path of a file",
     .set = set_token_file},
    {.name = "--tls-cert",
     .variable = "DESCENTD_TLS_CERT",
     .value_name = "FILE",
     .summary = "Serves HTTPS with this PEM certificate chain.",
     .expected = "the path of a file",
     .text = offsetof(struct flags, tls_cert)},
    {.name = "--tls-key",
     .variable = "DESCENTD_TLS_KEY",
     .value_name = "FILE",
     .summary = "The certificate's PEM key.",
     .expected = "the path of a file",
     .text = offsetof(struct flags, tls_key)},
    {.name = "--log-level",
     .variable = "DESCENTD_LOG_LEVEL",
     .value_name = "LEVEL",
     .fallback = "info",
     .summary = "With \"error\", only faults are logged.",
     .expected = "info or error",
     .set = set_log_level},
    {.name = "--cors-origin",
     .variable = "DESCENTD_CORS_ORIGIN",
     .value_name = "ORIGIN",
     .summary = "Lets the pages of this origin call the daemon. Repeatable.",
     .expected = "an origin with no path or wildcard, such as https://example.com (32 at most)",
     .set = add_origins},
    {.name = "--nats",
     .variable = "DESCENTD_NATS",
     .value_name = "URL",
     .summary = "Hands jobs to workers through this NATS server, or these, with commas between.",
     .expected = "a URL such as nats://127.0.0.1:4222",
     .text = offsetof(struct flags, nats)},
    {.name = "--nats-creds",
     .variable = "DESCENTD_NATS_CREDS",
     .value_name = "FILE",
     .summary = "A NATS user's credentials. A password or a token goes in the URL.",
     .expected = "the path of a file",
     .text = offsetof(struct flags, nats_creds)},
    {.name = "--nats-ca",
     .variable = "DESCENTD_NATS_CA",
     .value_name = "FILE",
     .summary = "Reaches NATS over TLS, and trusts these PEM certificates.",
     .expected = "the path of a file",
     .text = offsetof(struct flags, nats_ca)},
    {.name = "--nats-cert",
     .variable = "DESCENTD_NATS_CERT",
     .value_name = "FILE",
     .summary = "A PEM certificate to show to NATS.",
     .expected = "the path of a file",
     .text = offsetof(struct flags, nats_cert)},
    {.name = "--nats-key",
     .variable = "DESCENTD_NATS_KEY",
     .value_name = "FILE",
     .summary = "That certificate's PEM key.",
     .expected = "the path of a file",
     .text = offsetof(struct flags, nats_key)},
    {.name = "--lease",
     .variable = "DESCENTD_LEASE",
     .value_name = "DURATION",
     .fallback = "10s",
     .summary = "How long a worker may be silent before its jobs go to another.",
     .expected = "a duration from 1s to 1d, such as 30s or 5m",
     .set = set_lease,
     .only = ""},
    {.name = "--server",
     .variable = "DESCENTD_SERVER",
     .value_name = "URL",
     .summary = "For a worker: the daemon.",
     .expected = "an http:// or https:// URL",
     .set = set_server,
     .only = "worker"},
    {.name = "--server-ca",
     .variable = "DESCENTD_SERVER_CA",
     .value_name = "FILE",
     .summary = "For a worker: trusts these PEM certificates, and no others, for --server.",
     .expected = "the path of a file",
     .text = offsetof(struct flags, server_ca),
     .only = "worker"},
    {.name = "--cache-dir",
     .variable = "DESCENTD_CACHE_DIR",
     .value_name = "DIR",
     .summary = "For a worker: holds tables and checkpoints. Default: $XDG_CACHE_HOME/descentd",
     .expected = "the path of a directory",
     .set = set_cache_dir,
     .only = "worker"},
    {.name = "--cache-size",
     .variable = "DESCENTD_CACHE_SIZE",
     .value_name = "SIZE",
     .fallback = "10G",
     .summary = "For a worker: the most that it keeps there of what no job is using.",
     .expected = A_SIZE,
     .set = set_cache_size,
     .only = "worker"},
};

static const struct command_row {
    const char *word;
    const char *operand; /* such as "DIR"; NULL if it takes none */
    const char *summary;
} commands[] = {
    [COMMAND_SERVE] = {"", NULL, "train and serve models over HTTP"},
    [COMMAND_WORKER] = {"worker", NULL, "train the jobs of a daemon that has --nats"},
    [COMMAND_TOKEN] = {"token", NULL, "print the token"},
    [COMMAND_BACKUP] = {"backup", "DIR", "copy the data directory to DIR, also while it is in use"},
    [COMMAND_HELP] = {"--help", NULL, "print this"},
    [COMMAND_VERSION] = {"--version", NULL, "print the version"},
};

static bool takes(const struct flags *flags, const struct flag *flag)
{
    return !flag->only || strcmp(flag->only, commands[flags->command].word) == 0;
}

static enum error_code apply(struct flags *flags, const struct flag *flag, const char *source,
                             const char *value, struct error *err)
{
    if (!flag->set)
        memcpy((char *)flags + flag->text, &value, sizeof value);
    if (flag->set ? flag->set(flags, value) : *value)
        return ERR_NONE;
    return error_set(err, ERR_INVALID, source, "%s: expected %s, got \"%.200s\"", source,
                     flag->expected, value);
}

/* Takes one command or flag from `*arguments`, and marks the flag in `given`. */
static enum error_code take_argument(struct flags *flags, char *const **arguments, bool *given,
                                     struct error *err)
{
    const char *argument = *(*arguments)++;
    if (strcmp(argument, "-h") == 0)
        argument = "--help";
    if (commands[flags->command].operand && !flags->operand && *argument && *argument != '-') {
        flags->operand = argument;
        return ERR_NONE;
    }
    size_t length = strcspn(argument, "=");
    char name[64];
    text_format(name, sizeof name, "%.*s", (int)size_min(length, sizeof name), argument);
    struct nearest nearest = {.typed = name};

    for (size_t i = COMMAND_SERVE + 1; i < COUNT(commands); i++) {
        if (strcmp(argument, commands[i].word) == 0) {
            if (flags->command != COMMAND_SERVE && *argument != '-')
                return error_set(err, ERR_INVALID, name, "give one command, not both %s and %s",
                                 commands[flags->command].word, argument);
            flags->command = (enum command)i;
            return ERR_NONE;
        }
        nearest_offer(&nearest, commands[i].word);
    }
    for (size_t i = 0; i < COUNT(table); i++) {
        nearest_offer(&nearest, table[i].name);
        if (strcmp(name, table[i].name) != 0)
            continue;
        given[i] = true;
        if (argument[length] == '=')
            return apply(flags, &table[i], name, argument + length + 1, err);
        /* An unset shell variable must not turn the next flag into this one's value. */
        if (!**arguments || strncmp(**arguments, "--", 2) == 0)
            return error_set(err, ERR_MISSING_FIELD, name, "%s needs %s", name, table[i].expected);
        return apply(flags, &table[i], name, *(*arguments)++, err);
    }
    return error_set(err, ERR_UNKNOWN_FIELD, name, "unknown argument \"%s\"; %s --help lists them",
                     name, nearest_suggest(&nearest).text);
}

static enum error_code apply_variable(struct flags *flags, const struct flag *flag,
                                      struct error *err)
{
    const char *value = getenv(flag->variable);
    if (!value || !*value)
        value = flags->command == COMMAND_WORKER && flag->worker_fallback ? flag->worker_fallback
                                                                          : flag->fallback;
    return value ? apply(flags, flag, flag->variable, value, err) : ERR_NONE;
}

static const struct home_folder {
    const char *variable, *below_home, *flag;
    bool (*set)(struct flags *flags, const char *value);
} data_home = {"XDG_DATA_HOME", "/.local/share", "--data-dir", set_data_dir},
  cache_home = {"XDG_CACHE_HOME", "/.cache", "--cache-dir", set_cache_dir};

static enum error_code default_folder(struct flags *flags, const struct home_folder *folder,
                                      struct error *err)
{
    const char *base = getenv(folder->variable);
    const char *below = "";
    if (!base || base[0] != '/') {
        base = getenv("HOME");
        below = folder->below_home;
    }
    char path[PATH_MAX];
    if (base && *base && snprintf(path, sizeof path, "%s%s/descentd", base, below) > 0 &&
        folder->set(flags, path))
        return ERR_NONE;
    return error_set(err, ERR_MISSING_FIELD, folder->flag,
                     "neither %s nor HOME names a directory; give %s", folder->variable,
                     folder->flag);
}

static enum error_code check_cluster(const struct flags *flags, struct error *err)
{
    bool is_worker = flags->command == COMMAND_WORKER;
    if (is_worker && (!flags->nats || !flags->server))
        return error_set(err, ERR_MISSING_FIELD, flags->nats ? "--server" : "--nats",
                         "usage: descentd worker --nats URL --server URL [--token TOKEN]");
    if (!flags->threads && (is_worker || (flags->command == COMMAND_SERVE && !flags->nats)))
        return error_set(
            err, ERR_INVALID, "--threads",
            "--threads 0 leaves all training to workers, so only a daemon with --nats takes it");
    if (!flags->nats_cert != !flags->nats_key)
        return error_set(err, ERR_MISSING_FIELD, flags->nats_cert ? "--nats-key" : "--nats-cert",
                         "give both --nats-cert and --nats-key, or neither");
    return ERR_NONE;
}

enum error_code flags_parse(struct flags *flags, char *const *arguments, struct error *err)
{
    struct allowance allowed = allowance_of_process();
    unsigned cores = (unsigned)size_min(allowed.cores, MAX_THREADS);
    *flags = (struct flags){.command = COMMAND_SERVE, .threads = cores};
    bool given[COUNT(table)] = {false};
    while (*arguments) {
        if (take_argument(flags, &arguments, given, err))
            return err->code;
        if (flags->command == COMMAND_HELP || flags->command == COMMAND_VERSION)
            return ERR_NONE;
    }

    const struct command_row *command = &commands[flags->command];
    if (command->operand && !flags->operand)
        return error_set(err, ERR_MISSING_FIELD, command->operand, "usage: descentd %s %s",
                         command->word, command->operand);
    bool token_given = flags->token || flags->token_file;
    for (size_t i = 0; i < COUNT(table); i++) {
        if (given[i] && !takes(flags, &table[i]))
            return error_set(err, ERR_INVALID, table[i].name, "%s is a flag of `descentd%s%s`",
                             table[i].name, *table[i].only ? " " : "", table[i].only);
        if (!takes(flags, &table[i]))
            continue;
        bool names_token = table[i].set == set_token || table[i].set == set_token_file;
        if (!(names_token ? token_given : given[i]) && apply_variable(flags, &table[i], err))
            return err->code;
    }
    if (flags->token && flags->token_file)
        return error_set(err, ERR_INVALID, "--token", "give a token or a token file, not both");
    if (!flags->tls_cert != !flags->tls_key)
        return error_set(err, ERR_MISSING_FIELD, flags->tls_cert ? "--tls-key" : "--tls-cert",
                         "give both --tls-cert and --tls-key, or neither");
    if (check_cluster(flags, err))
        return err->code;
    if (!flags->memory)
        flags->memory = allowed.memory / 4 * 3;
    flags->cores = flags->threads ? flags->threads : cores;
    if (flags->command == COMMAND_WORKER)
        return flags->cache_dir[0] ? ERR_NONE : default_folder(flags, &cache_home, err);
    return flags->data_dir[0] ? ERR_NONE : default_folder(flags, &data_home, err);
}

void flags_print_help(FILE *out)
{
    (void)fputs("Usage: descentd [COMMAND] [FLAG]...\n\n", out);
    for (const struct command_row *row = commands; row < commands + COUNT(commands); row++) {
        char usage[32];
        text_format(usage, sizeof usage, "%s %s", row->word, row->operand ? row->operand : "");
        (void)fprintf(out, "  descentd %-12s %s\n", usage, row->summary);
    }
    (void)fputs("\nFlags, and the variables that stand in for them:\n", out);
    for (const struct flag *flag = table; flag < table + COUNT(table); flag++)
        (void)fprintf(out, "  %s %s  (%s)\n      %s%s%s\n", flag->name, flag->value_name,
                      flag->variable, flag->summary, flag->fallback ? " Default: " : "",
                      flag->fallback ? flag->fallback : "");
}

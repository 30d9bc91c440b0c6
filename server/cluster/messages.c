#include "server/cluster/messages.h"

#include "server/cluster/bulletin.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

enum { HOST_PART = 40, RANDOM_PART = 6 };

static const char version[] = DESCENT_VERSION;

static const char *const input_names[INPUT_COUNT] = {
    [INPUT_TABLE] = "table",           [INPUT_VALIDATION] = "validation", [INPUT_FROM] = "from",
    [INPUT_CHECKPOINT] = "checkpoint", [INPUT_FALLBACK] = "fallback",
};

static enum error_code malformed(const char *what, struct error *err)
{
    return error_set(err, ERR_INVALID, NULL,
                     "this is not %s of descentd %s; only `descentd worker` needs this route", what,
                     version);
}

#define COPY(field, text) text_format(field, sizeof(field), "%s", text)

/* Ids become parts of paths and of NATS subjects. */
static bool is_id(const char *text, size_t size)
{
    size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-");
    return length && length < size && !text[length];
}

enum error_code worker_info_make(struct worker_info *info, unsigned threads, uint64_t memory,
                                 struct error *err)
{
    *info = (struct worker_info){.wire = bulletin_layout(), .threads = threads, .memory = memory};
    char host[sizeof info->host] = "", random[ID_SIZE];
    const char *kernels;
    if (id_random(random, err) || network_instruction_set(&kernels, err) ||
        platform_describe(&info->platform, err))
        return err->code;
    (void)gethostname(host, sizeof host - 1);
    COPY(info->host, host);
    COPY(info->version, version);
    COPY(info->kernels, kernels);
    host[size_min(strcspn(host, "."), HOST_PART)] = '\0';
    for (char *at = host; *at; at++)
        *at = isalnum((unsigned char)*at) ? (char)tolower(*at) : '-';
    text_format(info->id, sizeof info->id, "%s-%.*s", host, RANDOM_PART, random);
    return ERR_NONE;
}

json_t *worker_info_json(const struct worker_info *info)
{
    return json_pack("{ss ss si ss ss ss sI sI}", "id", info->id, "host", info->host, "threads",
                     (int)info->threads, "kernels", info->kernels, "version", info->version,
                     "platform", info->platform.text, "wire", (json_int_t)info->wire, "memory",
                     (json_int_t)info->memory);
}

enum error_code worker_info_read(json_t *json, struct worker_info *info, struct error *err)
{
    const char *id, *host, *theirs, *kernels, *platform;
    json_int_t wire = 0, memory;
    int threads;
    if (json_unpack(json, "{ss s?I}", "version", &theirs, "wire", &wire))
        return malformed("a worker", err);
    if (strcmp(theirs, version) != 0 || (uint64_t)wire != bulletin_layout())
        return error_set(err, ERR_WRONG_STATE, "version",
                         "the worker is version %.32s and the daemon is %s%s; run the same version "
                         "of descentd on both",
                         theirs, strcmp(theirs, version) == 0 ? "another build of " : "", version);
    if (json_unpack(json, "{ss ss si ss ss sI}", "id", &id, "host", &host, "threads", &threads,
                    "kernels", &kernels, "platform", &platform, "memory", &memory) ||
        !is_id(id, sizeof info->id) || threads < 1)
        return malformed("a worker", err);
    *info = (struct worker_info){
        .wire = (uint64_t)wire, .threads = (unsigned)threads, .memory = (uint64_t)memory};
    COPY(info->id, id);
    COPY(info->host, host);
    COPY(info->version, theirs);
    COPY(info->kernels, kernels);
    COPY(info->platform.text, platform);
    return ERR_NONE;
}

json_t *welcome_json(const struct welcome *welcome)
{
    return json_pack("{ss sf}", "cluster", welcome->cluster, "lease_seconds", welcome->lease);
}

enum error_code welcome_read(json_t *json, struct welcome *welcome, struct error *err)
{
    const char *cluster;
    if (json_unpack(json, "{ss sF}", "cluster", &cluster, "lease_seconds", &welcome->lease) ||
        !is_id(cluster, sizeof welcome->cluster) || welcome->lease <= 0)
        return malformed("a welcome", err);
    COPY(welcome->cluster, cluster);
    return ERR_NONE;
}

json_t *offer_json(const struct offer *offer)
{
    return json_pack("{ss ss}", "job", offer->job, "offer", offer->id);
}

enum error_code offer_read(json_t *json, struct offer *offer, struct error *err)
{
    const char *job, *id;
    if (json_unpack(json, "{ss ss}", "job", &job, "offer", &id) || !is_id(job, sizeof offer->job) ||
        !is_id(id, sizeof offer->id))
        return malformed("an offer", err);
    COPY(offer->job, job);
    COPY(offer->id, id);
    return ERR_NONE;
}

json_t *bid_json(const struct bid *bid)
{
    return json_with_members(offer_json(&bid->offer),
                             json_pack("{sI sb so}", "deliveries", (json_int_t)bid->deliveries,
                                       "full", bid->full, "worker",
                                       worker_info_json(&bid->worker)));
}

enum error_code bid_read(json_t *json, struct bid *bid, struct error *err)
{
    json_t *worker;
    json_int_t deliveries;
    int full;
    if (json_unpack(json, "{sI sb so}", "deliveries", &deliveries, "full", &full, "worker",
                    &worker))
        return malformed("a claim", err);
    bid->deliveries = (uint64_t)deliveries;
    bid->full = full;
    return worker_info_read(worker, &bid->worker, err) ? err->code
                                                       : offer_read(json, &bid->offer, err);
}

bool fence_equal(const struct fence *a, const struct fence *b)
{
    return a->attempt == b->attempt && strcmp(a->offer.id, b->offer.id) == 0;
}

json_t *directive_json(const struct directive *directive)
{
    return json_with_members(
        offer_json(&directive->fence.offer),
        json_pack("{sI si sI sI sb sI}", "attempt", (json_int_t)directive->fence.attempt, "command",
                  (int)directive->command, "applied", (json_int_t)directive->applied, "hold_at",
                  (json_int_t)directive->hold_at, "alone", directive->alone, "serial",
                  (json_int_t)directive->serial));
}

enum error_code directive_read(json_t *json, struct directive *directive, struct error *err)
{
    json_int_t attempt, applied, hold_at, serial;
    int command, alone;
    if (json_unpack(json, "{sI si sI sI sb sI}", "attempt", &attempt, "command", &command,
                    "applied", &applied, "hold_at", &hold_at, "alone", &alone, "serial", &serial) ||
        command < 0 || command >= DIRECT_COUNT)
        return malformed("a directive", err);
    *directive = (struct directive){.fence.attempt = (uint64_t)attempt,
                                    .command = (enum directive_command)command,
                                    .applied = (uint64_t)applied,
                                    .hold_at = (uint64_t)hold_at,
                                    .alone = alone,
                                    .serial = (uint64_t)serial};
    return offer_read(json, &directive->fence.offer, err);
}

json_t *grant_terms_json(const struct grant *grant)
{
    return json_with_members(directive_json(&grant->directive),
                             json_pack("{so sI sI sb}", "config", job_request_json(&grant->request),
                                       "events_stored", (json_int_t)grant->events_stored,
                                       "clock_step", (json_int_t)grant->clock_step, "after_crash",
                                       grant->after_crash));
}

json_t *grant_inputs_json(const struct digest inputs[INPUT_COUNT], const char *validation_options)
{
    json_t *files = json_object();
    for (size_t i = 0; i < INPUT_COUNT; i++)
        if (inputs[i].text[0])
            files = json_with(files, input_names[i],
                              json_pack("{ss sI}", "sha256", inputs[i].text, "bytes",
                                        (json_int_t)inputs[i].size));
    return json_pack("{so ss?}", "files", files, "validation_options", validation_options);
}

static bool read_input(json_t *json, struct digest *digest)
{
    const char *text;
    json_int_t size;
    if (json_unpack(json, "{ss sI}", "sha256", &text, "bytes", &size) ||
        !is_id(text, sizeof digest->text))
        return false;
    COPY(digest->text, text);
    digest->size = (uint64_t)size;
    return true;
}

enum error_code grant_read(json_t *json, struct grant *grant, struct error *err)
{
    *grant = (struct grant){0};
    json_t *config, *files;
    json_int_t events_stored, clock_step;
    int after_crash;
    if (directive_read(json, &grant->directive, err) ||
        json_unpack(json, "{so so sI sI sb}", "config", &config, "files", &files, "events_stored",
                    &events_stored, "clock_step", &clock_step, "after_crash", &after_crash))
        return malformed("a grant", err);
    grant->events_stored = (uint64_t)events_stored;
    grant->clock_step = (uint64_t)clock_step;
    grant->after_crash = after_crash;
    for (size_t i = 0; i < INPUT_COUNT; i++) {
        json_t *file = json_object_get(files, input_names[i]);
        if ((file || i == INPUT_TABLE) && !read_input(file, &grant->inputs[i]))
            return malformed("a grant", err);
    }
    const char *options = json_string_value(json_object_get(json, "validation_options"));
    struct job_request request;
    if ((options && read_options_parse(&grant->validation_options, options, err)) ||
        job_request_from_json(config, &request, err))
        return err->code;
    grant->request = request;
    return ERR_NONE;
}

void grant_free(struct grant *grant)
{
    job_request_free(&grant->request);
    read_options_free(&grant->validation_options);
}

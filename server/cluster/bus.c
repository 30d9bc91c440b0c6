#include "server/cluster/bus.h"

#include <errno.h>
#include <gnutls/gnutls.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* In milliseconds. They are short because a process that stops waits for the call under way. */
enum { CONNECT_TIMEOUT = 1500, REQUEST_TIMEOUT = 1000, RECONNECT_WAIT = 200, PING_INTERVAL = 2000 };
enum { MAX_SERVERS = 16, REPLICAS = 3, MAX_PULLS = 100000, UNLIMITED = -1 };

/* Bulletins and directives that are this late have been made up for already. */
static const double MAX_AGE_SECONDS = 60;

static const struct {
    const char *name;
    const char *consumer; /* NULL: one for each worker */
    jsRetentionPolicy retention;
    bool ages;
} channels[CHANNEL_COUNT] = {
    [CHANNEL_OFFERS] = {"offers", "workers", js_WorkQueuePolicy, false},
    [CHANNEL_BULLETINS] = {"bulletins", "daemon", js_WorkQueuePolicy, true},
    [CHANNEL_DIRECTIVES] = {"directives", NULL, js_LimitsPolicy, true},
};

struct address {
    char stream[64], subject[192];
    const char *consumer;
};

static struct address address_of(const struct bus *bus, enum channel channel, const char *worker)
{
    struct address address = {.consumer = worker ? worker : channels[channel].consumer};
    const char *name = channels[channel].name;
    text_format(address.stream, sizeof address.stream, "descentd_%s_%s", bus->cluster, name);
    text_format(address.subject, sizeof address.subject, "descentd.%s.%s%s%s", bus->cluster, name,
                worker ? "." : "", worker ? worker : "");
    return address;
}

static int64_t nanoseconds(double seconds)
{
    return (int64_t)(seconds * 1e9);
}

static enum error_code code_of(natsStatus status)
{
    switch (status) {
    case NATS_CONNECTION_AUTH_FAILED:
    case NATS_NOT_PERMITTED:
        return ERR_UNAUTHORIZED;
    case NATS_SSL_ERROR:
    case NATS_SECURE_CONNECTION_WANTED:
    case NATS_SECURE_CONNECTION_REQUIRED:
        return ERR_INVALID;
    default:
        return ERR_UNAVAILABLE;
    }
}

/* The library's own account starts with a place in its source, which is left out. */
static enum error_code check(natsStatus status, const char *doing, struct error *err)
{
    if (status == NATS_OK)
        return ERR_NONE;
    natsStatus last;
    const char *account = nats_GetLastError(&last);
    const char *reason = account && last == status ? strstr(account, "): ") : NULL;
    reason = reason ? reason + strlen("): ") : natsStatus_GetText(status);
    if (status == NATS_NO_RESPONDERS)
        reason = "JetStream does not answer; nats-server needs --jetstream";
    return error_set(err, code_of(status), NULL, "%s: %s", doing, reason);
}

/* The library's message would quote the URL, which may hold a password. */
static enum error_code refuse_urls(struct error *err)
{
    return error_set(err, ERR_INVALID, "--nats",
                     "--nats: expected up to %d URLs such as nats://USER:PASSWORD@HOST:4222, with "
                     "commas between them and in no password",
                     MAX_SERVERS);
}

static enum error_code set_servers(natsOptions *options, const char *urls, struct error *err)
{
    char *copy = strdup(urls), *rest = copy;
    if (!copy)
        return error_no_memory(err);
    const char *servers[MAX_SERVERS];
    int count = 0;
    for (const char *url; count < MAX_SERVERS && (url = strtok_r(NULL, ", ", &rest));)
        servers[count++] = url;
    bool usable =
        count && !strtok_r(NULL, ", ", &rest) && !natsOptions_SetServers(options, servers, count);
    free(copy);
    return usable ? ERR_NONE : refuse_urls(err);
}

static enum error_code set_security(natsOptions *options, const struct flags *flags,
                                    struct error *err)
{
    const char *creds = flags->nats_creds, *ca = flags->nats_ca, *cert = flags->nats_cert;
    if (creds && access(creds, R_OK) != 0)
        return error_system(err, errno, "reading --nats-creds");
    if (creds &&
        check(natsOptions_SetUserCredentialsFromFiles(options, creds, NULL), "--nats-creds", err))
        return err->code;
    if (!ca && !cert && !strstr(flags->nats, "tls://"))
        return ERR_NONE;
    if (check(natsOptions_SetSecure(options, true), "turning TLS on", err) ||
        (ca && check(natsOptions_LoadCATrustedCertificates(options, ca), "--nats-ca", err)) ||
        (cert && check(natsOptions_LoadCertificatesChain(options, cert, flags->nats_key),
                       "--nats-cert", err)))
        return err->code;
    return ERR_NONE;
}

/* By default these are printed. What they tell of also shows in the calls that fail. */
static void ignore_error(natsConnection *connection, natsSubscription *subscription,
                         natsStatus status, void *context)
{
    (void)connection, (void)subscription, (void)status, (void)context;
}

enum error_code bus_prepare(struct bus *bus, const struct flags *flags, const char *client,
                            struct error *err)
{
    if (check(natsOptions_Create(&bus->options), "starting the NATS client", err))
        return err->code;
    natsOptions *options = bus->options;
    if (natsOptions_SetName(options, client) || natsOptions_SetTimeout(options, CONNECT_TIMEOUT) ||
        natsOptions_SetWriteDeadline(options, CONNECT_TIMEOUT) ||
        natsOptions_SetMaxReconnect(options, UNLIMITED) ||
        natsOptions_SetReconnectWait(options, RECONNECT_WAIT) ||
        natsOptions_SetPingInterval(options, PING_INTERVAL) ||
        natsOptions_SetFailRequestsOnDisconnect(options, true) ||
        natsOptions_SetSendAsap(options, true) ||
        natsOptions_SetErrorHandler(options, ignore_error, NULL))
        return error_no_memory(err);
    return set_servers(options, flags->nats, err) ? err->code : set_security(options, flags, err);
}

static void disconnect(struct bus *bus)
{
    jsCtx_Destroy(bus->stream_context);
    natsConnection_Destroy(bus->connection);
    bus->stream_context = NULL;
    bus->connection = NULL;
}

enum error_code bus_connect(struct bus *bus, struct error *err)
{
    disconnect(bus);
    jsOptions options;
    jsOptions_Init(&options);
    options.Wait = REQUEST_TIMEOUT;
    natsStatus status = natsConnection_Connect(&bus->connection, bus->options);
    if (status == NATS_OK)
        status = natsConnection_JetStream(&bus->stream_context, bus->connection, &options);
    enum error_code code =
        status == NATS_INVALID_ARG ? refuse_urls(err) : check(status, "connecting to NATS", err);
    if (code)
        disconnect(bus);
    return code;
}

bool bus_is_connected(const struct bus *bus)
{
    return bus->connection && natsConnection_Status(bus->connection) == NATS_CONN_STATUS_CONNECTED;
}

bool bus_is_closed(const struct bus *bus)
{
    return !bus->connection || natsConnection_IsClosed(bus->connection);
}

void bus_close(struct bus *bus)
{
    if (!bus->options)
        return;
    disconnect(bus);
    natsOptions_Destroy(bus->options);
    bus->options = NULL;
    (void)nats_CloseAndWait(CONNECT_TIMEOUT);
    /* If it is closed at exit, libnats 3.4 frees a list that OpenSSL 3 then frees again. */
    (void)nats_Open(-1);
}

/* While the library reconnects it would keep a request, and send it when it is out of date. */
static natsStatus readiness(const struct bus *bus)
{
    return bus_is_connected(bus) ? NATS_OK : NATS_CONNECTION_DISCONNECTED;
}

static natsStatus add_stream(struct bus *bus, enum channel channel)
{
    struct address address = address_of(bus, channel, channels[channel].consumer ? NULL : "*");
    jsErrCode reason = 0;
    jsStreamInfo *info = NULL;
    natsStatus status = js_GetStreamInfo(&info, bus->stream_context, address.stream, NULL, &reason);
    jsStreamInfo_Destroy(info);
    if (reason != JSStreamNotFoundErr)
        return status;
    jsStreamConfig config;
    jsStreamConfig_Init(&config);
    config.Name = address.stream;
    config.Subjects = (const char *[]){address.subject};
    config.SubjectsLen = 1;
    config.Retention = channels[channel].retention;
    config.Storage = js_FileStorage;
    config.MaxAge = channels[channel].ages ? nanoseconds(MAX_AGE_SECONDS) : 0;
    config.Replicas = REPLICAS;
    status = js_AddStream(NULL, bus->stream_context, &config, NULL, &reason);
    if (reason != JSStreamReplicasNotSupportedErr)
        return status;
    config.Replicas = 1;
    return js_AddStream(NULL, bus->stream_context, &config, NULL, NULL);
}

static jsConsumerConfig consumer_config(const struct bus *bus, const struct address *address)
{
    jsConsumerConfig config;
    jsConsumerConfig_Init(&config);
    config.Durable = address->consumer;
    config.AckPolicy = js_AckExplicit;
    config.AckWait = nanoseconds(bus->lease);
    return config;
}

/* Of one that exists, only the lease can be out of date. */
static natsStatus add_consumer(struct bus *bus, const struct address *address,
                               jsConsumerConfig *config)
{
    jsCtx *context = bus->stream_context;
    jsConsumerInfo *info = NULL;
    jsErrCode reason = 0;
    natsStatus status =
        js_GetConsumerInfo(&info, context, address->stream, address->consumer, NULL, &reason);
    bool outdated = status == NATS_OK && info->Config->AckWait != config->AckWait;
    jsConsumerInfo_Destroy(info);
    if (outdated)
        return js_UpdateConsumer(NULL, context, address->stream, config, NULL, NULL);
    if (reason == JSConsumerNotFoundErr)
        return js_AddConsumer(NULL, context, address->stream, config, NULL, NULL);
    return status;
}

static natsStatus add_shared_consumers(struct bus *bus)
{
    struct address address = address_of(bus, CHANNEL_OFFERS, NULL);
    jsConsumerConfig config = consumer_config(bus, &address);
    config.MaxAckPending = UNLIMITED;
    config.MaxWaiting = MAX_PULLS;
    natsStatus status = add_consumer(bus, &address, &config);
    if (status != NATS_OK)
        return status;

    address = address_of(bus, CHANNEL_BULLETINS, NULL);
    char inbox[sizeof address.subject];
    text_format(inbox, sizeof inbox, "%s.%s", address.subject, address.consumer);
    config = consumer_config(bus, &address);
    config.DeliverSubject = inbox;
    return add_consumer(bus, &address, &config);
}

enum error_code bus_establish(struct bus *bus, struct error *err)
{
    natsStatus status = readiness(bus);
    for (enum channel channel = 0; status == NATS_OK && channel < CHANNEL_COUNT; channel++)
        status = add_stream(bus, channel);
    return check(status ? status : add_shared_consumers(bus), "setting up JetStream", err);
}

enum error_code bus_purge(struct bus *bus, enum channel channel, struct error *err)
{
    struct address address = address_of(bus, channel, NULL);
    return check(js_PurgeStream(bus->stream_context, address.stream, NULL, NULL),
                 "emptying a stream", err);
}

enum error_code bus_publish(struct bus *bus, enum channel channel, const char *worker,
                            const char *id, const struct bytes *message, struct error *err)
{
    struct address address = address_of(bus, channel, worker);
    jsPubOptions options;
    jsPubOptions_Init(&options);
    options.MsgId = id;
    natsStatus status = readiness(bus);
    if (status == NATS_OK)
        status = js_Publish(NULL, bus->stream_context, address.subject, message->data,
                            (int)message->size, &options, NULL);
    return check(status, "publishing to JetStream", err);
}

static jsSubOptions bound_to(const struct address *address)
{
    jsSubOptions options;
    jsSubOptions_Init(&options);
    options.Stream = address->stream;
    options.Consumer = address->consumer;
    return options;
}

enum error_code bus_listen(struct bus *bus, natsMsgHandler handle, void *context,
                           natsSubscription **subscription, struct error *err)
{
    struct address address = address_of(bus, CHANNEL_BULLETINS, NULL);
    jsSubOptions options = bound_to(&address);
    return check(js_Subscribe(subscription, bus->stream_context, address.subject, handle, context,
                              NULL, &options, NULL),
                 "subscribing to the workers' events", err);
}

enum error_code bus_watch_workers(struct bus *bus, natsMsgHandler handle, void *context,
                                  natsSubscription **subscription, struct error *err)
{
    char subject[128];
    text_format(subject, sizeof subject, "$JS.EVENT.ADVISORY.CONSUMER.*.%s.*",
                address_of(bus, CHANNEL_DIRECTIVES, NULL).stream);
    return check(natsConnection_Subscribe(subscription, bus->connection, subject, handle, context),
                 "subscribing to JetStream's advisories", err);
}

static enum error_code inspect(struct bus *bus, enum channel channel, const char *worker,
                               jsConsumerInfo **info, struct error *err)
{
    struct address address = address_of(bus, channel, worker);
    natsStatus status = readiness(bus);
    if (status == NATS_OK)
        status = js_GetConsumerInfo(info, bus->stream_context, address.stream, address.consumer,
                                    NULL, NULL);
    return check(status, "asking JetStream about a consumer", err);
}

enum error_code bus_count_offers(struct bus *bus, uint64_t *count, struct error *err)
{
    jsConsumerInfo *info = NULL;
    if (inspect(bus, CHANNEL_OFFERS, NULL, &info, err) || !info)
        return err->code;
    *count = info->NumPending;
    jsConsumerInfo_Destroy(info);
    return ERR_NONE;
}

enum error_code bus_list_workers(struct bus *bus, jsConsumerNamesList **workers, struct error *err)
{
    struct address address = address_of(bus, CHANNEL_DIRECTIVES, NULL);
    jsErrCode reason = 0;
    natsStatus status =
        js_ConsumerNames(workers, bus->stream_context, address.stream, NULL, &reason);
    if (status == NATS_NOT_FOUND && !reason)
        return ERR_NONE;
    return check(status, "asking JetStream for the workers", err);
}

enum error_code bus_describe_worker(struct bus *bus, const char *worker, struct bytes *description,
                                    struct error *err)
{
    jsConsumerInfo *info = NULL;
    if (inspect(bus, CHANNEL_DIRECTIVES, worker, &info, err) || !info)
        return err->code;
    const char *text = info->Config->Description ? info->Config->Description : "";
    gnutls_datum_t plain = {0};
    if (!gnutls_base64_decode2(&(gnutls_datum_t){(uint8_t *)text, (unsigned)strlen(text)}, &plain))
        bytes_put(description, plain.data, plain.size);
    gnutls_free(plain.data);
    jsConsumerInfo_Destroy(info);
    return description->failed ? error_no_memory(err) : ERR_NONE;
}

/* The library puts the description into JSON without escaping it, so it goes as base 64. */
enum error_code bus_enrol(struct bus *bus, const char *worker, const struct bytes *description,
                          struct error *err)
{
    gnutls_datum_t text = {0};
    if (gnutls_base64_encode2(
            &(gnutls_datum_t){(uint8_t *)description->data, (unsigned)description->size}, &text))
        return error_no_memory(err);
    struct address address = address_of(bus, CHANNEL_DIRECTIVES, worker);
    jsConsumerConfig config = consumer_config(bus, &address);
    config.Description = (const char *)text.data;
    config.FilterSubject = address.subject;
    config.DeliverPolicy = js_DeliverNew;
    config.InactiveThreshold = config.AckWait;
    natsStatus status = readiness(bus);
    if (status == NATS_OK)
        status = add_consumer(bus, &address, &config);
    gnutls_free(text.data);
    return check(status, "joining JetStream", err);
}

void bus_withdraw(struct bus *bus, const char *worker)
{
    struct address address = address_of(bus, CHANNEL_DIRECTIVES, worker);
    if (bus_is_connected(bus))
        (void)js_DeleteConsumer(bus->stream_context, address.stream, worker, NULL, NULL);
}

enum error_code bus_subscribe(struct bus *bus, const char *worker, natsSubscription **subscription,
                              struct error *err)
{
    struct address address = address_of(bus, worker ? CHANNEL_DIRECTIVES : CHANNEL_OFFERS, worker);
    jsSubOptions options = bound_to(&address);
    return check(js_PullSubscribe(subscription, bus->stream_context, address.subject,
                                  address.consumer, NULL, &options, NULL),
                 "subscribing to JetStream", err);
}

natsMsg *bus_fetch(natsSubscription *subscription, double seconds, bool *failed)
{
    natsMsgList list = {0};
    natsStatus status =
        natsSubscription_Fetch(&list, subscription, 1, (int64_t)ceil(seconds * 1000), NULL);
    *failed = status != NATS_OK && status != NATS_TIMEOUT;
    natsMsg *message = NULL;
    if (status == NATS_OK && list.Count) {
        message = list.Msgs[0];
        list.Msgs[0] = NULL;
    }
    natsMsgList_Destroy(&list);
    return message;
}

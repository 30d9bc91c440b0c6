#include "server/cluster/relay.h"

#include "server/cluster/bus.h"
#include "server/cluster/mailbox.h"
#include "server/jobs/call.h"
#include "server/log.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double RETRY_SECONDS = 0.25, MAX_SURVEY_SECONDS = 1, SURVEYS_PER_LEASE = 4;

struct letter {
    STAILQ_ENTRY(letter) link;
    enum channel channel;
    char worker[WORKER_ID_SIZE], id[ID_SIZE];
    struct bytes text;
};

struct relay {
    struct mailbox mailbox; /* first, so that its address is the one to free */
    struct relay_listener listener;
    pthread_t thread;
    bool started;

    /* The thread's. */
    struct bus bus;
    natsSubscription *bulletins, *advisories;
    bool purged, established;
    double next_survey;
    struct worker_info *workers; /* of the last survey */
    size_t n_workers;
    struct error trouble; /* the last that was logged */

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    STAILQ_HEAD(letters, letter) letters;
    bool closing, workers_changed;
};

struct news {
    struct errand errand;
    struct relay *relay;
    struct bulletin bulletin;
    struct survey survey;
    struct worker_info workers[];
};

static void tell_bulletin(void *errand)
{
    struct news *news = errand;
    const struct relay *relay = news->relay;
    if (!relay->closing)
        relay->listener.heard(relay->listener.context, &news->bulletin);
    bulletin_clear(&news->bulletin);
    free(news);
}

/* One that cannot be read leaves a gap, which ends its attempt. */
static void receive_bulletin(natsConnection *connection, natsSubscription *subscription,
                             natsMsg *message, void *context)
{
    (void)connection, (void)subscription;
    struct relay *relay = context;
    struct news *news = calloc(1, sizeof *news);
    struct error err;
    if (news && !bulletin_read(natsMsg_GetData(message), (size_t)natsMsg_GetDataLength(message),
                               &news->bulletin, &err)) {
        news->relay = relay;
        mailbox_post(&relay->mailbox, &news->errand, tell_bulletin);
    } else if (news) {
        bulletin_clear(&news->bulletin);
        free(news);
    }
    natsMsg_Destroy(message);
}

static void receive_advisory(natsConnection *connection, natsSubscription *subscription,
                             natsMsg *message, void *context)
{
    (void)connection, (void)subscription;
    struct relay *relay = context;
    natsMsg_Destroy(message);
    pthread_mutex_lock(&relay->lock);
    relay->workers_changed = true;
    pthread_mutex_unlock(&relay->lock);
    pthread_cond_signal(&relay->changed);
}

static void tell_survey(void *errand)
{
    struct news *news = errand;
    const struct relay *relay = news->relay;
    if (!relay->closing)
        relay->listener.surveyed(relay->listener.context, &news->survey);
    free(news);
}

static void post_survey(struct relay *relay, struct survey survey)
{
    size_t size = survey.n_workers * sizeof *survey.workers;
    struct news *news = calloc(1, sizeof *news + size);
    if (!news)
        return;
    if (size)
        memcpy(news->workers, survey.workers, size);
    news->relay = relay;
    news->survey = survey;
    news->survey.workers = news->workers;
    mailbox_post(&relay->mailbox, &news->errand, tell_survey);
}

/* False for one that has just left, or that is of another version. */
static bool describe(struct relay *relay, const char *id, struct worker_info *info)
{
    for (size_t i = 0; i < relay->n_workers; i++) {
        if (strcmp(relay->workers[i].id, id) == 0) {
            *info = relay->workers[i];
            return true;
        }
    }
    struct bytes text = {0};
    json_t *json = NULL;
    struct error err;
    bool known = !bus_describe_worker(&relay->bus, id, &text, &err) &&
                 !json_read(text.data, text.size, &json, &err) &&
                 !worker_info_read(json, info, &err);
    json_decref(json);
    bytes_free(&text);
    return known;
}

static enum error_code list_workers(struct relay *relay, struct error *err)
{
    jsConsumerNamesList *names = NULL;
    if (bus_list_workers(&relay->bus, &names, err))
        return err->code;
    size_t count = 0;
    struct worker_info *workers = calloc((names ? (size_t)names->Count : 0) + 1, sizeof *workers);
    for (int i = 0; workers && names && i < names->Count; i++)
        count += describe(relay, names->List[i], &workers[count]);
    jsConsumerNamesList_Destroy(names);
    if (!workers)
        return error_no_memory(err);
    free(relay->workers);
    relay->workers = workers;
    relay->n_workers = count;
    return ERR_NONE;
}

static enum error_code survey(struct relay *relay, struct error *err)
{
    pthread_mutex_lock(&relay->lock);
    struct survey found = {
        .began_at = clock_seconds(), .connected = true, .drained = STAILQ_EMPTY(&relay->letters)};
    relay->workers_changed = false;
    pthread_mutex_unlock(&relay->lock);
    if (bus_count_offers(&relay->bus, &found.undelivered, err) || list_workers(relay, err))
        return err->code;
    found.workers = relay->workers;
    found.n_workers = relay->n_workers;
    post_survey(relay, found);
    relay->next_survey =
        clock_seconds() + fmin(relay->bus.lease / SURVEYS_PER_LEASE, MAX_SURVEY_SECONDS);
    if (relay->trouble.code)
        log_info("NATS is reachable again");
    relay->trouble = (struct error){0};
    return ERR_NONE;
}

static void unsubscribe(struct relay *relay)
{
    natsSubscription_Destroy(relay->bulletins);
    natsSubscription_Destroy(relay->advisories);
    relay->bulletins = relay->advisories = NULL;
}

/* The offers of an earlier run are void: the store says which jobs wait. */
static enum error_code establish(struct relay *relay, struct error *err)
{
    struct bus *bus = &relay->bus;
    if (bus_is_closed(bus)) {
        unsubscribe(relay);
        if (bus_connect(bus, err))
            return err->code;
    }
    if (bus_establish(bus, err) || (!relay->purged && bus_purge(bus, CHANNEL_OFFERS, err)))
        return err->code;
    relay->purged = true;
    if ((!relay->bulletins && bus_listen(bus, receive_bulletin, relay, &relay->bulletins, err)) ||
        (!relay->advisories &&
         bus_watch_workers(bus, receive_advisory, relay, &relay->advisories, err)))
        return err->code;
    relay->established = true;
    relay->next_survey = 0;
    return ERR_NONE;
}

static void drop_first_letter(struct relay *relay)
{
    pthread_mutex_lock(&relay->lock);
    struct letter *letter = STAILQ_FIRST(&relay->letters);
    STAILQ_REMOVE_HEAD(&relay->letters, link);
    pthread_mutex_unlock(&relay->lock);
    bytes_free(&letter->text);
    free(letter);
}

static enum error_code send_letter(struct relay *relay, const struct letter *letter,
                                   struct error *err)
{
    if (bus_publish(&relay->bus, letter->channel, letter->worker[0] ? letter->worker : NULL,
                    letter->id[0] ? letter->id : NULL, &letter->text, err))
        return err->code;
    drop_first_letter(relay);
    return ERR_NONE;
}

static void note_trouble(struct relay *relay, const struct error *err)
{
    if (!relay->trouble.code || relay->trouble.code != err->code)
        log_error("no jobs go to workers until this is mended: %s", err->message);
    relay->trouble = *err;
    relay->established = false;
    post_survey(relay, (struct survey){.began_at = clock_seconds()});
}

/* Waits until there is something to do. Gives the letter to send, or NULL if a survey is due. */
static const struct letter *await_work(struct relay *relay, double not_before, bool *closing)
{
    pthread_mutex_lock(&relay->lock);
    double now;
    bool survey_is_due;
    for (;;) {
        now = clock_seconds();
        survey_is_due = relay->workers_changed || now >= relay->next_survey;
        if (relay->closing ||
            (now >= not_before && (survey_is_due || !STAILQ_EMPTY(&relay->letters))))
            break;
        wait_for_change(&relay->changed, &relay->lock,
                        (now < not_before ? not_before : relay->next_survey) - now);
    }
    *closing = relay->closing;
    const struct letter *letter = survey_is_due ? NULL : STAILQ_FIRST(&relay->letters);
    pthread_mutex_unlock(&relay->lock);
    return letter;
}

static void *serve(void *context)
{
    struct relay *relay = context;
    bool closing = false;
    for (double not_before = 0;;) {
        const struct letter *letter = await_work(relay, not_before, &closing);
        if (closing)
            break;
        struct error err;
        if (!relay->established ? establish(relay, &err)
            : letter            ? send_letter(relay, letter, &err)
                                : survey(relay, &err)) {
            note_trouble(relay, &err);
            not_before = clock_seconds() + RETRY_SECONDS;
        }
    }
    unsubscribe(relay);
    nats_ReleaseThreadMemory();
    return NULL;
}

static void free_relay(uv_handle_t *bell)
{
    free(bell->data);
}

enum error_code relay_create(uv_loop_t *loop, const struct flags *flags,
                             struct relay_listener listener, struct relay **relay,
                             struct error *err)
{
    struct relay *made = calloc(1, sizeof *made);
    if (!made)
        return error_no_memory(err);
    made->listener = listener;
    made->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    made->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    STAILQ_INIT(&made->letters);
    made->bus.lease = flags->lease;
    if (bus_prepare(&made->bus, flags, "descentd", err) ||
        mailbox_open(&made->mailbox, loop, err)) {
        bus_close(&made->bus);
        free(made);
        return err->code;
    }
    *relay = made;
    return ERR_NONE;
}

enum error_code relay_start(struct relay *relay, const char *cluster, struct error *err)
{
    text_format(relay->bus.cluster, sizeof relay->bus.cluster, "%s", cluster);
    int number = pthread_create(&relay->thread, NULL, serve, relay);
    if (number)
        return error_system(err, number, "starting a thread");
    relay->started = true;
    (void)pthread_setname_np(relay->thread, "nats-relay");
    return ERR_NONE;
}

void relay_close(struct relay *relay)
{
    if (!relay)
        return;
    pthread_mutex_lock(&relay->lock);
    relay->closing = true;
    pthread_mutex_unlock(&relay->lock);
    pthread_cond_signal(&relay->changed);
    if (relay->started)
        pthread_join(relay->thread, NULL);
    bus_close(&relay->bus);
    while (!STAILQ_EMPTY(&relay->letters))
        drop_first_letter(relay);
    free(relay->workers);
    mailbox_close(&relay->mailbox, free_relay);
}

/* Takes `json`. */
static void leave_letter(struct relay *relay, struct letter draft, json_t *json)
{
    struct letter *letter = malloc(sizeof *letter);
    struct error err;
    if (json_to_text(json, &draft.text, &err) || !letter) {
        bytes_free(&draft.text);
        free(letter);
        return;
    }
    *letter = draft;
    pthread_mutex_lock(&relay->lock);
    STAILQ_INSERT_TAIL(&relay->letters, letter, link);
    pthread_mutex_unlock(&relay->lock);
    pthread_cond_signal(&relay->changed);
}

void relay_offer(struct relay *relay, const struct offer *offer)
{
    struct letter letter = {.channel = CHANNEL_OFFERS};
    memcpy(letter.id, offer->id, sizeof letter.id);
    leave_letter(relay, letter, offer_json(offer));
}

void relay_direct(struct relay *relay, const char *worker, const struct directive *directive)
{
    struct letter letter = {.channel = CHANNEL_DIRECTIVES};
    text_format(letter.worker, sizeof letter.worker, "%s", worker);
    leave_letter(relay, letter, directive_json(directive));
}

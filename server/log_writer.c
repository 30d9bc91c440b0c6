#include "server/log_writer.h"

#include <pthread.h>
#include <unistd.h>

enum { MAX_WAITING_BYTES = 2 << 20, GATHER_MILLISECONDS = 10, FAREWELL_MILLISECONDS = 250 };

static struct {
    pthread_t thread;
    pthread_mutex_t lock; /* guards all that follows */
    pthread_cond_t called;
    bool started, asleep, stopping;
    struct bytes waiting;
    uint64_t waiting_lines, dropped;
} writer = {.lock = PTHREAD_MUTEX_INITIALIZER, .called = PTHREAD_COND_INITIALIZER};

static bool write_lines(const struct bytes *lines)
{
    struct error unheard;
    return !file_write(STDERR_FILENO, lines->data, lines->size, "logging", &unheard);
}

static struct timespec from_now(long milliseconds)
{
    enum { MILLION = 1000000, BILLION = 1000000000 };
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    long nanoseconds = now.tv_nsec + milliseconds * MILLION;
    return (struct timespec){now.tv_sec + nanoseconds / BILLION, nanoseconds % BILLION};
}

/* After a write it lets lines gather for a moment, so that a busy daemon need not wake it. */
static void *serve(void *unused)
{
    struct bytes writing = {0};
    pthread_mutex_lock(&writer.lock);
    while (writer.waiting.size || !writer.stopping) {
        writer.asleep = !writer.waiting.size;
        if (writer.asleep) {
            pthread_cond_wait(&writer.called, &writer.lock);
            continue;
        }
        struct bytes emptied = {.data = writing.data, .capacity = writing.capacity};
        uint64_t lines = writer.waiting_lines;
        writing = writer.waiting;
        writer.waiting = emptied;
        writer.waiting_lines = 0;
        pthread_mutex_unlock(&writer.lock);
        bool written = write_lines(&writing);
        pthread_mutex_lock(&writer.lock);
        writer.dropped += written ? 0 : lines;
        struct timespec until = from_now(GATHER_MILLISECONDS);
        if (!writer.stopping)
            pthread_cond_timedwait(&writer.called, &writer.lock, &until);
    }
    bytes_free(&writer.waiting);
    writer.started = false;
    pthread_mutex_unlock(&writer.lock);
    bytes_free(&writing);
    return unused;
}

enum error_code log_writer_start(struct error *err)
{
    pthread_mutex_lock(&writer.lock);
    int number = pthread_create(&writer.thread, NULL, serve, NULL);
    writer.started = !number;
    pthread_mutex_unlock(&writer.lock);
    if (number)
        return error_system(err, number, "starting a thread");
    (void)pthread_setname_np(writer.thread, "log-writer");
    return ERR_NONE;
}

void log_writer_stop(void)
{
    pthread_mutex_lock(&writer.lock);
    bool started = writer.stopping = writer.started;
    pthread_mutex_unlock(&writer.lock);
    pthread_cond_signal(&writer.called);
    struct timespec until = from_now(FAREWELL_MILLISECONDS);
    if (started)
        (void)pthread_timedjoin_np(writer.thread, NULL, &until);
}

static void queue(const struct bytes *line)
{
    bool fits = !line->failed && writer.waiting.size + line->size <= MAX_WAITING_BYTES;
    if (fits)
        bytes_put(&writer.waiting, line->data, line->size);
    if (fits && !writer.waiting.failed)
        writer.waiting_lines++;
    else
        writer.dropped++;
    writer.waiting.failed = false;
}

void log_writer_put(const struct bytes *line, bool urgent)
{
    pthread_mutex_lock(&writer.lock);
    bool wake = urgent || writer.asleep;
    writer.asleep = false;
    if (writer.started)
        queue(line);
    else if (line->failed || !write_lines(line))
        writer.dropped++;
    pthread_mutex_unlock(&writer.lock);
    if (wake)
        pthread_cond_signal(&writer.called);
}

uint64_t log_writer_dropped(void)
{
    pthread_mutex_lock(&writer.lock);
    uint64_t dropped = writer.dropped;
    pthread_mutex_unlock(&writer.lock);
    return dropped;
}

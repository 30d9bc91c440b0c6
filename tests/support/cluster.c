#include "tests/support/cluster.h"

#include "tests/support/proxy.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_PROCESSES = 16, MAX_ARGUMENTS = 32, PATIENCE_SECONDS = 30, MOMENT_MICROSECONDS = 10000 };
enum { FIRST_PORT = 20000, PORTS = 12000 };

static struct process processes[MAX_PROCESSES];
static size_t n_processes;
static char *scratch;
static const char *daemon_flags[MAX_ARGUMENTS], *url_of_nats;
static unsigned daemon_port;

static void print_logs(void)
{
    if (daemon_port)
        (void)fprintf(stderr, "--- daemon\n%s", daemon_log());
    for (size_t i = 0; i < n_processes; i++)
        (void)fprintf(stderr, "--- %s\n%s", processes[i].log, file_text(processes[i].log));
}

void wait_a_moment(double since, const char *condition)
{
    if (clock_seconds() - since > PATIENCE_SECONDS) {
        print_logs();
        fail_msg("it never came true that %s", condition);
    }
    usleep(MOMENT_MICROSECONDS);
}

const char *scratch_path(const char *name)
{
    const char *temporary = getenv("TMPDIR");
    if (!scratch)
        scratch = mkdtemp(format("%s/descentd-cluster-XXXXXX", temporary ? temporary : "/tmp"));
    assert_non_null(scratch);
    return format("%s/%s", scratch, name);
}

const char *scratch_file(const char *name, const char *content)
{
    const char *path = scratch_path(name);
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    assert_true(fputs(content, file) >= 0);
    assert_int_equal(fclose(file), 0);
    return path;
}

/* Below those that the kernel hands out, so that no client takes it while its server restarts. */
unsigned free_port(void)
{
    static unsigned tried;
    for (;;) {
        unsigned port = FIRST_PORT + ((unsigned)getpid() * 97 + tried++) % PORTS;
        struct sockaddr_in address = {.sin_family = AF_INET,
                                      .sin_port = htons((uint16_t)port),
                                      .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
        int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
        assert_true(listener >= 0 && tried < PORTS);
        bool is_free = bind(listener, (struct sockaddr *)&address, sizeof address) == 0;
        close(listener);
        if (is_free)
            return port;
    }
}

static size_t append(const char **arguments, size_t count, const char *const *more)
{
    for (; more && *more; more++) {
        assert_true(count < MAX_ARGUMENTS - 1);
        arguments[count++] = *more;
    }
    arguments[count] = NULL;
    return count;
}

static struct process *add_process(const char *kind)
{
    assert_true(n_processes < MAX_PROCESSES);
    const char *name = format("%s-%zu", kind, n_processes);
    processes[n_processes] = (struct process){
        .name = name, .folder = scratch_path(name), .log = scratch_path(format("%s.log", name))};
    return &processes[n_processes++];
}

static void spawn(struct process *process, const char *const *arguments)
{
    int log = open(process->log, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600);
    assert_true(log >= 0);
    process->pid = fork();
    assert_true(process->pid >= 0);
    if (process->pid == 0) {
        /* A test that crashes must not leave it behind. */
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(log, STDOUT_FILENO);
        dup2(log, STDERR_FILENO);
        execvp(arguments[0], (char **)arguments);
        perror(arguments[0]);
        _exit(EXIT_FAILURE);
    }
    close(log);
}

void nats_restart(struct process *server)
{
    spawn(server, LIST("nats-server", "--config", format("%s.conf", server->folder)));
    EVENTUALLY(strstr(file_text(server->log), "Server is ready"));
}

struct process *nats_start(const char *configuration)
{
    struct process *server = add_process("nats");
    server->port = free_port();
    scratch_file(
        format("%s.conf", server->name),
        format("listen: \"127.0.0.1:%u\"\nserver_name: %s\njetstream { store_dir: \"%s\" }\n%s\n",
               server->port, server->name, server->folder, configuration));
    nats_restart(server);
    return server;
}

const char *nats_url(const struct process *server)
{
    return format("nats://127.0.0.1:%u", server->port);
}

void cluster_restart(void)
{
    daemon_start(daemon_flags);
}

void cluster_start(const char *url, const char *const *flags)
{
    if (!daemon_port)
        daemon_port = free_port();
    url_of_nats = url;
    size_t count = append(daemon_flags, 0,
                          LIST("--listen", format("127.0.0.1:%u", daemon_port), "--nats", url,
                               "--threads", "0", "--lease", "1"));
    append(daemon_flags, count, flags);
    cluster_restart();
}

void proxy_restart(struct process *proxy, const char *unwanted)
{
    int listener = proxy_listen(proxy->port);
    assert_true(listener >= 0);
    proxy->pid = fork();
    assert_true(proxy->pid >= 0);
    if (proxy->pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        proxy_serve(listener, daemon_port, unwanted);
    }
    close(listener);
}

struct process *proxy_start(const char *unwanted)
{
    struct process *proxy = add_process("proxy");
    scratch_file(format("%s.log", proxy->name), "");
    proxy->port = free_port();
    proxy_restart(proxy, unwanted);
    return proxy;
}

struct process *worker_start_behind(const struct process *proxy)
{
    return worker_start(LIST("--server", format("http://127.0.0.1:%u", proxy->port)));
}

struct process *worker_spawn(const char *binary, const char *const *flags)
{
    struct process *worker = add_process("worker");
    const char *arguments[MAX_ARGUMENTS];
    size_t count = append(arguments, 0,
                          LIST(binary ? binary : daemon_binary(), "worker", "--nats", url_of_nats,
                               "--server", format("http://127.0.0.1:%u", daemon_port), "--threads",
                               "1", "--cache-dir", worker->folder));
    append(arguments, count, flags);
    spawn(worker, arguments);
    return worker;
}

struct process *worker_await(struct process *worker)
{
    static const char label[] = "working as ";
    const char *line;
    EVENTUALLY((line = strstr(file_text(worker->log), label)));
    line += strlen(label);
    worker->name = format("%.*s", (int)strcspn(line, "\n"), line);
    return worker;
}

struct process *worker_start(const char *const *flags)
{
    struct process *worker = worker_await(worker_spawn(NULL, flags));
    EVENTUALLY(strstr(page_ids(get("/v1/workers")), worker->name));
    return worker;
}

static int await_exit(struct process *process)
{
    int status;
    EVENTUALLY(waitpid(process->pid, &status, WNOHANG) == process->pid);
    process->pid = 0;
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

void assert_refused(struct process *worker, const char *reason)
{
    int status = await_exit(worker);
    assert_contains(file_text(worker->log), reason);
    assert_int_equal(status, EXIT_FAILURE);
}

void process_signal(const struct process *process, int signal)
{
    assert_true(process && process->pid > 0);
    assert_int_equal(kill(process->pid, signal), 0);
}

void process_kill(struct process *process)
{
    process_signal(process, SIGKILL);
    await_exit(process);
}

static bool stops_cleanly(struct process *process)
{
    process_signal(process, SIGCONT);
    process_signal(process, SIGTERM);
    int status = await_exit(process);
    if (status)
        (void)fprintf(stderr, "%s ended with %d:\n%s", process->name, status,
                      file_text(process->log));
    return status == 0;
}

void process_stop(struct process *process)
{
    assert_true(stops_cleanly(process));
}

struct process *holder_of(const char *job)
{
    const char *id = json_string_value(at(get("/v1/jobs/%s", job), "worker"));
    for (size_t i = 0; id && i < n_processes; i++)
        if (strcmp(processes[i].name, id) == 0)
            return &processes[i];
    return NULL;
}

int cluster_teardown(void **state)
{
    bool clean = true;
    for (size_t i = 0; i < n_processes; i++)
        if (processes[i].pid && !processes[i].port)
            clean &= stops_cleanly(&processes[i]);
    if (getenv("CLUSTER_LOGS"))
        print_logs();
    clean &= daemon_teardown(state) == 0;
    for (size_t i = 0; i < n_processes; i++)
        if (processes[i].pid)
            process_kill(&processes[i]);
    if (scratch)
        remove_tree(scratch);
    scratch = NULL;
    n_processes = daemon_port = 0;
    return clean ? 0 : -1;
}

struct reference reference_of(const char *job)
{
    const char *config = dump(at(get("/v1/jobs/%s?wait=true", job), "config"));
    struct bytes_reader weights = tensors_of(job);
    return (struct reference){.config = config,
                              .epochs = get("/v1/jobs/%s/events?types=epoch", job),
                              .weights = weights.at,
                              .weights_size = weights.left};
}

const char *submit_again(const struct reference *reference)
{
    return text_at(CALL(.path = "/v1/jobs", .expect = 202, .headers = LIST(JSON_TYPE),
                        .body = reference->config)
                       ->json,
                   "id");
}

void assert_repeats(const char *job, const struct reference *reference)
{
    const char *status;
    EVENTUALLY(strcmp(status = text_at(get("/v1/jobs/%s", job), "status"), "running") != 0 &&
               strcmp(status, "queued") != 0);
    struct reference found = reference_of(job);
    assert_int_equal(json_array_size(found.epochs), json_array_size(reference->epochs));
    assert_true(json_array_size(found.epochs) > 0);
    for (size_t i = 0; i < json_array_size(found.epochs); i++)
        assert_same_json(timeless(json_array_get(found.epochs, i)),
                         timeless(json_array_get(reference->epochs, i)));
    assert_int_equal(found.weights_size, reference->weights_size);
    assert_true(memcmp(found.weights, reference->weights, found.weights_size) == 0);
}

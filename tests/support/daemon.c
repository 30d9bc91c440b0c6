#include "tests/support/daemon.h"

#include "tests/support/expect.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_ARGUMENTS = 32, PATIENCE_SECONDS = 120, WALK_DEPTH = 8 };

static pid_t pid;
static char *scratch;
static char address[64];
static size_t files_seen;

static const char *log_path(void)
{
    return format("%s/log", scratch);
}

const char *daemon_binary(void)
{
    const char *binary = getenv("DESCENTD_BINARY");
    return binary ? binary : "build/descentd";
}

const char *daemon_address(void)
{
    return address;
}

pid_t daemon_pid(void)
{
    return pid;
}

const char *daemon_directory(void)
{
    return format("%s/data", scratch);
}

const char *daemon_log(void)
{
    return file_text(log_path());
}

static void become_daemon(const char **arguments, int output, int log)
{
    /* A test that crashes must not leave its daemon behind. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(log >= 0 ? log : open(log_path(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600),
         STDERR_FILENO);
    dup2(output, STDOUT_FILENO);
    /* Otherwise a stop that hangs would pass, and one that is slow would skip the leak check. */
    setenv("DESCENTD_STOP_TIMEOUT", "1h", true);
    execv(arguments[0], (char **)arguments);
    perror(arguments[0]);
    _exit(EXIT_FAILURE);
}

static int end_with(int signal)
{
    int status = -1;
    if (pid > 0 && kill(pid, signal) == 0)
        waitpid(pid, &status, 0);
    pid = 0;
    return status;
}

static pid_t spawn(const char *const *flags, int output, int log)
{
    const char *temporary = getenv("TMPDIR");
    if (!scratch)
        scratch = mkdtemp(format("%s/descentd-test-XXXXXX", temporary ? temporary : "/tmp"));
    assert_non_null(scratch);
    const char *arguments[MAX_ARGUMENTS] = {daemon_binary(), "--listen", "127.0.0.1:0",
                                            "--data-dir", daemon_directory()};
    for (size_t count = 5; flags && *flags && count < MAX_ARGUMENTS - 1; flags++)
        arguments[count++] = *flags;

    /* A hang anywhere in the test ends the program. */
    alarm(PATIENCE_SECONDS);
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0)
        become_daemon(arguments, output, log);
    return child;
}

pid_t daemon_command(const char *const *words)
{
    return spawn(words, STDERR_FILENO, -1);
}

int daemon_spawn(const char *const *flags, int log)
{
    int ends[2];
    assert_int_equal(pid, 0);
    assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
    pid = spawn(flags, ends[1], log);
    close(ends[1]);
    return ends[0];
}

static bool launch(const char *const *flags, int log)
{
    FILE *output = fdopen(daemon_spawn(flags, log), "r");
    assert_non_null(output);
    int read = fscanf(output, "listening on %*[htps]://%63s", address);
    fclose(output);
    return read == 1;
}

int daemon_try_start(const char *const *flags)
{
    if (launch(flags, -1))
        return 0;
    int status = end_with(0);
    return status ? status : -1;
}

void daemon_start(const char *const *flags)
{
    if (daemon_try_start(flags))
        fail_msg("the daemon did not start:\n%s", daemon_log());
}

const char *daemon_refusal(const char *const *flags)
{
    int status = daemon_try_start(flags);
    assert_true(WIFEXITED(status) && WEXITSTATUS(status));
    return daemon_log();
}

void daemon_start_logging_to(int log)
{
    assert_true(launch(NULL, log));
}

static bool stops_cleanly(void)
{
    int status = end_with(SIGTERM);
    if (status != 0)
        fprintf(stderr, "the daemon ended with wait status %#x:\n%s", status, daemon_log());
    return status == 0;
}

void daemon_stop(void)
{
    assert_true(stops_cleanly());
}

void daemon_kill(void)
{
    assert_true(WIFSIGNALED(end_with(SIGKILL)));
}

int daemon_setup(void **state)
{
    (void)state;
    daemon_start(NULL);
    return 0;
}

static int remove_entry(const char *path, const struct stat *about, int type, struct FTW *walk)
{
    (void)about, (void)type, (void)walk;
    return remove(path);
}

void remove_tree(const char *path)
{
    nftw(path, remove_entry, WALK_DEPTH, FTW_DEPTH | FTW_PHYS);
}

int daemon_teardown(void **state)
{
    (void)state;
    bool clean = !pid || stops_cleanly();
    if (scratch)
        remove_tree(scratch);
    scratch = NULL;
    alarm(0);
    return clean ? 0 : -1;
}

static int count_entry(const char *path, const struct stat *about, int type, struct FTW *walk)
{
    (void)about;
    files_seen += type == FTW_F && !strstr(path + walk->base, ".db");
    return 0;
}

size_t daemon_files(void)
{
    files_seen = 0;
    assert_int_equal(nftw(daemon_directory(), count_entry, WALK_DEPTH, FTW_PHYS), 0);
    return files_seen;
}

static size_t megabytes_of(const char *label)
{
    const char *line = strstr(file_text(format("/proc/%d/status", pid)), label);
    assert_non_null(line);
    return strtoul(line + strlen(label), NULL, 10) >> 10;
}

void skip_if_sanitized(void)
{
    const char *maps = file_text(format("/proc/%d/maps", pid));
    if (strstr(maps, "libasan") || strstr(maps, "libtsan"))
        skip();
}

size_t daemon_megabytes(void)
{
    return megabytes_of("VmRSS:");
}

size_t daemon_peak_megabytes(void)
{
    return megabytes_of("VmHWM:");
}

int daemon_send(const char *text)
{
    struct sockaddr_in to = {.sin_family = AF_INET,
                             .sin_port =
                                 htons((uint16_t)strtol(strchr(address, ':') + 1, NULL, 10)),
                             .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int connection = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_int_equal(connect(connection, (struct sockaddr *)&to, sizeof to), 0);
    assert_true(dprintf(connection, "%s", text) >= 0);
    return connection;
}

int daemon_post(const char *path, const char *body, size_t declared)
{
    return daemon_send(format("POST %s HTTP/1.1\r\nHost: %s\r\nContent-Length: %zu\r\n\r\n%s", path,
                              address, declared, body));
}

const char *daemon_answer(int connection)
{
    char answer[1024] = "";
    ssize_t size = read(connection, answer, sizeof answer - 1);
    close(connection);
    return size > 0 ? format("%s", answer) : "";
}

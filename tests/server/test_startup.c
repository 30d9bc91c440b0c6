/* What the daemon reads from files as it starts: its cgroups' limits and its token. */
#include "server/allowance.h"
#include "server/token.h"

#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static char scratch[32];

static int enter_scratch(void **state)
{
    (void)state;
    text_format(scratch, sizeof scratch, "/tmp/descentd-start-XXXXXX");
    return !mkdtemp(scratch) || chdir(scratch);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static int leave_scratch(void **state)
{
    (void)state;
    return chdir("/") || nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void put(const char *path, const char *text)
{
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    assert_true(fputs(text, file) >= 0);
    assert_int_equal(fclose(file), 0);
}

static void the_tightest_quota_on_the_way_to_the_root_counts(void **state)
{
    (void)state;
    assert_int_equal(mkdir("pod", 0700) || mkdir("pod/app", 0700), 0);
    put("membership", "0::/pod/app\n");
    put("pod/app/cpu.max", "max 100000\n");
    assert_int_equal(allowance_of_cgroups("membership", ".").cores, UINT64_MAX);
    put("pod/cpu.max", "350000 100000\n");
    assert_int_equal(allowance_of_cgroups("membership", ".").cores, 3);
    put("pod/app/cpu.max", "800000 100000\n");
    assert_int_equal(allowance_of_cgroups("membership", ".").cores, 3);
    put("cpu.max", "50000 100000\n");
    assert_int_equal(allowance_of_cgroups("membership", ".").cores, 1);
}

/* A container sees the host's path for its group, but has that group mounted as the root. */
static void a_version_1_quota_is_found_in_a_container(void **state)
{
    (void)state;
    assert_int_equal(mkdir("cpu,cpuacct", 0700), 0);
    put("membership", "5:memory:/docker/abc\n4:cpu,cpuacct:/docker/abc\nnonsense\n");
    put("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    put("cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    assert_int_equal(allowance_of_cgroups("membership", ".").cores, UINT64_MAX);
    put("cpu,cpuacct/cpu.cfs_quota_us", "200000\n");
    assert_int_equal(allowance_of_cgroups("membership", ".").cores, 2);
    assert_int_equal(allowance_of_cgroups("absent", ".").cores, UINT64_MAX);
}

static void the_tightest_memory_limit_counts_in_either_version(void **state)
{
    (void)state;
    assert_int_equal(mkdir("pod", 0700) || mkdir("pod/app", 0700) || mkdir("memory", 0700), 0);
    put("membership", "5:memory:/docker/abc\n0::/pod/app\n");
    put("pod/app/memory.max", "max\n");
    assert_int_equal(allowance_of_cgroups("membership", ".").memory, UINT64_MAX);
    put("memory/memory.limit_in_bytes", "9223372036854771712\n");
    put("pod/memory.max", "8589934592\n");
    assert_int_equal(allowance_of_cgroups("membership", ".").memory, 8ULL << 30);
    put("memory/memory.limit_in_bytes", "536870912\n");
    assert_int_equal(allowance_of_cgroups("membership", ".").memory, 512 << 20);
}

static void a_made_token_is_private_and_lasts(void **state)
{
    (void)state;
    struct token made;
    struct token again;
    struct error err;
    assert_int_equal(token_kept(".", &made, &err), ERR_NOT_FOUND);
    assert_int_equal(token_keep(".", &made, &err), ERR_NONE);
    assert_int_equal(strlen(made.text), 48);
    assert_int_equal(token_keep(".", &again, &err), ERR_NONE);
    assert_string_equal(made.text, again.text);

    struct stat status;
    assert_int_equal(stat("token", &status), 0);
    assert_int_equal(status.st_mode & 0077, 0);
    assert_int_equal(unlink("token"), 0);
    assert_int_equal(token_keep(".", &again, &err), ERR_NONE);
    assert_string_not_equal(made.text, again.text);
}

/* A blank file must stop the daemon, not leave it without a token. */
static void a_token_file_holds_one_word(void **state)
{
    (void)state;
    const struct flags flags = {.token_file = "given"};
    struct token token;
    struct error err;
    assert_int_equal(token_given(&flags, &token, &err), ERR_NOT_FOUND);
    put("given", "s3cret\r\n");
    assert_int_equal(token_given(&flags, &token, &err), ERR_NONE);
    assert_string_equal(token.text, "s3cret");
    put("given", "\n");
    assert_int_equal(token_given(&flags, &token, &err), ERR_INVALID);
    put("given", "s3cret\nmore\n");
    assert_int_equal(token_given(&flags, &token, &err), ERR_INVALID);
    assert_null(strstr(err.message, "s3cret"));
}

#define IN_SCRATCH(test) cmocka_unit_test_setup_teardown(test, enter_scratch, leave_scratch)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(the_tightest_quota_on_the_way_to_the_root_counts),
        IN_SCRATCH(a_version_1_quota_is_found_in_a_container),
        IN_SCRATCH(the_tightest_memory_limit_counts_in_either_version),
        IN_SCRATCH(a_made_token_is_private_and_lasts),
        IN_SCRATCH(a_token_file_holds_one_word),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

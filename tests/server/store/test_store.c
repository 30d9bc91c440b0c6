#include "server/store/store.h"
#include "tests/support/disk.h"
#include "tests/support/expect.h"

#include <sys/stat.h>
#include <unistd.h>

static uv_loop_t loop;
static const char *path;
static struct store *store;

static void nothing(void *context, struct db *db)
{
    (void)context, (void)db;
}

static struct error open_store(struct store **opened)
{
    struct error err = {0};
    store_open(&loop, path, nothing, NULL, opened, &err);
    return err;
}

static void close_store(void)
{
    if (store)
        store_close(store);
    store = NULL;
    uv_run(&loop, UV_RUN_DEFAULT);
}

static int set_up(void **state)
{
    (void)state;
    path = disk_new_directory();
    return uv_loop_init(&loop) || open_store(&store).code;
}

static int tear_down(void **state)
{
    (void)state;
    disk.full = false;
    close_store();
    disk_remove_directory(path);
    return uv_loop_close(&loop);
}

struct write {
    struct errand errand;
    const char *key;
    struct file_name adopt, drop;
    bool refuses;
    size_t turn; /* in which it was done */
};

static void apply(void *errand, struct db *db)
{
    const struct write *write = errand;
    DB_RUN(db, "INSERT INTO settings VALUES (?1, x'00')", sql_text(write->key));
    db_adopt_file(db, &write->adopt);
    db_drop_file(db, &write->drop);
    if (write->refuses)
        db_refuse(db, ERR_WRONG_STATE, NULL, "no");
}

static void note_turn(void *errand)
{
    static size_t turns;
    ((struct write *)errand)->turn = ++turns;
}

static enum error_code write_now(struct write write)
{
    store_write(store, &write.errand, apply, note_turn);
    uv_run(&loop, UV_RUN_DEFAULT);
    return write.errand.error.code;
}

static size_t rows;

static void count(void *errand, struct db *db)
{
    (void)errand;
    rows = row_integer(db_run(db, "SELECT count(*) FROM settings", NULL, 0), 0);
}

static size_t stored_keys(void)
{
    struct write read = {0};
    store_read(store, &read.errand, count, note_turn);
    uv_run(&loop, UV_RUN_DEFAULT);
    return rows;
}

static struct file_name spooled_file(void)
{
    struct file_name name;
    struct error err;
    assert_int_equal(file_name_new(&name, "model", &err), ERR_NONE);
    assert_int_equal(file_create(&store_directory(store)->spool, &name,
                                 &(struct bytes){.data = "weights", .size = 7}, &err),
                     ERR_NONE);
    return name;
}

static mode_t mode_of(const char *name)
{
    struct stat status;
    assert_int_equal(stat(format("%s/%s", path, name), &status), 0);
    return status.st_mode & 0777;
}

static void the_directory_is_private_even_if_it_was_not(void **state)
{
    (void)state;
    close_store();
    assert_int_equal(chmod(path, 0755), 0);
    assert_int_equal(open_store(&store).code, ERR_NONE);
    assert_int_equal(mode_of("."), 0700);
    assert_int_equal(mode_of("files"), 0700);
    assert_int_equal(mode_of("descentd.db"), 0600);
    assert_int_equal(mode_of("descentd.db-wal"), 0600);
}

static void a_second_store_is_refused_and_touches_nothing(void **state)
{
    (void)state;
    struct store *second;
    spooled_file();
    assert_contains(open_store(&second).message, "another descentd");
    assert_int_equal(disk_count_files(path, "spool/*"), 1);
}

static void stamp_newer_version(void *errand, struct db *db)
{
    (void)errand;
    db_script(db, "PRAGMA user_version = 99");
}

static void a_newer_directory_is_refused_untouched(void **state)
{
    (void)state;
    struct write write = {0};
    store_write(store, &write.errand, stamp_newer_version, note_turn);
    uv_run(&loop, UV_RUN_DEFAULT);
    spooled_file();
    close_store();
    assert_contains(open_store(&store).message, "version 99");
    assert_int_equal(disk_count_files(path, "spool/*"), 1);
}

static void leftovers_go_at_start_and_stored_files_stay(void **state)
{
    (void)state;
    struct file_name stored = spooled_file();
    assert_int_equal(write_now((struct write){.key = "a", .adopt = stored}), ERR_NONE);
    spooled_file();
    disk_write_file(format("%s/files/unnamed.model", path), "moved but never committed");
    close_store();
    assert_int_equal(open_store(&store).code, ERR_NONE);
    assert_int_equal(disk_count_files(path, "spool/*"), 0);
    assert_int_equal(disk_count_files(path, "files/*"), 1);
    assert_string_equal(file_text(format("%s/files/%s", path, stored.text)), "weights");
}

/* They may be someone else's, or all that is left of a lost database. */
static void files_without_a_database_are_not_swept_away(void **state)
{
    (void)state;
    close_store();
    disk_write_file(format("%s/files/thesis.txt", path), "only copy");
    assert_int_equal(unlink(format("%s/descentd.db", path)), 0);
    assert_contains(open_store(&store).message, "no database");
    assert_int_equal(disk_count_files(path, "files/*"), 1);
}

static void writes_share_a_sync_and_are_done_in_order_after_it(void **state)
{
    (void)state;
    static struct write writes[200];
    disk.syncs = 0;
    disk.stalled = true;
    for (size_t i = 0; i < COUNT(writes); i++) {
        writes[i].key = format("%zu", i);
        store_write(store, &writes[i].errand, apply, note_turn);
    }
    while (!disk.syncs)
        uv_sleep(1);
    uv_run(&loop, UV_RUN_NOWAIT);
    size_t early = writes[0].turn;
    disk.stalled = false;
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_int_equal(early, 0);
    assert_in_range(disk.syncs, 1, 2);
    for (size_t i = 1; i < COUNT(writes); i++)
        assert_int_equal(writes[i].turn, writes[0].turn + i);
    assert_int_equal(stored_keys(), COUNT(writes));
}

static void a_refused_write_changes_nothing_and_spares_its_group(void **state)
{
    (void)state;
    struct write writes[9];
    for (size_t i = 0; i < COUNT(writes); i++)
        writes[i] =
            (struct write){.key = format("%zu", i), .adopt = spooled_file(), .refuses = i == 5};
    disk.stalled = true;
    for (size_t i = 0; i < COUNT(writes); i++)
        store_write(store, &writes[i].errand, apply, note_turn);
    disk.stalled = false;
    uv_run(&loop, UV_RUN_DEFAULT);
    for (size_t i = 0; i < COUNT(writes); i++)
        assert_int_equal(writes[i].errand.error.code, i == 5 ? ERR_WRONG_STATE : ERR_NONE);
    assert_int_equal(stored_keys(), 8);
    assert_int_equal(disk_count_files(path, "files/*"), 8);
    assert_int_equal(disk_count_files(path, format("spool/%s", writes[5].adopt.text)), 1);
}

static void a_file_is_removed_only_by_a_write_that_commits(void **state)
{
    (void)state;
    struct file_name old = spooled_file();
    struct write replace = {.key = "b", .adopt = spooled_file(), .drop = old};
    assert_int_equal(write_now((struct write){.key = "a", .adopt = old}), ERR_NONE);
    disk.full = true;
    assert_int_equal(write_now(replace), ERR_DISK_FULL);
    assert_int_equal(disk_count_files(path, format("files/%s", old.text)), 1);
    disk.full = false;
    assert_int_equal(write_now(replace), ERR_NONE);
    assert_int_equal(disk_count_files(path, "files/*"), 1);
    assert_int_equal(disk_count_files(path, format("files/%s", replace.adopt.text)), 1);
}

static off_t size_of(const char *name)
{
    struct stat status;
    assert_int_equal(stat(format("%s/%s", path, name), &status), 0);
    return status.st_size;
}

/* The database and its log as a crash would leave them now, in a folder of that name. */
static const char *freeze(const char *name)
{
    const char *copy = format("%s/%s", path, name);
    assert_int_equal(mkdir(copy, 0700), 0);
    for (const char *const *file = LIST("descentd.db", "descentd.db-wal"); *file; file++) {
        uv_fs_t request;
        assert_int_equal(uv_fs_copyfile(NULL, &request, format("%s/%s", path, *file),
                                        format("%s/%s", copy, *file), 0, NULL),
                         0);
        uv_fs_req_cleanup(&request);
    }
    return copy;
}

static void a_write_whose_sync_failed_does_not_come_back_after_a_crash(void **state)
{
    (void)state;
    const char *original = path;
    assert_int_equal(write_now((struct write){.key = "stored"}), ERR_NONE);
    disk.failing = true;
    assert_int_equal(write_now((struct write){.key = "refused"}), ERR_IO);
    disk.failing = false;
    path = freeze("crashed");
    close_store();
    assert_int_equal(open_store(&store).code, ERR_NONE);
    path = original;
    assert_int_equal(stored_keys(), 1);
}

static void the_log_of_a_newer_directory_is_left_as_it_is(void **state)
{
    (void)state;
    const char *original = path;
    struct write write = {0};
    store_write(store, &write.errand, stamp_newer_version, note_turn);
    uv_run(&loop, UV_RUN_DEFAULT);
    path = freeze("crashed");
    close_store();
    off_t database = size_of("descentd.db"), log = size_of("descentd.db-wal");
    assert_contains(open_store(&store).message, "version 99");
    assert_int_equal(size_of("descentd.db"), database);
    assert_int_equal(size_of("descentd.db-wal"), log);
    path = original;
}

static void a_dropped_file_stays_while_a_backup_runs(void **state)
{
    (void)state;
    struct file_name file = spooled_file();
    struct directory visited;
    struct error err;
    assert_int_equal(write_now((struct write){.key = "a", .adopt = file}), ERR_NONE);
    assert_int_equal(directory_visit(&visited, path, &err), ERR_NONE);
    assert_int_equal(folder_pin(&visited.files, &err), ERR_NONE);
    assert_int_equal(write_now((struct write){.key = "b", .drop = file}), ERR_NONE);
    close_store();
    assert_int_equal(open_store(&store).code, ERR_NONE);
    assert_int_equal(write_now((struct write){.key = "c", .refuses = true}), ERR_WRONG_STATE);
    assert_int_equal(disk_count_files(path, "files/*"), 1);
    directory_close(&visited);
    for (int naps = 0; naps < 1000 && disk_count_files(path, "files/*"); naps++)
        uv_sleep(10);
    assert_int_equal(disk_count_files(path, "files/*"), 0);
}

static void add_large_row(void *errand, struct db *db)
{
    (void)errand;
    db_script(db, "INSERT INTO settings VALUES ('large', zeroblob(20000000))");
}

static void delete_rows(void *errand, struct db *db)
{
    (void)errand;
    db_script(db, "DELETE FROM settings");
    db_shrink(db);
}

static void deleting_rows_frees_the_disk_at_once(void **state)
{
    (void)state;
    struct write write = {0};
    store_write(store, &write.errand, add_large_row, note_turn);
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_true(size_of("descentd.db") > 20000000);
    store_write(store, &write.errand, delete_rows, note_turn);
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_in_range(size_of("descentd.db") + size_of("descentd.db-wal"), 0, 1000000);
}

#define STORE_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        STORE_TEST(the_directory_is_private_even_if_it_was_not),
        STORE_TEST(a_second_store_is_refused_and_touches_nothing),
        STORE_TEST(a_newer_directory_is_refused_untouched),
        STORE_TEST(leftovers_go_at_start_and_stored_files_stay),
        STORE_TEST(files_without_a_database_are_not_swept_away),
        STORE_TEST(writes_share_a_sync_and_are_done_in_order_after_it),
        STORE_TEST(a_refused_write_changes_nothing_and_spares_its_group),
        STORE_TEST(a_file_is_removed_only_by_a_write_that_commits),
        STORE_TEST(a_write_whose_sync_failed_does_not_come_back_after_a_crash),
        STORE_TEST(the_log_of_a_newer_directory_is_left_as_it_is),
        STORE_TEST(a_dropped_file_stays_while_a_backup_runs),
        STORE_TEST(deleting_rows_frees_the_disk_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

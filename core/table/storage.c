#include "core/table/storage.h"

#include "core/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ALIGNMENT = 8, FLUSH_BYTES = 4 << 20, FIRST_MEMORY_BYTES = 512 };

static const struct file_format table_file = {"descentd table", 1};

/* One list of fields serves both writing and reading: `in` is NULL when writing. */
struct description {
    struct bytes out;
    struct bytes_reader *in;
};

#define FIELD(description, field) transfer(description, &(field), sizeof(field))

static void transfer(struct description *description, void *field, size_t size)
{
    if (!description->in)
        bytes_put(&description->out, field, size);
    else if (size)
        bytes_get(description->in, field, size);
}

/* When reading, allocates an array of `count` items. False if they cannot all be there. */
static bool make_room(struct description *description, void *array_address, size_t count,
                      size_t size)
{
    struct bytes_reader *in = description->in;
    if (!in)
        return true;
    in->failed |= count > in->left;
    void *array = in->failed ? NULL : calloc(count + 1, size);
    memcpy(array_address, &array, sizeof array);
    description->out.failed |= !array && !in->failed;
    return array != NULL;
}

static void describe_column(struct description *description, struct stored_column *stored)
{
    struct column *column = &stored->column;
    FIELD(description, column->type);
    FIELD(description, column->form);
    FIELD(description, column->style);
    FIELD(description, column->missing);
    FIELD(description, column->unreadable);
    FIELD(description, column->unreadable_line);
    FIELD(description, column->min);
    FIELD(description, column->max);
    FIELD(description, column->mean);
    FIELD(description, column->n_levels);
    FIELD(description, column->distinct);
    FIELD(description, column->whole);
    FIELD(description, column->unsettled);
    FIELD(description, column->unnamed);
    FIELD(description, stored->place);
    FIELD(description, stored->level_of);
    FIELD(description, stored->name_at);
    FIELD(description, stored->names);
}

static void describe(struct description *description, struct table *table)
{
    FIELD(description, table->rows);
    FIELD(description, table->n_columns);
    FIELD(description, table->n_blocks);
    FIELD(description, table->row_bytes);
    FIELD(description, table->n_kept);
    FIELD(description, table->n_keep);
    FIELD(description, table->sparse);
    FIELD(description, table->hinted);
    FIELD(description, table->sparse_width);
    FIELD(description, table->sparse_entries);
    FIELD(description, table->read_as.format);
    FIELD(description, table->read_as.delimiter);
    FIELD(description, table->read_as.decimal);
    FIELD(description, table->read_as.header);
    FIELD(description, table->read_as.skip);
    FIELD(description, table->compression);
    FIELD(description, table->encoding);
    FIELD(description, table->notices.count);
    struct notices *notices = &table->notices;
    if (!make_room(description, &table->columns, table->n_columns, sizeof *table->columns) ||
        !make_room(description, &table->blocks, table->n_blocks, sizeof *table->blocks) ||
        !make_room(description, &table->kept_places, table->n_keep, sizeof *table->kept_places) ||
        !make_room(description, &notices->items, notices->count, sizeof *notices->items))
        return;
    transfer(description, table->blocks, table->n_blocks * sizeof *table->blocks);
    transfer(description, table->kept_places, table->n_keep * sizeof *table->kept_places);
    transfer(description, notices->items, notices->count * sizeof *notices->items);
    for (size_t i = 0; i < table->n_columns; i++) {
        describe_column(description, &table->columns[i]);
        if (description->in)
            dictionary_add(&table->names, span_of(bytes_get_string(description->in)), 1);
        else
            bytes_put_string(&description->out, dictionary_text(&table->names, i).text);
    }
}

static uint64_t checksum(const void *data, size_t size)
{
    return dictionary_hash((struct span){data, size});
}

enum error_code storage_write(int file, const void *data, size_t size, struct error *err)
{
    for (const char *at = data; size;) {
        ssize_t written = write(file, at, size);
        if (written < 0 && errno == EINTR)
            continue;
        if (written < 0)
            return error_system(err, errno, "writing the table");
        at += written;
        size -= (size_t)written;
    }
    return ERR_NONE;
}

static enum error_code sink_write(struct sink *sink, const void *data, size_t size,
                                  struct error *err)
{
    sink->size += size;
    if (!sink->path) {
        struct bytes *memory = &sink->memory;
        memory->failed |= !array_reserve(&memory->data, &memory->capacity, FIRST_MEMORY_BYTES, 1);
        bytes_put(memory, data, size);
        return memory->failed ? error_no_memory(err) : ERR_NONE;
    }
    if (!sink->open) {
        sink->file = open(sink->path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
        if (sink->file < 0)
            return error_system(err, errno, "creating the table");
        sink->open = true;
    }
    if (storage_write(sink->file, data, size, err))
        return err->code;
    /* The disk works while we parse, which leaves little for the final sync. Only a head start. */
    if (sink->durable && sink->size - sink->flushed >= 2 * FLUSH_BYTES) {
        (void)sync_file_range(sink->file, (off_t)sink->flushed, FLUSH_BYTES, SYNC_FILE_RANGE_WRITE);
        sink->flushed += FLUSH_BYTES;
    }
    return ERR_NONE;
}

enum error_code sink_put(struct sink *sink, const void *data, size_t size, struct extent *extent,
                         struct error *err)
{
    static const char padding[ALIGNMENT];
    *extent = (struct extent){sink->size, size, sink->path && size ? checksum(data, size) : 0};
    if (sink_write(sink, data, size, err))
        return err->code;
    return size % ALIGNMENT ? sink_write(sink, padding, ALIGNMENT - size % ALIGNMENT, err)
                            : ERR_NONE;
}

static enum error_code map(int file, size_t size, struct table *table, struct error *err)
{
    void *data = mmap(NULL, size, PROT_READ, MAP_SHARED, file, 0);
    if (data == MAP_FAILED)
        return error_system(err, errno, "mapping the table");
    table->data = data;
    table->size = size;
    table->mapped = true;
    return ERR_NONE;
}

enum error_code sink_finish(struct sink *sink, struct table *table, struct error *err)
{
    if (!sink->path) {
        table->data = sink->memory.data;
        table->size = sink->memory.size;
        sink->memory = (struct bytes){0};
        return ERR_NONE;
    }
    struct description description = {0};
    struct bytes *out = &description.out;
    bytes_begin_file(out, &table_file);
    describe(&description, table);
    enum error_code code = bytes_end_file(out, err);
    uint64_t size = out->size;
    if (!code)
        code = sink_write(sink, out->data, out->size, err);
    bytes_free(out);
    if (code || sink_write(sink, &size, sizeof size, err))
        return err->code;
    if (sink->durable && fdatasync(sink->file) != 0)
        return error_system(err, errno, "syncing the table");
    if (map(sink->file, sink->size, table, err))
        return err->code;
    close(sink->file);
    sink->open = false;
    return ERR_NONE;
}

void sink_discard(struct sink *sink)
{
    if (sink->open) {
        close(sink->file);
        unlink(sink->path);
    }
    bytes_free(&sink->memory);
    *sink = (struct sink){.path = sink->path, .durable = sink->durable};
}

static bool is_intact(const struct table *table, const struct extent *extent)
{
    return !extent->size ||
           (extent->offset <= table->size && extent->size <= table->size - extent->offset &&
            checksum(table->data + extent->offset, extent->size) == extent->checksum);
}

static enum error_code damaged(struct error *err)
{
    return error_set(err, ERR_DAMAGED, NULL, "the table file is damaged; upload the data again");
}

static enum error_code load(struct table *table, struct error *err)
{
    uint64_t size;
    size_t before = table->size - sizeof size;
    memcpy(&size, table->data + before, sizeof size);
    if (size > before)
        return damaged(err);
    struct bytes_reader in;
    if (bytes_open_file(&in, &table_file, table->data + before - size, size, err))
        return err->code;
    struct description description = {.in = &in};
    describe(&description, table);
    if (description.out.failed || table->names.text.failed)
        return error_no_memory(err);
    bool intact = !in.failed && table->names.count == table->n_columns;
    for (size_t i = 0; intact && i < table->n_blocks; i++)
        intact = is_intact(table, &table->blocks[i].extent);
    for (size_t i = 0; intact && i < table->n_columns; i++) {
        const struct stored_column *column = &table->columns[i];
        intact = is_intact(table, &column->level_of) && is_intact(table, &column->name_at) &&
                 is_intact(table, &column->names);
    }
    if (!intact)
        return damaged(err);
    table_link(table);
    return ERR_NONE;
}

static enum error_code open_from(int file, struct table *table, struct error *err)
{
    struct stat status;
    if (fstat(file, &status) != 0)
        return error_system(err, errno, "opening the table");
    if (status.st_size < ALIGNMENT)
        return damaged(err);
    return map(file, (size_t)status.st_size, table, err) ? err->code : load(table, err);
}

enum error_code table_open(const char *path, struct table **table, struct error *err)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    *table = NULL;
    if (file < 0)
        return error_system(err, errno, "opening the table");
    struct table *opened = table_create();
    enum error_code code = opened ? open_from(file, opened, err) : error_no_memory(err);
    close(file);
    if (code)
        table_release(opened);
    else
        *table = opened;
    return code;
}

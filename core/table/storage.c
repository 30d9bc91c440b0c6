#include "core/table/storage.h"

#include "core/base/codec.h"
#include "core/base/file.h"
#include "core/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ALIGNMENT = 8, FLUSH_BYTES = 4 << 20, FIRST_MEMORY_BYTES = 512 };

static const struct file_format table_file = {"descentd table", 1};

static void describe_column(struct codec *codec, struct stored_column *stored)
{
    struct column *column = &stored->column;
    CODE(codec, column->type);
    CODE(codec, column->form);
    CODE(codec, column->style);
    CODE(codec, column->missing);
    CODE(codec, column->unreadable);
    CODE(codec, column->unreadable_line);
    CODE(codec, column->min);
    CODE(codec, column->max);
    CODE(codec, column->mean);
    CODE(codec, column->n_levels);
    CODE(codec, column->distinct);
    CODE(codec, column->whole);
    CODE(codec, column->unsettled);
    CODE(codec, column->unnamed);
    CODE(codec, stored->place);
    CODE(codec, stored->level_of);
    CODE(codec, stored->name_at);
    CODE(codec, stored->names);
}

static void describe(struct codec *codec, struct table *table)
{
    CODE(codec, table->rows);
    CODE(codec, table->n_columns);
    CODE(codec, table->n_blocks);
    CODE(codec, table->row_bytes);
    CODE(codec, table->n_kept);
    CODE(codec, table->n_keep);
    CODE(codec, table->sparse);
    CODE(codec, table->hinted);
    CODE(codec, table->sparse_width);
    CODE(codec, table->sparse_entries);
    CODE(codec, table->read_as.format);
    CODE(codec, table->read_as.delimiter);
    CODE(codec, table->read_as.decimal);
    CODE(codec, table->read_as.header);
    CODE(codec, table->read_as.skip);
    CODE(codec, table->compression);
    CODE(codec, table->encoding);
    CODE(codec, table->notices.count);
    struct notices *notices = &table->notices;
    if (!code_room(codec, &table->columns, table->n_columns, sizeof *table->columns) ||
        !code_room(codec, &table->blocks, table->n_blocks, sizeof *table->blocks) ||
        !code_room(codec, &table->kept_places, table->n_keep, sizeof *table->kept_places) ||
        !code_room(codec, &notices->items, notices->count, sizeof *notices->items))
        return;
    code_bytes(codec, table->blocks, table->n_blocks * sizeof *table->blocks);
    code_bytes(codec, table->kept_places, table->n_keep * sizeof *table->kept_places);
    code_bytes(codec, notices->items, notices->count * sizeof *notices->items);
    for (size_t i = 0; i < table->n_columns; i++) {
        describe_column(codec, &table->columns[i]);
        if (!codec->out)
            dictionary_add(&table->names, span_of(bytes_get_string(&codec->in)), 1);
        else
            bytes_put_string(codec->out, dictionary_text(&table->names, i).text);
    }
}

static uint64_t checksum(const void *data, size_t size)
{
    return dictionary_hash((struct span){data, size});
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
    if (file_write(sink->file, data, size, "writing the table", err))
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
    struct bytes out = {0};
    bytes_begin_file(&out, &table_file);
    describe(&(struct codec){.out = &out}, table);
    enum error_code code = bytes_end_file(&out, err);
    uint64_t size = out.size;
    if (!code)
        code = sink_write(sink, out.data, out.size, err);
    bytes_free(&out);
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
    return error_set(err, ERR_DAMAGED, NULL,
                     "the table file is damaged; delete the dataset and upload it again");
}

static enum error_code load(struct table *table, struct error *err)
{
    uint64_t size;
    size_t before = table->size - sizeof size;
    memcpy(&size, table->data + before, sizeof size);
    if (size > before)
        return damaged(err);
    struct codec codec = {0};
    if (bytes_open_file(&codec.in, &table_file, table->data + before - size, size, err))
        return err->code;
    describe(&codec, table);
    if (codec.no_memory || table->names.text.failed)
        return error_no_memory(err);
    bool intact = !codec.in.failed && table->names.count == table->n_columns;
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

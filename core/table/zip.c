/* The one file in a zip. Its directory is at the end, so nothing is read until all has come. */
#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/table/source.h"

#include <minizip/unzip.h>
#include <stdlib.h>

enum { MAX_ENTRIES = 1000, ENCRYPTED = 1, NAME_BYTES = 256 };

struct zip {
    const struct source *source;
    uint64_t position, size;
    unzFile archive;
};

static voidpf open_bytes(voidpf zip, const void *name, int mode)
{
    (void)name;
    (void)mode;
    return zip;
}

static uLong read_bytes(voidpf opaque, voidpf stream, void *out, uLong size)
{
    (void)opaque;
    struct zip *zip = stream;
    struct error err;
    size = size_min(size, zip->source->available - zip->position);
    if (source_copy(zip->source, zip->position, out, size, &err))
        return 0;
    zip->position += size;
    return size;
}

static ZPOS64_T tell(voidpf opaque, voidpf stream)
{
    (void)opaque;
    return ((struct zip *)stream)->position;
}

static long seek(voidpf opaque, voidpf stream, ZPOS64_T offset, int origin)
{
    (void)opaque;
    struct zip *zip = stream;
    uint64_t base = origin == ZLIB_FILEFUNC_SEEK_SET   ? 0
                    : origin == ZLIB_FILEFUNC_SEEK_CUR ? zip->position
                                                       : zip->source->available;
    if (offset > zip->source->available - base)
        return -1;
    zip->position = base + offset;
    return 0;
}

/* Closing does nothing, and a failed read shows as a short one. */
static int succeed(voidpf opaque, voidpf stream)
{
    (void)opaque;
    (void)stream;
    return 0;
}

/* Folders, and the files that macOS adds. */
static bool is_clutter(const char *name)
{
    const char *slash = strrchr(name, '/');
    const char *base = slash ? slash + 1 : name;
    return !*base || span_starts(span_of(name), "__MACOSX/") || strcmp(base, ".DS_Store") == 0;
}

static enum error_code find_only_file(struct zip *zip, unz64_file_pos *place, struct error *err)
{
    char names[2][NAME_BYTES];
    size_t files = 0;
    int status = unzGoToFirstFile(zip->archive);
    for (size_t i = 0; status == UNZ_OK; i++, status = unzGoToNextFile(zip->archive)) {
        char name[NAME_BYTES] = "";
        if (i == MAX_ENTRIES || unzGetCurrentFileInfo64(zip->archive, NULL, name, sizeof name - 1,
                                                        NULL, 0, NULL, 0) != UNZ_OK)
            break;
        if (strcmp(name, "[Content_Types].xml") == 0 || strcmp(name, "mimetype") == 0)
            return error_set(err, ERR_UNSUPPORTED_FORMAT, NULL,
                             "this is an Excel workbook or another office document; save the "
                             "sheet as CSV UTF-8");
        if (is_clutter(name))
            continue;
        if (files < COUNT(names))
            memcpy(names[files], name, sizeof name);
        files++;
        unzGetFilePos64(zip->archive, place);
    }
    if (files > 1)
        return error_set(err, ERR_UNSUPPORTED_FORMAT, NULL,
                         "the zip holds several files, among them \"%.100s\" and \"%.100s\"; send "
                         "the table alone",
                         names[0], names[1]);
    if (status != UNZ_END_OF_LIST_OF_FILE)
        return source_damaged(zip->source, "its directory cannot be read", err);
    return files ? ERR_NONE : error_set(err, ERR_BAD_TABLE, NULL, "the zip holds no file");
}

static enum error_code open_zip(struct source *source, struct error *err)
{
    struct zip *zip = source->state = calloc(1, sizeof *zip);
    if (!zip)
        return error_no_memory(err);
    zip->source = source;
    zlib_filefunc64_def functions = {open_bytes, read_bytes, NULL,    tell,
                                     seek,       succeed,    succeed, zip};
    if (!(zip->archive = unzOpen2_64("", &functions)))
        return source_damaged(source, "it is cut off or has no directory", err);
    unz64_file_pos place;
    unz_file_info64 about;
    if (find_only_file(zip, &place, err))
        return err->code;
    if (unzGoToFilePos64(zip->archive, &place) != UNZ_OK ||
        unzGetCurrentFileInfo64(zip->archive, &about, NULL, 0, NULL, 0, NULL, 0) != UNZ_OK)
        return source_damaged(source, "its directory cannot be read", err);
    if (about.flag & ENCRYPTED ||
        (about.compression_method != Z_DEFLATED && about.compression_method))
        return error_set(err, ERR_UNSUPPORTED_FORMAT, NULL,
                         "the zip has a password or a method other than deflate; unpack it, or "
                         "use gzip");
    zip->size = about.uncompressed_size;
    if (unzOpenCurrentFile(zip->archive) != UNZ_OK)
        return source_damaged(source, "its file cannot be opened", err);
    return source_check_size(source, zip->size, err);
}

static enum error_code read_zip(struct source *source, char *out, size_t room, size_t *got,
                                struct error *err)
{
    if (!source->complete)
        return ERR_NONE;
    if (!source->state && open_zip(source, err))
        return err->code;
    struct zip *zip = source->state;
    int size = unzReadCurrentFile(zip->archive, out, (unsigned)room);
    if (size < 0)
        return source_damaged(source, "it cannot be inflated", err);
    *got = (size_t)size;
    source->ended = *got < room;
    /* minizip checks the CRC only of a file that reached its stated size. */
    if (source->ended &&
        (source->given + *got != zip->size || unzCloseCurrentFile(zip->archive) != UNZ_OK))
        return source_damaged(source, "its checksum is wrong", err);
    return ERR_NONE;
}

static void close_zip(void *state)
{
    struct zip *zip = state;
    if (zip->archive)
        unzClose(zip->archive);
    free(zip);
}

const struct codec zip_codec = {"zip", "PK\3\4", read_zip, close_zip};

#include "tests/support/packing.h"

#include <minizip/zip.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include <cmocka.h>

static void pack_gzip(struct bytes *out, const void *data, size_t size)
{
    z_stream stream = {.next_in = (Bytef *)data, .avail_in = (uInt)size};
    assert_int_equal(deflateInit2(&stream, 1, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY),
                     Z_OK);
    stream.avail_out = (uInt)deflateBound(&stream, size);
    stream.next_out = bytes_extend(out, stream.avail_out);
    assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
    out->size -= stream.avail_out;
    deflateEnd(&stream);
}

/* With a checksum, as the zstd command writes it. */
static void pack_zstd(struct bytes *out, const void *data, size_t size)
{
    ZSTD_CCtx *context = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    size_t room = ZSTD_compressBound(size);
    size_t used = ZSTD_compress2(context, bytes_extend(out, room), room, data, size);
    assert_false(ZSTD_isError(used));
    out->size -= room - used;
    ZSTD_freeCCtx(context);
}

void pack_zip_files(struct bytes *out, const char *const *names, const void *data, size_t size)
{
    char path[] = "/tmp/descentd-zip-XXXXXX";
    int file = mkstemp(path);
    zipFile zip = zipOpen(path, APPEND_STATUS_CREATE);
    for (; *names; names++) {
        assert_int_equal(
            zipOpenNewFileInZip(zip, *names, NULL, NULL, 0, NULL, 0, NULL, Z_DEFLATED, 1), ZIP_OK);
        assert_int_equal(zipWriteInFileInZip(zip, data, (unsigned)size), ZIP_OK);
    }
    assert_int_equal(zipClose(zip, NULL), ZIP_OK);
    size_t length = (size_t)lseek(file, 0, SEEK_END);
    assert_int_equal(pread(file, bytes_extend(out, length), length, 0), length);
    close(file);
    unlink(path);
}

static void pack_zip(struct bytes *out, const void *data, size_t size)
{
    pack_zip_files(out, (const char *[]){"table", NULL}, data, size);
}

const struct packing packers[N_PACKERS] = {
    {"gzip", pack_gzip}, {"zstd", pack_zstd}, {"zip", pack_zip}};

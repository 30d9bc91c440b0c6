#include "core/table/format.h"

#include "core/base/memory.h"

#include <inttypes.h>
#include <stdlib.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define SIGNATURE(offset, magic, advice)           \
    {                                              \
        offset, {magic, sizeof(magic) - 1}, advice \
    }

enum { LONGEST_CHARACTER = 4 };

static const struct format *const formats[] = {
    [TABLE_CSV] = &csv_format,       [TABLE_JSON] = &json_format, [TABLE_JSON_LINES] = &json_format,
    [TABLE_LIBSVM] = &libsvm_format, [TABLE_NPY] = &npy_format,   [TABLE_ARFF] = &arff_format,
};

static const struct {
    size_t offset;
    struct span magic;
    const char *advice;
} foreign[] = {
    SIGNATURE(0, "\xd0\xcf\x11\xe0", "an Excel workbook; save the sheet as CSV UTF-8"),
    SIGNATURE(0, "PAR1\x15", "a Parquet file; export it as CSV"),
    SIGNATURE(0, "ARROW1\0", "an Arrow or Feather file; export it as CSV"),
    SIGNATURE(0, "%PDF-", "a PDF; send the table as CSV"),
    SIGNATURE(0, "SQLite format 3", "a SQLite database; export one table as CSV"),
    SIGNATURE(0, "\x89HDF", "an HDF5 file; export it as CSV or .npy"),
    SIGNATURE(0, "\x80\x04\x95", "a Python pickle; export it as CSV"),
    SIGNATURE(0, "\x80\x05\x95", "a Python pickle; export it as CSV"),
    SIGNATURE(0, "\x89PNG", "a PNG image; send the table as CSV"),
    SIGNATURE(0, "\xff\xd8\xff", "a JPEG image; send the table as CSV"),
    SIGNATURE(0, "{\\rtf", "an RTF document; save it as plain text"),
    SIGNATURE(0, "<?xml", "XML; send the table as CSV or JSON"),
    SIGNATURE(0, "<!DOCTYPE", "a web page; download the raw file, not the page that shows it"),
    SIGNATURE(0, "<!doctype", "a web page; download the raw file, not the page that shows it"),
    SIGNATURE(0, "<html", "a web page; download the raw file, not the page that shows it"),
    SIGNATURE(0, "version https://git-lfs", "a Git LFS pointer; fetch the file with git lfs pull"),
    SIGNATURE(4, "1AY&SY", "compressed with bzip2; use gzip, zstd or zip"),
    SIGNATURE(0, "\xfd\x37zXZ", "compressed with xz; use gzip, zstd or zip"),
    SIGNATURE(0, "7z\xbc\xaf", "a 7-Zip archive; use gzip, zstd or zip"),
    SIGNATURE(0, "Rar!\x1a", "a RAR archive; use gzip, zstd or zip"),
    SIGNATURE(257, "ustar\0", "a tar archive; send the table alone"),
    SIGNATURE(257, "ustar  \0", "a tar archive; send the table alone"),
    SIGNATURE(0, "PK\5\6", "an empty zip; send a table"),
    SIGNATURE(0, "PK\3\4", "compressed twice; unpack it once"),
    SIGNATURE(0, "\x1f\x8b", "compressed twice; unpack it once"),
    SIGNATURE(0, "\x28\xb5\x2f\xfd", "compressed twice; unpack it once"),
};

static enum error_code refuse_foreign(struct span head, struct error *err)
{
    for (size_t i = 0; i < COUNT(foreign); i++) {
        struct span magic = foreign[i].magic;
        if (head.size >= foreign[i].offset + magic.size &&
            head.text[foreign[i].offset] == magic.text[0] &&
            span_equal((struct span){head.text + foreign[i].offset, magic.size}, magic))
            return error_set(err, ERR_UNSUPPORTED_FORMAT, NULL, "this is %s", foreign[i].advice);
    }
    return ERR_NONE;
}

enum error_code layout_check_text(const struct layout *layout, struct span text, uint64_t line,
                                  struct error *err)
{
    const char *invalid = layout->format->binary ? NULL : span_find_invalid(text);
    if (!invalid)
        return ERR_NONE;
    const char *encoding = layout->plan.options->encoding;
    line += span_count_lines(span_between(text.text, invalid));
    if (encoding[0])
        error_set(err, ERR_BAD_TABLE, "encoding",
                  "line %" PRIu64 " is not valid %s text; set encoding to the file's own", line,
                  encoding);
    else if (!*invalid)
        error_set(err, ERR_BAD_TABLE, "encoding",
                  "line %" PRIu64 " has a NUL byte, which is not text; remove it or, if the file "
                  "is UTF-16, set encoding=utf-16le",
                  line);
    else
        error_set(err, ERR_BAD_TABLE, "encoding",
                  "line %" PRIu64
                  " is not UTF-8 text (byte 0x%02x); save the file as UTF-8, or set "
                  "encoding, such as encoding=windows-1252 or encoding=utf-16",
                  line, (unsigned char)*invalid);
    return error_locate(err, line, NULL);
}

enum error_code layout_no_rows(const struct layout *layout, struct error *err)
{
    return error_set(err, ERR_BAD_TABLE, NULL, "%s",
                     layout->read_as.header
                         ? "the table has a header and no rows; if that line is a row, set "
                           "header=false"
                         : "the table has no rows");
}

const char *format_next_line(const struct layout *layout, const char *at, const char *end,
                             uint64_t offset)
{
    (void)layout;
    (void)offset;
    return line_after(at - 1, end);
}

static enum table_format detect(const struct layout *layout, struct cursor head)
{
    const struct read_options *options = layout->plan.options;
    struct span text = span_between(head.at, head.end);
    if (options->format)
        return options->format;
    if (span_starts(text, "\x93NUMPY"))
        return TABLE_NPY;
    if (options->delimiter || options->has_skip)
        return TABLE_CSV;
    if (arff_is_likely(head))
        return TABLE_ARFF;
    if (json_is_likely(text))
        return TABLE_JSON;
    return libsvm_is_likely(head, layout->plan.hints != NULL) ? TABLE_LIBSVM : TABLE_CSV;
}

enum error_code layout_open(struct layout *layout, struct cursor head, struct error *err)
{
    const char *file = head.at;
    while (span_starts(span_between(head.at, head.end), BYTE_ORDER_MARK))
        head.at += strlen(BYTE_ORDER_MARK);
    struct span text = span_between(head.at, head.end);
    if (head.last && !span_trim(text).size)
        return error_set(err, ERR_BAD_TABLE, NULL, "the file is empty");
    layout->read_as.format = detect(layout, head);
    layout->format = formats[layout->read_as.format];
    if (!layout->format->binary &&
        (refuse_foreign(text, err) || refuse_foreign(span_trim(text), err)))
        return err->code;
    /* The head may end inside a character. */
    for (int i = 0; !head.last && i < LONGEST_CHARACTER && text.size; i++)
        if ((text.text[--text.size] & 0xc0) != 0x80)
            break;
    if (layout_check_text(layout, text, 1, err))
        return err->code;
    if (layout->format->own_size && !(layout->own = calloc(1, layout->format->own_size)))
        return error_no_memory(err);
    return layout->format->open(layout, file, head, err);
}

void layout_free(struct layout *layout)
{
    if (layout->own && layout->format->close)
        layout->format->close(layout);
    free(layout->own);
    notices_free(&layout->notices);
    plan_free(&layout->plan);
}

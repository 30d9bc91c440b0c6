/* NumPy's .npy: a two-dimensional array of floats, integers or booleans. */
#include "core/table/format.h"
#include "core/table/limits.h"

#include <math.h>
#include <stdlib.h>

enum { VERSION_AT = 6, LENGTH_AT = 8, MAX_HEADER_BYTES = 4096 };

struct npy_layout {
    char kind; /* 'f', 'i', 'u' or 'b' */
    bool big_endian;
    size_t item, row_bytes;
};

static double from_half(uint64_t bits)
{
    int exponent = (int)(bits >> 10 & 31);
    double fraction = (double)(bits & 1023);
    double size = exponent == 31 ? NAN
                  : exponent     ? ldexp(fraction + 1024, exponent - 25)
                                 : ldexp(fraction, -24);
    return bits >> 15 ? -size : size;
}

static inline double item_at(const struct npy_layout *npy, const char *at)
{
    union {
        uint64_t bits;
        double wide;
        float narrow;
    } item;
    unsigned spare = 64 - 8 * (unsigned)npy->item;
    memcpy(&item.bits, at, sizeof item.bits); /* within TEXT_SLACK */
    item.bits = (npy->big_endian ? __builtin_bswap64(item.bits) : item.bits << spare) >> spare;
    if (npy->kind == 'f')
        return npy->item == 8 ? item.wide : npy->item == 4 ? item.narrow : from_half(item.bits);
    return npy->kind == 'i' ? (double)((int64_t)(item.bits << spare) >> spare) : (double)item.bits;
}

static bool read_record(const struct layout *layout, struct chunk *chunk, struct cursor *cursor)
{
    const struct npy_layout *npy = layout->own;
    if ((size_t)(cursor->end - cursor->at) < npy->row_bytes)
        return false;
    if (!chunk_add_row(chunk))
        return true;
    for (size_t i = 0; i < layout->plan.n_columns; i++, cursor->at += npy->item) {
        double value = item_at(npy, cursor->at);
        if (isfinite(value))
            chunk_put_number(chunk, i, value, (struct span){0});
    }
    return true;
}

static const char *guess_start(const struct layout *layout, const char *at, const char *end,
                               uint64_t offset)
{
    const struct npy_layout *npy = layout->own;
    size_t ahead = (npy->row_bytes - (offset - layout->start) % npy->row_bytes) % npy->row_bytes;
    return ahead < (size_t)(end - at) ? at + ahead : end;
}

/* The value of a key in the header, which is a Python dict, or "". */
static const char *value_of(const char *header, const char *key)
{
    const char *at = strstr(header, key);
    return at ? at + strlen(key) + strspn(at + strlen(key), "'\": ") : "";
}

static bool read_type(const char *text, struct npy_layout *npy)
{
    if (!text[0] || !strchr("<>|=", text[0]) || !text[1] || !strchr("fiub", text[1]) || !text[2] ||
        !strchr(text[1] == 'f' ? "248" : "1248", text[2]) || is_digit(text[3]))
        return false;
    *npy = (struct npy_layout){text[1], text[0] == '>', (size_t)(text[2] - '0'), 0};
    return true;
}

static bool read_shape(const char *text, size_t shape[2])
{
    if (*text++ != '(')
        return false;
    for (size_t i = 0; i < 2; i++) {
        char *end;
        if (!is_digit(*text))
            return false;
        shape[i] = strtoull(text, &end, 10);
        text = end + strspn(end, "L, ");
    }
    return *text == ')';
}

/* Copies the header and gives the offset of the array, or 0. */
static size_t take_header(struct span file, char header[MAX_HEADER_BYTES])
{
    uint32_t length = 0;
    if (file.size < LENGTH_AT + sizeof length || !span_starts(file, "\x93NUMPY"))
        return 0;
    size_t length_bytes = file.text[VERSION_AT] == 1 ? 2 : 4;
    size_t start = LENGTH_AT + length_bytes;
    memcpy(&length, file.text + LENGTH_AT, length_bytes);
    if (length >= MAX_HEADER_BYTES || length > file.size - start)
        return 0;
    memcpy(header, file.text + start, length);
    header[length] = '\0';
    return start + length;
}

static enum error_code open_layout(struct layout *layout, const char *file, struct cursor head,
                                   struct error *err)
{
    struct npy_layout *npy = layout->own;
    char header[MAX_HEADER_BYTES];
    size_t shape[2];
    size_t size;
    if (!(layout->start = take_header(span_between(file, head.end), header)))
        return error_set(err, ERR_BAD_TABLE, NULL, "the .npy header is missing or damaged");
    if (!read_type(value_of(header, "descr"), npy))
        return error_set(err, ERR_UNSUPPORTED_FORMAT, NULL,
                         "the .npy array does not hold plain floats, integers or booleans; save "
                         "array.astype(float), or send CSV");
    if (!read_shape(value_of(header, "shape"), shape))
        return error_set(err, ERR_BAD_TABLE, NULL,
                         "the .npy array must have two dimensions; save array.reshape(rows, -1)");
    if (!shape[0] || !shape[1])
        return layout_no_rows(layout, err);
    if (shape[1] > MAX_COLUMNS)
        return plan_too_many_columns(err);
    npy->row_bytes = shape[1] * npy->item;
    if (__builtin_mul_overflow(shape[0], npy->row_bytes, &size) || size > PTRDIFF_MAX)
        return error_set(err, ERR_BAD_TABLE, NULL, NPY_WRONG_SIZE);
    layout->stated_rows = shape[0];
    if (span_starts(span_of(value_of(header, "fortran_order")), "True"))
        layout->transposed = (struct column_major){layout->start, shape[0], shape[1], npy->item};
    return plan_set_columns(&layout->plan, NULL, shape[1], &layout->notices, err);
}

const struct format npy_format = {
    .own_size = sizeof(struct npy_layout),
    .binary = true,
    .cut_code = ERR_BAD_TABLE,
    .cut_reason = NPY_WRONG_SIZE,
    .open = open_layout,
    .guess_start = guess_start,
    .read = read_record,
};

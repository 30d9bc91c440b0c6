#include "api/write.h"

#include "api/number.h"

#include <math.h>
#include <stdlib.h>

/* Gives back the part of NUMBER_SIZE bytes that a number did not use. */
static void keep_number(struct bytes *out, size_t length)
{
    out->size -= NUMBER_SIZE - length;
}

void write_u64(struct bytes *out, uint64_t value)
{
    char *room = bytes_extend(out, NUMBER_SIZE);
    if (room)
        keep_number(out, number_format_u64(room, value));
}

/* NULL if `absent` stands in for the number, or if there is no room. */
static char *room_for(struct bytes *out, double value, const char *absent)
{
    if (isfinite(value))
        return bytes_extend(out, NUMBER_SIZE);
    write_text(out, absent);
    return NULL;
}

void write_double(struct bytes *out, double value, const char *absent)
{
    char *room = room_for(out, value, absent);
    if (room)
        keep_number(out, number_format(room, value));
}

void write_float(struct bytes *out, float value, const char *absent)
{
    char *room = room_for(out, value, absent);
    if (room)
        keep_number(out, number_format_float(room, value));
}

/* The bytes of the control character at `text`, C1 included, or 0 if it is none. */
static size_t control_size(const char *text)
{
    const unsigned char *at = (const unsigned char *)text;
    if (at[0] < 0x20 || at[0] == 0x7f)
        return 1;
    return at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0 ? 2 : 0;
}

/* Writes the control character at `text` as JSON escapes it, and returns its size. */
static size_t write_control(struct bytes *out, const char *text)
{
    size_t size = control_size(text);
    bytes_printf(out, "\\u%04x", (unsigned char)text[size - 1]);
    return size;
}

/* Writes up to the next quote, backslash or control character, and returns that place. */
static const char *write_plain(struct bytes *out, const char *text)
{
    size_t plain = 0;
    while (text[plain] != '"' && text[plain] != '\\' && !control_size(text + plain))
        plain++;
    bytes_put(out, text, plain);
    return text + plain;
}

void write_json_string(struct bytes *out, const char *text)
{
    write_text(out, "\"");
    while (*(text = write_plain(out, text))) {
        if (control_size(text))
            text += write_control(out, text);
        else
            bytes_printf(out, "\\%c", *text++);
    }
    write_text(out, "\"");
}

static bool is_formula(const char *text)
{
    if (*text != '+' && *text != '-')
        return *text && strchr("=@\t\r", *text);
    /* A signed number, or a sign alone, computes nothing. */
    char *end;
    (void)strtod(text, &end);
    return text[1] && *end;
}

void write_csv_text(struct bytes *out, const char *text)
{
    /* Semicolons and tabs too, which some spreadsheets split at. */
    const char *quote = strpbrk(text, ",;\t\"\r\n") ? "\"" : "";
    write_text(out, quote);
    if (is_formula(text))
        write_text(out, "'");
    while (*(text = write_plain(out, text))) {
        if (!strchr("\"\\\t\r\n", *text)) {
            text += write_control(out, text);
            continue;
        }
        if (*text == '"')
            write_text(out, "\"");
        bytes_put(out, text++, 1);
    }
    write_text(out, quote);
}

void write_printable(struct bytes *out, const char *text)
{
    while (*text) {
        size_t control = control_size(text);
        bytes_put(out, control ? "?" : text, 1);
        text += size_max(control, 1);
    }
}

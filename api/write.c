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

void write_double(struct bytes *out, double value, const char *absent)
{
    char *room = isfinite(value) ? bytes_extend(out, NUMBER_SIZE) : NULL;
    if (room)
        keep_number(out, number_format(room, value));
    else
        write_text(out, absent);
}

void write_float(struct bytes *out, float value, const char *absent)
{
    char *room = isfinite(value) ? bytes_extend(out, NUMBER_SIZE) : NULL;
    if (room)
        keep_number(out, number_format_float(room, value));
    else
        write_text(out, absent);
}

/* The bytes of the control character at `text`, C1 included, or 0 if it is none. */
static size_t control_size(const char *text)
{
    const unsigned char *at = (const unsigned char *)text;
    if (at[0] < 0x20 || at[0] == 0x7f)
        return 1;
    return at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0 ? 2 : 0;
}

void write_json_string(struct bytes *out, const char *text)
{
    write_text(out, "\"");
    for (;;) {
        size_t plain = 0;
        while (text[plain] != '"' && text[plain] != '\\' && !control_size(text + plain))
            plain++;
        bytes_put(out, text, plain);
        text += plain;
        if (!*text)
            break;
        size_t control = control_size(text);
        if (control)
            bytes_printf(out, "\\u%04x", (unsigned char)text[control - 1]);
        else
            bytes_printf(out, "\\%c", *text);
        text += size_max(control, 1);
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
    for (const char *mark; (mark = strchr(text, '"')); text = mark + 1) {
        bytes_put(out, text, (size_t)(mark - text));
        write_text(out, "\"\"");
    }
    write_text(out, text);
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

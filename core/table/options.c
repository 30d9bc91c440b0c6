#include "core/table/options.h"

#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/table/span.h"

#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#define TYPES_PREFIX "types."

/* The first choice with a value is that value's name; any later ones are other ways to say it. */
struct choice {
    const char *name;
    int value;
};

/* clang-format off */
static const struct choice formats[] = {
    {"auto", TABLE_AUTO}, {"csv", TABLE_CSV}, {"json", TABLE_JSON}, {"jsonl", TABLE_JSON_LINES},
    {"libsvm", TABLE_LIBSVM}, {"npy", TABLE_NPY}, {"arff", TABLE_ARFF},
    {"tsv", TABLE_CSV}, {"ndjson", TABLE_JSON_LINES}, {"svmlight", TABLE_LIBSVM}, {0}};
static const struct choice delimiters[] = {
    {"comma", ','}, {"semicolon", ';'}, {"tab", '\t'}, {"pipe", '|'}, {"space", ' '},
    {"whitespace", ' '}, {"\\t", '\t'}, {0}};
static const struct choice decimals[] = {
    {"dot", '.'}, {"comma", ','}, {"point", '.'}, {".", '.'}, {",", ','}, {0}};
static const struct choice headers[] = {
    {"auto", HEADER_AUTO}, {"true", HEADER_PRESENT}, {"false", HEADER_ABSENT},
    {"1", HEADER_PRESENT}, {"0", HEADER_ABSENT}, {0}};
static const struct choice switches[] = {{"true", 1}, {"false", 0}, {"1", 1}, {"0", 0}, {0}};
static const struct choice orders[] = {
    {"auto", DATE_ORDER_NONE}, {"dmy", DATE_ORDER_DMY}, {"mdy", DATE_ORDER_MDY},
    {"ymd", DATE_ORDER_YMD}, {0}};
static const struct choice types[] = {
    {"number", COLUMN_NUMBER}, {"category", COLUMN_CATEGORY}, {"date", COLUMN_DATE}, {0}};
/* clang-format on */

static const char *name_of(const struct choice *choices, int value)
{
    while (choices->name && choices->value != value)
        choices++;
    return choices->name;
}

const char *column_type_name(enum column_type type)
{
    return name_of(types, (int)type);
}

const char *table_format_name(enum table_format format)
{
    return name_of(formats, (int)format);
}

struct setting {
    const char *key, *value, *field;
    struct error *err;
};

/* Sets `*value` only if the text is one of the choices. */
static enum error_code choose(const struct choice *choices, const struct setting *setting,
                              int *value)
{
    struct choices offered = {.nearest.typed = setting->value};
    for (const struct choice *choice = choices; choice->name; choice++) {
        if (strcasecmp(choice->name, setting->value) == 0) {
            *value = choice->value;
            return ERR_NONE;
        }
        if (name_of(choices, choice->value) == choice->name)
            choices_offer(&offered, choice->name);
    }
    return choices_refuse(&offered, setting->field, setting->err);
}

#define CHOICE_SETTER(option, choices)                                 \
    static enum error_code set_##option(struct read_options *options,  \
                                        const struct setting *setting) \
    {                                                                  \
        int value = (int)options->option;                              \
        enum error_code code = choose(choices, setting, &value);       \
        options->option = value;                                       \
        return code;                                                   \
    }

CHOICE_SETTER(format, formats)
CHOICE_SETTER(decimal, decimals)
CHOICE_SETTER(header, headers)
CHOICE_SETTER(pad, switches)
CHOICE_SETTER(date_order, orders)

static enum error_code set_delimiter(struct read_options *options, const struct setting *setting)
{
    int value = (unsigned char)setting->value[0];
    bool usable = value < 0x80 && !setting->value[1] && !is_letter((char)value) &&
                  !is_digit((char)value) && !strchr("\"\r\n.-+", value);
    if (!usable && choose(delimiters, setting, &value))
        return setting->err->code;
    options->delimiter = (char)value;
    return ERR_NONE;
}

static enum error_code set_skip(struct read_options *options, const struct setting *setting)
{
    char *end;
    errno = 0;
    unsigned long long lines = strtoull(setting->value, &end, 10);
    if (!is_digit(setting->value[0]) || *end || errno)
        return error_set(setting->err, ERR_WRONG_TYPE, setting->field,
                         "%s: expected a number of lines, got \"%.64s\"", setting->field,
                         setting->value);
    options->has_skip = true;
    options->skip = lines;
    return ERR_NONE;
}

static enum error_code set_encoding(struct read_options *options, const struct setting *setting)
{
    static const char *const plain[] = {"utf-8", "utf8", "utf-8-sig", NULL};
    struct span name = span_of(setting->value);
    memset(options->encoding, 0, sizeof options->encoding);
    if (span_among(name, plain))
        return ERR_NONE;
    /* Python's spelling is common, and a suffix such as //IGNORE would drop text unseen. */
    const char *known = strcasecmp(name.text, "latin-1") == 0 ? "latin1" : name.text;
    bool usable = name.size < sizeof options->encoding && !span_has(name, '/');
    iconv_t converter = usable ? iconv_open("UTF-8", known) : NULL;
    if (!usable || (intptr_t)converter == -1)
        return error_set(setting->err, ERR_UNKNOWN_NAME, setting->field,
                         "%s: unknown encoding \"%.64s\"; the usual ones are windows-1252, utf-16 "
                         "and shift_jis, and `iconv -l` lists them all",
                         setting->field, setting->value);
    iconv_close(converter);
    for (size_t i = 0; known[i]; i++)
        options->encoding[i] = (char)(is_letter(known[i]) ? known[i] | 0x20 : known[i]);
    return ERR_NONE;
}

static enum error_code set_type(struct read_options *options, const struct setting *setting)
{
    const char *column = setting->key + strlen(TYPES_PREFIX);
    int type = 0;
    if (choose(types, setting, &type))
        return setting->err->code;
    size_t at = options->n_types;
    while (at && strcmp(options->types[at - 1].column, column) >= 0)
        at--;
    if (at == options->n_types || strcmp(options->types[at].column, column) != 0) {
        char *copy = strdup(column);
        if (!copy || !array_reserve(&options->types, &options->types_capacity, options->n_types + 1,
                                    sizeof *options->types)) {
            free(copy);
            return error_no_memory(setting->err);
        }
        memmove(options->types + at + 1, options->types + at,
                (options->n_types++ - at) * sizeof *options->types);
        options->types[at].column = copy;
    }
    options->types[at].type = type;
    return ERR_NONE;
}

static const struct {
    struct read_option about;
    enum error_code (*set)(struct read_options *options, const struct setting *setting);
} rows[] = {
    {{"format", "csv, json, jsonl, libsvm, npy or arff"}, set_format},
    {{"delimiter", "comma, semicolon, tab, pipe, space, or the character itself"}, set_delimiter},
    {{"decimal", "The decimal mark: dot or comma"}, set_decimal},
    {{"header", "Whether the first row names the columns: true or false"}, set_header},
    {{"skip", "Lines to pass over before the header"}, set_skip},
    {{"pad", "Whether a row may leave out its last cells: true or false"}, set_pad},
    {{"encoding", "The text's encoding if it is not UTF-8, by its iconv name"}, set_encoding},
    {{"date_order", "How 01/02/03 is read: dmy, mdy or ymd"}, set_date_order},
    {{TYPES_PREFIX "COLUMN", "A column's type: number, category or date"}, set_type},
};

const struct read_option *read_option_at(size_t index)
{
    return index < COUNT(rows) ? &rows[index].about : NULL;
}

enum error_code read_options_set(struct read_options *options, const char *key, const char *value,
                                 const char *field, struct error *err)
{
    const struct setting setting = {key, value, field, err};
    struct nearest nearest = {.typed = key};
    for (size_t i = 0; i < COUNT(rows); i++) {
        nearest_offer(&nearest, rows[i].about.name);
        if (rows[i].set == set_type ? !span_starts(span_of(key), TYPES_PREFIX)
                                    : strcmp(key, rows[i].about.name) != 0)
            continue;
        if (!*value)
            return error_set(err, ERR_INVALID, field,
                             "%s is empty; curl's -F cuts a value at ';', so use --form-string, "
                             "or write delimiter=semicolon",
                             field);
        return rows[i].set(options, &setting);
    }
    return error_set(err, ERR_UNKNOWN_FIELD, field, "unknown option \"%.64s\"; %s", key,
                     nearest_suggest(&nearest).text);
}

static void print_escaped(struct bytes *out, const char *text)
{
    for (; *text; text++) {
        if ((unsigned char)*text <= ' ' || strchr("%&=", *text))
            bytes_printf(out, "%%%02X", (unsigned)*text);
        else
            bytes_printf(out, "%c", *text);
    }
}

static void print(struct bytes *out, bool given, const char *key, const char *column,
                  const char *value)
{
    if (!given)
        return;
    bytes_printf(out, "%s", key);
    print_escaped(out, column);
    bytes_printf(out, "=");
    print_escaped(out, value);
    bytes_printf(out, "&");
}

void read_options_print(const struct read_options *options, struct bytes *out)
{
    char skip[24];
    text_format(skip, sizeof skip, "%" PRIu64, options->skip);
    bytes_printf(out, "%s", "");
    print(out, options->format, "format", "", table_format_name(options->format));
    print(out, options->delimiter, "delimiter", "", (char[]){options->delimiter, '\0'});
    print(out, options->decimal, "decimal", "", name_of(decimals, options->decimal));
    print(out, options->header, "header", "", name_of(headers, (int)options->header));
    print(out, options->has_skip, "skip", "", skip);
    print(out, options->pad, "pad", "", "true");
    print(out, options->encoding[0], "encoding", "", options->encoding);
    print(out, options->date_order, "date_order", "", name_of(orders, (int)options->date_order));
    for (size_t i = 0; i < options->n_types; i++)
        print(out, true, TYPES_PREFIX, options->types[i].column,
              column_type_name(options->types[i].type));
}

static char *unescape(char *text)
{
    char *out = text;
    for (const char *at = text; *at; at++) {
        if (at[0] == '%' && at[1] && at[2]) {
            *out++ = (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
            at += 2;
        } else {
            *out++ = *at;
        }
    }
    *out = '\0';
    return text;
}

enum error_code read_options_each(const char *text, read_option_taker *take, void *context,
                                  struct error *err)
{
    char *copy = strdup(text);
    enum error_code code = copy ? ERR_NONE : error_no_memory(err);
    for (char *rest = copy, *value; !code && (value = strsep(&rest, "&"));) {
        const char *key = unescape(strsep(&value, "="));
        if (*key)
            code = take(context, key, value ? unescape(value) : "", err);
    }
    free(copy);
    return code;
}

static enum error_code set_printed(void *options, const char *key, const char *value,
                                   struct error *err)
{
    return read_options_set(options, key, value, key, err);
}

enum error_code read_options_parse(struct read_options *options, const char *text,
                                   struct error *err)
{
    return read_options_each(text, set_printed, options, err);
}

void read_options_free(struct read_options *options)
{
    for (size_t i = 0; i < options->n_types; i++)
        free(options->types[i].column);
    free(options->types);
    *options = (struct read_options){0};
}

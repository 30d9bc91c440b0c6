#include "server/http/multipart.h"

#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define LINE_END "\r\n"
#define BLANKS " \t"

enum { MAX_LINE_BYTES = 16 << 10 };

static enum error_code malformed(const char *cause, struct error *err)
{
    return error_set(err, ERR_UNREADABLE, NULL, "the multipart body is malformed: %s", cause);
}

/* Ends the quoted text at `text`, without its escapes, and returns what follows it. */
static char *unquote(char *text)
{
    char *out = text;
    char *at = text + 1;
    for (; *at && *at != '"'; at++) {
        /* Browsers escape nothing this way, so any other backslash is part of the text. */
        at += at[0] == '\\' && (at[1] == '"' || at[1] == '\\');
        *out++ = *at;
    }
    *out = '\0';
    return at + (*at == '"');
}

/* Sets `values[i]` to the header's parameter `keys[i]`, if it has it. The header is cut up. */
static void read_parameters(char *header, const char *const *keys, char **values)
{
    for (char *at = strchr(header, ';'); at;) {
        const char *key = at + 1 + strspn(at + 1, BLANKS);
        size_t length = strcspn(key, "=;" BLANKS);
        at += (key - at) + length;
        at += strspn(at, BLANKS);
        if (*at != '=') {
            at = strchr(at, ';');
            continue;
        }
        char *value = at + 1 + strspn(at + 1, BLANKS);
        if (*value == '"') {
            at = strchr(unquote(value), ';');
        } else {
            at = strchr(value, ';');
            value[strcspn(value, ";" BLANKS)] = '\0';
        }
        for (size_t i = 0; keys[i]; i++)
            if (strlen(keys[i]) == length && strncasecmp(keys[i], key, length) == 0)
                values[i] = value;
    }
}

/* Browsers and curl write these three characters of a name as in a URL, and no others. */
static const char *unescape_name(char *name)
{
    static const char *const escapes[] = {"%22", "%0D", "%0A"};
    char *out = name;
    for (const char *at = name; *at;) {
        size_t i = 0;
        while (i < COUNT(escapes) && strncmp(at, escapes[i], strlen(escapes[i])) != 0)
            i++;
        *out++ = (char)(i < COUNT(escapes) ? "\"\r\n"[i] : *at);
        at += i < COUNT(escapes) ? strlen(escapes[i]) : 1;
    }
    *out = '\0';
    return name;
}

/* `extended` is as in RFC 8187: utf-8''caf%C3%A9.csv. Either may be NULL. */
static const char *file_name_of(char *plain, char *extended)
{
    char *encoded = extended ? strrchr(extended, '\'') : NULL;
    if (!encoded)
        return plain ? unescape_name(plain) : "";
    (void)MHD_http_unescape(encoded + 1);
    return encoded + 1;
}

static enum error_code begin_part(struct multipart *multipart, struct error *err)
{
    enum { NAME, FILE_NAME, EXTENDED_FILE_NAME, N_KEYS };
    static const char *const keys[N_KEYS + 1] = {"name", "filename", "filename*"};
    char *values[N_KEYS] = {0};
    char *disposition = multipart->disposition;
    multipart->disposition = NULL;
    multipart->place = CONTENT;
    if (disposition)
        read_parameters(disposition, keys, values);
    const struct part_handler *handler = &multipart->handler;
    enum error_code code =
        values[NAME]
            ? handler->begin(handler->context, unescape_name(values[NAME]),
                             file_name_of(values[FILE_NAME], values[EXTENDED_FILE_NAME]), err)
            : malformed("a part has no Content-Disposition with a name", err);
    free(disposition);
    return code;
}

static enum error_code read_line(struct multipart *multipart, const char *line, struct error *err)
{
    static const char header[] = "Content-Disposition:";
    if (multipart->place == AFTER_DELIMITER) {
        multipart->place = HEADERS;
        return line[strspn(line, BLANKS)] ? malformed("text follows a boundary on its line", err)
                                          : ERR_NONE;
    }
    if (!*line)
        return begin_part(multipart, err);
    if (multipart->disposition || strncasecmp(line, header, strlen(header)) != 0)
        return ERR_NONE;
    multipart->disposition = strdup(line);
    return multipart->disposition ? ERR_NONE : error_no_memory(err);
}

/* Each of these sets `*used`, to 0 if it needs more bytes. */

static enum error_code take_line(struct multipart *multipart, char *data, size_t size, size_t *used,
                                 struct error *err)
{
    if (multipart->place == AFTER_DELIMITER && size >= 2 && memcmp(data, "--", 2) == 0)
        multipart->place = EPILOGUE;
    if (multipart->place == EPILOGUE) {
        *used = size;
        return ERR_NONE;
    }
    char *end = memmem(data, size_min(size, MAX_LINE_BYTES), LINE_END, strlen(LINE_END));
    *used = end ? (size_t)(end - data) + strlen(LINE_END) : 0;
    if (!end)
        return size < MAX_LINE_BYTES ? ERR_NONE : malformed("a part's header is too long", err);
    *end = '\0';
    return read_line(multipart, data, err);
}

static enum error_code take_content(struct multipart *multipart, const char *data, size_t size,
                                    size_t *used, struct error *err)
{
    const struct bytes *delimiter = &multipart->delimiter;
    const char *end = memmem(data, size, delimiter->data, delimiter->size);
    /* The last bytes may be the start of a delimiter. */
    size_t content = end ? (size_t)(end - data) : size - size_min(size, delimiter->size - 1);
    bool wanted = content && multipart->place == CONTENT;
    *used = content + (end ? delimiter->size : 0);
    if (end)
        multipart->place = AFTER_DELIMITER;
    return wanted ? multipart->handler.extend(multipart->handler.context, data, content, err)
                  : ERR_NONE;
}

enum error_code multipart_append(struct multipart *multipart, const char *data, size_t size,
                                 struct error *err)
{
    struct bytes *unread = &multipart->unread;
    bytes_put(unread, data, size);
    if (unread->failed)
        return error_no_memory(err);
    size_t done = 0;
    for (size_t used = 1; used; done += used) {
        char *rest = unread->data + done;
        if (multipart->place == PREAMBLE || multipart->place == CONTENT
                ? take_content(multipart, rest, unread->size - done, &used, err)
                : take_line(multipart, rest, unread->size - done, &used, err))
            return err->code;
    }
    unread->size -= done;
    memmove(unread->data, unread->data + done, unread->size);
    return ERR_NONE;
}

bool multipart_is_named(const char *content_type)
{
    static const char type[] = "multipart/form-data";
    return content_type && strncasecmp(content_type, type, strlen(type)) == 0;
}

enum error_code multipart_open(struct multipart *multipart, const char *content_type,
                               struct part_handler handler, struct error *err)
{
    *multipart = (struct multipart){.handler = handler};
    char *header = strdup(content_type);
    if (!header)
        return error_no_memory(err);
    char *boundary = NULL;
    read_parameters(header, (const char *const[]){"boundary", NULL}, &boundary);
    bool bounded = boundary && *boundary;
    if (bounded)
        bytes_printf(&multipart->delimiter, LINE_END "--%s", boundary);
    free(header);
    if (!bounded)
        return malformed("Content-Type names no boundary; let the client set that header", err);
    /* With this, the first boundary is like every other. */
    bytes_put(&multipart->unread, LINE_END, strlen(LINE_END));
    return multipart->delimiter.failed ? error_no_memory(err) : ERR_NONE;
}

enum error_code multipart_end(const struct multipart *multipart, struct error *err)
{
    if (multipart->place == PREAMBLE)
        return malformed("the boundary that Content-Type names is not in it", err);
    return multipart->place == EPILOGUE ? ERR_NONE
                                        : malformed("it ends before its final boundary", err);
}

void multipart_free(struct multipart *multipart)
{
    bytes_free(&multipart->delimiter);
    bytes_free(&multipart->unread);
    free(multipart->disposition);
}

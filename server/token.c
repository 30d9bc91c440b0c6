#include "server/token.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <gnutls/crypto.h>
#include <string.h>
#include <unistd.h>

enum { RANDOM_BYTES = 24 };

static enum error_code adopt(struct token *token, const char *text, size_t length,
                             const char *source, struct error *err)
{
    bool usable = length > 0 && length < sizeof token->text;
    for (size_t i = 0; usable && i < length; i++)
        usable = isgraph((unsigned char)text[i]);
    if (!usable)
        return error_set(err, ERR_INVALID, NULL,
                         "%s: a token is 1 to %d ASCII characters, with no spaces", source,
                         MAX_TOKEN_SIZE - 1);
    *token = (struct token){0};
    memcpy(token->text, text, length);
    return ERR_NONE;
}

static enum error_code read_token(const char *path, struct token *token, struct error *err)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return error_set(err, errno == ENOENT ? ERR_NOT_FOUND : ERR_IO, NULL,
                         "cannot read a token from %s: %s", path, strerror(errno));
    char text[2 * MAX_TOKEN_SIZE];
    size_t length = fread(text, 1, sizeof text, file);
    (void)fclose(file);
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    return adopt(token, text, length, path, err);
}

enum error_code token_given(const struct flags *flags, struct token *token, struct error *err)
{
    *token = (struct token){0};
    if (flags->token)
        return adopt(token, flags->token, strlen(flags->token), "--token", err);
    return flags->token_file ? read_token(flags->token_file, token, err) : ERR_NONE;
}

enum error_code token_kept(const char *data_dir, struct token *token, struct error *err)
{
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/token", data_dir);
    return read_token(path, token, err);
}

/* Written beside its place and renamed, so that a crash never leaves half a token. */
static bool store(int directory, const struct token *token)
{
    int file = openat(directory, "token.new", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (file < 0)
        return false;
    bool written = dprintf(file, "%s\n", token->text) > 0 && fsync(file) == 0;
    return close(file) == 0 && written &&
           renameat(directory, "token.new", directory, "token") == 0 && fsync(directory) == 0;
}

enum error_code token_keep(const char *data_dir, struct token *token, struct error *err)
{
    enum error_code code = token_kept(data_dir, token, err);
    if (code != ERR_NOT_FOUND)
        return code;

    unsigned char random[RANDOM_BYTES];
    size_t size = sizeof token->text;
    if (gnutls_rnd(GNUTLS_RND_KEY, random, sizeof random) ||
        gnutls_hex_encode(&(gnutls_datum_t){random, sizeof random}, token->text, &size))
        return error_set(err, ERR_IO, NULL, "the system gave no random numbers to make a token");

    int directory = open(data_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool stored = directory >= 0 && store(directory, token);
    code = stored ? ERR_NONE : error_system(err, errno, "storing the token");
    if (directory >= 0)
        (void)close(directory);
    return code;
}

/* Where the bearer token comes from. */
#ifndef DESCENTD_TOKEN_H
#define DESCENTD_TOKEN_H

#include "server/flags.h"

enum { MAX_TOKEN_SIZE = 1024 };

struct token {
    char text[MAX_TOKEN_SIZE]; /* empty when there is none */
};

/* The token that the flags give, if they give one. */
enum error_code token_given(const struct flags *flags, struct token *token, struct error *err);
/* The token kept in the data directory; ERR_NOT_FOUND if there is none. */
enum error_code token_kept(const char *data_dir, struct token *token, struct error *err);
/* As token_kept, but makes one if there is none. */
enum error_code token_keep(const char *data_dir, struct token *token, struct error *err);

#endif

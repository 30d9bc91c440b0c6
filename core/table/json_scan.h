/* JSON's tokens. Each function gives false, and stops where it is, if the text is wrong or ends. */
#ifndef DESCENT_TABLE_JSON_SCAN_H
#define DESCENT_TABLE_JSON_SCAN_H

#include "core/table/span.h"

struct scanner {
    const char *at, *end;
    const char *expected; /* what should have been at `at`; NULL if the text ended first */
    bool too_deep;
};

struct token {
    enum { TOKEN_STRING, TOKEN_NUMBER, TOKEN_BOOLEAN, TOKEN_NULL, TOKEN_CONTAINER } kind;
    struct span text; /* a string's is within its quotes */
    bool escaped;
    double number; /* not finite for Python's NaN and Infinity */
};

/* Passes white space, and gives the next character or '\0'. */
static inline char scan_peek(struct scanner *scanner)
{
    while (scanner->at < scanner->end && (is_blank(*scanner->at) || is_line_end(*scanner->at)))
        scanner->at++;
    return (char)(scanner->at < scanner->end ? *scanner->at : '\0');
}

static inline bool scan_if(struct scanner *scanner, char c)
{
    bool found = scan_peek(scanner) == c;
    scanner->at += found;
    return found;
}

bool scan_fail(struct scanner *scanner, const char *expected);

/* Passes comment lines and Markdown's code fences, and tells whether there were any. */
bool scan_remarks(struct scanner *scanner);

/* A member's name and its colon. */
bool scan_key(struct scanner *scanner, struct token *key);
/* Any value, inside `depth` containers. */
bool scan_value(struct scanner *scanner, unsigned depth, struct token *value);
/* After a member or an item: passes a comma or `closer`, and sets `*more`. */
bool scan_next(struct scanner *scanner, char closer, bool *more);

/* Appends a string's text with its escapes undone. */
bool scan_unescape(struct scanner *scanner, const struct token *string, struct bytes *out);

#endif

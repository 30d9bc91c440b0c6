/* An operator, an account with JetStream and a user, as NATS's own tools would make them. */
#ifndef TESTS_SUPPORT_NATS_ACCOUNTS_H
#define TESTS_SUPPORT_NATS_ACCOUNTS_H

struct nats_accounts {
    const char *configuration; /* lines for the server */
    const char *credentials;   /* the text of the user's file */
};

struct nats_accounts nats_accounts_make(void);

#endif

/* What the OpenAPI document promises of an answer. */
#ifndef TESTS_SUPPORT_CLIENT_CONTRACT_H
#define TESTS_SUPPORT_CLIENT_CONTRACT_H

#include "tests/support/client.h"

void contract_check_head(struct reply *reply);
/* Checks the events that have arrived, and adds the stored ones to `reply->json`. */
void contract_read_events(struct reply *reply);
void contract_check_body(struct reply *reply);

#endif

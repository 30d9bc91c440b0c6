/* The alias resource: a name for a job. */
#ifndef DESCENT_API_ALIAS_H
#define DESCENT_API_ALIAS_H

#include "api/json.h"

enum { MAX_ALIAS_LENGTH = 64, ALIAS_SIZE = MAX_ALIAS_LENGTH + 1 };

/* A name is safe in a URL and a file name, and cannot be taken for an id. */
enum error_code alias_check_name(const char *name, struct error *err);
/* Reads {"job": ID}. */
enum error_code alias_read(const struct bytes *body, char job[ALIAS_SIZE], struct error *err);

json_t *alias_json(const char *name, const char *job, double updated_at);

#endif

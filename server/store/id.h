/* Ids of jobs, datasets and files: 16 hexadecimal digits. */
#ifndef DESCENTD_STORE_ID_H
#define DESCENTD_STORE_ID_H

#include "core/descent.h"

enum { ID_SIZE = 17, DIGEST_SIZE = 32 };

enum error_code random_bytes(void *out, size_t size, struct error *err);

enum error_code id_random(char id[ID_SIZE], struct error *err);
/* The same content always has the same id. */
enum error_code id_of_content(char id[ID_SIZE], const struct bytes *content, struct error *err);

#endif

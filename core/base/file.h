#ifndef DESCENT_BASE_FILE_H
#define DESCENT_BASE_FILE_H

#include "core/base/error.h"

#include <stddef.h>

/* Writes every byte to the descriptor. `doing` is as for error_system. */
enum error_code file_write(int file, const void *data, size_t size, const char *doing,
                           struct error *err);

#endif

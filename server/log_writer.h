/* Carries lines to standard error, so that no other thread waits for whoever reads it. */
#ifndef DESCENTD_LOG_WRITER_H
#define DESCENTD_LOG_WRITER_H

#include "core/descent.h"

/* Until it is started, lines are written by those who make them. */
enum error_code log_writer_start(struct error *err);
/* Once no other thread logs. It gives a slow reader a moment, and no more. */
void log_writer_stop(void);

/* From any thread. A line that finds too many waiting is dropped. */
void log_writer_put(const struct bytes *line, bool urgent);
uint64_t log_writer_dropped(void);

#endif

/* One line per message on standard error, from any thread. Control characters become '?'. */
#ifndef DESCENTD_LOG_H
#define DESCENTD_LOG_H

void log_info(const char *format, ...) __attribute__((format(printf, 1, 2)));
void log_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif

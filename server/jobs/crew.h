/* The one set of helper threads that all work shares. Any thread may borrow from it. */
#ifndef DESCENTD_JOBS_CREW_H
#define DESCENTD_JOBS_CREW_H

#include "core/descent.h"

struct crew;

enum error_code crew_create(unsigned helpers, struct crew **crew, struct error *err);
/* Every team has been returned. */
void crew_free(struct crew *crew);

/* A team of the caller and up to `threads - 1` idle helpers, or NULL if the caller is alone. */
struct team *crew_borrow(struct crew *crew, unsigned threads);
void crew_return(struct team *team);

#endif

/* The samplers that draw their points. Neither sets the entrant of a race. */
#ifndef DESCENT_SEARCH_TPE_H
#define DESCENT_SEARCH_TPE_H

#include "core/search/search.h"

/* `turn` counts an entrant's trials, so that all entrants get the same draws. */
void place_at_random(const struct search *search, size_t turn, double *point);

/* As search_propose. */
bool tpe_propose(const struct search *search, const struct trial *trials, size_t number,
                 double *point);

#endif

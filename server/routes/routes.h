/* Every route of the daemon. */
#ifndef DESCENTD_ROUTES_ROUTES_H
#define DESCENTD_ROUTES_ROUTES_H

#include "server/http/route.h"

/* Ends with a row that has no path. */
extern const struct route routes[];

#endif

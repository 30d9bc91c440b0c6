/* How much of the machine this process may use. */
#ifndef DESCENTD_ALLOWANCE_H
#define DESCENTD_ALLOWANCE_H

#include <stdint.h>

struct allowance {
    uint64_t cores, memory; /* UINT64_MAX where there is no limit */
};

/* What its affinity, the machine's memory and its cgroups leave it. */
struct allowance allowance_of_process(void);

/*
 * The tightest limits on the cgroups that the file `membership` lists and on their ancestors under
 * `mount`. Cores are whole, and at least 1.
 */
struct allowance allowance_of_cgroups(const char *membership, const char *mount);

#endif

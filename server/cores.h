/* How many cores this process may keep busy. */
#ifndef DESCENTD_CORES_H
#define DESCENTD_CORES_H

/* The lesser of its affinity and its cgroup's quota; at least 1. */
unsigned cores_allowed(void);

/*
 * The tightest CPU quota, in whole cores, on the cgroups that the file `membership` lists and on
 * their ancestors under `mount`. UINT_MAX if there is none.
 */
unsigned cores_quota(const char *membership, const char *mount);

#endif

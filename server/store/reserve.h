/* Disk space that is set aside, because even deleting something takes a write to the database. */
#ifndef DESCENTD_STORE_RESERVE_H
#define DESCENTD_STORE_RESERVE_H

#include "server/store/directory.h"

/* False if the disk has no room for it. */
bool reserve_take(const struct folder *root);
/* False if there was none. */
bool reserve_release(const struct folder *root);

#endif

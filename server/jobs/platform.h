/* What, besides a job and its data, decides the last bits of its result. */
#ifndef DESCENTD_JOBS_PLATFORM_H
#define DESCENTD_JOBS_PLATFORM_H

#include "core/descent.h"

/* Such as "0.1.0 (build 1f3a9c02, avx2)". */
struct platform {
    char text[64];
};

enum error_code platform_describe(struct platform *platform, struct error *err);

#endif

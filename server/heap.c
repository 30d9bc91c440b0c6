#include "server/heap.h"

#include <malloc.h>

void heap_configure(void)
{
#ifdef __GLIBC__
    /*
     * Left alone, glibc raises both limits with the largest block that was freed, and each thread's
     * arena then keeps up to 64 MiB at its top, where malloc_trim does not reach.
     */
    enum { OWN_MAPPING_BYTES = 8 << 20, KEPT_TOP_BYTES = 1 << 20 };
    (void)mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_BYTES);
    (void)mallopt(M_TRIM_THRESHOLD, KEPT_TOP_BYTES);
#endif
}

void heap_trim(void)
{
#ifdef __GLIBC__
    (void)malloc_trim(0);
#endif
}

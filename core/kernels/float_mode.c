/* Adam's state decays into denormals, which many processors handle a hundred times slower. */
#include "core/kernels/kernels.h"

#ifdef __x86_64__
#include <xmmintrin.h>

enum { FLUSH_BITS = 0x8040 }; /* MXCSR: flush to zero, denormals are zero */

static uint64_t float_mode(void)
{
    return _mm_getcsr();
}

void float_mode_restore(uint64_t mode)
{
    _mm_setcsr((unsigned)mode);
}
#else
enum { FLUSH_BITS = 1 << 24 }; /* aarch64's FPCR.FZ */

static uint64_t float_mode(void)
{
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

void float_mode_restore(uint64_t mode)
{
    __asm__ volatile("msr fpcr, %0" : : "r"(mode));
}
#endif

uint64_t float_mode_flush(void)
{
    uint64_t mode = float_mode();
    float_mode_restore(mode | FLUSH_BITS);
    return mode;
}

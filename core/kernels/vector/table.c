#include "core/kernels/vector/entries.h"

#define QUOTED(text) #text
#define NAME_OF(isa) QUOTED(isa)
#define KERNEL_FIELD(name) .name = KERNEL(name),

const struct kernels KERNEL(kernels) = {.name = NAME_OF(ISA),
                                        .lanes = LANES,
                                        .panel = PANEL,
                                        .dot_tile_sums = (size_t)DOT_ROWS * DOT_COLUMNS,
                                        KERNEL_NAMES(KERNEL_FIELD)};

/* Keeps the allocator from holding on to memory that large work has freed. */
#ifndef DESCENTD_HEAP_H
#define DESCENTD_HEAP_H

/* Before the first thread. */
void heap_configure(void);
/* Gives free memory back to the system. Off the loop. */
void heap_trim(void);

#endif

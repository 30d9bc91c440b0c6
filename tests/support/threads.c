#include "tests/support/threads.h"

#include "server/jobs/crew.h"

static struct crew *crew;

int threads_start(void **state)
{
    struct error err;
    if (crew_create(3, &crew, &err))
        return -1;
    *state = crew_borrow(crew, 4);
    return 0;
}

int threads_stop(void **state)
{
    crew_return(*state);
    crew_free(crew);
    return 0;
}

/* A sweep's id is 12 hexadecimal digits. A trial's is that, a dash and its number in 3 digits. */
#ifndef DESCENT_API_SWEEP_ID_H
#define DESCENT_API_SWEEP_ID_H

#include "core/descent.h"

#include <string.h>

enum { SWEEP_ID_LENGTH = 12, TRIAL_ID_SIZE = SWEEP_ID_LENGTH + sizeof "-000" };

_Static_assert(MAX_TRIALS <= 1000, "a trial's number has three digits");

static inline void trial_id(char id[TRIAL_ID_SIZE], const char *sweep, size_t number)
{
    text_format(id, TRIAL_ID_SIZE, "%s-%03zu", sweep, number);
}

static inline bool id_is_trial(const char *id)
{
    return strlen(id) == TRIAL_ID_SIZE - 1 && strspn(id, "0123456789abcdef") == SWEEP_ID_LENGTH &&
           id[SWEEP_ID_LENGTH] == '-' && strspn(id + SWEEP_ID_LENGTH + 1, "0123456789") == 3;
}

/* `sweep` need not end after its digits. */
static inline bool id_is_trial_of(const char *id, const char *sweep)
{
    return strncmp(id, sweep, SWEEP_ID_LENGTH) == 0 && id_is_trial(id);
}

struct sweep_id {
    char text[SWEEP_ID_LENGTH + 1];
};

/* Empty for a job that is no trial. */
static inline struct sweep_id sweep_id_of(const char *job)
{
    struct sweep_id sweep = {0};
    if (id_is_trial(job))
        memcpy(sweep.text, job, SWEEP_ID_LENGTH);
    return sweep;
}

static inline size_t trial_number(const char *id)
{
    const char *digits = id + SWEEP_ID_LENGTH + 1;
    return (size_t)(digits[0] - '0') * 100 + (size_t)(digits[1] - '0') * 10 +
           (size_t)(digits[2] - '0');
}

#endif

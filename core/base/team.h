/* The core starts no threads: its caller lends it some. A NULL team is the calling thread alone. */
#ifndef DESCENT_BASE_TEAM_H
#define DESCENT_BASE_TEAM_H

typedef void team_task(void *context, unsigned member, unsigned members);

struct team {
    unsigned size; /* the calling thread included */
    /* Runs `task` on `members` threads at once, the caller as member 0, and waits for them all. */
    void (*run)(struct team *team, unsigned members, team_task *task, void *context);
    /* Inside a task: waits until every member has arrived. */
    void (*barrier)(struct team *team, unsigned member);
};

static inline unsigned team_size(const struct team *team)
{
    return team ? team->size : 1;
}

/* `members` is at most team_size(team). */
static inline void team_run(struct team *team, unsigned members, team_task *task, void *context)
{
    if (members > 1)
        team->run(team, members, task, context);
    else
        task(context, 0, 1);
}

#endif

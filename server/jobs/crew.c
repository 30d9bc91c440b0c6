#include "server/jobs/crew.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Longer than the gap between two slices, far shorter than the kernel's own time slice. */
#define SPIN_SECONDS 250e-6
enum { SPINS_PER_CLOCK_READ = 64 };

/* A counter that threads wait on: they spin briefly, then sleep. */
struct signal {
    _Alignas(CACHE_LINE) atomic_uint count;
    atomic_uint sleepers;
    atomic_int cpu; /* where it was last raised */
};

struct squad;

struct helper {
    struct signal start;
    struct squad *squad; /* NULL tells it to exit */
    unsigned member;
    struct helper *next;
    pthread_t thread;
    struct squad *own; /* serves the team that this helper is the first of */
};

struct squad {
    struct team team; /* first, so that a team is its squad */
    struct crew *crew;
    struct helper *helpers;
    team_task *task;
    void *context;
    unsigned members;
    /* Each member counts the barriers that it has reached, on a cache line of its own. */
    struct signal *arrivals;
};

struct crew {
    pthread_mutex_t lock;
    struct helper *idle, *helpers;
    struct squad *squads;
    struct signal *arrivals;
    unsigned started;
};

static void relax(void)
{
#ifdef __x86_64__
    __builtin_ia32_pause();
#else
    __asm__ volatile("yield");
#endif
}

/* The counters wrap around. */
static bool reached(unsigned count, unsigned goal)
{
    return count - goal < UINT_MAX / 2;
}

/*
 * The kernel may wake a thread on the core of the one that woke it. Two that then take turns at
 * barriers never look busy together, and stay there while another core idles.
 */
static bool leave_cpu(int cpu)
{
    cpu_set_t allowed, others;
    if (cpu < 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return false;
    others = allowed;
    CPU_CLR(cpu, &others);
    if (sched_setaffinity(0, sizeof others, &others) != 0)
        return false;
    (void)sched_setaffinity(0, sizeof allowed, &allowed);
    return true;
}

static bool spin_until(struct signal *signal, unsigned goal, bool may_move)
{
    for (double deadline = 0;;) {
        for (int i = 0; i < SPINS_PER_CLOCK_READ; i++) {
            if (reached(atomic_load_explicit(&signal->count, memory_order_acquire), goal))
                return true;
            relax();
        }
        double now = clock_seconds();
        if (deadline == 0) {
            deadline = now + SPIN_SECONDS;
            int cpu = atomic_load_explicit(&signal->cpu, memory_order_relaxed);
            if (cpu == sched_getcpu() && !(may_move && leave_cpu(cpu)))
                return false;
        }
        if (now > deadline)
            return false;
    }
}

/* Only helpers move: the other core may be taken, and the leader's must be the good one. */
static void signal_await(struct signal *signal, unsigned goal, bool may_move)
{
    if (spin_until(signal, goal, may_move))
        return;
    atomic_fetch_add(&signal->sleepers, 1);
    for (unsigned seen; !reached(seen = atomic_load(&signal->count), goal);)
        syscall(SYS_futex, &signal->count, FUTEX_WAIT_PRIVATE, seen, NULL, NULL, 0);
    atomic_fetch_sub(&signal->sleepers, 1);
}

/* Returns the new count. */
static unsigned signal_raise(struct signal *signal)
{
    atomic_store_explicit(&signal->cpu, sched_getcpu(), memory_order_relaxed);
    unsigned count = atomic_fetch_add(&signal->count, 1) + 1;
    if (atomic_load(&signal->sleepers))
        syscall(SYS_futex, &signal->count, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
    return count;
}

static void squad_barrier(struct team *team, unsigned member)
{
    const struct squad *squad = (struct squad *)team;
    const unsigned goal = signal_raise(&squad->arrivals[member]);
    for (unsigned other = 0; other < squad->members; other++)
        if (other != member)
            signal_await(&squad->arrivals[other], goal, member > 0);
}

static void squad_run(struct team *team, unsigned members, team_task *task, void *context)
{
    struct squad *squad = (struct squad *)team;
    squad->task = task;
    squad->context = context;
    squad->members = members;
    const unsigned passed = atomic_load(&squad->arrivals[0].count);
    struct helper *helper = squad->helpers;
    for (unsigned member = 1; member < members; member++, helper = helper->next) {
        helper->squad = squad;
        helper->member = member;
        atomic_store_explicit(&squad->arrivals[member].count, passed, memory_order_relaxed);
    }
    helper = squad->helpers;
    for (unsigned member = 1; member < members; member++, helper = helper->next)
        signal_raise(&helper->start);
    task(context, 0, members);
    squad_barrier(team, 0);
}

static void *helper_main(void *argument)
{
    struct helper *helper = argument;
    for (unsigned runs = 1;; runs++) {
        signal_await(&helper->start, runs, true);
        struct squad *squad = helper->squad;
        if (!squad)
            return NULL;
        squad->task(squad->context, helper->member, squad->members);
        signal_raise(&squad->arrivals[helper->member]);
    }
}

enum error_code crew_create(unsigned helpers, struct crew **crew, struct error *err)
{
    struct crew *made = calloc(1, sizeof *made);
    if (!made)
        return error_no_memory(err);
    pthread_mutex_init(&made->lock, NULL);
    made->helpers = array_alloc_zeroed(helpers, sizeof *made->helpers);
    made->squads = array_alloc_zeroed(helpers, sizeof *made->squads);
    made->arrivals = array_alloc_zeroed(helpers, (helpers + 1) * sizeof *made->arrivals);
    int failure = made->helpers && made->squads && made->arrivals ? 0 : ENOMEM;
    while (!failure && made->started < helpers) {
        struct helper *helper = &made->helpers[made->started];
        helper->own = &made->squads[made->started];
        helper->own->arrivals = made->arrivals + (size_t)made->started * (helpers + 1);
        helper->next = made->idle;
        made->idle = helper;
        failure = pthread_create(&helper->thread, NULL, helper_main, helper);
        made->started += !failure;
    }
    if (failure) {
        crew_free(made);
        return error_system(err, failure, "starting the training threads");
    }
    *crew = made;
    return ERR_NONE;
}

void crew_free(struct crew *crew)
{
    if (!crew)
        return;
    for (unsigned i = 0; crew->helpers && i < crew->started; i++) {
        crew->helpers[i].squad = NULL;
        signal_raise(&crew->helpers[i].start);
        pthread_join(crew->helpers[i].thread, NULL);
    }
    pthread_mutex_destroy(&crew->lock);
    free(crew->helpers);
    free(crew->squads);
    free(crew->arrivals);
    free(crew);
}

struct team *crew_borrow(struct crew *crew, unsigned threads)
{
    struct helper *taken = NULL;
    unsigned size = 1;
    pthread_mutex_lock(&crew->lock);
    for (; size < threads && crew->idle; size++) {
        struct helper *helper = crew->idle;
        crew->idle = helper->next;
        helper->next = taken;
        taken = helper;
    }
    pthread_mutex_unlock(&crew->lock);
    if (!taken)
        return NULL;
    struct squad *squad = taken->own;
    squad->team = (struct team){.size = size, .run = squad_run, .barrier = squad_barrier};
    squad->crew = crew;
    squad->helpers = taken;
    return &squad->team;
}

void crew_return(struct team *team)
{
    if (!team)
        return;
    struct squad *squad = (struct squad *)team;
    struct crew *crew = squad->crew;
    pthread_mutex_lock(&crew->lock);
    for (struct helper *helper = squad->helpers, *next; helper; helper = next) {
        next = helper->next;
        helper->next = crew->idle;
        crew->idle = helper;
    }
    pthread_mutex_unlock(&crew->lock);
}

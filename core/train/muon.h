/* Muon's step on the hidden layers' matrices: momentum, orthogonalised by Newton-Schulz rounds. */
#ifndef DESCENT_TRAIN_MUON_H
#define DESCENT_TRAIN_MUON_H

#include "core/train/plan.h"

enum { MUON_COPIES = 4 }; /* its scratch is at most about so many times the matrices */

struct muon;

/* `*muon` is NULL if the optimizer orthogonalises none of the matrices. False if there is no room.
 */
bool muon_create(struct network *network, const struct settings *optimizer, struct muon **muon);
void muon_free(struct muon *muon);

/* `muon` may be NULL. */
bool muon_takes(const struct muon *muon, const struct piece *piece);

/* Updates the piece's momentum, and leaves the direction to go in place of its gradient. */
void muon_gather(const struct muon *muon, const struct piece *piece, float *gradient,
                 const struct update *update);

/* One of a task's threads. */
struct muon_thread {
    struct team *team;
    unsigned index, count;
};

/* Every thread calls it once all pieces are gathered. It does not wait for the others at its end.
 */
void muon_step(const struct muon *muon, const float *directions, double lr,
               struct muon_thread thread);

#endif

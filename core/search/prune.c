/* Asynchronous successive halving (Li et al., 2020): the best third goes on from each rung. */
#include "core/search/search.h"

#include "core/base/memory.h"

#include <math.h>

enum { REDUCTION = 3, DEFAULT_RUNGS = 3 };

void search_place_rungs(struct search *search, uint64_t epochs)
{
    search->n_rungs = 0;
    for (int level = DEFAULT_RUNGS; level > 0; level--) {
        uint64_t epoch = (uint64_t)round((double)epochs / pow(REDUCTION, level));
        if (epoch > (search->n_rungs ? search->rungs[search->n_rungs - 1] : 0))
            search->rungs[search->n_rungs++] = epoch;
    }
}

enum judgement search_judge(const struct search *search, const struct trial *trials, size_t number)
{
    size_t rung = trials[number].n_rungs - 1, stride = search_entrants(search);
    if (number < search->n_scouts && rung + 1 < search->n_rungs)
        return JUDGEMENT_KEEP;
    size_t field = 1, better = 0, unknown = 0;
    for (size_t other = number % stride; other < number; other += stride) {
        const struct trial *rival = &trials[other];
        if (rival->n_rungs > rung) {
            field++;
            better += rival->at_rung[rung] < trials[number].at_rung[rung];
        } else {
            unknown += !rival->ended;
        }
    }
    /* At worst all the unknown get here and are better; at best they get here and are worse. */
    size_t places = size_max((field + unknown) / REDUCTION, 1);
    if (better + unknown < places)
        return JUDGEMENT_KEEP;
    return better >= places ? JUDGEMENT_PRUNE : JUDGEMENT_WAIT;
}

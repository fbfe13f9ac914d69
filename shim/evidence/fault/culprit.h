/* Which of the suspects faulted. The instruction and the assertion rule kernels out; pointers only
 * make one likely. */
#pragma once

#include "evidence/fault/assertion.h"
#include "evidence/fault/suspects.h"
#include "image/core_dump.h"

enum certainty {
    CULPRIT_OPEN,
    CULPRIT_LIKELY,
    CULPRIT_CERTAIN,
};

struct culprit {
    enum certainty certainty;
    const struct suspect *suspect; /* one launch of it, the best fitting; NULL if it is open */
    struct pointer_fit fit;        /* the best of any suspect that is left */
    const char *test, *likely_test;
};

/* Each returns whether the suspects that it leaves are known to include the culprit's kernel. */
bool rule_out_by_name(struct suspects *suspects, const char *kernel);
bool rule_out_by_assertion(struct arena *arena, struct suspects *suspects,
                           const struct assertion *assertion, int arch);
/* Also gives the instruction, whose strings are copied into `arena`. */
bool rule_out_by_pc(struct arena *arena, struct suspects *suspects, word pc, int arch,
                    struct faulting_instruction *instruction);

/* Pure. `is_proved` is what one of the above returned, or that every launch was waited for. */
struct culprit culprit_among(const struct suspects *suspects, bool is_proved);

/* A fit is worth reporting only if no other is stronger. */
void forget_weaker_fits(struct suspects *suspects, const struct culprit *culprit);

/* Is there no likely kernel, or only one whose pointer fits loosely? */
bool culprit_is_in_doubt(const struct suspects *suspects, const struct culprit *culprit);

/* Is it one of the culprit's launches that are still in question? */
bool culprit_includes(const struct culprit *culprit, const struct suspect *suspect);

void culprit_blame_test(struct arena *arena, const struct suspects *suspects,
                        struct culprit *culprit);

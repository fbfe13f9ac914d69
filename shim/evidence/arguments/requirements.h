/* The documented rules of a call's arguments, stated one by one and worded in one place.
 *
 * A check states each rule with REQUIRE or FORBID. Stating a rule is pure and cheap: only broken
 * ones are kept, and nothing is formatted until they are described. The first leads the report. */
#pragma once

#include "evidence/inquiry/inquiry.h"
#include "record/resources/blocks.h"

enum relation {
    MULTIPLE_OF,
    AT_LEAST,
    AT_MOST,
    EQUAL_TO,
    POWER_OF_TWO, /* or zero; it takes no bound */
    FORBIDDEN,
};

/* Holds any argument, signed or not, and the sum or product of two. */
typedef __int128 quantity;

struct requirement {
    const char *name; /* of the argument or field, as the header spells it */
    quantity value;
    enum relation relation;
    quantity bound;

    /* Each of the rest may be left out. */
    int element;            /* of an array: ELEMENT(index) */
    const char *bound_name; /* "the GPU's texture alignment" */
    const char *when;       /* "with CU_TENSOR_MAP_INTERLEAVE_32B" */
    const char *advice;     /* follows the nearest value; for FORBID, it is the whole fix */
    const char *problem;    /* FORBID's */
    bool is_address;
    struct block block; /* that the rule is about */
};

#define ELEMENT(index) .element = ((int)(index) + 1)

struct broken_rules {
    int count;
    struct requirement rules[4];
};

void require(struct broken_rules *broken, const struct requirement *requirement);

/* Both expect a `struct broken_rules *broken` in scope, and take more fields at their end. */
#define REQUIRE(name_, value_, relation_, bound_, ...)                                             \
    require(broken, &(struct requirement){.name = (name_),                                         \
                                          .value = (value_),                                       \
                                          .relation = (relation_),                                 \
                                          .bound = (bound_),                                       \
                                          __VA_ARGS__})
/* The name and the problem make a sentence: "ptr" "is not in a reserved range". */
#define FORBID(condition, name_, problem_, advice_, ...)                                           \
    ((condition) ? require(broken, &(struct requirement){.name = (name_),                          \
                                                         .relation = FORBIDDEN,                    \
                                                         .problem = (problem_),                    \
                                                         .advice = (advice_),                      \
                                                         __VA_ARGS__})                             \
                 : (void)0)

/* A number for the first broken rule, whatever its values; 0 if none is broken. */
int broken_rule_number(const struct broken_rules *broken);

/* "globalStrides[0] is 4004, not a multiple of 16" */
const char *requirement_headline(struct arena *arena, const struct requirement *requirement);

/* The headline, the rules, the call's arguments and the fixes. */
void describe_broken_rules(struct finding *finding, struct inquiry *inquiry,
                           const struct broken_rules *broken);

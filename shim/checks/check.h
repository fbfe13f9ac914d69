/* A check is one file, in a directory by concern, that knows one cause or a few close ones. The
 * build finds it by its name. It defines a private `struct facts` and three functions, and ends in
 * CHECK:
 *
 *   static void gather(struct inquiry *, struct facts *)
 *       Looks up what the rule needs, into zeroed facts. A failure that repeats with other numbers
 *       is gathered and judged every time, so leave names and other slow work to `describe`.
 *   static int judge(const struct facts *)
 *       Pure. Gives the number of the rule that the facts prove was broken, or NO_RULE. Different
 *       rules are different causes, and one rule at one call stack counts as one cause.
 *   static void describe(struct inquiry *, const struct facts *, int rule, struct finding *)
 *       Adds the headline, the evidence and the fixes. If the rule can be broken in places that
 * need separate fixes, it also says where: cause_at_call, cause_at_place or finding_cause.
 *
 * context/bad_device.c is a short model. */
#pragma once

#include "api/arguments.h"
#include "evidence/inquiry/gpu.h"
#include "evidence/inquiry/inquiry.h"
#include "evidence/places/place.h"

#define NO_RULE 0

/* Checks are asked stage by stage, and the first to find a broken rule explains the event. Two
 * checks in one stage must never both apply. */
enum stage {
    STAGE_HARDWARE = -4, /* the GPU itself has failed */
    STAGE_INSTALLATION,  /* CUDA cannot start, or cannot use the GPU */
    STAGE_EARLIER_EVENT, /* a fault, a broken capture or a destruction made this call fail */
    STAGE_CODE,          /* the image does not suit the machine */
    STAGE_ARGUMENTS,     /* the default: something is wrong with this call */
    STAGE_HIDDEN_LIMIT,  /* a limit other than the one that the code names */
    STAGE_PLAIN,         /* the code means what it says */
    STAGE_LAST,
};

struct check {
    const char *name;
    /* Gathers and judges, and gives the rule. Describes it too, unless `finding` is NULL. */
    int (*run)(struct inquiry *inquiry, struct finding *finding);

    enum diagnosis diagnosis;
    /* Which failed calls it answers. Each may be left out. A kind of event names its own checks. */
    int codes[6];         /* the default is any */
    enum library library; /* the default is CUDA; may be EVERY_WATCHED_LIBRARY */
    enum stage stage;
};

/* `id` is the file's name. The rest sets the fields of struct check, from `diagnosis` on. */
#define CHECK(id, ...)                                                                             \
    static int run_check(struct inquiry *inquiry, struct finding *finding) {                       \
        struct facts facts = {0};                                                                  \
        gather(inquiry, &facts);                                                                   \
        int rule = judge(&facts);                                                                  \
        if (rule != NO_RULE && finding)                                                            \
            describe(inquiry, &facts, rule, finding);                                              \
        return rule;                                                                               \
    }                                                                                              \
    const struct check check_##id = {.name = #id, .run = run_check, __VA_ARGS__}

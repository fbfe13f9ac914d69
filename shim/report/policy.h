/* When to speak. */
#pragma once

#include "diagnose/facts.h"
#include "diagnose/finding.h"

enum voice {
    VOICE_REPORT,
    VOICE_NEVER, /* it is an answer, not a failure */
    VOICE_PROBE, /* held: the caller is known to be asking, and to cope with no */
    VOICE_HOLD,  /* held, and mentioned if the process ends badly without having recovered */
};

struct ruling {
    enum voice voice;
    const char *why; /* of a held finding */
};

/* Is it no failure at all? `call` may be NULL. */
bool policy_is_answer(const char *call, int code);
/* The same, cheap enough for a polling loop. */
bool policy_ignores(int api, int code);

struct ruling policy_rule(const struct facts *facts);

#define REPORTED ((struct ruling){VOICE_REPORT, NULL})

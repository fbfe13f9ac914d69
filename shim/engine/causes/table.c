#include "engine/causes/table.h"

#include <stdatomic.h>

#include "base/clock.h"

#define MOST_CAUSES 1024U

pthread_mutex_t causes_lock = PTHREAD_MUTEX_INITIALIZER;
struct cause causes[MOST_CAUSES];
_Atomic unsigned causes_count;

struct cause *cause_get(cause_id id) {
    unsigned at = id % MOST_CAUSES;
    return id && at < causes_count && causes[at].id == id ? &causes[at] : NULL;
}

struct cause *cause_find(uint64_t hash, bool is_held) {
    EACH_CAUSE(cause) {
        if (cause->hash == hash && treatment_holds(cause->ruling.treatment) == is_held)
            return cause;
    }
    return NULL;
}

/* What would be shown if the process failed now. A fault goes last, since it explains all later
 * errors. */
static int importance(const struct cause *cause) {
    struct failure_state state = {cause->ruling.treatment, cause->fate, .process = ENDING_FAILURE};
    return (int)verdict_of(state) + cause->is_sticky;
}

struct cause *cause_to_evict(void) {
    struct cause *least = causes;
    if (causes_count < MOST_CAUSES)
        return NULL;
    EACH_CAUSE(cause) {
        int difference = importance(cause) - importance(least);
        if (difference < 0 || (!difference && cause->last_failure < least->last_failure))
            least = cause;
    }
    return least;
}

struct cause *cause_add(const struct finding *finding, struct ruling ruling) {
    static uint32_t added;
    struct cause *cause = cause_to_evict();
    if (cause)
        report_hold(&cause->report, NULL);
    else
        cause = &causes[causes_count++];
    added = added % (UINT32_MAX / MOST_CAUSES - 1) + 1;
    *cause = (struct cause){.id = added * MOST_CAUSES + (uint32_t)(cause - causes),
                            .hash = finding->cause,
                            .diagnosis = finding->diagnosis,
                            .ruling = ruling,
                            .starts_checked = true,
                            .is_sticky = finding->code_library == LIBRARY_CUDA &&
                                         code_is_sticky(finding->code),
                            .first_seen = clock_milliseconds()};
    return cause;
}

struct report *report_copy(const struct report *report) {
    static _Atomic uint64_t last_serial;
    struct report copy = *report;
    const char **strings[] = {&copy.headline, &copy.text, &copy.coloured, &copy.json, &copy.test};
    size_t size = sizeof copy;
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        size += *strings[i] ? strlen(*strings[i]) + 1 : 0;
    struct report *kept = malloc(size);
    if (!kept)
        return NULL;
    char *next = (char *)(kept + 1);
    for (size_t i = 0; i < COUNT_OF(strings); i++) {
        const char *string = *strings[i];
        *strings[i] = string ? next : NULL;
        next = string ? stpcpy(next, string) + 1 : next;
    }
    copy.holders = 1;
    copy.serial = ++last_serial;
    copy.made_at = clock_milliseconds();
    return memcpy(kept, &copy, sizeof copy);
}

void report_hold(struct report **holder, struct report *report) {
    if (report)
        report->holders++;
    if (*holder && !--(*holder)->holders)
        free(*holder);
    *holder = report;
}

void causes_forget(void) {
    causes_count = 0;
}

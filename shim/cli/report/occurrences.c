#include "cli/report/occurrences.h"

/* A process that runs its exit handlers logs by itself a held finding that mattered. */
static enum weight weight_of_held(const struct occurrence *held, enum ending process,
                                  enum ending test) {
    if (held->fate == FATE_GOT_OVER || test == ENDING_WELL)
        return WEIGHT_NONE;
    bool ended_it = held->test ? test == ENDING_BADLY : process == ENDING_UNANNOUNCED;
    return held->fate == FATE_OPEN && ended_it ? WEIGHT_FATAL : WEIGHT_MENTION;
}

/* The program has seen this error as an exception, so all is well if it has coped. */
static enum weight weight_of_raised(const struct occurrence *raised, enum ending process,
                                    enum ending test) {
    if (test != ENDING_UNKNOWN)
        return test == ENDING_WELL ? WEIGHT_NONE : WEIGHT_FATAL;
    if (process == ENDING_WELL)
        return WEIGHT_NONE;
    if (raised->test)
        return WEIGHT_FULL;
    return raised->fate == FATE_OPEN      ? WEIGHT_FATAL
           : raised->fate == FATE_WENT_ON ? WEIGHT_MENTION
                                          : WEIGHT_NONE;
}

/* A process that has logged its exit did not crash. Of the others, only the signal of `run`'s own
 * command is known; a rank or a worker may as well have been killed. */
enum weight crash_suspect_weight(enum ending process, bool job_crashed) {
    if (process == ENDING_WELL || process == ENDING_BADLY)
        return WEIGHT_NONE;
    return job_crashed ? WEIGHT_FULL : process == ENDING_UNKNOWN ? WEIGHT_MENTION : WEIGHT_NONE;
}

enum weight occurrence_weight(const struct occurrence *occurrence, enum ending process,
                              enum ending test) {
    if (occurrence->is_explained)
        return WEIGHT_NONE;
    if (occurrence->is_held)
        return weight_of_held(occurrence, process, test);
    if (occurrence->is_warning)
        return WEIGHT_WARNING;
    if (occurrence->is_raised)
        return weight_of_raised(occurrence, process, test);
    bool is_fatal = test != ENDING_UNKNOWN
                        ? test == ENDING_BADLY
                        : occurrence->fate == FATE_OPEN && process != ENDING_WELL;
    return is_fatal ? WEIGHT_FATAL : WEIGHT_FULL;
}

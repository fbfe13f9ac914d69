#include "cli/ranks/absence.h"

#include <signal.h>

#include "api/call.h"

/* Ranks log at slightly different moments, and their hosts' clocks differ. */
#define LOGGING_SLACK 2e6
#define NEVER 1e30

static const struct process *process_of(struct telling telling, const struct party *party) {
    return &telling.snapshot->processes.all[party->member->process];
}

bool went_on_later(const struct party *party) {
    return party->state &&
           party->state->order != party->member->states[party->member->state_count - 1].order;
}

bool is_closing(const struct party *party) {
    return party->wait && api_is(party->wait->api, CALL_ENDS_COMMUNICATOR);
}

/* The first sign that it was ending. */
static double began_to_end(const struct process *process, const struct party *party) {
    double signs[] = {process->exception ? process->exception_time : 0, process->exit_time,
                      party->state ? party->state->ended_at : 0,
                      party->wait && is_closing(party) ? party->wait->since : 0};
    double first = NEVER;
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        first = signs[i] > 0 ? MIN(first, signs[i]) : first;
    return first;
}

const struct whereabouts *seen_before_end(struct telling telling, const struct party *party) {
    const struct process *process = process_of(telling, party);
    const struct logged_wait *wait = telling.stall->wait;
    double end = began_to_end(process, party);
    if (end > wait->last_seen || !party_is_exact(party) || went_on_later(party))
        return NULL;
    const struct whereabouts *seen = trail_before_cleanup(&process->trail, wait->since, end);
    return seen && !seen->is_in_cuda ? seen : NULL;
}

bool was_interrupted(struct telling telling, const struct party *party) {
    const struct process *process = process_of(telling, party);
    int signal = process->status - 128; /* as a handler's exit status has it by custom */
    bool is_from_outside = process->exception
                               ? starts_with(process->exception, "KeyboardInterrupt ")
                               : signal == SIGINT || signal == SIGTERM || signal == SIGHUP;
    return is_from_outside && !party->wait && seen_before_end(telling, party);
}

bool had_ended_communicator(struct telling telling, const struct party *party) {
    return !was_interrupted(telling, party) && party->state && party->state->ended_at > 0 &&
           party->state->ended_at <= telling.stall->wait->last_seen;
}

/* A rank that ended after the others had been blocked may have been ended along with them. */
enum ending ending_before_wait(struct telling telling, const struct party *party) {
    const struct process *process = process_of(telling, party);
    if (was_interrupted(telling, party))
        return ENDING_NONE;
    if (process->exception && process->exception_time <= telling.stall->wait->last_seen &&
        !went_on_later(party))
        return ENDING_FAILURE;
    bool had_exited =
        process->exit_time > 0 && process->exit_time <= telling.stall->wait->last_seen;
    return (had_exited || had_ended_communicator(telling, party)) && !went_on_later(party) &&
                   process->ending != ENDING_UNKNOWN
               ? process->ending
               : ENDING_NONE;
}

const char *end_text(struct telling telling, const struct party *party) {
    const struct process *process = process_of(telling, party);
    int status = process->status;
    if (process->exception)
        return format(telling.arena, "raised %s", process->exception);
    return status == 128 + SIGABRT ? "aborted"
           : status                ? format(telling.arena, "exited with status %d", status)
                                   : "ended with an error";
}

const struct whereabouts *seen_during(const struct process *process,
                                      const struct logged_wait *wait) {
    double until = MAX(wait->until, wait->last_seen) + LOGGING_SLACK;
    return process->exit_time > 0 || process->exception
               ? trail_before_cleanup(&process->trail, wait->since, until)
               : trail_between(&process->trail, wait->since, until);
}

/* When it made its next call. */
static double arrival_of(const struct party *party) {
    const struct member_state *end = party->member->states + party->member->state_count;
    for (const struct member_state *state = party->state; state && state < end; state++)
        if (state->order > party->state->order)
            return state->from;
    return NEVER;
}

const struct whereabouts *culprit_seen(struct telling telling, const struct party *party) {
    struct logged_wait wait = *telling.stall->wait;
    if (was_interrupted(telling, party))
        return seen_before_end(telling, party);
    /* A connection is lost only after its peer has gone, so look back to that rank's last call. */
    if (wait.state == WAIT_DISCONNECTED && party->state)
        wait.since = MIN(wait.since, party->state->from);
    wait.last_seen = wait.until =
        MIN(MAX(wait.until, wait.last_seen), arrival_of(party) - LOGGING_SLACK);
    return party->wait || !party_is_exact(party) || ending_before_wait(telling, party)
               ? NULL
               : seen_during(process_of(telling, party), &wait);
}

/* A living rank logs its threads again each time that its pause has grown by a quarter. */
bool fell_silent(struct telling telling, const struct party *party) {
    const struct process *process = process_of(telling, party);
    const struct whereabouts *seen = culprit_seen(telling, party);
    return seen && seen == trail_between(&process->trail, 0, NEVER) && !went_on_later(party) &&
           began_to_end(process, party) >= NEVER &&
           telling.stall->wait->last_seen - seen->time >
               (seen->time - seen->pause_began) / 2 + 2 * LOGGING_SLACK;
}

const char *lateness_text(struct telling telling, const struct party *party) {
    double late = (arrival_of(party) - telling.stall->wait->since) / 1000;
    return party->state && late > 0 && late < 1e15 ? format_duration(telling.arena, (uint64_t)late)
                                                   : NULL;
}

#include "record/work/faults.h"

#include <stdio.h>

#include "api/cuda.h"
#include "base/lock.h"
#include "base/relaxed.h"

enum {
    MOST_SESSIONS = 64,
    LONGEST_PIECE = 2 * 1024,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Those of contexts that have not been seen to fault or to end. */
static struct debugger_session sessions[MOST_SESSIONS];
static int session_count;

static struct fault_signs signs;
static uint32_t faulted_object;
static bool signs_conflict;
static atomic_bool has_new_sign, saw_assertion;

static char line[4 * LONGEST_PIECE];
static size_t line_length;
static atomic_bool has_assertion;

static int find_session(struct debugger_session session) {
    int at = 0;
    while (at < session_count &&
           (sessions[at].client != session.client || sessions[at].object != session.object))
        at++;
    return at;
}

/* A core dump reads the same fault through a session of its own, which no context opened. */
static void note_error(struct debugger_session session, struct sm_error error,
                       struct mmu_fault mmu) {
    if (find_session(session) < session_count) {
        signs_conflict |= faulted_object && faulted_object != session.object;
        faulted_object = session.object;
    }
    if (mmu.count > 0)
        signs.mmu = mmu;
    if (error.kind && !signs.sm.kind)
        signs.sm = error;
    has_new_sign = true;
}

void faults_watch_control(int descriptor, const struct module_control *control) {
    struct debugger_session session = {descriptor, control->client, control->object};
    struct sm_error error;
    if (control->command == CONTROL_SET_EXCEPTION_MASK && !control->status) {
        lock_take(&lock, LOCK_LEAF);
        int at = MIN(find_session(session), MOST_SESSIONS - 1);
        sessions[at] = session;
        session_count = MAX(session_count, at + 1);
        lock_release(&lock, LOCK_LEAF);
    } else if (module_read_sm_error(control, &error)) {
        struct mmu_fault mmu =
            error.mmu_has_fault ? module_ask_mmu_fault(session) : (struct mmu_fault){0};
        lock_take(&lock, LOCK_LEAF);
        note_error(session, error, mmu);
        lock_release(&lock, LOCK_LEAF);
    }
}

bool faults_want_text(void) {
    return !RELAXED(has_assertion);
}

void faults_watch_text(const char *pattern, va_list arguments) {
    lock_take(&lock, LOCK_LEAF);
    if (!has_assertion) {
        /* A line that outgrows the buffer is not an assert's, which has three long pieces at most.
         */
        line_length = line_length + LONGEST_PIECE > sizeof line ? 0 : line_length;
        int length = vsnprintf(line + line_length, LONGEST_PIECE, pattern, arguments);
        line_length += (size_t)MIN(MAX(length, 0), LONGEST_PIECE - 1);
        line[line_length] = '\0';
        if (ends_with(line, "` failed.\n") && contains(line, "] Assertion `"))
            has_assertion = saw_assertion = has_new_sign = true;
        else if (ends_with(line, "\n"))
            line_length = 0;
    }
    lock_release(&lock, LOCK_LEAF);
}

struct fault_signs faults_take(struct arena *arena) {
    lock_take(&lock, LOCK_LEAF);
    struct fault_signs taken = signs_conflict ? (struct fault_signs){0} : signs;
    taken.assertion = has_assertion ? copy_string(arena, line) : NULL;
    signs = (struct fault_signs){0};
    faulted_object = 0;
    line_length = 0;
    has_assertion = false;
    signs_conflict = false;
    lock_release(&lock, LOCK_LEAF);
    return taken;
}

int faults_code_of_signs(void) {
    lock_take(&lock, LOCK_LEAF);
    unsigned kind = signs.sm.kind;
    bool has_page = signs.mmu.count > 0;
    lock_release(&lock, LOCK_LEAF);
    return kind == WARP_MISALIGNED                 ? CUDA_ERROR_MISALIGNED_ADDRESS
           : kind == WARP_WRONG_ADDRESS_SPACE      ? CUDA_ERROR_INVALID_ADDRESS_SPACE
           : has_page || kind == WARP_OUT_OF_RANGE ? CUDA_ERROR_ILLEGAL_ADDRESS
                                                   : CUDA_ERROR_LAUNCH_FAILED;
}

bool faults_saw_assertion(void) {
    return saw_assertion;
}

/* The module is asked outside the lock, which the driver's thread needs in order to continue. */
static bool ask_sessions(bool drops_faulted) {
    struct debugger_session asked[MOST_SESSIONS];
    bool any_faulted = false;
    lock_take(&lock, LOCK_LEAF);
    int count = session_count;
    memcpy(asked, sessions, (size_t)count * sizeof *asked);
    lock_release(&lock, LOCK_LEAF);
    for (int i = 0; i < count; i++) {
        struct mmu_fault mmu = module_ask_mmu_fault(asked[i]);
        any_faulted |= mmu.count > 0;
        if (!mmu.count)
            continue;
        lock_take(&lock, LOCK_LEAF);
        int at = find_session(asked[i]);
        if (mmu.count > 0 && !drops_faulted)
            note_error(asked[i], (struct sm_error){0}, mmu);
        else if (at < session_count)
            sessions[at] = sessions[--session_count];
        lock_release(&lock, LOCK_LEAF);
    }
    return any_faulted;
}

bool faults_are_pending(void) {
    return has_new_sign || ask_sessions(false) || has_new_sign;
}

void faults_settle(void) {
    has_new_sign = false;
    ask_sessions(true);
}

bool faults_can_be_asked_for(void) {
    lock_take(&lock, LOCK_LEAF);
    bool has_session = session_count > 0;
    struct debugger_session last = sessions[MAX(session_count - 1, 0)];
    lock_release(&lock, LOCK_LEAF);
    return has_session && module_ask_mmu_fault(last).count >= 0;
}

#include "intercept/hangs/status_answer.h"

#include "base/clock.h"
#include "engine/causes/table.h"
#include "engine/guard.h"
#include "engine/ranks/communicator_log.h"
#include "engine/sticky_errors.h"
#include "engine/workspace.h"
#include "evidence/fault/suspect_rows.h"
#include "evidence/hang/nccl_calls.h"
#include "evidence/memory/memory.h"
#include "evidence/places/python_lines.h"
#include "evidence/tensors/tensor_rows.h"
#include "evidence/threads/thread_rows.h"
#include "intercept/hangs/wait_log.h"
#include "record/places/python_places.h"
#include "report/output/settings.h"
#include "report/render_json.h"
#include "system/driver/notifiers.h"
#include "system/os/process.h"
#include "system/os/status_channel.h"

enum {
    MOST_LISTED = 8,
    MOST_EXPLAINED_CALLS = 4,
};

struct job {
    unsigned request;
    const struct hang *blocked;
};

static void add_findings(struct arena *arena, struct value *line) {
    struct value *list = value_set(line, "findings", value_array(arena));
    struct notified notified = notifiers_read(NO_DEVICE);
    const char *poison = NULL;
    int count = 0;
    lock_take(&causes_lock, LOCK_CAUSES);
    EACH_CAUSE(cause) {
        enum verdict verdict = verdict_of(
            (struct failure_state){cause->ruling.treatment, cause->fate, .process = ENDING_UNKNOWN,
                                   .is_checked = cause->is_checked});
        const char *headline = cause->report ? copy_string(arena, cause->report->headline) : NULL;
        poison = headline && sticky_error_stands(cause->id) ? headline : poison;
        if (verdict < VERDICT_WARNING || !headline || count++ >= MOST_LISTED)
            continue;
        struct value *item = value_append(list, value_object(arena));
        value_set_text(item, "diagnosis", diagnosis_id(cause->diagnosis));
        value_set_text(item, "summary", headline);
    }
    lock_release(&causes_lock, LOCK_CAUSES);
    if (!poison && notified.xid)
        poison = format(arena, "its GPU context has had an error (Xid %d)", notified.xid);
    value_set_text(line, "poisoned", poison);
}

/* Beneath Python no file is read, which for a framework's libraries would take too long. */
static const char *line_of(struct finding *words, struct origin origin) {
    struct python_stack python;
    python_place_stack(sites_python_place(origin.site), &python);
    if (python.count)
        return python_line_text(words->arena, python_users_frame(&python));
    struct place place = place_of(words->arena, origin);
    return place.has_frame ? frame_text(words->arena, &place.frame) : NULL;
}

static int earliest_first(const void *left, const void *right) {
    const struct suspect *a = left;
    const struct suspect *b = right;
    return (a->order > b->order) - (a->order < b->order);
}

static void add_unfinished(struct finding *words, struct value *line) {
    struct arena *arena = words->arena;
    struct suspects kernels = suspects_gather(arena, NULL);
    struct value *list = value_set(line, "unfinished", value_array(arena));
    value_set_unsigned(line, "unfinished_count", kernels.count);
    if (kernels.count)
        qsort(kernels.all, kernels.count, sizeof *kernels.all, earliest_first);
    for (size_t i = 0; i < MIN(kernels.count, MOST_LISTED); i++) {
        struct value *item = value_append(list, value_object(arena));
        value_set_text(item, "what", suspect_text(arena, &kernels.all[i]));
        value_set_text(item, "where", line_of(words, suspect_written_at(&kernels.all[i])));
    }
    free(kernels.all);
}

static void add_last_collective(struct arena *arena, struct value *line) {
    struct communicator latest = {0};
    communicators_lock();
    for (int i = 0; i < communicators_used(); i++)
        if (communicators_at(i) && communicators_at(i)->changes &&
            communicators_at(i)->changed_at >= latest.changed_at)
            latest = *communicators_at(i);
    communicators_unlock();
    struct value *value =
        value_set(line, "collective", latest.changes ? value_object(arena) : NULL);
    if (!value)
        return;
    value_set_text(value, "call", api_names[latest.last.origin.api]);
    value_set_unsigned(value, "started", latest.started);
    value_set_int(value, "member", latest.member);
    value_set_text(value, "with", nccl_call_arguments(arena, &latest.last));
    value_set_text(value, "where", nccl_call_place(arena, latest.last.origin, true));
    value_set_unsigned(value, "milliseconds", clock_milliseconds() - latest.changed_at);
}

static void add_holder(struct arena *arena, struct value *list, int device, uint64_t bytes,
                       const char *where) {
    struct value *item = value_append(list, value_object(arena));
    value_set_int(item, "device", device);
    value_set_unsigned(item, "bytes", bytes);
    value_set_text(item, "where", where);
}

static void add_memory_by_line(struct finding *words, struct value *line) {
    struct arena *arena = words->arena;
    struct value *list = value_set(line, "holders", value_array(arena));
    uint64_t total = 0;
    for (int device = 0; driver_gpu(device); device++) {
        struct census census = census_take(arena, device);
        struct memory_state state = {0};
        census_end(&census);
        if (!census.bytes)
            memory_find_holders(arena, device, &state);
        total += census.bytes + state.held;
        for (int i = 0; i < MIN(census.group_count, MOST_LISTED); i++) {
            const struct tensor_source *source = &census.groups[i].source;
            add_holder(arena, list, device, census.groups[i].bytes,
                       format(arena, "%s%s",
                              source->role ? tensor_role_text(source->role) : "tensors",
                              at_line_text(arena, &source->line)));
        }
        for (int i = 0; i < state.holder_count; i++) {
            words->thread = state.holders[i].place.thread;
            add_holder(arena, list, device, state.holders[i].bytes,
                       holder_text(words, &state.holders[i].place, false));
        }
    }
    value_set_unsigned(line, "in_use", total);
}

static void answer(struct workspace *workspace) {
    const struct job *job = workspace->context;
    struct arena *arena = &workspace->arena;
    struct finding words = finding_new(arena, DIAGNOSIS_HANG);
    struct text lines = text_new(&workspace->output);
    struct hang hang = *job->blocked;
    uint64_t longest = 0;
    for (int i = 0, explained = 0; i < hang.count; i++) {
        struct arena scratch = *arena;
        hang.call = &hang.all[i];
        longest = MAX(longest, hang.call->milliseconds);
        if (hang.call->milliseconds >= progress_held_after() && explained++ < MOST_EXPLAINED_CALLS)
            text_add(&lines, "%s", hang_lines(&scratch, &hang));
    }
    communicator_log_into(&lines, *arena);
    struct value *line = log_line_new(arena, "status");
    struct thread_snapshot snapshot = threads_snapshot(arena, hang.moved_at);
    value_set_text(line, "command", process_command(arena));
    value_set_unsigned(line, "blocked_for", longest);
    value_set_unsigned(line, "hung_after",
                       settings()->hang_milliseconds ? settings()->hang_milliseconds
                                                     : progress_held_after());
    add_findings(arena, line);
    set_threads(arena, line, &snapshot);
    add_unfinished(&words, line);
    add_last_collective(arena, line);
    add_memory_by_line(&words, line);
    value_write_json(&lines, line);
    text_add(&lines, "\n");
    status_send(job->request, lines.data);
}

void status_answer(unsigned request, const struct hang *blocked) {
    struct guard guard;
    if (!guard_enter(&guard))
        return;
    workspace_run(answer, &(struct job){request, blocked});
    guard_leave(&guard);
}

#include "evidence/hang/awaited_rows.h"

#include <inttypes.h>

#include "base/demangle.h"
#include "evidence/fault/suspect_rows.h"
#include "evidence/hang/nccl_calls.h"
#include "evidence/inquiry/code.h"
#include "record/resources/blocks.h"
#include "record/resources/contexts.h"

enum {
    MOST_WORK_ROWS = 8,
    MOST_LOGGED = 32,
    MOST_LINKS = 4,
    MOST_COMMUNICATOR_ROWS = 4,
    MOST_THREAD_ROWS = 4,
};

const char *work_text(struct arena *arena, const struct awaited_work *work) {
    if (work->kernel)
        return suspect_text(arena, work->kernel);
    const char *name = work->task->kind == TASK_HOST_FUNCTION
                           ? host_function_name(arena, work->task->target)
                           : NULL;
    switch (work->task->kind) {
    case TASK_HOST_FUNCTION:
        return name ? format(arena, "host function %s", quoted_symbol(arena, name))
                    : "a host function";
    case TASK_VALUE_WAIT:
        return "a value in memory";
    case TASK_SEMAPHORE_WAIT:
        return "an external semaphore";
    default:
        return "an event that another process records";
    }
}

struct origin work_origin(const struct awaited_work *work) {
    return work->kernel ? suspect_written_at(work->kernel) : work->task->origin;
}

int argument_in_host_memory(const struct awaited_work *work) {
    struct block block;
    for (int i = 0; work->kernel && i < work->kernel->work.plan.count; i++) {
        word value = work->kernel->work.values[i];
        if ((blocks_find(value, &block) && block.kind == BLOCK_PINNED) ||
            blocks_find_range(BLOCK_REGISTERED, value, 1, &block))
            return work->kernel->work.plan.positions[i].index + 1;
    }
    return 0;
}

/* Its thread does not matter here. */
static const char *where(const struct finding *finding, struct origin origin) {
    struct place place = place_of(finding->arena, origin);
    place.thread = 0;
    return at_text(finding, place);
}

/* A framework makes its streams in bulk, so the place says nothing there. */
static const char *stream_text(const struct finding *finding, const struct queue *queue) {
    struct handle handle;
    if (!queue || !queue_id(queue))
        return "more than one stream";
    word stream = queue_name(queue).stream;
    if (!stream)
        return "the default stream";
    if ((intptr_t)stream < 0)
        return format(finding->arena, "the default stream of thread %d", (int)~stream);
    if (!handles_find(HANDLE_STREAM, stream, NULL, &handle))
        return "a stream that has since been destroyed";
    return site_is_vendors(handle.created.site)
               ? format(finding->arena, "stream 0x%" PRIxPTR " of %s", stream,
                        file_name(site_caller(handle.created.site)))
               : format(finding->arena, "the stream made%s", where(finding, handle.created));
}

static const char *condition_text(struct arena *arena, const struct awaited_work *work) {
    static const char conditions[][24] = {[CU_STREAM_WAIT_VALUE_GEQ] = "be at least",
                                          [CU_STREAM_WAIT_VALUE_EQ] = "equal",
                                          [CU_STREAM_WAIT_VALUE_AND] = "share a bit with",
                                          [CU_STREAM_WAIT_VALUE_NOR] = "share a zero bit with"};
    const struct stream_task *task = work->task;
    return format(arena, "0x%" PRIxPTR " must %s %" PRIu64 "%s", task->target,
                  conditions[task->comparison], task->value,
                  work->has_value ? format(arena, ", and holds %" PRIu64, work->value) : "");
}

static const char *work_row(const struct finding *finding, const struct awaited_work *work) {
    struct arena *arena = finding->arena;
    const char *verb = !work->kernel ? work->task->kind == TASK_HOST_FUNCTION ? "queued" : "awaited"
                       : work->kernel->work.site ? "captured"
                                                 : "launched";
    struct text row = text_new(arena);
    text_add(&row, "%s, %s%s", work_text(arena, work), verb, where(finding, work_origin(work)));
    if (work->kernel && work->kernel->count > 1)
        text_add(&row, ", %" PRIu64 " times", work->kernel->count);
    return row.data;
}

static void show_details(struct finding *finding, const struct awaited_work *work,
                         const char *indent) {
    int argument = work->is_nccl ? 0 : argument_in_host_memory(work);
    if (work->task && work->task->kind == TASK_VALUE_WAIT)
        finding_note(finding, "", "%s%s", indent, condition_text(finding->arena, work));
    else if (work->task && work->task->running_on)
        finding_note(finding, "", "%sit is running, on thread %d", indent, work->task->running_on);
    else if (argument)
        finding_note(finding, "", "%sits argument %d points into pinned host memory", indent,
                     argument);
}

static void show_way(struct finding *finding, const struct awaited *awaited,
                     const struct queue *end) {
    const struct stream_task *links[MOST_LINKS];
    int count = 0;
    for (const struct queue *at = end; at && count < MOST_LINKS && awaited->through[queue_id(at)];
         at = links[count++]->queue)
        links[count] = awaited->through[queue_id(at)];
    if (awaited->scope == SCOPE_EVENT)
        finding_note(finding, "event", "%s is expected to record it",
                     stream_text(finding, awaited->queue));
    for (int i = count - 1; i >= 0; i--) {
        finding_note(finding, i == count - 1 ? "stream" : "", "%s waits for an event%s",
                     stream_text(finding, links[i]->queue), where(finding, links[i]->origin));
        finding_note(finding, "", "  %s is expected to record that",
                     stream_text(finding, queues_of_mark(links[i]->value)));
    }
    if (count || awaited->scope == SCOPE_EVENT || !end)
        return;
    bool is_implied = awaited->scope == SCOPE_STREAM && end != awaited->queue;
    finding_note(finding, "stream", "%s%s", stream_text(finding, end),
                 is_implied ? ": the default stream and all blocking streams wait for each other"
                            : "");
}

static void log_work(struct finding *finding, const struct awaited *awaited) {
    static const char suspicions[][12] = {"behind", "vendors", "possible", "unmet", "running"};
    struct arena *arena = finding->arena;
    struct value *list = finding_list(finding, "unfinished");
    for (const struct awaited_work *work = awaited->work;
         work < awaited->work + MIN(awaited->count, MOST_LOGGED); work++) {
        struct value *item = value_append(list, value_object(arena));
        value_set_text(item, "what", work_text(arena, work));
        value_set_text(item, "suspicion", suspicions[work->suspicion]);
        value_set_text(item, "stream", stream_text(finding, work->queue));
        value_set(item, "launched", place_value(arena, place_of(arena, work_origin(work))));
    }
}

/* Work gets rows a whole class at a time, so that a partial list is not mistaken for the likeliest
 * ones. Only the first class, which is the earliest, may be cut. */
static void show_rest(struct finding *finding, const struct awaited *awaited,
                      const struct awaited_work *culprit) {
    const struct awaited_work *end = awaited->work + awaited->count;
    size_t counts[SUSPICION_RUNNING + 1] = {0};
    size_t unlisted = 0;
    int rows = 0;
    const struct queue *last_queue = culprit ? culprit->queue : NULL;
    for (const struct awaited_work *work = awaited->work; work < end; work++)
        counts[work->suspicion] += work != culprit;
    for (const struct awaited_work *work = awaited->work; work < end; work++) {
        if (work == culprit || work->suspicion == SUSPICION_BEHIND ||
            (culprit && culprit->is_nccl && work->is_nccl))
            continue;
        bool is_leading = !culprit && work->suspicion == awaited->work->suspicion;
        if (rows == MOST_WORK_ROWS ||
            (!is_leading && counts[work->suspicion] > MOST_WORK_ROWS / 2)) {
            unlisted++;
            continue;
        }
        if (!rows++)
            finding_note(
                finding, culprit ? "others" : "suspects",
                "%s not have finished, earliest first:", culprit ? "these, too, may" : "these may");
        if (work->queue != last_queue)
            finding_note(finding, "", "on %s:", stream_text(finding, last_queue = work->queue));
        finding_note(finding, "", "  %s", work_row(finding, work));
        show_details(finding, work, "    ");
    }
    if (unlisted)
        finding_note(finding, rows ? "" : "others",
                     "%s%zu more place%s launched work that may not have finished",
                     rows ? "and " : "", unlisted, plural(unlisted));
    if (counts[SUSPICION_BEHIND])
        finding_note(finding, "queued", "work from %zu more place%s cannot have started",
                     counts[SUSPICION_BEHIND], plural(counts[SUSPICION_BEHIND]));
}

void add_awaited(struct finding *finding, const struct awaited *awaited,
                 const struct awaited_work *culprit, bool is_certain) {
    log_work(finding, awaited);
    if (awaited->count)
        show_way(finding, awaited, culprit ? culprit->queue : NULL);
    if (culprit) {
        finding_note(finding, is_certain ? "behind" : "likely", "%s", work_row(finding, culprit));
        show_details(finding, culprit, "  ");
    }
    show_rest(finding, awaited, culprit);
    if (!awaited->is_whole)
        finding_note(finding, "note", "there was no room to record all of the unfinished work");
}

/* The calls themselves are copied out, since naming their places is slow. */
void add_communicators(struct finding *finding, const struct awaited *awaited) {
    struct arena *arena = finding->arena;
    struct value *list = finding_list(finding, "communicators");
    for (int i = 0, rows = 0; i < communicators_used(); i++) {
        communicators_lock();
        const struct communicator *found = communicators_at(i);
        struct communicator copy = found ? *found : (struct communicator){0};
        communicators_unlock();
        const struct queue *queue = queues_find((struct queue_name){copy.stream, copy.context});
        if (copy.size < 2 ||
            (awaited->scope != SCOPE_PROCESS &&
             !(copy.changes && queue && awaited->reach && awaited->reach[queue_id(queue)])))
            continue;
        value_append(list, value_text(arena, format(arena, "%016" PRIx64, copy.id)));
        if (copy.changes && rows < MOST_COMMUNICATOR_ROWS)
            finding_note(finding, rows++ ? "" : "nccl", "%s", nccl_last_call_text(arena, &copy));
    }
}

void add_other_threads(struct finding *finding, const struct hang *hang) {
    struct arena *arena = finding->arena;
    struct value *list = finding_list(finding, "other_threads");
    int shown = 0;
    for (const struct blocked_call *other = hang->all; other < hang->all + hang->count; other++) {
        if (other == hang->call || shown++ >= MOST_THREAD_ROWS)
            continue;
        struct place place = place_of(arena, other->origin);
        struct value *item = place_value(arena, place);
        value_set_unsigned(item, "milliseconds", other->milliseconds);
        finding_add_item(finding, list, item, "threads", "%s has waited %s",
                         call_at_text(finding, place), format_duration(arena, other->milliseconds));
    }
    if (shown > MOST_THREAD_ROWS)
        finding_note(finding, "", "and %d more", shown - MOST_THREAD_ROWS);
}

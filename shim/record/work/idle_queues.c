#include "record/work/idle_queues.h"

#include "record/work/launches.h"
#include "record/work/stream_tasks.h"

static void *mark_launch(const struct launch_history *launch, void *context) {
    bool *is_busy = context;
    if (!launch->is_finished)
        is_busy[queue_id(launch->queue)] = is_busy[queue_id(launch->context_queue)] = true;
    return NULL;
}

static void mark_busy(bool *is_busy) {
    launches_visit((struct launch_visitor){mark_launch, .context = is_busy});
    stream_tasks_mark_queues(is_busy);
}

/* After a recycling, each launch is recorded again. So if it freed few, the next waits ever longer.
 */
void idle_queues_make_room(void) {
    static atomic_uint calls_to_skip, pause;
    if (!queues_are_used_up() || (calls_to_skip && --calls_to_skip))
        return;
    bool was_worth_it = queues_recycle(mark_busy) > MOST_QUEUES / 16;
    pause = was_worth_it ? 0 : MIN(2 * pause + 256, 1U << 20);
    calls_to_skip = pause;
}

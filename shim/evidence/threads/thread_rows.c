#include "evidence/threads/thread_rows.h"

#include "evidence/places/python_lines.h"

enum {
    MOST_NATIVE_ROWS = 5,
    MOST_NATIVE_ROWS_UNDER_PYTHON = 2,
    MOST_OTHER_ROWS = 3,
    MOST_LOGGED_FRAMES = 48,
};

/* Beneath Python it ends at the interpreter or the framework, whose symbols take long to read. */
static void native_stack(struct arena *arena, const struct thread_view *view, struct stack *stack) {
    int depth = 0;
    for (; depth < view->depth; depth++) {
        const struct object *object = objects_get(view->native[depth]);
        const char *path = object ? object->path : NULL;
        if (python_is_connected && (is_interpreter(&(struct frame){.object = path}) ||
                                    is_vendor_library(path) || contains(path, "/torch/lib/")))
            break;
    }
    stack_of_locations(arena, view->native, depth, stack);
    while (stack->first < stack->count && is_c_library(&stack->frames[stack->first]))
        stack->first++;
}

/* Of a thread that keeps moving, the innermost frames are only where it happened to be. */
static int settled_frame(const struct thread_view *view) {
    const struct python_stack *python = &view->python;
    int users = (int)(python_users_frame(python) - python->frames);
    for (int i = MAX(users, view->short_calls); i < python->count; i++)
        if (python->frames[i].is_own &&
            view->in_function[i] >= view->in_function[python->count - 1] / 2)
            return i;
    return users;
}

const char *thread_where(struct arena *arena, const struct thread_view *view) {
    struct stack stack;
    if (view->python.count) {
        const struct python_frame *frame = &view->python.frames[settled_frame(view)];
        return equals(frame->function, "<module>")
                   ? python_line_text(arena, frame)
                   : format(arena, "%s (%s)", frame->function, python_line_text(arena, frame));
    }
    native_stack(arena, view, &stack);
    const struct frame *top = stack_top(&stack);
    return !top ? NULL
           : top->file
               ? format(arena, "%s (%s)", frame_function(arena, top), frame_line(arena, top))
               : frame_text(arena, top);
}

static struct value *thread_value(struct arena *arena, const struct thread_view *view) {
    static const char activities[][12] = {"blocked", "computing", "using-gpu", "in-cuda"};
    struct value *value = value_object(arena);
    struct stack stack;
    int settled = view->python.count ? settled_frame(view) : 0;
    value_set_int(value, "thread", view->os.id);
    value_set_text(value, "name", view->os.name);
    value_set_int(value, "count", view->copies);
    value_set_text(value, "activity", activities[view->activity]);
    value_set_text(value, "doing", view->doing);
    value_set_text(value, "where", thread_where(arena, view));
    value_set_unsigned(value, "milliseconds",
                       !view->python.count || view->activity == ACTIVITY_IN_CUDA_CALL
                           ? view->milliseconds
                       : view->activity == ACTIVITY_BLOCKED ? view->on_line[settled]
                                                            : view->in_function[settled]);
    struct value *frames =
        value_set(value, "python", view->python.count ? value_array(arena) : NULL);
    for (int i = 0; i < view->python.count; i++)
        if (i < MOST_LOGGED_FRAMES || view->python.frames[i].is_own)
            value_append(frames, python_frame_value(arena, &view->python.frames[i]));
    native_stack(arena, view, &stack);
    frames = value_set(value, "stack", value_array(arena));
    for (int i = stack.first; i < stack.count; i++)
        value_append(frames, frame_value(arena, &stack.frames[i]));
    return value;
}

static void show_stack(struct finding *finding, const struct thread_view *view) {
    struct stack stack;
    const char *label = "stack";
    int most = view->python.count ? MOST_NATIVE_ROWS_UNDER_PYTHON : MOST_NATIVE_ROWS;
    native_stack(finding->arena, view, &stack);
    for (int i = stack.first; i < stack.count && most; i++) {
        const struct frame *frame = &stack.frames[i];
        if (is_c_library(frame) || (view->python.count && !frame->symbol) ||
            contains(frame->object, "/lib-dynload/"))
            continue;
        finding_note(finding, label, "%s", frame_text(finding->arena, frame));
        label = "";
        most--;
    }
    show_python_chain(finding, label, &view->python);
}

static bool is_in_users_code(const struct thread_view *view) {
    return !python_is_connected ||
           (view->python.count && python_users_frame(&view->python)->is_own);
}

/* An idle worker has the stack of the loop that started it, and none of the user's lines above. */
static bool is_loading(const struct thread_view *worker) {
    for (int i = 0; i < worker->python.count; i++)
        if (equals(worker->python.frames[i].function, "fetch"))
            return true;
    return !worker->python.count;
}

static void show_other(struct finding *finding, const char *label, const char *who,
                       const struct thread_view *view) {
    const char *where = thread_where(finding->arena, view);
    finding_note(finding, label, "%s %d%s: %s%s%s", who, view->os.id,
                 view->copies > 1 ? format(finding->arena, " and %d more", view->copies - 1) : "",
                 view->doing, where ? ", in " : "", where ? where : "");
}

void add_threads(struct finding *finding, const struct thread_snapshot *snapshot) {
    struct value *list = finding_list(finding, "threads");
    int rows = 0;
    for (int i = 0; i < snapshot->count; i++) {
        const struct thread_view *view = &snapshot->threads[i];
        value_append(list, thread_value(finding->arena, view));
        if (!i)
            show_stack(finding, view);
        else if (is_in_users_code(view) && view->depth + view->python.count &&
                 rows < MOST_OTHER_ROWS)
            show_other(finding, rows++ ? "" : "threads", "thread", view);
    }
    list = snapshot->worker_count ? finding_list(finding, "workers") : NULL;
    rows = 0;
    for (int i = 0; i < snapshot->worker_count; i++) {
        value_append(list, thread_value(finding->arena, &snapshot->workers[i]));
        if (is_loading(&snapshot->workers[i]) && rows < MOST_OTHER_ROWS)
            show_other(finding, rows++ ? "" : "workers", "process", &snapshot->workers[i]);
    }
}

void set_threads(struct arena *arena, struct value *line, const struct thread_snapshot *snapshot) {
    struct finding words = finding_new(arena, DIAGNOSIS_HANG);
    add_threads(&words, snapshot);
    value_merge(line, words.evidence);
    value_set(line, "rows", rows_value(arena, &words.rows));
}

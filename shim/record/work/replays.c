#include "record/work/replays.h"

#include <search.h>

#include "base/array.h"

static void *tree;

static int by_graph(const void *left, const void *right) {
    word a = ((const struct replay *)left)->graph;
    word b = ((const struct replay *)right)->graph;
    return (a > b) - (a < b);
}

static struct replay *find(word graph) {
    struct replay **found = tfind(&(struct replay){.graph = graph}, &tree, by_graph);
    return found ? *found : NULL;
}

const struct replay *replays_find(word graph) {
    return find(graph);
}

void replays_forget(word graph) {
    struct replay *replay = find(graph);
    if (!replay)
        return;
    tdelete(replay, &tree, by_graph);
    free(replay->calls);
    free(replay);
}

bool replays_add(word graph, uint64_t capture, struct deferred_call call) {
    struct replay *replay = find(graph);
    if (!replay && (replay = calloc(1, sizeof *replay))) {
        replay->graph = graph;
        if (!tsearch(replay, &tree, by_graph)) {
            free(replay);
            return false;
        }
    }
    /* The driver destroys a failed capture's graph by itself, and may use its address again. */
    size_t count = replay && replay->capture == capture ? replay->count : 0;
    struct deferred_call *calls = replay ? array_grown(replay->calls, count, sizeof call) : NULL;
    if (!calls)
        return false; /* NOLINT(clang-analyzer-unix.Malloc): the tree owns it */
    calls[count] = call;
    *replay = (struct replay){graph, capture, count + 1, calls};
    return true; /* NOLINT(clang-analyzer-unix.Malloc) */
}

bool replays_copy(word from, word to) {
    const struct replay *source = find(from);
    bool is_whole = true;
    replays_forget(to);
    for (size_t i = 0; source && i < source->count; i++)
        is_whole &= replays_add(to, source->capture, source->calls[i]);
    return is_whole;
}

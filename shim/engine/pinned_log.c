#include "engine/pinned_log.h"

#include "engine/workspace.h"
#include "evidence/memory/memory.h"
#include "record/resources/blocks.h"
#include "report/output/run_socket.h"
#include "report/output/sink.h"
#include "report/render_json.h"
#include "system/loader/loader.h"

#define SMALLEST_CHANGE (64 * MIB)

static uint64_t logged;

bool pinned_log_is_due(void) {
    uint64_t now = blocks_pinned_bytes;
    return MAX(now, logged) - MIN(now, logged) >= MAX(SMALLEST_CHANGE, logged / 8) &&
           sink_destinations() & TO_RUN;
}

static void write_line(struct workspace *workspace) {
    struct arena *arena = &workspace->arena;
    struct finding words = finding_new(arena, DIAGNOSIS_HOST_OUT_OF_MEMORY);
    struct memory_state state = {0};
    int begun = loader_begin();
    memory_find_holders(arena, NO_DEVICE, &state);
    struct value *line = log_line_new(arena, RUN_LINE_PINNED);
    struct value *holders = value_set(line, "holders", value_array(arena));
    for (int i = 0; i < state.holder_count; i++) {
        struct value *item = value_append(holders, value_object(arena));
        words.thread = state.holders[i].place.thread;
        value_set_unsigned(item, "bytes", state.holders[i].bytes);
        value_set_text(item, "where", holder_text(&words, &state.holders[i].place, true));
    }
    loader_end(begun);
    sink_json_to(TO_RUN, log_line_text(arena, line));
}

void pinned_log_write(void) {
    logged = blocks_pinned_bytes;
    workspace_run(write_line, NULL);
}

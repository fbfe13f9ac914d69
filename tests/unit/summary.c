#include <stdarg.h>

#include "cli/common/commands.h"
#include "cli/summary/render.h"
#include "cli/summary/summary.h"
#include "unit.h"

#define FAULT                                                                                      \
    "'diagnosis':'device-fault','cause':'f','summary':'a kernel "                                  \
    "faulted','code':700,'code_of':'cuda'"
#define SHORTAGE "'diagnosis':'out-of-memory','cause':'m'"
#define HANG "'diagnosis':'hang','cause':'h','thread':7"

static struct snapshot *snapshot;

static void start(void) {
    static char space[4 * MIB];
    static struct snapshot snapshots[16]; /* they have no end in the command either */
    static size_t used;
    *command_arena = (struct arena){space, space + sizeof space, false};
    snapshot = &snapshots[used++];
}

/* `fields` are JSON, with single quotes. A process is known by its rank and its `life`. */
static void add(int rank, int life, const char *type, const char *fields) {
    static int time;
    char *line = (char *)format(arena,
                                "{'schema':1,'type':'%s','time_us':%d,'host':'node','pid':%d,"
                                "'rank':%d,'since_us':%d,%s}",
                                type, ++time, 100 + rank, rank, life, fields);
    for (char *quote; (quote = strchr(line, '\''));)
        *quote = '"';
    assert_true(snapshot_add_text(snapshot, line, strlen(line)));
}

static void add_hang(int life) {
    add(0, life, "finding",
        HANG ",'summary':'it has waited','held':true,'call':'cuCtxSynchronize'");
    add(0, life, "wait", HANG ",'state':'blocked','milliseconds':6000");
}

/* Each cause's diagnosis, and the labels of the rows that others have become. */
static const char *shown(void) {
    struct summary summary = summary_of(arena, snapshot, NULL);
    struct text text = text_new(arena);
    for (const struct entry *entry = summary.entries; entry < summary.entries + summary.count;
         entry++) {
        text_add(&text, "[%s%s", entry->finding->diagnosis,
                 entry->verdict == VERDICT_MENTIONED ? "?" : "");
        for (const struct row *row = entry->consequences.first; row; row = row->next)
            text_add(&text, " %s", row->label);
        text_add(&text, "]");
    }
    summary_free(&summary);
    return text.data ? text.data : "";
}

TEST(a_summary_changes_nothing_and_follows_the_log) {
    start();
    add(0, 1, "finding", SHORTAGE ",'summary':'no room','raised':true");
    assert_string_equal(shown(), "[out-of-memory]");
    assert_string_equal(shown(), "[out-of-memory]");
    add(0, 1, "fate", SHORTAGE ",'fate':'went-on'");
    assert_string_equal(shown(), "[out-of-memory?]");
    add(0, 1, "fate", SHORTAGE ",'fate':'got-over'");
    assert_string_equal(shown(), "");
    add(0, 1, "fate", SHORTAGE ",'fate':'open'");
    add(0, 1, "exit", "'status':1");
    assert_string_equal(shown(), "[out-of-memory]");
}

TEST(a_restarted_containers_hang_outlives_its_first_exit) {
    start();
    add(0, 1, "exit", "'status':0");
    add_hang(2);
    assert_string_equal(shown(), "[hang]");
    add(0, 2, "exit", "'status':0");
    assert_string_equal(shown(), "");
}

TEST(a_wait_that_ends_in_a_fault_is_its_row) {
    start();
    add_hang(1);
    add(0, 1, "wait", HANG ",'state':'failed','milliseconds':7000,'code':700");
    add(0, 1, "finding", FAULT);
    assert_string_equal(shown(), "[device-fault waited]");
}

TEST(the_fatal_cause_comes_first) {
    start();
    add(0, 1, "finding", SHORTAGE ",'summary':'no room'");
    add(0, 1, "fate", SHORTAGE ",'fate':'went-on'");
    add(0, 1, "finding", FAULT);
    add(0, 1, "exit", "'status':1");
    assert_string_equal(shown(), "[device-fault][out-of-memory]");
}

#define IN_TEST SHORTAGE ",'summary':'no room','raised':true,'test':'fits'"

TEST(a_test_is_judged_by_the_process_that_runs_it) {
    start();
    add(1, 1, "finding", IN_TEST ",'runs_test':true");
    add(0, 1, "result", "'of_test':'fits','passed':true");
    assert_string_equal(shown(), "[out-of-memory]");
    add(1, 1, "result", "'of_test':'fits','passed':true");
    assert_string_equal(shown(), "");
}

TEST(a_tests_child_is_judged_by_the_tests_name) {
    start();
    add(1, 1, "finding", IN_TEST);
    add(0, 1, "result", "'of_test':'fits','passed':true");
    assert_string_equal(shown(), "");
}

TEST(run_forgets_processes_that_ended_well_and_no_others) {
    start();
    snapshot->is_from_run = true;
    for (int life = 1; life <= 2560; life++) {
        struct arena before = *arena;
        add(0, life, "rank", "'gpu':{'name':'H100'}");
        add(0, life, "finding", SHORTAGE ",'summary':'no room','raised':true");
        if (life == 1000)
            add(0, life, "finding", FAULT);
        if (life != 2000)
            add(0, life, "exit", "'status':0");
        *arena = before;
    }
    assert_in_range(snapshot->processes.count, 2, 300);
    assert_in_range(snapshot->occurrences.count, 2, 300);
    assert_string_equal(shown(), "[out-of-memory][device-fault]");
    add(0, 2000, "fate", SHORTAGE ",'fate':'got-over'");
    assert_string_equal(shown(), "[device-fault]");
}

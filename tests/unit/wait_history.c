#include "record/work/wait_history.h"

#include <pthread.h>
#include <stdatomic.h>

#include "unit.h"

TEST(a_cause_is_printed_again_only_for_a_wait_twice_as_long) {
    const uint64_t cause = 0xc0ffee0000000001;
    wait_history_note_end(cause, 900, false);
    assert_int_equal(wait_history_print_after(cause, 100), 0);
    wait_history_note_printed(cause);
    wait_history_note_end(cause, 400, false);
    assert_int_equal(wait_history_print_after(cause, 1000), 2001);
    wait_history_note_end(cause, 300, true);
    assert_int_equal(wait_history_print_after(cause, 1000), 800);
}

static const uint64_t shared_cause = 0xc0ffee0000000002;
static atomic_bool is_done;

static void *end_unprinted_waits(void *unused) {
    while (!is_done)
        wait_history_note_end(shared_cause, 10, false);
    return NULL;
}

TEST(waits_that_end_together_do_not_hide_a_later_hang) {
    pthread_t other;
    int hidden = 0;
    assert_int_equal(pthread_create(&other, NULL, end_unprinted_waits, NULL), 0);
    for (int i = 0; i < 300000; i++) {
        wait_history_note_printed(shared_cause);
        wait_history_note_end(shared_cause, 10, true);
        hidden += wait_history_print_after(shared_cause, 1000) != 20;
    }
    is_done = true;
    pthread_join(other, NULL);
    assert_int_equal(hidden, 0);
}

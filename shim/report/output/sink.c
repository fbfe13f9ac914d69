#include "report/output/sink.h"

#include <errno.h>
#include <limits.h>
#include <locale.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report/output/log_writer.h"
#include "report/output/run_socket.h"
#include "report/output/settings.h"
#include "report/page.h"
#include "system/os/process.h"

static int crash_descriptor = -1;
static struct stat crash_file;

void sink_send_crashes_to(int descriptor) {
    crash_descriptor = fstat(descriptor, &crash_file) ? -1 : descriptor;
}

/* The program may have closed it, and opened a file of its own. */
static bool is_for_crash_descriptor(void) {
    struct stat file;
    return crash_descriptor >= 0 && process_id() != getpid() && !fstat(crash_descriptor, &file) &&
           file.st_dev == crash_file.st_dev && file.st_ino == crash_file.st_ino;
}

static void write_to_stderr(const char *text, const char *coloured) {
    if (is_for_crash_descriptor())
        write_quietly(crash_descriptor, text);
    else if (process_has_stderr())
        write_quietly(STDERR_FILENO, coloured && wants_colour(STDERR_FILENO) ? coloured : text);
}

/* False if it does not fit. */
static bool expand(char path[PATH_MAX], const char *pattern) {
    char host[HOST_NAME_SIZE];
    size_t length = 0;
    process_host(host);
    for (const char *at = pattern; *at && length < PATH_MAX; at++) {
        int placeholder = *at == '%' && at[1] && strchr("phr%", at[1]) ? *++at : '\0';
        char *end = path + length;
        size_t room = PATH_MAX - length;
        length += (size_t)(placeholder == 'p'   ? snprintf(end, room, "%d", process_id())
                           : placeholder == 'h' ? snprintf(end, room, "%s", host)
                           : placeholder == 'r' ? snprintf(end, room, "%d", MAX(process_rank(), 0))
                                                : snprintf(end, room, "%c", *at));
    }
    return length < PATH_MAX;
}

/* In the C locale, since strerror would allocate in order to translate. */
static NOINLINE void say_unwritable(const char *variable, const char *path, int error) {
    STACK_ARENA(arena, 2 * KIB);
    struct text line = text_new(&arena);
    text_add(&line, "gpushim: %s: cannot write to ", variable);
    text_add_printable(&line, format(&arena, "%.300s", path));
    text_add(&line, ": %s\n", strerror_l(error, newlocale(LC_ALL_MASK, "C", NULL)));
    write_to_stderr(line.data, NULL);
}

static NOINLINE bool append_to(const char *variable, const char *pattern, atomic_bool *complained,
                               const char *text) {
    char path[PATH_MAX] = "";
    bool fits = expand(path, pattern);
    bool written = fits && append_to_file(path, text, settings()->run ? settings()->run->user : 0);
    if (!written && !atomic_exchange(complained, true))
        say_unwritable(variable, path, fits ? errno : ENAMETOOLONG);
    return written;
}

void sink_text(const char *text, const char *coloured) {
    static atomic_bool complained;
    if (!settings()->log || !append_to("GPUSHIM_LOG", settings()->log, &complained, text))
        write_to_stderr(text, coloured);
}

void sink_note(const char *pattern, ...) {
    STACK_ARENA(arena, 2 * KIB);
    va_list arguments;
    va_start(arguments, pattern);
    sink_text(format(&arena, "gpushim: %s\n", format_list(&arena, pattern, arguments)), NULL);
    va_end(arguments);
}

/* From the first line that `run` did not get, the process prints for itself. */
static atomic_bool run_missed_a_line;

static bool run_will_print_it(void) {
    return settings()->run && !run_missed_a_line && !settings()->run->is_live &&
           settings()->level == LEVEL_NORMAL && run_send("");
}

void sink_finding(const char *text, const char *coloured) {
    if (settings()->log || !run_will_print_it())
        sink_text(text, coloured);
}

bool sink_findings_reach_stderr(void) {
    return !settings()->log && !run_will_print_it() && process_has_stderr();
}

void sink_wait_for_run(void) {
    STACK_ARENA(arena, 128);
    struct text answer = text_new(&arena);
    if (settings()->run && !run_missed_a_line)
        run_ask("{\"schema\":1,\"type\":\"" RUN_LINE_WAITING "\"}\n", &answer);
}

unsigned sink_destinations(void) {
    return (settings()->json ? TO_FILE : 0) | (settings()->run ? TO_RUN : 0);
}

static void send_to_run(const char *line) {
    static atomic_bool must_admit_loss;
    if (!line || !run_send(line))
        must_admit_loss = run_missed_a_line = true;
    if (must_admit_loss && run_send("{\"schema\":1,\"type\":\"" RUN_LINE_LOST "\"}\n"))
        must_admit_loss = false;
}

void sink_json_to(unsigned destinations, const char *line) {
    static atomic_bool complained;
    destinations &= sink_destinations();
    if (destinations & TO_FILE && line)
        append_to("GPUSHIM_JSON", settings()->json, &complained, line);
    if (destinations & TO_RUN)
        send_to_run(line);
}

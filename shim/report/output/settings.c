#include "report/output/settings.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/nearest.h"
#include "base/secrets.h"
#include "report/output/suppress.h"
#include "system/loader/loader.h"
#include "system/os/file.h"

#define PREFIX "GPUSHIM_"

HOT_DATA atomic_int settings_watch_all, settings_watch_hangs, settings_sync;

struct parser {
    struct arena *arena;
    struct settings *settings;
    struct text complaints;
    const char *assignment; /* NAME=value */
};

static void complain(struct parser *parser, const char *problem) {
    text_add(&parser->complaints, "gpushim: ");
    text_add_printable(&parser->complaints,
                       format(parser->arena, "%.200s: %.300s",
                              without_secrets(parser->arena, parser->assignment), problem));
    text_add(&parser->complaints, "\n");
}

/* The index of `value` among the space-separated `choices`. */
static int choose(struct parser *parser, const char *value, const char *choices, int fallback) {
    int index = 0;
    for (const char *at = choices; *at; at += strspn(at, " "), index++) {
        size_t length = strcspn(at, " ");
        if (length == strlen(value) && !strncasecmp(at, value, length))
            return index;
        at += length;
    }
    complain(parser, format(parser->arena, "ignored, since it is not one of: %s", choices));
    return fallback;
}

static void parse_level(struct parser *parser, const char *value) {
    parser->settings->level =
        (enum level)choose(parser, value, "off normal all trace", LEVEL_NORMAL);
}

static void parse_on_finding(struct parser *parser, const char *value) {
    parser->settings->on_finding =
        (enum on_finding)choose(parser, value, "continue abort trap", ON_FINDING_CONTINUE);
}

static void parse_sync(struct parser *parser, const char *value) {
    parser->settings->sync = choose(parser, value, "0 1", 0);
}

static void parse_exact(struct parser *parser, const char *value) {
    parser->settings->exact = choose(parser, value, "0 1", 0);
}

static void parse_deep(struct parser *parser, const char *value) {
    parser->settings->deep = choose(parser, value, "0 1", 0);
}

/* By hand, since strtod goes by the program's locale. */
static void parse_hang(struct parser *parser, const char *value) {
    static const char digits[] = "0123456789";
    size_t whole = strspn(value, digits);
    const char *fraction = value + whole + (value[whole] == '.');
    uint64_t milliseconds = whole <= 6 ? 1000 * strtoul(value, NULL, 10) : 0;
    for (unsigned i = 0, worth = 100; i < strspn(fraction, digits) && worth; i++, worth /= 10)
        milliseconds += (uint64_t)worth * (unsigned)(fraction[i] - '0');
    if (!fraction[strspn(fraction, digits)] && milliseconds >= 100)
        parser->settings->hang_milliseconds = milliseconds;
    else if (!equals(value, "0"))
        complain(parser, "ignored, since it takes a number of seconds from 0.1 to 999999, or 0");
}

/* Made absolute now, since the program may change its directory. */
static const char *output_path(struct parser *parser, const char *value) {
    char directory[PATH_MAX];
    struct text path = text_new(parser->arena);
    if (equals(value, "0") || equals(value, "1") || equals(value, "-")) {
        complain(parser,
                 "ignored, since it takes a file's name, such as gpushim.log or /dev/stdout");
        return NULL;
    }
    if (*value != '/' && getcwd(directory, sizeof directory)) {
        for (const char *at = directory; *at; at++)
            text_add(&path, *at == '%' ? "%%%c" : "%c", *at);
        text_add(&path, "/");
    }
    text_add(&path, "%s", value);
    for (const char *at = value; (at = strchr(at, '%')); at += 2) {
        if (!at[1] || !strchr("phr%", at[1])) {
            complain(parser, "a % is kept as it is; the placeholders are %p, %h, %r and %%");
            break;
        }
    }
    return path.data;
}

static void parse_log(struct parser *parser, const char *value) {
    parser->settings->log = output_path(parser, value);
}

static void parse_json(struct parser *parser, const char *value) {
    parser->settings->json = output_path(parser, value);
}

static void parse_run(struct parser *parser, const char *value) {
    struct run_address *address = arena_array(parser->arena, 1, sizeof *address);
    if (address && run_address_parse(value, address))
        parser->settings->run = address;
    else
        complain(parser, "ignored, since gpushim run did not set it");
}

static const char *read_rules(struct parser *parser, const char *path) {
    struct bytes file;
    struct text rules = text_new(parser->arena);
    if (!file_map(path, &file)) {
        complain(parser, format(parser->arena, "ignored, since the file cannot be read: %s",
                                errno == ENODEV ? "it is not a regular file" : strerror(errno)));
        return NULL;
    }
    if (file.size > SUPPRESS_LIMIT)
        complain(parser, "ignored, since the file is larger than 64 KiB");
    else if (file.size && memchr(file.data, 0, file.size))
        complain(parser, "ignored, since the file is not ASCII or UTF-8 text");
    else if (file.size)
        text_append(&rules, (const char *)file.data, file.size);
    file_unmap(file);
    return rules.data;
}

static void parse_suppress(struct parser *parser, const char *value) {
    bool is_path = *value == '/' || starts_with(value, "./") || starts_with(value, "../");
    if (strlen(value) > SUPPRESS_LIMIT) {
        complain(parser, "ignored, since the rules are longer than 64 KiB");
        return;
    }
    const char *rules = *value == '@' ? read_rules(parser, value + 1)
                        : is_path     ? read_rules(parser, value)
                                      : copy_string(parser->arena, value);
    if (starts_with(rules, "\xef\xbb\xbf")) /* a byte order mark */
        rules += 3;
    const char *mistake = rules ? suppress_first_mistake(parser->arena, rules) : NULL;
    if (mistake)
        complain(parser, mistake);
    parser->settings->suppress = rules;
}

static void parse_restarted(struct parser *parser, const char *value) {
    parser->settings->is_enabled = true;
}

/* It may change as the process runs: see process_test_variable. */
static void parse_nothing(struct parser *parser, const char *value) {
}

static const struct variable {
    char name[12];
    void (*parse)(struct parser *parser, const char *value);
} variables[] = {
    {"LEVEL", parse_level},
    {"LOG", parse_log},
    {"JSON", parse_json},
    {"SUPPRESS", parse_suppress},
    {"ON_FINDING", parse_on_finding},
    {"SYNC", parse_sync},
    {"EXACT", parse_exact},
    {"DEEP", parse_deep},
    {"HANG", parse_hang},
    {"RUN", parse_run},
    {"RESTARTED", parse_restarted},
    {"TEST", parse_nothing},
};

static void parse_assignment(struct parser *parser) {
    const char *rest = parser->assignment + strlen(PREFIX);
    const char *value = strchrnul(rest, '=');
    const char *name = format(parser->arena, "%.*s", (int)MIN(value - rest, 64), rest);
    const struct variable *nearest = variables;
    for (const struct variable *known = variables; known < variables + COUNT_OF(variables); known++)
        if (name_distance(name, known->name) < name_distance(name, nearest->name))
            nearest = known;
    if (equals(name, nearest->name)) {
        if (*value && value[1])
            nearest->parse(parser, value + 1);
    } else if (name_distance(name, nearest->name) <= 3) {
        complain(parser, format(parser->arena, "no such setting; did you mean " PREFIX "%s?",
                                nearest->name));
    } else {
        complain(parser, "no such setting; libgpushim(7) lists them");
    }
}

void settings_parse(char *const *environment, struct arena *arena, struct settings *parsed) {
    struct parser parser = {arena, parsed, text_new(arena), NULL};
    *parsed = (struct settings){.level = LEVEL_NORMAL};
    for (; environment && (parser.assignment = *environment); environment++) {
        if (*parser.assignment == 'G' && starts_with(parser.assignment, PREFIX))
            parse_assignment(&parser);
        else if (*parser.assignment == 'C')
            parsed->gpus_hidden |= equals(parser.assignment, "CUDA_VISIBLE_DEVICES=") ||
                                   equals(parser.assignment, "CUDA_VISIBLE_DEVICES=-1");
    }
    parsed->complaints = parser.complaints.length ? parser.complaints.data : NULL;
}

static struct settings current = {.level = LEVEL_OFF};
static atomic_bool is_read;

static void read_environment(void) {
    static char space[4 * SUPPRESS_LIMIT];
    struct arena arena = {space, space + sizeof space, false};
    int saved_errno = errno;
    /* A set-user-id program must not write where its caller says. */
    if (loader_is_glibcs() && !loader_came_late())
        settings_parse(getauxval(AT_SECURE) ? NULL : environ, &arena, &current);
    settings_watch_all = current.level == LEVEL_TRACE;
    settings_sync = current.sync && current.level != LEVEL_OFF ? SHIM_WAITS : 0;
    settings_watch_hangs =
        current.level != LEVEL_OFF &&
        (current.hang_milliseconds || current.json || current.run || current.is_enabled);
    is_read = true;
    errno = saved_errno;
}

const struct settings *settings(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (UNLIKELY(!is_read))
        pthread_once(&once, read_environment);
    return &current;
}

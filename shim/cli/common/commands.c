#include "cli/common/commands.h"

#include <stdlib.h>

#include "base/nearest.h"
#include "base/secrets.h"
#include "system/os/process.h"

static struct arena arena_of_command;
struct arena *const command_arena = &arena_of_command;

struct arena arena_on_heap(size_t size) {
    uint64_t limit = process_address_limit();
    size = limit ? MIN(size, limit / 8) : size;
    char *space = must(calloc(1, size));
    return (struct arena){space, space + size, false};
}

const char *printable(struct arena *arena, const char *string) {
    struct text text = text_new(arena);
    text_add_printable(&text, string);
    return text.data;
}

int complain(const char *pattern, ...) {
    char line[32 * KIB];
    struct arena arena = {line, line + sizeof line, false};
    va_list arguments;
    va_start(arguments, pattern);
    const char *message = format_list(&arena, pattern, arguments);
    va_end(arguments);
    fflush(stdout);
    fprintf(stderr, "gpushim: %s\n",
            printable(&arena, format(&arena, "%.2000s", without_secrets(&arena, message))));
    return EXIT_USAGE;
}

void *must(void *memory) {
    if (!memory)
        exit(complain("out of memory"));
    return memory;
}

static int refuse_option(const char *command, const char *given, const struct option *options) {
    const char *name = given + strspn(given, "-");
    name = format(command_arena, "%.*s", (int)strcspn(name, "="), name);
    const char *nearest = options->name;
    for (const struct option *option = options; option->name; option++)
        if (name_distance(name, option->name) < name_distance(name, nearest))
            nearest = option->name;
    if (equals(name, nearest) && starts_with(given, "--"))
        return complain("%s: --%s takes no value", command, name);
    if (nearest && name_distance(name, nearest) <= strlen(name) / 3 + 1 && strlen(name) > 2)
        return complain("%s has no option %s; did you mean --%s?", command, given, nearest);
    return complain("%s has no option %s; see gpushim %s --help", command, given, command);
}

int next_option(int count, char **arguments, const struct option *options, bool stops_early,
                const char *help) {
    opterr = 0;
    optarg = NULL;
    int option = getopt_long(count, arguments, stops_early ? "+:h" : ":h", options, NULL);
    if (option == 'h') {
        fputs(help, stdout);
        exit(0);
    }
    if (option == ':')
        exit(complain("%s: %s needs a value", arguments[0], arguments[optind - 1]));
    if (option != -1 && optarg == arguments[optind - 1] && starts_with(optarg, "--"))
        exit(complain("%s: %s needs a value", arguments[0], arguments[optind - 2]));
    if (option == '?') {
        bool is_long = starts_with(arguments[optind - 1], "--");
        exit(refuse_option(arguments[0],
                           is_long ? arguments[optind - 1] : format(command_arena, "-%c", optopt),
                           options));
    }
    return option;
}

void print_page(FILE *stream, const struct page *page, const char *indent) {
    fputs(page_text(page, indent, wants_colour(fileno(stream))).data, stream);
}

const char *json_of(struct arena *arena, const struct value *value) {
    struct text json = text_new(arena);
    value_write_json(&json, value);
    return must(arena->exhausted ? NULL : json.data);
}

const char *temporary_directory(void) {
    const char *chosen = getenv("TMPDIR");
    return starts_with(chosen, "/") ? chosen : "/tmp";
}

#include "cli/snapshot/private_names.h"

#include <ctype.h>

#define BETWEEN_WORDS " \n'\"`=,;()<>"

enum {
    LONGEST_NAME = 255,
    MOST_NAMES = 50000,
};

static void add_name(struct private_names *names, const char *name, size_t length,
                     uint64_t stand_in) {
    *table_at(&names->stand_ins, hash_bytes(0, name, length)) = stand_in;
    names->starts_a_name[(unsigned char)*name] = true;
    names->longest = MAX(names->longest, MIN(length, LONGEST_NAME));
}

/* Counts from 1, in the order of first sight. */
static uint64_t host_number(struct private_names *names, const char *host) {
    uint64_t *number = table_at(&names->host_numbers, hash_string(0, host));
    if (!*number)
        *number = names->host_numbers.count;
    return *number;
}

void private_names_add(struct private_names *names, const char *name, enum private_kind kind) {
    /* "root" names nobody. */
    if (!name || strlen(name) < 2 || equals(name, "root") || names->stand_ins.count > MOST_NAMES)
        return;
    size_t length = strlen(name) - (kind == PRIVATE_HOME && ends_with(name, "/"));
    if (table_get(&names->stand_ins, hash_bytes(0, name, length)))
        return;
    uint64_t stand_in = kind == PRIVATE_HOST ? kind + host_number(names, name) - 1 : kind;
    add_name(names, name, length, stand_in);
    if (kind == PRIVATE_HOST)
        add_name(names, name, strcspn(name, "."), stand_in);
}

const char *private_host_label(struct private_names *names, struct arena *arena, const char *host) {
    private_names_add(names, host, PRIVATE_HOST);
    return format(arena, "host-%d", (int)host_number(names, host));
}

/* Logs do not always say whose home a directory is. */
static void learn_homes(struct private_names *names, struct arena *arena, const char *text) {
    for (const char *at = text; (at = strstr(at, "/home/")); at++) {
        const char *user = at + strlen("/home/");
        int length = (int)strcspn(user, "/ \n:,'\"`");
        if (length) {
            private_names_add(names, format(arena, "/home/%.*s", length, user), PRIVATE_HOME);
            private_names_add(names, format(arena, "%.*s", length, user), PRIVATE_USER);
        }
    }
}

static bool is_in_word(char letter) {
    return isalnum((unsigned char)letter);
}

static const char *start_of_word(const char *text, const char *at) {
    while (at > text && !strchr(BETWEEN_WORDS, at[-1]))
        at--;
    return at;
}

static bool has_part(const char *start, const char *end, const char *part) {
    return memmem(start, (size_t)(end - start), part, strlen(part));
}

/* Not in one of the system's or of a package's, such as /dev/nvidia0 or site-packages/nvidia. */
static bool is_in_personal_path(const char *start, const char *name) {
    static const char shared[][12] = {"/usr/", "/dev/", "/proc/", "/sys/",  "/etc/",     "/lib",
                                      "/opt/", "/run/", "/bin/",  "/sbin/", "/var/lib/", "https:"};
    for (size_t i = 0; i < COUNT_OF(shared); i++)
        if (starts_with(start, shared[i]) && !starts_with(start, "/dev/shm/"))
            return false;
    return has_part(start, name, "/") && !has_part(start, name, "-packages/");
}

/* As in --user NAME, --master_addr=NAME and USER=NAME. */
static bool follows_its_option(const char *text, const char *name, bool is_host) {
    static const char parts[][8] = {"user", "USER", "host", "HOST",
                                    "addr", "ADDR", "node", "point"};
    const char *option = name > text ? start_of_word(text, name - 1) : text;
    if (name == text || !(name[-1] == '=' || (name[-1] == ' ' && *option == '-')))
        return false;
    for (size_t i = is_host ? 2 : 0; i < (is_host ? COUNT_OF(parts) : 2); i++)
        if (has_part(option, name, parts[i]))
            return true;
    return false;
}

static bool stands_as_user(const char *text, const char *name, const char *end) {
    const char *start = start_of_word(text, name);
    bool is_whole = !*end || !strchr("-_", *end);
    return *end == '@' || (name - start >= 10 && starts_with(name - 10, "pytest-of-")) ||
           (is_whole && name > start && name[-1] == '~') ||
           (is_whole && follows_its_option(text, name, false)) ||
           (is_in_personal_path(start, name) && !starts_with(end, ".so") &&
            (is_whole || name[-1] != '/'));
}

/* One with a digit or a dot is not an ordinary word. */
static bool stands_as_host(const char *text, const char *name, const char *end) {
    const char *start = start_of_word(text, name);
    bool is_distinctive = strcspn(name, "0123456789.") < (size_t)(end - name);
    if (starts_with(name, "host-") && isdigit((unsigned char)name[strlen("host-")]))
        return false;
    return (name > start && name[-1] == '@') ||
           (name - start >= 3 && starts_with(name - 3, "://")) ||
           (*end == '<' && isdigit((unsigned char)end[1])) || /* NCCL's host<port> */
           follows_its_option(text, name, true) ||
           (is_distinctive && (name == start || is_in_personal_path(start, name)));
}

/* The length of the private name at `at`, or 0. */
static size_t match(const struct private_names *names, const char *text, const char *at,
                    uint64_t *stand_in) {
    if (!names->starts_a_name[(unsigned char)*at] ||
        (at > text && is_in_word(at[-1]) && *at != '/'))
        return 0;
    for (size_t length = strnlen(at, names->longest); length; length--) {
        *stand_in =
            is_in_word(at[length]) ? 0 : table_get(&names->stand_ins, hash_bytes(0, at, length));
        if (*stand_in == PRIVATE_HOME ||
            (*stand_in == PRIVATE_USER && stands_as_user(text, at, at + length)) ||
            (*stand_in >= PRIVATE_HOST && stands_as_host(text, at, at + length)))
            return length;
    }
    return 0;
}

const char *without_private_names(struct private_names *names, struct arena *arena,
                                  const char *text) {
    learn_homes(names, arena, text);
    struct text public = text_new(arena);
    const char *copied = text;
    for (const char *at = text; *at;) {
        uint64_t stand_in;
        size_t length = match(names, text, at, &stand_in);
        if (length) {
            text_append(&public, copied, (size_t)(at - copied));
            if (stand_in >= PRIVATE_HOST)
                text_add(&public, "host-%d", (int)(stand_in - PRIVATE_HOST + 1));
            else
                text_add(&public, "%s", stand_in == PRIVATE_HOME ? "~" : "USER");
            copied = at + length;
        }
        at += MAX(length, 1U);
    }
    text_add(&public, "%s", copied);
    return public.data;
}

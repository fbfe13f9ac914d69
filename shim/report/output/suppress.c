#include "report/output/suppress.h"

#include <fnmatch.h>

#include "base/demangle.h"
#include "base/nearest.h"
#include "system/os/process.h"

#define BLANKS " \t"
#define RULE_ENDS ",;\r\n#"

struct term {
    const char *key, *pattern;
};

/* Takes the next term of the current rule off `rest`. */
static bool next_term(struct arena *arena, const char **rest, struct term *term) {
    const char *start = *rest + strspn(*rest, BLANKS);
    int length = (int)strcspn(start, BLANKS RULE_ENDS);
    const char *equal_sign = memchr(start, '=', (size_t)length);
    int key_length = equal_sign ? (int)(equal_sign - start) : -1;
    *rest = start + length;
    term->key = equal_sign ? format(arena, "%.*s", key_length, start) : "diagnosis";
    term->pattern = format(arena, "%.*s", length - key_length - 1, start + key_length + 1);
    return length > 0;
}

/* From the end of a rule to the start of the next, or NULL. */
static const char *next_rule(const char *end) {
    if (*end == '#')
        end += strcspn(end, "\r\n");
    return *end ? end + 1 : NULL;
}

static bool matches(const char *pattern, const char *value) {
    return value && (equals(pattern, value) || !fnmatch(pattern, value, 0));
}

static const char *unknown_diagnosis(struct arena *arena, const char *pattern) {
    const char *nearest = diagnosis_id(0);
    for (enum diagnosis each = 0; each < DIAGNOSIS_COUNT; each++) {
        if (matches(pattern, diagnosis_id(each)))
            return NULL;
        if (name_distance(pattern, diagnosis_id(each)) < name_distance(pattern, nearest))
            nearest = diagnosis_id(each);
    }
    if (name_distance(pattern, nearest) <= MIN(strlen(pattern) / 2, 4U))
        return format(arena, "`%s` is not a diagnosis; did you mean %s?", pattern, nearest);
    return format(arena,
                  "`%s` is not a diagnosis; write a term such as call=NAME, or give only @FILE",
                  pattern);
}

static const char *mistake_in(struct arena *arena, struct term term) {
    if (!*term.pattern)
        return format(arena, "nothing follows `%s=`", term.key);
    if (equals(term.key, "diagnosis"))
        return unknown_diagnosis(arena, term.pattern);
    if (equals(term.key, "code"))
        return term.pattern[strspn(term.pattern, "0123456789*?[]-")]
                   ? format(arena, "the code `%s` is not a number", term.pattern)
                   : NULL;
    if (equals(term.key, "call") || equals(term.key, "library") || equals(term.key, "kernel") ||
        equals(term.key, "test"))
        return NULL;
    return format(arena, "`%s` is not one of: diagnosis call code library kernel test", term.key);
}

const char *suppress_first_mistake(struct arena *arena, const char *rules) {
    for (const char *rest = rules; rest; rest = next_rule(rest)) {
        struct arena scratch = *arena;
        int diagnoses = 0;
        for (struct term term; next_term(&scratch, &rest, &term); scratch = *arena) {
            const char *mistake = mistake_in(&scratch, term);
            if (!mistake && equals(term.key, "diagnosis") && ++diagnoses > 1)
                mistake = "one rule names two diagnoses; put a comma between rules";
            if (mistake) {
                *arena = scratch;
                return mistake;
            }
        }
    }
    return NULL;
}

static bool matches_library(const char *pattern, const char *path) {
    return matches(pattern, strchr(pattern, '/') ? path : file_name(path));
}

static bool term_matches(struct arena *arena, struct term term, const struct finding *finding) {
    const char *pattern = term.pattern;
    if (equals(term.key, "diagnosis"))
        return matches(pattern, diagnosis_id(finding->diagnosis));
    if (equals(term.key, "call"))
        return matches(pattern, finding->call) || matches(pattern, finding->driver_call);
    if (equals(term.key, "code"))
        return finding->code != NO_CODE && matches(pattern, format(arena, "%d", finding->code));
    if (equals(term.key, "test"))
        return process_test_variable() &&
               matches(pattern, process_test_name(arena, process_test_variable()));
    if (equals(term.key, "kernel") && finding->kernel)
        return matches(pattern, finding->kernel) ||
               matches(pattern, demangle(arena, finding->kernel)) ||
               matches(pattern, demangle_without_parameters(arena, finding->kernel));
    return equals(term.key, "library") && (matches_library(pattern, finding->library) ||
                                           matches_library(pattern, finding->caller));
}

bool suppress_matches(const char *rules, const struct finding *finding) {
    for (const char *rest = rules; rest; rest = next_rule(rest)) {
        struct arena scratch = *finding->arena;
        int terms = 0;
        int matched = 0;
        for (struct term term; next_term(&scratch, &rest, &term); terms++)
            matched += term_matches(&scratch, term, finding);
        if (terms && matched == terms)
            return true;
    }
    return false;
}

/* A kernel or variable that is looked up by a name which the image does not have. */
#include "base/demangle.h"
#include "base/nearest.h"
#include "checks/check.h"
#include "evidence/inquiry/handles.h"
#include "fixes/rebuild.h"

enum {
    MOST_SUGGESTIONS = 3,
};

struct facts {
    const char *name; /* NULL if the call gives none */
    enum symbol_kind kind;
    bool image_loads;
    struct symbol_list symbols;
};

enum {
    NOT_IN_IMAGE = 1,
};

static void gather(struct inquiry *inquiry, struct facts *facts) {
    if (!call_has(inquiry->call, ARG_NAME))
        return;
    const struct code_facts *code = inquiry_code(inquiry);
    facts->name = code->symbol;
    facts->kind = code->symbol_is_variable ? SYMBOL_VARIABLE : SYMBOL_KERNEL;
    facts->symbols = code->symbols;
    /* A module that loaded has code for its GPU, whatever can be read of it. */
    facts->image_loads =
        outcome_runs(code->verdict.outcome) || (code->has_image && !code->from_runtime &&
                                                handle_argument(inquiry, ARG_MODULE).owner.number);
}

static int judge(const struct facts *facts) {
    if (!facts->name || !facts->image_loads)
        return NO_RULE;
    for (const char *name = NULL; (name = symbols_next(&facts->symbols, name));)
        if (equals(name, facts->name) && symbol_kind(name) == facts->kind)
            return NO_RULE;
    return NOT_IN_IMAGE;
}

struct candidate {
    const char *name;
    size_t distance; /* 0: the same name but for mangling, or for its kind */
};

/* `fill` for `ns::fill<int>(int*)` */
static const char *bare_name(struct arena *arena, const char *symbol) {
    const char *name = demangle_without_parameters(arena, symbol);
    name = format(arena, "%.*s", (int)strcspn(name, "<"), name);
    const char *scope = strrchr(name, ':');
    return scope ? scope + 1 : name;
}

static int find_nearest(struct arena *arena, const struct facts *facts,
                        struct candidate nearest[MOST_SUGGESTIONS]) {
    const char *wanted = bare_name(arena, facts->name);
    int count = 0;
    for (const char *name = NULL; (name = symbols_next(&facts->symbols, name));) {
        /* An image can have thousands of long names: reuse the space. */
        struct arena scratch = *arena;
        const char *bare = bare_name(&scratch, name);
        struct candidate candidate = {name,
                                      equals(wanted, bare) ? 0 : 1 + name_distance(wanted, bare)};
        int at = count;
        for (; at > 0 && nearest[at - 1].distance > candidate.distance; at--)
            if (at < MOST_SUGGESTIONS)
                nearest[at] = nearest[at - 1];
        if (at < MOST_SUGGESTIONS)
            nearest[at] = candidate;
        count = MIN(count + 1, MOST_SUGGESTIONS);
    }
    return count;
}

static void suggest(struct finding *finding, const struct facts *facts,
                    const struct candidate *best) {
    if (best && best->distance == 0 && symbol_kind(best->name) != facts->kind) {
        finding_fix(finding, "look it up as a %s",
                    facts->kind == SYMBOL_KERNEL
                        ? "variable, with cuModuleGetGlobal or cuLibraryGetGlobal"
                        : "kernel, with cuModuleGetFunction or cuLibraryGetKernel");
    } else if (best && best->distance == 0 && starts_with(best->name, "_Z")) {
        finding_fix(finding, "ask for its mangled name, %s", best->name);
        if (!starts_with(facts->name, "_Z"))
            finding_fix(finding, "declare it extern \"C\", so that it keeps its plain name");
    } else if (best && best->distance <= 2 + strlen(facts->name) / 4) {
        finding_fix(finding, "if you meant the nearest name, ask for %s", best->name);
    } else {
        finding_fix(finding, "load the image that defines it; a template needs an instantiation, "
                             "and unused static code is dropped");
    }
}

static const char *kind_name(enum symbol_kind kind) {
    return kind == SYMBOL_KERNEL ? "kernel" : "variable";
}

static void describe(struct inquiry *inquiry, const struct facts *facts, int rule,
                     struct finding *finding) {
    struct arena *arena = finding->arena;
    const struct code_facts *code = inquiry_code(inquiry);
    struct candidate nearest[MOST_SUGGESTIONS];
    int count = find_nearest(arena, facts, nearest);
    finding_headline(finding, "%s has no %s named `%s`", rebuild_subject(code),
                     kind_name(facts->kind), facts->name);
    finding_cause(finding, "%s %c %s", rebuild_subject(code), facts->kind, facts->name);
    add_image(finding, code);
    finding_set(finding, "symbol", value_text(arena, facts->name));
    struct value *list = finding_list(finding, "nearest");
    for (int i = 0; i < count; i++) {
        const char *name = nearest[i].name;
        bool is_mangled = starts_with(name, "_Z");
        finding_add_item(finding, list, value_text(arena, name), "nearest", "%s (%s%s%s)", name,
                         kind_name(symbol_kind(name)), is_mangled ? " " : "",
                         is_mangled ? quoted_symbol(arena, name) : "");
    }
    if (!count && facts->symbols.complete)
        finding_note(finding, "note", "it defines no kernels or variables at all");
    /* The runtime asks only for what the host's pass of nvcc has registered. */
    bool is_other_instance = count && code->from_runtime && !nearest[0].distance &&
                             contains(demangle_without_parameters(arena, facts->name), "<");
    if (!is_other_instance) {
        suggest(finding, facts, count ? &nearest[0] : NULL);
        return;
    }
    finding_headline(finding, "nvcc's host pass made %s, but its device pass made %s",
                     quoted_symbol(arena, facts->name), quoted_symbol(arena, nearest[0].name));
    finding_fix(finding, "make the template's arguments the same in both passes: no type, lambda "
                         "or launch may depend on __CUDA_ARCH__");
}

CHECK(missing_symbol, .diagnosis = DIAGNOSIS_MISSING_SYMBOL, .codes = {CUDA_ERROR_NOT_FOUND});

#include "base/codes.h"
#include "base/demangle.h"
#include "base/nearest.h"
#include "diagnose/diagnose.h"
#include "diagnose/rebuild.h"

enum {
    MOST_SUGGESTIONS = 3,
};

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
    const char *wanted = bare_name(arena, facts->symbol);
    int count = 0;
    for (const char *name = NULL; (name = symbols_next(&facts->image.symbols, name));) {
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
    enum symbol_kind wanted = facts->symbol_is_variable ? SYMBOL_VARIABLE : SYMBOL_KERNEL;
    if (best && best->distance == 0 && symbol_kind(best->name) != wanted) {
        finding_fix(finding, "look it up as a %s",
                    wanted == SYMBOL_KERNEL
                        ? "variable, with cuModuleGetGlobal or cuLibraryGetGlobal"
                        : "kernel, with cuModuleGetFunction or cuLibraryGetKernel");
    } else if (best && best->distance == 0 && starts_with(best->name, "_Z")) {
        finding_fix(finding, "ask for its mangled name, %s", best->name);
        if (!starts_with(facts->symbol, "_Z"))
            finding_fix(finding, "declare it extern \"C\", so that it keeps its plain name");
    } else if (best && best->distance <= 2 + strlen(facts->symbol) / 4) {
        finding_fix(finding, "if you meant the nearest name, ask for %s", best->name);
    } else {
        finding_fix(finding, "load the image that defines it; a template needs an instantiation, "
                             "and unused static code is dropped");
    }
}

bool diagnose_missing_symbol(const struct facts *facts, struct finding *finding) {
    struct arena *arena = finding->arena;
    const struct image_facts *found = &facts->image;
    /* A module that loaded has code for its GPU, whatever can be read of it. */
    bool loadable = outcome_runs(found->verdict.outcome) ||
                    (found->present && !found->from_runtime && facts->module.owner.gpu);
    if (facts->code != CODE_NOT_FOUND || !facts->arguments.name || !facts->symbol || !loadable)
        return false;
    struct candidate nearest[MOST_SUGGESTIONS];
    int count = find_nearest(arena, facts, nearest);
    enum symbol_kind wanted = facts->symbol_is_variable ? SYMBOL_VARIABLE : SYMBOL_KERNEL;
    for (int i = 0; i < count; i++)
        if (equals(nearest[i].name, facts->symbol) && symbol_kind(nearest[i].name) == wanted)
            return false;

    finding_begin(finding, DIAGNOSIS_MISSING_SYMBOL, "%s has no %s named `%s`",
                  rebuild_subject(facts), facts->symbol_is_variable ? "variable" : "kernel",
                  facts->symbol);
    finding_cause(finding, "%s", finding->summary);
    describe_image(finding, facts);
    json_text(&finding->evidence, "symbol", facts->symbol);
    json_open(&finding->evidence, "nearest", '[');
    for (int i = 0; i < count; i++) {
        const char *name = nearest[i].name;
        const char *kind = symbol_kind(name) == SYMBOL_KERNEL ? "kernel" : "variable";
        finding_row(finding, i ? "" : "nearest", "%s (%s%s%s)", name, kind,
                    starts_with(name, "_Z") ? " " : "",
                    starts_with(name, "_Z") ? quoted_symbol(arena, name) : "");
        json_text(&finding->evidence, NULL, name);
    }
    json_close(&finding->evidence, ']');
    if (!count && found->symbols.complete)
        finding_row(finding, "note", "it defines no kernels or variables at all");
    suggest(finding, facts, count ? &nearest[0] : NULL);
    return true;
}

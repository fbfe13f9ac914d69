#include "base/demangle.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

/* The demangler takes about 100 bytes of stack for each character. */
#define LONGEST_SYMBOL (8 * KIB)
/* Substitutions let a short symbol stand for an enormous name. */
#define LONGEST_NAME (64 * KIB)

static void collect(const char *part, size_t length, void *context) {
    struct text *name = context;
    if (name->length < LONGEST_NAME)
        text_append(name, part, length);
}

static const char *demangle_with(struct arena *arena, const char *symbol, int options) {
    struct text name = text_new(arena);
    options |= DMGL_ANSI | DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT;
    bool demangled = starts_with(symbol, "_Z") && strlen(symbol) <= LONGEST_SYMBOL &&
                     cplus_demangle_v3_callback(symbol, options, collect, &name);
    return demangled ? name.data : symbol;
}

const char *demangle(struct arena *arena, const char *symbol) {
    return demangle_with(arena, symbol, DMGL_PARAMS);
}

const char *demangle_without_parameters(struct arena *arena, const char *symbol) {
    return demangle_with(arena, symbol, 0);
}

/* Replaces what is nested deeper than `depth` brackets with "...". */
static struct text fold(struct arena *arena, const char *name, int depth) {
    struct text text = text_new(arena);
    int level = 0;
    for (const char *at = name; *at; at++) {
        if ((*at == '>' || *at == ')') && level > 0)
            level--;
        if (level <= depth)
            text_append(&text, at, 1);
        if ((*at == '<' || *at == '(') && level++ == depth && at[1] != ')' && at[1] != '>')
            text_add(&text, "...");
    }
    return text;
}

const char *base_name(struct arena *arena, const char *symbol) {
    const char *name = fold(arena, demangle_without_parameters(arena, symbol), 0).data;
    const char *scope = strrchr(name, ':');
    name = scope ? scope + 1 : name;
    return format(arena, "%.*s", (int)strcspn(name, "<["), name);
}

/* Numba puts a hash of a kernel's options in these. */
static const char *without_abi_tags(struct arena *arena, const char *name) {
    struct text plain = text_new(arena);
    for (const char *tag; (tag = strstr(name, "[abi:")) && strchr(tag, ']');
         name = strchr(tag, ']') + 1)
        text_append(&plain, name, (size_t)(tag - name));
    text_add(&plain, "%s", name);
    return plain.data;
}

const char *shorten_name(struct arena *arena, const char *name, size_t width) {
    name = contains(name, "[abi:") ? without_abi_tags(arena, name) : name;
    if (strlen(name) <= width)
        return name;
    struct text folded = text_new(arena);
    for (int depth = 2; depth >= 0; depth--) {
        folded = fold(arena, name, depth);
        if (folded.length <= width)
            return folded.data;
    }
    /* What is left is the name proper, which is worth a long line but not a screen. */
    size_t longest = 2 * width;
    return folded.length <= longest ? folded.data
                                    : format(arena, "%.*s...", (int)longest, folded.data);
}

const char *quoted_symbol(struct arena *arena, const char *symbol) {
    enum {
        WIDTH = 72,
    };
    return format(arena, "`%s`", shorten_name(arena, demangle(arena, symbol), WIDTH));
}

static const char *last_list(const char *name) {
    const char *at = name + strlen(name);
    for (int depth = 0; ends_with(name, ")") && at > name;) {
        at--;
        depth += (*at == ')') - (*at == '(');
        if (!depth)
            return at;
    }
    return NULL;
}

/* Inside parentheses, < and > may be operators. An empty pack leaves an empty item. */
/* The comma or the parenthesis that ends the parameter at `item`. */
static const char *end_of_parameter(const char *item) {
    int parentheses = 0;
    int angles = 0;
    for (; *item && (parentheses || angles || (*item != ',' && *item != ')')); item++) {
        parentheses += (*item == '(') - (*item == ')');
        angles += parentheses ? 0 : (*item == '<') - (*item == '>');
    }
    return item;
}

int demangled_parameters(const char *name, uint64_t *pointers) {
    const char *end = last_list(name);
    int count = 0;
    *pointers = 0;
    if (!end)
        return -1;
    do {
        const char *item = end + 1;
        end = end_of_parameter(item);
        *pointers |= (uint64_t)(end > item && end[-1] == '*' && count < 64) << count % 64;
        count += end > item;
    } while (*end == ',');
    return count;
}

const char *demangled_parameter(struct arena *arena, const char *name, int index) {
    const char *item = last_list(name);
    for (; item && index; index--)
        item = *(item = end_of_parameter(item + 1)) == ',' ? item + 1 : NULL;
    int length = item ? (int)(end_of_parameter(item + 1) - item - 1) : 0;
    return length ? format(arena, "%.*s", length, item + 1) : NULL;
}

const char *class_of_special_member(struct arena *arena, const char *symbol) {
    const char *name = symbol ? demangle_without_parameters(arena, symbol) : "";
    const char *member = strrchr(name, ':');
    if (!member || member < name + 2)
        return NULL;
    const char *owner = format(arena, "%.*s", (int)(member - 1 - name), name);
    const char *plain = format(arena, "%.*s", (int)strcspn(owner, "<"), owner);
    const char *scope = strrchr(plain, ':');
    return equals(scope ? scope + 1 : plain, member + 1 + (member[1] == '~')) ? owner : NULL;
}

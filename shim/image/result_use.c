#include "image/result_use.h"

enum {
    MOST_INSTRUCTIONS = 256, /* on all paths together */
    MOST_PENDING_PATHS = 8,
    MOST_CALLS = 3, /* one inside another */
};

/* Where the result is, on one way through the code. */
struct path {
    size_t at;
    unsigned holders; /* registers */
    int32_t local;    /* as in struct cpu_instruction */
    bool was_copied, has_jumped, has_set_argument;
    int depth;
    size_t returns[MOST_CALLS]; /* of the calls that it has been followed into */
};

/* Code that goes to the trouble of keeping a result most likely looks at it. */
static enum result_use give_up(const struct path *path) {
    return path->was_copied ? RESULT_USED : RESULT_UNKNOWN;
}

/* False if it goes anywhere but to a register or the one local variable that is followed. */
static bool copy(struct path *path, const struct cpu_instruction *move) {
    if (move->stores && (!move->local || (path->local && path->local != move->local)))
        return false;
    path->local = move->stores ? move->local : path->local;
    path->holders |= move->writes;
    return path->was_copied = true;
}

struct search {
    const struct cpu *cpu;
    struct bytes code;
    import_use *by_import;
    int instructions, pending_count;
    struct path pending[MOST_PENDING_PATHS];
};

static bool is_call(const struct cpu_instruction *instruction) {
    return instruction->kind == CPU_CALL || instruction->kind == CPU_INDIRECT_CALL ||
           instruction->kind == CPU_TAIL_CALL;
}

/* False if the instruction looks at the result, or hands it on. */
static bool passes_by(const struct cpu *cpu, struct path *path,
                      const struct cpu_instruction *next) {
    bool is_at_local = path->local && next->local == path->local;
    bool reads = next->reads & path->holders || (next->loads && is_at_local);
    if (next->addresses & path->holders)
        return false;
    if (reads && next->kind == CPU_MOVE)
        return copy(path, next);
    /* clang begins a function by pushing rax, only to align the stack. */
    if (reads && !(next->kind == CPU_PUSH && next->reads == cpu->result && path->has_jumped))
        return false;
    path->holders &= ~next->writes;
    path->has_set_argument |= !path->depth && next->writes & cpu->arguments;
    path->local = next->stores && is_at_local ? 0 : path->local;
    /* The function that is called may have the variable's address. */
    return !is_call(next) || !(path->local || path->holders & cpu->arguments & ~cpu->result);
}

/* On aarch64 a result is where a first argument goes, so `check(f())` and `f(); g()` compile
 * alike. Only the callee can tell them apart. RESULT_IGNORED if a new path will do that. */
static enum result_use use_by_callee(struct search *search, struct path path,
                                     const struct cpu_instruction *call) {
    enum result_use use = call->kind == CPU_TAIL_CALL
                              ? search->by_import((uintptr_t)search->code.data + call->target)
                              : RESULT_UNKNOWN;
    if (call->kind != CPU_CALL || path.depth == MOST_CALLS ||
        search->pending_count == MOST_PENDING_PATHS)
        return use ? use : path.has_set_argument ? RESULT_USED : give_up(&path);
    path.returns[path.depth++] = call->next;
    path.at = call->target;
    path.holders = search->cpu->result;
    search->pending[search->pending_count++] = path;
    return RESULT_IGNORED;
}

static enum result_use follow(struct search *search, struct path path) {
    const struct cpu *cpu = search->cpu;
    while (path.holders || path.local) {
        struct cpu_instruction next = cpu->decode(search->code, path.at);
        if (!passes_by(cpu, &path, &next))
            return RESULT_USED;
        if (next.kind == CPU_UNKNOWN || ++search->instructions > MOST_INSTRUCTIONS ||
            (next.kind == CPU_BRANCH && search->pending_count == MOST_PENDING_PATHS))
            return give_up(&path);
        if (is_call(&next)) {
            enum result_use use =
                path.holders & cpu->arguments ? use_by_callee(search, path, &next) : RESULT_IGNORED;
            path.holders &= next.kind == CPU_TAIL_CALL ? 0 : cpu->preserved;
            if (use != RESULT_IGNORED)
                return use;
        }
        if (next.kind == CPU_RETURN && (!path.depth || path.local))
            return path.holders & cpu->result && !path.depth         ? RESULT_RETURNED
                   : path.local || path.holders & cpu->second_result ? RESULT_USED
                                                                     : RESULT_IGNORED;
        if (next.kind == CPU_BRANCH) {
            search->pending[search->pending_count] = path;
            search->pending[search->pending_count++].at = next.target;
        }
        path.has_jumped |= next.kind == CPU_JUMP;
        path.at = next.kind == CPU_RETURN ? path.returns[--path.depth]
                  : next.kind == CPU_JUMP ? next.target
                                          : next.next;
    }
    return RESULT_IGNORED;
}

/* It is ignored only if it is on every path. */
enum result_use result_use_at(const struct cpu *cpu, struct bytes code, size_t at,
                              import_use *by_import) {
    struct search search = {cpu, code, by_import, .pending_count = 1,
                            .pending = {{at, .holders = cpu->result}}};
    enum result_use all = RESULT_IGNORED;
    while (search.pending_count) {
        enum result_use use = follow(&search, search.pending[--search.pending_count]);
        if (use == RESULT_USED)
            return use;
        all = all == RESULT_UNKNOWN || use == RESULT_IGNORED ? all : use;
    }
    return all;
}

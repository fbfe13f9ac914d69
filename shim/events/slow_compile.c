/* A slow start, spent on compiling PTX that was shipped in place of machine code. */
#include <inttypes.h>

#include "base/clock.h"
#include "engine/workspace.h"
#include "events/events.h"
#include "fixes/rebuild.h"
#include "record/resources/compile_times.h"
#include "system/driver/jit_cache.h"

struct facts {
    bool is_forced; /* by a variable, although there is machine code for this GPU */
    struct compile_times times;
};

enum {
    NO_MACHINE_CODE = 1,
    FORCED,
};

enum cache_state {
    CACHE_WORKS,
    CACHE_DISABLED,
    CACHE_HAS_NO_DIRECTORY,
    CACHE_UNWRITABLE,
    CACHE_FULL,
    CACHE_TOO_SMALL,
};

static void gather(struct inquiry *inquiry, struct facts *facts) {
    const struct code_facts *code = inquiry_code(inquiry);
    facts->is_forced = verdict_find(&code->image, &code->verdict, FIT_JIT_FORCED) >= 0;
    facts->times = compile_times_get();
}

static int judge(const struct facts *facts) {
    return facts->is_forced ? FORCED : NO_MACHINE_CODE;
}

static enum cache_state state_of(const struct jit_cache *cache) {
    if (cache->is_disabled)
        return CACHE_DISABLED;
    if (!cache->path || cache->write_error)
        return cache->path ? CACHE_UNWRITABLE : CACHE_HAS_NO_DIRECTORY;
    if (jit_cache_is_small(cache) && !cache->has_new_code)
        return CACHE_TOO_SMALL;
    return cache->used >= cache->limit / 10 * 9 ? CACHE_FULL : CACHE_WORKS;
}

static const char *cache_text(struct arena *arena, const struct jit_cache *cache) {
    const char *limit = format_bytes(arena, cache->limit);
    switch (state_of(cache)) {
    case CACHE_DISABLED:
        return "every run will compile again: CUDA_CACHE_DISABLE turns the driver's cache off";
    case CACHE_HAS_NO_DIRECTORY:
        return "the next run may compile again: neither HOME nor CUDA_CACHE_PATH is set";
    case CACHE_UNWRITABLE:
        return format(arena, "every run will compile again: %s cannot be written (%s)", cache->path,
                      strerror(cache->write_error));
    case CACHE_TOO_SMALL:
        return format(arena,
                      "likely too small: nothing was added to %s, and CUDA_CACHE_MAXSIZE allows %s",
                      cache->path, limit);
    case CACHE_FULL:
        return format(arena, "the next run may compile again: %s is full, at %s of %s", cache->path,
                      format_bytes(arena, cache->used), limit);
    default:
        return format(arena, "the next run should not recompile, if it has the same driver and %s",
                      cache->path);
    }
}

static void add_cache(struct finding *finding, const struct jit_cache *cache) {
    static const char states[][12] = {"works",      "disabled", "no-folder",
                                      "unwritable", "full",     "too-small"};
    struct value *value = value_object(finding->arena);
    value_set_text(value, "state", states[state_of(cache)]);
    value_set_text(value, "path", cache->path);
    value_set_unsigned(value, "size", cache->used);
    value_set_unsigned(value, "limit", cache->limit);
    finding_add(finding, "cache", value, "cache", "%s", cache_text(finding->arena, cache));
}

static void fix_cache(struct finding *finding, const struct jit_cache *cache) {
    enum cache_state state = state_of(cache);
    if (state == CACHE_DISABLED) {
        finding_fix(finding, "let the driver keep what it compiles");
        finding_command(finding, "shell", "unset CUDA_CACHE_DISABLE");
    } else if (state == CACHE_HAS_NO_DIRECTORY || state == CACHE_UNWRITABLE) {
        finding_fix(finding, "set CUDA_CACHE_PATH to a writable directory that outlives the job");
    } else if (state != CACHE_WORKS && cache->limit < JIT_CACHE_LARGEST_LIMIT) {
        finding_fix(finding, "make the driver's cache larger");
        finding_command(finding, "shell", "export CUDA_CACHE_MAXSIZE=%zu", JIT_CACHE_LARGEST_LIMIT);
    } else if (state == CACHE_WORKS) {
        finding_fix(finding, "in a container, keep that directory on a volume");
    }
}

static void add_times(struct finding *finding, const struct compile_times *times) {
    struct value *list = finding_list(finding, "compiled");
    for (const struct compiled_file *file = times->files; file < times->files + times->count;
         file++) {
        struct value *item = value_object(finding->arena);
        value_set_text(item, "path", file->path);
        value_set_unsigned(item, "milliseconds", file->milliseconds);
        finding_add_item(finding, list, item, "time", "%s for %" PRIu32 " image%s of %s",
                         format_duration(finding->arena, file->milliseconds), file->images,
                         plural(file->images), file_name(file->path));
    }
}

static void describe(struct inquiry *inquiry, const struct facts *facts, int rule,
                     struct finding *finding) {
    const struct code_facts *code = inquiry_code(inquiry);
    struct jit_cache cache = jit_cache_look(finding->arena, facts->times.first_began);
    finding_headline(finding, "compiling PTX has taken %s so far: %s",
                     format_duration(finding->arena, facts->times.milliseconds),
                     rule == FORCED ? format(finding->arena, "%s is set", code->force_jit_variable)
                                    : format(finding->arena, "%s has no machine code for this GPU",
                                             rebuild_subject(code)));
    if (rule == NO_MACHINE_CODE)
        finding_cause(finding, "%s on %d", rebuild_subject(code), code->machine.arch);
    show_gpu(finding, code->gpu);
    add_image(finding, code);
    add_times(finding, &facts->times);
    add_cache(finding, &cache);
    if (rule == FORCED) {
        finding_fix(finding, "run without that variable, so that the machine code is used");
        finding_command(finding, "shell", "unset %s", code->force_jit_variable);
        return;
    }
    if (code->gpu)
        fix_by_adding_arch(finding, code);
    fix_cache(finding, &cache);
}

CHECK(slow_jit, .diagnosis = DIAGNOSIS_SLOW_JIT);

enum {
    QUICKEST_COMPILE_MILLISECONDS = 20,
    TOO_LONG_MILLISECONDS = 5000,
};

void note_clock(struct call *call) {
    call->began = clock_milliseconds();
}

/* A load is also slow when it waits for a running kernel. A compile would have added to the cache.
 */
static void look_for_cache_hits(struct workspace *workspace) {
    struct jit_cache cache = jit_cache_look(&workspace->arena, compile_times_get().first_began);
    *(bool *)workspace->context =
        !cache.is_disabled && cache.used && !cache.has_new_code && !jit_cache_is_small(&cache);
}

/* A recorder, which comes after the call's others. */
void load_timed(const struct call *call) {
    static atomic_bool has_warned;
    uint64_t taken = clock_milliseconds() - call->began;
    if (LIKELY(taken < QUICKEST_COMPILE_MILLISECONDS) || has_warned ||
        compile_times_add(call, taken) <= TOO_LONG_MILLISECONDS ||
        atomic_exchange(&has_warned, true))
        return;
    bool was_cached = false;
    workspace_run(look_for_cache_hits, &was_cached);
    if (was_cached) {
        compile_times_forget();
        has_warned = false;
        return;
    }
    investigate_afresh(&(struct event){.kind = &event_slow_compile,
                                       .code = NO_CODE,
                                       .name = api_names[call->api],
                                       .image = compile_times_get().files[0].slowest_image});
}

const struct event_kind event_slow_compile = {
    .ruling = {.treatment = TREAT_AS_WARNING},
    .checks = CHECK_LIST(&check_slow_jit),
};

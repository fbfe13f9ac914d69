#include <inttypes.h>

#include "base/codes.h"
#include "diagnose/diagnose.h"

enum {
    PORTABLE_CLUSTER = 8,
};

static uint64_t volume(struct dim dim) {
    uint64_t product;
    return __builtin_mul_overflow((uint64_t)dim.x * dim.y, dim.z, &product) ? UINT64_MAX : product;
}

static unsigned axis(struct dim dim, int index) {
    return index == 0 ? dim.x : index == 1 ? dim.y : dim.z;
}

static const char *shape(struct arena *arena, struct dim dim) {
    return format(arena, "(%u, %u, %u)", dim.x, dim.y, dim.z);
}

static void dim_json(struct text *json, const char *key, struct dim dim) {
    json_open(json, key, '[');
    for (int i = 0; i < 3; i++)
        json_unsigned(json, NULL, axis(dim, i));
    json_close(json, ']');
}

/* `limit` names the broken limit in JSON, and `most` is the largest value that fits. */
static void blame(const struct facts *facts, struct finding *finding, const char *limit,
                  uint64_t most, const char *problem) {
    struct arena *arena = finding->arena;
    struct text *json = &finding->evidence;
    const struct launch_facts *launch = &facts->launch;
    finding_begin(finding, DIAGNOSIS_LAUNCH_CONFIG, "%s %s",
                  facts->symbol ? image_subject(arena, facts) : "the kernel", problem);
    finding_cause(finding, "%s %s", limit, facts->symbol ? facts->symbol : "");
    if (!facts->symbol)
        cause_at_call(finding, facts);
    json_open(json, "launch", '{');
    if (facts->arguments.role == ROLE_LAUNCH) {
        finding_row(finding, "launch", "grid %s, block %s%s", shape(arena, launch->grid),
                    shape(arena, launch->block),
                    launch->shared
                        ? format(arena, ", %u bytes of dynamic shared memory", launch->shared)
                        : "");
        dim_json(json, "grid", launch->grid);
        dim_json(json, "block", launch->block);
        json_unsigned(json, "shared", launch->shared);
    }
    json_text(json, "limit", limit);
    json_unsigned(json, "most", most);
    json_close(json, '}');
    describe_gpu(finding, facts);
}

static bool is_empty(const struct facts *facts, struct finding *finding) {
    if (!volume(facts->launch.grid)) {
        blame(facts, finding, "empty-grid", 0, "is launched with zero blocks");
        finding_fix(finding, "skip the launch when the input is empty; if it is not, round the "
                             "number of blocks up");
    } else if (!volume(facts->launch.block)) {
        blame(facts, finding, "empty-block", 0, "is launched with zero threads in a block");
        finding_fix(finding,
                    "skip the launch when the input is empty, and make every dimension at least 1");
    } else {
        return false;
    }
    describe_earlier(finding, facts);
    return true;
}

static bool exceeds_device(const struct facts *facts, struct finding *finding) {
    struct arena *arena = finding->arena;
    const struct launch_facts *launch = &facts->launch;
    if (volume(launch->block) > launch->most_threads) {
        blame(facts, finding, "threads", launch->most_threads,
              format(arena,
                     "is launched with %" PRIu64 " threads in a block, and this GPU allows %u",
                     volume(launch->block), launch->most_threads));
        finding_fix(finding, "keep x * y * z of the block at %u or less, and use more blocks",
                    launch->kernel_is_known ? launch->kernel_threads : launch->most_threads);
        return true;
    }
    for (int i = 0; i < 6; i++) {
        const char *part = i < 3 ? "block" : "grid";
        unsigned size = axis(i < 3 ? launch->block : launch->grid, i % 3);
        unsigned most = axis(i < 3 ? launch->most_block : launch->most_grid, i % 3);
        char name = "xyz"[i % 3];
        if (size <= most)
            continue;
        blame(facts, finding, format(arena, "%s-%c", part, name), most,
              format(arena, "is launched with a %s of %u in %c, and this GPU allows %u", part, size,
                     name, most));
        if (size > INT32_MAX)
            finding_fix(finding, "check how it is computed: as an int it is %d", (int)size);
        else
            finding_fix(finding, "keep it at %u or less, or put the long side in x, which takes %u",
                        most, i < 3 ? launch->most_block.x : launch->most_grid.x);
        return true;
    }
    return false;
}

/* Registers go to a thread in eights, and to a block four warps at a time. */
static bool exceeds_kernel(const struct facts *facts, struct finding *finding) {
    struct arena *arena = finding->arena;
    const struct launch_facts *launch = &facts->launch;
    uint64_t threads = volume(launch->block);
    uint64_t rounded = (MAX(launch->registers, 1U) + 7) / 8 * 8;
    uint64_t whole_warps = (threads + 127) / 128 * 128;
    if (!launch->kernel_is_known || threads <= launch->kernel_threads)
        return false;
    bool by_registers = launch->kernel_threads >= launch->most_registers / rounded / 128 * 128;
    blame(facts, finding, by_registers ? "registers" : "launch-bounds", launch->kernel_threads,
          format(arena, "is launched with %" PRIu64 " threads in a block, and its %s allow %u",
                 threads, by_registers ? "registers" : "launch bounds", launch->kernel_threads));
    if (by_registers)
        finding_row(finding, "needs",
                    "%" PRIu64 " registers x %" PRIu64 " threads = %" PRIu64
                    ", and a block has %u%s",
                    rounded, whole_warps, rounded * whole_warps, launch->most_registers,
                    rounded * whole_warps == launch->registers * threads
                        ? ""
                        : " (both are rounded up, as the GPU does)");
    finding_fix(finding, "launch it with at most %u threads in a block", launch->kernel_threads);
    finding_fix(finding, "declare it __launch_bounds__(%" PRIu64 ")%s", threads,
                by_registers ? ", which makes the compiler use fewer registers" : "");
    return true;
}

static void fix_by_opting_in(const struct facts *facts, struct finding *finding, unsigned bytes) {
    finding_command(
        finding, "code", "%s, %u)",
        in_callers_api(
            facts, "cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize",
            "cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES"),
        bytes);
}

static bool exceeds_shared(const struct facts *facts, struct finding *finding, unsigned dynamic) {
    const struct launch_facts *launch = &facts->launch;
    uint64_t total = (uint64_t)launch->static_shared + dynamic;
    /* Until it is set, the attribute may not count the static part. */
    unsigned allowed = launch->allowed_shared == launch->most_shared
                           ? launch->most_shared - launch->static_shared
                           : launch->allowed_shared;
    bool too_large = total > launch->most_shared_with_opt_in;
    bool is_launch = facts->arguments.role == ROLE_LAUNCH;
    if (!too_large && !(is_launch && launch->kernel_is_known && dynamic > allowed))
        return false;
    unsigned most = too_large ? launch->most_shared_with_opt_in - launch->static_shared : allowed;
    blame(facts, finding, too_large ? "shared" : "shared-opt-in", most,
          format(finding->arena, "asks for %" PRIu64 " bytes of shared memory, and %s %u", total,
                 too_large ? "this GPU has" : "has not opted in to more than",
                 most + launch->static_shared));
    if (launch->kernel_is_known)
        finding_row(finding, "needs", "%u static + %u dynamic = %" PRIu64 " bytes",
                    launch->static_shared, dynamic, total);
    if (!too_large) {
        finding_fix(finding, "opt in before the launch; this GPU has up to %u bytes",
                    launch->most_shared_with_opt_in);
        fix_by_opting_in(facts, finding, dynamic);
    }
    finding_fix(finding, "ask for at most %u dynamic bytes%s", most,
                too_large && is_launch && most > allowed ? ", and opt in to them" : "");
    if (too_large && is_launch && most > allowed)
        fix_by_opting_in(facts, finding, most);
    return true;
}

static bool breaks_cluster(const struct facts *facts, struct finding *finding) {
    struct arena *arena = finding->arena;
    const struct launch_facts *launch = &facts->launch;
    if (!volume(launch->cluster))
        return false;
    for (int i = 0; i < 3; i++) {
        unsigned blocks = axis(launch->grid, i);
        unsigned size = axis(launch->cluster, i);
        if (blocks % size == 0)
            continue;
        blame(facts, finding, "cluster-shape", blocks / size * size,
              format(arena, "has clusters of %s blocks, which do not divide its grid",
                     shape(arena, launch->cluster)));
        finding_fix(finding, "round the grid's %c up to %" PRIu64 ", a multiple of %u", "xyz"[i],
                    ((uint64_t)blocks / size + 1) * size, size);
        return true;
    }
    if (facts->code != CODE_INVALID_CLUSTER || volume(launch->cluster) <= PORTABLE_CLUSTER ||
        launch->allows_large_clusters || !launch->kernel_is_known)
        return false;
    blame(facts, finding, "cluster-size", PORTABLE_CLUSTER,
          format(arena, "has clusters of %" PRIu64 " blocks, and the portable limit is %d",
                 volume(launch->cluster), PORTABLE_CLUSTER));
    finding_fix(finding, "use clusters of at most %d blocks", PORTABLE_CLUSTER);
    finding_fix(finding, "set %s, where the GPU has larger ones",
                in_callers_api(facts, "cudaFuncAttributeNonPortableClusterSizeAllowed",
                               "CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED"));
    return true;
}

static bool is_not_resident(const struct facts *facts, struct finding *finding) {
    const struct launch_facts *launch = &facts->launch;
    uint64_t most = (uint64_t)launch->blocks_per_processor * launch->processors;
    if (!most || volume(launch->grid) <= most)
        return false;
    blame(facts, finding, "cooperative", most,
          format(finding->arena,
                 "is launched cooperatively with %" PRIu64 " blocks, and %" PRIu64
                 " can run at once",
                 volume(launch->grid), most));
    finding_row(finding, "room", "%u processors x %u blocks of this kernel = %" PRIu64,
                launch->processors, launch->blocks_per_processor, most);
    finding_fix(finding,
                "launch at most %" PRIu64 " blocks, and loop over the rest inside the kernel",
                most);
    return true;
}

bool diagnose_launch_config(const struct facts *facts, struct finding *finding) {
    const struct call *call = &facts->arguments;
    int code = facts->code;
    if (!facts->launch.most_threads ||
        (code != CODE_INVALID_VALUE && code != CODE_INVALID_CONFIGURATION &&
         code != CODE_OUT_OF_RESOURCES && code != CODE_COOPERATIVE_TOO_LARGE &&
         code != CODE_INVALID_CLUSTER))
        return false;
    if (call->role == ROLE_SET_ATTRIBUTE)
        return call->attribute == KERNEL_DYNAMIC_SHARED &&
               exceeds_shared(facts, finding, (unsigned)call->value);
    return is_empty(facts, finding) || exceeds_device(facts, finding) ||
           exceeds_kernel(facts, finding) || breaks_cluster(facts, finding) ||
           is_not_resident(facts, finding) || exceeds_shared(facts, finding, facts->launch.shared);
}

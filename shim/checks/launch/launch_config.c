/* A launch whose grid, block, cluster or shared memory breaks a limit of the GPU or of the kernel.
 */
#include <inttypes.h>

#include "checks/check.h"
#include "evidence/arguments/kernel_limits.h"
#include "evidence/inquiry/code.h"

enum {
    PORTABLE_CLUSTER = 8,
};

struct facts {
    int code;
    bool is_launch, is_opt_in; /* the latter sets the kernel's most dynamic shared memory */
    struct launch_shape shape;
    struct device_limits device;
    struct kernel_limits kernel;
    unsigned blocks_per_processor; /* for a cooperative launch */
};

enum {
    EMPTY_GRID = 1,
    EMPTY_BLOCK,
    TOO_MANY_THREADS,
    TOO_MANY_REGISTERS,
    OVER_LAUNCH_BOUNDS,
    CLUSTER_SPLITS_GRID,
    CLUSTER_TOO_LARGE,
    NOT_RESIDENT,
    SHARED_TOO_LARGE,
    SHARED_KEPT_PORTABLE,
    SHARED_NEEDS_OPT_IN,
    SIDE_TOO_LONG, /* and the next five: x, y and z of the block, then of the grid */
};

static uint64_t volume(dim3 dim) {
    uint64_t product;
    return __builtin_mul_overflow((uint64_t)dim.x * dim.y, dim.z, &product) ? UINT64_MAX : product;
}

static unsigned axis(dim3 dim, int index) {
    return index == 0 ? dim.x : index == 1 ? dim.y : dim.z;
}

static void gather(struct inquiry *inquiry, struct facts *facts) {
    const struct call *call = inquiry->call;
    int blocks = 0;
    if (!inquiry->gpu)
        return;
    facts->code = inquiry->code;
    facts->is_launch = call_is(call, CALL_LAUNCH) && call_shape(call, &facts->shape);
    facts->is_opt_in =
        call_is(call, CALL_SETS_KERNEL_ATTRIBUTE) &&
        call_int(call, ARG_ATTRIBUTE) == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    if (!facts->is_launch && !facts->is_opt_in)
        return;
    facts->device = device_limits(inquiry->gpu);
    facts->kernel = kernel_limits(inquiry);
    if (facts->is_opt_in)
        facts->shape.shared = (unsigned)call_int(call, ARG_VALUE);
    if (!facts->shape.cluster.x)
        facts->shape.cluster = facts->kernel.cluster;
    if (facts->code == CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE && facts->kernel.is_known &&
        !DRIVER_ASK(cuOccupancyMaxActiveBlocksPerMultiprocessor, &blocks,
                    call_pointer(call, ARG_FUNCTION), (int)volume(facts->shape.block),
                    facts->shape.shared))
        facts->blocks_per_processor = (unsigned)blocks;
}

static unsigned side(const struct facts *facts, int index) {
    return axis(index < 3 ? facts->shape.block : facts->shape.grid, index % 3);
}

static unsigned longest_side(const struct facts *facts, int index) {
    return axis(index < 3 ? facts->device.block : facts->device.grid, index % 3);
}

/* Registers go to a thread in eights, and to a block four warps at a time. */
static unsigned registers_taken(const struct facts *facts) {
    return (MAX(facts->kernel.registers, 1U) + 7) / 8 * 8;
}

/* The first axis along which the clusters do not divide the grid, or -1. */
static int split_axis(const struct launch_shape *shape) {
    for (int i = 0; volume(shape->cluster) && i < 3; i++)
        if (axis(shape->grid, i) % axis(shape->cluster, i))
            return i;
    return -1;
}

static uint64_t resident_blocks(const struct facts *facts) {
    return (uint64_t)facts->blocks_per_processor * facts->device.processors;
}

/* Until it is set, the kernel's attribute may not count the static part. */
static unsigned dynamic_shared_allowed(const struct facts *facts) {
    return facts->kernel.dynamic_shared == facts->device.shared
               ? facts->device.shared - facts->kernel.static_shared
               : facts->kernel.dynamic_shared;
}

static enum size_mode shared_mode(const struct facts *facts) {
    return facts->shape.shared_mode ? facts->shape.shared_mode : facts->kernel.shared_mode;
}

static unsigned most_shared(const struct facts *facts) {
    return MAX(facts->device.shared_with_opt_in,
               shared_mode(facts) >= SIZE_MODE_OVERSIZED ? facts->device.oversized_shared : 0);
}

static bool must_have_portable_clusters(const struct facts *facts) {
    return facts->shape.cluster_mode
               ? facts->shape.cluster_mode == SIZE_MODE_PORTABLE
               : facts->kernel.is_known && !facts->kernel.allows_large_clusters;
}

static int judge_shape(const struct facts *facts) {
    const struct kernel_limits *kernel = &facts->kernel;
    uint64_t threads = volume(facts->shape.block);
    if (!volume(facts->shape.grid))
        return EMPTY_GRID;
    if (!threads)
        return EMPTY_BLOCK;
    if (threads > facts->device.threads)
        return TOO_MANY_THREADS;
    for (int i = 0; i < 6; i++)
        if (side(facts, i) > longest_side(facts, i))
            return SIDE_TOO_LONG + i;
    if (kernel->is_known && threads > kernel->threads)
        return kernel->threads >= facts->device.registers / registers_taken(facts) / 128 * 128
                   ? TOO_MANY_REGISTERS
                   : OVER_LAUNCH_BOUNDS;
    if (split_axis(&facts->shape) >= 0)
        return CLUSTER_SPLITS_GRID;
    if (facts->code == CUDA_ERROR_INVALID_CLUSTER_SIZE && must_have_portable_clusters(facts) &&
        volume(facts->shape.cluster) > PORTABLE_CLUSTER)
        return CLUSTER_TOO_LARGE;
    return resident_blocks(facts) && volume(facts->shape.grid) > resident_blocks(facts)
               ? NOT_RESIDENT
               : NO_RULE;
}

static int judge(const struct facts *facts) {
    if (!facts->device.threads)
        return NO_RULE;
    int rule = facts->is_launch ? judge_shape(facts) : NO_RULE;
    if (rule != NO_RULE)
        return rule;
    uint64_t total = (uint64_t)facts->kernel.static_shared + facts->shape.shared;
    if (shared_mode(facts) > SIZE_MODE_PREFER_OVERSIZED)
        return NO_RULE;
    if (total > most_shared(facts))
        return SHARED_TOO_LARGE;
    if (facts->is_launch && shared_mode(facts) == SIZE_MODE_PORTABLE &&
        total > facts->device.shared)
        return SHARED_KEPT_PORTABLE;
    return facts->is_launch && facts->kernel.is_known && !shared_mode(facts) &&
                   facts->shape.shared > dynamic_shared_allowed(facts)
               ? SHARED_NEEDS_OPT_IN
               : NO_RULE;
}

static const char *dim_text(struct arena *arena, dim3 dim) {
    return format(arena, "(%u, %u, %u)", dim.x, dim.y, dim.z);
}

static struct value *dim_value(struct arena *arena, dim3 dim) {
    struct value *value = value_array(arena);
    for (int i = 0; i < 3; i++)
        value_append(value, value_unsigned(arena, axis(dim, i)));
    return value;
}

/* `limit` names the broken limit in JSON, and `most` is the largest value that fits. */
static void blame(struct inquiry *inquiry, const struct facts *facts, struct finding *finding,
                  const char *limit, uint64_t most, const char *problem) {
    struct arena *arena = finding->arena;
    const struct code_facts *code = inquiry_code(inquiry);
    const struct launch_shape *shape = &facts->shape;
    struct value *launch = value_object(arena);
    finding_headline(finding, "%s %s", code->symbol ? code_subject(arena, code) : "the kernel",
                     problem);
    if (code->symbol)
        finding_cause(finding, "%s", code->symbol);
    else
        cause_at_call(finding, inquiry);
    if (facts->is_launch) {
        value_set(launch, "grid", dim_value(arena, shape->grid));
        value_set(launch, "block", dim_value(arena, shape->block));
        value_set_unsigned(launch, "shared", shape->shared);
        finding_add(finding, "launch", launch, "launch", "grid %s, block %s%s",
                    dim_text(arena, shape->grid), dim_text(arena, shape->block),
                    shape->shared
                        ? format(arena, ", %u bytes of dynamic shared memory", shape->shared)
                        : "");
    } else {
        finding_set(finding, "launch", launch);
    }
    value_set_text(launch, "limit", limit);
    value_set_unsigned(launch, "most", most);
    show_gpu(finding, inquiry->gpu);
}

static void describe_empty(struct inquiry *inquiry, const struct facts *facts, int rule,
                           struct finding *finding) {
    bool is_grid = rule == EMPTY_GRID;
    blame(inquiry, facts, finding, is_grid ? "empty-grid" : "empty-block", 0,
          is_grid ? "is launched with zero blocks" : "is launched with zero threads in a block");
    add_earlier(finding, inquiry);
    finding_fix(finding, "skip the launch when the input is empty%s",
                is_grid ? "; if it is not, round the number of blocks up"
                        : ", and make every dimension at least 1");
}

static void describe_side(struct inquiry *inquiry, const struct facts *facts, int index,
                          struct finding *finding) {
    const char *part = index < 3 ? "block" : "grid";
    unsigned size = side(facts, index);
    unsigned most = longest_side(facts, index);
    char name = "xyz"[index % 3];
    blame(inquiry, facts, finding, format(finding->arena, "%s-%c", part, name), most,
          format(finding->arena, "is launched with a %s of %u in %c, and this GPU allows %u", part,
                 size, name, most));
    if (size > INT32_MAX)
        finding_fix(finding, "check how it is computed: as an int it is %d", (int)size);
    else
        finding_fix(finding,
                    "keep it at %u or less, or put the long dimension in x, which allows %u", most,
                    longest_side(facts, index / 3 * 3));
}

static void describe_threads(struct inquiry *inquiry, const struct facts *facts, int rule,
                             struct finding *finding) {
    uint64_t threads = volume(facts->shape.block);
    uint64_t registers = registers_taken(facts);
    uint64_t whole_warps = (threads + 127) / 128 * 128;
    unsigned most = rule == TOO_MANY_THREADS ? facts->device.threads : facts->kernel.threads;
    bool by_registers = rule == TOO_MANY_REGISTERS;
    blame(inquiry, facts, finding,
          rule == TOO_MANY_THREADS ? "threads"
          : by_registers           ? "registers"
                                   : "launch-bounds",
          most,
          format(finding->arena, "is launched with %" PRIu64 " threads in a block, and %s %u",
                 threads,
                 rule == TOO_MANY_THREADS ? "this GPU allows"
                 : by_registers           ? "its registers allow"
                                          : "its launch bounds allow",
                 most));
    if (rule == TOO_MANY_THREADS) {
        finding_fix(finding, "keep x * y * z of the block at %u or less, and use more blocks",
                    facts->kernel.is_known ? facts->kernel.threads : most);
        return;
    }
    if (by_registers)
        finding_note(finding, "needs",
                     "%" PRIu64 " registers x %" PRIu64 " threads = %" PRIu64
                     ", and a block has %u%s",
                     registers, whole_warps, registers * whole_warps, facts->device.registers,
                     registers * whole_warps == facts->kernel.registers * threads
                         ? ""
                         : " (both are rounded up, as the GPU does)");
    finding_fix(finding, "launch it with at most %u threads in a block", most);
    finding_fix(finding, "declare it __launch_bounds__(%" PRIu64 ")%s", threads,
                by_registers ? ", which makes the compiler use fewer registers" : "");
}

static void add_opt_in(struct finding *finding, struct inquiry *inquiry, unsigned bytes) {
    finding_command(
        finding, "code", "%s, %u)",
        in_callers_api(
            inquiry, "cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize",
            "cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES"),
        bytes);
}

static void describe_shared(struct inquiry *inquiry, const struct facts *facts, int rule,
                            struct finding *finding) {
    unsigned fixed = facts->kernel.static_shared;
    unsigned dynamic = facts->shape.shared;
    uint64_t total = (uint64_t)fixed + dynamic;
    bool too_large = rule == SHARED_TOO_LARGE;
    unsigned most = too_large                      ? most_shared(facts) - fixed
                    : rule == SHARED_KEPT_PORTABLE ? facts->device.shared - fixed
                                                   : dynamic_shared_allowed(facts);
    bool most_needs_opt_in =
        facts->is_launch && !shared_mode(facts) && most > dynamic_shared_allowed(facts);
    bool has_oversized = too_large && total <= facts->device.oversized_shared;
    blame(inquiry, facts, finding, too_large ? "shared" : "shared-opt-in", most,
          format(finding->arena, "asks for %" PRIu64 " bytes of shared memory, and %s %u", total,
                 has_oversized                  ? "without an oversized mode this GPU has"
                 : too_large                    ? "this GPU has"
                 : rule == SHARED_KEPT_PORTABLE ? "its shared memory mode allows"
                                                : "has not opted in to more than",
                 most + fixed));
    if (facts->kernel.is_known)
        finding_note(finding, "needs", "%u static + %u dynamic = %" PRIu64 " bytes", fixed, dynamic,
                     total);
    if (has_oversized || rule == SHARED_KEPT_PORTABLE)
        finding_fix(finding, "set the %s's shared memory mode to %s",
                    facts->shape.shared_mode || (facts->is_launch && !facts->kernel.shared_mode)
                        ? "launch"
                        : "kernel",
                    has_oversized
                        ? in_callers_api(inquiry, "cudaSharedMemoryModeAllowOversizedSharedMemory",
                                         "CU_SHARED_MEMORY_MODE_ALLOW_OVERSIZED_SHARED_MEMORY")
                        : in_callers_api(inquiry, "cudaSharedMemoryModeAllowNonPortable",
                                         "CU_SHARED_MEMORY_MODE_ALLOW_NON_PORTABLE"));
    if (rule == SHARED_NEEDS_OPT_IN) {
        finding_fix(finding, "opt in before the launch; this GPU has up to %u bytes",
                    facts->device.shared_with_opt_in);
        add_opt_in(finding, inquiry, dynamic);
    }
    finding_fix(finding, "ask for at most %u dynamic bytes%s", most,
                most_needs_opt_in ? ", and opt in to them" : "");
    if (most_needs_opt_in)
        add_opt_in(finding, inquiry, most);
}

static void describe_cluster(struct inquiry *inquiry, const struct facts *facts, int rule,
                             struct finding *finding) {
    struct arena *arena = finding->arena;
    if (rule == CLUSTER_SPLITS_GRID) {
        int index = split_axis(&facts->shape);
        unsigned size = axis(facts->shape.cluster, index);
        uint64_t whole = (uint64_t)axis(facts->shape.grid, index) / size * size;
        blame(inquiry, facts, finding, "cluster-shape", whole,
              format(arena, "has clusters of %s blocks, which do not divide its grid",
                     dim_text(arena, facts->shape.cluster)));
        finding_fix(finding,
                    "round the grid's %c up to %" PRIu64
                    ", a multiple of %u, and have the extra blocks skip the work but not the "
                    "cluster's syncs",
                    'x' + index, whole + size, size);
        return;
    }
    blame(inquiry, facts, finding, "cluster-size", PORTABLE_CLUSTER,
          format(arena, "has clusters of %" PRIu64 " blocks, and the portable limit is %d",
                 volume(facts->shape.cluster), PORTABLE_CLUSTER));
    finding_fix(finding, "use clusters of at most %d blocks", PORTABLE_CLUSTER);
    if (facts->shape.cluster_mode)
        finding_fix(finding,
                    "set the launch's cluster size mode to %s, where the GPU has larger ones",
                    in_callers_api(inquiry, "cudaLaunchPortableClusterModeAllowNonPortable",
                                   "CU_LAUNCH_PORTABLE_CLUSTER_MODE_ALLOW_NON_PORTABLE"));
    else
        finding_fix(finding, "set %s, where the GPU has larger ones",
                    in_callers_api(inquiry, "cudaFuncAttributeNonPortableClusterSizeAllowed",
                                   "CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED"));
}

static void describe_not_resident(struct inquiry *inquiry, const struct facts *facts,
                                  struct finding *finding) {
    uint64_t most = resident_blocks(facts);
    blame(inquiry, facts, finding, "cooperative", most,
          format(finding->arena,
                 "is launched cooperatively with %" PRIu64 " blocks, and %" PRIu64
                 " can run at once",
                 volume(facts->shape.grid), most));
    finding_note(finding, "room", "%u SMs x %u blocks of this kernel = %" PRIu64,
                 facts->device.processors, facts->blocks_per_processor, most);
    finding_fix(finding,
                "launch at most %" PRIu64 " blocks, and loop over the rest inside the kernel",
                most);
}

/* The user cannot change a vendor's launch, only what is given to it. */
static void replace_fixes_for_user(struct finding *finding, int rule) {
    finding->fix_count = 0;
    if (rule <= EMPTY_BLOCK)
        finding_fix(finding, "skip the operation when its input is empty");
    else if (rule >= SIDE_TOO_LONG + 3)
        finding_fix(
            finding,
            "split the input along the dimension, often the batch, that determines the grid size");
    else
        finding_fix(finding, "try smaller sizes, or another implementation of the operation");
    finding_fix(finding, "try a newer release of %s, which chooses this launch configuration",
                file_name(finding->caller));
}

static void describe(struct inquiry *inquiry, const struct facts *facts, int rule,
                     struct finding *finding) {
    if (rule <= EMPTY_BLOCK)
        describe_empty(inquiry, facts, rule, finding);
    else if (rule <= OVER_LAUNCH_BOUNDS)
        describe_threads(inquiry, facts, rule, finding);
    else if (rule <= CLUSTER_TOO_LARGE)
        describe_cluster(inquiry, facts, rule, finding);
    else if (rule == NOT_RESIDENT)
        describe_not_resident(inquiry, facts, finding);
    else if (rule <= SHARED_NEEDS_OPT_IN)
        describe_shared(inquiry, facts, rule, finding);
    else
        describe_side(inquiry, facts, rule - SIDE_TOO_LONG, finding);
    if (is_vendor_library(finding->caller))
        replace_fixes_for_user(finding, rule);
}

CHECK(launch_config, .diagnosis = DIAGNOSIS_LAUNCH_CONFIG,
      .codes = {CUDA_ERROR_INVALID_VALUE, cudaErrorInvalidConfiguration,
                CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE,
                CUDA_ERROR_INVALID_CLUSTER_SIZE});

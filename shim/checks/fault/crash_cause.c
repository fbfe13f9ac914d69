/* What a crash on the host has to do with CUDA. */
#include <inttypes.h>
#include <sys/statvfs.h>

#include "base/readable.h"
#include "checks/check.h"
#include "evidence/inquiry/call.h"
#include "evidence/inquiry/crash.h"
#include "evidence/installation/library_mix.h"
#include "evidence/memory/pointer.h"
#include "evidence/tensors/tensor_rows.h"
#include "evidence/tensors/timeline.h"
#include "system/loader/loaded.h"
#include "system/os/memory_map.h"

/* free reads the size that malloc keeps before a block. */
#define MALLOC_HEADER 8
#define NULL_PAGES (64 * KIB)

struct facts {
    int signal;
    bool has_address, is_near_null;
    struct pointer_facts pointer;
    bool is_in_free, is_in_shim, is_in_cuda, is_in_copy;
    bool is_in_full_shm, follows_finding;
    word buffer, handle;
    const char *handle_kind; /* NULL unless one is garbage */
    bool is_before_call;     /* a runtime looks up the stream before it tells of the call */
    struct library_mix mix;
};

enum {
    FREED_BY_LIBC = 1,
    GPU_MEMORY,
    FREED_PINNED,
    FULL_SHM,
    IN_SHIM,
    BAD_HANDLE,
    HOST_BUFFER,
    MIXED,
    IN_CUDA,
    UNKNOWN,
    NO_LINK,
};

static const char reasons[][16] = {
    [FREED_BY_LIBC] = "gpu-memory", [GPU_MEMORY] = "gpu-memory", [FREED_PINNED] = "freed-pinned",
    [FULL_SHM] = "full-shm",        [IN_SHIM] = "in-gpushim",    [HOST_BUFFER] = "host-buffer",
    [BAD_HANDLE] = "bad-handle",    [MIXED] = "mixed-libraries", [IN_CUDA] = "in-cuda",
    [UNKNOWN] = "unknown",          [NO_LINK] = "no-link",
};

/* The innermost of CUDA's frames, if only the C library's lie inside it. */
static const struct frame *frame_in_cuda(const struct stack *stack) {
    const struct frame *frame = stack->frames;
    while (frame < stack->frames + stack->count && is_c_library(frame))
        frame++;
    return frame < stack->frames + stack->count &&
                   (is_cuda_library(frame->object) || is_nvidia_library(frame->object))
               ? frame
               : NULL;
}

static bool is_shm_full(void) {
    struct statvfs shm;
    return !statvfs("/dev/shm", &shm) && shm.f_blocks && shm.f_bavail * shm.f_frsize < MIB;
}

static bool is_in_copy(struct inquiry *inquiry) {
    return inquiry_is(inquiry, CALL_RUNTIME_COPY) || inquiry_is(inquiry, CALL_MOVES_DATA);
}

/* The host buffer of a copy that reaches the address, or 0. */
static word buffer_reaching(const struct call *copy, word address) {
    word ends[] = {call_word(copy, ARG_MEMORY), call_word(copy, ARG_SOURCE)};
    for (size_t i = 0; call_is(copy, CALL_COPIES) && i < COUNT_OF(ends); i++)
        if (address - ends[i] < call_word(copy, ARG_SIZE))
            return ends[i];
    return 0;
}

/* One that was never made, and that the driver crashed on as it followed it. */
static const char *garbage_handle(const struct call *call, const struct page_fault *fault,
                                  word *value) {
    static const struct {
        enum meaning meaning;
        enum handle_kind kind;
        char name[8];
    } kinds[] = {{ARG_STREAM, HANDLE_STREAM, "stream"},
                 {ARG_EVENT, HANDLE_EVENT, "event"},
                 {ARG_END_EVENT, HANDLE_EVENT, "event"},
                 {ARG_FUNCTION, HANDLE_FUNCTION, "kernel"},
                 {ARG_MODULE, HANDLE_MODULE, "module"}};
    struct handle known;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        *value = call_word(call, kinds[i].meaning);
        if (*value > PER_THREAD_STREAM && !handles_find(kinds[i].kind, *value, NULL, &known) &&
            (!readable_bytes((void *)*value, 1).size ||
             (kinds[i].kind == HANDLE_STREAM && fault->has_happened)))
            return kinds[i].name;
    }
    return NULL;
}

static struct library_mix mix_in_stack(struct inquiry *inquiry) {
    struct loaded_segment code;
    for (int i = inquiry->event->depth; i--;)
        if (loaded_find(inquiry->event->addresses[i] - 1, &code) &&
            is_library(code.name, "libcublas"))
            return mix_of_parts_in_use(inquiry->arena, LIBRARY_CUBLAS,
                                       (void *)inquiry->event->addresses[i]);
    return (struct library_mix){0};
}

static void gather(struct inquiry *inquiry, struct facts *facts) {
    const struct host_crash *crash = inquiry->event->payload;
    const struct stack *stack = inquiry_stack(inquiry);
    struct block block;
    word address = crash->fault.address;
    facts->signal = crash->signal;
    facts->has_address = crash->fault.is_known;
    facts->is_near_null = address < NULL_PAGES;
    facts->is_in_free = facts->has_address && stack->count && is_c_library(stack->frames) &&
                        contains(stack->frames->symbol, "free") &&
                        blocks_find(address + MALLOC_HEADER, &block) &&
                        (address + MALLOC_HEADER) % 256 == 0;
    if (facts->has_address)
        facts->pointer = pointer_at(inquiry, address + (facts->is_in_free ? MALLOC_HEADER : 0));
    facts->is_in_shim = crash->stack.is_in_shim;
    facts->is_in_cuda = inquiry_call_name(inquiry) || frame_in_cuda(stack);
    facts->is_in_copy = is_in_copy(inquiry);
    facts->buffer = facts->has_address ? buffer_reaching(inquiry->call, address) : 0;
    facts->handle_kind = garbage_handle(inquiry->call, &crash->fault, &facts->handle);
    facts->is_before_call = !inquiry->call && stack->api >= 0 && frame_in_cuda(stack) &&
                            crash->signal != SIGABRT &&
                            is_library(frame_in_cuda(stack)->object, "libcuda.so") &&
                            api_functions[stack->api].meanings >> ARG_STREAM & 1;
    facts->handle_kind = facts->is_before_call ? "stream" : facts->handle_kind;
    facts->mix = mix_in_stack(inquiry);
    facts->is_in_full_shm = crash->signal == SIGBUS && facts->has_address && is_shm_full() &&
                            host_maps_file_in(address, "/dev/shm/");
    facts->follows_finding = inquiry->earlier;
}

static bool is_gpu_memory(const struct block *block) {
    return block->kind && block->kind != BLOCK_PINNED && block->kind != BLOCK_MANAGED;
}

static int judge(const struct facts *facts) {
    const struct pointer_facts *pointer = &facts->pointer;
    if (facts->is_in_free)
        return FREED_BY_LIBC;
    if (facts->is_in_full_shm)
        return FULL_SHM;
    if (facts->signal == SIGSEGV && is_gpu_memory(&pointer->block))
        return GPU_MEMORY;
    if (facts->signal == SIGSEGV && pointer->kind == POINTER_FREED)
        return FREED_PINNED;
    if (facts->is_in_shim)
        return IN_SHIM;
    if (facts->handle_kind && !facts->buffer)
        return BAD_HANDLE;
    if (facts->mix.kind)
        return MIXED;
    if (facts->is_in_cuda)
        return facts->is_in_copy && facts->has_address && !facts->is_near_null ? HOST_BUFFER
                                                                               : IN_CUDA;
    bool may_be_linked = pointer->block.kind || (facts->signal != SIGABRT && !facts->has_address);
    return facts->follows_finding || may_be_linked ? UNKNOWN : NO_LINK;
}

static const char *verb_of(const struct host_crash *crash) {
    static const char verbs[][12] = {"touched", "read", "wrote to"};
    return verbs[crash->fault.access];
}

static const char *cuda_part(struct inquiry *inquiry) {
    const char *call = inquiry_call_name(inquiry);
    return call ? call : file_name(frame_in_cuda(inquiry_stack(inquiry))->object);
}

static const char *headline(struct inquiry *inquiry, const struct facts *facts, int rule) {
    const struct host_crash *crash = inquiry->event->payload;
    struct arena *arena = inquiry->arena;
    const char *name = crash_signal_name(crash);
    switch (rule) {
    case FREED_BY_LIBC:
        return format(arena, "free or delete was given memory that CUDA allocated (%s)", name);
    case GPU_MEMORY:
        return format(arena, "the CPU %s GPU memory (%s)", verb_of(crash), name);
    case FREED_PINNED:
        return format(arena, "the CPU %s %s memory that had been freed (%s)", verb_of(crash),
                      facts->pointer.block.kind == BLOCK_PINNED ? "pinned" : "managed", name);
    case FULL_SHM:
        return format(arena, "/dev/shm is full (%s)", name);
    case IN_SHIM:
        return format(arena, "the process died of %s inside gpushim", name);
    case BAD_HANDLE:
        return format(arena, "%s was %sgiven a%s %s that was never created (%s)",
                      cuda_part(inquiry), facts->is_before_call ? "likely " : "",
                      *facts->handle_kind == 'e' ? "n" : "", facts->handle_kind, name);
    case MIXED:
        return format(arena, "cuBLAS likely crashed (%s) because", name);
    case HOST_BUFFER:
        return format(arena, "%s %s (%s)", cuda_part(inquiry),
                      facts->buffer == crash->fault.address
                          ? "was given a host pointer that is not valid"
                      : facts->buffer ? "ran past the end of a host buffer"
                                      : "likely ran past the end of a host buffer",
                      name);
    case IN_CUDA:
        return format(arena, "the process died of %s inside %s", name, cuda_part(inquiry));
    default:
        return format(arena, "the process died of %s%s", name,
                      rule != NO_LINK            ? ""
                      : crash->signal == SIGABRT ? ", and no CUDA failure was seen"
                                                 : ", outside CUDA and its memory");
    }
}

static bool show_tensor(struct finding *finding, word address) {
    struct timeline timeline = timeline_take();
    const struct tensor_life *life = timeline_find(&timeline, address, tensors_clock);
    if (life)
        finding_add(finding, "tensor", tensor_value(finding->arena, &life->tensor), "tensor", "%s",
                    tensor_text(finding->arena, &life->tensor));
    timeline_free(&timeline);
    return life;
}

static void add_address(struct finding *finding, const struct pointer_facts *pointer) {
    finding_set(finding, "pointer", pointer_value(finding->arena, pointer));
    if (!pointer->block.kind) {
        finding_note(finding, "address", "0x%" PRIxPTR, pointer->address);
        return;
    }
    if (!show_tensor(finding, pointer->address))
        finding_note(finding, "address", "%s into %s",
                     format_bytes(finding->arena, pointer_offset(pointer)),
                     block_text(finding, &pointer->block));
    if (pointer->kind == POINTER_FREED)
        finding_note(finding, "freed", "by %s",
                     call_at_text(finding, place_of(finding->arena, pointer->freed.origin)));
}

static void fix_gpu_memory(struct finding *finding, struct inquiry *inquiry,
                           const struct block *block) {
    const struct stack *stack = inquiry_stack(inquiry);
    if (inquiry_is(inquiry, CALL_ALLOCATES))
        finding_fix(
            finding,
            "have %s write its pointer to host memory, and copy the pointers to the GPU afterwards",
            inquiry_call_name(inquiry));
    else if (is_in_copy(inquiry))
        finding_fix(finding, "check the direction of the copy, or pass cudaMemcpyDefault");
    else if (stack_has_library(stack, "libcublas"))
        finding_fix(finding, "keep alpha, beta and scalar results on the host, or call "
                             "cublasSetPointerMode with CUBLAS_POINTER_MODE_DEVICE");
    else if (stack_has_library(stack, "libmpi"))
        finding_fix(finding, "use an MPI that is built with CUDA support, or copy the data to the "
                             "host around the call");
    else if (stack_has_function(stack, "6thrust"))
        finding_fix(finding, "pass thrust::device as the first argument, or wrap the pointers in "
                             "thrust::device_ptr");
    else if (equals(cache_holding(block), "PyTorch"))
        finding_fix(finding,
                    "give this code the tensor's .cpu(), or use its data only in a kernel");
    else if (stack->count && is_c_library(stack->frames))
        finding_fix(finding, "use cudaMemcpy or cudaMemset on it: the C library's functions work "
                             "on host memory only");
    else
        finding_fix(finding, "copy it with cudaMemcpy, or allocate it with cudaMallocManaged");
}

static void add_fixes(struct finding *finding, struct inquiry *inquiry, const struct facts *facts,
                      int rule) {
    if (rule == FREED_BY_LIBC) {
        finding_fix(finding, "release it with %s",
                    facts->pointer.block.kind == BLOCK_PINNED ? "cudaFreeHost" : "cudaFree");
    } else if (rule == GPU_MEMORY) {
        fix_gpu_memory(finding, inquiry, &facts->pointer.block);
    } else if (rule == FREED_PINNED) {
        finding_fix(finding, "free it only after its last use");
    } else if (rule == FULL_SHM) {
        finding_fix(finding, "make /dev/shm larger, or use fewer data loader workers");
        finding_command(finding, "docker", "--shm-size=8g");
    } else if (rule == IN_SHIM) {
        finding_fix(finding,
                    "run it without gpushim; if it does not crash then, this is a bug in gpushim");
    } else if (rule == HOST_BUFFER) {
        finding_fix(finding, "check the size of the copy, in bytes, against the host buffer");
    } else if (rule == BAD_HANDLE) {
        finding_fix(finding,
                    "create that %s before this call, and check that nothing overwrites it",
                    facts->handle_kind);
    } else if (rule == IN_CUDA) {
        finding_fix(finding, "check that each handle and host pointer passed here was initialized, "
                             "and is still alive");
    } else if (facts->follows_finding) {
        finding_fix(finding, "fix the earlier failure first: the program may have used its result");
    } else if (facts->signal == SIGABRT) {
        finding_fix(finding, "read the program's own message: no CUDA call had failed");
    }
}

static void describe(struct inquiry *inquiry, const struct facts *facts, int rule,
                     struct finding *finding) {
    struct stack *stack = inquiry_stack(inquiry);
    if (rule == MIXED)
        describe_mix(finding, &facts->mix);
    finding_headline(finding, "%s%s%s", headline(inquiry, facts, rule), rule == MIXED ? " " : "",
                     rule == MIXED ? finding->summary : "");
    finding_set(finding, "reason", value_text(finding->arena, reasons[rule]));
    if (facts->has_address)
        add_address(finding, &facts->pointer);
    if (rule == HOST_BUFFER && facts->buffer)
        finding_note(finding, "copy", "%s, but the buffer at 0x%" PRIxPTR " has at most %s",
                     format_bytes(finding->arena, call_word(inquiry->call, ARG_SIZE)),
                     facts->buffer,
                     format_bytes(finding->arena, facts->pointer.address - facts->buffer));
    if (rule == BAD_HANDLE && !facts->is_before_call)
        finding_note(finding, facts->handle_kind, "0x%" PRIxPTR, facts->handle);
    add_arguments(finding, inquiry);
    if (rule >= IN_SHIM)
        add_earlier(finding, inquiry);
    if (rule != MIXED)
        add_fixes(finding, inquiry, facts, rule);
    while (stack->first + 1 < stack->count && is_c_library(&stack->frames[stack->first]))
        stack->first++;
    stack_skip_to_library_entry(stack);
    finding->library = stack_top(stack) ? stack_top(stack)->object : NULL;
    cause_at_call(finding, inquiry);
}

/* No failed call has this code, so only events/host_crash.c comes here. */
CHECK(crash_cause, .diagnosis = DIAGNOSIS_HOST_CRASH, .codes = {NO_CODE}, .stage = STAGE_PLAIN);

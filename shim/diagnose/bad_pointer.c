#include <inttypes.h>

#include "base/codes.h"
#include "diagnose/diagnose.h"

static void blame(const struct facts *facts, struct finding *finding,
                  const struct pointer_facts *pointer, const char *summary) {
    struct arena *arena = finding->arena;
    finding_begin(finding, DIAGNOSIS_BAD_POINTER, "%s", summary);
    finding_cause(finding, "%.*s", (int)strcspn(summary, "0123456789"), summary);
    cause_at_call(finding, facts);
    if (pointer->block.kind)
        finding_row(finding, "block", "%s", block_text(arena, facts, pointer));
    else if (pointer->address)
        finding_row(finding, "address", "0x%" PRIxPTR, pointer->address);
    if (pointer->kind == POINTER_FREED)
        finding_row(finding, "freed", "by %s", call_text(arena, facts, &pointer->freed));
    if (pointer->kind == POINTER_NULL || pointer->kind == POINTER_NOWHERE)
        describe_earlier(finding, facts);
    pointer_json(&finding->evidence, "pointer", &facts->pointer);
    pointer_json(&finding->evidence, "source", &facts->source);
}

static bool is_pinned(const struct pointer_facts *pointer) {
    return pointer->block.flags & HANDLE_HOST_MEMORY;
}

/* What is wrong with it for any use on the device. */
static bool blame_missing_block(const struct facts *facts, struct finding *finding,
                                const struct pointer_facts *pointer, const char *subject) {
    struct arena *arena = finding->arena;
    if (pointer->kind == POINTER_FREED) {
        blame(
            facts, finding, pointer,
            format(arena, "%s %s", subject,
                   pointer->freed_with_context ? "went away with its context" : "has been freed"));
        finding_fix(finding, "move that %s after the memory's last use", pointer->freed.call);
    } else if (pointer->kind == POINTER_NULL || pointer->kind == POINTER_NOWHERE) {
        blame(facts, finding, pointer,
              format(arena, "%s is %s", subject,
                     pointer->address ? "not in any memory that CUDA has allocated" : "NULL"));
        finding_fix(finding, "check that it was allocated, and that the allocation succeeded");
    } else {
        return false;
    }
    return true;
}

static bool bad_free(const struct facts *facts, struct finding *finding) {
    const struct pointer_facts *pointer = &facts->pointer;
    uint64_t offset = pointer->address - pointer->block.value;
    bool frees_pinned = contains(facts->driver_call, "FreeHost");
    if (pointer->kind == POINTER_FREED && !offset && !pointer->freed_with_context) {
        blame(facts, finding, pointer, "this memory is freed twice");
        finding_fix(finding, "free it once only, and set the pointer to NULL afterwards");
    } else if (pointer->kind == POINTER_IN_BLOCK && offset) {
        blame(facts, finding, pointer,
              format(finding->arena, "the pointer being freed is %" PRIu64 " bytes into its block",
                     offset));
        finding_fix(finding, "free the pointer that %s returned", pointer->allocated.call);
    } else if (pointer->kind == POINTER_IN_BLOCK && is_pinned(pointer) != frees_pinned) {
        blame(facts, finding, pointer,
              frees_pinned ? "device memory is freed as if it were pinned host memory"
                           : "pinned host memory is freed as if it were device memory");
        finding_fix(finding, "free it with %s",
                    frees_pinned ? in_callers_api(facts, "cudaFree", "cuMemFree")
                                 : in_callers_api(facts, "cudaFreeHost", "cuMemFreeHost"));
    } else if (pointer->kind == POINTER_HOST) {
        blame(facts, finding, pointer,
              "the pointer being freed is ordinary host memory, not CUDA's");
        finding_fix(finding, "give %s only what CUDA has allocated", facts->call);
    } else {
        return blame_missing_block(facts, finding, pointer, "the memory being freed");
    }
    return true;
}

static uint64_t bytes_touched(const struct facts *facts) {
    uint64_t width = contains(facts->driver_call, "D32")   ? 4
                     : contains(facts->driver_call, "D16") ? 2
                                                           : 1;
    return MIN(facts->arguments.size, UINT64_MAX / width) * width;
}

static bool blame_overrun(const struct facts *facts, struct finding *finding,
                          const struct pointer_facts *pointer, const char *side) {
    uint64_t offset = pointer->address - pointer->block.value;
    uint64_t room = pointer->block.size - offset;
    uint64_t bytes = bytes_touched(facts);
    if (pointer->kind != POINTER_IN_BLOCK || bytes <= room)
        return false;
    blame(facts, finding, pointer,
          format(finding->arena, "the %s runs %" PRIu64 " bytes past the end of its %s",
                 facts->source.kind ? "copy" : "fill", bytes - room, side));
    finding_row(finding, "span", "%" PRIu64 " bytes from offset %" PRIu64 " in a block of %" PRIu64,
                bytes, offset, pointer->block.size);
    finding_fix(finding,
                "give it at most %" PRIu64
                " bytes, or allocate more; sizes count bytes, not elements",
                room);
    return true;
}

static bool bad_side(const struct facts *facts, struct finding *finding,
                     const struct pointer_facts *pointer, const char *side, bool on_device) {
    struct arena *arena = finding->arena;
    const struct pointer_facts *other =
        pointer == &facts->source ? &facts->pointer : &facts->source;
    if (pointer->kind == POINTER_HOST && on_device) {
        bool reversed = other->kind == POINTER_IN_BLOCK && !is_pinned(other) &&
                        !contains(facts->driver_call, "DtoD");
        blame(facts, finding, pointer,
              format(arena, "the %s should be device memory, but is ordinary host memory", side));
        if (reversed)
            finding_fix(finding, "the direction is reversed: swap the pointers, or use %s",
                        in_callers_api(facts, "cudaMemcpyDefault", "cuMemcpy"));
        else
            finding_fix(finding, "pass the pointer that %s gave, not a host pointer or its address",
                        in_callers_api(facts, "cudaMalloc", "cuMemAlloc"));
        return true;
    }
    bool is_judged = on_device || pointer->kind != POINTER_NOWHERE;
    return (is_judged &&
            blame_missing_block(facts, finding, pointer, format(arena, "the %s", side))) ||
           blame_overrun(facts, finding, pointer, side);
}

static bool cannot_be_shared(const struct facts *facts, struct finding *finding) {
    const struct pointer_facts *pointer = &facts->pointer;
    const char *kind = pointer->kind == POINTER_HOST                  ? "ordinary host memory"
                       : pointer->kind == POINTER_UNSEEN              ? "mapped or imported memory"
                       : pointer->kind != POINTER_IN_BLOCK            ? NULL
                       : pointer->block.flags & HANDLE_MANAGED_MEMORY ? "managed memory"
                       : pointer->block.flags & HANDLE_POOL_MEMORY    ? "memory from a pool"
                       : is_pinned(pointer)                           ? "pinned host memory"
                                                                      : NULL;
    if (!kind)
        return blame_missing_block(facts, finding, pointer, "the memory to share");
    blame(facts, finding, pointer,
          format(finding->arena, "%s cannot be shared by an IPC handle", kind));
    finding_fix(finding, "allocate it with %s", in_callers_api(facts, "cudaMalloc", "cuMemAlloc"));
    if (pointer->block.flags & HANDLE_POOL_MEMORY)
        finding_fix(finding, "share its pool, and then the pointer with %s",
                    in_callers_api(facts, "cudaMemPoolExportPointer", "cuMemPoolExportPointer"));
    return true;
}

bool diagnose_bad_pointer(const struct facts *facts, struct finding *finding) {
    const char *call = facts->driver_call;
    if (facts->code != CODE_INVALID_VALUE)
        return false;
    switch (facts->arguments.role) {
    case ROLE_FREE:
        return bad_free(facts, finding);
    case ROLE_SHARE:
        return cannot_be_shared(facts, finding);
    case ROLE_COPY:
        return bad_side(facts, finding, &facts->pointer, "destination",
                        contains(call, "toD") || contains(call, "Memset")) ||
               bad_side(facts, finding, &facts->source, "source", contains(call, "Dto"));
    default:
        return false;
    }
}

/* A kernel that faulted. A later call returns the code. evidence/fault/ does the work: what was
 * touched, which launches were unfinished, and which of them it was. */
#include <inttypes.h>
#include <sys/stat.h>

#include "checks/check.h"
#include "evidence/fault/address_rows.h"
#include "evidence/fault/argument_rows.h"
#include "evidence/fault/exceptions.h"
#include "evidence/fault/graph_inputs.h"
#include "evidence/fault/instruction.h"
#include "evidence/fault/kernel_mistakes.h"
#include "evidence/fault/suspect_rows.h"
#include "evidence/fault/suspect_tensors.h"
#include "fixes/fault.h"
#include "image/reader.h"
#include "record/resources/images.h"
#include "record/work/faults.h"
#include "report/output/settings.h"
#include "system/driver/dumps.h"
#include "system/os/file.h"

/* Shared and local memory are reached by offsets no larger than this. */
#define LARGEST_WINDOW (16 * MIB)
/* A thread's stack grows down from the top of its window. */
#define LARGEST_STACK (512 * KIB)

struct facts {
    int code;
};

enum {
    FAULTED = 1,
};

struct fault {
    int code;
    struct sm_error sm;
    struct assertion assertion;
    struct touched touched;
    struct bytes dump_file;
    struct core_dump dump;
    struct faulting_instruction instruction;
    struct suspects suspects;
    struct culprit culprit;
    struct pointer_fit fit;                /* the culprit's, or else the nearest block's */
    const struct tensor_life *freed_input; /* of a graph */
    struct found_mistake mistake;
};

static void gather(struct inquiry *inquiry, struct facts *facts) {
    facts->code = inquiry->code;
}

static int judge(const struct facts *facts) {
    return code_is_kernel_fault(facts->code) ? FAULTED : NO_RULE;
}

static bool rule_out(struct inquiry *inquiry, struct fault *fault) {
    int arch = inquiry->gpu ? inquiry->gpu->arch : 0;
    if (dumps_take(&fault->dump_file) && core_dump_read(fault->dump_file, &fault->dump))
        fault->instruction = fault->dump.instruction;
    if (fault->instruction.kernel)
        return rule_out_by_name(&fault->suspects, fault->instruction.kernel);
    if (fault->code == CUDA_ERROR_ASSERT)
        return rule_out_by_assertion(inquiry->arena, &fault->suspects, &fault->assertion, arch);
    return fault->sm.pc && rule_out_by_pc(inquiry->arena, &fault->suspects, fault->sm.pc, arch,
                                          &fault->instruction);
}

static bool may_hide_host_pointer(const struct suspects *suspects) {
    for (const struct suspect *each = suspects->all; each < suspects_end(suspects); each++)
        if (!each->is_ruled_out && !each->is_vendors &&
            (each->has_unknown_arguments || each->work.plan.has_struct))
            return true;
    return suspects->dropped;
}

static void examine(struct inquiry *inquiry, struct fault *fault) {
    struct fault_signs signs = faults_take(inquiry->arena);
    bool is_bad_address = fault->code == CUDA_ERROR_ILLEGAL_ADDRESS ||
                          fault->code == CUDA_ERROR_INVALID_ADDRESS_SPACE;
    bool was_waited_for = settings_sync && (call_is(inquiry->call, CALL_LAUNCH) ||
                                            (inquiry->event->kind && inquiry->call));
    fault->sm = signs.sm;
    fault->assertion =
        assertion_read(inquiry->arena, fault->code == CUDA_ERROR_ASSERT ? signs.assertion : NULL);
    fault->touched = touched_at(is_bad_address ? signs.mmu : (struct mmu_fault){0});
    /* With no address, a bad pointer is a sign only of a fault that a bad pointer causes. */
    bool tries_pointers = is_bad_address && (fault->touched.region || !fault->sm.kind);
    fault->suspects = suspects_gather(inquiry->arena, tries_pointers ? &fault->touched : NULL);
    fault->culprit = culprit_among(&fault->suspects, rule_out(inquiry, fault) || was_waited_for);
    fault->fit = fault->culprit.fit.kind ? fault->culprit.fit : nearest_fit(&fault->touched);
    touched_settle(&fault->touched, fault->fit);
    fault->touched.is_wild_index = fault->touched.region == REGION_HOST && !fault->fit.kind &&
                                   fault->touched.tensors.count &&
                                   !may_hide_host_pointer(&fault->suspects);
    fault->freed_input = freed_graph_input(&fault->touched, &fault->suspects, fault->fit);
    if (fault->code != CUDA_ERROR_ASSERT)
        fault->mistake =
            find_kernel_mistake(inquiry->arena, &fault->touched, fault->culprit.suspect,
                                inquiry->gpu ? inquiry->gpu->arch : 0);
    forget_weaker_fits(&fault->suspects, &fault->culprit);
    culprit_blame_test(inquiry->arena, &fault->suspects, &fault->culprit);
}

static bool overran_window(const struct fault *fault) {
    return fault->sm.kind == WARP_OUT_OF_RANGE && fault->sm.address < LARGEST_WINDOW &&
           !fault->touched.region;
}

static bool overran_stack(const struct fault *fault) {
    return overran_window(fault) && fault->sm.address >= LARGEST_WINDOW - LARGEST_STACK;
}

/* The kernel's own frame is the stack's first, so its arrays end at the top of the window. */
static bool overran_local_array(const struct fault *fault) {
    return fault->sm.kind == WARP_OUT_OF_RANGE && !fault->touched.region &&
           fault->sm.address - LARGEST_WINDOW < 4 * KIB;
}

static bool is_misaligned_in_window(const struct fault *fault) {
    return fault->sm.kind == WARP_MISALIGNED && fault->sm.address &&
           fault->sm.address < LARGEST_WINDOW;
}

static bool touched_freed_input(const struct fault *fault) {
    return fault->freed_input && fault->fit.kind == MISTAKE_FREED;
}

static const char *tensor_name(struct arena *arena, const struct suspect *suspect) {
    const char *arguments = suspect ? fitting_arguments_text(arena, suspect) : NULL;
    return arguments ? format(arena, "its %s", arguments) : "a tensor";
}

static const char *what_it_did(struct arena *arena, const struct fault *fault) {
    if (equals(fault->assertion.condition, ""))
        return "failed an assert that has no message";
    if (touched_freed_input(fault))
        return "used a tensor that was freed before its graph was replayed";
    if (fault->assertion.condition)
        return format(arena, "failed its check \"%s\"",
                      assertion_message(arena, &fault->assertion));
    if (fault->mistake.kind)
        return kernel_mistake_text(arena, fault->mistake);
    if (fault->touched.region)
        return touch_text(arena, &fault->touched, fault->fit,
                          tensor_name(arena, fault->culprit.suspect));
    if (overran_local_array(fault))
        return "likely ran past the end of a local array";
    return overran_window(fault) ? "went outside its shared or local memory"
                                 : fault_text(fault->code);
}

static const char *known_kernel(const struct fault *fault) {
    const struct suspect *suspect = fault->culprit.suspect;
    return fault->instruction.kernel                     ? fault->instruction.kernel
           : fault->culprit.certainty == CULPRIT_CERTAIN ? suspect->name
                                                         : NULL;
}

static void add_identity(struct finding *finding, struct inquiry *inquiry,
                         const struct fault *fault) {
    struct arena *arena = finding->arena;
    const struct suspect *suspect = fault->culprit.suspect;
    const char *known = copy_string(arena, known_kernel(fault));
    bool is_certain = fault->culprit.certainty == CULPRIT_CERTAIN;
    finding_headline(finding, "%s %s%s",
                     known ? kernel_text(arena, known)
                     : is_certain || (suspect && (fault->fit.tensor || fault->mistake.kind))
                         ? suspect_text(arena, suspect)
                         : "a kernel",
                     fault->fit.tensor || fault->touched.is_wild_index ? "likely " : "",
                     what_it_did(arena, fault));
    finding->kernel = known ? known : suspect ? suspect->name : NULL;
    finding->library = suspect && suspect->library ? suspect->library : finding->library;
    value_set_bool(finding->evidence, "exact", known || is_certain);
    finding_cause(finding, "%d %s", fault->code, fault->culprit.test ? fault->culprit.test : "");
    if (finding->kernel)
        finding_cause(finding, "%s", finding->kernel);
    if (suspect)
        cause_at_place(finding, place_of(arena, suspect->launched));
    else if (!finding->kernel)
        cause_at_call(finding, inquiry);
}

static void add_place_in_kernel(struct finding *finding, const struct fault *fault) {
    const struct suspect *suspect = fault->culprit.suspect;
    struct stat library = {0};
    if (fault->assertion.condition) {
        add_assertion(finding, &fault->assertion);
        if (suspect)
            add_index_bound(finding, &fault->assertion, &fault->suspects, &fault->culprit);
        return;
    }
    if (suspect && suspect->library)
        stat(suspect->library, &library);
    add_instruction(finding, &fault->instruction, library.st_mtime);
    /* These tell more than the error code and the address do. */
    if (fault->dump.exception >= EXCEPTION_FIRST_DETAILED &&
        exception_kind(fault->dump.exception).text)
        finding_note(finding, "dump", "it %s", exception_kind(fault->dump.exception).text);
    if (fault->dump.exception)
        add_dumped_thread(finding, &fault->dump);
}

/* An SM's own errors come with the exact address. */
static void add_address(struct finding *finding, const struct fault *fault) {
    word address = fault->sm.address;
    if (fault->touched.region)
        add_touched(finding, &fault->touched, fault->fit, touched_freed_input(fault));
    else if (overran_stack(fault) || overran_local_array(fault))
        finding_note(finding, "address", "offset 0x%" PRIxPTR ", where a thread's stack ends",
                     address);
    else if (overran_window(fault))
        finding_note(finding, "address", "offset %" PRIuPTR " in that memory", address);
    else if (fault->sm.kind == WARP_MISALIGNED && address)
        finding_note(finding, "address",
                     "0x%" PRIxPTR "%s, which is aligned to only %" PRIuPTR " byte%s", address,
                     is_misaligned_in_window(fault) ? " in shared or local memory" : "",
                     address & -address, plural(address & -address));
    else if (fault->sm.kind == WARP_OUT_OF_RANGE)
        finding_note(finding, "address", "0x%" PRIxPTR ", which is outside all memory", address);
}

static bool lacks_specific_code(const struct suspect *suspect, int arch) {
    struct image_record record;
    if (!suspect || arch < 90 || !images_copy(suspect->image, &record))
        return false;
    bool lacks = record.image.target_count > 0;
    if (record.in_place.start && objects_still_loaded(record.holder)) {
        image_read(live_image_bytes(&record.in_place), 0, &record.image);
        lacks = record.image.target_count > 0;
    }
    for (int i = 0; i < record.image.target_count; i++)
        lacks &= record.image.targets[i].arch != arch || !record.image.targets[i].suffix;
    image_record_free(&record);
    return lacks;
}

static const struct suspect *best_fitting(const struct fault *fault) {
    const struct suspects *suspects = &fault->suspects;
    const struct suspect *best = NULL;
    if (fault->culprit.suspect || !fault->culprit.fit.kind)
        return fault->culprit.suspect;
    for (const struct suspect *each = suspects->all; each < suspects_end(suspects); each++) {
        if (each->is_ruled_out || fit_rank(each->fit) < fit_rank(fault->culprit.fit))
            continue;
        if (!best || (best->is_vendors != each->is_vendors ? best->is_vendors
                                                           : fit_is_better(each->fit, best->fit)))
            best = each;
    }
    return best;
}

static const struct suspect *vendors_if_all_are(const struct suspects *suspects) {
    const struct suspect *found = NULL;
    for (const struct suspect *each = suspects->all; each < suspects_end(suspects); each++) {
        if (!each->is_ruled_out && !each->is_vendors)
            return NULL;
        found = each->is_ruled_out ? found : each;
    }
    return found;
}

static void add_fixes(struct finding *finding, const struct inquiry *inquiry,
                      const struct fault *fault) {
    const struct suspect *suspect = fault->culprit.suspect;
    bool is_own = !suspect || !suspect->is_vendors;
    /* Most asserts mean what they say; CUTLASS's also stand for missing instructions. */
    bool may_be_trap = fault->code == CUDA_ERROR_LAUNCH_FAILED ||
                       fault->code == CUDA_ERROR_ILLEGAL_INSTRUCTION ||
                       (fault->code == CUDA_ERROR_ASSERT && contains(finding->kernel, "cutlass"));
    if (overran_stack(fault))
        fix_fault_code(finding, CUDA_ERROR_HARDWARE_STACK_ERROR);
    if (fault->mistake.kind)
        fix_kernel_mistake(finding, fault->mistake);
    else if (is_misaligned_in_window(fault))
        finding_fix(finding, "give that storage the alignment of what it holds, with alignas, and "
                             "keep offsets into it to multiples of that");
    else if (fault->code == CUDA_ERROR_ASSERT)
        fix_assertion(finding, &fault->assertion);
    else if (overran_local_array(fault))
        finding_fix(finding,
                    "keep each index into the kernel's own arrays below the array's length");
    else if (overran_stack(fault))
        finding_fix(finding, "check the indices into its shared and local arrays");
    else if (overran_window(fault))
        finding_fix(finding,
                    explain_shared_size(finding, suspect, inquiry->gpu ? inquiry->gpu->arch : 0,
                                        fault->sm.address)
                        ? "check that index"
                        : "check that index, or launch it with enough dynamic shared memory");
    else if (fault->touched.region || fault->fit.kind)
        fix_address(finding, &fault->touched, fault->fit,
                    best_fitting(fault) ? best_fitting(fault)
                                        : vendors_if_all_are(&fault->suspects));
    else if (!finding->fix_count &&
             (fault->code != CUDA_ERROR_ILLEGAL_ADDRESS || fault->instruction.kernel))
        fix_fault_code(finding, fault->code);
    if (may_be_trap && inquiry->gpu && lacks_specific_code(suspect, inquiry->gpu->arch))
        finding_fix(finding,
                    "if it needs sm_%da features, as CUTLASS kernels do, build it for that: "
                    "without them it compiles to a trap",
                    inquiry->gpu->arch);
    bool is_settled =
        fault->instruction.kernel || !culprit_is_in_doubt(&fault->suspects, &fault->culprit);
    if (!is_settled && !settings()->exact && fault->code != CUDA_ERROR_LAUNCH_TIMEOUT) {
        finding_fix(finding, "rerun in exact mode to get the kernel, thread and source line");
        finding_command(finding, "shell", "export GPUSHIM_EXACT=1");
    } else if (fault->instruction.kernel && !fault->instruction.lines.innermost.file && is_own &&
               !fault->assertion.condition) {
        finding_fix(finding, "build the kernel with -lineinfo, to see the line");
    }
    if (!finding->fix_count)
        finding_fix(
            finding,
            fault->instruction.kernel ? "find out why the kernel reaches that instruction"
            : fault->code == CUDA_ERROR_ILLEGAL_ADDRESS
                ? "check the kernel's pointers and indices; compute-sanitizer names the bad access"
                : "run it under compute-sanitizer or cuda-gdb, which stop at the instruction");
}

static void describe(struct inquiry *inquiry, const struct facts *facts, int rule,
                     struct finding *finding) {
    struct fault fault = {.code = facts->code};
    examine(inquiry, &fault);
    add_identity(finding, inquiry, &fault);
    add_place_in_kernel(finding, &fault);
    add_address(finding, &fault);
    if (fault.freed_input)
        add_freed_graph_input(finding, fault.freed_input, touched_freed_input(&fault));
    if (fault.touched.region && !fault.fit.kind)
        add_reread_host_memory(finding, &fault.suspects);
    add_flawed_arguments(finding, inquiry, &fault.touched, best_fitting(&fault));
    add_suspects(finding, &fault.suspects, &fault.culprit);
    show_seen(finding, inquiry, &fault.culprit);
    add_hardware_row(finding, inquiry_hardware(inquiry));
    if (driver_gpu(1))
        show_gpu(finding, inquiry->gpu);
    add_earlier(finding, inquiry);
    add_fixes(finding, inquiry, &fault);
    free(fault.suspects.all);
    touched_free(&fault.touched);
    file_unmap(fault.dump_file);
}

CHECK(device_fault, .diagnosis = DIAGNOSIS_DEVICE_FAULT, .stage = STAGE_EARLIER_EVENT);

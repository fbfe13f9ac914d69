#include "evidence/fault/culprit.h"

#include "base/readable.h"
#include "image/cubin.h"
#include "image/elf.h"
#include "record/resources/images.h"
#include "record/work/tests.h"
#include "system/loader/vendors.h"

/* Where a CUfunction has been seen to hold its code's address. The layout is private, so a match
 * counts only if the cubin agrees. */
#define ENTRY_IN_FUNCTION 0x68
#define LARGEST_KERNEL (64 * MIB)

/* Unpacking is slow, and neighbours mostly share their image. */
struct last_code {
    uint32_t image;
    struct fatbin_payload payload;
};

static struct bytes code_of(struct last_code *last, uint32_t image, int arch) {
    if (last->image != image) {
        free(last->payload.owned);
        *last = (struct last_code){image, images_code(image, arch, IMAGE_UNPACK_LIMIT)};
    }
    return last->payload.bytes;
}

static bool may_hide_kernel(const struct suspect *suspect) {
    return suspect->work.kind == WORK_UNKNOWN ||
           (suspect->work.kind == WORK_KERNEL && !suspect->name);
}

bool rule_out_by_name(struct suspects *suspects, const char *kernel) {
    bool is_there = false;
    for (struct suspect *suspect = suspects->all; suspect < suspects_end(suspects); suspect++) {
        suspect->is_ruled_out =
            !equals(suspect->name, kernel) && suspect->work.kind != WORK_UNKNOWN;
        is_there |= equals(suspect->name, kernel);
    }
    for (struct suspect *suspect = suspects->all; suspect < suspects_end(suspects); suspect++)
        suspect->is_ruled_out &= is_there || !may_hide_kernel(suspect);
    return is_there;
}

static bool holds_text(struct bytes code, const char *text) {
    return code.data && memmem(code.data, code.size, text, strlen(text)) != NULL;
}

bool rule_out_by_assertion(struct arena *arena, struct suspects *suspects,
                           const struct assertion *assertion, int arch) {
    struct last_code last = {0};
    bool is_in_a_kernel = false;
    bool is_found = false;
    bool is_found_elsewhere = false;
    for (struct suspect *suspect = suspects->all; suspect < suspects_end(suspects); suspect++)
        is_in_a_kernel |= assertion->condition && assertion_is_in(*arena, assertion, suspect->name);
    for (struct suspect *suspect = suspects->all; suspect < suspects_end(suspects); suspect++) {
        if (suspect > suspects->all && suspects_share_kernel(suspect - 1, suspect) &&
            suspect[-1].image == suspect->image) {
            suspect->is_ruled_out = suspect[-1].is_ruled_out;
        } else if (!suspect->name) {
            suspect->is_ruled_out = !may_hide_kernel(suspect);
        } else if (is_in_a_kernel && !assertion_is_in(*arena, assertion, suspect->name)) {
            suspect->is_ruled_out = true;
        } else {
            struct bytes code = code_of(&last, suspect->image, arch);
            /* Some kernels are given their message as an argument. */
            bool has_text = assertion->condition && elf_is(code) &&
                            (is_in_a_kernel || holds_text(code, assertion->condition)) &&
                            holds_text(code, assertion->file);
            suspect->is_ruled_out =
                elf_is(code) && (cubin_kernel_cannot_assert(code, suspect->name) ||
                                 (assertion->condition && !has_text));
            is_found |= !suspect->is_ruled_out && (has_text || is_in_a_kernel);
            is_found_elsewhere |=
                !suspect->is_ruled_out && has_text && !is_nvidia_library(suspect->library);
        }
    }
    free(last.payload.owned);
    /* NVIDIA's libraries hide their code, but share no source file with anyone else's kernel. */
    for (struct suspect *suspect = suspects->all;
         is_found_elsewhere && suspect < suspects_end(suspects); suspect++)
        suspect->is_ruled_out |= is_nvidia_library(suspect->library);
    return is_found;
}

static void keep_strings(struct arena *arena, struct faulting_instruction *instruction) {
    struct instruction_lines *lines = &instruction->lines;
    bool is_one_file = lines->outermost.file == lines->innermost.file;
    const char **strings[] = {&instruction->kernel,        &instruction->function,
                              &lines->innermost.directory, &lines->innermost.file,
                              &lines->outermost.directory, &lines->outermost.file};
    for (size_t i = 0; i < COUNT_OF(strings); i++)
        *strings[i] = copy_string(arena, *strings[i]);
    lines->outermost.file = is_one_file ? lines->innermost.file : lines->outermost.file;
}

static word entry_of(const struct suspect *suspect) {
    word entry = 0;
    if (suspect->name && suspect->work.function)
        readable_copy(&entry, (const char *)suspect->work.function + ENTRY_IN_FUNCTION,
                      sizeof entry);
    return entry;
}

/* Only the nearest entry below the PC can be its kernel's. */
bool rule_out_by_pc(struct arena *arena, struct suspects *suspects, word pc, int arch,
                    struct faulting_instruction *instruction) {
    const struct suspect *nearest = NULL;
    word nearest_entry = 0;
    bool is_shared = false;
    for (struct suspect *suspect = suspects->all; suspect < suspects_end(suspects); suspect++) {
        word entry =
            nearest && nearest->work.function == suspect->work.function ? 0 : entry_of(suspect);
        if (!entry || pc - entry >= LARGEST_KERNEL || entry < nearest_entry)
            continue;
        is_shared =
            entry == nearest_entry && (is_shared || !suspects_share_kernel(nearest, suspect));
        nearest = suspect;
        nearest_entry = entry;
    }
    if (!nearest || is_shared)
        return false;
    struct fatbin_payload code = images_code(nearest->image, arch, IMAGE_UNPACK_LIMIT);
    *instruction = cubin_instruction(code.bytes, nearest->name, pc - nearest_entry);
    keep_strings(arena, instruction);
    free(code.owned);
    return instruction->kernel && rule_out_by_name(suspects, nearest->name);
}

/* The best fitting of those that pass, if they are all one kernel. */
static const struct suspect *sole_kernel(const struct suspects *suspects, int least_rank,
                                         bool only_own) {
    const struct suspect *best = NULL;
    for (struct suspect *suspect = suspects->all; suspect < suspects_end(suspects); suspect++) {
        if (suspect->is_ruled_out || fit_rank(suspect->fit) < least_rank ||
            (only_own && suspect->is_vendors))
            continue;
        if (best && !suspects_share_kernel(best, suspect))
            return NULL;
        best = !best || fit_is_better(suspect->fit, best->fit) ? suspect : best;
    }
    return best;
}

/* A pointer that was not seen might have fitted as well. A vendor's kernel is the less suspect. */
static bool has_unseen_rival(const struct suspects *suspects, const struct suspect *chosen) {
    for (struct suspect *suspect = suspects->all; suspect < suspects_end(suspects); suspect++)
        if (!suspect->is_ruled_out && suspect->has_unknown_arguments &&
            !suspects_share_kernel(chosen, suspect) && (chosen->is_vendors || !suspect->is_vendors))
            return true;
    return false;
}

struct culprit culprit_among(const struct suspects *suspects, bool is_proved) {
    struct culprit culprit = {0};
    if (suspects->dropped)
        return culprit;
    for (struct suspect *suspect = suspects->all; suspect < suspects_end(suspects); suspect++)
        if (!suspect->is_ruled_out && fit_is_better(suspect->fit, culprit.fit))
            culprit.fit = suspect->fit;
    enum fit_strength strength = culprit.fit.strength;
    if ((culprit.suspect = sole_kernel(suspects, 0, false))) {
        culprit.certainty = is_proved ? CULPRIT_CERTAIN : CULPRIT_LIKELY;
        return culprit;
    }
    int rank = fit_rank(culprit.fit);
    const struct suspect *chosen = strength ? sole_kernel(suspects, rank, false) : NULL;
    if (!chosen && strength && strength != FITS_SURELY)
        chosen = sole_kernel(suspects, rank, true);
    if (chosen && (strength == FITS_SURELY || !has_unseen_rival(suspects, chosen)))
        culprit = (struct culprit){CULPRIT_LIKELY, chosen, .fit = chosen->fit};
    return culprit;
}

void forget_weaker_fits(struct suspects *suspects, const struct culprit *culprit) {
    for (struct suspect *suspect = suspects->all; suspect < suspects_end(suspects); suspect++)
        if (fit_rank(suspect->fit) < fit_rank(culprit->fit))
            suspect->fit = (struct pointer_fit){0};
}

bool culprit_is_in_doubt(const struct suspects *suspects, const struct culprit *culprit) {
    return !culprit->suspect ||
           (culprit->fit.strength < FITS_CLOSELY && !sole_kernel(suspects, 0, false));
}

bool culprit_includes(const struct culprit *culprit, const struct suspect *suspect) {
    return culprit->suspect && !suspect->is_ruled_out &&
           suspects_share_kernel(culprit->suspect, suspect) &&
           (fit_rank(culprit->fit) <= 2 * FITS_CLOSELY ||
            fit_rank(suspect->fit) == fit_rank(culprit->fit));
}

struct span {
    uint64_t first, last;
};

static void widen(struct span *span, const struct suspect *suspect) {
    *span =
        (struct span){MIN(span->first, suspect->first_epoch), MAX(span->last, suspect->last_epoch)};
}

static const char *test_of(struct arena *arena, struct span span) {
    const char *test = span.first <= span.last ? tests_at(arena, span.first) : NULL;
    return equals(test, tests_at(arena, span.last)) ? test : NULL;
}

/* With no culprit, the first test is likely if only its kernels have never run successfully. */
void culprit_blame_test(struct arena *arena, const struct suspects *suspects,
                        struct culprit *culprit) {
    struct span all = {UINT64_MAX, 0};
    struct span chosen = all;
    struct span untried = all;
    for (struct suspect *suspect = suspects->all; suspect < suspects_end(suspects); suspect++) {
        if (suspect->is_ruled_out || suspects->dropped)
            continue;
        widen(&all, suspect);
        if (culprit_includes(culprit, suspect))
            widen(&chosen, suspect);
        if (!suspect->ran_well)
            widen(&untried, suspect);
    }
    untried.first = untried.first <= untried.last ? all.first : untried.first;
    if (!(culprit->test = test_of(arena, all)))
        culprit->likely_test = test_of(arena, culprit->suspect ? chosen : untried);
}

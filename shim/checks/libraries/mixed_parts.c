/* A call to cuDNN or cuBLAS that failed while the library's parts come from different releases. */
#include "checks/check.h"
#include "evidence/library_call.h"
#include "evidence/library_mix.h"
#include "system/file.h"
#include "system/library_messages.h"
#include "system/loaded.h"

enum {
    CUDNN_VERSION_MISMATCH = 14, /* of cuDNN 8 */
    CUDNN_SUBLIBRARY_VERSION_MISMATCH = 1002,
    CUDNN_SUBLIBRARY_LOADING_FAILED = 1008,
};

struct facts {
    struct library_mix mix;
    bool status_says_so;
};

enum {
    CERTAIN = 1,
    LIKELY_CAUSE,
};

/* Says whether LD_LIBRARY_PATH led the loader to `path`, which decides the fix. */
static struct library_file how_found(struct arena *arena, const char *path) {
    struct library_list first = {0};
    libraries_look_in(arena, file_name(path), getenv("LD_LIBRARY_PATH"), "LD_LIBRARY_PATH", &first);
    return first.count && file_identity(first.libraries[0].path) == file_identity(path)
               ? first.libraries[0]
               : (struct library_file){path, FOUND_LOADED};
}

static void gather(struct inquiry *inquiry, struct facts *facts) {
    bool is_cudnn = inquiry->event->library == LIBRARY_CUDNN;
    int status = inquiry->code;
    struct loaded_segment whole;
    facts->status_says_so = is_cudnn && (status == CUDNN_VERSION_MISMATCH ||
                                         status == CUDNN_SUBLIBRARY_LOADING_FAILED ||
                                         status == CUDNN_SUBLIBRARY_VERSION_MISMATCH);
    bool is_suspect = facts->status_says_so || (inquiry->event->library == LIBRARY_CUBLAS &&
                                                !status_is_refusal(LIBRARY_CUBLAS, status));
    struct dependencies *all = is_suspect ? arena_array(inquiry->arena, 1, sizeof *all) : NULL;
    const struct event *event = inquiry->event;
    if (!all || !loaded_find((uintptr_t)library_copy_near(event->library, event->function), &whole))
        return;
    struct dependency needy = {file_name(whole.name), how_found(inquiry->arena, whole.name), "",
                               NULL};
    facts->mix = mix_of_parts(inquiry->arena, all, &needy);
    all->sees_this_process = true;
    struct library_mix in_use = mix_of_parts(inquiry->arena, all, &needy);
    /* The search says why a part was chosen, if it leads to the one that is in use. */
    if (!in_use.kind || !equals(in_use.chosen.path, facts->mix.chosen.path) ||
        !equals(in_use.needy, facts->mix.needy))
        facts->mix = in_use;
}

static int judge(const struct facts *facts) {
    return !facts->mix.kind ? NO_RULE : facts->status_says_so ? CERTAIN : LIKELY_CAUSE;
}

static void describe(struct inquiry *inquiry, const struct facts *facts, int rule,
                     struct finding *finding) {
    describe_mix(finding, &facts->mix);
    if (rule != LIKELY_CAUSE)
        return;
    finding_headline(finding, "%s likely failed because %s", inquiry_call_name(inquiry),
                     finding->summary);
    add_library_call(finding, inquiry);
}

/* After the rules about arguments: a mix may work, and the call be at fault. */
CHECK(mixed_parts, .diagnosis = DIAGNOSIS_LIBRARY_MISMATCH, .library = EVERY_WATCHED_LIBRARY,
      .events = ON(EVENT_CALL_FAILED) | ON(EVENT_PLAN_REFUSED), .stage = STAGE_PLAIN);

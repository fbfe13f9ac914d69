/* cuDNN or cuBLAS has failed while its parts come from different releases. */
#include "checks/check.h"
#include "evidence/arguments/library_call.h"
#include "evidence/installation/library_mix.h"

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

static void gather(struct inquiry *inquiry, struct facts *facts) {
    bool is_cudnn = inquiry->event->library == LIBRARY_CUDNN;
    int status = inquiry->code;
    facts->status_says_so = is_cudnn && (status == CUDNN_VERSION_MISMATCH ||
                                         status == CUDNN_SUBLIBRARY_LOADING_FAILED ||
                                         status == CUDNN_SUBLIBRARY_VERSION_MISMATCH);
    bool is_suspect = facts->status_says_so || (inquiry->event->library == LIBRARY_CUBLAS &&
                                                !status_is_refusal(LIBRARY_CUBLAS, status));
    if (is_suspect)
        facts->mix =
            mix_of_parts_in_use(inquiry->arena, inquiry->event->library, inquiry->event->function);
}

static int judge(const struct facts *facts) {
    return !facts->mix.kind ? NO_RULE : facts->status_says_so ? CERTAIN : LIKELY_CAUSE;
}

static void describe(struct inquiry *inquiry, const struct facts *facts, int rule,
                     struct finding *finding) {
    describe_mix(finding, &facts->mix);
    if (rule == LIKELY_CAUSE) {
        finding_headline(finding, "%s likely failed because %s", inquiry_call_name(inquiry),
                         finding->summary);
        add_library_call(finding, inquiry);
    }
}

/* After the rules about arguments: a mix may work, and the call be at fault. */
CHECK(mixed_parts, .diagnosis = DIAGNOSIS_LIBRARY_MISMATCH, .library = EVERY_WATCHED_LIBRARY,
      .stage = STAGE_PLAIN);

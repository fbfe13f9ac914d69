/* Memory with a fabric handle, asked for by a process that has no IMEX channel. */
#include <glob.h>
#include <unistd.h>

#include "checks/check.h"

#define CHANNELS "/dev/nvidia-caps-imex-channels"

enum {
    HANDLE_TYPE_FABRIC = 0x8, /* older headers lack it */
};

struct facts {
    unsigned handle_types;
    bool has_channel;
};

enum {
    NO_CHANNEL = 1,
};

static void gather(struct inquiry *inquiry, struct facts *facts) {
    const CUmemAllocationProp *memory = STRUCT_ARGUMENT(inquiry->call, CUmemAllocationProp);
    const CUmemPoolProps *pool = STRUCT_ARGUMENT(inquiry->call, CUmemPoolProps);
    glob_t channels;
    facts->handle_types = memory ? memory->requestedHandleTypes : pool ? pool->handleTypes : 0;
    if (!(facts->handle_types & HANDLE_TYPE_FABRIC) ||
        glob(CHANNELS "/channel*", 0, NULL, &channels))
        return;
    for (size_t i = 0; i < channels.gl_pathc; i++)
        facts->has_channel |= !access(channels.gl_pathv[i], R_OK);
    globfree(&channels);
}

static int judge(const struct facts *facts) {
    return facts->handle_types & HANDLE_TYPE_FABRIC && !facts->has_channel ? NO_CHANNEL : NO_RULE;
}

static void describe(struct inquiry *inquiry, const struct facts *facts, int rule,
                     struct finding *finding) {
    struct value *argument = value_object(finding->arena);
    value_set_text(argument, "name",
                   STRUCT_ARGUMENT(inquiry->call, CUmemPoolProps) ? "handleTypes"
                                                                  : "requestedHandleTypes");
    value_set_unsigned(argument, "value", facts->handle_types);
    finding_headline(finding,
                     "a fabric handle was requested, but this process has no IMEX channel");
    cause_at_call(finding, inquiry);
    finding_add(finding, "argument", argument, "rule",
                "CU_MEM_HANDLE_TYPE_FABRIC needs a channel in " CHANNELS);
    finding_fix(finding,
                "to share within one machine, ask for CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR");
    finding_fix(finding, "have an administrator create a channel, and pass it into any container");
}

CHECK(fabric_handle, .diagnosis = DIAGNOSIS_BAD_ARGUMENT, .codes = {CUDA_ERROR_NOT_PERMITTED});

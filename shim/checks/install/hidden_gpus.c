/* A CUDA_VISIBLE_DEVICES that leaves no GPU. */
#include "checks/check.h"
#include "evidence/installation/installation.h"
#include "record/resources/start.h"

struct facts {
    int code;
    const char *value; /* NULL unless it is set and CUDA failed to start */
    struct host host;
};

enum {
    DUPLICATE = 1,
    HIDES_ALL,
    QUOTED,
    UUID_TOO_SHORT,
    UUID_UNKNOWN,
    NOT_AN_ITEM,
    NUMBER_TOO_HIGH,
};

static void gather(struct inquiry *inquiry, struct facts *facts) {
    facts->code = inquiry->code;
    facts->value = inquiry->start_failed ? visible_devices() : NULL;
    if (facts->value)
        host_read(inquiry->arena, &facts->host);
}

struct item {
    const char *start;
    size_t length;
};

static struct item item_at(const char *list) {
    list += strspn(list, " ");
    return (struct item){list, strcspn(list, ",")};
}

static bool has_duplicate(const char *list) {
    for (const char *one = list; one; one = strchr(one, ',') ? strchr(one, ',') + 1 : NULL) {
        for (const char *other = one; (other = strchr(other, ','));) {
            struct item a = item_at(one);
            struct item b = item_at(++other);
            if (a.length == b.length && !strncmp(a.start, b.start, a.length))
                return true;
        }
    }
    return false;
}

static int judge_uuid(const struct host *host, struct item prefix) {
    int matches = 0;
    for (int i = 0; i < host->gpu_count; i++)
        matches += host->gpus[i].uuid && !strncmp(host->gpus[i].uuid, prefix.start, prefix.length);
    return !host->gpu_count || matches == 1 || (!matches && host_failed_gpu(host)) ? NO_RULE
           : matches                                                               ? UUID_TOO_SHORT
                                                                                   : UUID_UNKNOWN;
}

/* The list ends at its first bad item, so only that of the first can hide every GPU. */
static int judge(const struct facts *facts) {
    if (!facts->value)
        return NO_RULE;
    const char *first = item_at(facts->value).start;
    int usable = host_usable_gpus(&facts->host);
    if (facts->code == CUDA_ERROR_INVALID_DEVICE)
        return has_duplicate(facts->value) ? DUPLICATE : NO_RULE;
    if (!*facts->value || *first == '-')
        return HIDES_ALL;
    if (*first == '"' || *first == '\'')
        return QUOTED;
    if (starts_with(first, "GPU-"))
        return judge_uuid(&facts->host, item_at(first));
    if (*first < '0' || *first > '9')
        return starts_with(first, "MIG-") ? NO_RULE : NOT_AN_ITEM;
    return usable && strtol(first, NULL, 10) >= usable ? NUMBER_TOO_HIGH : NO_RULE;
}

static void describe(struct inquiry *inquiry, const struct facts *facts, int rule,
                     struct finding *finding) {
    static const char flaws[][64] = {
        [DUPLICATE] = "names a GPU twice, which hides them all",
        [HIDES_ALL] = "hides every GPU",
        [QUOTED] = "has quotes in its value, which hides every GPU",
        [UUID_TOO_SHORT] = "starts with a UUID that is too short to identify one GPU",
        [UUID_UNKNOWN] = "starts with a UUID that no GPU here has",
        [NOT_AN_ITEM] = "starts with neither a number nor a UUID, which hides every GPU"};
    struct item first = item_at(facts->value);
    int usable = host_usable_gpus(&facts->host);
    bool is_outdated = start_is_outdated();
    finding_headline(
        finding, "CUDA_VISIBLE_DEVICES%s %s", is_outdated ? ", as it was when CUDA started," : "",
        rule == NUMBER_TOO_HIGH
            ? format(finding->arena, "asks for GPU %.*s, and there %s only %d here",
                     (int)first.length, first.start, usable == 1 ? "is" : "are", usable)
            : flaws[rule]);
    add_visible_devices(finding);
    if (is_outdated)
        finding_fix(finding, "set it before CUDA starts: it is read only once");
    else
        finding_fix(
            finding,
            "list GPUs once each, by number from 0 or by UUID, as in CUDA_VISIBLE_DEVICES=%s",
            usable > 1 ? "0,1" : "0");
    /* Without cgroups, unsetting it would take other jobs' GPUs. */
    if (getenv("SLURM_JOB_ID")) {
        finding_fix(finding, "keep the value that Slurm sets, and ask it for a GPU");
        finding_command(finding, "Slurm", "--gpus=1");
    } else {
        finding_fix(finding, "use them all");
        finding_command(finding, "shell", "unset CUDA_VISIBLE_DEVICES");
    }
}

CHECK(hidden_gpus, .diagnosis = DIAGNOSIS_NO_DEVICE,
      .codes = {CUDA_ERROR_NO_DEVICE, CUDA_ERROR_INVALID_DEVICE}, .stage = STAGE_INSTALLATION);

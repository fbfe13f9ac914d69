#include "diagnose/diagnose.h"

bool diagnose_stale_error(const struct facts *facts, struct finding *finding) {
    struct arena *arena = finding->arena;
    const struct place *origin = &facts->earlier_place;
    const char *library = origin->has_frame ? origin->frame.object : NULL;
    if (facts->moment != MOMENT_STALE_CHECK)
        return false;
    finding_begin(
        finding, DIAGNOSIS_STALE_ERROR,
        "this error was left behind by an earlier %s%s%s; the launch since then succeeded",
        origin->call, library ? " in " : "", library ? file_name(library) : "");
    cause_at_place(finding, origin);
    finding->library = library;
    finding_row(finding, "origin", "%s", call_text(arena, facts, origin));
    place_json(&finding->evidence, "origin", origin);
    describe_earlier(finding, facts);
    finding_fix(finding, "call cudaGetLastError() right after that %s fails, to clear the error",
                origin->call);
    finding_fix(finding, "if that code is not yours, call cudaGetLastError() before the launch");
    return true;
}

/* Facts in, a finding out. */
#pragma once

#include "diagnose/describe.h"

/* Always gives a finding: `unexplained` if no family has evidence for anything better. */
void diagnose(struct arena *arena, const struct facts *facts, struct finding *finding);

/* The families, in the order they are asked. Each returns false, having added nothing, unless the
 * facts prove one of its causes. */
/* clang-format off */
#define FAMILIES(X) \
    X(profiler) X(stale_error) X(fork) X(installation) X(no_device) X(unavailable) X(bad_device) X(device_fault) \
    X(capture) X(stale_handle) X(bad_image) X(jit) X(too_new) X(wrong_arch) X(missing_symbol) \
    X(rejected_image) X(no_context) X(bad_event) X(wrong_context) X(peer_access) X(launch_config) \
    X(bad_size) X(out_of_memory) X(bad_pointer)
/* clang-format on */

#define DECLARE_FAMILY(name)                                                                       \
    bool diagnose_##name(const struct facts *facts, struct finding *finding);
FAMILIES(DECLARE_FAMILY)

void diagnose_unexplained(const struct facts *facts, struct finding *finding);

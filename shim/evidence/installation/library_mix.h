/* Two of CUDA's libraries that come from different installations, and do not work together. */
#pragma once

#include "report/finding.h"
#include "system/loader/dependencies.h"

struct library_mix {
    enum {
        NO_MIX,
        MIX_LACKS_SYMBOL, /* so `needy` cannot be loaded */
        MIX_OF_PARTS,     /* of one library, which are only meant to work within one release */
        MIX_OF_LONE_COPY, /* `chosen` was copied without its parts; `needy` is a part that it got */
        MIX_TOO_OLD,      /* `chosen` is a cuDNN that `needy`, JAX's plug-in, refuses */
    } kind;
    const char *needy; /* its path */
    const char *name;  /* that it asks for */
    const char *symbol;
    struct library_file chosen;
    const char *right;            /* the path of a copy that suits; NULL if none was found */
    const char *version, *oldest; /* for MIX_TOO_OLD: that of `chosen`, and the first that suits */
};

/* Looks at each of CUDA's libraries that `needy` is linked to. `message` may be NULL, or the
 * loader's, which must then name the symbol. */
struct library_mix mix_of_symbols(struct arena *arena, const struct dependencies *all,
                                  const struct dependency *needy, const char *message);

/* Does `whole`, a libcublas or libcudnn, get a part such as libcublasLt from another release? Files
 * in one directory are assumed to be of one release. */
struct library_mix mix_of_parts(struct arena *arena, const struct dependencies *all,
                                const struct dependency *whole);

/* mix_of_parts, for the copy of `library` in this process that holds `function`. */
struct library_mix mix_of_parts_in_use(struct arena *arena, enum library library,
                                       const void *function);

/* Is `cudnn`, which may also be a part of it, too old for JAX's plug-in? `version` may be NULL, and
 * so may `cudnn.found_by` for a file that this process has loaded. */
struct library_mix mix_of_old_cudnn(struct arena *arena, const char *plugin,
                                    struct library_file cudnn, const char *version);

/* mix_of_symbols, in this process, for the file that dlerror's message blames. */
struct library_mix mix_of_failed_load(struct arena *arena, const char *message);

/* The headline, both files and the fixes. */
void describe_mix(struct finding *finding, const struct library_mix *mix);

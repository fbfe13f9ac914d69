#include "evidence/installation/framework.h"

#include <glob.h>

#include "system/loader/releases.h"
#include "system/os/file.h"

struct framework_home framework_holding(struct arena *arena, const char *path) {
    static const struct {
        char name[8], start[24];
    } packages[] = {{"PyTorch", "/torch/"},
                    {"JAX", "/jax_plugins/xla_cuda"},
                    {"JAX", "/jax_cuda"},
                    {"CuPy", "/cupy/"},
                    {"CuPy", "/cupy_backends/"}};
    for (const char *at = path ? path + strlen(path) : NULL; at && at-- > path;) {
        for (size_t i = 0; i < COUNT_OF(packages); i++) {
            const char *rest =
                starts_with(at, packages[i].start) ? at + strlen(packages[i].start) : NULL;
            const char *end = rest ? strchr(rest - 1, '/') : NULL;
            /* An environment or a project is often named after a framework, but is not a package.
             */
            if (end && file_size(format(arena, "%.*s/__init__.py", (int)(end - path), path)) >= 0)
                return (struct framework_home){packages[i].name,
                                               format(arena, "%.*s", (int)(at - path), path),
                                               (int)strtol(rest, NULL, 10)};
        }
    }
    return (struct framework_home){0};
}

/* The framework's .dist-info directory, or NULL. JAX's libraries are asked for by its plug-in. */
static const char *record_of(struct arena *arena, struct framework_home home) {
    const char *wheel = equals(home.name, "JAX") ? format(arena, "jax_cuda%d_plugin", home.jax_cuda)
                        : equals(home.name, "PyTorch") ? "torch"
                                                       : NULL;
    glob_t found;
    if (!wheel || glob(format(arena, "%s/%s-*.dist-info", glob_literal(arena, home.site), wheel), 0,
                       NULL, &found))
        return NULL;
    const char *record = copy_string(arena, found.gl_pathv[0]);
    globfree(&found);
    return record;
}

const char *framework_requirement(struct arena *arena, struct framework_home home) {
    const char *record = record_of(arena, home);
    struct wheel wheel = record ? wheel_of_record(arena, record) : (struct wheel){0};
    return wheel.name ? format(arena, "%s%s==%s", wheel.name,
                               equals(home.name, "JAX") ? "[with-cuda]" : "", wheel.version)
                      : NULL;
}

/* From "Requires-Dist: nvidia-cudnn-cu13<10.0,>=9.12.0.46; ...". XLA ignores the patch level. */
const char *oldest_cudnn_for_jax(struct arena *arena, struct framework_home home) {
    const char *record = equals(home.name, "JAX") ? record_of(arena, home) : NULL;
    const char *line =
        record ? text_field(arena, file_read(arena, format(arena, "%s/METADATA", record)).data,
                            "Requires-Dist: nvidia-cudnn")
               : NULL;
    const char *least = line ? strstr(line, ">=") : NULL;
    char *rest;
    if (!least)
        return NULL;
    long major = strtol(least + strlen(">="), &rest, 10);
    return format(arena, "%ld.%ld", major, *rest == '.' ? strtol(rest + 1, NULL, 10) : 0);
}

#include "evidence/installation/missing_library.h"

#include <glob.h>

#include "system/loader/libraries.h"
#include "system/loader/releases.h"
#include "system/os/file.h"

enum {
    OLDEST_MAJOR = 7,
    NEWEST_MAJOR = 14,
};

/* In wheels, in toolkits and in the conda environment, which the loader may not search.
 */
static const char *unlisted_copy(struct arena *arena, const char *name, const char *site) {
    const char *toolkit = getenv("CUDA_HOME"), *conda = getenv("CONDA_PREFIX");
    const char *patterns[] = {
        site ? format(arena, "%s/nvidia/*/lib", glob_literal(arena, site)) : NULL,
        toolkit ? format(arena, "%s/lib64", glob_literal(arena, toolkit)) : NULL,
        conda ? format(arena, "%s/lib", glob_literal(arena, conda)) : NULL,
        "/usr/local/cuda*/lib64"};
    struct library_list copies = {0};
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (patterns[i])
            libraries_look_in_matches(arena, name, patterns[i], &copies);
    return copies.libraries[0].path;
}

static const char *other_major(struct arena *arena, const char *name, const char *site) {
    const char *ending = strstr(name, ".so.");
    for (int major = NEWEST_MAJOR; ending && major >= OLDEST_MAJOR; major--) {
        struct library_list copies = {0};
        const char *other = format(arena, "%.*s.so.%d", (int)(ending - name), name, major);
        libraries_find(arena, other, NULL, &copies);
        const char *path =
            copies.count ? copies.libraries[0].path : unlisted_copy(arena, other, site);
        if (path)
            return path;
    }
    return NULL;
}

/* Wheels for two versions of CUDA share paths, so removing one takes files of the other with it. */
static struct wheel wheel_that_lost(struct arena *arena, const char *name, const char *site) {
    struct wheel wheel = {0};
    const char *key = format(arena, "/%s,", name);
    glob_t records;
    if (!site || glob(format(arena, "%s/nvidia*.dist-info/RECORD", glob_literal(arena, site)), 0,
                      NULL, &records))
        return wheel;
    for (size_t i = 0; !wheel.name && i < records.gl_pathc; i++) {
        struct arena scratch = *arena;
        const char *rows = file_read(&scratch, records.gl_pathv[i]).data;
        const char *row = strstr(rows, key);
        const char *end = row ? row + strlen(key) - 1 : NULL;
        while (row && row > rows && row[-1] != '\n')
            row--;
        if (row && !file_identity(format(&scratch, "%s/%.*s", site, (int)(end - row), row)))
            wheel = wheel_of_record(arena, directory_of(arena, records.gl_pathv[i]));
    }
    globfree(&records);
    return wheel;
}

void describe_missing_library(struct finding *finding, const char *name,
                              struct framework_home home) {
    struct arena *arena = finding->arena;
    struct wheel damaged = wheel_that_lost(arena, name, home.site);
    const char *copy = unlisted_copy(arena, name, home.site);
    const char *other = copy || damaged.name ? NULL : other_major(arena, name, home.site);
    const char *requirement = framework_requirement(arena, home);
    finding->diagnosis = DIAGNOSIS_MISSING_LIBRARY;
    finding_headline(finding, "%s cannot find %s", home.name ? home.name : "the program", name);
    finding_cause(finding, "%s", name);
    finding_set(finding, "name", value_text(arena, name));
    if (damaged.name) {
        finding_add(finding, "package", value_text(arena, damaged.name), "wheel",
                    "%s %s installed it, and the file is gone", damaged.name, damaged.version);
        finding_fix(finding, "restore the files of %s", damaged.name);
        finding_command(finding, "pip", "pip install --force-reinstall --no-deps %s",
                        shell_quote(arena, format(arena, "%s==%s", damaged.name, damaged.version)));
    } else if (requirement &&
               !(copy && starts_with(copy, format(arena, "%s/nvidia/", home.site)))) {
        finding_fix(finding, "install the CUDA libraries that %s asks for%s", home.name,
                    strchr(requirement, '+') ? ", from the index that it came from" : "");
        finding_command(finding, "pip", "pip install %s", shell_quote(arena, requirement));
    } else if (!copy) {
        finding_fix(finding, "install %s, and put its directory in LD_LIBRARY_PATH", name);
    }
    if (copy) {
        finding_add(finding, "path", value_text(arena, copy), "unused",
                    "%s is not on the loader's path", copy);
        finding_fix(finding, "have the loader find that copy");
        finding_command(finding, "shell",
                        "export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}%s",
                        shell_quote(arena, directory_of(arena, copy)));
    } else if (other) {
        finding_note(finding, "other", "%s is of another major version, and is not compatible",
                     other);
        finding_fix(finding, "install a build of %s that is made for %s",
                    home.name ? home.name : "the program", file_name(other));
    }
}

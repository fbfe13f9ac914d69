#include "cli/enable/environment.h"

#include <glob.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "cli/common/child.h"
#include "cli/common/commands.h"
#include "system/os/file.h"

/* Sets the answer apart from whatever a wrapper of the interpreter, or a .pth file, prints. */
#define MARK "gpushim-answer"

enum {
    PATIENCE_SECONDS = 60,
};

/* A wheel that `pip install --user` put in place is enabled there. */
static const char where_script[] =
    "import sys\n"
    "sys.path[:] = [each for each in sys.path if each]\n"
    "import os, site, sysconfig\n"
    "assert sys.version_info >= (3, 7)\n"
    "user = site.ENABLE_USER_SITE and sys.prefix == sys.base_prefix and site.USER_SITE\n"
    "names = os.listdir(user) if user and os.path.isdir(user) else []\n"
    "is_users = any(name.startswith('gpushim-') for name in names)\n"
    "where = (site.USER_BASE, user) if is_users else (sys.prefix, sysconfig.get_path('platlib'))\n"
    "sys.stdout.flush()\n"
    "answer = ['" MARK "', sys.executable, sys.implementation.cache_tag, *where, '']\n"
    "os.write(1, os.fsencode('\\n'.join(answer)))\n";

static const char watched_script[] =
    "if b'/libgpushim.so' in open('/proc/self/maps', 'rb').read(): print('" MARK "')";

struct question {
    const char *python, *script;
    bool may_restart;
};

static void be_python(void *context) {
    const struct question *question = context;
    static const char unwanted[][24] = {"LD_PRELOAD",    "GPUSHIM_RUN",
                                        "PYTHONPATH",    "PYTHONWARNINGS",
                                        "PYTHONINSPECT", "PYTHONDONTWRITEBYTECODE"};
    for (size_t i = 0; i < COUNT_OF(unwanted); i++)
        unsetenv(unwanted[i]);
    setenv("GPUSHIM_LEVEL", question->may_restart ? "normal" : "off", true);
    execlp(question->python, question->python, "-c", question->script, NULL);
    _exit(127);
}

/* What follows the mark, or NULL. */
static char *ask(struct question question) {
    struct child child = child_run(command_arena, be_python, &question, PATIENCE_SECONDS);
    char *answer = child.timed_out || child.status ? NULL : strstr(child.output.data, MARK "\n");
    return answer ? answer + strlen(MARK "\n") : NULL;
}

static const char *first_match(const char *directory, const char *pattern) {
    glob_t found = {0};
    glob(format(command_arena, "%s/%s", glob_literal(command_arena, directory), pattern), 0, NULL,
         &found);
    const char *path = found.gl_pathc ? copy_string(command_arena, found.gl_pathv[0]) : NULL;
    globfree(&found);
    return path;
}

/* By the path that it was started with, since uv may link the command to its cache. */
static const char *own_python(void) {
    const char *started_as = (const char *)getauxval(AT_EXECFN);
    const char *bin = directory_of(command_arena, started_as ? started_as : "");
    const char *python = first_match(bin, "python3");
    return python && first_match(bin, "../lib*/*/site-packages/gpushim-*.dist-info") ? python
                                                                                     : "python3";
}

struct environment environment_find(const char *command, const char *python) {
    const char *inside = python ? first_match(python, "bin/python") : NULL;
    const char *program = inside ? inside : python ? python : own_python();
    char *answer = ask((struct question){program, where_script, false});
    struct environment found = {0};
    found.python = strsep(&answer, "\n");
    found.cache_tag = strsep(&answer, "\n");
    found.prefix = strsep(&answer, "\n");
    found.site = strsep(&answer, "\n");
    if (!starts_with(found.site, "/"))
        exit(complain("%s: `%s` is neither Python 3.7 or later nor a directory with bin/python%s",
                      command, program, python ? "" : "; name one with --python"));
    found.record = first_match(found.site, "gpushim-*.dist-info/RECORD");
    return found;
}

bool environment_is_watched(const struct environment *environment) {
    return ask((struct question){environment->python, watched_script, true});
}

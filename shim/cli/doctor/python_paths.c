#include "cli/doctor/python_paths.h"

#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/common/child.h"
#include "cli/common/commands.h"
#include "system/os/file.h"

#define MARK "gpushim-paths"

/* Python's own site module finds the directories, with every step that runs code replaced: the
 * import lines of .pth files, sitecustomize and usercustomize. The current directory and PYTHONPATH
 * could shadow the standard library, so they are not searched. */
static const char script[] =
    "import sys\n"
    "sys.path[:] = [each for each in sys.path if each]\n"
    "import os, site\n"
    "def add(directory):\n"
    "    sys.path.append(directory)\n"
    "    for name in sorted(os.listdir(directory)):\n"
    "        path = os.path.join(directory, name)\n"
    "        if name.endswith('.pth') and name[0] != '.' and os.path.isfile(path):\n"
    "            for line in open(path, encoding='utf-8-sig', errors='replace'):\n"
    "                named = os.path.join(directory, line.strip().replace('\\0', ''))\n"
    "                if line.strip() and os.path.isdir(named):\n"
    "                    sys.path.append(os.path.abspath(named))\n"
    "site.addsitedir = lambda directory, *rest, **more: add(directory)\n"
    "site.execsitecustomize = site.execusercustomize = lambda: None\n"
    "site.main()\n"
    "first = [os.path.abspath(each) for each in sys.argv[1].split(':') if each]\n"
    "sys.stdout.write('\\n'.join(['" MARK
    "', sys.executable, *dict.fromkeys(first + sys.path)]))\n";

/* The mark sets the answer apart from whatever a wrapper of the interpreter prints. */
static void print_paths(void *python) {
    const char *first = copy_string(command_arena, getenv("PYTHONPATH"));
    unsetenv("PYTHONPATH");
    unsetenv("PYTHONWARNINGS");
    execlp(python, python, "-B", "-S", "-c", script, first ? first : "", NULL);
    _exit(127);
}

struct python_paths python_paths_of(const char *python, int seconds) {
    struct python_paths paths = {0};
    const char *inside = python ? format(command_arena, "%s/bin/python", python) : NULL;
    const char *program = !python ? "python3" : !access(inside, X_OK) ? inside : python;
    if (python && strchr(program, '/') && access(program, X_OK))
        exit(complain("doctor: --python: `%s`: %s", python, strerror(errno)));
    struct child child = child_run(command_arena, print_paths, (void *)program, seconds);
    char *answer = child.timed_out || child.status ? NULL : strstr(child.output.data, MARK "\n");
    if (!answer && python)
        exit(complain("doctor: --python: `%s` %s", python,
                      child.timed_out ? "did not respond in time"
                                      : "is neither a Python nor a directory with bin/python"));
    strsep(&answer, "\n");
    paths.executable = strsep(&answer, "\n");
    for (const char *directory;
         paths.count < (int)COUNT_OF(paths.directories) && (directory = strsep(&answer, "\n"));)
        if (*directory)
            paths.directories[paths.count++] = directory;
    return paths;
}

const char **python_paths_match(const struct python_paths *paths, const char *pattern) {
    glob_t found = {0};
    for (int i = 0; i < paths->count && !found.gl_pathc; i++)
        glob(format(command_arena, "%s/%s", glob_literal(command_arena, paths->directories[i]),
                    pattern),
             GLOB_BRACE, NULL, &found);
    const char **list = must(arena_array(command_arena, found.gl_pathc + 1, sizeof *list));
    for (size_t i = 0; i < found.gl_pathc; i++)
        list[i] = copy_string(command_arena, found.gl_pathv[i]);
    globfree(&found);
    return list;
}

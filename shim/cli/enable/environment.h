/* The Python environment that `enable` and `disable` act on. */
#pragma once

#include "base/text.h"

struct environment {
    const char *python, *prefix;
    const char *cache_tag; /* in the names of its .pyc files */
    const char *site;      /* the site-packages that gets the files */
    const char *record;    /* pip's list of the wheel's files; NULL if the wheel is not there */
};

/* `python` is an interpreter or an environment's directory. NULL means the environment that holds
 * this command, or else that of python3 on the PATH. A failure ends the command. */
struct environment environment_find(const char *command, const char *python);

/* Starts its Python, and looks whether the library is loaded there. */
bool environment_is_watched(const struct environment *environment);

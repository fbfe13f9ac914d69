/* Finds watched processes, and gets their answers. system/os/status_channel.h explains how. */
#pragma once

#include "base/text.h"

struct asked {
    int pid, watcher;
    const char *answer;  /* JSON lines; NULL if there is none */
    const char *silence; /* why there is none */
    bool is_gone;
};

struct asked_processes {
    size_t count;
    struct asked *all;
};

/* Adds the process, unless it has no watcher. Returns whether it has one. */
bool ask_add(struct asked_processes *processes, int pid);
void ask_add_all_of_user(struct asked_processes *processes);

/* Asks them all at once, and waits for a few seconds at most. */
void ask_all(struct asked_processes *processes);

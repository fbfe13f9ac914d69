/* A graph keeps addresses, not what lies there. So a graph that has run successfully can fault once
 * a tensor has been freed, or host memory that it copies holds something else. */
#pragma once

#include "evidence/fault/suspects.h"
#include "report/finding.h"

/* Adds a row and a fix if a suspect graph has finished before, and copies from pinned memory. */
void add_reread_host_memory(struct finding *finding, const struct suspects *suspects);

/* A tensor whose address a suspect's graph holds, and that was freed before the graph's launch.
 * One that holds `fit`'s pointer is preferred. NULL if there is none. */
const struct tensor_life *freed_graph_input(const struct touched *touched,
                                            const struct suspects *suspects,
                                            struct pointer_fit fit);

/* `is_touched` if the fault was in that very tensor; else it only may have fed it a bad index. */
void add_freed_graph_input(struct finding *finding, const struct tensor_life *life,
                           bool is_touched);

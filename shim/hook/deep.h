/* GPUSHIM_DEEP=1: CUPTI's callbacks stand in for the wrappers that a static runtime never calls. */
#pragma once

/* Inside the guard, once the driver has started. */
void deep_start(void);

/* A profiler wants CUPTI's one subscriber slot. */
void deep_make_way(void);

/* A sandbox often has a network namespace of its own, where `run`'s socket cannot be seen. So `run`
 * listens there too, for as long as a process of the job is in it. */
#pragma once

#include "cli/common/descendants.h"
#include "cli/run/inbox.h"

/* False if a process that uses CUDA is in one that `run` may not enter. */
bool namespaces_follow(struct inbox *inbox, struct descendants job);

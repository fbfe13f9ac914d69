/* The files through which `gpushim run` and the shim talk, in the folder that GPUSHIM_RUN names. */
#pragma once

#include "base/text.h"

#define RUN_LOG "findings.jsonl"
/* While this exists, findings are left to the summary. */
#define RUN_QUIET "quiet"
/* Followed by the command's pid. Holds the name that it had when the shim was last loaded in it,
 * and then RUN_EXITED if the shim saw it exit. */
#define RUN_WATCH "watch-"
#define RUN_EXITED "\n"

/* One folder for each running or crashed CUDA tool. It keeps an input under its argument's index.
 */
#define RUN_TOOL "tool-"
#define TOOL_COMMAND "command" /* its path, its folder and its arguments, each ending in a NUL */
#define TOOL_FACTS "facts"     /* lines of "key: value" */

/* The file that the tool's argument `index` may name, and whether the tool writes it. */
const char *tool_argument_file(char *const *arguments, int index, bool *is_output);

/* Copies a regular file to a new one. */
bool tool_keep_file(const char *from, const char *to);

/* Removes a folder and the files in it. */
void run_folder_remove(const char *path);

/* Reading whole files without keeping a descriptor open. */
#pragma once

#include "image/bytes.h"

/* Changes when the file is replaced or rewritten. 0 if it cannot be found. */
uint64_t file_identity(const char *path);

/* Maps a regular file. False, with errno set, if that fails. An empty file gives empty bytes. */
bool file_map(const char *path, struct bytes *file);
void file_unmap(struct bytes file);

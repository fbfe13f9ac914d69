/* Reading compressed files and archives, through libarchive. */
#pragma once

#include <archive.h>
#include <archive_entry.h>

#include "base/bytes.h"

/* A file that is not an archive has one member: itself, uncompressed. Errors come from unpack_next;
 * free it with archive_read_free. A zip file is known by its end, so the last one cannot read that.
 */
struct archive *unpack_open(int descriptor);
struct archive *unpack_open_bytes(struct bytes bytes);
struct archive *unpack_open_member(struct archive *outer);

/* NULL at the end, and after an error, which sets `has_failed`. */
struct archive_entry *unpack_next(struct archive *archive, bool *has_failed);

/* After unpack_next: is that member the file itself? */
bool unpack_is_single_file(struct archive *archive);

/* Whether it is an archive or compressed, even if damaged. Frees it. */
bool unpack_is_package(struct archive *archive);

/* "OUTER!MEMBER", or just `outer` for a single file. The caller frees it. */
char *unpack_member_name(struct archive *archive, struct archive_entry *entry, const char *outer);

const char *unpack_error(struct archive *archive);

/* A nameless file in TMPDIR, or -1. */
int unpack_temporary_file(void);
#define UNPACK_NO_ROOM "cannot be unpacked: set TMPDIR to a writable directory with room"

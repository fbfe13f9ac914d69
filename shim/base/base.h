/* Small things that every layer uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))
/* For what runs, or is read, on every launch. These are linked together, since between two launches
 * a framework pushes each of their pages and cache lines out. */
#define HOT __attribute__((hot))
#define HOT_DATA __attribute__((section("hot_data")))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))
#define EXPORT __attribute__((visibility("default")))
#define HIDDEN __attribute__((visibility("hidden")))

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

/* One integer or pointer argument, as the calling convention passes it. */
typedef uintptr_t word;

static inline uint64_t hash_word(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15U;
    return hash ^ (hash >> 32);
}

static inline uint64_t hash_bytes(uint64_t hash, const void *data, size_t size) {
    const unsigned char *bytes = data;
    uint64_t chunk;
    hash = hash_word(hash, size);
    for (; size >= sizeof chunk; size -= sizeof chunk, bytes += sizeof chunk) {
        memcpy(&chunk, bytes, sizeof chunk);
        hash = hash_word(hash, chunk);
    }
    while (size--)
        hash = hash_word(hash, *bytes++);
    return hash;
}

/* The string helpers take NULL for "unknown", which matches nothing. */

static inline uint64_t hash_string(uint64_t hash, const char *string) {
    return string ? hash_bytes(hash, string, strlen(string)) : hash;
}

static inline bool equals(const char *string, const char *other) {
    return string && other && strcmp(string, other) == 0;
}

static inline bool starts_with(const char *string, const char *prefix) {
    return string && strncmp(string, prefix, strlen(prefix)) == 0;
}

static inline bool ends_with(const char *string, const char *suffix) {
    size_t length = string ? strlen(string) : 0;
    return length >= strlen(suffix) && string && equals(string + length - strlen(suffix), suffix);
}

static inline bool contains(const char *string, const char *part) {
    return string && strstr(string, part);
}

static inline const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

static inline const char *file_name(const char *path) {
    const char *slash = path ? strrchr(path, '/') : NULL;
    return slash ? slash + 1 : path;
}

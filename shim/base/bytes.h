/* Bounds-checked reading of little-endian data. What lies out of range reads as zero or empty. */
#pragma once

#include "base/base.h"

struct bytes {
    const uint8_t *data;
    size_t size;
};

static inline bool bytes_hold(struct bytes bytes, uint64_t offset, uint64_t size) {
    return offset <= bytes.size && size <= bytes.size - offset;
}

static inline struct bytes bytes_slice(struct bytes bytes, uint64_t offset, uint64_t size) {
    if (!size || !bytes_hold(bytes, offset, size))
        return (struct bytes){0};
    return (struct bytes){bytes.data + offset, size};
}

static inline struct bytes bytes_from(struct bytes bytes, uint64_t offset) {
    return bytes_slice(bytes, offset, bytes.size - offset);
}

static inline uint64_t bytes_number(struct bytes bytes, uint64_t offset, size_t width) {
    uint64_t value = 0;
    if (bytes.data && bytes_hold(bytes, offset, width))
        memcpy(&value, bytes.data + offset, width);
    return value;
}

static inline uint8_t u8_at(struct bytes bytes, uint64_t offset) {
    return (uint8_t)bytes_number(bytes, offset, 1);
}

static inline uint16_t u16_at(struct bytes bytes, uint64_t offset) {
    return (uint16_t)bytes_number(bytes, offset, 2);
}

static inline uint32_t u32_at(struct bytes bytes, uint64_t offset) {
    return (uint32_t)bytes_number(bytes, offset, 4);
}

static inline uint64_t u64_at(struct bytes bytes, uint64_t offset) {
    return bytes_number(bytes, offset, 8);
}

static inline bool bytes_equal(struct bytes left, struct bytes right) {
    return left.size == right.size && (!left.size || !memcmp(left.data, right.data, left.size));
}

static inline bool bytes_start_with(struct bytes bytes, const char *prefix) {
    size_t length = strlen(prefix);
    return bytes.data && bytes.size >= length && memcmp(bytes.data, prefix, length) == 0;
}

/* The string at `offset`, or "" unless it ends within the bytes and within 64 KiB. */
static inline const char *string_at(struct bytes bytes, uint64_t offset) {
    struct bytes rest = bytes_from(bytes, offset);
    bool ends = rest.data && memchr(rest.data, 0, MIN(rest.size, 64 * KIB));
    return ends ? (const char *)rest.data : "";
}

static inline uint64_t saturating_add(uint64_t left, uint64_t right) {
    return left > UINT64_MAX - right ? UINT64_MAX : left + right;
}

#include "record/places/sites.h"

#include "base/cache.h"
#include "base/ring.h"
#include "system/loader/loader.h"
#include "system/loader/vendors.h"

/* A site is a native stack, or with this bit a pair of one and a place in Python. */
#define IS_PAIR (~RING_ID_MASK)

enum {
    NATIVE_WORDS = 512 * 1024,
    MOST_PAIRS = 128 * 1024,
};

/* Each stack is its depth, as an offset, and then its frames. The last may pass the ring's end. */
static struct location natives[NATIVE_WORDS + SITE_DEPTH];

static struct pair { uint32_t native, python_place; } pairs[MOST_PAIRS];

static struct ring native_ring, pair_ring;
static _Atomic uint64_t natives_by_hash[NATIVE_WORDS / 8], pairs_by_hash[MOST_PAIRS];

static uint32_t fresh_native(uint32_t id) {
    return ring_is_fresh(&native_ring, id, NATIVE_WORDS) ? id : 0;
}

/* After a dlclose an address may mean something else, so each stack is located again. Most turn out
 * to be known. Two threads may both add one stack; that only wastes an entry. */
static NOINLINE uint32_t add_native(const uintptr_t *addresses, int count) {
    struct location site[1 + SITE_DEPTH] = {{.offset = (uint8_t)count}};
    size_t size = (size_t)(1 + count) * sizeof *site;
    for (int i = 0; i < count; i++)
        site[1 + i] = objects_locate(addresses[i]);
    uint64_t hash = hash_bytes(UINT64_MAX, site, size);
    uint32_t id = fresh_native(cache_find(CACHE_OF(natives_by_hash), hash));
    if (!id) {
        id = ring_take(&native_ring, 1 + (uint32_t)count, NATIVE_WORDS);
        memcpy(&natives[id % NATIVE_WORDS], site, size);
        cache_set(CACHE_OF(natives_by_hash), hash, id);
    }
    return id;
}

uint32_t sites_intern(const uintptr_t *addresses, int count) {
    count = MIN(count, SITE_DEPTH);
    uint64_t hash = hash_bytes(loader_unloads(), addresses, (size_t)count * sizeof *addresses);
    uint32_t id = fresh_native(cache_find(CACHE_OF(natives_by_hash), hash));
    if (!id)
        cache_set(CACHE_OF(natives_by_hash), hash, id = add_native(addresses, count));
    return id;
}

uint32_t sites_of_known(const struct known_stack *stack) {
    uintptr_t addresses[SITE_DEPTH];
    uint32_t site = fresh_native(stack->tag);
    if (LIKELY(site))
        return site;
    site = sites_intern(addresses, known_stack_addresses(stack, addresses, SITE_DEPTH));
    ((struct known_stack *)stack)->tag = site;
    return site;
}

uint32_t sites_with_python(uint32_t native, uint32_t python_place) {
    if (!python_place)
        return native;
    uint64_t hash = hash_word(hash_word(1, native), python_place);
    uint32_t id = cache_find(CACHE_OF(pairs_by_hash), hash);
    if (!ring_is_fresh(&pair_ring, id, MOST_PAIRS)) {
        id = ring_take(&pair_ring, 1, MOST_PAIRS);
        pairs[id % MOST_PAIRS] = (struct pair){native, python_place};
        cache_set(CACHE_OF(pairs_by_hash), hash, id);
    }
    return id | IS_PAIR;
}

static struct pair parts_of(uint32_t site) {
    if (!(site & IS_PAIR))
        return (struct pair){site, 0};
    return ring_holds(&pair_ring, site, MOST_PAIRS) ? pairs[site % MOST_PAIRS] : (struct pair){0};
}

int sites_get(uint32_t site, const struct location **locations) {
    uint32_t id = parts_of(site).native;
    *locations = &natives[id % NATIVE_WORDS + 1];
    return ring_holds(&native_ring, id, NATIVE_WORDS) ? (int)natives[id % NATIVE_WORDS].offset : 0;
}

uint32_t sites_python_place(uint32_t site) {
    return parts_of(site).python_place;
}

const struct object *site_calling_object(uint32_t site) {
    const struct location *locations;
    for (int i = 0, depth = sites_get(site, &locations); i < depth; i++) {
        const struct object *object = objects_get(locations[i]);
        if (!object || !is_cuda_library(object->path))
            return object;
    }
    return NULL;
}

const char *site_caller(uint32_t site) {
    const struct object *object = site_calling_object(site);
    return object ? object->path : NULL;
}

bool site_is_vendors(uint32_t site) {
    return is_vendor_library(site_caller(site));
}

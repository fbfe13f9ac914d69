#include "evidence/memory/memory.h"

#include <inttypes.h>

#include "api/arguments.h"
#include "base/index.h"
#include "evidence/inquiry/gpu.h"
#include "evidence/memory/pointer.h"
#include "evidence/places/python_lines.h"
#include "evidence/tensors/tensor_rows.h"
#include "record/resources/blocks.h"
#include "system/os/process.h"

enum {
    /* Stacks that differ only far out often share their innermost place. */
    MOST_DESCRIBED_SITES = 24,
    MOST_SHOWN_PROCESSES = 4,
};

struct memory_request memory_request(const struct call *call) {
    const CUmemAllocationProp *asked = STRUCT_ARGUMENT(call, CUmemAllocationProp);
    bool is_on_host = call_is(call, CALL_HOST_MEMORY) ||
                      (asked && asked->location.type > CU_MEM_LOCATION_TYPE_DEVICE);
    struct memory_request request = {.kind = is_on_host ? MEMORY_OF_HOST
                                             : call_is(call, CALL_MANAGED_MEMORY)
                                                 ? MEMORY_MANAGED
                                                 : MEMORY_OF_DEVICE,
                                     .is_allocation = call_is(call, CALL_ALLOCATES)};
    if (!request.is_allocation || !(request.has_size = call_has(call, ARG_SIZE)))
        return request;
    request.bytes = request.width = call_word(call, ARG_SIZE);
    request.earlier_pieces = asked ? blocks_bytes_to_map : 0;
    request.rows = call_word(call, ARG_HEIGHT);
    if (call_has(call, ARG_HEIGHT) &&
        __builtin_mul_overflow(request.width, request.rows, &request.bytes))
        request.bytes = UINT64_MAX;
    return request;
}

bool device_memory_free(const struct inquiry *inquiry, uint64_t *free_bytes,
                        uint64_t *total_bytes) {
    int device = inquiry->cuda_works ? driver_current_device() : NO_DEVICE;
    /* The driver may write to these even as it fails. */
    uint64_t answers[2];
    if (!inquiry->gpu || inquiry->gpu->ordinal != device ||
        DRIVER_ASK(cuMemGetInfo_v2, &answers[0], &answers[1]))
        return false;
    *free_bytes = answers[0];
    *total_bytes = answers[1];
    return true;
}

#define MOST_SITES 16384

struct tally {
    int device; /* NO_DEVICE counts the host's pinned memory */
    uint64_t bytes, blocks;
    int site_count;
    struct {
        uint64_t bytes, blocks;
        struct origin origin;
    } sites[MOST_SITES]; /* the first is for all that there is no room for */
    _Atomic uint64_t by_site[2 * MOST_SITES];
};

static void count(struct tally *tally, int device, uint64_t size, struct origin created) {
    if (device != tally->device)
        return;
    uint64_t key = hash_word(1, created.site);
    uint32_t at = index_find(INDEX_OF(tally->by_site), key);
    if (!at && tally->site_count + 1 < MOST_SITES) {
        index_set(INDEX_OF(tally->by_site), key, at = (uint32_t)++tally->site_count);
        tally->sites[at].origin = created;
    }
    tally->bytes += size;
    tally->blocks++;
    tally->sites[at].bytes += size;
    tally->sites[at].blocks++;
}

/* A mapping keeps its memory alive after the handle is released. Until then, the handle counts. */
static bool is_counted_elsewhere(const struct block *block) {
    struct handle physical;
    if (block->kind == BLOCK_GRAPH)
        return true;
    return block->kind == BLOCK_MAPPED &&
           (!block->physical ||
            (handles_find(HANDLE_PHYSICAL_MEMORY, block->physical, NULL, &physical) &&
             physical.serial < block->serial));
}

static void count_block(const struct block *block, void *tally) {
    if (!is_counted_elsewhere(block))
        count(tally, block->kind == BLOCK_PINNED ? NO_DEVICE : block->device, block->size,
              block->created);
}

static void count_physical_memory(const struct handle *handle, void *tally) {
    if (handle->kind == HANDLE_PHYSICAL_MEMORY)
        count(tally, handle->flags & HANDLE_ON_HOST ? NO_DEVICE : handle->device, handle->size,
              handle->created);
}

static bool is_same_place(const struct place *one, const struct place *other) {
    if (one->python.file || other->python.file)
        return one->python.file == other->python.file && one->python.line == other->python.line;
    return one->frame.object == other->frame.object && one->frame.offset == other->frame.offset &&
           one->caller.offset == other->caller.offset;
}

static const char *cache_of(struct origin origin) {
    return cache_holding(&(struct block){.created = origin});
}

static void find_shares(struct arena *arena, const struct tally *tally,
                        struct memory_state *state) {
    int largest = 0;
    state->uncached = tally->bytes;
    for (int site = 1; site <= tally->site_count; site++) {
        const char *owner = cache_of(tally->sites[site].origin);
        struct cache_share *share = state->caches;
        if (!owner) {
            largest =
                !largest || tally->sites[site].bytes > tally->sites[largest].bytes ? site : largest;
            continue;
        }
        while (share->owner && share->owner != owner)
            share++;
        *share = (struct cache_share){owner, share->bytes + tally->sites[site].bytes};
        state->uncached -= tally->sites[site].bytes;
    }
    if (largest)
        state->largest_uncached =
            (struct holder){place_of(arena, tally->sites[largest].origin),
                            tally->sites[largest].bytes, tally->sites[largest].blocks};
}

const struct cache_share *largest_cache(const struct memory_state *state, const char *except) {
    const struct cache_share *largest = NULL;
    for (const struct cache_share *share = state->caches;
         share < state->caches + COUNT_OF(state->caches); share++)
        if (share->owner && !equals(share->owner, except) &&
            (!largest || share->bytes > largest->bytes))
            largest = share;
    return largest;
}

void memory_find_holders(struct arena *arena, int device, struct memory_state *state) {
    struct tally tally = {.device = device};
    struct holder holders[MOST_DESCRIBED_SITES + 1] = {0};
    int found = 0;
    blocks_visit(count_block, &tally);
    handles_visit(count_physical_memory, &tally);
    state->device = device;
    find_shares(arena, &tally, state);
    for (int round = 0; round < MOST_DESCRIBED_SITES; round++) {
        int largest = 0;
        for (int site = 1; site <= tally.site_count; site++)
            largest = tally.sites[site].bytes > tally.sites[largest].bytes ? site : largest;
        if (!tally.sites[largest].bytes)
            break;
        struct place place = place_of(arena, tally.sites[largest].origin);
        int at = 0;
        while (at < found && !is_same_place(&holders[at].place, &place))
            at++;
        found = MAX(found, at + 1);
        struct holder holder = {place, holders[at].bytes + tally.sites[largest].bytes,
                                holders[at].blocks + tally.sites[largest].blocks};
        for (; at > 0 && holders[at - 1].bytes < holder.bytes; at--)
            holders[at] = holders[at - 1];
        holders[at] = holder;
        tally.sites[largest].bytes = 0;
    }
    state->held = tally.bytes;
    state->blocks = tally.blocks;
    state->holder_count = MIN(found, (int)COUNT_OF(state->holders));
    memcpy(state->holders, holders, sizeof state->holders);
}

static uint64_t idle_in(CUmemoryPool pool) {
    cuuint64_t reserved = 0;
    cuuint64_t used = 0;
    (void)DRIVER_ASK(cuMemPoolGetAttribute, pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &reserved);
    (void)DRIVER_ASK(cuMemPoolGetAttribute, pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &used);
    return reserved - MIN(used, reserved);
}

struct pools {
    int device, count;
    CUmemoryPool handles[64];
};

static void list_pool(const struct handle *handle, void *context) {
    struct pools *pools = context;
    if (handle->kind == HANDLE_POOL && handle->device == pools->device &&
        pools->count < (int)COUNT_OF(pools->handles))
        pools->handles[pools->count++] = (CUmemoryPool)handle->value;
}

static uint64_t idle_in_pools(int device) {
    struct pools pools = {.device = device};
    cuuint64_t idle = 0;
    (void)DRIVER_ASK(cuDeviceGetGraphMemAttribute, device, CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT,
                     &idle);
    if (!blocks_come_from_pools)
        return idle;
    pools.count = !DRIVER_ASK(cuDeviceGetDefaultMemPool, pools.handles, device);
    handles_visit(list_pool, &pools);
    for (int i = 0; i < pools.count; i++)
        idle += idle_in(pools.handles[i]);
    return idle;
}

/* In a container NVML gives the host's pids. This process is then the smallest that holds as much
 * as was counted here, unless that leaves a doubt, which goes in favour of blaming nobody else. */
static void tell_self_from_others(struct memory_state *state) {
    struct gpu_usage *usage = &state->usage;
    uint64_t counted = state->held + state->idle_in_pools;
    int self = 0;
    for (int i = 0; i < usage->user_count; i++) {
        state->others += usage->users[i].bytes;
        self = usage->users[i].bytes >= counted ? i : self;
    }
    if (!usage->includes_self || !usage->user_count)
        return;
    state->others -= usage->users[self].bytes;
    if (usage->user_count == 1) {
        usage->own = usage->users[0].bytes;
        usage->user_count = 0;
    }
}

void memory_state(const struct inquiry *inquiry, struct memory_state *state) {
    const struct gpu *gpu = inquiry->gpu;
    bool is_on_host = memory_request(inquiry->call).kind == MEMORY_OF_HOST;
    *state = (struct memory_state){.total = gpu ? gpu->memory : 0};
    state->is_known = device_memory_free(inquiry, &state->free, &state->total);
    if (is_on_host || gpu)
        memory_find_holders(inquiry->arena, is_on_host ? NO_DEVICE : gpu->ordinal, state);
    if (is_on_host || !gpu || inquiry->code != CUDA_ERROR_OUT_OF_MEMORY)
        return;
    state->idle_in_pools = state->is_known ? idle_in_pools(gpu->ordinal) : 0;
    if (!inquiry->is_held)
        nvml_usage(inquiry->arena, gpu->pci, state->is_known, &state->usage);
    /* Under MIG, NVML's figures are those of the whole GPU, not of this instance. */
    if (state->usage.total > state->total + state->total / 4)
        state->usage = (struct gpu_usage){0};
    tell_self_from_others(state);
    if (!state->is_known && state->usage.known) {
        state->is_known = true;
        state->free = state->usage.free;
    }
}

struct value *add_memory(struct finding *finding, const struct inquiry *inquiry,
                         const struct memory_state *state) {
    static const char kinds[][8] = {"device", "host", "managed"};
    struct arena *arena = finding->arena;
    struct memory_request request = memory_request(inquiry->call);
    struct value *memory = finding_set(finding, "memory", value_object(arena));
    uint64_t total = request.kind == MEMORY_OF_HOST ? process_host_memory() : state->total;
    value_set_text(memory, "kind", kinds[request.kind]);
    if (request.has_size)
        value_set_unsigned(memory, "asked", request.bytes);
    if (request.rows)
        finding_note(finding, "asked", "%" PRIu64 " rows of %" PRIu64 " bytes", request.rows,
                     request.width);
    else if (request.earlier_pieces)
        finding_note(
            finding, "asked", "%s more, after %s of this request had been allocated in pieces",
            format_bytes(arena, request.bytes), format_bytes(arena, request.earlier_pieces));
    else if (request.bytes)
        finding_note(finding, "asked", "%s (%" PRIu64 " bytes, 0x%" PRIx64 ")",
                     format_bytes(arena, request.bytes), request.bytes, request.bytes);
    if (request.kind == MEMORY_OF_HOST)
        finding_note(finding, "host", "%s in all", format_bytes(arena, total));
    else
        show_gpu(finding, inquiry->gpu);
    if (request.kind != MEMORY_OF_HOST && state->is_known) {
        finding_note(finding, "memory", "%s free of %s", format_bytes(arena, state->free),
                     format_bytes(arena, total));
        value_set_unsigned(memory, "free", state->free);
    }
    value_set_unsigned(memory, "total", total);
    value_set_unsigned(memory, "held", state->held + state->idle_in_pools);
    if (state->usage.own)
        value_set_unsigned(memory, "in_process", state->usage.own);
    return memory;
}

const char *holder_text(struct finding *finding, const struct place *place, bool is_cached) {
    struct arena *arena = finding->arena;
    const struct python_frame *python = &place->python;
    if (python->file && is_cached)
        return python_line_and_source(arena, python);
    return format(arena, "%s%s%s", allocation_text(finding, *place),
                  place->frame.file && !python->file ? " in " : "",
                  place->frame.file && !python->file ? frame_object(arena, &place->frame) : "");
}

static void add_largest_holders(struct finding *finding, const struct memory_state *state,
                                bool is_shown) {
    struct arena *arena = finding->arena;
    struct value *list = finding_list(finding, "holders");
    const struct cache_share *cache = largest_cache(state, NULL);
    bool is_cached = cache && cache->bytes > state->held / 10 * 9;
    if (is_shown && is_cached)
        finding_note(finding, "held",
                     "%s reserved by %s's cache, not all of it in use; it grew at:",
                     format_bytes(arena, cache->bytes), cache->owner);
    else if (is_shown && state->blocks)
        finding_note(finding, "held", "%s in %" PRIu64 " block%s of this process, most of it by:",
                     format_bytes(arena, state->held), state->blocks, plural(state->blocks));
    for (const struct holder *holder = state->holders;
         holder < state->holders + state->holder_count; holder++) {
        struct value *item = value_object(arena);
        value_set_unsigned(item, "bytes", holder->bytes);
        value_set_unsigned(item, "blocks", holder->blocks);
        value_set(item, "allocated", place_value(arena, holder->place));
        if (is_shown && (!is_cached || holder->bytes > state->uncached))
            finding_add_item(finding, list, item, "held", "%s  %s",
                             format_bytes(arena, holder->bytes),
                             holder_text(finding, &holder->place, is_cached));
        else
            value_append(list, item);
    }
}

static void add_shares(struct finding *finding, const struct memory_state *state, bool is_shown) {
    struct arena *arena = finding->arena;
    struct value *list = finding_list(finding, "caches");
    for (size_t i = 0; i < COUNT_OF(state->caches) && state->caches[i].owner; i++) {
        const struct cache_share *share = &state->caches[i];
        struct value *item = value_append(list, value_object(arena));
        value_set_text(item, "owner", share->owner);
        value_set_unsigned(item, "bytes", share->bytes);
        if (is_shown)
            finding_note(finding, i ? "" : "shares", "%10s  reserved by %s's cache",
                         format_bytes(arena, share->bytes), share->owner);
    }
    if (is_shown && state->largest_uncached.bytes > state->held / 50)
        finding_note(finding, "", "%10s  outside any cache, the most by %s",
                     format_bytes(arena, state->uncached),
                     holder_text(finding, &state->largest_uncached.place, false));
}

void add_holders(struct finding *finding, const struct memory_state *state) {
    struct census census = census_take(finding->arena, state->device);
    census_end(&census);
    if (census.bytes < state->held / 20)
        census = (struct census){0};
    add_holders_of_tensors(finding, state, &census);
}

void add_holders_of_tensors(struct finding *finding, const struct memory_state *state,
                            const struct census *census) {
    struct arena *arena = finding->arena;
    const struct cache_share *cache = largest_cache(state, NULL);
    bool has_one_owner = !cache || (cache->bytes > state->held / 10 * 9 &&
                                    (!census->bytes || equals(cache->owner, "PyTorch")));
    add_shares(finding, state, !has_one_owner);
    if (census->bytes)
        add_tensors_in_use(finding, census);
    add_largest_holders(finding, state, has_one_owner && !census->bytes);
    if (state->idle_in_pools > ALLOCATION_SLACK)
        finding_note(finding, "pools",
                     "%s more is kept by this process for stream-ordered allocations and graphs",
                     format_bytes(arena, state->idle_in_pools));
    uint64_t counted = state->held + state->idle_in_pools;
    if (state->usage.own > counted + 2 * GIB)
        finding_note(
            finding, "unseen",
            "%s more is this process's, by NVML: its contexts, code, arrays and kernels' stacks",
            format_bytes(arena, state->usage.own - counted));
    add_other_processes(finding, &state->usage);
}

void add_other_processes(struct finding *finding, const struct gpu_usage *usage) {
    struct value *list = finding_list(finding, "processes");
    for (int i = 0; i < usage->user_count; i++) {
        const struct gpu_user *user = &usage->users[i];
        struct value *item = value_object(finding->arena);
        value_set_int(item, "pid", user->pid);
        value_set_text(item, "name", user->name);
        value_set_unsigned(item, "bytes", user->bytes);
        if (i >= MOST_SHOWN_PROCESSES)
            value_append(list, item);
        else
            finding_add_item(finding, list, item, "others", "%s in process %d%s%s%s",
                             user->bytes ? format_bytes(finding->arena, user->bytes) : "some",
                             user->pid, *user->name ? " (" : "", user->name,
                             *user->name ? ")" : "");
    }
    if (usage->user_count > MOST_SHOWN_PROCESSES)
        finding_note(finding, "", "and %d more", usage->user_count - MOST_SHOWN_PROCESSES);
    if (usage->user_count && usage->includes_self)
        finding_note(finding, "",
                     "these are the host's process ids, and one of them is this process");
}

void set_shortage(struct finding *finding, const char *kind) {
    finding_set(finding, "shortage", value_text(finding->arena, kind));
}

// Compressed rows on the device, each sorted by column.
#pragma once
#include "ell.cuh"

// An array that is null stands for that of an identity matrix.
template <typename Value>
struct DeviceRows {
    i64 *offsets;
    u32 *columns;
    Value *values;

    METHOD i64 start(i64 row) const { return offsets ? offsets[row] : row; }

    METHOD i64 col(i64 at) const { return columns ? columns[at] : at; }

    METHOD Value value(i64 at) const { return values ? values[at] : Value(T(1)); }
};

// The first index from `low` on at which `is_past` holds, or `high`. It holds for all later ones too.
template <typename Index, typename Test>
INLINE Index first_past(Index low, Index high, Test is_past) {
    while (low < high) {
        Index middle = low + (high - low) / 2;
        if (is_past(middle)) high = middle;
        else low = middle + 1;
    }
    return low;
}

// The first lane whose `end` is above `index`, or else the last. The whole warp must ask.
INLINE int first_lane_above(u32 end, u32 index) {
    int lane = 0;
    UNROLL for (int step = 16; step > 0; step /= 2) {
        lane += __shfl_sync(ALL_LANES, end, lane + step - 1) <= index ? step : 0;
    }
    return lane;
}

// Calls visit(at, row, col, value) for this warp's entries of `ell`, where `at` is an entry's place in
// the compressed rows that have these offsets. Adjacent lanes get adjacent places, since scattered
// stores cost several times what scattered loads do. A block has at most 8 warps. Warps beyond the
// matrix's own share its slices, so that fewer are open at a time and they stay in L1.
template <typename Visit>
INLINE void for_each_numbered(const Ell &ell, const i64 *offsets, Visit visit) {
    // For each step of a slice: the rows that have it, and the place of its first entry.
    __shared__ Pack<u32, 2> all_steps[8][CHUNK];
    u32 sharers = thread_count() / 32 / ell.warps(), share = warp_index() % sharers;
    i64 warp = warp_index() / sharers;
    if (warp >= ell.warps()) return;
    if (warp < ell.chunks) {
        Walk<true> chunk(ell, warp);
        for (u32 i = 32 * share + lane_index(); i < chunk.count; i += 32 * sharers) {
            visit(offsets[chunk.row] + chunk.skipped + i, chunk.row, chunk.col(i), chunk.values[i]);
        }
        return;
    }
    Walk<false> slice(ell, warp - ell.chunks);
    Pack<u32, 2> *steps = all_steps[threadIdx.x / 32];
    u32 count = 0, end = warp_running_sum(slice.length);
    for (u32 step = 0; step < slice.steps; step++) {
        u32 rows = __ballot_sync(ALL_LANES, slice.has(step));
        if (lane_index() == 0) steps[step] = {{rows, count}};
        count += __popc(rows);
    }
    __syncwarp();
    for (u32 first = 32 * share; first < count; first += 32 * sharers) {
        u32 index = first + lane_index(), owner = first_lane_above(end, index);
        u32 step = index - __shfl_sync(ALL_LANES, end - slice.length, owner), row = slice.row - lane_index() + owner;
        if (index >= count) break;
        Pack<u32, 2> found = steps[step];
        u32 place = found.at[1] + __popc(found.at[0] & ((1u << owner) - 1));
        visit(offsets[row] + step, row, slice.col(place), __ldg(slice.values + place));
    }
}

// Keeps the first of the entries that are reported. The record starts as 0, which means none.
INLINE void report_entry(u64 *record, i64 at) { atomicMax(record, ~(u64)at); }

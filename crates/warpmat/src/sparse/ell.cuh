// A sliced ELLPACK matrix as kernels see it; storage.rs describes the arrays.
//
// A kernel that walks it has a warp for each chunk of a long row, and one for each slice.
// In a slice a lane is a row, and a vote tells it where its next entry lies.
#pragma once
#include "strided.cuh"

constexpr u32 LONG = 255, NO_ENTRY = ~0u;

struct LongRow {
    i64 start, first_chunk;
    u32 row, length;
};

struct Ell {
    u8 *lengths;
    i64 *slice_starts;
    u32 *slice_bases;
    Offset *offsets;
    T *values;
    LongRow *long_rows;
    u32 *long_columns;
    T *long_values;
    u32 *chunk_owners;
    i64 rows, chunks;
    // Whether `long_columns` holds u16, which it does only if the offsets are u16 too.
    u64 has_narrow_long_rows;

    METHOD i64 warps() const { return chunks + ceil_div(rows, 32); }
};

// Where a row is filled in no order, an entry's column and value lie together, and take one store.
struct alignas(2 * sizeof(T)) Entry {
    u32 col;
    T value;
};

// The compressed rows that a matrix is arranged from: sorted `columns` and `values`, or else `entries`.
struct Unarranged {
    const i64 *offsets;
    const u32 *columns;
    const T *values;
    const Entry *entries;

    METHOD Entry at(i64 index, bool is_sorted) const {
        return is_sorted ? Entry{columns[index], values[index]} : entries[index];
    }
};

INLINE int lane_index() { return threadIdx.x % 32; }

INLINE i64 warp_index() { return thread_index() / 32; }

// The sum of the values of this lane and all before it.
template <typename Number>
INLINE Number warp_running_sum(Number value) {
    UNROLL for (int step = 1; step < 32; step *= 2) {
        Number before = __shfl_up_sync(ALL_LANES, value, step);
        if (lane_index() >= step) value += before;
    }
    return value;
}

// Adds all the lanes' values to a total in global memory.
INLINE void add_up(u64 *total, i64 own) {
    own = warp_running_sum(own);
    if (lane_index() == 31 && own != 0) atomicAdd(total, (u64)own);
}

// Hands out consecutive places to the lanes that ask. The whole warp must call `take`.
struct Places {
    u32 taken = 0;

    METHOD u32 take(bool wants) {
        u32 votes = __ballot_sync(ALL_LANES, wants), place = taken + __popc(votes & ((1u << lane_index()) - 1));
        taken += __popc(votes);
        return place;
    }
};

// A warp's entries, 32 at a step: a slice's rows side by side, or a chunk along its row.
template <bool IS_CHUNK>
struct Walk;

template <>
struct Walk<false> {
    i64 row;
    u32 length, steps, base;
    bool is_own_row;
    const Offset *offsets;
    const T *values;
    Places places;

    METHOD Walk(const Ell &ell, i64 slice) : row(slice * 32 + lane_index()), base(ell.slice_bases[slice]) {
        offsets = ell.offsets + ell.slice_starts[slice];
        values = ell.values + ell.slice_starts[slice];
        length = row < ell.rows ? ell.lengths[row] : LONG;
        is_own_row = length != LONG;
        if (!is_own_row) length = 0;
        steps = warp_max(length);
    }

    METHOD bool has(u32 step) const { return step < length; }

    // Steps must be asked for in order, by the whole warp.
    METHOD u32 place(u32 step) { return places.take(has(step)); }

    METHOD u32 col(u32 place) const { return base + __ldg(offsets + place); }
};

template <>
struct Walk<true> {
    LongRow owner;
    i64 row;
    u32 skipped, count, steps;
    bool is_narrow;
    const u32 *columns;
    const u16 *narrow_columns;
    const T *values;

    METHOD Walk(const Ell &ell, i64 chunk) : owner(ell.long_rows[ell.chunk_owners[chunk]]), row(owner.row) {
        skipped = (chunk - owner.first_chunk) * CHUNK;
        count = min(CHUNK, owner.length - skipped);
        steps = ceil_div(count, 32);
        is_narrow = sizeof(Offset) == 2 && ell.has_narrow_long_rows;
        columns = ell.long_columns + owner.start + skipped;
        narrow_columns = reinterpret_cast<u16 *>(ell.long_columns) + owner.start + skipped;
        values = ell.long_values + owner.start + skipped;
    }

    METHOD bool has(u32 step) const { return place(step) < count; }

    METHOD u32 place(u32 step) const { return step * 32 + lane_index(); }

    METHOD u32 col(u32 place) const { return is_narrow ? __ldg(narrow_columns + place) : __ldg(columns + place); }
};

template <typename AnyWalk, typename Visit>
INLINE void visit_entries(AnyWalk walk, Visit visit) {
    constexpr int AT_ONCE = 4;
    for (u32 first = 0; first < walk.steps; first += AT_ONCE) {
        u32 cols[AT_ONCE];
        T values[AT_ONCE];
        UNROLL for (int i = 0; i < AT_ONCE; i++) {
            u32 place = walk.place(first + i);
            cols[i] = walk.has(first + i) ? walk.col(place) : NO_ENTRY;
            values[i] = walk.has(first + i) ? __ldcs(walk.values + place) : 0;
        }
        UNROLL for (int i = 0; i < AT_ONCE; i++) visit((u32)walk.row, cols[i], values[i]);
    }
}

// The whole warp calls visit(row, col, value) until each entry of the matrix's warp `warp` has been
// passed. A lane that has none passes the column NO_ENTRY.
template <typename Visit>
INLINE void for_each_entry(const Ell &ell, i64 warp, Visit visit) {
    i64 slice = warp - ell.chunks;
    if (slice < 0) visit_entries(Walk<true>(ell, warp), visit);
    else if (slice * 32 < ell.rows) visit_entries(Walk<false>(ell, slice), visit);
}

template <typename Index, typename Visit>
INLINE void visit_columns(const Index *offsets, u32 count, u32 base, Visit visit) {
    constexpr int AT_ONCE = 8;
    for (u32 first = lane_index(); first < count; first += 32 * AT_ONCE) {
        u32 cols[AT_ONCE];
        UNROLL for (int i = 0; i < AT_ONCE; i++) {
            cols[i] = first + 32 * i < count ? base + __ldg(offsets + first + 32 * i) : NO_ENTRY;
        }
        UNROLL for (int i = 0; i < AT_ONCE; i++) {
            if (cols[i] != NO_ENTRY) visit(cols[i]);
        }
    }
}

// Calls visit(col) for each entry of the matrix's warp `warp`. With no rows to tell apart, that
// takes no votes and leaves no lane idle.
template <typename Visit>
INLINE void for_each_column(const Ell &ell, i64 warp, Visit visit) {
    i64 slice = warp - ell.chunks;
    if (slice < 0) {
        Walk<true> chunk(ell, warp);
        if (chunk.is_narrow) visit_columns(chunk.narrow_columns, chunk.count, 0, visit);
        else visit_columns(chunk.columns, chunk.count, 0, visit);
    } else if (slice * 32 < ell.rows) {
        i64 start = ell.slice_starts[slice];
        visit_columns(ell.offsets + start, ell.slice_starts[slice + 1] - start, ell.slice_bases[slice], visit);
    }
}

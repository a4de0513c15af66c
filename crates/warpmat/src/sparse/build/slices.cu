// Compressed rows to slices: measure each slice, scan the counts, and fill it. A warp takes a slice,
// and a lane a row. Rows that are not IS_SORTED are sorted on the way.
#include "ell.cuh"

enum Tally { SLICE_ENTRIES, LONG_ROW_COUNT, LONG_ENTRIES, CHUNK_COUNT, TALLIES };

// What the host needs to allocate the arrays.
struct Summary {
    u64 totals[TALLIES], widest_span, longest_short, longest_long, split_rows;
};

struct Row {
    i64 index, start;
    u32 length, tallies[TALLIES];

    METHOD Row(const i64 *offsets, i64 slice, i64 rows, u32 longest) : index(slice * 32 + lane_index()) {
        start = index < rows ? offsets[index] : 0;
        length = index < rows ? offsets[index + 1] - start : 0;
        bool is_long = length > longest;
        tallies[SLICE_ENTRIES] = is_long ? 0 : length;
        tallies[LONG_ROW_COUNT] = is_long;
        tallies[LONG_ENTRIES] = is_long ? length : 0;
        tallies[CHUNK_COUNT] = ceil_div(tallies[LONG_ENTRIES], CHUNK);
    }
};

INLINE void raise_to(u64 *record, u32 value) {
    value = warp_max(value);
    if (lane_index() == 0 && value > *(volatile u64 *)record) atomicMax(record, (u64)value);
}

struct MeasureSlicesArguments {
    Unarranged from;
    i64 rows;
    u32 longest;
    u32 *counts;
    u32 *bases;
    Summary *summary;
};

KERNEL __launch_bounds__(256) measure_slices(MeasureSlicesArguments arguments) {
    auto [from, rows, longest, counts, bases, summary] = arguments;
    // A warp takes many slices, so that few atomics meet at the summary.
    u32 widest = 0, longest_short = 0, longest_long = 0, split_rows = 0;
    for (i64 slice = warp_index(), slices = ceil_div(rows, 32); slice < slices; slice += thread_count() / 32) {
        Row row(from.offsets, slice, rows, longest);
        u32 length = row.tallies[SLICE_ENTRIES], lowest = ~0u, highest = 0;
        // Once one slice is too wide for 16 bits, all have 32, and any base will do.
        for (u32 i = 0; i < length && widest >> 16 == 0; i += IS_SORTED ? max(length - 1, 1) : 1) {
            u32 col = from.at(row.start + i, IS_SORTED).col;
            lowest = min(lowest, col), highest = max(highest, col);
        }
        highest = warp_max(highest);
        lowest = min(warp_min(lowest), highest);
        if (lane_index() == 0) bases[slice] = lowest;
        UNROLL for (int tally = 0; tally < TALLIES; tally++) {
            u32 sum = warp_running_sum(row.tallies[tally]);
            if (lane_index() == 31) counts[tally * slices + slice] = sum;
        }
        widest = max(widest, highest - lowest);
        longest_short = max(longest_short, length);
        longest_long = max(longest_long, row.tallies[LONG_ENTRIES]);
        split_rows += row.tallies[CHUNK_COUNT] > 1;
    }
    add_up(&summary->split_rows, split_rows);
    raise_to(&summary->widest_span, widest);
    raise_to(&summary->longest_short, longest_short);
    raise_to(&summary->longest_long, longest_long);
}

struct CollectTotalsArguments {
    const u64 *sums;
    i64 slices;
    Summary *summary;
};

KERNEL collect_totals(CollectTotalsArguments arguments) {
    auto [sums, slices, summary] = arguments;
    summary->totals[threadIdx.x] = sums[threadIdx.x * (slices + 1) + slices];
}

constexpr int FILL_THREADS = 64;

// order[rank] = the entry of that rank, by counting smaller columns, which are all different.
// Both arrays are this thread's, with its elements FILL_THREADS apart.
INLINE void sort_row(const Entry *entries, u32 length, u32 *cols, u8 *order) {
    constexpr int AT_ONCE = 8;
    for (u32 first = 0; first < length; first += AT_ONCE) {
        u32 own[AT_ONCE];
        UNROLL for (int i = 0; i < AT_ONCE; i++) own[i] = first + i < length ? entries[first + i].col : 0;
        UNROLL for (int i = 0; i < AT_ONCE; i++) {
            if (first + i < length) cols[(first + i) * FILL_THREADS] = own[i];
        }
    }
    for (u32 first = 0; first < length; first += AT_ONCE) {
        u32 own[AT_ONCE], ranks[AT_ONCE] = {};
        UNROLL for (int i = 0; i < AT_ONCE; i++) own[i] = cols[min(first + i, length - 1) * FILL_THREADS];
        for (u32 other = 0; other < length; other++) {
            u32 col = cols[other * FILL_THREADS];
            UNROLL for (int i = 0; i < AT_ONCE; i++) ranks[i] += col < own[i];
        }
        UNROLL for (int i = 0; i < AT_ONCE; i++) {
            if (first + i < length) order[ranks[i] * FILL_THREADS] = first + i;
        }
    }
}

struct FillSlicesArguments {
    Unarranged from;
    u32 longest, longest_short;
    const i64 *sums;
    Ell ell;
};

KERNEL __launch_bounds__(FILL_THREADS) fill_slices(FillSlicesArguments arguments) {
    auto [from, longest, longest_short, sums, ell] = arguments;
    extern __shared__ u32 sorting[];
    i64 slice = warp_index(), slices = ceil_div(ell.rows, 32);
    if (slice >= slices) return;
    Row row(from.offsets, slice, ell.rows, longest);
    i64 firsts[TALLIES];
    UNROLL for (int tally = 0; tally < TALLIES; tally++) {
        firsts[tally] = sums[tally * (slices + 1) + slice] + warp_running_sum(row.tallies[tally]) - row.tallies[tally];
    }
    if (row.index < ell.rows) ell.lengths[row.index] = row.tallies[LONG_ROW_COUNT] ? LONG : row.length;
    if (lane_index() == 0) ell.slice_starts[slice + 1] = sums[slice + 1];
    if (row.tallies[LONG_ROW_COUNT]) {
        ell.long_rows[firsts[LONG_ROW_COUNT]] = {firsts[LONG_ENTRIES], firsts[CHUNK_COUNT], (u32)row.index, row.length};
    }
    for (u32 lanes = __ballot_sync(ALL_LANES, row.tallies[LONG_ROW_COUNT]); lanes != 0; lanes &= lanes - 1) {
        auto of_row = [&](auto own) { return __shfl_sync(ALL_LANES, own, __ffs(lanes) - 1); };
        u32 *owners = ell.chunk_owners + of_row(firsts[CHUNK_COUNT]), owner = of_row((u32)firsts[LONG_ROW_COUNT]);
        for (u32 i = lane_index(), count = of_row(row.tallies[CHUNK_COUNT]); i < count; i += 32) owners[i] = owner;
    }

    u32 length = row.tallies[SLICE_ENTRIES], steps = warp_max(length), base = ell.slice_bases[slice];
    u8 *order = reinterpret_cast<u8 *>(sorting + longest_short * FILL_THREADS) + threadIdx.x;
    if (!IS_SORTED) sort_row(from.entries + row.start, length, sorting + threadIdx.x, order);
    constexpr int AT_ONCE = 4;
    i64 start = sums[slice];
    Places places;
    for (u32 first = 0; first < steps; first += AT_ONCE) {
        Entry fetched[AT_ONCE];
        UNROLL for (int i = 0; i < AT_ONCE; i++) {
            if (first + i >= length) continue;
            fetched[i] = from.at(row.start + (IS_SORTED ? first + i : order[(first + i) * FILL_THREADS]), IS_SORTED);
        }
        UNROLL for (int i = 0; i < AT_ONCE; i++) {
            i64 place = start + places.take(first + i < length);
            if (first + i < length) ell.offsets[place] = fetched[i].col - base, ell.values[place] = fetched[i].value;
        }
    }
}

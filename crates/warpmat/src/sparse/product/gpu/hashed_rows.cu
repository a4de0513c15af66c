// Rows of a sparse product that have at most MOST_HASHED entries. A warp takes a row, and keeps its
// columns and sums in a hash table in shared memory. It hands larger rows on to windowed_rows.cu.
//
// Why:    the row's terms are numbered, and lanes take 32 at a time, so short rows of `right` leave
//         no lane idle. Terms from one row of `right` differ in column, and are added at once; the
//         rows take turns, which fixes the order of every sum.
#include "terms.cuh"

constexpr int MOST_BITS = 10, COUNTING_WARPS = 4;
static_assert(MOST_HASHED + 32 < 1 << MOST_BITS);

// In place of a count, marks a row that is left to this many tasks.
constexpr u32 WINDOWED = 1u << 31;
// A task is given about this many terms, where the row can be cut so finely.
constexpr i64 TASK_TERMS = 1 << 15;

// A term: left's entry `owner` of the 32 that the lanes hold, times right's entry `at`.
struct Term {
    bool exists;
    int owner;
    i64 at;
};

// The terms of 32 entries of `left`. Rows of `right` count as no longer than MOST_HASHED + 1.
struct Terms {
    i64 shift;
    u32 end, count;

    METHOD Terms(const DeviceRows<Left> &left, const DeviceRows<T> &right, i64 at, i64 row_end) {
        i64 start = 0, length = 0;
        if (takes_part(left, at, row_end)) {
            i64 inner = left.col(at);
            start = right.start(inner);
            length = smaller<i64>(right.start(inner + 1) - start, MOST_HASHED + 1);
        }
        end = warp_running_sum((u32)length);
        shift = start - (end - length);
        count = of_lane(end, 31);
    }

    // The whole warp must ask.
    METHOD Term operator[](u32 index) const {
        int owner = first_lane_above(end, index);
        return {index < count, owner, of_lane(shift, owner) + index};
    }
};

// What the host needs to know of the rows that are not short.
struct Census {
    u64 listed, longest_listed, tasks, least_entries;
};

// From 32 of the row's entries: how many tasks it is worth, and the fewest entries that it can have.
INLINE u32 plan_tasks(const Operands &operands, i64 row, u32 most_parts, Census *census) {
    i64 start = operands.left.start(row), length = operands.left.start(row + 1) - start;
    i64 at = start + length * lane_index() / 32;
    u32 reach = 0;
    if (takes_part(operands.left, at, start + length)) {
        i64 inner = operands.left.col(at);
        reach = operands.right.start(inner + 1) - operands.right.start(inner);
    }
    i64 terms = (of_lane(warp_running_sum((i64)reach), 31) / 32 + 1) * length;
    u32 parts = smaller<i64>(terms / TASK_TERMS + 1, most_parts), least = warp_max(reach);
    if (lane_index() == 0) atomicAdd(&census->tasks, (u64)parts), atomicAdd(&census->least_entries, (u64)least);
    return parts;
}

struct CountHashedArguments {
    Operands operands;
    i64 rows;
    u32 most_parts;
    u32 *counts;
    Census *census;
};

KERNEL __launch_bounds__(32 * COUNTING_WARPS) count_hashed(CountHashedArguments arguments) {
    auto [operands, rows, most_parts, counts, census] = arguments;
    __shared__ __align__(16) u32 tables[COUNTING_WARPS][1 << MOST_BITS];
    u32 *keys = tables[threadIdx.x / 32], count = 0;
    i64 row = warp_index();
    if (row >= rows) return;
    UNROLL for (int first = 0; first < 1 << MOST_BITS; first += 128) {
        store_pack<4>(keys + first + 4 * lane_index(), {{NO_ENTRY, NO_ENTRY, NO_ENTRY, NO_ENTRY}});
    }
    __syncwarp();
    operands.for_each_product([&](DeviceRows<Left> left, DeviceRows<T> right) {
        i64 start = left.start(row), end = left.start(row + 1);
        if (end - start > MOST_HASHED) count = MOST_HASHED + 1;
        for (; start < end && count <= MOST_HASHED; start += 32) {
            Terms terms(left, right, start + lane_index(), end);
            for (u32 first = 0; first < terms.count && count <= MOST_HASHED; first += 32) {
                Term term = terms[first + lane_index()];
                bool is_new = term.exists && Slot(keys, MOST_BITS, __ldg(right.columns + term.at)).is_new;
                count += __popc(__ballot_sync(ALL_LANES, is_new));
            }
        }
    });
    if (count > MOST_HASHED) {
        count = WINDOWED | plan_tasks(operands, row, most_parts, census);
    } else if (count > MOST_SHORT && lane_index() == 0) {
        atomicAdd(&census->listed, 1ull);
        atomicMax(&census->longest_listed, (u64)count);
    }
    if (lane_index() == 0) counts[row] = count;
}

struct ListRowsArguments {
    i64 rows;
    u32 *counts;
    u64 *cursors;
    u32 *listed;
    Task *tasks;
    u8 *is_short;
};

// Lists the rows that are not short, in any order, and clears the counts that tasks will add to.
KERNEL list_rows(ListRowsArguments arguments) {
    auto [rows, counts, cursors, listed, tasks, is_short] = arguments;
    if (thread_index() >= rows) return;
    u32 row = thread_index(), count = counts[row];
    is_short[row] = count <= MOST_SHORT;
    if (count & WINDOWED) {
        u16 parts = count - WINDOWED;
        Task *own = tasks + atomicAdd(cursors + 1, (u64)parts);
        for (u16 part = 0; part < parts; part++) own[part] = {row, part, parts};
        counts[row] = 0;
    } else if (count > MOST_SHORT) {
        listed[atomicAdd(cursors, 1ull)] = row;
    }
}

INLINE void add_terms(const Operands &operands, i64 row, u32 *keys, Sum *sums, int bits) {
    operands.for_each_product([&](DeviceRows<Left> left, DeviceRows<T> right) {
        for (i64 start = left.start(row), end = left.start(row + 1); start < end; start += 32) {
            Terms terms(left, right, start + lane_index(), end);
            Left factors = left.value(smaller(start + lane_index(), end - 1));
            for (u32 first = 0; first < terms.count; first += 32) {
                Term term = terms[first + lane_index()];
                Sum value(of_lane(factors, term.owner));
                u32 slot = 0;
                if (term.exists) {
                    u32 col = __ldg(right.columns + term.at);
                    value = times(value, Sum(__ldg(right.values + term.at)));
                    slot = Slot(keys, bits, col).index;
                }
                bool is_new_row = __shfl_up_sync(ALL_LANES, term.owner, 1) != term.owner;
                u32 changes = __ballot_sync(ALL_LANES, is_new_row && term.exists);
                int own_turn = term.exists ? __popc(changes << (31 - lane_index())) : -1;
                for (int turn = 0; turn <= __popc(changes); turn++) {
                    if (turn == own_turn) sums[slot] = plus(sums[slot], value);
                    __syncwarp();
                }
            }
        }
    });
}

// Moves the table's entries to its front, and gives each the place that counting smaller columns does.
INLINE void write_sorted(u32 *keys, Sum *sums, int bits, u32 count, u32 *columns, Sum *values, u32 *has_zeros) {
    Places places;
    for (u32 slot = lane_index(); slot < 1u << bits; slot += 32) {
        u32 key = keys[slot], place = places.take(key != NO_ENTRY);
        Sum sum = sums[slot];
        __syncwarp();
        if (key != NO_ENTRY) keys[place] = key, sums[place] = sum;
    }
    __syncwarp();
    if (lane_index() < 3) keys[count + lane_index()] = NO_ENTRY;
    __syncwarp();
    constexpr int AT_ONCE = 4;
    bool is_any_zero = false;
    for (u32 first = lane_index(); first < count; first += 32 * AT_ONCE) {
        u32 own[AT_ONCE], ranks[AT_ONCE] = {};
        UNROLL for (int i = 0; i < AT_ONCE; i++) own[i] = keys[min(first + 32 * i, count)];
        for (u32 other = 0; other < count; other += 4) {
            Pack<u32, 4> others = load_pack<4>(keys + other);
            UNROLL for (int i = 0; i < 4 * AT_ONCE; i++) ranks[i / 4] += others.at[i % 4] < own[i / 4];
        }
        UNROLL for (int i = 0; i < AT_ONCE; i++) {
            if (own[i] == NO_ENTRY) continue;
            Sum sum = sums[first + 32 * i];
            columns[ranks[i]] = own[i], values[ranks[i]] = sum;
            is_any_zero |= sum == Sum(0);
        }
    }
    if (__any_sync(ALL_LANES, is_any_zero) && lane_index() == 0) atomicOr(has_zeros, 1);
}

struct SumHashedArguments {
    Operands operands;
    i64 rows;
    const u32 *listed;
    const u8 *is_short;
    u32 slots;
    DeviceRows<Sum> out;
    u32 *has_zeros;
};

// Takes the rows that are `listed`, or those that are short, or with neither array all. Each warp has
// shared memory for `slots` keys and sums.
KERNEL __launch_bounds__(128) sum_hashed(SumHashedArguments arguments) {
    auto [operands, rows, listed, is_short, slots, out, has_zeros] = arguments;
    extern __shared__ __align__(16) u32 shared[];
    if (warp_index() >= rows) return;
    i64 row = listed ? listed[warp_index()] : warp_index(), first = out.offsets[row];
    u32 count = out.offsets[row + 1] - first;
    if (count == 0 || (is_short && !is_short[row])) return;
    u32 *keys = shared + threadIdx.x / 32 * slots * (1 + sizeof(Sum) / 4);
    Sum *sums = reinterpret_cast<Sum *>(keys + slots);
    int bits = 32 - __clz(min(max(4 * count, 32), slots) - 1);
    for (u32 slot = lane_index(); slot < 1u << bits; slot += 32) keys[slot] = NO_ENTRY, sums[slot] = Sum(0);
    __syncwarp();
    add_terms(operands, row, keys, sums, bits);
    write_sorted(keys, sums, bits, count, out.columns + first, out.values + first, has_zeros);
}

struct FindOverflowArguments {
    DeviceRows<Sum> band;
    i64 rows, len, top;
    u32 is_upper;
    u64 *record;
};

// Reports the exact sums that T cannot hold, in a band that starts at row `top`.
KERNEL find_overflow(FindOverflowArguments arguments) {
    auto [band, rows, len, top, is_upper, record] = arguments;
    i64 at = thread_index();
    if (at >= len || band.values[at] == Sum(*reinterpret_cast<T *>(band.values + at))) return;
    i64 row = top + first_past<i64>(0, rows, [&](i64 row) { return band.offsets[row + 1] > at; });
    if (!is_upper || row <= band.columns[at]) report_entry(record, at);
}

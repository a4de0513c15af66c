// Rows of a sparse product that are too large for a warp. A block takes a range of one row's columns,
// a window at a time, with a bit in shared memory for each column of the window.
//
// Why:    counting the bits before a column gives its place in the result, so nothing is sorted, and
//         a row of any length needs no scratch. Windows that hold nothing are skipped.
// Limits: each window goes through all of the row's entries in `left`.
#include "terms.cuh"

constexpr int WARPS = THREADS / 32, SLOT_BITS = 10;
static_assert(2 * THREADS <= 1 << SLOT_BITS);

// For each 64 columns of the window two words of bits; and after all those, how many bits come before.
extern __shared__ __align__(16) u32 window_words[];

// The sum of `own` over this thread and those before it, and over all.
struct BlockSum {
    u32 running, total = 0;

    METHOD BlockSum(u32 own) : running(warp_running_sum(own)) {
        __shared__ u32 totals[WARPS];
        // This also ends the use of whatever the last sum was stored in.
        __syncthreads();
        if (lane_index() == 31) totals[threadIdx.x / 32] = running;
        __syncthreads();
        u32 warps = warp_running_sum(lane_index() < WARPS ? totals[lane_index()] : 0);
        running += of_lane(warps, threadIdx.x / 32) - of_lane(running, 31);
        total = of_lane(warps, 31);
    }
};

struct Window {
    u32 row, left, right;

    METHOD u32 pairs() const { return ceil_div(right - left, 64); }

    // The whole block calls visit(exists, col, term) for the window's terms in order, where term()
    // works one out. Returns the lowest column that this thread saw to the window's right.
    template <typename Visit>
    METHOD u32 for_each_term(const Operands &operands, u32 *ends, i64 *shifts, Visit visit) const {
        u32 next = NO_ENTRY;
        operands.for_each_product([&](DeviceRows<Left> a, DeviceRows<T> b) {
            for (i64 start = a.start(row), end = a.start(row + 1); start < end; start += THREADS) {
                i64 low = 0, high = 0;
                if (i64 at = start + threadIdx.x; at < end) {
                    // The column's load must not wait for the value's.
                    i64 inner = a.col(at);
                    low = b.start(inner), high = b.start(inner + takes_part(a, at, end));
                }
                if (low < high) {
                    u32 lowest = b.columns[low], highest = b.columns[high - 1];
                    auto place_of = [&](u32 col) {
                        if (col <= lowest || col > highest) return col <= lowest ? low : high;
                        return first_past(low, high, [&](i64 at) { return b.columns[at] >= col; });
                    };
                    low = place_of(left), high = place_of(right);
                    if (highest >= right) next = min(next, b.columns[high]);
                }
                if (!__syncthreads_or(low < high)) continue;
                BlockSum terms(high - low);
                ends[threadIdx.x] = terms.running, shifts[threadIdx.x] = high - terms.running;
                __syncthreads();
                for (u32 first = 0; first < terms.total; first += THREADS) {
                    u32 index = min(first + threadIdx.x, terms.total - 1), owner = 0;
                    UNROLL for (int step = THREADS / 2; step > 0; step /= 2) {
                        owner += ends[owner + step - 1] <= index ? step : 0;
                    }
                    i64 at = shifts[owner] + index;
                    visit(first + threadIdx.x < terms.total, b.columns[at],
                          [&] { return times(Sum(a.value(start + owner)), Sum(b.value(at))); });
                }
            }
        });
        return next;
    }
};

INLINE u64 pair_at(u32 pair) { return reinterpret_cast<u64 *>(window_words)[pair]; }

// Marks each of the task's windows, notes in `ranks` the bits before each pair of words, and calls
// visit(window, count, for_each_term).
template <typename Visit>
INLINE void for_each_window(const Operands &operands, Task task, u32 cols, u32 width, u32 *ranks, Visit visit) {
    __shared__ u32 ends[THREADS], next;
    __shared__ i64 shifts[THREADS];
    u32 left = (u64)cols * task.part / task.parts, end = (u64)cols * (task.part + 1) / task.parts;
    while (left < end) {
        Window window{task.row, left, min(left + width, end)};
        auto for_each_term = [&](auto visit) { return window.for_each_term(operands, ends, shifts, visit); };
        __syncthreads();
        for (u32 word = threadIdx.x; word < 2 * window.pairs(); word += THREADS) window_words[word] = 0;
        if (threadIdx.x == 0) next = NO_ENTRY;
        __syncthreads();
        u32 own_next = warp_min(for_each_term([&](bool exists, u32 col, auto) {
            if (exists) atomicOr(window_words + (col - left) / 32, 1u << (col - left) % 32);
        }));
        if (lane_index() == 0) atomicMin(&next, own_next);
        __syncthreads();

        // An odd share keeps the threads in different banks.
        u32 share = ceil_div(window.pairs(), THREADS) | 1, first = threadIdx.x * share, own = 0;
        u32 last = min(first + share, window.pairs());
        for (u32 pair = first; pair < last; pair++) own += __popcll(pair_at(pair));
        BlockSum bits(own);
        for (u32 pair = first, before = bits.running - own; ranks && pair < last; pair++) {
            ranks[pair] = before;
            before += __popcll(pair_at(pair));
        }
        __syncthreads();
        visit(window, bits.total, for_each_term);
        left = next;
    }
}

struct CountWindowedArguments {
    Operands operands;
    const Task *tasks;
    u32 cols, width;
    u32 *task_counts;
    u32 *counts;
};

KERNEL __launch_bounds__(THREADS) count_windowed(CountWindowedArguments arguments) {
    auto [operands, tasks, cols, width, task_counts, counts] = arguments;
    Task task = tasks[blockIdx.x];
    u32 total = 0;
    for_each_window(operands, task, cols, width, nullptr, [&](Window, u32 count, auto) { total += count; });
    if (threadIdx.x == 0) task_counts[blockIdx.x] = total, atomicAdd(counts + task.row, total);
}

// Where the terms that a block holds at one time meet. The first thread to claim a column keeps its sum.
struct Meeting {
    u32 columns[1 << SLOT_BITS];
    u16 keepers[1 << SLOT_BITS];
    Sum sums[THREADS];

    // Adds each thread's term to *sum, in the order of the threads.
    METHOD void add(bool exists, u32 col, Sum term, Sum *sum) {
        u32 slot = NO_ENTRY;
        bool is_keeper = false;
        if (exists) {
            Slot found(columns, SLOT_BITS, col);
            slot = found.index, is_keeper = found.is_new;
        }
        if (is_keeper) keepers[slot] = threadIdx.x, sums[threadIdx.x] = *sum;
        if (__syncthreads_or(exists && !is_keeper)) {
            u32 peers = __match_any_sync(ALL_LANES, slot);
            bool leads = exists && __ffs(peers) - 1 == lane_index(), is_alone = __all_sync(ALL_LANES, leads == exists);
            Sum *kept = sums + (exists ? keepers[slot] : 0);
            ROLLED for (int turn = 0; turn < WARPS; turn++) {
                if (turn == threadIdx.x / 32) {
                    Sum total = leads ? plus(*kept, term) : term;
                    if (!is_alone) {
                        UNROLL for (int lane = 1; lane < 32; lane++) {
                            Sum other = of_lane(term, lane);
                            if ((peers & (peers - 1)) >> lane & 1) total = plus(total, other);
                        }
                    }
                    if (leads) *kept = total;
                }
                __syncthreads();
            }
            if (is_keeper) *sum = sums[threadIdx.x];
        } else if (exists) {
            *sum = plus(sums[threadIdx.x], term);
        }
        if (is_keeper) columns[slot] = NO_ENTRY;
        __syncthreads();
    }
};

struct SumWindowedArguments {
    Operands operands;
    const Task *tasks;
    u32 cols, width;
    const u32 *task_counts;
    DeviceRows<Sum> out;
    u32 *has_zeros;
};

KERNEL __launch_bounds__(THREADS) sum_windowed(SumWindowedArguments arguments) {
    auto [operands, tasks, cols, width, task_counts, out, has_zeros] = arguments;
    __shared__ Meeting meeting;
    if (task_counts[blockIdx.x] == 0) return;
    Task task = tasks[blockIdx.x];
    u32 *ranks = window_words + width / 32;
    // A row's tasks are listed in order, and it has no more than a block has threads.
    i64 first = out.offsets[task.row];
    first += BlockSum(threadIdx.x < task.part ? task_counts[blockIdx.x - 1 - threadIdx.x] : 0).total;
    for (u32 slot = threadIdx.x; slot < 1 << SLOT_BITS; slot += THREADS) meeting.columns[slot] = NO_ENTRY;
    bool is_any_zero = false;
    for_each_window(operands, task, cols, width, ranks, [&](Window window, u32 count, auto for_each_term) {
        if (count == 0) return;
        Sum *sums = out.values + first;
        for (u32 at = threadIdx.x; at < count; at += THREADS) sums[at] = Sum(0);
        for (u32 pair = threadIdx.x; pair < window.pairs(); pair += THREADS) {
            u32 *column = out.columns + first + ranks[pair];
            for (u64 bits = pair_at(pair); bits != 0; bits &= bits - 1) {
                *column++ = window.left + 64 * pair + __ffsll(bits) - 1;
            }
        }
        for_each_term([&](bool exists, u32 col, auto term) {
            u32 pair = (col - window.left) / 64, bit = (col - window.left) % 64;
            meeting.add(exists, col, term(), sums + ranks[pair] + __popcll(pair_at(pair) & ((1ull << bit) - 1)));
        });
        for (u32 at = threadIdx.x; at < count; at += THREADS) is_any_zero |= sums[at] == Sum(0);
        first += count;
    });
    if (__any_sync(ALL_LANES, is_any_zero) && lane_index() == 0) atomicOr(has_zeros, 1);
}

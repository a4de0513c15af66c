// y = A * x for a sliced ELLPACK A and a vector x.
//
// Why:    where x is read at random, L2 sets the pace, not memory. So the chunks of split rows go in
//         order of their columns, a run of them to each multiprocessor, which then finds x in its L1.
//         The other rows take any room that is left meanwhile, from a kernel that starts early.
// Limits: the last warps of that kernel add up each split row's chunks in a fixed order.
#include "ell.cuh"

constexpr int CHUNK_STEPS = CHUNK / 32;
// The chunks, and the steps of a slice, whose loads a warp has in flight together.
constexpr int AT_ONCE = 2, AHEAD = 4;

struct Vector {
    const T *data;
    i64 stride;

    METHOD T operator[](u32 index) const { return __ldg(data + index * stride); }
};

// This lane's share of a chunk. It is read once, and so is not kept in L1.
struct Entries {
    u32 cols[CHUNK_STEPS];
    T values[CHUNK_STEPS];

    METHOD void load(const Ell &ell, i64 start, u32 count) {
        const LongColumn *columns = reinterpret_cast<const LongColumn *>(ell.long_columns) + start + lane_index();
        const T *own = ell.long_values + start + lane_index();
        UNROLL for (int step = 0; step < CHUNK_STEPS; step++) {
            bool exists = 32 * step + lane_index() < count;
            cols[step] = exists ? __ldcs(columns + 32 * step) : NO_ENTRY;
            values[step] = exists ? __ldcs(own + 32 * step) : 0;
        }
    }

    METHOD T times(Vector x) const {
        T factors[CHUNK_STEPS], sum = 0;
        UNROLL for (int step = 0; step < CHUNK_STEPS; step++) factors[step] =
            cols[step] != NO_ENTRY ? x[cols[step]] : 0;
        UNROLL for (int step = 0; step < CHUNK_STEPS; step++) sum += values[step] * factors[step];
        return sum;
    }
};

struct SplitRowsTimesVectorArguments {
    Ell ell;
    Vector x;
    const u32 *order;
    i64 chunks, run;
    T *partial;
};

// A block takes `run` chunks. Each lane looks one up, and the warp then goes through those 32.
KERNEL __launch_bounds__(1024, 1) split_rows_times_vector(SplitRowsTimesVectorArguments arguments) {
    auto [ell, x, order, chunks, run, partial] = arguments;
    admit_next();
    i64 end = smaller(chunks, (blockIdx.x + 1) * run);
    for (i64 first = blockIdx.x * run + threadIdx.x / 32; first < end; first += blockDim.x) {
        i64 own = first + lane_index() * (blockDim.x / 32), start = 0;
        u32 chunk = 0, count = 0;
        if (own < end) {
            Walk<true> walk(ell, chunk = order[own]);
            start = walk.owner.start + walk.skipped, count = walk.count;
        }
        T own_sum = 0;
        ROLLED for (int lane = 0, lanes = __popc(__ballot_sync(ALL_LANES, own < end)); lane < lanes; lane += AT_ONCE) {
            Entries entries[AT_ONCE];
            T sums[AT_ONCE];
            UNROLL for (int i = 0; i < AT_ONCE; i++) {
                entries[i].load(ell, __shfl_sync(ALL_LANES, start, lane + i), __shfl_sync(ALL_LANES, count, lane + i));
            }
            UNROLL for (int i = 0; i < AT_ONCE; i++) sums[i] = entries[i].times(x);
            UNROLL for (int i = 0; i < AT_ONCE; i++) {
                T sum = warp_sum(sums[i]);
                if (lane_index() == lane + i) own_sum = sum;
            }
        }
        if (own < end) partial[chunk] = own_sum;
    }
}

// A slice of few steps would wait for memory twice, so all of it is asked for at once. That slows a longer one.
INLINE void prefetch_if_short(const Ell &ell, i64 start, i64 end) {
    auto ask_for = [&](auto *array) {
        i64 at = start + lane_index() * (128 / sizeof(*array));
        if (at < end) prefetch(array + at);
    };
    if (end - start <= 2 * AHEAD * 32) ask_for(ell.values), ask_for(ell.offsets);
}

// Rows of one length find their entries without a vote.
template <bool IS_EVEN>
INLINE T slice_sum(Walk<false> &walk, Vector x) {
    T sum = 0;
    ROLLED for (u32 first = 0; first < walk.steps; first += AHEAD) {
        u32 cols[AHEAD];
        T values[AHEAD], factors[AHEAD];
        UNROLL for (int i = 0; i < AHEAD; i++) {
            u32 place = IS_EVEN ? 32 * (first + i) + lane_index() : walk.place(first + i);
            cols[i] = walk.has(first + i) ? __ldg(walk.offsets + place) : 0;
            values[i] = walk.has(first + i) ? __ldg(walk.values + place) : 0;
        }
        // An absent entry must not meet x, where it could find a NaN.
        UNROLL for (int i = 0; i < AHEAD; i++) factors[i] = walk.has(first + i) ? x[walk.base + cols[i]] : 0;
        UNROLL for (int i = 0; i < AHEAD; i++) sum += values[i] * factors[i];
    }
    return sum;
}

INLINE T sum_of_chunks(const T *partial, u32 count) {
    constexpr int LOADS = 8;
    T sum = 0;
    ROLLED for (u32 first = lane_index(); first < count; first += 32 * LOADS) {
        T terms[LOADS];
        UNROLL for (int i = 0; i < LOADS; i++) terms[i] = first + 32 * i < count ? __ldcg(partial + first + 32 * i) : 0;
        UNROLL for (int i = 0; i < LOADS; i++) sum += terms[i];
    }
    return warp_sum(sum);
}

struct RowsTimesVectorArguments {
    Ell ell;
    Vector x;
    Rows y;
    i64 long_rows;
    u64 long_share;
    const u32 *split_rows;
    i64 split_count;
    const T *partial;
};

// A warp for each slice and each long row, and then one for each split row.
KERNEL __launch_bounds__(128, 16) rows_times_vector(RowsTimesVectorArguments arguments) {
    auto [ell, x, y, long_rows, long_share, split_rows, split_count, partial] = arguments;
    i64 slices = ceil_div(ell.rows, 32), split = warp_index() - slices - long_rows;
    // Long rows wait on bandwidth and slices on latency, so the two are dealt out evenly mixed.
    i64 long_row = warp_index() * long_share >> 32, slice = warp_index() - long_row;
    if (split >= 0) {
        if (split >= split_count) return;
        LongRow owner = ell.long_rows[split_rows[split]];
        await_previous();
        T sum = sum_of_chunks(partial + owner.first_chunk, ceil_div(owner.length, CHUNK));
        if (lane_index() == 0) *y.at(owner.row, 0) = sum;
    } else if ((warp_index() + 1) * long_share >> 32 > long_row) {
        LongRow owner = ell.long_rows[long_row];
        if (owner.length > CHUNK) return;
        Entries entries;
        entries.load(ell, owner.start, owner.length);
        T sum = warp_sum(entries.times(x));
        if (lane_index() == 0) *y.at(owner.row, 0) = sum;
    } else {
        i64 start = ell.slice_starts[slice], end = ell.slice_starts[slice + 1];
        Walk<false> walk(ell, slice);
        prefetch_if_short(ell, start, end);
        bool is_even = __all_sync(ALL_LANES, walk.length == walk.steps);
        T sum = is_even ? slice_sum<true>(walk, x) : slice_sum<false>(walk, x);
        if (walk.is_own_row) *y.at(walk.row, 0) = sum;
    }
}

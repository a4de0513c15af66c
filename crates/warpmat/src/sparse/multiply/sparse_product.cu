// out = A * B for a sliced ELLPACK A and a dense B of `width` columns.
//
// Tile:   a warp takes a slice or a chunk, and a strip of LANES * PACK columns of B. Each lane loads
//         an entry; groups of LANES lanes then pass their entries round and read B's row together.
// Why:    STEPS_AHEAD steps are loaded before any is used, to keep enough bytes in flight.
// Limits: rows of B are contiguous. A row of several chunks leaves partial sums, which a second
//         kernel adds in order: no atomics, so the same bits on every run.
#include "ell.cuh"

using Sums = Pack<T, PACK>;

// Adds to sums[i] the products of the entries of lane i of this group, or all to the one sum.
template <int COUNT, typename AnyWalk>
INLINE void add_products(Sums (&sums)[COUNT], AnyWalk walk, const T *b, i64 b_stride, bool has_columns) {
    for (u32 first = 0; first < walk.steps; first += STEPS_AHEAD) {
        u32 cols[STEPS_AHEAD];
        T values[STEPS_AHEAD];
        UNROLL for (int step = 0; step < STEPS_AHEAD; step++) {
            u32 place = walk.place(first + step);
            cols[step] = walk.has(first + step) ? walk.col(place) : NO_ENTRY;
            values[step] = walk.has(first + step) ? __ldg(walk.values + place) : 0;
        }
        // An absent entry is 0 * 0: it must not meet B, where it could find a NaN.
        Sums factors[STEPS_AHEAD][LANES] = {};
        UNROLL for (int step = 0; step < STEPS_AHEAD; step++) {
            UNROLL for (int i = 0; i < LANES; i++) {
                u32 col = LANES == 1 ? cols[step] : __shfl_sync(ALL_LANES, cols[step], i, LANES);
                if (col != NO_ENTRY && has_columns) factors[step][i] = load_pack<PACK>(b + col * b_stride);
            }
        }
        UNROLL for (int step = 0; step < STEPS_AHEAD; step++) {
            UNROLL for (int i = 0; i < LANES; i++) {
                T value = LANES == 1 ? values[step] : __shfl_sync(ALL_LANES, values[step], i, LANES);
                UNROLL for (int e = 0; e < PACK; e++) sums[i % COUNT].at[e] += value * factors[step][i].at[e];
            }
        }
    }
}

struct SparseProductArguments {
    Ell ell;
    Strided b;
    Rows out;
    T *partial;
    i64 width;
    u64 chunk_share;
    const u32 *chunk_order;
};

// The widest strips would take just over 64 registers, and so lose a quarter of their warps.
#if LANES == 8 && PACK > 1
#define BOUNDS __launch_bounds__(256, 4)
#else
#define BOUNDS
#endif

KERNEL BOUNDS sparse_product(SparseProductArguments arguments) {
    auto [ell, b, out, partial, width, chunk_share, chunk_order] = arguments;
    if (warp_index() >= ell.warps()) return;
    // Chunks wait on bandwidth and slices on latency, so the two are dealt out evenly mixed.
    i64 chunk = warp_index() * chunk_share >> 32, slice = warp_index() - chunk;
    bool is_chunk = (warp_index() + 1) * chunk_share >> 32 > chunk;
    i64 left = ((i64)blockIdx.y * LANES + lane_index() % LANES) * PACK;
    bool has_columns = LANES == 1 || left < width;
    if (is_chunk) {
        Sums sums[1] = {};
        if (LANES > 1 && chunk_order) chunk = chunk_order[chunk];
        Walk<true> walk(ell, chunk);
        T *to = walk.owner.length <= CHUNK ? out.at(walk.row, left) : partial + chunk * width + left;
        add_products(sums, walk, b.data + left, b.row_stride, has_columns);
        UNROLL for (int e = 0; e < PACK; e++) {
            T sum = sums[0].at[e];
            UNROLL for (int step = LANES; step < 32; step *= 2) sum += __shfl_xor_sync(ALL_LANES, sum, step);
            if (lane_index() < LANES && has_columns) to[e] = sum;
        }
    } else {
        Walk<false> walk(ell, slice);
        Sums sums[LANES] = {};
        add_products(sums, walk, b.data + left, b.row_stride, has_columns);
        u32 own_rows = __ballot_sync(ALL_LANES, walk.is_own_row);
        UNROLL for (int i = 0; i < LANES; i++) {
            int row = lane_index() / LANES * LANES + i;
            if (!(own_rows >> row & 1) || !has_columns) continue;
            T *to = out.at(slice * 32 + row, left);
            if (rows_align<PACK>(out.data, out.row_stride)) store_pack<PACK>(to, sums[i]);
            else UNROLL for (int e = 0; e < PACK; e++) to[e] = sums[i].at[e];
        }
    }
}

struct SumChunksArguments {
    Ell ell;
    const u32 *split_rows;
    const T *partial;
    Rows out;
    i64 width;
};

// A block takes a split row and 32 columns, and each of its warps every eighth chunk.
KERNEL __launch_bounds__(256) sum_chunks(SumChunksArguments arguments) {
    auto [ell, split_rows, partial, out, width] = arguments;
    constexpr int WARPS = 8, AT_ONCE = 16;
    __shared__ T sums[WARPS][32];
    LongRow owner = ell.long_rows[split_rows[blockIdx.x]];
    i64 col = blockIdx.y * 32 + threadIdx.x;
    u32 count = col < width ? ceil_div(owner.length, CHUNK) : 0;
    partial += owner.first_chunk * width + col;
    T sum = 0;
    ROLLED for (u32 first = threadIdx.y; first < count; first += WARPS * AT_ONCE) {
        T terms[AT_ONCE];
        UNROLL for (int i = 0; i < AT_ONCE; i++) {
            terms[i] = first + WARPS * i < count ? partial[(first + WARPS * i) * width] : 0;
        }
        UNROLL for (int i = 0; i < AT_ONCE; i++) sum += terms[i];
    }
    sums[threadIdx.y][threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.y > 0 || col >= width) return;
    UNROLL for (int warp = 1; warp < WARPS; warp++) sum += sums[warp][threadIdx.x];
    *out.at(owner.row, col) = sum;
}

// Computes from the operands themselves what `split_product` left: single results by the whole block,
// in f64, and strips a tile at a time. If that kernel did not run, every strip is left.
//
// Why:    there is seldom much to do, so the grid only fills the GPU once, and each lane looks at
//         another of its block's tiles.
#if IS_HOPPER
#include "double.cuh"
#else
#include "plain_tile.cuh"
#endif
#include "split.cuh"
#include "write_tile.cuh"

static_assert(BLOCK_ROWS == 64 && 128 % BLOCK_COLS == 0, "a tile has eight words of `Redo`");

struct RecomputeArguments {
    Product product;
    const u32 *samples;
    Redo redo;
};

// Adds one product to a result that lacks it.
INLINE void add_product(const Slice &slice, const Destination &out, i64 row, i64 col) {
    constexpr int AT_ONCE = 16;
    __shared__ double warp_sums[THREADS / 32];
    const float *a = slice.a.at(row, slice.first_k + threadIdx.x), *b = slice.b.at(col, slice.first_k + threadIdx.x);
    double sum = 0;
    ROLLED for (i64 depth = slice.depth - threadIdx.x; depth > 0; depth -= THREADS * AT_ONCE) {
        float a_values[AT_ONCE] = {}, b_values[AT_ONCE] = {};
        int rest = smaller<i64>(depth, THREADS * AT_ONCE);
        UNROLL for (int i = 0; i < AT_ONCE; i++, a += THREADS * slice.a.col_stride, b += THREADS * slice.b.col_stride) {
            if (THREADS * i < rest) a_values[i] = *a, b_values[i] = *b;
        }
        UNROLL for (int i = 0; i < AT_ONCE; i++) sum += (double)a_values[i] * b_values[i];
    }
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0) warp_sums[threadIdx.x / 32] = sum;
    __syncthreads();
    if (threadIdx.x < (IS_SYMMETRIC && row != col ? 2 : 1)) {
        sum = warp_sums[0];
        UNROLL for (int warp = 1; warp < THREADS / 32; warp++) sum += warp_sums[warp];
        float *result = threadIdx.x == 0 ? out.rows.at(row, col) : out.rows.at(col, row);
        *result = fmaf(out.alpha, sum, *result);
    }
    __syncthreads();
}

// Lane l holds the word of the tile's strip l % 8.
INLINE void recompute_tile(const Slice &slice, const Destination &out, Tile tile, u32 own_word) {
    u32 strips = __ballot_sync(ALL_LANES, own_word == Redo::WHOLE_STRIP);
    if (strips != 0) {
        multiply_tile(slice, tile);
        __syncthreads();
        ROLLED for (int top = threadIdx.x / 32 * 8; top < tile.rows; top += THREADS / 32 * 8) {
            if (!(strips >> top / 8 & 1)) continue;
            Tile strip = {tile.top + top, tile.left, min(tile.rows - top, 8), tile.cols};
            write_tile<8, BLOCK_COLS, 32>(out, strip, threadIdx.x % 32,
                                          [&](int row, int col) -> T & { return result_at(top + row, col); });
        }
        __syncthreads();
    }
    ROLLED for (int strip = 0; strip < 8; strip++) {
        u32 word = __shfl_sync(ALL_LANES, own_word, strip);
        ROLLED for (int index = 0; index < Redo::count(word); index++) {
            u32 place = Redo::place(word, index), col = place % 128 - tile.left % 128;
            if (col < BLOCK_COLS) add_product(slice, out, tile.top + 8 * strip + place / 128, tile.left + col);
        }
    }
}

KERNEL __launch_bounds__(THREADS, RESIDENT) recompute_tiles(const __grid_constant__ RecomputeArguments arguments) {
    const auto &[product, samples, redo] = arguments;
    await_previous();
    admit_next();
    bool is_needed = *redo.is_needed, wants_all = is_hopeless(samples);
    if (!is_needed && !wants_all) return;
    u32 slices = product.slices, lane = threadIdx.x % 32, outer;
    i64 count = product.count * slices * ceil_div(product.m, BLOCK_ROWS) * ceil_div(product.n, BLOCK_COLS);
    ROLLED for (i64 first = blockIdx.x; first < count; first += 32 * gridDim.x) {
        i64 own = first + lane * gridDim.x;
        Tile tile = product.tile<BLOCK_ROWS, BLOCK_COLS>(smaller(own, count - 1), product.count * slices, outer);
        bool is_wanted = own < count && !(IS_SYMMETRIC && tile.is_below_diagonal());
        if (is_wanted && !wants_all) {
            const u32 *words = redo.at(product, outer, tile);
            Pack<u64, 2> some = load_pack<2>((const u64 *)words), others = load_pack<2>((const u64 *)words + 2);
            is_wanted = some.at[0] | some.at[1] | others.at[0] | others.at[1];
        }
        ROLLED for (u32 lanes = __ballot_sync(ALL_LANES, is_wanted); lanes != 0; lanes &= lanes - 1) {
            tile = product.tile<BLOCK_ROWS, BLOCK_COLS>(first + (__ffs(lanes) - 1) * gridDim.x, product.count * slices,
                                                        outer);
            u32 word = wants_all ? Redo::WHOLE_STRIP : redo.at(product, outer, tile)[lane % 8];
            recompute_tile(product.slice(outer / slices, outer % slices), product.out.item(outer), tile, word);
        }
    }
}

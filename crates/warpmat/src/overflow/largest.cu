// sizes[block] = the largest absolute value among a block's share of a batch's entries.
//
// Tile:   the grid fills the card once, and strides through the rows 16 bytes to a thread.
// Why:    the host takes the largest of the blocks' answers, so nothing is zeroed first and there
//         is no atomic. A thread divides once, and then steps its row and column.
#include "strided.cuh"

struct LargestArguments {
    Strided from;
    i64 count, rows, cols;
    double *sizes;
};

KERNEL __launch_bounds__(THREADS) largest_entry(LargestArguments arguments) {
    auto [from, count, rows, cols, sizes] = arguments;
    T lowest = 0, highest = 0;
    auto see = [&](T value) { lowest = smaller(lowest, value), highest = larger(highest, value); };

    i64 packs = ceil_div(cols, WIDE), line_step = thread_count() / packs, pack_step = thread_count() % packs;
    for (i64 line = thread_index() / packs, pack = thread_index() % packs; line < count * rows;) {
        i64 col = pack * WIDE;
        const T *first = count == 1 ? from.at(line, col) : from.item(line / rows).at(line % rows, col);
        if (col + WIDE <= cols && from.col_stride == 1 && (u64)first % 16 == 0) {
            Pack<T, WIDE> values = load_pack<WIDE>(first);
            UNROLL for (int i = 0; i < WIDE; i++) see(values.at[i]);
        } else {
            UNROLL for (int i = 0; i < WIDE; i++) see(col + i < cols ? first[i * from.col_stride] : 0);
        }
        line += line_step, pack += pack_step;
        if (pack >= packs) line++, pack -= packs;
    }

    __shared__ double of_warps[THREADS / 32];
    double size = warp_max(larger((double)highest, -(double)lowest));
    if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = size;
    __syncthreads();
    if (threadIdx.x >= 32) return;
    size = warp_max(of_warps[threadIdx.x % (THREADS / 32)]);
    if (threadIdx.x == 0) sizes[blockIdx.x] = size;
}

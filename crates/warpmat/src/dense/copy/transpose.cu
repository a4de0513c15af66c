// out = transpose of `from`, which is rows x cols with contiguous rows. A block moves one tile.
#include "square.cuh"

KERNEL __launch_bounds__(THREADS) transpose(Strided from, Rows out, i64 rows, i64 cols, i64 group) {
    __shared__ Square tile;
    u32 across = ceil_div(cols, SIDE), down = ceil_div(rows, SIDE);
    u32 band = blockIdx.x / ((u32)group * across), within = blockIdx.x % ((u32)group * across);
    u32 band_height = smaller<u32>(group, down - band * group);
    i64 top = (i64)(band * group + within % band_height) * SIDE, left = (i64)(within / band_height) * SIDE;
    int height = smaller<i64>(SIDE, rows - top), width = smaller<i64>(SIDE, cols - left);
    tile.load(from.at(top, left), from.row_stride, height, width);
    Square::for_each(width, height, [&](int, int row, int col) { *out.at(left + row, top + col) = tile.at[col][row]; });
}

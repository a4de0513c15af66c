// A SIDE x SIDE tile in shared memory, read along rows and written along rows or columns, so that
// both sides of a transpose are coalesced. The odd row length keeps column reads off one bank.
#pragma once
#include "strided.cuh"

struct Square {
    T at[SIDE][SIDE + 1];

    static constexpr int ROWS_AT_ONCE = THREADS / SIDE, TURNS = SIDE / ROWS_AT_ONCE;

    // Calls visit(turn, row, col) for this thread's share of a tile of height x width.
    template <typename Visit>
    INLINE void for_each(int height, int width, Visit visit) {
        int first_row = threadIdx.x / SIDE, col = threadIdx.x % SIDE;
        UNROLL for (int turn = 0; turn < TURNS; turn++) {
            int row = first_row + turn * ROWS_AT_ONCE;
            if (row < height && col < width) visit(turn, row, col);
        }
    }

    // Fills the tile from contiguous rows, and waits for the whole block to have done so.
    METHOD void load(const T *corner, i64 row_stride, int height, int width) {
        // Through registers, so that every load is in flight before the first is awaited.
        T values[TURNS];
        for_each(height, width, [&](int turn, int row, int col) { values[turn] = corner[row * row_stride + col]; });
        for_each(height, width, [&](int turn, int row, int col) { at[row][col] = values[turn]; });
        __syncthreads();
    }
};

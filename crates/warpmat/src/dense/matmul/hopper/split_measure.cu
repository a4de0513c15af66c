// Finds the largest magnitude in each line of both operands. NaN counts as above infinity.
#include "split.cuh"

KERNEL __launch_bounds__(256) measure_lines(Operands operands, Guard *guard) {
    Patch patch(operands, blockIdx.x);
    u32 kept = 0;
    UNROLL for (int i = 0; i < Patch::LINES; i++) {
        u32 largest = 0;
        UNROLL for (int j = 0; j < Patch::DEPTH; j++) largest = max(largest, magnitude(patch.at[i][j]));
        UNROLL for (int step = 1; step < 8; step *= 2) largest = max(largest, __shfl_xor_sync(ALL_LANES, largest, step));
        if (threadIdx.x % 8 == i) kept = largest;
    }
    if (kept != 0) atomicMax(guard->line_largest(operands, patch.side) + patch.line + threadIdx.x % 8, kept);
}

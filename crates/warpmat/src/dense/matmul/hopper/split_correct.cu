// Adds to the result, in plain f32, the products of the outliers that the split left out.
//
// The lists were filled in whatever order threads came, so each block sorts its own copy. One
// thread then makes every addition to an element, in that order, and each run gives the same bits.
#include "split.cuh"

INLINE bool comes_before(const Outlier &a, const Outlier &b) { return a.line != b.line ? a.line < b.line : a.k < b.k; }

// The first outlier of `line`, or of a later one.
INLINE u32 first_from(const Outlier *sorted, u32 count, i64 line) {
    u32 low = 0;
    while (low < count) {
        u32 middle = (low + count) / 2;
        if (sorted[middle].line < line) low = middle + 1;
        else count = middle;
    }
    return low;
}

KERNEL __launch_bounds__(MOST_OUTLIERS) add_outliers(Operands operands, Destination out, Guard *guard, u32 is_upper_only) {
    __shared__ Outlier sorted[2][MOST_OUTLIERS];
    const u32 counts[2] = {guard->outlier_count[0], guard->outlier_count[1]};
    if (guard->verdict != PASSED || counts[0] + counts[1] == 0) return;
    UNROLL for (int side = 0; side < 2; side++) {
        if (threadIdx.x >= counts[side]) continue;
        Outlier own = guard->outliers[side][threadIdx.x];
        u32 rank = 0;
        for (u32 other = 0; other < counts[side]; other++) rank += comes_before(guard->outliers[side][other], own);
        sorted[side][rank] = own;
    }
    __syncthreads();

    UNROLL for (int side = 0; side < 2; side++) {
        for (u32 index = blockIdx.y; index < counts[side]; index += gridDim.y) {
            i64 line = sorted[side][index].line;
            if (index > 0 && sorted[side][index - 1].line == line) continue;
            for (i64 along = thread_index(); along < operands.sides[1 - side].lines; along += thread_count()) {
                i64 row = side ? along : line, col = side ? line : along;
                u32 a = first_from(sorted[0], counts[0], row), b = first_from(sorted[1], counts[1], col);
                // Where a row and a column with outliers cross, the row's thread does both.
                if ((side == 1 && a < counts[0] && sorted[0][a].line == row) || (is_upper_only && col < row)) continue;
                float sum = 0;
                for (; a < counts[0] && sorted[0][a].line == row; a++) {
                    sum += sorted[0][a].value * *operands.sides[1].source.at(col, sorted[0][a].k);
                }
                int shift = shift_for(guard->line_largest(operands, 0)[row]);
                for (; b < counts[1] && sorted[1][b].line == col; b++) {
                    float factor = *operands.sides[0].source.at(row, sorted[1][b].k);
                    if (!is_outlier(factor, times_power_of_two(factor, -shift))) sum += factor * sorted[1][b].value;
                }
                *out.rows.at(row, col) += out.alpha * sum;
            }
        }
    }
}

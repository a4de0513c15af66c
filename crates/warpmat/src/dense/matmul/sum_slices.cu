// out = the sum of a packed batch of m x n partial products, in an order that never changes.
// A block takes 32 elements, and each of its 8 warps every eighth slice.
#include "strided.cuh"

constexpr int WARPS = 8;

KERNEL __launch_bounds__(32 * WARPS) sum_slices(Strided partial, Destination out, i64 m, i64 n, i64 slices) {
    __shared__ T sums[WARPS][32];
    int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    i64 element = (i64)blockIdx.x * 32 + lane;
    bool exists = element < m * n;
    T sum = 0;
    if (exists) {
#pragma unroll 8
        for (int slice = warp; slice < slices; slice += WARPS) sum += partial.item(slice).data[element];
    }
    sums[warp][lane] = sum;
    __syncthreads();
    if (warp != 0 || !exists) return;
    for (int other = 1; other < WARPS; other++) sum += sums[other][lane];
    *out.rows.at(element / n, element % n) = out.blend(element / n, element % n, sum);
}

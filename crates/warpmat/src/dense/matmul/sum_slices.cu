// out = the sum of a packed batch of m x n partial products, in an order that never changes.
// A block takes 32 elements, and its warps take the slices in turn.
#include "strided.cuh"

constexpr int AT_ONCE = 10;

KERNEL __launch_bounds__(1024) sum_slices(Strided partial, Destination out, i64 m, i64 n, i64 slices) {
    __shared__ T sums[32][32];
    int warp = threadIdx.x / 32, lane = threadIdx.x % 32, warps = blockDim.x / 32;
    i64 element = (i64)blockIdx.x * 32 + lane;
    bool exists = element < m * n;
    T sum = 0;
    for (int first = warp; exists && first < slices; first += AT_ONCE * warps) {
        T terms[AT_ONCE];
        UNROLL for (int i = 0; i < AT_ONCE; i++) {
            terms[i] = first + i * warps < slices ? partial.item(first + i * warps).data[element] : 0;
        }
        UNROLL for (int i = 0; i < AT_ONCE; i++) sum += terms[i];
    }
    sums[warp][lane] = sum;
    __syncthreads();
    if (warp != 0 || !exists) return;
    for (int other = 1; other < warps; other++) sum += sums[other][lane];
    *out.rows.at(element / n, element % n) = out.blend(element / n, element % n, sum);
}

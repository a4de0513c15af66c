// A grid-stride sum: shuffles inside each warp, shared memory between warps, one atomic a block.
#include "common.h"

__device__ int warpSum(int value) {
    for (int offset = warpSize / 2; offset > 0; offset /= 2) value += __shfl_down_sync(0xffffffff, value, offset);
    return value;
}

__global__ void sum(const int *in, int *total, int n) {
    __shared__ int partial[32];
    int value = 0, lane = threadIdx.x % warpSize, warp = threadIdx.x / warpSize;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) value += in[i];
    value = warpSum(value);
    if (lane == 0) partial[warp] = value;
    __syncthreads();
    value = threadIdx.x < blockDim.x / warpSize ? partial[lane] : 0; // finds: uninitialized // twin: value = partial[lane];
    if (warp == 0) value = warpSum(value);
    if (threadIdx.x == 0) atomicAdd(total, value);
}

int main() {
    int *in = upload(numbers<int>(5000, 100)), *total = upload(std::vector<int>{0});
    sum<<<6, 128>>>(in, total, 5000);
    show("sum", take(total, 1));
    cudaFree(in);
}

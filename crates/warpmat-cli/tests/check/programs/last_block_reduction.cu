// One launch sums everything: the block that finishes last adds up the others' results.
#include "common.h"

__device__ unsigned finished = 0;

__global__ void sum(const float *in, float *partial, float *total) {
    __shared__ float sums[64];
    __shared__ bool last;
    int t = threadIdx.x;
    sums[t] = in[blockIdx.x * 64 + t];
    __syncthreads();
    for (int half = 32; half > 0; half /= 2) {
        if (t < half) sums[t] += sums[t + half];
        __syncthreads();
    }
    if (t == 0) {
        partial[blockIdx.x] = sums[0]; // finds: race
        __threadfence(); // twin:
        last = atomicInc(&finished, gridDim.x) == gridDim.x - 1;
    }
    __syncthreads();
    if (last && t == 0) {
        float all = 0;
        for (int block = 0; block < gridDim.x; block++) all += __ldcg(&partial[block]);
        *total = all;
        finished = 0;
    }
}

int main() {
    float *in = upload(numbers<float>(640, 100)), *partial = allocate<float>(10), *total = allocate<float>(1);
    for (int again = 0; again < 2; again++) sum<<<10, 64>>>(in, partial, total);
    show("total", take(total, 1));
    cudaFree(in);
    cudaFree(partial);
}

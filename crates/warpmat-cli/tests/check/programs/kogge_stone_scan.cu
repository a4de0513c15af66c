// An inclusive scan of several blocks: scan each, scan their totals, add those back.
#include "common.h"

const int BLOCK = 64;

__global__ void scanBlocks(float *data, float *totals, int n) {
    __shared__ float part[BLOCK];
    int t = threadIdx.x, i = blockIdx.x * BLOCK + t;
    part[t] = i < n ? data[i] : 0;
    for (int stride = 1; stride < BLOCK; stride *= 2) {
        __syncthreads();
        float before = t >= stride ? part[t - stride] : 0; // finds: race
        __syncthreads(); // twin:
        part[t] += before;
    }
    if (i < n) data[i] = part[t];
    if (totals && t == BLOCK - 1) totals[blockIdx.x] = part[t];
}

__global__ void addTotals(float *data, const float *totals, int n) {
    int i = blockIdx.x * BLOCK + threadIdx.x;
    if (blockIdx.x > 0 && i < n) data[i] += totals[blockIdx.x - 1];
}

int main() {
    const int n = 1000, blocks = (n + BLOCK - 1) / BLOCK;
    float *data = upload(numbers<float>(n, 9)), *totals = allocate<float>(blocks);
    scanBlocks<<<blocks, BLOCK>>>(data, totals, n);
    scanBlocks<<<1, BLOCK>>>(totals, nullptr, blocks);
    addTotals<<<blocks, BLOCK>>>(data, totals, n);
    show("scan", take(data, n));
    cudaFree(totals);
}

// A histogram with private bins for each block.
#include "common.h"

__global__ void count(const unsigned char *text, int n, unsigned *bins) {
    __shared__ unsigned own[256];
    own[threadIdx.x] = 0;
    __syncthreads();
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) atomicAdd(&own[text[i]], 1);
    __syncthreads();
    atomicAdd(&bins[threadIdx.x], own[threadIdx.x]); // finds: race // twin: bins[threadIdx.x] += own[threadIdx.x];
}

int main() {
    unsigned char *text = upload(numbers<unsigned char>(9001, 256));
    unsigned *bins = allocate<unsigned>(256);
    CHECK(cudaMemset(bins, 0, 256 * sizeof(unsigned)));
    count<<<4, 256>>>(text, 9001, bins);
    show("bins", take(bins, 256));
    cudaFree(text);
}

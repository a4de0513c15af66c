// Asks the device what it offers, opts in to 64 KiB of shared memory, and allocates in stream order.
#include "common.h"

const int N = 16384;

__global__ void reverse(int *data) {
    extern __shared__ int staged[];
    for (int i = threadIdx.x; i < N; i += blockDim.x) staged[i] = data[i];
    __syncthreads();
    for (int i = threadIdx.x; i < N; i += blockDim.x) data[i] = staged[N - 1 - i];
}

int main() {
    cudaDeviceProp device;
    cudaFuncAttributes kernel;
    int optIn, blocks, grid, block, *data;
    CHECK(cudaSetDevice(0));
    CHECK(cudaGetDeviceProperties(&device, 0));
    CHECK(cudaDeviceGetAttribute(&optIn, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0));
    CHECK(cudaFuncSetAttribute(reverse, cudaFuncAttributeMaxDynamicSharedMemorySize, N * sizeof(int))); // twin:
    CHECK(cudaFuncGetAttributes(&kernel, reverse));
    CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, reverse, 256, 0));
    CHECK(cudaOccupancyMaxPotentialBlockSize(&grid, &block, reverse));
    printf("%d %d %zu %d %d %zu\n", device.warpSize, device.maxThreadsPerBlock, device.sharedMemPerBlock,
           device.maxGridSize[1], optIn >= 65536, kernel.sharedSizeBytes);
    printf("%d %d %d\n", blocks, block, grid == 2 * device.multiProcessorCount);

    std::vector<int> host = numbers<int>(N, 99);
    CHECK(cudaMallocAsync(&data, N * sizeof(int), cudaStreamPerThread));
    CHECK(cudaMemcpyAsync(data, host.data(), N * sizeof(int), cudaMemcpyHostToDevice, cudaStreamPerThread));
    reverse<<<1, block, N * sizeof(int), cudaStreamPerThread>>>(data); // finds: bad-launch
    CHECK(cudaMemcpyAsync(host.data(), data, N * sizeof(int), cudaMemcpyDeviceToHost, cudaStreamPerThread));
    CHECK(cudaFreeAsync(data, cudaStreamPerThread));
    CHECK(cudaStreamSynchronize(cudaStreamPerThread));
    show("reversed", host);
}

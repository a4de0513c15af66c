// Chunks of one pinned array go up, are squared and come back, each in its own stream.
#include "common.h"

__global__ void square(float *data) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    data[i] *= data[i];
}

int main() {
    const int chunks = 4, size = 256;
    float *host, *device = allocate<float>(chunks * size);
    CHECK(cudaMallocHost(&host, chunks * size * sizeof(float)));
    for (int i = 0; i < chunks * size; i++) host[i] = i % 31;
    cudaStream_t streams[chunks];
    cudaEvent_t start, stop;
    cudaEventCreate(&start);
    cudaEventCreate(&stop);
    cudaEventRecord(start);
    for (int c = 0; c < chunks; c++) {
        cudaStreamCreate(&streams[c]);
        cudaMemcpyAsync(device + c * size, host + c * size, size * sizeof(float), cudaMemcpyHostToDevice, streams[c]);
        square<<<2, size / 2, 0, streams[c]>>>(device + c * size);
        cudaMemcpyAsync(host + c * size, device + c * size, size * sizeof(float), cudaMemcpyDeviceToHost, streams[c]);
    }
    cudaEventRecord(stop);
    cudaEventSynchronize(stop); // twin:
    float total = 0, milliseconds = -1;
    for (int i = 0; i < chunks * size; i++) total += host[i]; // finds: race
    CHECK(cudaEventElapsedTime(&milliseconds, start, stop));
    printf("%g, timed: %d\n", total, milliseconds > 0);
    for (cudaStream_t stream : streams) cudaStreamDestroy(stream);
    cudaFreeHost(host);
    cudaFree(device);
}

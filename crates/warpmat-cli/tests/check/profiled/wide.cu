// A warp stores and loads 8 and then 16 bytes a lane in shared memory, for each line of the input.
// A line has each lane's element, or -1 for a lane that takes no part.
#include <cstdio>

template <class T> __global__ void exchange(const int *elements, T *data) {
    __shared__ T tile[1024];
    int t = threadIdx.x, stored = elements[t], loaded = elements[32 + t];
    if (stored >= 0) tile[stored] = data[t];
    __syncthreads();
    if (loaded >= 0) data[t] = tile[loaded];
}

int main() {
    int line[64], *elements;
    float4 *data;
    cudaMalloc(&elements, sizeof(line));
    cudaMalloc(&data, 32 * sizeof(float4));
    cudaMemset(data, 0, 32 * sizeof(float4));
    for (int t = 0; scanf("%d", line + t) == 1; t = (t + 1) % 32) {
        line[32 + t] = line[t];
        if (t < 31) continue;
        cudaMemcpy(elements, line, sizeof(line), cudaMemcpyHostToDevice);
        exchange<<<1, 32>>>(elements, (double *)data);
        exchange<<<1, 32>>>(elements, data);
    }
    cudaFree(elements);
    cudaFree(data);
    return cudaDeviceSynchronize();
}

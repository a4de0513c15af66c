// Misuses the runtime in many ways, and prints what each call returns.
#include <cstdio>
#include <cstdlib>

#define SHOW(...) show(#__VA_ARGS__, (__VA_ARGS__))
#define LAUNCH(...) (__VA_ARGS__), show(#__VA_ARGS__, cudaPeekAtLastError())

void show(const char *call, cudaError_t status) {
    printf("%s: %d %s, %s; then %d\n", call, status, cudaGetErrorName(status), cudaGetErrorString(status), cudaGetLastError());
}

__constant__ int table[4];
__global__ void nothing() {}
__global__ void __launch_bounds__(64) bounded() {}
__global__ void store(int *to) { *to = 1; }

int main() {
    static int host[4096];
    int *device, *other, *pinned, value;
    size_t pitch;
    float time;
    cudaEvent_t never, untimed;
    cudaPointerAttributes attributes;
    SHOW(cudaSetDevice(99));
    SHOW(cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, 99));
    SHOW(cudaMalloc(&other, size_t(1) << 50));
    SHOW(cudaMalloc(&other, 0));
    printf("null: %d\n", other == nullptr);
    SHOW(cudaMalloc((void **)nullptr, 4));
    SHOW(cudaMalloc(&device, 1024));
    SHOW(cudaMallocHost(&pinned, 1024));
    SHOW(cudaMallocPitch(&other, &pitch, 520, 3));
    printf("pitch: %zu\n", pitch);
    SHOW(cudaMemcpy(device, host, 0, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(device, host, 1028, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(host, device, 1028, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(host, device, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(device, host, 4, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(device, host, 4, cudaMemcpyDeviceToDevice));
    SHOW(cudaMemcpy(device, other, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(device, other, 4, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy(device, host, 4, cudaMemcpyHostToHost));
    SHOW(cudaMemcpy(pinned, device, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy(device, pinned, 4, cudaMemcpyDeviceToDevice));
    SHOW(cudaMemcpy(device, host, 4, cudaMemcpyKind(9)));
    SHOW(cudaMemcpy(nullptr, device, 4, cudaMemcpyDeviceToHost));
    SHOW(cudaMemcpy2D(other, pitch, host, 100, 520, 3, cudaMemcpyHostToDevice));
    SHOW(cudaMemcpy2D(other, pitch, host, 520, 520, 4, cudaMemcpyHostToDevice));
    SHOW(cudaMemset(device, 0, 1028));
    SHOW(cudaMemset(host, 0, 4));
    SHOW(cudaMemset(pinned, 0, 4));
    SHOW(cudaMemset2D(other, 100, 0, 520, 3));
    SHOW(cudaMemcpyToSymbol(table, host, 20));
    SHOW(cudaMemcpyToSymbol(host, host, 4));
    SHOW(cudaMemcpyToSymbol(table, host, 4, 0, cudaMemcpyDeviceToHost));
    SHOW(cudaPointerGetAttributes(&attributes, host));
    printf("type: %d\n", attributes.type);
    SHOW(cudaPointerGetAttributes(&attributes, device + 1));
    printf("type: %d\n", attributes.type);
    LAUNCH(nothing<<<1, 1025>>>());
    LAUNCH(nothing<<<0, 32>>>());
    LAUNCH(nothing<<<1, dim3(1, 1, 65)>>>());
    LAUNCH(nothing<<<dim3(1, 65536), 1>>>());
    LAUNCH(nothing<<<1, 1, 49153>>>());
    LAUNCH(bounded<<<1, 65>>>());
    SHOW(cudaFuncSetAttribute(nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 20));
    SHOW(cudaEventCreate(&never));
    SHOW(cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming));
    SHOW(cudaEventQuery(never));
    SHOW(cudaEventElapsedTime(&time, never, never));
    SHOW(cudaEventRecord(untimed));
    SHOW(cudaEventSynchronize(untimed));
    SHOW(cudaEventElapsedTime(&time, untimed, untimed));
    SHOW(cudaHostUnregister(host));
    SHOW(cudaFree(nullptr));
    SHOW(cudaFree(host));
    SHOW(cudaFree(device + 1));
    SHOW(cudaFree(pinned));
    SHOW(cudaFreeHost(device));
    SHOW(cudaFree(other));
    SHOW(cudaFree(other));
    LAUNCH(store<<<1, 1>>>(nullptr));
    SHOW(cudaDeviceSynchronize());
    SHOW(cudaMalloc(&other, 4));
    SHOW(cudaFree(device));
}

// A kernel works on mapped and on registered host memory, and a host function reports in stream order.
#include "common.h"

__global__ void add(const int *in, int *out) { out[threadIdx.x] += in[threadIdx.x]; }

void report(void *out) { printf("in the callback: %d\n", ((int *)out)[63]); }

int main() {
    int *in, *dIn, *dOut;
    std::vector<int> out(64, 7);
    cudaStream_t stream;
    CHECK(cudaSetDeviceFlags(cudaDeviceMapHost));
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaHostAlloc(&in, 64 * sizeof(int), cudaHostAllocMapped));
    CHECK(cudaHostRegister(out.data(), 64 * sizeof(int), cudaHostRegisterMapped));
    CHECK(cudaHostGetDevicePointer(&dIn, in, 0));
    CHECK(cudaHostGetDevicePointer(&dOut, out.data(), 0));
    for (int round = 1; round <= 2; round++) {
        for (int i = 0; i < 64; i++) in[i] = i * round; // finds: race
        add<<<1, 64, 0, stream>>>(dIn, dOut);
        CHECK(cudaLaunchHostFunc(stream, report, out.data()));
        CHECK(cudaStreamSynchronize(stream)); // twin:
    }
    show("out", out);
    CHECK(cudaHostUnregister(out.data()));
    CHECK(cudaFreeHost(in));
    CHECK(cudaStreamDestroy(stream));
}

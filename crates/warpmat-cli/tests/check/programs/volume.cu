// A 3-D allocation, copied in and out with cudaMemcpy3D.
#include "common.h"

const int W = 10, H = 6, D = 4;

__global__ void addDepth(cudaPitchedPtr volume) {
    char *slice = (char *)volume.ptr + blockIdx.x * volume.pitch * H;
    float *row = (float *)(slice + threadIdx.y * volume.pitch);
    row[threadIdx.x] += blockIdx.x;
}

int main() {
    std::vector<float> host = numbers<float>(W * H * D, 20);
    cudaExtent extent = make_cudaExtent(W * sizeof(float), H, D);
    cudaPitchedPtr volume;
    CHECK(cudaMalloc3D(&volume, extent)); // twin: CHECK(cudaMalloc3D(&volume, make_cudaExtent(W * sizeof(float), H, D - 1)));
    cudaMemset3D(volume, 0, extent); // finds: bad-copy
    cudaMemcpy3DParms copy = {};
    copy.srcPtr = make_cudaPitchedPtr(host.data(), W * sizeof(float), W, H);
    copy.dstPtr = volume;
    copy.extent = extent;
    copy.kind = cudaMemcpyHostToDevice;
    CHECK(cudaMemcpy3D(&copy));
    addDepth<<<D, dim3(W, H)>>>(volume);
    std::swap(copy.srcPtr, copy.dstPtr);
    copy.kind = cudaMemcpyDeviceToHost;
    copy.srcPos = make_cudaPos(sizeof(float), 1, 1);
    copy.extent = make_cudaExtent(3 * sizeof(float), 4, 2);
    CHECK(cudaMemcpy3D(&copy));
    show("volume", host);
    cudaFree(volume.ptr);
}

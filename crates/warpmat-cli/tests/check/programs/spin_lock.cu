// A dot product whose blocks take a lock to add their share.
#include "common.h"

struct Lock {
    int *state;
    __device__ void take() {
        while (atomicCAS(state, 0, 1) != 0) {} // finds: hang
        __threadfence();
    }
    __device__ void release() {
        __threadfence();
        atomicExch(state, 0); // twin:
    }
};

__global__ void dot(Lock lock, const int *a, const int *b, volatile int *result) {
    __shared__ int share;
    if (threadIdx.x == 0) share = 0;
    __syncthreads();
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    atomicAdd(&share, a[i] * b[i]);
    __syncthreads();
    if (threadIdx.x == 0) {
        lock.take();
        *result = *result + share;
        lock.release();
    }
}

int main() {
    int *a = upload(numbers<int>(512, 30)), *b = upload(numbers<int>(512, 30, 2)), *result = upload(std::vector<int>{0});
    Lock lock = {upload(std::vector<int>{0})};
    dot<<<8, 64>>>(lock, a, b, result);
    show("dot", take(result, 1));
    cudaFree(a);
    cudaFree(b);
    cudaFree(lock.state);
}

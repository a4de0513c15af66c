// Threads past the end return before the barrier, which GPUs since Volta allow.
#include "common.h"

__global__ void differences(const int *in, int *out, int n) {
    __shared__ int near[128];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    if (i >= n) return; // twin: if (i > n) return;
    near[t] = in[i]; // finds: out-of-bounds
    __syncthreads();
    out[i] = t == 0 ? near[t] : near[t] - near[t - 1];
}

int main() {
    int *in = upload(numbers<int>(300, 1000)), *out = allocate<int>(300);
    differences<<<3, 128>>>(in, out, 300);
    show("differences", take(out, 300));
    cudaFree(in);
}

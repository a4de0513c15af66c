// A tree reduction whose block size is a template argument, with the last warp unrolled.
#include "common.h"

template <unsigned BLOCK, class T> __global__ void reduce(const T *in, T *out, unsigned n) {
    extern __shared__ unsigned char bytes[];
    T *sums = reinterpret_cast<T *>(bytes);
    unsigned t = threadIdx.x, i = blockIdx.x * 2 * BLOCK + t;
    sums[t] = (i < n ? in[i] : 0) + (i + BLOCK < n ? in[i + BLOCK] : 0); // finds: out-of-bounds
    __syncthreads();
    for (unsigned half = BLOCK / 2; half > 32; half >>= 1) {
        if (t < half) sums[t] += sums[t + half];
        __syncthreads();
    }
    if (t < 32) {
        T mine = sums[t];
#pragma unroll
        for (unsigned half = 32; half > 0; half >>= 1) {
            mine += sums[t + half];
            __syncwarp();
            sums[t] = mine;
            __syncwarp();
        }
    }
    if (t == 0) out[blockIdx.x] = sums[0];
}

template <class T> void run(const char *name) {
    T *in = upload(numbers<T>(3000, 50)), *out = allocate<T>(6);
    reduce<256><<<6, 256, 256 * sizeof(T)>>>(in, out, 3000); // twin: reduce<256><<<6, 256, 256>>>(in, out, 3000);
    show(name, take(out, 6));
    cudaFree(in);
}

int main() {
    run<float>("float");
    run<double>("double");
}

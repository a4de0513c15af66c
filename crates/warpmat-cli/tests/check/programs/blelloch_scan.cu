// The work-efficient exclusive scan: an up-sweep and a down-sweep in shared memory.
#include "common.h"

const int N = 256;

__global__ void scan(const int *in, int *out) {
    __shared__ int tree[N];
    int t = threadIdx.x, stride = 1;
    tree[2 * t] = in[2 * t];
    tree[2 * t + 1] = in[2 * t + 1];
    for (int active = N / 2; active > 0; active /= 2, stride *= 2) {
        __syncthreads();
        if (t < active) tree[stride * (2 * t + 2) - 1] += tree[stride * (2 * t + 1) - 1];
    }
    if (t == 0) tree[N - 1] = 0;
    for (int active = 1; active < N; active *= 2) {
        stride /= 2;
        __syncthreads(); // twin:
        if (t < active) {
            int left = stride * (2 * t + 1) - 1, right = left + stride;
            int carried = tree[left];  // finds: race
            tree[left] = tree[right];  // finds: race
            tree[right] += carried;    // finds: race
        }
    }
    __syncthreads();
    out[2 * t] = tree[2 * t];
    out[2 * t + 1] = tree[2 * t + 1];
}

int main() {
    int *in = upload(numbers<int>(N, 10)), *out = allocate<int>(N);
    scan<<<1, N / 2>>>(in, out);
    show("scan", take(out, N));
    cudaFree(in);
}

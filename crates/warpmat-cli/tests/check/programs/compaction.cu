// Keeps the even numbers, with one atomic a warp. Their order varies, so only their sum is printed.
#include "common.h"

__global__ void keepEven(const int *in, int *out, int *kept) {
    int value = in[blockIdx.x * blockDim.x + threadIdx.x], lane = threadIdx.x % 32, first = 0;
    unsigned even = __ballot_sync(~0u, value % 2 == 0);
    if (lane == 0) first = atomicAdd(kept, __popc(even)); // finds: uninitialized
    first = __shfl_sync(~0u, first, 0);
    if (value % 2 == 0) out[first + __popc(even & ((1u << lane) - 1))] = value;
}

int main() {
    int *in = upload(numbers<int>(512, 1000)), *out = allocate<int>(512), *kept = allocate<int>(1);
    cudaMemset(kept, 0, sizeof(int)); // twin:
    keepEven<<<4, 128>>>(in, out, kept);
    int count = take(kept, 1)[0], total = 0;
    std::vector<int> even = take(out, 512);
    for (int i = 0; i < count; i++) total += even[i];
    printf("%d even numbers sum to %d\n", count, total);
    cudaFree(in);
}

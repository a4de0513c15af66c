// Bitonic sort in global memory, one launch a step.
#include "common.h"

__global__ void step(int *keys, int distance, int run) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, partner = i ^ distance;
    if (partner < i) return; // twin:
    int a = keys[i], b = keys[partner]; // finds: race
    if ((a > b) == ((i & run) == 0)) {
        keys[i] = b;       // finds: race
        keys[partner] = a; // finds: race
    }
}

int main() {
    const int n = 512;
    int *keys = upload(numbers<int>(n, 10000));
    for (int run = 2; run <= n; run *= 2)
        for (int distance = run / 2; distance > 0; distance /= 2) step<<<n / 128, 128>>>(keys, distance, run);
    show("sorted", take(keys, n));
}

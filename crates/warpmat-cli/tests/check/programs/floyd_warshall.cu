// All shortest paths in place, one launch for each vertex that a path may pass through.
#include "common.h"

const int N = 24;

__global__ void through(int *distance, int first, int last) {
    int to = blockIdx.x * blockDim.x + threadIdx.x, from = blockIdx.y * blockDim.y + threadIdx.y;
    for (int k = first; k <= last; k++) {
        int detour = distance[from * N + k] + distance[k * N + to]; // finds: race
        if (detour < distance[from * N + to]) distance[from * N + to] = detour;
        __syncthreads();
    }
}

int main() {
    std::vector<int> host = numbers<int>(N * N, 90);
    for (int i = 0; i < N; i++) host[i * N + i] = 0;
    int *distance = upload(host);
    dim3 grid(3, 3), block(8, 8);
    for (int k = 0; k < N; k++) through<<<grid, block>>>(distance, k, k); // twin: through<<<grid, block>>>(distance, 0, N - 1);
    show("distances", take(distance, N * N));
}

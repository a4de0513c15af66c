// Distances on a grid map, relaxed between two buffers until a flag says that nothing changed.
#include "common.h"

const int W = 20, H = 14, FAR = 10000;
__constant__ int dx[4] = {1, -1, 0, 0}, dy[4] = {0, 0, 1, -1};
__device__ bool changed;

__global__ void relax(const char *blocked, const int *before, int *after) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= W || y >= H) return;
    int best = before[y * W + x];
    for (int d = 0; d < 4 && blocked[y * W + x] != 4; d++) {
        int nx = x + dx[d], ny = y + dy[d];
        if (nx < 0 || nx >= W || ny < 0 || ny >= H) continue; // twin: if (nx < 0 || nx >= W || ny < 0) continue;
        best = min(best, before[ny * W + nx] + 1); // finds: out-of-bounds
    }
    if (best != before[y * W + x]) changed = true;
    after[y * W + x] = best;
}

int main() {
    std::vector<int> start(W * H, FAR);
    start[3 * W + 3] = 0;
    char *blocked = upload(numbers<char>(W * H, 5));
    int *before = upload(start), *after = allocate<int>(W * H);
    for (bool again = true; again; std::swap(before, after)) {
        again = false;
        CHECK(cudaMemcpyToSymbol(changed, &again, sizeof(bool)));
        relax<<<dim3(3, 2), dim3(8, 8)>>>(blocked, before, after);
        CHECK(cudaMemcpyFromSymbol(&again, changed, sizeof(bool)));
    }
    show("distances", take(before, W * H));
    cudaFree(after);
    cudaFree(blocked);
}

// A 2-D convolution: weights in constant memory, and a tile with a halo in shared memory.
#include "common.h"

const int TILE = 8, R = 2, W = 37, H = 21;
__constant__ float weights[2 * R + 1][2 * R + 1];

__global__ void convolve(const float *in, float *out) {
    __shared__ float tile[TILE + 2 * R][TILE + 2 * R]; // twin: __shared__ float tile[TILE + R][TILE + 2 * R];
    int x = blockIdx.x * TILE + threadIdx.x - R, y = blockIdx.y * TILE + threadIdx.y - R;
    bool inside = x >= 0 && x < W && y >= 0 && y < H;
    tile[threadIdx.y][threadIdx.x] = inside ? in[y * W + x] : 0.0f; // finds: out-of-bounds
    __syncthreads();
    int tx = threadIdx.x - R, ty = threadIdx.y - R;
    if (!inside || tx < 0 || tx >= TILE || ty < 0 || ty >= TILE) return;
    float sum = 0;
    for (int j = 0; j <= 2 * R; j++)
        for (int i = 0; i <= 2 * R; i++) sum += weights[j][i] * tile[ty + j][tx + i];
    out[y * W + x] = sum;
}

int main() {
    CHECK(cudaMemcpyToSymbol(weights, numbers<float>(25, 5).data(), sizeof(weights)));
    float *in = upload(numbers<float>(W * H, 256)), *out = allocate<float>(W * H);
    convolve<<<dim3((W + TILE - 1) / TILE, (H + TILE - 1) / TILE), dim3(TILE + 2 * R, TILE + 2 * R)>>>(in, out);
    show("picture", take(out, W * H));
    cudaFree(in);
}

// A tiled product of matrices whose sides are no multiples of the tile.
#include "common.h"

template <int T> __global__ void product(const float *a, const float *b, float *c, int m, int k, int n) {
    __shared__ float left[T][T], right[T][T];
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * T + y, col = blockIdx.x * T + x;
    float sum = 0;
    for (int base = 0; base < k; base += T) {
        left[y][x] = row < m && base + x < k ? a[row * k + base + x] : 0;
        right[y][x] = col < n && base + y < k ? b[(base + y) * n + col] : 0; // twin: if (col < n && base + y < k) right[y][x] = b[(base + y) * n + col];
        __syncthreads();
        for (int i = 0; i < T; i++) sum += left[y][i] * right[i][x]; // finds: uninitialized
        __syncthreads();
    }
    if (row < m && col < n) c[row * n + col] = sum;
}

int main() {
    const int m = 35, k = 13, n = 41;
    float *a = upload(numbers<float>(m * k, 9)), *b = upload(numbers<float>(k * n, 9, 2));
    float *small = allocate<float>(m * n), *large = allocate<float>(m * n);
    product<4><<<dim3(11, 9), dim3(4, 4)>>>(a, b, small, m, k, n);
    product<16><<<dim3(3, 3), dim3(16, 16)>>>(a, b, large, m, k, n);
    show("tiles of 4", take(small, m * n));
    show("tiles of 16", take(large, m * n));
    cudaFree(a);
    cudaFree(b);
}

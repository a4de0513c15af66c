// Only the upper triangle is computed. The whole matrix is fetched, and only that triangle is used.
#include "common.h"

const int N = 15;

__global__ void gram(const int *a, int *out) {
    int row = threadIdx.y, col = threadIdx.x;
    if (col < row) return; // twin: if (col <= row) return;
    int sum = 0;
    for (int i = 0; i < N; i++) sum += a[row * N + i] * a[col * N + i];
    out[row * N + col] = sum;
}

int main() {
    int *a = upload(numbers<int>(N * N, 6)), *out = allocate<int>(N * N), host[N][N], total = 0;
    gram<<<1, dim3(N, N)>>>(a, out);
    cudaMemcpy(host, out, sizeof(host), cudaMemcpyDeviceToHost);
    for (int row = 0; row < N; row++)
        for (int col = row; col < N; col++) total += host[row][col]; // finds: uninitialized
    for (int row = 0; row < N; row++)
        for (int col = 0; col < row; col++) host[row][col] = host[col][row];
    printf("%d %d\n", total, host[N - 1][0]);
    cudaFree(a);
    cudaFree(out);
}

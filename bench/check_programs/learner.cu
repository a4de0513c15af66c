// A first tiled product, of 64 x 64 matrices, checked against the host's.
#include <cstdio>
#include <cstdlib>
#include <ctime>

const int N = 64, TILE = 16;

__global__ void multiply(const int *a, const int *b, int *c) {
    __shared__ int rowsOfA[TILE][TILE], columnsOfB[TILE][TILE];
    int row = blockIdx.y * TILE + threadIdx.y, column = blockIdx.x * TILE + threadIdx.x, sum = 0;
    for (int start = 0; start < N; start += TILE) {
        rowsOfA[threadIdx.y][threadIdx.x] = a[row * N + start + threadIdx.x];
        columnsOfB[threadIdx.y][threadIdx.x] = b[(start + threadIdx.y) * N + column];
        __syncthreads();
        for (int k = 0; k < TILE; k++) sum += rowsOfA[threadIdx.y][k] * columnsOfB[k][threadIdx.x];
        __syncthreads();
    }
    c[row * N + column] = sum;
}

int main() {
    int host[3][N * N], *device[3], wrong = 0;
    srand(time(nullptr));
    for (int m = 0; m < 3; m++) {
        for (int &value : host[m]) value = rand() % 100;
        cudaMalloc(&device[m], sizeof(host[m]));
        cudaMemcpy(device[m], host[m], sizeof(host[m]), cudaMemcpyHostToDevice);
    }
    multiply<<<dim3(N / TILE, N / TILE), dim3(TILE, TILE)>>>(device[0], device[1], device[2]);
    cudaMemcpy(host[2], device[2], sizeof(host[2]), cudaMemcpyDeviceToHost);
    for (int i = 0; i < N * N; i++) {
        int sum = 0;
        for (int k = 0; k < N; k++) sum += host[0][i / N * N + k] * host[1][k * N + i % N];
        wrong += sum != host[2][i];
    }
    printf("%d wrong\n", wrong);
    for (int *matrix : device) cudaFree(matrix);
    return wrong != 0;
}

// y = 2x + y with one thread for each of 2^20 elements, checked against the host's.
#include <cstdio>
#include <cstdlib>
#include <ctime>

const int N = 1 << 20;
float x[N], y[N], result[N];

__global__ void saxpy(float a, const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < N) y[i] = a * x[i] + y[i];
}

int main() {
    srand(time(nullptr));
    for (int i = 0; i < N; i++) x[i] = rand() % 1000, y[i] = rand() % 1000;
    float *deviceX, *deviceY;
    cudaMalloc(&deviceX, sizeof(x));
    cudaMalloc(&deviceY, sizeof(y));
    cudaMemcpy(deviceX, x, sizeof(x), cudaMemcpyHostToDevice);
    cudaMemcpy(deviceY, y, sizeof(y), cudaMemcpyHostToDevice);
    saxpy<<<N / 256, 256>>>(2, deviceX, deviceY);
    cudaMemcpy(result, deviceY, sizeof(y), cudaMemcpyDeviceToHost);
    int wrong = 0;
    for (int i = 0; i < N; i++) wrong += result[i] != 2 * x[i] + y[i];
    printf("%d wrong\n", wrong);
    cudaFree(deviceX);
    cudaFree(deviceY);
    return wrong != 0;
}

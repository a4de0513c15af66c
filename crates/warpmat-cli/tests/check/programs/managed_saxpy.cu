// Managed memory, with the host reading the kernel's input while the kernel runs.
#include "common.h"

__managed__ int calls = 40;

struct Vectors {
    float *x, *y;
    int n;
};

__global__ void saxpy(float a, const Vectors *v) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < v->n) v->y[i] += a * v->x[i];
    if (i == 0) calls++;
}

int main() {
    Vectors *v;
    CHECK(cudaMallocManaged(&v, sizeof(Vectors)));
    v->n = 1001;
    CHECK(cudaMallocManaged(&v->x, v->n * sizeof(float)));
    CHECK(cudaMallocManaged(&v->y, v->n * sizeof(float)));
    for (int i = 0; i < v->n; i++) v->x[i] = i % 7, v->y[i] = 1;
    for (int round = 0; round < 2; round++) {
        saxpy<<<4, 256>>>(2, v);
        float inputs = 0, outputs = 0;
        for (int i = 0; i < v->n; i++) inputs += v->x[i];
        CHECK(cudaDeviceSynchronize()); // twin:
        for (int i = 0; i < v->n; i++) outputs += v->y[i]; // finds: race
        printf("%g %g %d\n", inputs, outputs, calls);
        v->x[5] = 100;
    }
    cudaFree(v->x);
    cudaFree(v->y);
    cudaFree(v);
}

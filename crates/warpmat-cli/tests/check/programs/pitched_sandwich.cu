// T * M * transpose(T) on pitched matrices, in two launches.
#include "common.h"

const int N = 19;

struct Matrix {
    double *data;
    size_t pitch;
    __device__ double &at(int row, int col) const { return ((double *)((char *)data + row * pitch))[col]; }
};

__global__ void multiply(Matrix a, Matrix b, bool transposed, Matrix out) {
    int col = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= N || col >= N) return;
    double sum = 0;
    for (int i = 0; i < N; i++) sum += a.at(row, i) * (transposed ? b.at(col, i) : b.at(i, col));
    out.at(row, col) = sum;
}

int main() {
    const size_t width = N * sizeof(double);
    Matrix all[4], &t = all[0], &m = all[1], &half = all[2], &out = all[3];
    for (Matrix &matrix : all) CHECK(cudaMallocPitch(&matrix.data, &matrix.pitch, width, N));
    std::vector<double> host = numbers<double>(N * N, 7);
    CHECK(cudaMemcpy2D(t.data, t.pitch, host.data(), width, width, N, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy2D(m.data, m.pitch, t.data, t.pitch, width, N, cudaMemcpyDeviceToDevice));
    CHECK(cudaMemset2D(out.data, out.pitch, 0, width, N));
    multiply<<<dim3(3, 3), dim3(8, 8)>>>(t, m, false, half);
    multiply<<<dim3(3, 3), dim3(8, 8)>>>(half, t, true, out);
    cudaMemcpy2D(host.data(), width, out.data, out.pitch, width, N, cudaMemcpyDeviceToHost); // finds: bad-copy // twin: cudaMemcpy2D(host.data(), out.pitch, out.data, width, width, N, cudaMemcpyDeviceToHost);
    show("sandwich", host);
    for (Matrix &matrix : all) cudaFree(matrix.data);
}

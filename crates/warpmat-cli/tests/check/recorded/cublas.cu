// cuBLAS at its edges: what it refuses, what it skips, and what it makes of zeros and NaNs.
#include <cmath>
#include <cublas_v2.h>
#include <initializer_list>

#include "recorded.h"

const cublasOperation_t N = CUBLAS_OP_N, T = CUBLAS_OP_T;
float *a, *b, *c, *nans, zero = 0, one = 1, two = 2, found;
int place;

void reset() {
    for (int i = 0; i < 64; i++) a[i] = i * i % 7 - 3, b[i] = i % 5 - 2, c[i] = i + 1, nans[i] = NAN;
    found = place = -1;
}

void show(const char *call, int status) {
    cudaDeviceSynchronize();
    printf("%s: %d, found %g at %d, c", call, status, found, place);
    for (int i = 0; i < 8; i++) std::isnan(c[i]) ? printf(" nan") : printf(" %g", c[i] + 0);
    puts("");
    reset();
}
#define SHOW(...) show(#__VA_ARGS__, (__VA_ARGS__))

int main() {
    cublasHandle_t h;
    cublasCreate(&h);
    for (float **each : {&a, &b, &c, &nans}) cudaMallocManaged(each, 64 * sizeof(float));
    reset();
    SHOW(cublasSgemm(h, N, T, 2, 3, 4, &two, a, 3, b, 4, &one, c, 2));
    SHOW(cublasSgemm(h, CUBLAS_OP_C, N, 2, 3, 4, &two, a, 4, b, 4, &one, c, 3));
    SHOW(c[1] = NAN, cublasSgemm(h, N, N, 2, 2, 2, &one, a, 2, b, 2, &zero, c, 2));
    SHOW(cublasSgemm(h, N, N, 2, 2, 2, &zero, nans, 2, b, 2, &two, c, 2));
    SHOW(cublasSgemm(h, N, N, 2, 2, 0, &one, a, 2, b, 1, &two, c, 2));
    SHOW(cublasSgemm(h, N, N, 0, 2, 2, &one, a, 1, b, 2, &two, c, 1));
    SHOW(cublasSgemm(h, N, N, 0, 2, 2, &one, a, 0, b, 2, &two, c, 0));
    SHOW(cublasSgemm(h, N, N, -1, 2, 2, &one, a, 2, b, 2, &two, c, 2));
    SHOW(cublasSgemm(h, N, N, 3, 2, 2, &one, a, 2, b, 2, &two, c, 3));
    SHOW(cublasSgemm(h, N, T, 2, 3, 2, &one, a, 2, b, 2, &two, c, 2));
    SHOW(cublasSgemm(h, N, N, 3, 2, 2, &one, a, 3, b, 2, &two, c, 2));
    SHOW(cublasSgemm(h, cublasOperation_t(9), N, 2, 2, 2, &one, a, 2, b, 2, &two, c, 2));
    SHOW(cublasSgemm(nullptr, N, N, 2, 2, 2, &one, a, 2, b, 2, &two, c, 2));
    SHOW(cublasSgemmStridedBatched(h, N, N, 2, 2, 2, &one, a, 2, 0, b, 2, 4, &one, c, 2, 4, 2));
    SHOW(cublasSgemmStridedBatched(h, N, N, 2, 2, 2, &one, a, 2, 4, b, 2, 4, &one, c, 2, 4, 0));
    SHOW(cublasSgemmStridedBatched(h, N, N, 2, 2, 2, &one, a, 2, 4, b, 2, 4, &one, c, 2, 4, -1));
    SHOW(cublasGemmEx(h, N, N, 2, 2, 2, &one, a, CUDA_R_32F, 2, b, CUDA_R_32F, 2, &one, c, CUDA_R_32F, 2, CUBLAS_COMPUTE_32F_FAST_TF32, CUBLAS_GEMM_DEFAULT));
    SHOW(cublasGemmEx(h, N, N, 2, 2, 2, &one, a, CUDA_R_16F, 2, b, CUDA_R_32F, 2, &one, c, CUDA_R_32F, 2, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
    SHOW(cublasSgemv(h, N, 3, 2, &two, a, 3, b, -2, &one, c, -2));
    SHOW(cublasSgemv(h, N, 3, 0, &two, a, 3, b, 1, &two, c, 1));
    SHOW(cublasSgemv(h, T, 3, 2, &zero, nans, 3, b, 1, &two, c, 1));
    SHOW(cublasSgemv(h, N, 3, 2, &two, a, 3, b, 0, &one, c, 1));
    SHOW(cublasSgemv(h, N, 3, 2, &two, a, 2, b, 1, &one, c, 1));
    SHOW(cublasSgeam(h, T, N, 2, 3, &two, a, 3, &zero, nans, 2, c, 2));
    SHOW(cublasSgeam(h, N, T, 2, 3, &two, c, 2, &one, b, 3, c, 2));
    SHOW(cublasSgeam(h, T, N, 2, 2, &two, c, 2, &one, b, 2, c, 2));
    SHOW(cublasSgeam(h, N, T, 2, 2, &two, a, 2, &one, c, 2, c, 2));
    SHOW(cublasSgeam(h, T, N, 2, 2, &two, a, 2, &zero, c, 3, c, 2));
    SHOW(cublasSgeam(h, T, T, 2, 2, &two, a, 2, &zero, c, 2, c, 2));
    SHOW(cublasSger(h, 2, 3, &two, a, 0, b, 2, c, 3));
    SHOW(cublasSger(h, 2, 3, &two, a, 1, b, 0, c, 3));
    SHOW(cublasSetMatrix(3, 2, 4, a, 0, c, 3));
    SHOW(cublasGetMatrix(3, 2, 4, a, 3, c, 2));
    SHOW(cublasSetMatrix(-3, 2, 4, a, 3, c, 3));
    for (cublasOperation_t left : {N, T}) {
        // The leading dimensions of A, B and C, how far A is moved, m and k.
        const int cases[][6] = {{8, 8, 8, 0, 4, 4}, {8, 8, 7, 0, 5, 3}, {7, 8, 8, 0, 4, 4}, {8, 7, 8, 0, 4, 4}, {8, 8, 8, 1, 4, 4}, {8, 8, 8, 4, 5, 4}};
        int whole = 1;
        printf("bytes, operations %d and %d:", left, N);
        for (auto [lda, ldb, ldc, moved, m, k] : cases)
            printf(" %d", cublasGemmEx(h, left, N, m, 3, k, &whole, (char *)a + moved, CUDA_R_8I, lda, b, CUDA_R_8I, ldb, &whole, nans, CUDA_R_32I, ldc, CUBLAS_COMPUTE_32I, CUBLAS_GEMM_DEFAULT));
        puts("");
    }
    cudaDeviceSynchronize(), reset();
    SHOW(cublasSsyrk(h, CUBLAS_FILL_MODE_UPPER, N, 3, 2, &one, a, 3, &two, c, 3));
    SHOW(cublasSsyrk(h, CUBLAS_FILL_MODE_LOWER, T, 3, 0, &one, a, 1, &two, c, 3));
    SHOW(cublasSger(h, 2, 3, &two, a, -1, b, 2, c, 3));
    SHOW(cublasSaxpy(h, 3, &two, a, -1, c, 2));
    SHOW(cublasSaxpy(h, 3, &zero, nans, 1, c, 1));
    SHOW(cublasSaxpy(h, -3, &two, a, 1, c, 1));
    SHOW(cublasSscal(h, 3, &two, c, -1));
    SHOW(c[1] = NAN, cublasSscal(h, 3, &zero, c, 1));
    SHOW(cublasScopy(h, 3, a, 0, c, -2));
    SHOW(cublasSswap(h, 3, a, -1, c, 1));
    SHOW(cublasSdot(h, 4, a, -1, b, 2, &found));
    SHOW(cublasSdot(h, 0, a, 1, b, 1, &found));
    SHOW(cublasSasum(h, 4, a, -1, &found));
    SHOW(cublasSnrm2(h, 4, a, 0, &found));
    SHOW(a[0] = 3e30f, a[1] = 4e30f, cublasSnrm2(h, 2, a, 1, &found));
    SHOW(cublasIsamax(h, 9, a, 1, &place));
    SHOW(cublasIsamin(h, 9, a, 1, &place));
    SHOW(cublasIsamax(h, 0, a, 1, &place));
    SHOW(cublasIsamax(h, 4, a, -1, &place));
    SHOW(cublasSetVector(3, 4, &one, 0, c, 1));
    SHOW(cublasSetMatrix(3, 2, 4, a, 2, c, 3));
    SHOW(cublasSetPointerMode(h, cublasPointerMode_t(5)));
    for (float x : {-4.f, 0.f, 3.f})
        for (float y : {-3.f, 0.f, 4.f}) {
            float r = x, z = y, cosine, sine;
            cublasSrotg(h, &r, &z, &cosine, &sine);
            printf("rotg of %g and %g: %.5g %.5g %.5g %.5g\n", x, y, r + 0, z + 0, cosine + 0, sine + 0);
        }
    for (int status : {0, 1, 3, 7, 8, 11, 13, 14, 15, 16})
        printf("%s: %s\n", cublasGetStatusName(cublasStatus_t(status)), cublasGetStatusString(cublasStatus_t(status)));
    for (float *each : {a, b, c, nans}) cudaFree(each);
    cublasDestroy(h);
}

// c = a * b for 128 x 128 floats, through 16 x 16 tiles. product.cl is the same in OpenCL.
extern "C" __global__ void product(const float *a, const float *b, float *c) {
    const int N = 128, TILE = 16;
    __shared__ float left[TILE][TILE], right[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y;
    int row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
    float sum = 0;
    for (int start = 0; start < N; start += TILE) {
        left[y][x] = a[row * N + start + x];
        right[y][x] = b[(start + y) * N + column];
        __syncthreads();
        for (int k = 0; k < TILE; k++) sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    c[row * N + column] = sum;
}

// A weighted sum of five neighbours in a ring of 2^20 floats: over 150 instructions with -G.
extern "C" __global__ void blur(const float *values, const float *weights, float *blurred) {
    const int N = 1 << 20;
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    for (int k = 0; k < 5; k++) sum += weights[k] * values[(i + k + N - 2) % N];
    blurred[i] = sum;
}

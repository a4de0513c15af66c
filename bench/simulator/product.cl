// The same as `product` in kernels.cu.
kernel void product(global const float *a, global const float *b, global float *c) {
    enum { N = 128, TILE = 16 };
    local float left[TILE][TILE], right[TILE][TILE];
    int x = get_local_id(0), y = get_local_id(1);
    int row = get_group_id(1) * TILE + y, column = get_group_id(0) * TILE + x;
    float sum = 0;
    for (int start = 0; start < N; start += TILE) {
        left[y][x] = a[row * N + start + x];
        right[y][x] = b[(start + y) * N + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TILE; k++) sum += left[y][k] * right[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * N + column] = sum;
}

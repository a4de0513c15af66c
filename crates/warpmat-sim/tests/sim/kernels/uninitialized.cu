#include "test.cuh"

TEST(copied_and_never_used, 1, 32) {
    __shared__ int tile[32];
    tile[T] = fresh[T] * 3;
    __syncthreads();
    fresh[32 + T] = tile[31 - T];
}

TEST(decides_a_branch, 1, 32) {
    int value = fresh[T]; // error[uninitialized]
    if (value + 1 > 3) atomicAdd(out, 1);
}

TEST(decides_an_address, 1, 32) {
    int index = fresh[T]; // error[uninitialized]
    out[T] = in[index];
}

DEBUG_TEST(a_pointer_gives_one_finding, 1, 32) {
    int *nowhere = ((int **)fresh)[T]; // error[uninitialized]
    *nowhere = T;
}

TEST(reaches_the_host_by_way_of_others, 1, 32) {
    __shared__ float tile[32];
    tile[T] = fresh[T] * 0.5f; // error[uninitialized]
    __syncthreads();
    out[T] = __shfl_xor_sync(ALL, tile[31 - T], 1);
}

TEST(is_printed, 1, 1) {
    int value = fresh[0]; // error[uninitialized]
    printf("%d\n", value);
}

TEST(in_shared_memory, 2, 32) {
    __shared__ int tile[33];
    tile[T] = T;
    __syncthreads();
    out[I] = tile[T + 1]; // error[uninitialized]
}

TEST(left_by_an_earlier_block, 2, 32) {
    __shared__ int tile[32];
    if (blockIdx.x == 0) tile[T] = T;
    __syncthreads();
    out[I] = tile[31 - T]; // error[uninitialized]
}

TEST(in_a_local_array, 1, 8) {
    int counts[8];
    for (int i = 0; i < in[7]; i++) counts[in[i]] = 0;
    out[T] = counts[T]; // error[uninitialized]
}

DEBUG_TEST(in_a_register, 1, 32) {
    int sum;
    if (T > 0) sum = 0;
    out[T] = sum + 1; // error[uninitialized]
}

TEST(added_to_atomically, 1, 32) {
    atomicAdd(fresh, 1); // error[uninitialized]
    __syncthreads();
    out[T] = fresh[0];
}

TEST(masked_or_not_chosen, 1, 32) {
    int garbage = fresh[T];
    out[T] = (garbage << 8 | 5) & in[255];
    out[32 + T] = in[T] < 32 ? 1 : garbage;
    out[64 + T] = garbage * in[0];
}

TEST(part_of_a_vector, 1, 32) {
    fresh[4 * T] = fresh[4 * T + 1] = fresh[4 * T + 2] = T;
    __syncthreads();
    ((int4 *)fresh)[32 + T] = ((int4 *)fresh)[31 - T]; // error[uninitialized]
    __syncthreads();
    assert(fresh[128 + 4 * T + 2] == 31 - T);
    out[T] = fresh[128 + 4 * T + 3];
}

struct Padded {
    char tag;
    unsigned low : 3, high : 5;
    double value;
};

__device__ __noinline__ Padded doubled(Padded padded) {
    padded.value *= 2;
    return padded;
}

DEBUG_TEST(padding_and_bit_fields, 1, 32) {
    Padded padded;
    padded.tag = T;
    padded.low = 5;
    padded.value = T;
    Padded copy = doubled(padded);
    assert(copy.tag == T && copy.low == 5 && copy.value == 2 * T);
    memcpy((Padded *)out + T, &copy, sizeof copy);
}

TEST(shuffled_from_a_lane_that_left, 1, 20) {
    int next = __shfl_down_sync(ALL, T, 1); // error[uninitialized]
    out[T] = next;
}

TEST(shuffled_and_ignored, 1, 20) {
    int next = __shfl_down_sync(ALL, T, 1);
    out[T] = T < 19 ? next : 0;
}

// Types and helpers for every kernel. NVRTC is given no toolkit header.
#pragma once

typedef long long i64;
typedef unsigned long long u64;
typedef unsigned u32;
typedef unsigned short u16;
typedef unsigned char u8;

#define INLINE static __device__ __forceinline__
#define METHOD __device__ __forceinline__
#define KERNEL extern "C" __global__ void
#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")

constexpr u32 ALL_LANES = 0xffffffffu;

// Adjacent values that move in one instruction.
template <typename Value, int COUNT>
struct alignas(sizeof(Value) * COUNT) Pack {
    Value at[COUNT];
};

template <int COUNT, typename Value>
INLINE Pack<Value, COUNT> load_pack(const Value *from) {
    return *reinterpret_cast<const Pack<Value, COUNT> *>(from);
}

template <int COUNT, typename Value>
INLINE void store_pack(Value *to, const Pack<Value, COUNT> &values) {
    *reinterpret_cast<Pack<Value, COUNT> *>(to) = values;
}

// As store_pack, to global memory. The compiler sometimes leaves that as a store for each value.
template <int COUNT, typename Value>
INLINE void store_whole(Value *to, const Pack<Value, COUNT> &values) {
    if constexpr (sizeof(values) == 16) {
        u32 words[4];
        memcpy(words, &values, 16);
        asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(to), "r"(words[0]), "r"(words[1]), "r"(words[2]),
                     "r"(words[3])
                     : "memory");
    } else if constexpr (sizeof(values) == 8 && COUNT == 2) {
        u32 words[2];
        memcpy(words, &values, 8);
        asm volatile("st.global.v2.b32 [%0], {%1, %2};" ::"l"(to), "r"(words[0]), "r"(words[1]) : "memory");
    } else {
        store_pack<COUNT>(to, values);
    }
}

INLINE void prefetch(const void *address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }

// Whether every row, `stride` values apart, starts where a pack of COUNT may.
template <int COUNT, typename Value>
INLINE bool rows_align(const Value *first, i64 stride) {
    return (u64)first % (COUNT * sizeof(Value)) == 0 && stride % COUNT == 0;
}

template <typename Number>
__host__ __device__ constexpr Number smaller(Number a, Number b) {
    return a < b ? a : b;
}

template <typename Number>
__host__ __device__ constexpr Number ceil_div(Number a, int b) {
    return (a + b - 1) / b;
}

// The least power of two that is not below `count`.
__host__ __device__ constexpr int power_of_two(int count) { return count <= 1 ? 1 : 2 * power_of_two((count + 1) / 2); }

// Lets the next kernel, if it is launched `early`, take its place on the GPU while this one runs.
INLINE void admit_next() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// A kernel that is launched `early` calls this before it touches global memory.
INLINE void await_previous() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

INLINE i64 thread_index() { return (i64)blockIdx.x * blockDim.x + threadIdx.x; }

INLINE i64 thread_count() { return (i64)gridDim.x * blockDim.x; }

// The pair (major, minor) with minor <= major that comes at a given place in sorted order.
struct TriangleIndex {
    u32 major, minor;
};

INLINE TriangleIndex triangle_index(u32 place) {
    u64 major = (sqrtf(8.0f * place + 1) - 1) / 2;
    while (major * (major + 1) / 2 > place) major--;
    while ((major + 1) * (major + 2) / 2 <= place) major++;
    return {(u32)major, (u32)(place - major * (major + 1) / 2)};
}

template <typename Number>
__host__ __device__ constexpr Number larger(Number a, Number b) {
    return a < b ? b : a;
}

// These three take a value from each lane of a whole warp, and give the answer to all of them.
template <typename Number>
INLINE Number warp_sum(Number value) {
    UNROLL for (int step = 1; step < 32; step *= 2) value += __shfl_xor_sync(ALL_LANES, value, step);
    return value;
}

template <typename Number>
INLINE Number warp_min(Number value) {
    UNROLL for (int step = 1; step < 32; step *= 2) value = smaller(value, __shfl_xor_sync(ALL_LANES, value, step));
    return value;
}

template <typename Number>
INLINE Number warp_max(Number value) {
    UNROLL for (int step = 1; step < 32; step *= 2) value = larger(value, __shfl_xor_sync(ALL_LANES, value, step));
    return value;
}

#if __CUDA_ARCH__ >= 800
INLINE u32 warp_min(u32 value) { return __reduce_min_sync(ALL_LANES, value); }

INLINE u32 warp_max(u32 value) { return __reduce_max_sync(ALL_LANES, value); }
#endif

// The f64 tensor cores of sm_90, and the copies that feed them.
#pragma once
#include "prelude.cuh"

constexpr int MMA_K = 8;

// Starts a copy to shared memory, if `is_wanted`. Only one of 16 bytes may go round L1.
// The conditions are predicates, since a branch would keep the copies from being scheduled among the mma.
template <int BYTES>
INLINE void copy_or_zero(u32 to, const void *from, u32 is_absent, u32 is_wanted = true) {
#define COPY(level)                                                                                    \
    asm volatile("{ .reg .pred absent, wanted; setp.ne.u32 absent, %2, 0; setp.ne.u32 wanted, %3, 0; " \
                 "@wanted cp.async." level ".shared.global [%0], [%1], %4, absent; }" ::"r"(to),       \
                 "l"(from), "r"(is_absent), "r"(is_wanted), "n"(BYTES))
    if constexpr (BYTES == 16) COPY("cg");
    else COPY("ca");
#undef COPY
}

// sums (16 x 8) += a (16 x MMA_K) * b (MMA_K x 8), spread over a warp.
INLINE void mma(double (&sums)[4], const double (&a)[MMA_K / 2], const double (&b)[MMA_K / 4]) {
    asm volatile(
        "mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
        : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
}

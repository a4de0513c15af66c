// The toolkit's own headers and libdevice.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_pipeline.h>

#include "test.cuh"

namespace cg = cooperative_groups;

template <class F> __device__ void identities(F x, F tolerance) {
    auto close = [=](F a, F b) { return fabs(a - b) <= tolerance * (1 + fabs(b)); };
    assert(close(sin(x) * sin(x) + cos(x) * cos(x), 1));
    assert(close(sin(x * F(1e12)) * sin(x * F(1e12)) + cos(x * F(1e12)) * cos(x * F(1e12)), 1));
    assert(close(log(exp(x)), x) && close(exp2(log2(x)), x) && close(expm1(log1p(x)), x));
    assert(close(tan(atan(x)), x) && close(sinh(asinh(x)), x) && close(tanh(x), sinh(x) / cosh(x)));
    assert(close(pow(x, F(3)), x * x * x) && close(cbrt(x * x * x), x) && close(rsqrt(x) * sqrt(x), 1));
    assert(close(erf(x) + erfc(x), 1) && close(tgamma(x + 1), x * tgamma(x)));
    assert(close(hypot(3 * x, 4 * x), 5 * x) && close(fmod(x, F(1)), x - floor(x)));
    assert(close(atan2(x, x), F(0.78539816339744831)) && round(F(2.5)) == 3 && llrint(F(2.5)) == 2);
}

TEST(mathematics, 1, 32) {
    identities<float>(in[T] * 0.17f + 0.1f, 1e-5f);
    identities<double>(in[T] * 0.17 + 0.1, 1e-13);
}

TEST(halves, 1, 32) {
    __half2 pair = __floats2half2_rn(in[T], 0.5f);
    pair = __hfma2(pair, pair, __float2half2_rn(1));
    assert(__low2float(pair) == T * T + 1 && __high2float(pair) == 1.25f);
    assert(hsqrt(__int2half_rn(T * T)) == __int2half_rn(T) && hexp(__int2half_rn(in[0])) == __half(1));
    assert(__hbgt2(pair, __float2half2_rn(0)) && __hdiv(__half(3), __half(in[2])) == __half(1.5f));
    assert(float(__nv_bfloat16(float(in[T])) * __nv_bfloat16(2.0f)) == 2 * T);
    atomicAdd((__half *)out + 1, __half(1));
    __syncthreads();
    assert(((__half *)out)[1] == __half(32));
}

TEST(packed_integers, 1, 32) {
    unsigned bytes = 0x01f00380 + in[0];
    assert(__vaddus4(bytes, bytes) == 0x02ff06ff && __vabsdiffu4(bytes, 0x02020202) == 0x01ee017e);
    assert(__vminu2(bytes, 0x02000200) == 0x01f00200 && __vsadu4(bytes, 0) == 372);
    assert(__viaddmin_u16x2(bytes, 0x00010001, 0x0100ffff) == 0x01000381);
    assert(__vimin3_s32(in[3], -in[2], in[1]) == -2 && __dp4a(bytes, 0x01010101u, 0u) == 372);
    assert(__byte_perm(bytes, 0, 0x0123) == 0x8003f001 && __ffs(bytes) == 8);
    __int128 wide = (__int128)in[3] << 70;
    assert((wide * in[5] + 1) / in[15] == (__int128)1 << 70);
}

TEST(warp_operations, 1, 64) {
    int lane = T % 32;
    assert(__ballot_sync(ALL, T % 2) == 0xaaaaaaaa && __any_sync(ALL, lane == 7) && !__all_sync(ALL, lane));
    assert(__shfl_up_sync(ALL, T, 3, 8) == (T % 8 < 3 ? T : T - 3));
    assert(__shfl_sync(ALL, T * 1e10, 5, 16) == (T / 16 * 16 + 5) * 1e10);
    assert(__match_any_sync(ALL, T / 4) == 0xfu << lane / 4 * 4);
    assert(__reduce_max_sync(ALL, -lane) == 0 && __reduce_or_sync(ALL, lane) == 31);
    if (T % 4 == 1) assert(__activemask() == 0x22222222);
}

TEST(groups, 2, 128) {
    cg::thread_block block = cg::this_thread_block();
    auto tile = cg::tiled_partition<8>(block);
    assert(cg::reduce(tile, T, cg::plus<int>()) == T / 8 * 64 + 28);
    assert(cg::inclusive_scan(tile, 1.0f) == T % 8 + 1);
    assert(cg::reduce(cg::tiled_partition<64>(block), 1, cg::plus<int>()) == 64);
    if (T % 2) assert(cg::reduce(cg::coalesced_threads(), 1, cg::plus<int>()) == 16);
    __shared__ int copy[128];
    cg::memcpy_async(block, copy, in, sizeof copy);
    cg::wait(block);
    assert(copy[127 - T] == 127 - T);
}

TEST(release_and_acquire, 2, 32) {
    cuda::atomic_ref<int, cuda::thread_scope_device> flag(out[0]);
    if (I == 63) {
        out[1] = 42;
        flag.store(1, cuda::memory_order_release);
    } else if (I == 0) {
        flag.wait(0, cuda::memory_order_acquire);
        assert(out[1] == 42);
    }
}

TEST(split_barrier, 2, 64) {
    __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
    __shared__ int tile[64];
    if (T == 0) init(&barrier, 64);
    __syncthreads();
    for (int round = 0; round < 3; round++) {
        tile[T] = T + round;
        barrier.arrive_and_wait();
        assert(tile[63 - T] == 63 - T + round);
        barrier.wait(barrier.arrive());
    }
}

TEST(copies_in_flight, 1, 64) {
    __shared__ int4 stages[2][64];
    __pipeline_memcpy_async(&stages[0][T], in + 4 * T, 16);
    __pipeline_commit();
    __pipeline_memcpy_async(&stages[1][T], in + 4090 + T % 2 * 4 - 2, 16, 8);
    __pipeline_commit();
    __pipeline_wait_prior(1);
    __syncthreads();
    assert(stages[0][63 - T].w == 255 - 4 * T);
    __pipeline_wait_prior(0);
    assert(stages[1][T].y == 4089 + T % 2 * 4 && stages[1][T].z == 0);
}

TEST(read_while_in_flight, 1, 64) {
    __shared__ int tile[64];
    __pipeline_memcpy_async(tile + T, in + T, 4);
    __pipeline_commit();
    __pipeline_wait_prior(1);
    __syncthreads();
    out[T] = tile[63 - T]; // error[uninitialized]
}

TEST(waited_for_after_the_barrier, 1, 64) {
    __shared__ int tile[64];
    __pipeline_memcpy_async(tile + T, in + T, 4); // error[race]
    __pipeline_commit();
    __syncthreads();
    __pipeline_wait_prior(0);
    out[T] = tile[63 - T]; // error[race]
}

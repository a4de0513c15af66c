// One way to go through memory in each kernel. Every launch is one block.
//
// The comment before a kernel has its requests and sectors, or requests and wavefronts, and the
// fewest possible, for all that it does. They are worked out from the rules in docs/explain.md.
// An H100's own counts are in h100.json.
//
// A thread makes no two accesses to neighbouring words, which ptxas could merge.
#include <initializer_list>

#define KERNEL(name) extern "C" __global__ void name(const char *in, char *out)
#define IN(T) ((const T *)in)
#define OUT(T) ((T *)out)
#define t threadIdx.x

struct Three { float x, y, z; };

// global_load 1 4 4, global_store 1 4 4
KERNEL(words) { OUT(float)[t] = IN(float)[t]; }
// global_load 1 1 1, global_store 1 1 1
KERNEL(bytes) { OUT(char)[t] = IN(char)[t]; }
// global_load 1 2 2, global_store 1 2 2
KERNEL(shorts) { OUT(short)[t] = IN(short)[t]; }
// global_load 1 8 8, global_store 1 8 8
KERNEL(doubles) { OUT(double)[t] = IN(double)[t]; }
// global_load 1 16 16, global_store 1 16 16
KERNEL(quads) { OUT(float4)[t] = IN(float4)[t]; }
// global_load 1 5 4, global_store 1 4 4
KERNEL(shifted) { OUT(float)[t + 8] = IN(float)[t + 1]; }
// global_load 1 8 4, global_store 1 16 4
KERNEL(strided) { OUT(float)[4 * t] = IN(float)[2 * t]; }
// global_load 1 32 4, global_store 1 32 1
KERNEL(far_apart) { OUT(char)[32 * t] = IN(int)[33 * t]; }
// global_load 1 4 4, global_store 1 4 4
KERNEL(reversed) { OUT(float)[t] = IN(float)[31 - t]; }
// global_load 1 1 1, global_store 1 4 4
KERNEL(broadcast) { OUT(float)[t] = IN(float)[3]; }
// global_load 1 12 4, global_store 1 12 4
KERNEL(structs) { OUT(Three)[t].x = IN(Three)[t].z; }
// global_load 1 2 2, global_store 1 2 2
KERNEL(few_lanes) { if (t < 10) OUT(float)[t] = IN(float)[t]; }
// The table is zeros, and each four lanes then share a word.
// global_load 2 12 5, global_store 1 4 4
KERNEL(gathered) { OUT(float)[t] = IN(float)[IN(int)[t] + t / 4 * 64]; }
// One instruction makes 9 requests, of which the first and the last start a sector.
// global_load 9 43 36, global_store 1 4 4
KERNEL(sliding) {
    float sum = 0;
#pragma unroll 1
    for (int i = 0; i < 9; i++) sum += IN(float)[t + i];
    OUT(float)[t] = sum;
}

// Each thread stores one element of a shared array and, after a barrier, loads one.
#define SHARED(name, T, stored, loaded) \
    KERNEL(name) { __shared__ T s[1100]; s[stored] = IN(T)[t]; __syncthreads(); OUT(T)[t] = s[loaded]; }

// global_load 1 4 4, global_store 1 4 4, shared_load 1 1 1, shared_store 1 1 1
SHARED(shared_words, float, t, t ^ 5)
// global_load 1 1 1, global_store 1 1 1, shared_load 1 1 1, shared_store 1 1 1
SHARED(shared_bytes, char, t, 31 - t)
// global_load 1 2 2, global_store 1 2 2, shared_load 1 2 1, shared_store 1 2 1
SHARED(shared_shorts, short, 4 * t, 4 * (t ^ 1))
// global_load 1 4 4, global_store 1 4 4, shared_load 1 1 1, shared_store 1 2 1
SHARED(shared_broadcast, float, 2 * t, 6)
// global_load 1 4 4, global_store 1 4 4, shared_load 1 1 1, shared_store 1 1 1
SHARED(shared_odd_stride, float, 3 * t, 3 * (t ^ 1))
// global_load 1 4 4, global_store 1 4 4, shared_load 1 16 1, shared_store 1 32 1
SHARED(shared_one_bank, float, 32 * t, 32 * (t / 2))
// global_load 1 8 8, global_store 1 8 8, shared_load 1 2 2, shared_store 1 2 2
SHARED(shared_doubles, double, t, 31 - t)
// global_load 1 8 8, global_store 1 8 8, shared_load 1 4 2, shared_store 1 4 2
SHARED(shared_strided_doubles, double, 2 * t, 2 * (31 - t))
// global_load 1 8 8, global_store 1 8 8, shared_load 1 1 1, shared_store 1 2 2
SHARED(shared_paired_doubles, double, t, t / 2)
// global_load 1 16 16, global_store 1 16 16, shared_load 1 4 4, shared_store 1 4 4
SHARED(shared_quads, float4, t, 31 - t)
// global_load 1 16 16, global_store 1 16 16, shared_load 1 8 4, shared_store 1 8 4
SHARED(shared_strided_quads, float4, 2 * t, 2 * (31 - t))

// A block of 32 x 32 threads transposes a tile.
#define TILE(name, width, column) \
    KERNEL(name) { \
        __shared__ float tile[32][width]; \
        int x = threadIdx.x, y = threadIdx.y; \
        tile[y][column(x, y)] = IN(float)[32 * y + x]; \
        __syncthreads(); \
        OUT(float)[32 * y + x] = tile[x][column(y, x)]; \
    }
#define PLAIN(x, y) x
#define SWIZZLED(x, y) (x ^ y)

// global_load 32 128 128, global_store 32 128 128, shared_load 32 1024 32, shared_store 32 32 32
TILE(tile_plain, 32, PLAIN)
// global_load 32 128 128, global_store 32 128 128, shared_load 32 32 32, shared_store 32 32 32
TILE(tile_padded, 33, PLAIN)
// global_load 32 128 128, global_store 32 128 128, shared_load 32 32 32, shared_store 32 32 32
TILE(tile_swizzled, 32, SWIZZLED)

// 128 threads sum 128 values, in 7 steps. The first has two warps at work, and the others one.
#define REDUCTION(name, first, second) \
    KERNEL(name) { \
        __shared__ volatile float s[128]; \
        s[t] = IN(float)[t]; \
        for (unsigned step = 1, count = 64; count > 0; step *= 2, count /= 2) { \
            __syncthreads(); \
            if (t < count) s[first] = s[first] + s[second]; \
        } \
        if (t == 0) OUT(float)[0] = s[0]; \
    }

// global_load 4 16 16, global_store 1 1 1, shared_load 17 17 17, shared_store 12 12 12
REDUCTION(reduction_halving, t, t + count)
// Each access of the steps takes 2 + 2, 4, 4, 4, 4, 2 and 1 wavefronts, which are 23.
// global_load 4 16 16, global_store 1 1 1, shared_load 17 47 17, shared_store 12 27 12
REDUCTION(reduction_interleaved, 2 * step * t, 2 * step * t + step)

int main() {
    char *in, *out;
    cudaMalloc(&in, 8192);
    cudaMalloc(&out, 8192);
    cudaMemset(in, 0, 8192);
    void (*warps[])(const char *, char *) = {
        words, bytes, shorts, doubles, quads, shifted, strided, far_apart, reversed, broadcast, structs, few_lanes,
        gathered, sliding, shared_words, shared_bytes, shared_shorts, shared_broadcast, shared_odd_stride, shared_one_bank,
        shared_doubles, shared_strided_doubles, shared_paired_doubles, shared_quads, shared_strided_quads};
    for (auto kernel : warps) kernel<<<1, 32>>>(in, out);
    for (auto kernel : {tile_plain, tile_padded, tile_swizzled}) kernel<<<1, dim3(32, 32)>>>(in, out);
    for (auto kernel : {reduction_halving, reduction_interleaved}) kernel<<<1, 128>>>(in, out);
    cudaFree(in);
    cudaFree(out);
    return cudaDeviceSynchronize();
}

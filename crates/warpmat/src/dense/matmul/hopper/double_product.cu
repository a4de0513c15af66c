// out = A * transpose(B) in f64 on the tensor cores: A is m x k and B is n x k, with any strides.
//
// Tile:   a block of 8 warps owns 128 x 128 of the result, 64 x 32 to a warp, and walks k in steps
//         of DEPTH through a ring of STAGES shared buffers that cp.async fills.
// Why:    mma on f64 is full IEEE arithmetic, at twice the rate of the plain units.
// Limits: edges are padded with zeros.
#include "strided.cuh"

constexpr int TILE = 128, THREADS = 256, BAND = 8, MMA_K = 8, OPERAND_VALUES = TILE * (DEPTH + 4);

// One operand's TILE x DEPTH buffers, laid out as it lies in memory. Padding by 4 values puts the
// 4 x 4 that a half-warp reads on different banks.
template <bool ALONG_K>
struct Feeder {
    static constexpr int RUN = ALONG_K ? DEPTH : TILE, RUNS_AT_ONCE = THREADS / RUN, TURNS = TILE * DEPTH / THREADS;

    const T *next;
    i64 turn_stride, step_stride;
    int line, k, lines;

    INLINE int offset(int line, int k) { return ALONG_K ? line * (DEPTH + 4) + k : k * (TILE + 4) + line; }

    METHOD Feeder(const Strided &from, i64 first_line, i64 all_lines) {
        line = ALONG_K ? threadIdx.x / RUN : threadIdx.x % RUN;
        k = ALONG_K ? threadIdx.x % RUN : threadIdx.x / RUN;
        lines = smaller<i64>(TILE, all_lines - first_line);
        next = from.at(first_line + line, k);
        turn_stride = RUNS_AT_ONCE * (ALONG_K ? from.row_stride : from.col_stride);
        step_stride = DEPTH * from.col_stride;
    }

    // Starts to copy the next step, of which `depth` exists.
    METHOD void fetch(T *buffer, int depth) {
        u32 first = __cvta_generic_to_shared(buffer + offset(line, k));
        const T *from = next;
        UNROLL for (int turn = 0; turn < TURNS; turn++, from += turn_stride) {
            int down = ALONG_K ? turn * RUNS_AT_ONCE : 0, deeper = ALONG_K ? 0 : turn * RUNS_AT_ONCE;
            u32 is_absent = line + down >= lines || k + deeper >= depth;
            asm volatile("{ .reg .pred absent; setp.ne.u32 absent, %2, 0; cp.async.ca.shared.global [%0], [%1], 8, absent; }"
                         ::"r"(first + 8 * offset(down, deeper)), "l"(from), "r"(is_absent));
        }
        next += step_stride;
    }
};

// sums (16 x 8) += a (16 x MMA_K) * b (MMA_K x 8), spread over a warp.
INLINE void mma(T (&sums)[4], const T (&a)[MMA_K / 2], const T (&b)[MMA_K / 4]) {
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
        : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
}

using FeederA = Feeder<A_ALONG_K>;
using FeederB = Feeder<B_ALONG_K>;

KERNEL __launch_bounds__(THREADS, 1) double_product(Strided a, Strided b, Destination out, i64 m, i64 n, i64 k, u32 is_upper_only) {
    extern __shared__ T buffers[];
    // Blocks go down a band of tiles before they go across, so those in work share operands in L2.
    u32 down = ceil_div(m, TILE), across = ceil_div(n, TILE);
    u32 band = blockIdx.x / (BAND * across), within = blockIdx.x % (BAND * across), height = min(BAND, down - band * BAND);
    i64 top = (i64)(band * BAND + within % height) * TILE, left = (i64)(within / height) * TILE;
    if (is_upper_only && left < top) return;

    FeederA a_feeder(a, top, m);
    FeederB b_feeder(b, left, n);
    i64 unfetched = k;
    auto fetch = [&](int stage) {
        if (unfetched > 0) {
            a_feeder.fetch(buffers + 2 * stage * OPERAND_VALUES, smaller<i64>(DEPTH, unfetched));
            b_feeder.fetch(buffers + (2 * stage + 1) * OPERAND_VALUES, smaller<i64>(DEPTH, unfetched));
        }
        unfetched -= DEPTH;
        asm volatile("cp.async.commit_group;");
    };
    auto await_oldest = [] {
        asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
        __syncthreads();
    };

    int warp = threadIdx.x / 32, group = threadIdx.x % 32 / 4, member = threadIdx.x % 4;
    int warp_top = warp / 4 * 64, warp_left = warp % 4 * 32;
    constexpr int PARTS = DEPTH / MMA_K;
    T sums[4][4][4] = {}, a_values[2][4][MMA_K / 2], b_values[2][4][MMA_K / 4];
    auto read = [&](int stage, int part) {
        const T *a_own = buffers + 2 * stage * OPERAND_VALUES + FeederA::offset(warp_top + group, member);
        const T *b_own = buffers + (2 * stage + 1) * OPERAND_VALUES + FeederB::offset(warp_left + group, member);
        UNROLL for (int i = 0; i < 4; i++) {
            UNROLL for (int e = 0; e < MMA_K / 2; e++) {
                a_values[part % 2][i][e] = a_own[FeederA::offset(16 * i + e % 2 * 8, part * MMA_K + e / 2 * 4)];
            }
            UNROLL for (int e = 0; e < MMA_K / 4; e++) b_values[part % 2][i][e] = b_own[FeederB::offset(8 * i, part * MMA_K + e * 4)];
        }
    };

    UNROLL for (int stage = 0; stage < STAGES - 1; stage++) fetch(stage);
    await_oldest();
    read(0, 0);
    int stage = 0;
    for (i64 remaining = k; remaining > 0; remaining -= DEPTH) {
        UNROLL for (int part = 0; part < PARTS; part++) {
            if (part + 1 == PARTS) {
                await_oldest();
                stage = (stage + 1) % STAGES;
            }
            read(stage, (part + 1) % PARTS);
            UNROLL for (int i = 0; i < 4; i++) {
                UNROLL for (int j = 0; j < 4; j++) mma(sums[i][j], a_values[part % 2][i], b_values[part % 2][j]);
                if (part == 0 && i == 1) fetch((stage + STAGES - 1) % STAGES);
            }
        }
    }

    UNROLL for (int i = 0; i < 4; i++) {
        UNROLL for (int half = 0; half < 2; half++) {
            i64 row = top + warp_top + 16 * i + 8 * half + group;
            if (row >= m) continue;
            UNROLL for (int j = 0; j < 4; j++) {
                out.write<2>(row, left + warp_left + 8 * j + 2 * member, n, {sums[i][j][2 * half], sums[i][j][2 * half + 1]});
            }
        }
    }
}

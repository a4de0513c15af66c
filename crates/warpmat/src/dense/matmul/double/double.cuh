// One tile of a product on the f64 tensor cores.
//
// Tile:   a block owns BLOCK_ROWS x BLOCK_COLS, WARP_ROWS x WARP_COLS to a warp, and walks its slice
//         of k in steps of DEPTH through a ring of STAGES shared buffers that cp.async fills. A small
//         tile has several LAYERS of warps, which take turns along k.
// Why:    mma on f64 is full IEEE arithmetic, at twice the plain units' rate for f64. It needs few
//         loads from shared memory even on a small tile, so it also serves an f32 product that is
//         too small or too thin to pay for packing: each value is widened as it is read.
// Limits: edges are padded with zeros. A slice uses only depth / DEPTH + 1 of the buffers.
#pragma once
#include "double_mma.cuh"
#include "product.cuh"

constexpr int WARPS_ACROSS = BLOCK_COLS / WARP_COLS, LAYER_WARPS = BLOCK_ROWS / WARP_ROWS * WARPS_ACROSS;
constexpr int THREADS = 32 * LAYER_WARPS * LAYERS;
constexpr int DOWN = WARP_ROWS / 16, ACROSS = WARP_COLS / 8;

// The buffers, and afterwards each layer's results.
extern __shared__ __align__(16) T buffers[];
constexpr int RESULT_STRIDE = BLOCK_COLS + 8;

INLINE T &result_at(int row, int col) { return buffers[row * RESULT_STRIDE + col]; }

// One operand's buffers, laid out as it lies in memory. The padding puts the 8 lines x 4 k that a
// warp reads on different banks.
template <int USED_LINES, bool ALONG_K, int PACK>
struct Feeder {
    static constexpr int LINES = power_of_two(USED_LINES), RUN = ALONG_K ? DEPTH : LINES,
                         RUNS = ALONG_K ? USED_LINES : DEPTH;
    static constexpr int STRIDE = RUN + (ALONG_K ? 4 : 2 * WIDE), VALUES = STRIDE * RUNS,
                         AT_ONCE = THREADS * PACK / RUN;
    static_assert(THREADS % RUN == 0, "the threads copy whole runs");

    const T *next;
    i64 turn_stride, step_stride;
    int run, within, lines;

    INLINE int offset(int line, int k) { return ALONG_K ? line * STRIDE + k : k * STRIDE + line; }

    METHOD Feeder(const Strided &from, i64 first_line, int lines, i64 first_k) : lines(lines) {
        run = threadIdx.x * PACK / RUN;
        within = threadIdx.x * PACK % RUN;
        next = from.at(first_line + (ALONG_K ? run : within), first_k + (ALONG_K ? within : run));
        turn_stride = AT_ONCE * (ALONG_K ? from.row_stride : from.col_stride);
        step_stride = DEPTH * from.col_stride;
    }

    // Starts to copy one of the `pieces` of the next step, of which `depth` exists. They come in order.
    METHOD void fetch(T *buffer, int depth, int piece, int pieces) {
        constexpr int TURNS = ceil_div(RUNS, AT_ONCE);
        u32 to = __cvta_generic_to_shared(buffer + run * STRIDE + within);
        int runs = within < (ALONG_K ? depth : lines) ? (ALONG_K ? lines : depth) - run : 0;
        UNROLL for (int turn = 0; turn < TURNS; turn++) {
            if (turn * pieces / TURNS != piece) continue;
            int first = turn * AT_ONCE;
            bool has_place = (depth > 0) & (first + AT_ONCE <= RUNS || first + run < RUNS);
            copy_or_zero<PACK * sizeof(T)>(to + first * STRIDE * sizeof(T), next, first >= runs, has_place);
            next += turn + 1 < TURNS ? turn_stride : step_stride - turn * turn_stride;
        }
    }
};

using FeederA = Feeder<BLOCK_ROWS, A_ALONG_K, A_IS_WIDE ? WIDE : 1>;
using FeederB = Feeder<BLOCK_COLS, B_ALONG_K, B_IS_WIDE ? WIDE : 1>;
constexpr int STAGE_VALUES = FeederA::VALUES + FeederB::VALUES;
static_assert(STAGE_VALUES * sizeof(T) == STAGE_BYTES, "the host reserves STAGE_BYTES for each stage");

// Leaves the tile's results for `result_at`. Other threads may read them after a barrier.
INLINE void multiply_tile(const Slice &slice, Tile tile) {
    FeederA a_feeder(slice.a, tile.top, tile.rows, slice.first_k);
    FeederB b_feeder(slice.b, tile.left, tile.cols, slice.first_k);
    i64 depth = slice.depth, unfetched = depth;
    auto fetch = [&](int stage, int piece, int pieces) {
        int step_depth = larger<i64>(0, smaller<i64>(DEPTH, unfetched));
        a_feeder.fetch(buffers + stage * STAGE_VALUES, step_depth, piece, pieces);
        b_feeder.fetch(buffers + stage * STAGE_VALUES + FeederA::VALUES, step_depth, piece, pieces);
        if (piece + 1 < pieces) return;
        unfetched -= DEPTH;
        asm volatile("cp.async.commit_group;");
    };
    auto await_oldest = [] {
        asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
        __syncthreads();
    };

    int layer = LAYERS == 1 ? 0 : threadIdx.x / 32 / LAYER_WARPS, warp = threadIdx.x / 32 - layer * LAYER_WARPS;
    int group = threadIdx.x % 32 / 4, member = threadIdx.x % 4;
    int warp_top = warp / WARPS_ACROSS * WARP_ROWS, warp_left = warp % WARPS_ACROSS * WARP_COLS;
    constexpr int PART_DEPTH = LAYERS * MMA_K, PARTS = DEPTH / PART_DEPTH;
    static_assert(PARTS % 2 == 0, "a step starts with the first set of values");
    double sums[DOWN][ACROSS][4] = {}, a_values[2][DOWN][MMA_K / 2], b_values[2][ACROSS][MMA_K / 4];
    auto read = [&](int stage, int part, int slot) {
        const T *a_own = buffers + stage * STAGE_VALUES + FeederA::offset(warp_top + group, layer * MMA_K + member);
        const T *b_own = buffers + stage * STAGE_VALUES + FeederA::VALUES +
                         FeederB::offset(warp_left + group, layer * MMA_K + member);
        UNROLL for (int i = 0; i < DOWN; i++) {
            UNROLL for (int e = 0; e < MMA_K / 2; e++) {
                a_values[slot][i][e] = a_own[FeederA::offset(16 * i + e % 2 * 8, part * PART_DEPTH + e / 2 * 4)];
            }
        }
        UNROLL for (int j = 0; j < ACROSS; j++) {
            UNROLL for (int e = 0; e < MMA_K / 4; e++) b_values[slot][j][e] =
                b_own[FeederB::offset(8 * j, part * PART_DEPTH + e * 4)];
        }
    };

    UNROLL for (int stage = 0; stage < STAGES - 1; stage++) fetch(stage, 0, 1);
    await_oldest();
    read(0, 0, 0);
    int stage = 0;
    u32 settled = 0;
    ROLLED for (; depth >= DEPTH; depth -= DEPTH) {
        UNROLL for (int part = 0; part < PARTS; part++) {
            if (part + 1 == PARTS) {
                await_oldest();
                stage = (stage + 1) % STAGES;
            }
            read(stage, (part + 1) % PARTS, (part + 1) % 2);
            UNROLL for (int i = 0; i < DOWN; i++) {
                UNROLL for (int j = 0; j < ACROSS; j++) mma(sums[i][j], a_values[part % 2][i], b_values[part % 2][j]);
                // In pieces, so that the tensor cores have work while the copies are issued.
                if (part + 1 < PARTS) fetch((stage + STAGES - 1) % STAGES, part * DOWN + i, (PARTS - 1) * DOWN);
            }
        }
        // ptxas 13.0 forgets that an mma is under way when the loop goes round, so a sum that it spills
        // or uses first in the next turn may be stale. Reading every sum here makes it wait for them.
        // The last comes first, in a chain that cannot be reordered, so that it waits only once.
        auto word = [&](int i) { return __double2hiint(sums[i / ACROSS][i % ACROSS][3]); };
        UNROLL for (int i = DOWN * ACROSS - 1; i >= 0; i -= 2) {
            asm("prmt.b32 %0, %1, %2, %0;" : "+r"(settled) : "r"(word(i)), "r"(word(larger(i - 1, 0))));
        }
    }
    // Never true, but it keeps those reads.
    if (depth < 0) buffers[0] = settled;
    UNROLL for (int part = 0; part < PARTS; part++) {
        if (part * PART_DEPTH >= depth) break;
        if (part + 1 < PARTS) read(stage, part + 1, (part + 1) % 2);
        UNROLL for (int i = 0; i < DOWN; i++) {
            UNROLL for (int j = 0; j < ACROSS; j++) mma(sums[i][j], a_values[part % 2][i], b_values[part % 2][j]);
        }
    }

    __syncthreads();
    T *own = &result_at(layer * BLOCK_ROWS + warp_top + group, warp_left + 2 * member);
    UNROLL for (int row = 0; row < 2 * DOWN; row++) {
        UNROLL for (int j = 0; j < ACROSS; j++) {
            const double *pair = sums[row / 2][j] + row % 2 * 2;
            store_pack<2>(own + 8 * row * RESULT_STRIDE + 8 * j, {(T)pair[0], (T)pair[1]});
        }
    }
    if (LAYERS == 1) return;
    __syncthreads();
    constexpr int PACKS = BLOCK_COLS / WIDE;
    UNROLL for (u32 first = 0; first < BLOCK_ROWS * PACKS; first += THREADS) {
        u32 row = (first + threadIdx.x) / PACKS, col = (first + threadIdx.x) % PACKS * WIDE;
        if (row >= BLOCK_ROWS) break;
        Pack<T, WIDE> total = load_pack<WIDE>(&result_at(row, col));
        UNROLL for (int other = 1; other < LAYERS; other++) {
            Pack<T, WIDE> term = load_pack<WIDE>(&result_at(other * BLOCK_ROWS + row, col));
            UNROLL for (int e = 0; e < WIDE; e++) total.at[e] += term.at[e];
        }
        store_pack<WIDE>(&result_at(row, col), total);
    }
}

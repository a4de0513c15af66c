// The frame of a persistent tensor-core product: which tiles of the result a block takes, and the
// ring of shared-memory stages between its one producer thread and its two consumer warpgroups.
//
// Why:    alone, a block would ask L2 for more than it can give. So blocks come in pairs, one above
//         the other, that use the same columns of B: each fetches half of them for both.
#pragma once
#include "packing.cuh"

constexpr int PIPELINE_THREADS = 384, CONSUMER_WARPS = 8, SQUARE = 256;

INLINE u32 rank_in_pair() { return blockIdx.x % 2; }

INLINE void sync_pair() {
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

// Calls visit(top, left) for each tile of 128 x COLS that is this block's.
template <int COLS, typename Visit>
INLINE void for_each_tile(const Operands &operands, bool is_upper_only, Visit visit) {
    // The tiles in work at one time form a compact patch, and so share their operands in L2.
    constexpr u32 BAND = 8, IN_SQUARE = SQUARE / COLS;
    u32 down = operands.sides[0].padded_lines / SQUARE, across = operands.sides[1].padded_lines / COLS;
    u32 count = is_upper_only ? down * (down + 1) / 2 * IN_SQUARE : down * across;
    for (u32 index = blockIdx.x / 2; index < count; index += gridDim.x / 2) {
        u32 row, col;
        if (is_upper_only) {
            TriangleIndex square = triangle_index(index / IN_SQUARE);
            row = square.minor;
            col = square.major * IN_SQUARE + index % IN_SQUARE;
        } else {
            u32 band = index / (BAND * across), within = index % (BAND * across);
            u32 height = min(BAND, down - band * BAND);
            row = band * BAND + within % height;
            col = within / height;
        }
        visit((i64)row * SQUARE + rank_in_pair() * TILE_LINES, (i64)col * COLS);
    }
}

// A stage holds A_TILES packed tiles of A, and then two of B.
template <int A_TILES, int STAGES>
struct Pipeline {
    static constexpr int A_BYTES = A_TILES * TILE_BYTES, STAGE_BYTES = A_BYTES + 2 * TILE_BYTES;

    u32 stages, barriers, stage = 0, phase = 0;

    METHOD u32 filled(u32 which) const { return barriers + 16 * which; }

    METHOD u32 emptied(u32 which) const { return barriers + 16 * which + 8; }

    METHOD Pipeline() {
        extern __shared__ u8 memory[];
        __shared__ u64 barrier_memory[2 * STAGES];
        // The swizzle follows the address, so tiles start on a multiple of 1,024.
        stages = ((u32)__cvta_generic_to_shared(memory) + 1023) & ~1023u;
        barriers = __cvta_generic_to_shared(barrier_memory);
        if (threadIdx.x == 0) {
            for (int which = 0; which < STAGES; which++) {
                asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(filled(which)));
                asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(emptied(which)), "n"(2 * CONSUMER_WARPS));
            }
            asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
        }
        sync_pair();
    }

    // Runs the block's two roles. No block may end while the other can still signal to it.
    template <typename Produce, typename Consume>
    INLINE void run(Produce produce, Consume consume) {
        if (threadIdx.x >= 32 * CONSUMER_WARPS) {
            asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
            if (threadIdx.x == 32 * CONSUMER_WARPS) produce();
            __syncwarp();
            sync_pair();
        } else {
            asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
            consume();
            sync_pair();
        }
    }

    INLINE void wait(u32 barrier, u32 parity) {
        asm volatile("{ .reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;"
                     "@!done bra again; }" ::"r"(barrier), "r"(parity) : "memory");
    }

    METHOD void advance() {
        if (++stage == STAGES) stage = 0, phase ^= 1;
    }

    // Fills the next stage with this block's tiles of A, and both blocks' with its tile of B.
    METHOD void fill(const u8 *a, const u8 *b) {
        wait(emptied(stage), phase ^ 1);
        u32 start = stages + stage * STAGE_BYTES, barrier = filled(stage);
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "n"(STAGE_BYTES) : "memory");
        asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];"
                     ::"r"(start), "l"(a), "n"(A_BYTES), "r"(barrier) : "memory");
        asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
                     " [%0], [%1], %2, [%3], %4;"
                     ::"r"(start + A_BYTES + rank_in_pair() * TILE_BYTES), "l"(b), "n"(TILE_BYTES), "r"(barrier), "h"((u16)3)
                     : "memory");
        advance();
    }

    // Waits for the next stage, and gives the addresses of this warpgroup's lines of A and of B.
    METHOD u32 take(u32 &a, u32 &b) {
        wait(filled(stage), phase);
        u32 taken = stage, start = stages + stage * STAGE_BYTES;
        a = start + __shfl_sync(ALL_LANES, threadIdx.x / 128, 0) * (TILE_BYTES / 2);
        b = start + A_BYTES;
        advance();
        return taken;
    }

    // Tells both producers that this warp is done with a stage.
    METHOD void release(u32 which) const {
        u32 lane = threadIdx.x % 32;
        if (lane < 2) {
            asm volatile("{ .reg .u32 remote; mapa.shared::cluster.u32 remote, %0, %1;"
                         "mbarrier.arrive.shared::cluster.b64 _, [remote]; }" ::"r"(emptied(which)), "r"(lane) : "memory");
        }
    }
};

// A consumer holds sums[4 * i + 2 * half + e] of row own_row() + 8 * half, column own_col() + 8 * i + e.
INLINE int own_row() { return threadIdx.x / 32 * 16 + threadIdx.x % 32 / 4; }

INLINE int own_col() { return threadIdx.x % 4 * 2; }

// Writes a consumer's sums, whose first is at (row, col).
template <int COUNT>
INLINE void write_tile(const Destination &out, const Operands &operands, i64 row, i64 col, const T (&sums)[COUNT]) {
    i64 m = operands.sides[0].lines, n = operands.sides[1].lines;
    bool is_plain = !out.addend.data && col + 2 * COUNT - 8 + 2 <= n && rows_align<2>(out.rows.data, out.rows.row_stride);
    UNROLL for (int half = 0; half < 2; half++) {
        if (row + 8 * half >= m) continue;
        const T *own = sums + 2 * half;
        if (is_plain) {
            T *first = out.rows.at(row + 8 * half, col);
            UNROLL for (int i = 0; i < COUNT / 4; i++) {
                store_pack<2>(first + 8 * i, {out.alpha * own[4 * i], out.alpha * own[4 * i + 1]});
            }
        } else {
            UNROLL for (int i = 0; i < COUNT / 4; i++) {
                out.write<2>(row + 8 * half, col + 8 * i, n, {own[4 * i], own[4 * i + 1]});
            }
        }
    }
}

// out = A * B in f32, from the f16 terms of split.cuh: high * high + (high * low + low * high) / 2^11.
//
// Tile:   a block owns 128 x 128 of the result, 64 x 128 to a warpgroup, and takes k 64 at a time.
// Why:    the tensor core truncates as it adds, so the high products of each step are added to f32
//         registers. The cross products weigh 2^-11 and may stay inside it over all of k; they keep
//         it busy while the registers add.
// Limits: it does nothing if the guard's verdict, which it publishes, is against it.
#include "pipeline.cuh"
#include "split.cuh"
#include "wgmma.cuh"

using Ring = Pipeline<2, 3>;

KERNEL __cluster_dims__(2, 1, 1) __launch_bounds__(PIPELINE_THREADS, 1)
    split_product(const __grid_constant__ Operands operands, const __grid_constant__ Destination out, Guard *guard, u32 is_upper_only) {
    Verdict verdict = guard->judge(operands.k);
    if (thread_index() == 0) guard->verdict = verdict;
    if (verdict != PASSED) return;
    Ring ring;
    int steps = operands.padded_k / Patch::BLOCK_DEPTH;

    auto produce = [&] {
        for_each_tile<TILE_LINES>(operands, is_upper_only, [&](i64 top, i64 left) {
            const u8 *a = operands.sides[0].tiles + top * operands.padded_k * 4;
            const u8 *b = operands.sides[1].tiles + left * operands.padded_k * 4 + rank_in_pair() * TILE_BYTES;
            for (int step = 0; step < steps; step++, a += 2 * TILE_BYTES, b += 2 * TILE_BYTES) ring.fill(a, b);
        });
    };

    auto consume = [&] {
        for_each_tile<TILE_LINES>(operands, is_upper_only, [&](i64 top, i64 left) {
            constexpr u64 LOW = TILE_BYTES >> 4;
            float total[64] = {}, high[64], cross[64];
            for (int step = 0; step < steps; step++) {
                u32 a_address, b_address, stage = ring.take(a_address, b_address);
                u64 a = describe_tile(a_address), b = describe_tile(b_address);
                pin(high);
                wgmma_begin();
                UNROLL for (int i = 0; i < 4; i++) wgmma_f16(high, a + 2 * i, b + 2 * i, i > 0);
                wgmma_commit();
                UNROLL for (int i = 0; i < 4; i++) {
                    wgmma_f16(cross, a + 2 * i, b + LOW + 2 * i, step > 0 || i > 0);
                    wgmma_f16(cross, a + LOW + 2 * i, b + 2 * i, true);
                }
                wgmma_commit();
                wgmma_wait<1>();
                pin(high);
                UNROLL for (int i = 0; i < 64; i++) total[i] += high[i];
                wgmma_wait<0>();
                ring.release(stage);
            }
            pin(cross);

            i64 row = top + own_row(), col = left + own_col();
            const u32 *row_largest = guard->line_largest(operands, 0) + row;
            const u32 *col_largest = guard->line_largest(operands, 1) + col;
            int row_shifts[2] = {shift_for(row_largest[0]), shift_for(row_largest[8])};
            UNROLL for (int i = 0; i < 16; i++) {
                Pack<u32, 2> largest = load_pack<2>(col_largest + 8 * i);
                UNROLL for (int at = 4 * i; at < 4 * i + 4; at++) {
                    int shift = row_shifts[at / 2 % 2] + shift_for(largest.at[at % 2]);
                    total[at] = times_power_of_two(total[at] + cross[at] * (1 / LOW_LIFT), shift);
                }
            }
            write_tile(out, operands, row, col, total);
        });
    };
    Ring::run(produce, consume);
}

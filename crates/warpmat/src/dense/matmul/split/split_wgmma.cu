// An f32 product from the f16 terms of split.cuh: high * high + (high * low + low * high) / 2^11.
//
// Tile:   a block owns 128 x 128 of the result, 64 x 128 to a warpgroup, and takes k 64 at a time.
// Why:    the tensor core truncates as it adds, so the high products of each step are added to f32
//         registers. The cross products weigh 2^-11 and may stay inside it over all of k; they keep
//         it busy while the registers add.
// Limits: results that are in doubt are left to `recompute_tiles`.
#include "guard.cuh"
#include "pipeline.cuh"
#include "wgmma.cuh"

using Ring = Pipeline<2, 3>;

KERNEL __cluster_dims__(2, 1, 1) __launch_bounds__(PIPELINE_THREADS, 1)
split_product(const __grid_constant__ SplitProductArguments arguments) {
    const Product &product = arguments.product;
    const Operands &operands = arguments.operands;
    const auto &[a_side, b_side] = operands.sides;
    Ring ring;
    await_previous();
    admit_next();
    if (is_hopeless(arguments.samples)) return;

    auto produce = [&] {
        for_each_task<TILE_LINES, TILE_DEPTH>(product, [&](Task task) {
            Band a = a_side.band(a_side.places.offset(task.item), task.tile.top, operands.padded_k);
            Band b = b_side.band(b_side.places.offset(task.item), task.tile.left, operands.padded_k);
            // The consumers start a task by waiting for its lines, which a short one cannot hide.
            if (task.steps <= 4) {
                TileLines lines(arguments, task);
                ROLLED for (int first = 0; first <= TILE_LINES; first += 8) {
                    prefetch(&lines.row(first)), prefetch(&lines.col(first));
                }
            }
            a.tiles += 2ll * task.first_step * a.tile_bytes;
            b.tiles += (2ll * task.first_step + rank_in_pair()) * b.tile_bytes;
            ROLLED for (int step = 0; step < task.steps;
                        step++, a.tiles += 2 * a.tile_bytes, b.tiles += 2 * b.tile_bytes) {
                ring.fill(a, b, 2 * b.tile_bytes);
            }
        });
    };

    auto consume = [&] {
        for_each_task<TILE_LINES, TILE_DEPTH>(product, [&](Task task) {
            TileLines lines(arguments, task);
            Survey survey(lines);

            constexpr u64 LOW = TILE_BYTES >> 4;
            float total[64] = {}, high[64] = {}, cross[64] = {};
            ROLLED for (int step = 0; step < task.steps; step++) {
                u32 a_address, b_address, stage = ring.take(a_address, b_address);
                u64 a = describe_tile(a_address), b = describe_tile(b_address);
                pin(high);
                pin(cross);
                wgmma_begin();
                wgmma_f16<false>(high, a, b);
                wgmma_commit();
                wgmma_f16<true>(cross, a, b + LOW);
                wgmma_f16<true>(cross, a + LOW, b);
                wgmma_commit();
                wgmma_wait<1>();
                pin(high);
                UNROLL for (int i = 0; i < 64; i++) total[i] += high[i];
                wgmma_wait<0>();
                pin(cross);
                if (survey.adds_lows) {
                    wgmma_begin();
                    wgmma_f16<false>(high, a + LOW, b + LOW);
                    wgmma_commit();
                    wgmma_wait<0>();
                    pin(high);
                    UNROLL for (int i = 0; i < 64; i++) total[i] += high[i] * (1 / (LOW_LIFT * LOW_LIFT));
                }
                ring.release(stage);
            }
            UNROLL for (int i = 0; i < 64; i++) total[i] += cross[i] * (1 / LOW_LIFT);
            judge_and_write(arguments, task, lines, survey, total, strip_memory());
        });
    };
    Ring::run(produce, consume);
}

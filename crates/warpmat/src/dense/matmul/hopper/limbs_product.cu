// out = A * B in i32, exact modulo 2^32, from the byte limbs of limbs.cuh.
//
// Tile:   a block owns 128 x 256 of the result, 64 x 256 to a warpgroup, and takes k 128 at a time.
// Why:    limbs i and j weigh 256^(i + j), so at most ten pairs matter. Taking the heaviest first and
//         shifting the sums up between weights (Horner's rule) needs only one set of registers.
#include "limbs.cuh"
#include "pipeline.cuh"
#include "wgmma.cuh"

using Ring = Pipeline<1, 4>;
constexpr int TILE_COLS = 256;

template <bool A_UNSIGNED, bool B_UNSIGNED>
INLINE void add_steps(u32 (&sums)[128], Ring &ring, int steps) {
    u32 previous = 0;
    pin(sums);
    for (int step = 0; step < steps; step++) {
        u32 a_address, b_address, stage = ring.take(a_address, b_address);
        u64 a = describe_tile(a_address), b = describe_tile(b_address);
        wgmma_begin();
        UNROLL for (int i = 0; i < 4; i++) wgmma_bytes<A_UNSIGNED, B_UNSIGNED>(sums, a + 2 * i, b + 2 * i);
        wgmma_commit();
        wgmma_wait<1>();
        if (step > 0) ring.release(previous);
        previous = stage;
    }
    wgmma_wait<0>();
    pin(sums);
    ring.release(previous);
}

KERNEL __cluster_dims__(2, 1, 1) __launch_bounds__(PIPELINE_THREADS, 1) limb_product(
    const __grid_constant__ Operands operands, const __grid_constant__ Destination out, const Range *range, u32 is_upper_only) {
    Ring ring;
    int a_limbs = range->limb_count(0), b_limbs = range->limb_count(1), heaviest = min(3, a_limbs + b_limbs - 2);
    bool is_a_unsigned = range->is_unsigned_byte(0), is_b_unsigned = range->is_unsigned_byte(1);
    int steps = operands.padded_k / LINE_BYTES;
    // The limbs of A that pair with one of B to give a weight.
    auto first_limb = [&](int weight) { return max(0, weight - b_limbs + 1); };
    auto end_limb = [&](int weight) { return min(weight + 1, a_limbs); };

    auto produce = [&] {
        for_each_tile<TILE_COLS>(operands, is_upper_only, [&](i64 top, i64 left) {
            for (int weight = heaviest; weight >= 0; weight--) {
                for (int limb = first_limb(weight); limb < end_limb(weight); limb++) {
                    const u8 *a = operands.sides[0].tiles + limb_offset(operands, top, limb);
                    const u8 *b = operands.sides[1].tiles + limb_offset(operands, left + rank_in_pair() * TILE_LINES, weight - limb);
                    for (int step = 0; step < steps; step++, a += TILE_BYTES, b += TILE_BYTES) ring.fill(a, b);
                }
            }
        });
    };

    auto consume = [&] {
        for_each_tile<TILE_COLS>(operands, is_upper_only, [&](i64 top, i64 left) {
            u32 sums[128] = {};
            for (int weight = heaviest; weight >= 0; weight--) {
                UNROLL for (int i = 0; i < 128; i++) sums[i] <<= 8;
                int count = (end_limb(weight) - first_limb(weight)) * steps;
                if (is_a_unsigned && is_b_unsigned) add_steps<true, true>(sums, ring, count);
                else if (is_a_unsigned) add_steps<true, false>(sums, ring, count);
                else if (is_b_unsigned) add_steps<false, true>(sums, ring, count);
                else add_steps<false, false>(sums, ring, count);
            }
            write_tile(out, operands, top + own_row(), left + own_col(), sums);
        });
    };
    Ring::run(produce, consume);
}

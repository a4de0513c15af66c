// Scales and splits both operands into tiles of high and of low terms, and fills in the guard.
//
// Blocks run in the reverse of the order that measured the lines, so the first find theirs in L2.
#include "split.cuh"

INLINE u32 to_halves(float first, float second) {
    u32 pair;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
    return pair;
}

INLINE float from_half(u32 bits) {
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"((u16)bits));
    return value;
}

static __device__ __noinline__ void note_outlier(Guard *guard, int side, Outlier outlier) {
    // Once the list has overflowed, counting on would only queue up atomics.
    if (*(volatile u32 *)&guard->outlier_count[side] > MOST_OUTLIERS) return;
    u32 slot = atomicAdd(&guard->outlier_count[side], 1);
    if (slot < MOST_OUTLIERS) guard->outliers[side][slot] = outlier;
}

KERNEL __launch_bounds__(256) split_operands(Operands operands, Guard *guard) {
    Patch patch(operands, gridDim.x - 1 - blockIdx.x);
    Pack<u32, 4> largest = load_pack<4>(guard->line_largest(operands, patch.side) + patch.line);
    i64 step = patch.line / TILE_LINES * (operands.padded_k / Patch::BLOCK_DEPTH) + patch.k / Patch::BLOCK_DEPTH;
    u8 *high_tile = patch.tiles(operands) + step * (2 * TILE_BYTES);

    bool has_fraction = false;
    UNROLL for (int i = 0; i < Patch::LINES; i++) {
        int shift = shift_for(largest.at[i]);
        float scaled[Patch::DEPTH];
        UNROLL for (int j = 0; j < Patch::DEPTH; j++) {
            float value = patch.at[i][j];
            has_fraction |= value != truncf(value);
            scaled[j] = times_power_of_two(value, -shift);
            if (is_outlier(value, scaled[j])) {
                note_outlier(guard, patch.side, {patch.line + i, (u32)patch.k + j, value});
                scaled[j] = 0;
            }
        }
        Pack<u32, 4> high, low;
        UNROLL for (int pair = 0; pair < 4; pair++) {
            float first = scaled[2 * pair], second = scaled[2 * pair + 1];
            u32 bits = high.at[pair] = to_halves(first, second);
            low.at[pair] = to_halves((first - from_half(bits)) * LOW_LIFT, (second - from_half(bits >> 16)) * LOW_LIFT);
        }
        int offset = swizzled((patch.line + i) % TILE_LINES, patch.k % Patch::BLOCK_DEPTH * 2);
        store_pack<4>(reinterpret_cast<u32 *>(high_tile + offset), high);
        store_pack<4>(reinterpret_cast<u32 *>(high_tile + TILE_BYTES + offset), low);
    }

    if (__syncthreads_or(has_fraction) && threadIdx.x == 0) atomicOr(&guard->has_fraction[patch.side], 1);
    if (patch.k == 0) {
        atomicMax(&guard->largest[patch.side], max(max(largest.at[0], largest.at[1]), max(largest.at[2], largest.at[3])));
    }
}

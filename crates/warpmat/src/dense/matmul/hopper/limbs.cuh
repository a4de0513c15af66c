// An i32 operand as four signed bytes: x = sum of limb[i] * 256^i, modulo 2^32.
// The tiles of a band of 128 lines lie limb by limb, and within a limb along k.
#pragma once
#include "packing.cuh"

// Zeroed before each product: for each operand, the OR of its entries' limbs, and of its entries.
struct Range {
    u32 limbs[2], values[2];

    // Entries from 0 to 255 need only their lowest limb, read as unsigned.
    METHOD bool is_unsigned_byte(int side) const { return values[side] < 256; }

    METHOD int limb_count(int side) const { return is_unsigned_byte(side) ? 1 : 4 - __clz(limbs[side]) / 8; }
};

INLINE i64 limb_offset(const Operands &operands, i64 first_line, int limb) {
    return (first_line * 4 + limb * TILE_LINES) * operands.padded_k;
}

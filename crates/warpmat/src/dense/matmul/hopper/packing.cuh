// Reading the operands of a tensor-core product, to repack them as tiles that wgmma can use.
//
// An operand is lines x k: A as it is, and B transposed. A packed tile is 128 lines of 128 bytes of
// k, already in wgmma's 128-byte swizzle, so that one plain bulk copy brings it to shared memory.
#pragma once
#include "strided.cuh"

constexpr int TILE_LINES = 128, LINE_BYTES = 128, TILE_BYTES = TILE_LINES * LINE_BYTES;

struct Operand {
    Strided source;
    u8 *tiles;
    i64 lines, padded_lines;
};

struct Operands {
    Operand sides[2];
    i64 k, padded_k;
};

// Where a line's byte lies in a tile.
INLINE int swizzled(int line, int byte) { return line * LINE_BYTES + (byte ^ line % 8 * 16); }

// One thread's 4 lines x 8 k of a block's 128 x 64, zero past the operand's edges. That shape loads
// in 16-byte packs whichever way the operand lies.
struct Patch {
    static constexpr int LINES = 4, DEPTH = 8, BLOCK_DEPTH = 64;

    int side;
    i64 line, k;
    T at[LINES][DEPTH];

    METHOD Patch(const Operands &operands, u32 block) {
        u32 steps = operands.padded_k / BLOCK_DEPTH, a_blocks = operands.sides[0].padded_lines / TILE_LINES * steps;
        side = block >= a_blocks;
        if (side) block -= a_blocks;
        const Operand operand = side ? operands.sides[1] : operands.sides[0];
        const Strided from = operand.source;
        // Successive blocks follow the operand through memory.
        bool is_along_k = from.col_stride <= from.row_stride;
        u32 bands = operand.padded_lines / TILE_LINES;
        line = (i64)(is_along_k ? block / steps : block % bands) * TILE_LINES + threadIdx.x / 8 * LINES;
        k = (i64)(is_along_k ? block % steps : block / bands) * BLOCK_DEPTH + threadIdx.x % 8 * DEPTH;

        const T *corner = from.at(line, k);
        bool is_whole = line + LINES <= operand.lines && k + DEPTH <= operands.k;
        if (is_whole && from.col_stride == 1 && rows_align<4>(from.data, from.row_stride)) {
            UNROLL for (int i = 0; i < LINES; i++) {
                UNROLL for (int j = 0; j < DEPTH; j += 4) {
                    Pack<T, 4> run = load_pack<4>(corner + i * from.row_stride + j);
                    UNROLL for (int e = 0; e < 4; e++) at[i][j + e] = run.at[e];
                }
            }
        } else if (is_whole && from.row_stride == 1 && rows_align<4>(from.data, from.col_stride)) {
            UNROLL for (int j = 0; j < DEPTH; j++) {
                Pack<T, 4> run = load_pack<4>(corner + j * from.col_stride);
                UNROLL for (int i = 0; i < LINES; i++) at[i][j] = run.at[i];
            }
        } else {
            UNROLL for (int i = 0; i < LINES; i++) {
                UNROLL for (int j = 0; j < DEPTH; j++) {
                    bool exists = line + i < operand.lines && k + j < operands.k;
                    at[i][j] = exists ? corner[i * from.row_stride + j * from.col_stride] : 0;
                }
            }
        }
    }

    METHOD u8 *tiles(const Operands &operands) const {
        return side ? operands.sides[1].tiles : operands.sides[0].tiles;
    }
};

// Writes a tile of results from shared memory. ADDS says that there is an addend, IS_SYMMETRIC that
// the tile's mirror image is written too, and STREAMS_RESULT that the caches should let it go first.
//
// Why:    lanes take a row's columns in turn, starting where a 32-byte sector does and wrapping round,
//         so however the rows lie, only the sectors at the tile's two edges are written in part.
#pragma once
#include "product.cuh"

// Writes the tile in packs. If IS_SYMMETRIC, only columns from row + from up to row + until.
template <int ROWS, int COLS, int WRITERS, int PACK, typename At>
INLINE void write_rows(const Destination &out, const Strided &addend, Tile tile, int from, int until, u32 thread,
                       At at) {
    constexpr int SECTOR = 32 / sizeof(T), PACKS = COLS / PACK;
    constexpr int LANES = smaller(PACKS & -PACKS, 32), EACH = PACKS / LANES, SEATS = WRITERS / LANES;
    // Rows that are PERIOD apart start at the same place in a sector.
    constexpr int PERIOD = PACK > 1 ? SEATS : larger(SEATS, SECTOR), PHASES = PERIOD / SEATS;
    constexpr int TURNS = smaller(ceil_div(ROWS, PERIOD), larger(32 / (PHASES * EACH * PACK), 1)),
                  HEIGHT = TURNS * PERIOD;
    int seat = thread / LANES, lane = thread % LANES;
    i64 stride = out.rows.row_stride;
    T *start = out.rows.at(tile.top + seat, tile.left);
    int first_cols[PHASES];
    UNROLL for (int phase = 0; phase < PHASES; phase++) {
        u32 place = (u32)(u64)start / sizeof(T) + phase * SEATS * (u32)stride;
        first_cols[phase] = PACK > 1 ? lane * PACK : lane - place % SECTOR;
    }

    ROLLED for (int top = 0; top < (ROWS > HEIGHT ? tile.rows : 1); top += HEIGHT, start += HEIGHT * stride) {
        auto for_each = [&](auto visit) {
            UNROLL for (int i = 0; i < TURNS * PHASES; i++) {
                int row = top + seat + i * SEATS, first = first_cols[i % PHASES];
                UNROLL for (int j = 0; j < EACH; j++) {
                    int moved = j == 0 && first < 0 ? COLS : j * LANES * PACK, col = first + moved;
                    bool is_written =
                        row < tile.rows && col < tile.cols && (!IS_SYMMETRIC || col >= row + from && col < row + until);
                    visit(i * EACH + j, row, col, is_written, start + i * SEATS * stride + first + moved);
                }
            }
        };
        // Every load comes before the first store, which might be to the same memory.
        Pack<T, PACK> values[TURNS * PHASES * EACH] = {};
        if constexpr (ADDS) {
            const T *corner = addend.at(tile.top, tile.left);
            for_each([&](int index, int row, int col, bool is_written, T *) {
                UNROLL for (int e = 0; e < PACK; e++) {
                    if (is_written)
                        values[index].at[e] = corner[row * addend.row_stride + (col + e) * addend.col_stride];
                }
            });
        }
        for_each([&](int index, int row, int col, bool, T *) {
            Pack<T, PACK> products = load_pack<PACK>(&at(ROWS % HEIGHT ? min(row, ROWS - 1) : row, col));
            UNROLL for (int e = 0; e < PACK; e++) {
                T &value = values[index].at[e];
                value = ADDS ? multiply_add(out.alpha, products.at[e], out.beta * value) : out.alpha * products.at[e];
            }
        });
        for_each([&](int index, int, int, bool is_written, T *to) {
            if (!is_written) return;
            if constexpr (!STREAMS_RESULT) store_whole<PACK>(to, values[index]);
            else if constexpr (PACK == 1) __stcs(to, values[index].at[0]);
            else __stcs((uint4 *)to, *(uint4 *)&values[index]);
        });
    }
}

// WRITERS threads write a tile of at most ROWS x COLS. at(row, col) names the product for any place
// in that, and aligned runs of them are packs.
template <int ROWS, int COLS, int WRITERS, typename At>
INLINE void write_tile(const Destination &out, Tile tile, u32 thread, At at) {
    if constexpr (IS_SYMMETRIC) {
        write_rows<ROWS, COLS, WRITERS, 1>(out, out.addend, tile, tile.diagonal(), 1 << 24, thread, at);
        Tile image = {tile.left, tile.top, tile.cols, tile.rows};
        write_rows<COLS, ROWS, WRITERS, 1>(out, out.symmetry == FROM_UPPER ? out.addend.transposed() : out.addend,
                                           image, -COLS, -tile.diagonal(), thread,
                                           [&](int row, int col) -> const T & { return at(col, row); });
    } else if (tile.cols % WIDE == 0 && rows_align<WIDE>(out.rows.data, out.rows.row_stride)) {
        write_rows<ROWS, COLS, WRITERS, WIDE>(out, out.addend, tile, 0, 0, thread, at);
    } else {
        write_rows<ROWS, COLS, WRITERS, 1>(out, out.addend, tile, 0, 0, thread, at);
    }
}

// out = one triangle of `from` and zeros; `rest`, unless null, gets the other elements and zeros.
// If `from` is null, `out` is cleared in place outside the triangle.
//
// Why:    a thread moves PACKS runs of 16 bytes, and loads none that would only be dropped, so the
//         pass moves one and a half matrices instead of two.
// Limits: rows of `from` are contiguous.
#include "strided.cuh"

KERNEL __launch_bounds__(256)
    triangle(Strided from, Rows out, Rows rest, i64 rows, i64 cols, i64 diagonal, u32 is_upper) {
    auto is_inside = [&](i64 row, i64 col) { return is_upper ? col - row >= diagonal : col - row <= diagonal; };
    bool is_aligned = from.data && !rest.data && rows_align<WIDE>(from.data, from.row_stride) &&
                      rows_align<WIDE>(out.data, out.row_stride);
    i64 packs_in_row = ceil_div(cols, WIDE);
    i64 row[PACKS], col[PACKS];
    Pack<T, WIDE> values[PACKS] = {};
    UNROLL for (int turn = 0; turn < PACKS; turn++) {
        i64 pack = ((i64)blockIdx.x * PACKS + turn) * blockDim.x + threadIdx.x;
        i64 i = row[turn] = pack / packs_in_row, j = col[turn] = pack % packs_in_row * WIDE;
        bool is_wanted = is_inside(i, j) || is_inside(i, j + WIDE - 1);
        if (is_aligned && i < rows && j + WIDE <= cols && is_wanted) {
            values[turn] = load_pack<WIDE>(from.data + i * from.row_stride + j);
        }
    }
    UNROLL for (int turn = 0; turn < PACKS; turn++) {
        i64 i = row[turn], j = col[turn];
        if (i >= rows) return;
        if (is_aligned && j + WIDE <= cols) {
            UNROLL for (int e = 0; e < WIDE; e++) {
                if (!is_inside(i, j + e)) values[turn].at[e] = 0;
            }
            store_pack<WIDE>(out.at(i, j), values[turn]);
            continue;
        }
        for (i64 end = smaller(j + WIDE, cols); j < end; j++) {
            bool inside = is_inside(i, j);
            if (!inside) *out.at(i, j) = 0;
            if (inside && from.data) *out.at(i, j) = *from.at(i, j);
            if (rest.data) *rest.at(i, j) = inside ? T(0) : *from.at(i, j);
        }
    }
}

// Matrices of T as kernels receive them. Strides count elements, and offsets are 64-bit.
#pragma once
#include "prelude.cuh"

// How many T fill the widest load.
constexpr int WIDE = 16 / sizeof(T);

// A matrix, or a batch of them, to read.
struct Strided {
    const T *data;
    i64 row_stride, col_stride, batch_stride;

    METHOD const T *at(i64 row, i64 col) const { return data + row * row_stride + col * col_stride; }

    METHOD Strided item(i64 index) const {
        return {data + index * batch_stride, row_stride, col_stride, 0};
    }
};

// A matrix, or a batch of them, to write.
struct Rows {
    T *data;
    i64 row_stride, batch_stride;

    METHOD T *at(i64 row, i64 col) const { return data + row * row_stride + col; }

    METHOD Rows item(i64 index) const { return {data + index * batch_stride, row_stride, 0}; }
};

// Where a product goes, as alpha * product + beta * addend. The addend may be null, or the output.
struct Destination {
    Rows rows;
    Strided addend;
    alignas(8) T alpha;
    alignas(8) T beta;

    METHOD Destination item(i64 index) const {
        return {rows.item(index), addend.item(index), alpha, beta};
    }

    METHOD T blend(i64 row, i64 col, T product) const {
        return addend.data ? alpha * product + beta * *addend.at(row, col) : alpha * product;
    }

    // Writes those of COUNT adjacent products that lie within `cols`; `col` is a multiple of COUNT.
    template <int COUNT>
    METHOD void write(i64 row, i64 col, i64 cols, Pack<T, COUNT> products) const {
        if (col + COUNT <= cols && rows_align<COUNT>(rows.data, rows.row_stride)) {
            UNROLL for (int i = 0; i < COUNT; i++) products.at[i] = blend(row, col + i, products.at[i]);
            store_pack<COUNT>(rows.at(row, col), products);
        } else {
            UNROLL for (int i = 0; i < COUNT; i++) {
                if (col + i < cols) *rows.at(row, col + i) = blend(row, col + i, products.at[i]);
            }
        }
    }
};

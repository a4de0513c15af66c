// A product whose B has at most VECTORS lines: a matrix times a few vectors, or a dot product.
//
// Tile:   a block's threads sit line_seats by k_seats, adjacent ones wherever A is contiguous. A
//         thread keeps LINES x VECTORS sums, and takes DEPTH values of k at a time.
// Why:    the time is that of reading A once, so A goes straight to registers, with all of a
//         turn's loads in flight together. B is small, and comes from L1.
// Limits: with PACK above 1, A is read in packs; so is B if they lie ALONG_K. If `is_transposed`,
//         the result is written with rows and columns exchanged.
#include "product.cuh"

constexpr int K_PACK = ALONG_K ? PACK : 1, LINE_PACK = ALONG_K ? 1 : PACK, TURNS = DEPTH / K_PACK;

// If IS_STREAMED, A is too large to stay in the caches, and need not push out what could.
INLINE Pack<T, PACK> load_once(const T *from) {
    if constexpr (!IS_STREAMED) return load_pack<PACK>(from);
    Pack<T, PACK> values;
    if constexpr (sizeof(values) == 16) *(uint4 *)&values = __ldcs((const uint4 *)from);
    else values.at[0] = __ldcs(from);
    return values;
}

struct ThinArguments {
    Product product;
    u32 line_seats;
    bool is_transposed;
};

KERNEL __launch_bounds__(THREADS, RESIDENT) thin_product(ThinArguments arguments) {
    auto [product, line_seats, is_transposed] = arguments;
    __shared__ T warp_sums[LINES][THREADS];
    admit_next();
    u32 k_seats = THREADS / line_seats, height = line_seats * LINES;
    u32 line_seat = ALONG_K ? threadIdx.x / k_seats : threadIdx.x % line_seats;
    u32 k_seat = ALONG_K ? threadIdx.x % k_seats : threadIdx.x / line_seats;
    u32 tiles = (product.m + height - 1) >> __popc(height - 1), item = blockIdx.x / tiles;
    i64 top = (i64)(blockIdx.x - item * tiles) * height;
    auto [a, b, first_k, depth] = product.slice(item, blockIdx.y);
    first_k += k_seat * K_PACK;
    depth -= k_seat * K_PACK;

    // A seat past an edge repeats the last line, and its sums are dropped.
    const T *a_lines[LINES / LINE_PACK], *b_lines[VECTORS];
    UNROLL for (int i = 0; i < LINES / LINE_PACK; i++) {
        a_lines[i] = a.at(smaller<i64>(top + (i * line_seats + line_seat) * LINE_PACK, product.m - LINE_PACK), first_k);
    }
    UNROLL for (int j = 0; j < VECTORS; j++) b_lines[j] = b.at(smaller<i64>(j, product.n - 1), first_k);

    T sums[LINES][VECTORS] = {};
    int stride = k_seats * K_PACK;
    i64 a_stride = stride * a.col_stride, b_stride = stride * b.col_stride, a_offset = 0, b_offset = 0;
    ROLLED for (; depth > 0; depth -= TURNS * stride) {
        Pack<T, PACK> a_values[TURNS][LINES / LINE_PACK] = {};
        Pack<T, K_PACK> b_values[TURNS][VECTORS] = {};
        int rest = smaller<i64>(depth, TURNS * stride);
        UNROLL for (int turn = 0; turn < TURNS; turn++, a_offset += a_stride, b_offset += b_stride) {
            if (turn * stride >= rest) continue;
            UNROLL for (int i = 0; i < LINES / LINE_PACK; i++) a_values[turn][i] = load_once(a_lines[i] + a_offset);
            UNROLL for (int j = 0; j < VECTORS; j++) b_values[turn][j] = load_pack<K_PACK>(b_lines[j] + b_offset);
        }
        UNROLL for (int k = 0; k < DEPTH; k++) {
            UNROLL for (int i = 0; i < LINES; i++) {
                T own = a_values[k / K_PACK][i / LINE_PACK].at[ALONG_K ? k % PACK : i % PACK];
                UNROLL for (int j = 0; j < VECTORS; j++) sums[i][j] =
                    multiply_add(own, b_values[k / K_PACK][j].at[k % K_PACK], sums[i][j]);
            }
        }
    }

    // The seats along k add up within each warp, and then across warps, one line of B at a time.
    ROLLED for (u32 step = ALONG_K ? 1 : line_seats; step < (ALONG_K ? min(k_seats, 32) : 32); step *= 2) {
        UNROLL for (int i = 0; i < LINES; i++) {
            UNROLL for (int j = 0; j < VECTORS; j++) sums[i][j] += __shfl_xor_sync(ALL_LANES, sums[i][j], step);
        }
    }
    u32 apart = ALONG_K ? 32 : max(line_seats, 32), span = ALONG_K ? k_seats : THREADS;
    Destination out = product.destination(item, blockIdx.y);
    UNROLL for (int j = 0; j < VECTORS; j++) {
        if (j >= product.n) break;
        if (j > 0) __syncthreads();
        UNROLL for (int i = 0; i < LINES; i++) warp_sums[i][threadIdx.x] = sums[i][j];
        __syncthreads();
        ROLLED for (u32 line = threadIdx.x; line < height && top + line < product.m; line += THREADS) {
            u32 seat = line / LINE_PACK & (line_seats - 1),
                i = (line / LINE_PACK >> __popc(line_seats - 1)) * LINE_PACK + line % LINE_PACK;
            const T *terms = &warp_sums[i][ALONG_K ? seat * k_seats : seat];
            T sum = terms[0];
            ROLLED for (u32 other = apart; other < span; other += apart) sum += terms[other];
            out.write(is_transposed ? j : top + line, is_transposed ? top + line : j, sum);
        }
    }
}

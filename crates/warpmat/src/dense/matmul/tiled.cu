// out = A * transpose(B) with plain multiply-adds: A is m x k and B is n x k, with any strides.
//
// Tile:   a block owns BLOCK_ROWS x BLOCK_COLS of one result of the batch, THREAD_ROWS x THREAD_COLS
//         to a thread, and walks its slice of k in steps of DEPTH through two shared buffers.
// Why:    at 8 x 16, six wide loads from shared memory feed 128 multiply-adds. The next step is
//         fetched to registers while this one is used, so a step needs one barrier.
// Limits: edges are padded with zeros. With more than one slice (gridDim.y), `out` is a batch
//         that takes each slice's sums.
#include "strided.cuh"

constexpr int DOWN = BLOCK_ROWS / THREAD_ROWS, ACROSS = BLOCK_COLS / THREAD_COLS, THREADS = DOWN * ACROSS;

// Moves one operand's LINES x DEPTH tiles to shared memory, in packs that lie ALONG_K or across it.
template <int LINES, bool ALONG_K>
struct Feeder {
    static constexpr int PACKS = LINES * DEPTH / WIDE, TURNS = ceil_div(PACKS, THREADS);
    // The padding keeps the two packs that a line's pair of lanes stores on different banks.
    typedef T Tile[DEPTH][LINES + (ALONG_K ? WIDE : 0)];

    const T *next[TURNS];
    Pack<T, WIDE> fetched[TURNS];

    INLINE bool has(int turn) { return PACKS % THREADS == 0 || turn * THREADS + threadIdx.x < PACKS; }

    INLINE int line_of(int turn) {
        u32 pack = turn * THREADS + threadIdx.x;
        return ALONG_K ? pack / 2 % LINES : pack % (LINES / WIDE) * WIDE;
    }

    INLINE int k_of(int turn) {
        u32 pack = turn * THREADS + threadIdx.x;
        return ALONG_K ? (pack / (2 * LINES) * 2 + pack % 2) * WIDE : pack / (LINES / WIDE);
    }

    INLINE bool loads_wide(const Strided &from) {
        i64 along = ALONG_K ? from.col_stride : from.row_stride;
        return along == 1 && rows_align<WIDE>(from.data, ALONG_K ? from.row_stride : from.col_stride);
    }

    METHOD Feeder(const Strided &from, i64 first_line, i64 first_k) {
        UNROLL for (int turn = 0; turn < TURNS; turn++) next[turn] = from.at(first_line + line_of(turn), first_k + k_of(turn));
    }

    METHOD void fetch_whole(const Strided &from) {
        UNROLL for (int turn = 0; turn < TURNS; turn++) {
            if (has(turn)) fetched[turn] = load_pack<WIDE>(next[turn]);
            next[turn] += ALONG_K ? DEPTH : DEPTH * from.col_stride;
        }
    }

    // For a tile of which only `lines` x `depth` exists.
    METHOD void fetch_part(const Strided &from, int lines, int depth) {
        UNROLL for (int turn = 0; turn < TURNS; turn++) {
            UNROLL for (int e = 0; e < WIDE; e++) {
                int line = line_of(turn) + (ALONG_K ? 0 : e), k = k_of(turn) + (ALONG_K ? e : 0);
                bool exists = has(turn) && line < lines && k < depth;
                fetched[turn].at[e] = exists ? next[turn][e * (ALONG_K ? from.col_stride : from.row_stride)] : 0;
            }
            next[turn] += DEPTH * from.col_stride;
        }
    }

    METHOD void stash(Tile &tile) const {
        UNROLL for (int turn = 0; turn < TURNS; turn++) {
            if (!has(turn)) continue;
            if (ALONG_K) {
                UNROLL for (int e = 0; e < WIDE; e++) tile[k_of(turn) + e][line_of(turn)] = fetched[turn].at[e];
            } else {
                store_pack<WIDE>(&tile[k_of(turn)][line_of(turn)], fetched[turn]);
            }
        }
    }
};

// A thread's COUNT lines come in runs, spread so that a warp's loads fall on different banks.
template <int COUNT, int SEATS>
struct Lines {
    static constexpr int RUN = smaller(COUNT, WIDE);

    INLINE int line(int seat, int index) { return (index / RUN * SEATS + seat) * RUN + index % RUN; }

    INLINE void read(T (&values)[COUNT], const T *step, int seat) {
        UNROLL for (int i = 0; i < COUNT; i += RUN) {
            Pack<T, RUN> run = load_pack<RUN>(step + line(seat, i));
            UNROLL for (int e = 0; e < RUN; e++) values[i + e] = run.at[e];
        }
    }
};

using FeederA = Feeder<BLOCK_ROWS, A_ALONG_K>;
using FeederB = Feeder<BLOCK_COLS, B_ALONG_K>;
using OwnRows = Lines<THREAD_ROWS, DOWN>;
using OwnCols = Lines<THREAD_COLS, ACROSS>;

KERNEL __launch_bounds__(THREADS, RESIDENT) tiled_product(
    Strided a, Strided b, Destination out, i64 m, i64 n, i64 k, i64 slice_depth, const u32 *unless, u32 is_upper_only) {
    __shared__ alignas(16) FeederA::Tile a_tiles[2];
    __shared__ alignas(16) FeederB::Tile b_tiles[2];
    if (unless && *unless == 0) return;

    u32 tiles_across = ceil_div(n, BLOCK_COLS), tiles = ceil_div(m, BLOCK_ROWS) * tiles_across;
    u32 item = blockIdx.x / tiles, tile = blockIdx.x % tiles;
    i64 top = (i64)(tile / tiles_across) * BLOCK_ROWS, left = (i64)(tile % tiles_across) * BLOCK_COLS;
    if (is_upper_only && left + BLOCK_COLS <= top) return;
    int rows = smaller<i64>(BLOCK_ROWS, m - top), cols = smaller<i64>(BLOCK_COLS, n - left);
    a = a.item(item);
    b = b.item(item);

    // Where it fits, a warp is 4 x 8 seats in 2 x 2 squares, whose wide loads the hardware pairs up.
    int down = threadIdx.x / ACROSS, across = threadIdx.x % ACROSS;
    if constexpr (DOWN % 4 == 0 && ACROSS % 8 == 0) {
        int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
        down = warp / (ACROSS / 8) * 4 + lane / 16 * 2 + lane % 2;
        across = warp % (ACROSS / 8) * 8 + lane / 2 % 8;
    }

    i64 first_k = blockIdx.y * slice_depth, unfetched = smaller(slice_depth, k - first_k);
    FeederA a_feeder(a, top, first_k);
    FeederB b_feeder(b, left, first_k);
    bool is_a_whole = rows == BLOCK_ROWS && FeederA::loads_wide(a);
    bool is_b_whole = cols == BLOCK_COLS && FeederB::loads_wide(b);
    auto fetch_any = [&] {
        int depth = smaller<i64>(DEPTH, unfetched);
        if (is_a_whole && depth == DEPTH) a_feeder.fetch_whole(a);
        else a_feeder.fetch_part(a, rows, depth);
        if (is_b_whole && depth == DEPTH) b_feeder.fetch_whole(b);
        else b_feeder.fetch_part(b, cols, depth);
    };

    T sums[THREAD_ROWS][THREAD_COLS] = {}, a_values[2][THREAD_ROWS], b_values[2][THREAD_COLS];
    auto read = [&](int buffer, int step) {
        OwnRows::read(a_values[step % 2], a_tiles[buffer][step], down);
        OwnCols::read(b_values[step % 2], b_tiles[buffer][step], across);
    };
    auto publish = [&](int buffer) {
        a_feeder.stash(a_tiles[buffer]);
        b_feeder.stash(b_tiles[buffer]);
        __syncthreads();
        read(buffer, 0);
    };
    // Uses the tiles in `buffer`, and before their last step publishes the fetched ones in the other.
    auto consume = [&](int buffer) {
        UNROLL for (int step = 0; step < DEPTH; step++) {
            if (step + 1 < DEPTH) read(buffer, step + 1);
            else publish(buffer ^ 1);
            UNROLL for (int i = 0; i < THREAD_ROWS; i++) {
                UNROLL for (int turn = 0; turn < THREAD_COLS; turn++) {
                    // To and fro, so that each row starts with the value that the last one ended on.
                    int j = i % 2 ? THREAD_COLS - 1 - turn : turn;
                    sums[i][j] += a_values[step % 2][i] * b_values[step % 2][j];
                }
            }
        }
    };

    fetch_any();
    publish(0);
    unfetched -= DEPTH;
    if (is_a_whole && is_b_whole) {
        // Two steps a turn make every shared address a constant.
        for (; unfetched >= 2 * DEPTH; unfetched -= 2 * DEPTH) {
            UNROLL for (int buffer = 0; buffer < 2; buffer++) {
                a_feeder.fetch_whole(a);
                b_feeder.fetch_whole(b);
                consume(buffer);
            }
        }
    }
    for (int buffer = 0; unfetched > -DEPTH; unfetched -= DEPTH, buffer ^= 1) {
        if (unfetched > 0) fetch_any();
        consume(buffer);
    }

    out = out.item(item + blockIdx.y);
    UNROLL for (int i = 0; i < THREAD_ROWS; i++) {
        int row = OwnRows::line(down, i);
        if (row >= rows) continue;
        UNROLL for (int j = 0; j < THREAD_COLS; j += OwnCols::RUN) {
            Pack<T, OwnCols::RUN> run;
            UNROLL for (int e = 0; e < OwnCols::RUN; e++) run.at[e] = sums[i][j + e];
            out.write(top + row, left + OwnCols::line(across, j), n, run);
        }
    }
}

// Columns of a sliced ELLPACK matrix. Every entry looks itself up among the columns asked for, so
// one pass serves them all, and a value is loaded only if it is wanted.
#include "ell.cuh"

struct Pick {
    u32 col, slot;
};

struct Picks {
    // Sorted by column; null when there is just one.
    const Pick *list;
    i64 count;
    u32 lowest, highest;

    // Calls visit(slot) for each column of the result that `col` becomes.
    template <typename Visit>
    METHOD void for_each_slot(u32 col, Visit visit) const {
        if (!IS_PICKED) return visit(col);
        if (col < lowest || col > highest) return;
        if (count == 1) return visit(0);
        u32 low = 0, high = count;
        while (low < high) {
            u32 middle = (low + high) / 2;
            if (__ldg(&list[middle].col) < col) low = middle + 1;
            else high = middle;
        }
        for (; low < count && list[low].col == col; low++) visit(list[low].slot);
    }
};

// Writes the entries into a dense result that has been cleared.
KERNEL __launch_bounds__(256) spread_columns(Ell ell, Picks picks, Rows out) {
    for_each_entry(ell, [&](u32 row, u32 col, const T *value) {
        picks.for_each_slot(col, [&](u32 slot) { *out.at(row, slot) = *value; });
    });
}

// A sparse result holds the picked columns, or else is the transpose. Its rows are counted, and then
// filled in whatever order the threads come; arranging them as slices sorts them.
template <typename Visit>
INLINE void for_each_regrouped(const Ell &ell, const Picks &picks, Visit visit) {
    for_each_entry(ell, [&](u32 row, u32 col, const T *value) {
        picks.for_each_slot(col, [&](u32 slot) { visit(IS_PICKED ? row : col, IS_PICKED ? slot : row, value); });
    });
}

KERNEL __launch_bounds__(256) count_regrouped(Ell ell, Picks picks, u32 *counts) {
    for_each_regrouped(ell, picks, [&](u32 row, u32, const T *) { atomicAdd(counts + row, 1); });
}

// Fills the result's rows from `first` up to `end`.
KERNEL __launch_bounds__(256) place_regrouped(Ell ell, Picks picks, u32 first, u32 end, u64 *cursors, Entry *entries) {
    for_each_regrouped(ell, picks, [&](u32 row, u32 col, const T *value) {
        if (row >= first && row < end) entries[atomicAdd(cursors + row, 1)] = {col, __ldg(value)};
    });
}

// What the kernels of `left * right + addend` share. Left holds values of the type Left, and they are
// summed as Sum: each is T, or Exact.
#pragma once
#include "device_rows.cuh"

// An integer of 256 bits, which holds any sandwich of i64.
struct Exact {
    u64 words[4];

    Exact() = default;

    template <typename Number>
    METHOD explicit Exact(Number number) {
        words[0] = (i64)(Signed)number;
        words[1] = words[2] = words[3] = (i64)words[0] >> 63;
    }

    METHOD bool operator==(const Exact &other) const {
        u64 differences = 0;
        UNROLL for (int i = 0; i < 4; i++) differences |= words[i] ^ other.words[i];
        return differences == 0;
    }
};

// Products are rounded before they are added, as on the CPU.
INLINE float plus(float a, float b) { return __fadd_rn(a, b); }
INLINE double plus(double a, double b) { return __dadd_rn(a, b); }
INLINE float times(float a, float b) { return __fmul_rn(a, b); }
INLINE double times(double a, double b) { return __dmul_rn(a, b); }

template <typename Whole>
INLINE Whole plus(Whole a, Whole b) {
    return a + b;
}

template <typename Whole>
INLINE Whole times(Whole a, Whole b) {
    return a * b;
}

INLINE Exact plus(Exact a, Exact b) {
    u64 carry = 0;
    UNROLL for (int i = 0; i < 4; i++) {
        u64 sum = a.words[i] + b.words[i];
        a.words[i] = sum + carry;
        carry = sum < b.words[i] || a.words[i] < carry;
    }
    return a;
}

INLINE Exact times(Exact a, Exact b) {
    Exact product(0);
    UNROLL for (int i = 0; i < 4; i++) {
        Exact lows(0), highs(0);
        UNROLL for (int j = 0; i + j < 4; j++) {
            lows.words[i + j] = a.words[i] * b.words[j];
            if (i + j < 3) highs.words[i + j + 1] = __umul64hi(a.words[i], b.words[j]);
        }
        product = plus(product, plus(lows, highs));
    }
    return product;
}

template <typename Number>
INLINE Number of_lane(Number own, int lane) {
    return __shfl_sync(ALL_LANES, own, lane);
}

INLINE Exact of_lane(Exact own, int lane) {
    UNROLL for (int i = 0; i < 4; i++) own.words[i] = of_lane(own.words[i], lane);
    return own;
}

// A sum of an earlier product that has cancelled is absent, and must not meet an infinity.
INLINE bool takes_part(const DeviceRows<Left> &left, i64 at, i64 row_end) {
    return at < row_end && !(left.value(at) == Left(0));
}

struct Operands {
    DeviceRows<Left> left;
    DeviceRows<T> right, addend;

    // The addend's terms come last, as those of a product with an identity matrix.
    template <typename Visit>
    METHOD void for_each_product(Visit visit) const {
        ROLLED for (int index = 0; index < (addend.columns ? 2 : 1); index++) {
            visit(index == 0 ? left : DeviceRows<Left>{}, index == 0 ? right : addend);
        }
    }
};

// The columns of one of `parts` equal ranges, in a row that is too large for a warp.
struct Task {
    u32 row;
    u16 part, parts;
};

// The slot of `key` in a table of 2^bits, which must have a free one.
struct Slot {
    u32 index;
    bool is_new;

    METHOD Slot(u32 *keys, int bits, u32 key) : index(key * 0x9e3779b1u >> (32 - bits)) {
        for (;; index = (index + 1) & ((1u << bits) - 1)) {
            u32 held = atomicCAS(keys + index, NO_ENTRY, key);
            is_new = held == NO_ENTRY;
            if (is_new || held == key) return;
        }
    }
};

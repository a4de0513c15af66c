// An f32 operand as two f16 terms, and the guard that says when the tensor cores may use them.
//
// Each line is scaled by a power of two that brings its largest entry into [2^14, 2^15). A scaled
// entry is high + low / 2^11: lifting the low term keeps it out of f16's subnormals, so the pair
// is within one f32 ulp down to 2^-13. Smaller entries are outliers: they are packed as zeros, and
// added afterwards in f32.
#pragma once
#include "packing.cuh"

constexpr float LOW_LIFT = 2048.0f, SMALLEST_SCALED = 1.0f / 8192;
constexpr u32 MOST_OUTLIERS = 256, INFINITY_BITS = 0x7f800000;

// Why the plain kernel must do the product instead, if it must.
enum Verdict : u32 { PASSED, NOT_FINITE, MAY_OVERFLOW, WHOLE_NUMBERS, MANY_OUTLIERS };

struct Outlier {
    i64 line;
    u32 k;
    float value;
};

// Zeroed before each product. Magnitudes are kept as their bits, which order as they do.
struct Guard {
    u32 verdict, unused, largest[2], has_fraction[2], outlier_count[2];
    Outlier outliers[2][MOST_OUTLIERS];

    // The largest magnitude in each line of A and then of B follows this struct.
    METHOD u32 *line_largest(const Operands &operands, int side) {
        return reinterpret_cast<u32 *>(this + 1) + (side ? operands.sides[0].padded_lines : 0);
    }

    METHOD Verdict judge(i64 k) const {
        u32 top = max(largest[0], largest[1]);
        if (top >= INFINITY_BITS) return NOT_FINITE;
        if ((double)__uint_as_float(largest[0]) * __uint_as_float(largest[1]) * k > 3.4e38) return MAY_OVERFLOW;
        // Whole numbers must come out exact, and low * low is dropped.
        if (!has_fraction[0] && !has_fraction[1] && __uint_as_float(top) > 2048) return WHOLE_NUMBERS;
        return max(outlier_count[0], outlier_count[1]) > MOST_OUTLIERS ? MANY_OUTLIERS : PASSED;
    }
};

static_assert(sizeof(Guard) == 4 * GUARD_WORDS, "the host reserves GUARD_WORDS");

INLINE u32 magnitude(float value) { return __float_as_uint(value) & 0x7fffffff; }

// A line whose largest magnitude is this is scaled by 2^-shift.
INLINE int shift_for(u32 largest) { return (largest >> 23 ? (int)(largest >> 23) - 127 : -118 - __clz(largest)) - 14; }

// value * 2^exponent, in two steps since the power alone may not be an f32.
INLINE float times_power_of_two(float value, int exponent) {
    exponent = max(-252, min(exponent, 252));
    int first = exponent >> 1;
    return value * __int_as_float((first + 127) << 23) * __int_as_float((exponent - first + 127) << 23);
}

INLINE bool is_outlier(float value, float scaled) { return value != 0 && fabsf(scaled) < SMALLEST_SCALED; }

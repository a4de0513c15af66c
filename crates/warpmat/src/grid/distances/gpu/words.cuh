// Word is what distances are summed in: u32 in fixed point, or double.
#pragma once
#include "graph.cuh"

// No route. Two of these can be added.
INLINE Word no_route() { return sizeof(Word) == 4 ? Word(0x7fffffff) : Word(__longlong_as_double(0x7ffll << 52)); }

// An atomic minimum that returns the old value. Doubles that are not negative order as their bits.
INLINE u32 lower(u32 *word, u32 value) { return atomicMin(word, value); }

INLINE double lower(double *word, double value) {
    return __longlong_as_double(atomicMin(reinterpret_cast<u64 *>(word), (u64)__double_as_longlong(value)));
}

// For a word that other threads may be lowering.
template <typename Number>
INLINE Number peek(const Number *word) {
    return *(const volatile Number *)word;
}

// The windows of one level's rooms, as rooms.rs has them. The first row of rooms starts at `top`.
struct Windows {
    u32 spacing, top, height;

    METHOD u32 width() const { return spacing + 1; }
};

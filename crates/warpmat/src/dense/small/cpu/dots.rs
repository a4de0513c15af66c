//! Matrices times vectors, with the lanes along the sums.

use pulp::{Simd, WithSimd};

use super::{Ahead, Stack};
use crate::Scalar;

/// Rows that are summed together.
const HEIGHT: usize = 4;

/// `a * x`, for as many results as `out` has room for. The rows of `a` and the vectors are
/// contiguous, and no shorter than a SIMD vector.
pub struct Dots<'a, T> {
    pub a: Stack<'a, T>,
    pub x: Stack<'a, T>,
    pub shape: (usize, usize),
    pub out: &'a mut [T],
    pub ahead: Ahead,
}

impl<T: Scalar> WithSimd for Dots<'_, T> {
    type Output = ();

    #[inline(always)]
    #[allow(clippy::needless_range_loop)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self {
            a,
            x,
            shape: (m, depth),
            out,
            ahead,
        } = self;
        let lanes = T::simd_lanes::<S>();
        // The last vector overlaps the one before it. What it repeats is cleared, and not
        // multiplied by zero: it may be infinite.
        const ZEROS_THEN_ONES: [[u8; 64]; 2] = [[0; 64], [u8::MAX; 64]];
        let (whole, last) = ((depth - 1) / lanes, depth - lanes);
        let mask = &ZEROS_THEN_ONES.as_flattened()[64 - (whole * lanes - last) * size_of::<T>()..];
        let mask = bytemuck::pod_read_unaligned(&mask[..lanes * size_of::<T>()]);
        // The CPU does not see one stream in rows that are read side by side.
        let ahead = [ahead];
        let mut ahead = Ahead::spread(&ahead, out.len() / m * m.div_ceil(HEIGHT));
        for (index, out) in out.chunks_exact_mut(m).enumerate() {
            let matrix = &a.values[index * a.strides.bundle..];
            let x = &x.values[index * x.strides.bundle..][..depth];
            let tail = masked::<T, S>(&x[last..], mask);
            for top in (0..m).step_by(HEIGHT) {
                ahead();
                let (mut lines, mut sums) = ([x; HEIGHT], [T::ZERO.simd_splat(simd); HEIGHT]);
                for row in 0..HEIGHT {
                    lines[row] = &matrix[(top + row).min(m - 1) * a.strides.row..][..depth];
                    let ends = masked::<T, S>(&lines[row][last..], mask);
                    sums[row] = T::simd_multiply_add(simd, [ends, tail, sums[row]]);
                }
                for at in (0..whole).map(|vector| vector * lanes) {
                    let factors = T::simd_load::<S>(&x[at..]);
                    for row in 0..HEIGHT {
                        let own = T::simd_load::<S>(&lines[row][at..]);
                        sums[row] = T::simd_multiply_add(simd, [own, factors, sums[row]]);
                    }
                }
                for row in 0..HEIGHT {
                    out[(top + row).min(m - 1)] = T::simd_total(simd, sums[row]);
                }
            }
        }
    }
}

#[inline(always)]
fn masked<T: Scalar, S: Simd>(values: &[T], mask: T::Vector<S>) -> T::Vector<S> {
    let mut vector = T::simd_load::<S>(values);
    let words = bytemuck::cast_slice_mut::<_, u32>(std::slice::from_mut(&mut vector));
    for (word, kept) in words
        .iter_mut()
        .zip(bytemuck::cast_slice::<_, u32>(&[mask]))
    {
        *word &= kept;
    }
    vector
}

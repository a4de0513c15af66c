use crate::device::host::interrupt::Interrupt;
use crate::device::record;
use crate::sparse::Ell;
use crate::sparse::storage::{SLICE, Slice, for_each_step};
use crate::{Result, Scalar, View, ViewMut};

pub fn multiply<T: Scalar>(ell: &Ell<T>, b: View<T>, out: ViewMut<T>) -> Result<()> {
    record("cpu sparse product");
    let interrupt = Interrupt::current();
    let steps = (ell.nonzeros() + ell.rows).saturating_mul(b.cols);
    out.for_each_band(ell.band_rows(b.cols), steps, |top, out| {
        if !interrupt.is_set() {
            pulp::Arch::new().dispatch(Band { ell, b, top, out });
        }
    });
    interrupt.check()
}

struct Band<'a, 'o, T> {
    ell: &'a Ell<T>,
    b: View<'a, T>,
    top: usize,
    out: ViewMut<'o, T>,
}

impl<T: Scalar> pulp::WithSimd for Band<'_, '_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: pulp::Simd>(self, _: S) {
        if self.b.cols == 1 && self.b.is_packed() {
            self.times_vector()
        } else {
            self.times_matrix()
        }
    }
}

impl<T: Scalar> Band<'_, '_, T> {
    #[inline(always)]
    fn times_matrix(self) {
        let Self {
            ell,
            b,
            top,
            mut out,
        } = self;
        (0..out.rows).for_each(|row| out.row(row).fill(T::ZERO));
        ell.for_each_entry(
            top..top + out.rows,
            #[inline(always)]
            |row, col, value| {
                for (sum, &factor) in out.row(row - top).iter_mut().zip(b.row(col)) {
                    *sum = sum.plus(value.times(factor));
                }
            },
        );
    }

    #[inline(always)]
    fn times_vector(self) {
        let Self { ell, b, top, out } = self;
        let (storage, x) = (&ell.storage, &b.host[..b.rows]);
        for first in (0..out.rows).step_by(SLICE) {
            let index = (top + first) / SLICE;
            let sums = match storage.is_narrow() {
                true => slice_sums(storage.slice(index, storage.narrow.host()), x),
                false => slice_sums(storage.slice(index, storage.wide.host()), x),
            };
            (first..out.rows)
                .zip(sums)
                .for_each(|(row, sum)| out.host[row * out.row_stride] = sum);
        }
        for (row, columns, values) in storage.long_rows_in(top..top + out.rows) {
            // Several sums keep several loads in flight.
            let mut sums = [T::ZERO; 8];
            for (columns, values) in columns.chunks(8).zip(values.chunks(8)) {
                for ((sum, &col), &value) in sums.iter_mut().zip(columns).zip(values) {
                    *sum = sum.plus(value.times(x[col as usize]));
                }
            }
            out.host[(row - top) * out.row_stride] = sums.into_iter().fold(T::ZERO, T::plus);
        }
    }
}

#[inline(always)]
fn slice_sums<I: Copy + Into<u32>, T: Scalar>(slice: Slice<I, T>, x: &[T]) -> [T; SLICE] {
    let x = &x[slice.base..];
    let mut sums = [T::ZERO; SLICE];
    for_each_step(
        slice.lengths,
        #[inline(always)]
        |rows, entries| {
            let (offsets, values) = (&slice.offsets[entries.clone()], &slice.values[entries]);
            if let (Some(offsets), Some(values)) = (
                offsets.first_chunk::<SLICE>(),
                values.first_chunk::<SLICE>(),
            ) {
                let factors = gather(x, offsets);
                for row in 0..SLICE {
                    sums[row] = sums[row].plus(values[row].times(factors[row]));
                }
                return;
            }
            for ((&row, &offset), &value) in rows.iter().zip(offsets).zip(values) {
                let sum = &mut sums[usize::from(row) % SLICE];
                *sum = sum.plus(value.times(x[offset.into() as usize]));
            }
        },
    );
    sums
}

/// In a banded matrix, a step's columns are mostly consecutive, and need no gather.
#[inline(always)]
fn gather<I: Copy + Into<u32>, T: Scalar>(x: &[T], offsets: &[I; SLICE]) -> [T; SLICE] {
    let first = offsets[0].into();
    let gaps = offsets
        .iter()
        .zip(first..)
        .fold(0, |gaps, (&offset, expected)| {
            gaps | (offset.into() ^ expected)
        });
    if gaps == 0
        && let Some(run) = x[first as usize..].first_chunk()
    {
        return *run;
    }
    let mut factors = [T::ZERO; SLICE];
    for (factor, &offset) in factors.iter_mut().zip(offsets) {
        *factor = x[offset.into() as usize];
    }
    factors
}

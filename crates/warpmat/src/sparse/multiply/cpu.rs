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
            let first = usize::from(rows[0]);
            if usize::from(rows[rows.len() - 1]) - first + 1 == rows.len() {
                return add_to_run(&mut sums[first..first + rows.len()], offsets, values, x);
            }
            for ((&row, &offset), &value) in rows.iter().zip(offsets).zip(values) {
                let sum = &mut sums[usize::from(row) % SLICE];
                *sum = sum.plus(value.times(x[offset.into() as usize]));
            }
        },
    );
    sums
}

/// A step of adjacent rows. In a banded matrix their columns are mostly adjacent too, and then
/// a group of them is one vector operation.
#[inline(always)]
fn add_to_run<I: Copy + Into<u32>, T: Scalar>(
    sums: &mut [T],
    offsets: &[I],
    values: &[T],
    x: &[T],
) {
    const GROUP: usize = 8;
    let one_by_one = |sums: &mut [T], offsets: &[I], values: &[T]| {
        for ((sum, &offset), &value) in sums.iter_mut().zip(offsets).zip(values) {
            *sum = sum.plus(value.times(x[offset.into() as usize]));
        }
    };
    let (sums, last_sums) = sums.as_chunks_mut::<GROUP>();
    let ((offsets, last_offsets), (values, last_values)) =
        (offsets.as_chunks::<GROUP>(), values.as_chunks::<GROUP>());
    for ((sums, offsets), values) in sums.iter_mut().zip(offsets).zip(values) {
        let first = offsets[0].into();
        let mut gaps = 0;
        for (lane, &offset) in offsets.iter().enumerate() {
            gaps |= offset.into() ^ (first + lane as u32);
        }
        match x[first as usize..].first_chunk::<GROUP>() {
            Some(&factors) if gaps == 0 => {
                let mut own = *sums;
                for lane in 0..GROUP {
                    own[lane] = own[lane].plus(values[lane].times(factors[lane]));
                }
                *sums = own;
            }
            _ => one_by_one(sums, offsets, values),
        }
    }
    one_by_one(last_sums, last_offsets, last_values);
}

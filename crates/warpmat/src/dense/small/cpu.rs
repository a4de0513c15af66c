//! Small matrices padded to a fixed square, whose rows the compiler keeps in vector registers.

use crate::{Scalar, View, ViewMut};

/// The longest side that these kernels take.
pub const LONGEST_SIDE: usize = 16;

pub type Square<T, const SIDE: usize> = [[T; SIDE]; SIDE];

/// A job on small matrices, compiled for each padded side.
pub trait SmallJob {
    fn run<const SIDE: usize>(self);
}

/// Runs `job` with the smallest padded side that holds `side`, and the CPU's widest vectors.
pub fn dispatch(side: usize, job: impl SmallJob) {
    struct Padded<J, const SIDE: usize>(J);

    impl<J: SmallJob, const SIDE: usize> pulp::WithSimd for Padded<J, SIDE> {
        type Output = ();

        #[inline(always)]
        fn with_simd<S: pulp::Simd>(self, _: S) {
            self.0.run::<SIDE>();
        }
    }

    let arch = pulp::Arch::new();
    match side {
        ..=4 => arch.dispatch(Padded::<_, 4>(job)),
        5..=8 => arch.dispatch(Padded::<_, 8>(job)),
        _ => arch.dispatch(Padded::<_, LONGEST_SIDE>(job)),
    }
}

#[inline(always)]
pub fn load<T: Scalar, const SIDE: usize>(view: View<T>) -> Square<T, SIDE> {
    let mut square = [[T::ZERO; SIDE]; SIDE];
    if view.shape() == (SIDE, SIDE) && view.is_packed() {
        square
            .as_flattened_mut()
            .copy_from_slice(&view.host[..SIDE * SIDE]);
        return square;
    }
    for (row, line) in square.iter_mut().enumerate().take(view.rows) {
        for (col, slot) in line.iter_mut().enumerate().take(view.cols) {
            *slot = view.at(row, col);
        }
    }
    square
}

/// The first `rows` rows of `a * b`. Padding stays out of the sums, since 0 x NaN is NaN.
#[inline(always)]
pub fn multiply<T: Scalar, const SIDE: usize>(
    a: &Square<T, SIDE>,
    b: &Square<T, SIDE>,
    rows: usize,
    depth: usize,
) -> Square<T, SIDE> {
    let mut product = [[T::ZERO; SIDE]; SIDE];
    for (out, factors) in product.iter_mut().zip(a).take(rows) {
        let mut sums = [T::ZERO; SIDE];
        for k in 0..SIDE {
            if k < depth {
                for col in 0..SIDE {
                    sums[col] = sums[col].plus(factors[k].times(b[k][col]));
                }
            }
        }
        *out = sums;
    }
    product
}

#[inline(always)]
pub fn add<T: Scalar, const SIDE: usize>(sum: &mut Square<T, SIDE>, addend: &Square<T, SIDE>) {
    for (slot, &value) in sum.as_flattened_mut().iter_mut().zip(addend.as_flattened()) {
        *slot = slot.plus(value);
    }
}

#[inline(always)]
pub fn transposed<T: Scalar, const SIDE: usize>(square: &Square<T, SIDE>) -> Square<T, SIDE> {
    let mut turned = *square;
    for (row, line) in turned.iter_mut().enumerate() {
        for (col, slot) in line.iter_mut().enumerate() {
            *slot = square[col][row];
        }
    }
    turned
}

#[inline(always)]
pub fn mirror_upper<T: Scalar, const SIDE: usize>(square: &mut Square<T, SIDE>) {
    *square =
        std::array::from_fn(|row| std::array::from_fn(|col| square[row.min(col)][row.max(col)]));
}

#[inline(always)]
pub fn store<T: Scalar, const SIDE: usize>(square: &Square<T, SIDE>, mut out: ViewMut<T>) {
    let cols = out.cols;
    for (row, line) in square.iter().enumerate().take(out.rows) {
        match <&mut [T; SIDE]>::try_from(out.row(row)) {
            Ok(whole) => *whole = *line,
            Err(_) => out.row(row).copy_from_slice(&line[..cols]),
        }
    }
}

//! Random operands in awkward places, and the reference that results are held against.

use std::fmt::Debug;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use warpmat::{Device, DeviceKind, Element, Matrix, Scalar, View, ViewMut};

/// Runs `check` on `cases` values, or a third as many on the simulator, each with its own data.
/// `WARPMAT_TEST_SEED` picks other cases, and `WARPMAT_TEST_CASES` sets their number.
pub fn for_cases<S: Strategy>(
    device: &Device,
    cases: u32,
    strategy: S,
    check: impl Fn(S::Value, &mut Random),
) {
    let setting = |name: &str| {
        std::env::var(name)
            .ok()
            .map(|value| value.parse::<u32>().unwrap())
    };
    let config = Config {
        cases: setting("WARPMAT_TEST_CASES").unwrap_or(if is_sim(device) {
            cases.div_ceil(3)
        } else {
            cases
        }),
        rng_seed: RngSeed::Fixed(setting("WARPMAT_TEST_SEED").unwrap_or(0).into()),
        max_shrink_iters: if device.kind() == DeviceKind::Cpu {
            200
        } else {
            0
        },
        failure_persistence: None,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(&(strategy, any::<u64>()), |(value, seed)| {
        check(value, &mut Random(seed));
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

/// The simulator, and the slower sanitizers, which set `WARPMAT_TEST_SMALL`.
pub fn needs_small_shapes(device: &Device) -> bool {
    is_sim(device) || std::env::var_os("WARPMAT_TEST_SMALL").is_some()
}

pub fn is_sim(device: &Device) -> bool {
    device.kind() == DeviceKind::Sim
}

pub fn uses_tensor_cores(device: &Device) -> bool {
    has_method(device, "split")
}

/// Whether the method bids for a product of 64 x 64 in some type.
pub fn has_method(device: &Device, method: &str) -> bool {
    fn bids<T: Scalar>(device: &Device, method: &str) -> bool {
        let a = ok(Matrix::<T>::zeros(device, 64, 64));
        let offers = warpmat::internal::offers(|| drop(ok(a.matmul(&a))));
        offers.iter().any(|offer| offer.kernel.starts_with(method))
    }
    match method {
        "limbs" => bids::<i32>(device, method),
        "double" => bids::<f64>(device, method),
        _ => bids::<f32>(device, method),
    }
}

/// 0, 1, primes, and every tile's side with its neighbours.
pub fn side(device: &Device) -> impl Strategy<Value = usize> + use<> {
    let mut sides = vec![
        0, 1, 2, 3, 5, 7, 8, 9, 13, 31, 32, 33, 63, 64, 65, 67, 127, 128, 129,
    ];
    if !is_sim(device) {
        sides.extend([211, 255, 256, 257, 509]);
    }
    prop::sample::select(sides)
}

/// SplitMix64.
pub struct Random(pub u64);

impl Random {
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    pub fn below(&mut self, end: usize) -> usize {
        (self.bits() % end as u64) as usize
    }

    pub fn coin(&mut self) -> bool {
        self.below(2) == 0
    }

    /// From -1 to 1.
    pub fn signed(&mut self) -> f64 {
        self.bits() as i64 as f64 / i64::MAX as f64
    }

    pub fn plain<T: Sample>(&mut self, rows: usize, cols: usize) -> Plain<T> {
        Plain::from_fn(rows, cols, |_, _| T::sample(self))
    }
}

pub trait Sample: Element {
    fn sample(random: &mut Random) -> Self;
}

/// A type's arithmetic, as the reference does it: exact for i32, and in f64 for floats.
pub trait Number: Sample + Scalar {
    /// The relative error of one rounding.
    const ROUNDING: f64;
    fn to_f64(self) -> f64;
    fn from_f64(value: f64) -> Self;

    fn multiply_add(a: f64, b: f64, sum: f64) -> f64 {
        a * b + sum
    }
}

macro_rules! float {
    ($type:ty) => {
        impl Sample for $type {
            fn sample(random: &mut Random) -> Self {
                random.signed() as $type
            }
        }

        impl Number for $type {
            const ROUNDING: f64 = <$type>::EPSILON as f64 / 2.0;

            fn to_f64(self) -> f64 {
                self.into()
            }

            fn from_f64(value: f64) -> Self {
                value as $type
            }
        }
    };
}

float!(f32);
float!(f64);

impl Sample for u16 {
    fn sample(random: &mut Random) -> Self {
        random.bits() as u16
    }
}

impl Sample for i32 {
    fn sample(random: &mut Random) -> Self {
        match random.below(16) {
            0 => i32::MIN,
            1 => i32::MAX,
            _ => random.bits() as i32,
        }
    }
}

impl Number for i32 {
    const ROUNDING: f64 = 0.0;

    fn to_f64(self) -> f64 {
        self.into()
    }

    fn from_f64(value: f64) -> Self {
        value as i32
    }

    fn multiply_add(a: f64, b: f64, sum: f64) -> f64 {
        (a as i32)
            .wrapping_mul(b as i32)
            .wrapping_add(sum as i32)
            .into()
    }
}

/// A matrix that owes nothing to the library.
#[derive(Clone, Debug, PartialEq)]
pub struct Plain<T> {
    pub rows: usize,
    pub cols: usize,
    pub values: Vec<T>,
}

impl<T: Copy> Plain<T> {
    pub fn from_fn(rows: usize, cols: usize, mut value: impl FnMut(usize, usize) -> T) -> Self {
        Self {
            rows,
            cols,
            values: (0..rows * cols)
                .map(|index| value(index / cols, index % cols))
                .collect(),
        }
    }

    pub fn at(&self, row: usize, col: usize) -> T {
        self.values[row * self.cols + col]
    }

    pub fn t(&self) -> Self {
        Self::from_fn(self.cols, self.rows, |row, col| self.at(col, row))
    }

    pub fn mirrored_from_upper(&self) -> Self {
        Self::from_fn(self.rows, self.cols, |row, col| {
            self.at(row.min(col), row.max(col))
        })
    }
}

impl<T: Element> Plain<T> {
    pub fn on(&self, device: &Device) -> Matrix<T> {
        Matrix::from_vec(self.rows, self.cols, self.values.clone())
            .unwrap()
            .into_device(device)
            .unwrap()
    }

    pub fn of<'a>(view: impl Into<View<'a, T>>) -> Self {
        let view = view.into();
        Self {
            rows: view.rows(),
            cols: view.cols(),
            values: ok(view.to_vec()),
        }
    }
}

/// Like `unwrap`, with the error as a user would read it.
#[track_caller]
pub fn ok<T>(result: warpmat::Result<T>) -> T {
    result.unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
pub fn assert_same<T: Element>(actual: &Plain<T>, expected: &Plain<T>) {
    assert_eq!((actual.rows, actual.cols), (expected.rows, expected.cols));
    if let Some(index) = actual
        .values
        .iter()
        .zip(&expected.values)
        .position(|(a, b)| a != b)
    {
        let (row, col) = (index / actual.cols, index % actual.cols);
        panic!(
            "[{row}][{col}] is {}, not {}",
            actual.at(row, col),
            expected.at(row, col)
        );
    }
}

/// A matrix inside a larger one: often at an odd offset, and sometimes stored transposed.
pub struct Placed<T> {
    whole: Matrix<T>,
    before: Plain<T>,
    rows: std::ops::Range<usize>,
    cols: std::ops::Range<usize>,
    is_transposed: bool,
}

impl<T: Sample> Placed<T> {
    pub fn input(device: &Device, plain: &Plain<T>, random: &mut Random) -> Self {
        if random.coin() {
            return Self::output(device, plain, random);
        }
        Self {
            is_transposed: true,
            ..Self::output(device, &plain.t(), random)
        }
    }

    pub fn output(device: &Device, plain: &Plain<T>, random: &mut Random) -> Self {
        let has_margins = random.coin();
        let [top, left, bottom, right] =
            [(); 4].map(|()| if has_margins { random.below(4) } else { 0 });
        let (rows, cols) = (top..top + plain.rows, left..left + plain.cols);
        let before = Plain::from_fn(rows.end + bottom, cols.end + right, |row, col| {
            if rows.contains(&row) && cols.contains(&col) {
                plain.at(row - top, col - left)
            } else {
                T::sample(random)
            }
        });
        Self {
            whole: before.on(device),
            before,
            rows,
            cols,
            is_transposed: false,
        }
    }

    pub fn view(&self) -> View<'_, T> {
        let view = ok(self
            .whole
            .view()
            .slice(self.rows.clone(), self.cols.clone()));
        if self.is_transposed { view.t() } else { view }
    }

    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        ok(self
            .whole
            .view_mut()
            .slice(self.rows.clone(), self.cols.clone()))
    }

    /// What the output holds now. What lies round it must not have changed.
    pub fn result(&self) -> Plain<T> {
        let now = Plain::of(&self.whole);
        let is_inside = |row, col| self.rows.contains(&row) && self.cols.contains(&col);
        let expected = Plain::from_fn(now.rows, now.cols, |row, col| {
            if is_inside(row, col) {
                &now
            } else {
                &self.before
            }
            .at(row, col)
        });
        assert_same(&now, &expected);
        Plain::of(self.view())
    }
}

/// Each element's value, the same sum over magnitudes, and how many roundings of that it may err by.
#[derive(Clone)]
pub struct Expected {
    pub values: Plain<(f64, f64)>,
    roundings: f64,
}

impl Expected {
    pub fn exactly<T: Number>(plain: &Plain<T>) -> Self {
        let values = Plain::from_fn(plain.rows, plain.cols, |row, col| {
            (
                plain.at(row, col).to_f64(),
                plain.at(row, col).to_f64().abs(),
            )
        });
        Self {
            values,
            roundings: 0.0,
        }
    }

    pub fn times<T: Number>(&self, b: &Plain<T>) -> Self {
        let (a, b) = (&self.values, b.t());
        let values = Plain::from_fn(a.rows, b.rows, |row, col| {
            (0..a.cols).fold((0.0, 0.0), |(sum, size), k| {
                let (left, right) = (a.at(row, k), b.at(col, k).to_f64());
                (
                    T::multiply_add(left.0, right, sum),
                    size + left.1 * right.abs(),
                )
            })
        });
        Self {
            values,
            roundings: self.roundings + (2 * a.cols + 16) as f64,
        }
    }

    /// `alpha * self + beta * c`.
    pub fn blended<T: Number>(&self, alpha: T, beta: T, c: &Plain<T>) -> Self {
        let (alpha, beta) = (alpha.to_f64(), beta.to_f64());
        let values = Plain::from_fn(c.rows, c.cols, |row, col| {
            let ((value, size), c) = (self.values.at(row, col), c.at(row, col).to_f64());
            (
                T::multiply_add(alpha, value, T::multiply_add(beta, c, 0.0)),
                alpha.abs() * size + (beta * c).abs(),
            )
        });
        Self {
            values,
            roundings: self.roundings + 3.0,
        }
    }

    #[track_caller]
    pub fn assert_matches<T: Number>(&self, actual: &Plain<T>) {
        assert_eq!(
            (actual.rows, actual.cols),
            (self.values.rows, self.values.cols)
        );
        for (index, (&actual, &(value, size))) in
            actual.values.iter().zip(&self.values.values).enumerate()
        {
            let (row, col, bound) = (
                index / self.values.cols,
                index % self.values.cols,
                self.roundings * T::ROUNDING * size,
            );
            assert!(
                (actual.to_f64() - value).abs() <= bound,
                "[{row}][{col}] is {actual}, not within {bound:e} of {value}"
            );
        }
    }
}

pub fn assert_fails<T: Debug>(result: warpmat::Result<T>, parts: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(
        parts.iter().all(|part| message.contains(part)),
        "`{message}` lacks one of {parts:?}"
    );
}

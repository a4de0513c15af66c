//! Integer results against wide integers: right if they fit, and else refused with nothing written.

use proptest::prelude::*;
use warpmat::internal::{Expression, Formula, Operand};
use warpmat::{Batch, BatchProduct, Device, Ell, Error, Math, Matrix, Product, SparseProduct};

use crate::support::{Placed, Plain, Random, assert_fails, assert_same, for_cases, ok};
use crate::{ALL, Check, REAL};

pub const CHECKS: &[Check] = &[
    ("at_the_limits", ALL, at_the_limits),
    ("dense_and_sparse_factors", ALL, dense_and_sparse_factors),
    ("one_large_entry_anywhere", ALL, one_large_entry_anywhere),
    ("batches", ALL, batches),
    ("a_large_result_in_pieces", REAL, a_large_result_in_pieces),
    ("long_sparse_rows", ALL, long_sparse_rows),
    (
        "each_test_only_when_needed",
        ALL,
        each_test_only_when_needed,
    ),
];

type Exact = Plain<i128>;

fn exact(plain: &Plain<i32>) -> Exact {
    Plain::from_fn(plain.rows, plain.cols, |row, col| plain.at(row, col).into())
}

fn times(a: &Exact, b: &Exact) -> Exact {
    Plain::from_fn(a.rows, b.cols, |row, col| {
        (0..a.cols).map(|k| a.at(row, k) * b.at(k, col)).sum()
    })
}

/// Entries of up to this many bits, a third of them 0.
fn sized(rows: usize, cols: usize, bits: u32, random: &mut Random) -> Plain<i32> {
    Plain::from_fn(rows, cols, |_, _| {
        i32::from(random.below(3) > 0) * (random.bits() as i32 >> (32 - bits))
    })
}

/// Holds what a checked call did to `out`, which was `before`, against the exact result.
#[track_caller]
fn assert_exact(
    outcome: warpmat::Result<()>,
    out: &Placed<i32>,
    before: &Plain<i32>,
    exact: &Exact,
) {
    let Some(at) = exact
        .values
        .iter()
        .position(|&value| i32::try_from(value).is_err())
    else {
        ok(outcome);
        return assert_same(&out.result(), &low_bits(exact));
    };
    assert!(matches!(outcome, Err(Error::Range(_))), "{outcome:?}");
    let (row, col, value) = (at / exact.cols, at % exact.cols, exact.values[at]);
    assert_fails(
        outcome,
        &[&format!("at row {row}, column {col} it is {value};")],
    );
    assert_same(&out.result(), before);
}

fn low_bits(exact: &Exact) -> Plain<i32> {
    Plain::from_fn(exact.rows, exact.cols, |row, col| exact.at(row, col) as i32)
}

/// The accumulator is chosen to put one entry on a limit or just past it.
fn at_the_limits(device: &Device) {
    let cases = (1..6usize, 1..20usize, 1..6usize, 2..=32u32, -2..3i32);
    for_cases(device, 150, cases, |(m, k, n, bits, alpha), random| {
        // Large terms cancel in pairs, which an estimate in f64 cannot follow.
        let (large, factors) = (sized(m, k, bits, random), sized(k, n, bits.min(31), random));
        let (small, rest) = (sized(m, 1, 12, random), sized(1, n, 12, random));
        let a = Plain::from_fn(m, 2 * k + 1, |row, col| match col {
            0 => small.at(row, 0),
            _ => large.at(row, (col - 1) % k),
        });
        let b = Plain::from_fn(2 * k + 1, n, |row, col| match row {
            0 => rest.at(0, col),
            _ => factors.at((row - 1) % k, col) * if row > k { -1 } else { 1 },
        });
        let product = times(&exact(&a), &exact(&b));
        let (beta, at) = (if random.coin() { 1 } else { -1 }, random.below(m * n));
        let scaled = i128::from(alpha) * product.values[at];
        let target = if scaled < 0 {
            -(1 << 31) - random.below(2) as i128
        } else {
            (1 << 31) - random.below(2) as i128
        };
        let mut c = sized(m, n, 8, random);
        c.values[at] = (beta * (target - scaled)).clamp(i32::MIN.into(), i32::MAX.into()) as i32;
        let expected = Plain::from_fn(m, n, |row, col| {
            i128::from(alpha) * product.at(row, col) + beta * i128::from(c.at(row, col))
        });

        let (a, b) = (
            Placed::input(device, &a, random),
            Placed::input(device, &b, random),
        );
        let product = Product::new(a.view(), b.view())
            .alpha(alpha)
            .beta(beta as i32);
        let mut out = Placed::output(device, &c, random);
        assert_exact(product.accumulate(out.view_mut()), &out, &c, &expected);
    });
}

fn dense_and_sparse_factors(device: &Device) {
    let cases = (1..36usize, 1..12usize, 5..=32u32, any::<[bool; 5]>());
    for_cases(device, 200, cases, |(r, n, bits, choices), random| {
        let [
            is_sandwich,
            is_symmetric,
            has_addend,
            is_left_sparse,
            is_right_sparse,
        ] = choices;
        // Most cases lie near the limit, where about half overflow.
        let bits = match (bits, is_sandwich) {
            (28.., _) => bits,
            (_, true) => 9 + bits % 4,
            (_, false) => 14 + bits % 4,
        };
        let (left, right) = (sized(r, n, bits, random), sized(n, n, bits, random));
        let addend = sized(r, if is_sandwich { r } else { n }, 30, random);
        let upper = |plain: &Plain<i32>| match is_sandwich && is_symmetric {
            true => exact(&plain.mirrored_from_upper()),
            false => exact(plain),
        };
        let mut expected = times(&exact(&left), &upper(&right));
        if is_sandwich {
            expected = times(&expected, &exact(&left).t());
        }
        for (sum, term) in expected.values.iter_mut().zip(upper(&addend).values) {
            *sum += i128::from(has_addend) * term;
        }

        let placed = [&left, &right, &addend].map(|plain| Placed::input(device, plain, random));
        let sparse = [0, 1].map(|at| ok(Ell::from_dense(placed[at].view())));
        let operand = |at: usize, is_sparse| match is_sparse {
            true => Operand::Sparse(&sparse[at]),
            false => Operand::Dense(placed[at].view().into()),
        };
        let expression = Expression {
            formula: match is_sandwich {
                true => Formula::Sandwich { is_symmetric },
                false => Formula::Product { tile: None },
            },
            left: operand(0, is_left_sparse),
            right: operand(1, is_right_sparse),
            addend: has_addend.then(|| placed[2].view().into()),
            math: Math::Fast,
            wraps: false,
        };
        let before = random.plain(expected.rows, expected.cols);
        let mut out = Placed::output(device, &before, random);
        assert_exact(
            expression.write_to(out.view_mut().into()),
            &out,
            &before,
            &expected,
        );
        ok(Expression {
            wraps: true,
            ..expression
        }
        .write_to(out.view_mut().into()));
        assert_same(&out.result(), &low_bits(&expected));
    });
}

/// The search for the largest entry must miss no place, in any layout.
fn one_large_entry_anywhere(device: &Device) {
    let shapes = [
        (1, 1),
        (3, 5),
        (70, 1),
        (1, 67),
        (33, 129),
        (257, 300),
        (1201, 1003),
    ];
    for_cases(
        device,
        90,
        prop::sample::select(shapes.to_vec()),
        |(rows, cols), random| {
            let mut a = Plain::from_fn(rows, cols, |_, _| 0);
            let at = [0, rows * cols - 1, random.below(rows * cols)][random.below(3)];
            a.values[at] = [1 << 30, i32::MIN][random.below(2)];
            let (a, twos) = (
                Placed::input(device, &a, random),
                Plain::from_fn(cols, 1, |_, _| 2).on(device),
            );
            assert_fails(a.view().matmul(&twos), &[&format!("at row {},", at / cols)]);
        },
    );
}

fn batches(device: &Device) {
    let batch =
        |values: Vec<i32>| ok(ok(Batch::from_vec(values.len() / 4, 2, 2, values)).to(device));
    let (ones, mut values) = (batch(vec![1; 4]), vec![1; 4 * 700]);
    values[4 * 698 + 2] = i32::MAX - 1;
    let many = batch(values);
    let product = BatchProduct::new(&many, &ones);
    assert_eq!(ok(ok(product.compute()).to_vec())[4 * 698 + 3], i32::MAX);
    let place = ["at matrix 698, row 1, column 0 it is 2147483648"];
    assert_fails(product.add(&ones).compute(), &place);
    assert_fails(BatchProduct::new(&ones, &ones).add(&many).compute(), &place);
    let wrapped = ok(product.add(&ones).wrap(true).compute());
    assert_eq!(ok(wrapped.to_vec())[4 * 698 + 2], i32::MIN);
}

fn long_sparse_rows(device: &Device) {
    // Only the whole of row 35, which lies in three chunks, reaches the limit.
    let a = Plain::from_fn(40, 1025, |row, col| {
        i32::from(row == 35 || row == col) << 21
    });
    let a = ok(Ell::from_dense(&a.on(device)));
    let mut x = Plain::from_fn(1025, 1, |row, _| i32::from(row > 0));
    assert_fails(
        a.matmul(&x.on(device)),
        &["row 35, column 0 it is 2147483648"],
    );
    assert_eq!(
        ok(ok(SparseProduct::new(&a, &x.on(device)).wrap(true).compute()).to_vec())[35],
        i32::MIN
    );
    x.values[9] = 0;
    assert_eq!(ok(ok(a.matmul(&x.on(device))).to_vec())[35], 1023 << 21);

    let summed = |values: [i32; 3]| Ell::from_triplets(device, (1, 2), &[0; 3], &[1; 3], &values);
    assert_fails(summed([i32::MAX, 1, 0]), &["row 0, column 1", "2147483648"]);
    assert_eq!(
        ok(ok(summed([i32::MAX, 1, -2])).to_triplets()).2,
        [i32::MAX - 1]
    );
}

fn each_test_only_when_needed(device: &Device) {
    let steps = |rows: &[[i32; 2]], wraps| {
        let a = ok(Matrix::from_rows(rows).to(device));
        let (_, steps) = warpmat::trace(|| Product::new(&a, &a).wrap(wraps).compute());
        let has = |name| steps.iter().any(|step| step == name);
        // The limb product finds the largest entries as it packs.
        let has_measured = has("largest_entry") || !wraps && has("cut_limbs");
        [has_measured, has("convert"), has("cpu exact rows")]
    };
    let has_kernels = *device != Device::cpu();
    assert_eq!(steps(&[[i32::MAX; 2]; 2], true), [false; 3]);
    assert_eq!(steps(&[[32767; 2]; 2], false), [has_kernels, false, false]);
    assert_eq!(
        steps(&[[0, 1 << 20], [1, 0]], false),
        [has_kernels, has_kernels, false]
    );
    assert_eq!(
        steps(&[[32768; 2]; 2], false),
        [has_kernels, has_kernels, true]
    );
}

/// Too large for one product in f64. Large entries meet in only one result, at each corner in turn.
fn a_large_result_in_pieces(device: &Device) {
    let (m, n) = (1501, 1403);
    for (row, col, value) in [
        (0, n - 1, 1 << 15),
        (m - 1, 0, 1 << 15),
        (m - 1, n - 1, -1 << 15),
    ] {
        let a = (0..2 * m).map(|line| if line == m + row { value } else { 1 });
        let a = ok(ok(Batch::from_vec(2, m, 1, a.collect())).to(device));
        let b = Plain::from_fn(1, n, |_, own| if own == col { 1 << 16 } else { 1 }).on(device);
        match BatchProduct::new(&a, &b).compute() {
            outcome if value < 0 => assert_eq!(ok(ok(outcome).into_vec()).pop(), Some(i32::MIN)),
            outcome => assert_fails(
                outcome,
                &[&format!(
                    "matrix 1, row {row}, column {col} it is 2147483648"
                )],
            ),
        }
    }
}

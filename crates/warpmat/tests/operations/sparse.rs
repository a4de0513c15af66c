use proptest::prelude::*;
use warpmat::{Device, Ell, Matrix, SparseProduct};

use crate::support::*;
use crate::{ALL, Check};

pub const CHECKS: &[Check] = &[
    ("conversions_f32", ALL, conversions::<f32>),
    ("conversions_f64", ALL, conversions::<f64>),
    ("columns_i32", ALL, columns::<i32>),
    ("columns_f64", ALL, columns::<f64>),
    ("products_f32", ALL, products::<f32>),
    ("products_f64", ALL, products::<f64>),
    ("products_i32", ALL, products::<i32>),
    ("vectors_on_long_rows", crate::KERNELS, vectors_on_long_rows),
    ("wide_with_long_rows", ALL, wide_with_long_rows),
    (
        "transpose_of_a_vast_matrix",
        crate::REAL,
        transpose_of_a_vast_matrix,
    ),
    (
        "transpose_of_scattered_entries",
        crate::CPU,
        transpose_of_scattered_entries,
    ),
    ("nans_stay_in_their_rows", ALL, nans_stay_in_their_rows),
    (
        "one_long_row_costs_its_own_entries",
        ALL,
        one_long_row_costs_its_own_entries,
    ),
];

/// Empty, sparse, banded or full, and sometimes with one full row, one full column and empty ones.
fn pattern<T: Number>(rows: usize, cols: usize, random: &mut Random) -> Plain<T> {
    let (percent, band) = (
        [0, 3, 3, 20, 100][random.below(5)],
        [0, 0, 3][random.below(3)],
    );
    let (full_row, full_col) = (random.below(2 * rows + 1), random.below(2 * cols + 1));
    let gap = [3, usize::MAX][random.below(2)];
    Plain::from_fn(rows, cols, |row, col| {
        let is_entry = (random.below(100) < percent && row % gap != 1 && col % gap != 2)
            || row.abs_diff(col) < band;
        if is_entry || row == full_row || col == full_col {
            T::sample(random)
        } else {
            T::default()
        }
    })
}

fn shapes(device: &Device) -> impl Strategy<Value = (usize, usize)> + use<> {
    prop_oneof![6 => (side(device), side(device)), 1 => Just((5, 1100)), 1 => Just((1100, 12))]
}

fn triplets<T: Number>(plain: &Plain<T>) -> (Vec<u32>, Vec<u32>, Vec<T>) {
    let entries = (0..plain.values.len()).filter(|&index| plain.values[index] != T::default());
    entries
        .map(|index| {
            (
                (index / plain.cols) as u32,
                (index % plain.cols) as u32,
                plain.values[index],
            )
        })
        .collect()
}

#[track_caller]
fn assert_holds<T: Number>(ell: &Ell<T>, plain: &Plain<T>) {
    let expected = triplets(plain);
    assert_eq!(
        (ell.shape(), ell.nonzeros()),
        ((plain.rows, plain.cols), expected.2.len())
    );
    assert!(ok(ell.to_triplets()) == expected, "the entries differ");
    assert_same(&Plain::of(&ok(ell.to_dense())), plain);
}

fn conversions<T: Number>(device: &Device) {
    for_cases(device, 60, shapes(device), |shape, random| {
        let plain = pattern::<T>(shape.0, shape.1, random);
        let ell = ok(Ell::from_dense(
            Placed::input(device, &plain, random).view(),
        ));
        assert_holds(&ell, &plain);
        assert_holds(
            &ok(ok(Ell::from_dense(&plain.on(&Device::cpu()))).to(device)),
            &plain,
        );

        let csr = ok(ell.to_csr());
        assert_holds(
            &ok(Ell::from_csr(
                device,
                shape,
                csr.offsets(),
                csr.columns(),
                csr.values(),
            )),
            &plain,
        );

        let classic = ok(ell.to_classic(random.coin().then_some(shape.1 + 1)));
        let (width, lengths) = (classic.width(), classic.lengths());
        let (mut values, mut columns) = (classic.values().to_vec(), classic.columns().to_vec());
        for place in
            (0..values.len()).filter(|place| place % width >= lengths[place / width] as usize)
        {
            assert_eq!((values[place], columns[place]), (T::default(), -1));
            (values[place], columns[place]) = (T::sample(random), random.bits() as i32);
        }
        assert_holds(
            &ok(Ell::from_classic(
                device, shape, width, &values, &columns, lengths,
            )),
            &plain,
        );

        // Each entry in two halves, some pairs that cancel, and all of them shuffled.
        let (rows, cols, values) = triplets(&plain);
        let half = |entry: usize| {
            (
                rows[entry],
                cols[entry],
                T::from_f64(values[entry].to_f64() / 2.0),
            )
        };
        let mut entries: Vec<_> = (0..values.len())
            .flat_map(|entry| [half(entry); 2])
            .collect();
        for index in (0..plain.values.len())
            .filter(|&index| plain.values[index] == T::default())
            .take(9)
        {
            entries.extend([1.0, -1.0].map(|value| {
                (
                    (index / shape.1) as u32,
                    (index % shape.1) as u32,
                    T::from_f64(value),
                )
            }));
        }
        entries.sort_by_cached_key(|_| random.bits());
        let (rows, cols, values): (Vec<_>, Vec<_>, Vec<_>) = entries.into_iter().collect();
        assert_holds(
            &ok(Ell::from_triplets(device, shape, &rows, &cols, &values)),
            &plain,
        );
    });
}

fn check_columns<T: Number>(device: &Device, ell: &Ell<T>, plain: &Plain<T>, random: &mut Random) {
    assert_holds(&ok(ell.transpose()), &plain.t());
    let count = if plain.cols == 0 {
        0
    } else {
        [0, 1, 1, 2, 7, 70][random.below(6)]
    };
    let picks: Vec<_> = (0..count).map(|_| random.below(plain.cols)).collect();
    let expected = Plain::from_fn(plain.rows, count, |row, slot| plain.at(row, picks[slot]));
    let mut out = Placed::output(device, &random.plain(plain.rows, count), random);
    ok(ell.columns_into(&picks, out.view_mut()));
    assert_same(&out.result(), &expected);
    assert_holds(&ok(ell.sparse_columns(&picks)), &expected);
}

fn columns<T: Number>(device: &Device) {
    for_cases(device, 60, shapes(device), |(rows, cols), random| {
        let plain = pattern::<T>(rows, cols, random);
        check_columns(
            device,
            &ok(Ell::from_dense(&plain.on(device))),
            &plain,
            random,
        );
    });
}

fn check_product<T: Number>(
    device: &Device,
    ell: &Ell<T>,
    plain: &Plain<T>,
    width: usize,
    random: &mut Random,
) {
    let b = random.plain::<T>(plain.cols, width);
    let right = Placed::input(device, &b, random);
    let mut out = Placed::output(device, &random.plain(plain.rows, width), random);
    let product = SparseProduct::new(ell, right.view()).wrap(true);
    ok(product.write_to(out.view_mut()));
    Expected::exactly(plain)
        .times(&b)
        .assert_matches(&out.result());
    assert_same(&Plain::of(&ok(product.compute())), &out.result());
}

fn products<T: Number>(device: &Device) {
    let widths = prop::sample::select(vec![0, 1, 1, 1, 2, 3, 4, 8, 12, 32, 33, 36]);
    for_cases(
        device,
        60,
        (shapes(device), widths),
        |((rows, cols), width), random| {
            let plain = pattern::<T>(rows, cols, random);
            check_product(
                device,
                &ok(Ell::from_dense(&plain.on(device))),
                &plain,
                width,
                random,
            );
        },
    );
}

/// Columns too far apart for 16 bits, and a row of several chunks; then the same transposed.
fn wide_with_long_rows(device: &Device) {
    let random = &mut Random(10);
    let wide = Plain::from_fn(5, 66_000, |row, col| match row {
        1 if col % 30 == 0 => i32::sample(random),
        _ if col == row || col == 65_536 + row => 1 + row as i32,
        _ => 0,
    });
    for plain in [wide.t(), wide] {
        let (rows, cols, values) = triplets(&plain);
        let ell = ok(Ell::from_triplets(
            device,
            (plain.rows, plain.cols),
            &rows,
            &cols,
            &values,
        ));
        assert_holds(&ok(ell.transpose()), &plain.t());
        assert_eq!(
            ok(ok(ell.column(4)).to_vec()),
            (0..plain.rows)
                .map(|row| plain.at(row, 4))
                .collect::<Vec<_>>()
        );
        check_product(device, &ell, &plain, 1, random);
        check_product(device, &ell, &plain, 3, random);
    }
}

/// Long rows of one chunk and of many, on both sides of the width at which their columns take 16 bits.
fn vectors_on_long_rows(device: &Device) {
    let random = &mut Random(11);
    let (copies, longest) = if is_sim(device) {
        (1, 9000)
    } else {
        (500, 1000)
    };
    let lengths = [1, 17, 127, 128, 129, 256, 257, longest].repeat(copies);
    // The empty rows keep the mean length low.
    let rows = 200 * lengths.len();
    for cols in [65_536, 65_537] {
        let x: Vec<_> = (0..cols).map(|_| random.bits() as i64).collect();
        let (mut triplets, mut expected) = ((vec![], vec![], vec![]), vec![0i64; rows]);
        for (row, &length) in (0..rows).step_by(200).zip(&lengths) {
            for col in (1..=length).map(|at| at * cols / length - 1) {
                let value = random.bits() as i64;
                expected[row] = expected[row].wrapping_add(value.wrapping_mul(x[col]));
                triplets.extend([(row as u32, col as u32, value)]);
            }
        }
        let (shape, x) = ((rows, cols), Plain::from_fn(cols, 1, |row, _| x[row]));
        let ell = ok(Ell::from_triplets(
            device,
            shape,
            &triplets.0,
            &triplets.1,
            &triplets.2,
        ));
        let y = SparseProduct::new(&ell, &x.on(device)).wrap(true).compute();
        assert!(ok(ok(y).to_vec()) == expected, "the product is wrong");
        assert!(
            ok(ell.to_triplets()) == triplets,
            "the entries have changed"
        );
    }
}

/// Too many columns for the GPU's buckets.
fn transpose_of_a_vast_matrix(device: &Device) {
    let (rows, cols) = ([0, 0, 2, 2], [5, 19_999_999, 0, 5]);
    let ell = ok(Ell::from_triplets(
        device,
        (3, 20_000_000),
        &rows,
        &cols,
        &[1, 2, 3, 4],
    ));
    assert_eq!(
        ok(ok(ell.transpose()).to_triplets()),
        (
            vec![0, 5, 5, 19_999_999],
            vec![2, 0, 2, 0],
            vec![3, 1, 4, 2]
        )
    );
}

/// So many, and so far apart, that the CPU passes them through buckets. Two columns are in most rows.
fn transpose_of_scattered_entries(device: &Device) {
    let random = &mut Random(5);
    for (height, width, most) in [(200_000, 100_003, 12), (9, 20_000_001, 500_000)] {
        let mut entries = Vec::new();
        for row in (0..height).filter(|row| row % 7 != 0) {
            let len = most / 2 + random.below(most / 2);
            let mut cols =
                Vec::from_iter((0..len).map(|_| random.below(width)).chain([0, width - 1]));
            cols.sort_unstable();
            cols.dedup();
            for col in cols {
                entries.push((row as u32, col as u32, 1 + entries.len() as i64));
            }
        }
        assert!(entries.len() > 1 << 20);
        let (rows, cols, values): (Vec<_>, Vec<_>, Vec<_>) = entries.iter().copied().collect();
        let ell = ok(Ell::from_triplets(
            device,
            (height, width),
            &rows,
            &cols,
            &values,
        ));
        entries.sort_by_key(|entry| entry.1);
        let (rows, cols, values): (Vec<_>, Vec<_>, Vec<_>) = entries.into_iter().collect();
        let turned = ok(ell.transpose());
        assert_eq!(turned.shape(), (width, height));
        assert!(
            ok(turned.to_triplets()) == (cols, rows, values),
            "the transpose is wrong"
        );
    }
}

fn nans_stay_in_their_rows(device: &Device) {
    let plain = Plain::from_fn(70, 300, |row, col| {
        f32::from(u8::from(if col == 0 {
            row == 5
        } else {
            row == 9 || col <= row % 7
        }))
    });
    let ell = ok(Ell::from_dense(&plain.on(device)));
    for (special, width) in [
        (f32::NAN, 1),
        (f32::INFINITY, 1),
        (f32::NAN, 32),
        (f32::NEG_INFINITY, 3),
    ] {
        let b = Plain::from_fn(300, width, |row, _| if row == 0 { special } else { 1.0 });
        let product = Plain::of(&ok(ell.matmul(&b.on(device))));
        assert!(
            product
                .values
                .iter()
                .enumerate()
                .all(|(index, value)| value.is_finite() == (index / width != 5))
        );
    }
}

fn one_long_row_costs_its_own_entries(device: &Device) {
    let dense = ok(Matrix::from_fn(1200, 1200, |row, col| {
        f32::from(u8::from(row == col || row == 77))
    }));
    let ell = ok(ok(Ell::from_dense(&dense)).to(device));
    assert!(ell.storage_bytes() <= 8 * ell.nonzeros() + 4 * 1201);
}

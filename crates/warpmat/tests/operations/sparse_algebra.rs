//! Sparse results from sparse operands, and a sparse matrix's diagonal, sums and scaling.

use std::collections::BTreeMap;

use proptest::prelude::*;
use warpmat::internal::{Expression, Formula, IndexArrays, Indices, Operand};
use warpmat::{Batch, Device, DeviceKind, Ell, EllProduct, EllSandwich, Error, Matrix};

use crate::support::*;
use crate::{ALL, Check, REAL};

pub const CHECKS: &[Check] = &[
    ("formulas_f32", ALL, formulas::<f32>),
    ("formulas_f64", ALL, formulas::<f64>),
    ("formulas_i32", ALL, formulas::<i32>),
    ("entries", ALL, entries),
    ("overflow", ALL, overflow),
    ("jobs_stay_on_their_device", ALL, jobs_stay_on_their_device),
    ("rows_of_every_size", ALL, rows_of_every_size),
    ("a_sandwich_in_bands", ALL, a_sandwich_in_bands),
    (
        "a_cancelled_half_is_absent",
        ALL,
        a_cancelled_half_is_absent,
    ),
    (
        "index_arrays_where_they_lie",
        ALL,
        index_arrays_where_they_lie,
    ),
    ("one_very_long_row", REAL, one_very_long_row),
    (
        "batches_meet_only_stored_entries",
        ALL,
        batches_meet_only_stored_entries,
    ),
    ("several_threads", REAL, several_threads),
    ("vast_and_nearly_empty", ALL, vast_and_nearly_empty),
    ("too_large_a_result", REAL, too_large_a_result),
];

/// Stored entries by row and column, with the plainest arithmetic.
#[derive(Clone)]
struct Entries<T> {
    shape: (usize, usize),
    at: BTreeMap<(u32, u32), T>,
}

impl<T: Number> Entries<T> {
    fn new(shape: (usize, usize), all: impl IntoIterator<Item = ((u32, u32), T)>) -> Self {
        let at = all
            .into_iter()
            .filter(|entry| entry.1 != T::default())
            .collect();
        Self { shape, at }
    }

    /// Any values, or small whole ones that often cancel; a few infinite; sometimes a full row.
    fn random((rows, cols): (usize, usize), each_row: usize, random: &mut Random) -> Self {
        let (is_whole, full_row) = (random.coin(), random.below(2 * rows + 1));
        let mut all = Vec::new();
        for row in (0..rows).filter(|_| cols > 0) {
            let count = if row == full_row {
                2 * cols
            } else {
                random.below(2 * each_row + 1)
            };
            for _ in 0..count {
                let value = match random.below(100) {
                    0 => T::from_f64(f64::INFINITY),
                    _ if is_whole => T::from_f64(random.below(3) as f64 - 1.0),
                    _ => T::sample(random),
                };
                all.push(((row as u32, random.below(cols) as u32), value));
            }
        }
        Self::new((rows, cols), all)
    }

    fn iter(&self) -> impl Iterator<Item = ((u32, u32), T)> {
        self.at.iter().map(|(&place, &value)| (place, value))
    }

    fn t(&self) -> Self {
        let turned = self.iter().map(|((row, col), value)| ((col, row), value));
        Self::new((self.shape.1, self.shape.0), turned)
    }

    fn mirrored(&self) -> Self {
        let upper = self.iter().filter(|((row, col), _)| row <= col);
        let both = upper.flat_map(|((row, col), value)| [((row, col), value), ((col, row), value)]);
        Self::new(self.shape, both)
    }

    fn times(&self, b: &Self, addend: Option<&Self>) -> Self {
        let products = self.iter().flat_map(|((row, inner), a)| {
            let terms = b.at.range((inner, 0)..(inner + 1, 0));
            terms.map(move |(&(_, col), &b)| ((row, col), a.times(b)))
        });
        let mut sums = BTreeMap::<_, T>::new();
        for (place, term) in products.chain(addend.into_iter().flat_map(Self::iter)) {
            let sum = sums.entry(place).or_default();
            *sum = sum.plus(term);
        }
        Self::new((self.shape.0, b.shape.1), sums)
    }

    fn triplets(&self) -> (Vec<u32>, Vec<u32>, Vec<T>) {
        self.iter()
            .map(|((row, col), value)| (row, col, value))
            .collect()
    }

    fn on(&self, device: &Device) -> Ell<T> {
        let (rows, cols, values) = self.triplets();
        ok(Ell::from_triplets(
            device, self.shape, &rows, &cols, &values,
        ))
    }

    /// To the last bit, but any NaN is as good as another.
    #[track_caller]
    fn assert_is(&self, ell: warpmat::Result<Ell<T>>) {
        let ell = ok(ell);
        let (actual, expected) = (ok(ell.to_triplets()), self.triplets());
        assert_eq!(ell.shape(), self.shape);
        assert!(
            actual.0 == expected.0 && actual.1 == expected.1,
            "the patterns differ"
        );
        for (actual, expected) in actual.2.into_iter().zip(expected.2) {
            let is_nan = actual.to_f64().is_nan() && expected.to_f64().is_nan();
            assert!(actual == expected || is_nan, "{actual} is not {expected}");
        }
    }
}

fn formulas<T: Number>(device: &Device) {
    let side = || prop::sample::select(vec![0, 1, 2, 5, 33, 64, 70, 130]);
    let cases = (side(), side(), side(), any::<[bool; 2]>());
    let count = if is_sim(device) { 9 } else { 40 };
    for_cases(
        device,
        count,
        cases,
        |(r, n, c, [has_addend, is_symmetric]), random| {
            let [a, b, m, addend, q] = [(r, n), (n, c), (n, n), (r, c), (r, r)]
                .map(|shape| Entries::<T>::random(shape, 2, random));
            let ells = [&a, &b, &m, &addend, &q].map(|entries| entries.on(device));

            let product = EllProduct::new(&ells[0], &ells[1]).wrap(true);
            let product = if has_addend {
                product.add(&ells[3])
            } else {
                product
            };
            a.times(&b, has_addend.then_some(&addend))
                .assert_is(product.compute());

            let sandwich = EllSandwich::new(&ells[0], &ells[2]).wrap(true);
            let sandwich = if has_addend {
                sandwich.add(&ells[4])
            } else {
                sandwich
            };
            let mirrored = |own: Entries<T>| if is_symmetric { own.mirrored() } else { own };
            let expected = a
                .times(&mirrored(m), None)
                .times(&a.t(), has_addend.then_some(&q));
            mirrored(expected).assert_is(sandwich.symmetric(is_symmetric).compute());
        },
    );
}

fn entries(device: &Device) {
    let side = || prop::sample::select(vec![0, 1, 3, 40]);
    for_cases(device, 12, (side(), side()), |(rows, cols), random| {
        let small = |random: &mut Random| random.below(5) as i32 - 2;
        let plain = Plain::from_fn(rows, cols, |_, _| small(random) * small(random));
        let ell = ok(Ell::from_dense(&plain.on(device)));
        for k in [isize::MIN, -2, 0, 1, 39, 40, isize::MAX] {
            let on_it = (0..rows).filter_map(|row| Some((row, row.checked_add_signed(k)?)));
            let expected = on_it
                .filter(|at| at.1 < cols)
                .map(|(row, col)| plain.at(row, col));
            assert_eq!(
                ok(ok(ell.diagonal(k)).to_vec()),
                expected.collect::<Vec<_>>()
            );
        }
        for (sums, plain) in [(ell.column_sums(), &plain.t()), (ell.row_sums(), &plain)] {
            let sum = |row, _| (0..plain.cols).map(|col| plain.at(row, col)).sum();
            assert_same(&Plain::of(&ok(sums)), &Plain::from_fn(plain.rows, 1, sum));
        }
        let total: i128 = plain.values.iter().map(|&value| i128::from(value)).sum();
        assert_eq!(ok(ell.whole_sum()), total);
        let places =
            || (0..rows as u32).flat_map(|row| (0..cols as u32).map(move |col| (row, col)));
        for (height, width) in [(1, 1), (rows, 1), (1, cols), (rows, cols)] {
            let factors = Plain::from_fn(height, width, |_, _| small(random));
            let scaled = places().map(|(row, col)| {
                let (i, j) = (row as usize, col as usize);
                (
                    (row, col),
                    plain.at(i, j) * factors.at(i % height, j % width),
                )
            });
            let placed = Placed::input(device, &factors, random);
            Entries::new((rows, cols), scaled).assert_is(ell.multiply(placed.view()));
        }
        let values = Plain::from_fn(ell.nonzeros(), 1, |_, _| small(random));
        let stored = places().filter(|&(row, col)| plain.at(row as usize, col as usize) != 0);
        Entries::new((rows, cols), stored.zip(values.values.clone()))
            .assert_is(ell.with_values(&values.on(device)));
    });
    let ell = ok(Ell::from_triplets(device, (2, 3), &[0], &[0], &[1]));
    let pair = Matrix::from_rows(&[[1, 2]]);
    assert_fails(ell.multiply(&pair), &["2x3 by 1x2"]);
    assert_fails(ell.with_values(&pair), &["1 entries", "1x2"]);
    assert_fails(ell.matmul_sparse(&ell), &["2x3 by 2x3"]);
    assert_fails(ell.sandwich(&ell), &["M must be 3x3"]);
    let turned = ok(ell.transpose());
    assert_fails(
        EllProduct::new(&ell, &turned).add(&ell).compute(),
        &["addend is 2x3"],
    );
}

fn overflow(device: &Device) {
    const MAX: i32 = i32::MAX;
    let ell = |rows: &[[i32; 2]]| ok(ok(Ell::from_dense(&Matrix::from_rows(rows))).to(device));
    let values = |result: warpmat::Result<Ell<i32>>| ok(ok(result).to_triplets()).2;
    let (big, ones) = (ell(&[[0, 1], [MAX, MAX]]), ell(&[[1, 1], [-1, 1]]));
    assert_fails(
        big.matmul_sparse(&ones),
        &["row 1, column 1 it is 4294967294", "wrap"],
    );
    assert_eq!(
        values(EllProduct::new(&big, &ones).wrap(true).compute()),
        [-1, 1, -2]
    );
    let back = ell(&[[0, 0], [i32::MIN, -MAX]]);
    assert_eq!(
        values(EllProduct::new(&big, &ones).add(&back).compute()),
        [-1, 1, i32::MIN, MAX]
    );

    // T·M is far beyond i32, and T·M·Tᵀ is not.
    let (t, skew) = (ell(&[[MAX, MAX]]), ell(&[[0, MAX], [-MAX, 0]]));
    assert_eq!(ok(t.sandwich(&skew)).nonzeros(), 0);
    let symmetric = EllSandwich::new(&t, &skew).symmetric(true).compute();
    assert_fails(symmetric, &["19807040600895968300706562046"]);

    assert_fails(back.scale(-1), &["row 1, column 0 it is 2147483648"]);
    assert_eq!(
        values(back.wrapping_multiply(&Matrix::from_rows(&[[-1]]))),
        [i32::MIN, MAX]
    );
    assert_fails(big.row_sums(), &["4294967294"]);

    let wide = ok(back.widened::<i64>());
    assert_fails(
        wide.scale(1 << 33),
        &["row 1, column 0 it is -18446744073709551616"],
    );
    let lowest = ok(wide.scale(1 << 32));
    assert_eq!(ok(lowest.whole_sum()), -(1 << 64) + (1 << 32));
    let cube = "row 1, column 1 it is -1569275432385168554138467987900411303990103415014184452096";
    assert_fails(lowest.sandwich(&lowest), &[cube]);
}

fn jobs_stay_on_their_device(device: &Device) {
    let host = ok(Ell::from_dense(&Matrix::from_rows(&[[2.0]])));
    let a = ok(host.to(device));
    let jobs: [&dyn Fn() -> Device; 7] = [
        &|| ok(a.matmul_sparse(&a)).device().clone(),
        &|| ok(a.sandwich(&a)).device().clone(),
        &|| ok(a.scale(3.0)).device().clone(),
        &|| ok(a.diagonal(0)).device().clone(),
        &|| {
            ok(a.with_values(&Matrix::from_rows(&[[1.0]])))
                .device()
                .clone()
        },
        &|| {
            ok(EllSandwich::new(&a, &a).symmetric(true).compute())
                .device()
                .clone()
        },
        &|| {
            ok(Ell::from_csr(device, (1, 1), &[0, 2], &[0, 0], &[1.0; 2]))
                .device()
                .clone()
        },
    ];
    for job in jobs {
        let (home, steps) = warpmat::trace(job);
        assert_eq!(home, *device);
        let is_on_cpu = steps.iter().any(|step| step.starts_with("cpu"));
        assert_eq!(is_on_cpu, home == Device::cpu(), "{steps:?}");
    }
    let is_refused = matches!(a.matmul_sparse(&host), Err(Error::DeviceMismatch { .. }));
    assert_eq!(is_refused, *device != Device::cpu());
}

/// Rows on both sides of each size at which the kernels change, in narrow and in wide matrices.
fn rows_of_every_size(device: &Device) {
    let random = &mut Random(5);
    let lengths = [1, 128, 129, 768, 769, 1500];
    for cols in [1500, 5_000_000] {
        let mut all = Vec::new();
        for (row, length) in (0..).zip(lengths) {
            let spread = (0..length).map(|at| (at * cols / length) as u32);
            all.extend(spread.map(|col| ((row, col), f32::sample(random))));
        }
        // Many short rows, whose terms meet in a few columns.
        for row in 6..900 {
            all.push(((row, random.below(3) as u32), f32::sample(random)));
        }
        // The last row cancels the longest.
        let longest = all.iter().filter(|entry| entry.0.0 == 5);
        all.extend(
            longest
                .map(|&((_, col), value)| ((900, col), -value))
                .collect::<Vec<_>>(),
        );
        let b = Entries::new((901, cols), all);
        let mut picks: Vec<_> = (0..6)
            .map(|row| ((row, row), f32::sample(random)))
            .collect();
        picks.extend((0..900).map(|inner| ((7, inner), f32::sample(random))));
        picks.extend((6..700).map(|inner| ((8, inner), f32::sample(random))));
        picks.extend([(9, 0), (9, 5), (9, 900)].map(|place| (place, 1.0)));
        let a = Entries::new((10, 901), picks);
        let c = Entries::new((10, cols), [3, 6, 7].map(|row| ((row, 1), 0.1)));
        let ells = [&a, &b, &c].map(|entries| entries.on(device));
        a.times(&b, Some(&c))
            .assert_is(EllProduct::new(&ells[0], &ells[1]).add(&ells[2]).compute());
    }
}

/// All of T·M's first row cancels but one entry, in a short row and a long one. Tᵀ has infinities for the rest.
fn a_cancelled_half_is_absent(device: &Device) {
    for n in [4, 900] {
        let shape = |rows| (rows as usize, n as usize);
        let infinite = (3..n).map(|col| ((1, col), f32::INFINITY));
        let t = infinite.chain((0..3).map(|col| ((0, col), 1.0)));
        let m = (3..n).flat_map(|col| [((0, col), 2.0), ((1, col), -2.0)]);
        let t = Entries::new(shape(2), t).on(device);
        let m = Entries::new(shape(n), m.chain([((2, 2), 5.0)])).on(device);
        Entries::new((2, 2), [((0, 0), 5.0)]).assert_is(t.sandwich(&m));
    }
}

/// T·M is far larger than the operands and the result.
fn a_sandwich_in_bands(device: &Device) {
    let (r, n) = match device.kind() {
        DeviceKind::Gpu => (60, 120_000),
        _ => (6, 900),
    };
    let sandwich = |scale: i32| {
        let t = (0..r).flat_map(|row| [((row, 0), row as i32 + 1), ((row, 7 * row + 1), scale)]);
        let t = Entries::new((r as usize, n), t).on(device);
        let m = Entries::new((n, n), (0..n as u32).map(|col| ((0, col), 1))).on(device);
        let q = Entries::new((r as usize, r as usize), (0..r).map(|row| ((row, row), -1)));
        EllSandwich::new(&t, &m).add(&q.on(device)).compute()
    };
    // Only the last row overflows with one more.
    let largest = i32::MAX / r as i32 - r as i32;
    let places = (0..r).flat_map(|row| (0..r).map(move |col| (row, col)));
    let expected = places.map(|(row, col)| {
        let value = (row as i32 + 1) * (col as i32 + 1 + largest);
        ((row, col), value - i32::from(row == col))
    });
    Entries::new((r as usize, r as usize), expected).assert_is(sandwich(largest));
    assert_fails(
        sandwich(largest + 2),
        &[&format!("row {}, column {}", r - 1, r - 2)],
    );
}

fn index_arrays_where_they_lie(device: &Device) {
    let pack = |is_compressed, rows: &[i64], columns: &[i32]| {
        let rows = ok(ok(Matrix::from_vec(1, rows.len(), rows.to_vec())).into_device(device));
        // A column's elements lie apart.
        let columns = Plain::from_fn(columns.len(), 2, |row, _| columns[row]).on(device);
        let values = Plain::from_fn(1, columns.rows(), |_, at| at as f32).on(device);
        let arrays = IndexArrays {
            shape: (3, 4),
            is_compressed,
            rows: Indices::I64(rows.view()),
            columns: Indices::I32(ok(columns.view().slice(.., 1..)).t()),
            values: values.view(),
        };
        arrays.pack(device)
    };
    let sorted = Entries::new((3, 4), [((0, 3), 1.0), ((2, 0), 2.0), ((2, 1), 3.0)]);
    sorted.assert_is(pack(true, &[0, 2, 2, 4], &[1, 3, 0, 1]));
    sorted.assert_is(pack(false, &[0, 0, 2, 2], &[1, 3, 0, 1]));
    let summed = Entries::new((3, 4), [((0, 0), 1.0), ((2, 1), 5.0)]);
    summed.assert_is(pack(true, &[0, 2, 2, 4], &[3, 0, 1, 1]));
    summed.assert_is(pack(false, &[2, 0, 2, 2], &[3, 0, 1, 1]));
    for offsets in [
        [1, 1, 2, 2],
        [0, 2, 1, 2],
        [0, 1, 1, 1],
        [0, -1, 1, 2],
        [0, 1 << 40, 2, 2],
    ] {
        assert_fails(pack(true, &offsets, &[0, 1]), &["never fall"]);
    }
    assert_fails(
        pack(true, &[0, 1, 2, 3], &[0, -1, 4]),
        &["entry 1 is in column -1"],
    );
    assert_fails(
        pack(false, &[0, 1 << 32], &[0, 0]),
        &["entry 1 is in row 4294967296"],
    );
    assert_fails(pack(false, &[0, 2], &[0, 4]), &["entry 1 is in column 4"]);
}

/// An arrow's first row and column are full, and their product is one sum of as many terms.
fn one_very_long_row(device: &Device) {
    const N: u32 = 100_000;
    let random = &mut Random(9);
    let places = || (0..N).flat_map(|at| [(0, at), (at, at)]);
    let shape = (N as usize, N as usize);
    let a = Entries::new(shape, places().map(|place| (place, f64::sample(random))));
    let ell = a.on(device);
    a.times(&a, None).assert_is(ell.matmul_sparse(&ell));
    a.times(&a.t(), None)
        .assert_is(ell.matmul_sparse(&ok(ell.transpose())));
}

fn batches_meet_only_stored_entries(device: &Device) {
    const INF: f32 = f32::INFINITY;
    let values = vec![INF, 0.0, 0.0, 0.0, 1.0, 2.0, 3.0, 4.0];
    let batch = ok(ok(Batch::from_vec(2, 2, 2, values.clone())).into_device(device));
    let eye = ok(Ell::from_triplets(
        device,
        (2, 2),
        &[0, 1],
        &[0, 1],
        &[1.0; 2],
    ));
    let (dense, sparse) = (Operand::Dense((&batch).into()), Operand::Sparse(&eye));
    let sandwich = Expression {
        formula: Formula::Sandwich {
            is_symmetric: false,
        },
        ..Expression::product(sparse, dense, None)
    };
    let products = [(sparse, dense), (dense, sparse)].map(|(a, b)| Expression::product(a, b, None));
    for expression in products.into_iter().chain([sandwich]) {
        assert_eq!(ok(ok(expression.compute()).to_vec()), values);
    }
}

/// Large enough to be cut into bands, some of which lose entries.
fn several_threads(device: &Device) {
    let random = &mut Random(3);
    let (n, narrow) = (40_000, 3000);
    let a = Entries::<f32>::random((n, narrow), 7, random);
    let ell = a.on(device);
    a.t().assert_is(ell.transpose());

    let picks: Vec<_> = (0..500).map(|_| random.below(narrow) as u32).collect();
    let choice = picks.iter().zip(0..).map(|(&col, slot)| ((col, slot), 1.0));
    let choice = Entries::new((narrow, picks.len()), choice);
    let expected = a.times(&choice, None);
    let picks: Vec<_> = picks.into_iter().map(|col| col as usize).collect();
    expected.assert_is(ell.sparse_columns(&picks));
    expected.assert_is(ell.matmul_sparse(&choice.on(device)));

    let signs = Entries::new(
        (narrow, 3),
        (0..narrow as u32).map(|at| ((at, at % 3), [1.0, -1.0][at as usize % 2])),
    );
    let ones = Entries::new(a.shape, a.iter().map(|(place, _)| (place, 1.0f32)));
    ones.times(&signs, None)
        .assert_is(ones.on(device).matmul_sparse(&signs.on(device)));
}

fn vast_and_nearly_empty(device: &Device) {
    const LAST: u32 = i32::MAX as u32 - 1;
    let wide = (2, LAST as usize + 1);
    let a = Entries::new((2, 2), [((0, 0), 2), ((0, 1), 3), ((1, 1), -1)]);
    let b = Entries::new(
        wide,
        [((0, 7), 1), ((0, LAST), 1 << 29), ((1, 0), 5), ((1, 7), 1)],
    );
    let c = Entries::new(wide, [((1, 7), 1), ((1, 1 << 20), 9)]);
    let ells = [&a, &b, &c].map(|entries| entries.on(device));
    a.times(&b, Some(&c))
        .assert_is(EllProduct::new(&ells[0], &ells[1]).add(&ells[2]).compute());
    assert_fails(
        ok(ells[0].scale(2)).matmul_sparse(&ells[1]),
        &["row 0, column 2147483646"],
    );

    // Columns 7 and 7 + 2²⁰ share a bucket.
    let picked = ells[1].sparse_columns(&[7 + (1 << 20), LAST as usize, 7]);
    Entries::new((2, 3), [((0, 1), 1 << 29), ((0, 2), 1), ((1, 2), 1)]).assert_is(picked);
}

fn too_large_a_result(device: &Device) {
    const N: usize = 1_000_000;
    let row = ok(Ell::from_dense(&ok(Matrix::from_vec(
        1,
        N,
        vec![1.0f32; N],
    ))));
    let row = ok(row.to(device));
    let column = ok(row.transpose());
    assert_fails(column.matmul_sparse(&row), &["out of memory", "8.0 TB"]);
    assert_eq!(
        ok(ok(row.matmul_sparse(&column)).to_triplets()).2,
        [N as f32]
    );
}

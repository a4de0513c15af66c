use proptest::prelude::*;
use warpmat::{Batch, BatchProduct, BatchSandwich, BatchView, Device, DeviceKind, Triangle};

use crate::products::expected_sandwich;
use crate::support::*;
use crate::{ALL, ALL_AND_HOPPER, Check, GPU, KERNELS, REAL};

pub const CHECKS: &[Check] = &[
    ("products_f32", ALL, products::<f32>),
    ("products_f64", ALL, products::<f64>),
    ("products_i32", ALL, products::<i32>),
    ("sandwiches_f32", ALL, sandwiches::<f32>),
    ("sandwiches_f64", ALL, sandwiches::<f64>),
    ("sandwiches_i32", ALL, sandwiches::<i32>),
    (
        "middling_sandwiches_f32",
        ALL_AND_HOPPER,
        middling_sandwiches::<f32>,
    ),
    (
        "middling_sandwiches_f64",
        ALL_AND_HOPPER,
        middling_sandwiches::<f64>,
    ),
    ("middling_sandwiches_i32", GPU, middling_sandwiches::<i32>),
    (
        "infinities_meet_no_padding",
        REAL,
        infinities_meet_no_padding,
    ),
    ("one_launch_for_a_batch", KERNELS, one_launch_for_a_batch),
    ("plain_square_sandwiches", ALL, plain_square_sandwiches),
    ("one_short_row_for_all", ALL, one_short_row_for_all),
    ("middling_products_f32", REAL, middling_products::<f32>),
    ("middling_products_f64", REAL, middling_products::<f64>),
    ("scaled_and_accumulated", ALL, scaled_and_accumulated),
    ("transposes_and_triangles", ALL, transposes_and_triangles),
    ("more_than_65535", REAL, more_than_65535),
];

/// A batch, or one matrix that serves every item.
struct Operand<T> {
    items: Vec<Plain<T>>,
    batch: Batch<T>,
    single: Option<Placed<T>>,
}

impl<T: Number> Operand<T> {
    fn new(
        device: &Device,
        count: Option<usize>,
        (rows, cols): (usize, usize),
        random: &mut Random,
    ) -> Self {
        let items: Vec<_> = (0..count.unwrap_or(1))
            .map(|_| random.plain(rows, cols))
            .collect();
        let values = items.iter().flat_map(|item| item.values.clone()).collect();
        let batch = ok(ok(Batch::from_vec(items.len(), rows, cols, values)).to(device));
        Self {
            single: count
                .is_none()
                .then(|| Placed::input(device, &items[0], random)),
            items,
            batch,
        }
    }

    fn view(&self) -> BatchView<'_, T> {
        self.single
            .as_ref()
            .map_or((&self.batch).into(), |single| single.view().into())
    }

    fn item(&self, index: usize) -> &Plain<T> {
        &self.items[index % self.items.len()]
    }
}

fn small_side() -> impl Strategy<Value = usize> {
    prop::sample::select(vec![
        0, 1, 2, 3, 4, 4, 5, 6, 6, 8, 8, 12, 13, 16, 16, 17, 31, 32, 33,
    ])
}

/// The length of the batch, and of each of three operands, of which at least one is a batch.
fn counts() -> impl Strategy<Value = (usize, [Option<usize>; 3])> {
    (prop::sample::select(vec![0, 1, 2, 3, 7, 33, 131]), 1..8u8).prop_map(|(count, bits)| {
        (
            count,
            [1, 2, 4].map(|bit| (bits & bit != 0).then_some(count)),
        )
    })
}

fn items<T: Number>(batch: &Batch<T>, count: usize) -> impl Iterator<Item = (usize, Plain<T>)> {
    assert_eq!(batch.count(), count);
    let host = ok(batch.to(&Device::cpu()));
    (0..count).map(move |index| (index, Plain::of(host.get(index).unwrap())))
}

fn check_products<T: Number>(
    device: &Device,
    (m, n, k): (usize, usize, usize),
    count: usize,
    counts: [Option<usize>; 3],
    random: &mut Random,
) {
    let shapes = [(m, k), (k, n), (m, n)];
    let [a, b, c] =
        [0, 1, 2].map(|which| Operand::<T>::new(device, counts[which], shapes[which], random));
    let product = BatchProduct::new(a.view(), b.view()).wrap(true);
    let adds = counts[2].is_some() || random.coin();
    let product = if adds { product.add(c.view()) } else { product };
    for (index, actual) in items(&ok(product.compute()), count) {
        let expected = Expected::exactly(a.item(index)).times(b.item(index));
        expected
            .blended(T::from_f64(1.0), T::from_f64(adds.into()), c.item(index))
            .assert_matches(&actual);
    }
}

fn products<T: Number>(device: &Device) {
    for_cases(
        device,
        30,
        (small_side(), small_side(), small_side(), counts()),
        |(m, n, k, (count, counts)), random| {
            check_products::<T>(device, (m, n, k), count, counts, random)
        },
    );
}

/// Too large for the kernels of small batches, and with items that are and are not aligned.
fn middling_products<T: Number>(device: &Device) {
    let side = || prop::sample::select(vec![33, 48, 64, 65, 100]);
    for_cases(
        device,
        12,
        (side(), side(), side(), counts()),
        |(m, n, k, (count, counts)), random| {
            check_products::<T>(device, (m, n, k), count, counts, random)
        },
    );
}

/// The compiler reads a shared array of three floats in one load of four.
fn one_short_row_for_all(device: &Device) {
    let random = &mut Random(3);
    check_products::<f32>(device, (3, 1, 3), 2, [Some(2), None, None], random);
    for shape in [(1, 3), (3, 1), (3, 17)] {
        check_sandwiches::<f32>(device, shape, 2, [None, Some(2), None], random);
    }
}

fn check_sandwiches<T: Number>(
    device: &Device,
    (r, n): (usize, usize),
    count: usize,
    counts: [Option<usize>; 3],
    random: &mut Random,
) {
    let [t, m, q] = [0, 1, 2].map(|which| {
        Operand::<T>::new(
            device,
            counts[which],
            [(r, n), (n, n), (r, r)][which],
            random,
        )
    });
    let (adds, is_symmetric) = (counts[2].is_some() || random.coin(), random.coin());
    let sandwich = BatchSandwich::new(t.view(), m.view())
        .wrap(true)
        .symmetric(is_symmetric);
    for (index, actual) in items(
        &ok(if adds {
            sandwich.add(q.view())
        } else {
            sandwich
        }
        .compute()),
        count,
    ) {
        expected_sandwich(
            t.item(index),
            m.item(index),
            adds.then(|| q.item(index)),
            is_symmetric,
        )
        .assert_matches(&actual);
        assert!(!is_symmetric || actual == actual.t());
    }
}

fn sandwiches<T: Number>(device: &Device) {
    for_cases(
        device,
        30,
        (small_side(), small_side(), counts()),
        |(r, n, (count, counts)), random| {
            let r = if random.coin() { n } else { r };
            check_sandwiches::<T>(device, (r, n), count, counts, random);
        },
    );
}

fn middling_sandwiches<T: Number>(device: &Device) {
    let is_gpu = device.kind() == DeviceKind::Gpu;
    let shapes: &[_] = match is_gpu || has_method(device, "double") {
        true => &[
            (33, 33),
            (48, 48),
            (64, 64),
            (50, 37),
            (3, 100),
            (100, 2),
            (72, 88),
            (127, 127),
            (128, 128),
        ],
        false => &[(37, 34)],
    };
    let random = &mut Random(17);
    for &(r, n) in shapes {
        // A few large ones are left to two products, so there must be many of Q, or else of T and M.
        let count = if is_gpu && r.max(n) > 80 { 70 } else { 2 };
        let each = Some(count).filter(|_| r * n < 7000);
        for counts in [[each, each, Some(count)], [None, Some(count), None]] {
            if each.is_some() || counts[2].is_some() {
                check_sandwiches::<T>(device, (r, n), count, counts, random);
            }
        }
    }
}

/// Infinity times the zeros that fill up a tile would be NaN.
fn infinities_meet_no_padding(device: &Device) {
    let (r, n) = (35, 43);
    let t = Plain::from_fn(r, n, |row, col| {
        if (row, col) == (2, 5) {
            f32::INFINITY
        } else {
            1.0
        }
    });
    let m = ok(ok(Batch::from_vec(3, n, n, vec![1.0; 3 * n * n])).to(device));
    let expected = Plain::from_fn(r, r, |row, col| match row == 2 || col == 2 {
        true => f32::INFINITY,
        false => (n * n) as f32,
    });
    for (_, actual) in items(&ok(BatchSandwich::new(&t.on(device), &m).compute()), 3) {
        assert_same(&actual, &expected);
    }
}

fn one_launch_for_a_batch(device: &Device) {
    let random = &mut Random(18);
    let longest = if has_method(device, "double") {
        128
    } else {
        64
    };
    let sizes: &[_] = if is_sim(device) {
        &[(3, 9), (2, 40)]
    } else {
        &[(200, 9), (200, 40), (200, longest)]
    };
    for &(count, side) in sizes {
        let a = Operand::<f32>::new(device, Some(count), (side, side), random);
        let a = a.view();
        let jobs: [&dyn Fn() -> warpmat::Result<Batch<f32>>; 4] = [
            &|| a.transpose(),
            &|| a.triangle(Triangle::Lower, 1),
            &|| a.mirror(Triangle::Upper),
            &|| BatchSandwich::new(a, a).add(a).compute(),
        ];
        for job in jobs {
            let (_, kernels) = warpmat::trace(|| ok(job()));
            assert_eq!(kernels.len(), 1, "{count} of side {side}: {kernels:?}");
        }
    }
}

fn plain_square_sandwiches(device: &Device) {
    let (count, random) = (if is_sim(device) { 35 } else { 2100 }, &mut Random(14));
    for (n, maps) in [4, 8, 16]
        .into_iter()
        .flat_map(|n| [(n, None), (n, Some(count))])
    {
        let [t, m] =
            [maps, Some(count)].map(|count| Operand::<f32>::new(device, count, (n, n), random));
        for (index, actual) in items(&ok(BatchSandwich::new(t.view(), m.view()).compute()), count) {
            expected_sandwich(t.item(index), m.item(index), None, false).assert_matches(&actual);
        }
    }
}

fn more_than_65535(device: &Device) {
    const COUNT: usize = 66_001;
    for shape in [(3, 4), (33, 1)] {
        check_sandwiches::<i32>(
            device,
            shape,
            COUNT,
            [Some(COUNT), Some(COUNT), None],
            &mut Random(9),
        );
    }
    let a = Operand::<i32>::new(device, Some(COUNT), (3, 3), &mut Random(10));
    for (index, actual) in items(&ok(a.view().t().mirror(Triangle::Upper)), COUNT) {
        assert_same(&actual, &a.item(index).t().mirrored_from_upper());
    }
}

fn scaled_and_accumulated(device: &Device) {
    let cases = (small_side(), small_side(), small_side(), 2..9usize);
    for_cases(device, 18, cases, |(m, n, k, count), random| {
        let [a, b, mut c] = [(m, k), (k, n), (m, n)]
            .map(|shape| Operand::<f32>::new(device, Some(count), shape, random));
        let product = BatchProduct::new(a.view(), b.view()).alpha(0.5).beta(-2.0);
        let added = ok(product.add(c.view()).compute());
        ok(product.accumulate(&mut c.batch));
        for (index, actual) in items(&added, count).chain(items(&c.batch, count)) {
            let expected = Expected::exactly(a.item(index)).times(b.item(index));
            (expected.blended(0.5, -2.0, c.item(index))).assert_matches(&actual);
        }
    });
}

fn transposes_and_triangles(device: &Device) {
    let none = ok(Batch::<i32>::zeros(&Device::cpu(), 0, 2, 3));
    assert_eq!(ok(none.view().t().to(device)).count(), 0);

    let side = || prop_oneof![2 => small_side(), 1 => 37..70usize];
    let cases = (side(), side(), 0..5usize, -3..4isize);
    for_cases(
        device,
        18,
        cases,
        |(rows, cols, count, diagonal), random| {
            let a = Operand::<i32>::new(device, Some(count), (rows, cols), random);
            let upper = |own: &Plain<i32>| {
                let is_kept = |row, col| col as isize - row as isize >= diagonal;
                Plain::from_fn(own.rows, own.cols, |row, col| {
                    own.at(row, col) * i32::from(is_kept(row, col))
                })
            };
            let expect = |batch: Batch<i32>, expected: &dyn Fn(usize) -> Plain<i32>| {
                items(&batch, count).for_each(|(index, own)| assert_same(&own, &expected(index)));
            };
            expect(ok(a.view().transpose()), &|at| a.item(at).t());
            let turned = a.view().t().triangle(Triangle::Upper, diagonal);
            expect(ok(turned), &|at| upper(&a.item(at).t()));
            let mut kept = ok(a.batch.to(device));
            ok(kept.view_mut().keep_triangle(Triangle::Upper, diagonal));
            expect(kept, &|at| upper(a.item(at)));

            let mut square = Operand::<i32>::new(device, Some(count), (rows, rows), random);
            let mirrored = ok(square.view().mirror(Triangle::Lower));
            expect(mirrored, &|at| square.item(at).t().mirrored_from_upper());
            ok(square.batch.view_mut().mirror_in_place(Triangle::Upper));
            expect(square.batch, &|at| square.items[at].mirrored_from_upper());
        },
    );
}

//! Every way in which a GPU can do a product, forced in turn.

use std::collections::BTreeMap;

use warpmat::internal::{offers, with_offer};
use warpmat::{Batch, BatchProduct, BatchView, Device, Product, Sandwich};

use crate::products::{Case, expected_sandwich};
use crate::support::*;
use crate::{
    ALL, Check, EVERY_DEVICE, EVERY_KERNEL, GPU, HOPPER, KERNELS, KERNELS_AND_AMPERE,
    KERNELS_AND_HOPPER,
};

pub const CHECKS: &[Check] = &[
    ("every_kernel_f32", EVERY_KERNEL, every_kernel::<f32>),
    ("every_kernel_f64", KERNELS_AND_HOPPER, every_kernel::<f64>),
    ("every_kernel_i32", KERNELS_AND_AMPERE, every_kernel::<i32>),
    ("few_vectors_f32", KERNELS, few_vectors::<f32>),
    ("few_vectors_f64", KERNELS, few_vectors::<f64>),
    ("few_vectors_i32", KERNELS, few_vectors::<i32>),
    ("batches_f32", EVERY_KERNEL, batches::<f32>),
    ("batches_i32", KERNELS, batches::<i32>),
    ("strided_batches_f32", ALL, strided_batches::<f32>),
    ("strided_batches_i32", ALL, strided_batches::<i32>),
    ("own_transpose_f32", EVERY_DEVICE, own_transpose::<f32>),
    ("own_transpose_f64", ALL, own_transpose::<f64>),
    ("own_transpose_i32", ALL, own_transpose::<i32>),
    (
        "larger_than_l2_f32",
        &[HOPPER, "gpu"],
        larger_than_l2::<f32>,
    ),
    ("larger_than_l2_f64", GPU, larger_than_l2::<f64>),
    ("larger_than_l2_i32", GPU, larger_than_l2::<i32>),
    (
        "symmetric_sandwiches",
        KERNELS_AND_AMPERE,
        symmetric_sandwiches,
    ),
];

/// Runs `check` with each kernel whose name starts with `prefix` forced on its products: whole, with
/// the slices that would be chosen, and as a cluster. Gives the kernels' names.
pub fn for_each_offer(device: &Device, prefix: &str, mut check: impl FnMut()) -> Vec<String> {
    let all = offers(&mut check);
    let mut chosen = BTreeMap::new();
    for (index, offer) in all.iter().enumerate() {
        let cut = (
            offer.name.contains("slices"),
            offer.name.contains("cluster"),
        );
        if offer.kernel.starts_with(prefix) {
            chosen.entry((&offer.kernel, cut)).or_insert(index);
        }
    }
    for &index in chosen.values() {
        let name = &all[index].name;
        println!("{device}: {name}");
        let ((), steps) = warpmat::trace(|| with_offer(index, &mut check));
        assert!(
            steps.contains(&format!("plan: {name}")),
            "{name}: {steps:?}"
        );
    }
    chosen.keys().map(|key| key.0.clone()).collect()
}

fn check_product<T: Number>(
    device: &Device,
    prefix: &str,
    sizes: (usize, usize, usize),
    random: &mut Random,
) -> Vec<String> {
    let case = Case::<T>::new(device, sizes, random);
    for_each_offer(device, prefix, || case.check(|product| product))
}

fn every_kernel<T: Number>(device: &Device) {
    let shapes: &[_] = match needs_small_shapes(device) {
        true => &[(131, 135, 19), (128, 132, 40), (20, 12, 150)],
        false => &[
            (131, 135, 19),
            (260, 388, 96),
            (20, 12, 1500),
            (300, 517, 333),
            (257, 129, 16),
        ],
    };
    let (random, mut kernels) = (&mut Random(11), Vec::new());
    for &sizes in shapes {
        kernels.extend(check_product::<T>(device, "", sizes, random));
    }
    assert!(!kernels.is_empty());
}

/// Each number of vectors, on either side, in packs and not.
fn few_vectors<T: Number>(device: &Device) {
    let random = &mut Random(12);
    let scale = if needs_small_shapes(device) { 1 } else { 9 };
    for vectors in [1, 2, 3, 4, 7, 8] {
        for (lines, k) in [
            (132 * scale, 72 * scale),
            (vectors, 2100 * scale + vectors / 2),
            (301, 3),
        ] {
            let sizes = match random.coin() {
                true => (lines, vectors, k),
                false => (vectors, lines, k),
            };
            check_product::<T>(device, "thin", sizes, random);
        }
    }
}

fn batches<T: Number>(device: &Device) {
    let random = &mut Random(13);
    let shapes: &[_] = match needs_small_shapes(device) {
        true => &[(17, 5, 70)],
        false => &[(17, 5, 700), (130, 140, 90), (31, 30, 29)],
    };
    for (&(m, n, k), is_a_shared) in shapes.iter().zip([false, true, false]) {
        let mut batch = |count, rows, cols| {
            let items: Vec<_> = (0..count).map(|_| random.plain::<T>(rows, cols)).collect();
            let values = items.iter().flat_map(|item| item.values.clone()).collect();
            (
                ok(ok(Batch::from_vec(count, rows, cols, values)).to(device)),
                items,
            )
        };
        let (a, b, c) = (
            batch(if is_a_shared { 1 } else { 3 }, m, k),
            batch(3, k, n),
            batch(3, m, n),
        );
        let (alpha, beta) = (T::sample(random), T::sample(random));
        let expected = [0, 1, 2].map(|index| {
            let product = Expected::exactly(&a.1[index % a.1.len()]).times(&b.1[index]);
            product.blended(alpha, beta, &c.1[index])
        });
        for_each_offer(device, "", || {
            let mut out = ok(c.0.to(device));
            let product = BatchProduct::new(&a.0, &b.0)
                .wrap(true)
                .alpha(alpha)
                .beta(beta);
            ok(product.accumulate(&mut out));
            for (index, expected) in expected.iter().enumerate() {
                expected.assert_matches(&Plain::of(out.get(index).unwrap()));
            }
        });
    }
}

/// Three axes, along each of which another operand repeats, with matrices that overlap or are transposed.
fn strided_batches<T: Number>(device: &Device) {
    let random = &mut Random(16);
    let shapes: &[_] = match needs_small_shapes(device) {
        true => &[(5, 3, 7)],
        false => &[(5, 3, 7), (67, 40, 130)],
    };
    for &(m, n, k) in shapes {
        let layouts = [
            ([2, 3, 2, m, k], [m * k, 0, k, k, 1]),
            ([2, 3, 2, k, n], [0, k * n + 1, 3, 1, k]),
            ([2, 3, 2, m, n], [n, 2 * n, 0, 0, 1]),
        ];
        let values = random.plain::<T>(1, 4 * (m + n) * k);
        let item = |which: usize, index: usize| {
            let (shape, strides) = layouts[which];
            let first =
                index / 6 * strides[0] + index / 2 % 3 * strides[1] + index % 2 * strides[2];
            Plain::from_fn(shape[3], shape[4], |row, col| {
                values.values[first + row * strides[3] + col * strides[4]]
            })
        };
        let one = T::from_f64(1.0);
        let expected = (0..12).map(|at| {
            Expected::exactly(&item(0, at))
                .times(&item(1, at))
                .blended(one, one, &item(2, at))
        });
        let (expected, placed) = (Vec::from_iter(expected), values.on(device));
        let [a, b, c] = layouts
            .map(|(shape, strides)| ok(BatchView::with_strides(placed.view(), &shape, &strides)));
        for_each_offer(device, "", || {
            let results = ok(BatchProduct::new(a, b).add(c).wrap(true).compute());
            for (index, expected) in expected.iter().enumerate() {
                expected.assert_matches(&Plain::of(results.get(index).unwrap()));
            }
        });
        let (view, len) = (placed.view(), values.cols);
        assert_fails(
            BatchView::with_strides(view, &[2, 1, 1], &[len, 1, 1]),
            &["does not fit"],
        );
        assert_fails(
            BatchView::with_strides(view, &[2; 7], &[1, 0, 1, 0, 1, 0, 1]),
            &["separate axes"],
        );
    }
}

/// The product is exactly symmetric, and an addend that is not symmetric is added as it is.
fn own_transpose<T: Number>(device: &Device) {
    let random = &mut Random(14);
    let shapes: &[_] = match needs_small_shapes(device) {
        true => &[(70, 37), (5, 300)],
        false => &[
            (70, 37),
            (5, 3000),
            (391, 300),
            (128, 64),
            (530, 65),
            (50, 20_000),
        ],
    };
    for &(side, k) in shapes {
        let (plain, c) = (random.plain::<T>(side, k), random.plain::<T>(side, side));
        let (a, one) = (Placed::input(device, &plain, random), T::from_f64(1.0));
        let expected = Expected::exactly(&plain).times(&plain.t());
        let with_addend = expected.blended(one, one, &c);
        for_each_offer(device, "", || {
            let product = Product::new(a.view(), a.view().t()).wrap(true);
            let result = Plain::of(&ok(product.compute()));
            expected.assert_matches(&result);
            assert_same(&result, &result.t());
            let mut out = Placed::output(device, &c, &mut Random(side as u64));
            ok(product.accumulate(out.view_mut()));
            with_addend.assert_matches(&out.result());
        });
    }
}

/// Results and operands of these sizes are streamed, with rows that are aligned and not.
fn larger_than_l2<T: Number>(device: &Device) {
    let (left, right) = (|row, k| (row + k) % 3, |k, col| k * col % 5);
    let tiled = [
        "split",
        "limbs",
        "shallow 64",
        "double 64x64",
        "plain 64x64",
    ];
    for ((m, n, k), prefixes) in [
        ((4100, 4100, 30), &tiled[..]),
        ((4099, 4101, 7), &tiled),
        ((3000, 1, 3004), &["thin"]),
        ((2, 3001, 3001), &["thin"]),
    ] {
        let whole = |number: usize| T::from_f64(number as f64);
        let a = Plain::from_fn(m, k, |row, k| whole(left(row, k))).on(device);
        let b = Plain::from_fn(k, n, |k, col| whole(right(k, col))).on(device);
        let period = Plain::from_fn(3, 5, |row, col| {
            whole((0..k).map(|k| left(row, k) * right(k, col)).sum())
        });
        let expected = Plain::from_fn(m, n, |row, col| period.at(row % 3, col % 5));
        let check = || {
            let product = ok(Product::new(&a, &b).wrap(true).compute());
            assert_same(&Plain::of(&product), &expected);
        };
        // This also checks the chosen kernel, even where no offer has the prefix.
        for prefix in prefixes {
            for_each_offer(device, prefix, check);
        }
    }
}

/// With a square T, both of a sandwich's products have the same offers but for their order.
fn symmetric_sandwiches(device: &Device) {
    let (random, side) = (
        &mut Random(15),
        if needs_small_shapes(device) { 100 } else { 300 },
    );
    let plains = [(); 3].map(|()| random.plain::<f32>(side, side));
    let [t, m, q] = plains.each_ref().map(|plain| plain.on(device));
    let expected = expected_sandwich(&plains[0], &plains[1], Some(&plains[2]), true);
    for_each_offer(device, "", || {
        let result = Plain::of(&ok(Sandwich::new(&t, &m)
            .wrap(true)
            .add(&q)
            .symmetric(true)
            .compute()));
        expected.assert_matches(&result);
        assert_same(&result, &result.t());
    });
}

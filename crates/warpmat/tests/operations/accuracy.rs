//! f32 products of hard input, against the promised bound on each element.

use warpmat::{Device, DeviceKind, Math, Matrix, Product};

use crate::methods::for_each_offer;
use crate::support::*;
use crate::{ALL_AND_AMPERE, Check, GPU, TENSOR_CORES};

pub const CHECKS: &[Check] = &[
    ("hard_input", ALL_AND_AMPERE, hard_input),
    ("real_data", GPU, real_data),
    ("hopeless_data", GPU, hopeless_data),
    ("infinities_and_nans", ALL_AND_AMPERE, infinities_and_nans),
    ("whole_numbers", ALL_AND_AMPERE, whole_numbers),
    ("identity", ALL_AND_AMPERE, identity),
    ("worst_truncation", TENSOR_CORES, worst_truncation),
    ("a_million_terms", GPU, a_million_terms),
];

/// An entry, from its line (a row of A or column of B), its place along k, and a number from -1 to 1.
type Entry = fn(usize, usize, f64) -> f64;

const ORDINARY: Entry = |_, _, x| x;
const DECAYING: Entry = |line, k, _| 0.9f64.powi(line.abs_diff(k) as i32);

/// On a GPU, several tiles each way.
fn sizes(device: &Device) -> (usize, usize, usize) {
    match device.kind() {
        DeviceKind::Gpu if !needs_small_shapes(device) => (277, 275, 326),
        _ => (21, 19, 70),
    }
}

fn operands(
    (m, n, k): (usize, usize, usize),
    a: Entry,
    b: Entry,
    random: &mut Random,
) -> [Plain<f32>; 2] {
    [
        Plain::from_fn(m, k, |row, k| a(row, k, random.signed()) as f32),
        Plain::from_fn(k, n, |k, col| b(col, k, random.signed()) as f32),
    ]
}

/// Gives `check` the product by the chosen method, and by the split one if there is that, whole and in
/// slices. On a card each must give the same bits twice. Tells how many results the whole split recomputed.
fn multiply(
    device: &Device,
    a: &Plain<f32>,
    b: &Plain<f32>,
    check: impl Fn(&Plain<f32>),
) -> Option<usize> {
    let (a, b, mut recomputed) = (a.on(device), b.on(device), None);
    for_each_offer(device, "split", || {
        let (product, steps) = warpmat::trace(|| Plain::of(&ok(a.matmul(&b))));
        check(&product);
        let bits = |plain: Plain<f32>| plain.values.into_iter().map(f32::to_bits);
        assert!(is_sim(device) || bits(product).eq(bits(Plain::of(&ok(a.matmul(&b))))));
        if steps[0].starts_with("plan: split") && !steps[0].contains("slices") {
            let count = steps
                .last()
                .unwrap()
                .strip_prefix("f32 path: tensor cores, ");
            let count = count.map(|rest| rest.split(' ').next().unwrap().parse().unwrap());
            recomputed = Some(count.unwrap_or(usize::MAX));
        }
    });
    assert_eq!(recomputed.is_some(), uses_tensor_cores(device));
    recomputed
}

/// In f64 on the CPU, a path that the other tests hold against the plain loop.
fn wide_product(a: &Plain<f32>, b: &Plain<f32>, map: fn(f64) -> f64) -> Vec<f64> {
    let widen = |plain: &Plain<f32>| {
        ok(Matrix::from_fn(plain.rows, plain.cols, |row, col| {
            map(plain.at(row, col).into())
        }))
    };
    ok(ok(widen(a).matmul(&widen(b))).into_vec())
}

/// A check of the promised bound.
fn within_bound(
    name: &'static str,
    a: &Plain<f32>,
    b: &Plain<f32>,
) -> impl Fn(&Plain<f32>) + use<> {
    let k = a.cols as f64;
    let (values, sizes) = (
        wide_product(a, b, |value| value),
        wide_product(a, b, f64::abs),
    );
    move |actual| {
        for (index, (&actual, (&value, size))) in actual
            .values
            .iter()
            .zip(values.iter().zip(&sizes))
            .enumerate()
        {
            let bound = (2.0 * k + 16.0) * 2f64.powi(-24) * size + k * 2f64.powi(-149);
            let agrees = match value {
                _ if value.is_nan() => actual.is_nan(),
                _ if value.is_infinite() => f64::from(actual) == value,
                _ => (f64::from(actual) - value).abs() <= bound,
            };
            assert!(
                agrees,
                "{name}: element {index} is {actual:e}, not within {bound:e} of {value:e}"
            );
        }
    }
}

fn hard_input(device: &Device) {
    let scaled: Entry = |line, _, x| x * 10f64.powi(line as i32 % 61 - 30);
    let lone_giant: Entry = |line, k, x| {
        if line == 3 && k == 5 {
            1e12
        } else if line == 3 && k > 40 {
            0.0
        } else {
            x
        }
    };
    let zero_against_it: Entry = |_, k, x| if k == 5 { 0.0 } else { x };
    // Lines 1 to 3 hold a giant, and against the other's zeros only their tiny entries count.
    let crossing_a: Entry = |line, k, x| match (line, k) {
        (1..=3, 0) => 1e15,
        (_, 0 | 1) | (1..=3, 9..) => 0.0,
        _ => x,
    };
    let crossing_b: Entry = |line, k, x| match (line, k) {
        (1..=3, 1) => 1e15,
        (_, 0 | 1) | (1..=3, 14..) => 0.0,
        _ => x,
    };
    fn unit(k: usize) -> f64 {
        10f64.powi((k * 7 % 25) as i32 - 12)
    }
    // Each with whether the split must do without recomputing anything.
    let cases: [(&str, Entry, Entry, bool); _] = [
        ("ordinary", ORDINARY, ORDINARY, true),
        (
            "all positive",
            |_, _, x| x.abs() + 0.5,
            |_, _, x| x.abs() + 0.5,
            true,
        ),
        (
            "cancellation",
            |_, k, x| (1e3 + x * 1e-3) * [1.0, -1.0][k % 2],
            |_, _, x| 1.0 + x * 1e-6,
            true,
        ),
        ("scaled rows", scaled, ORDINARY, true),
        ("scaled columns", ORDINARY, scaled, true),
        (
            "tiny by tiny",
            |line, _, x| x * 10f64.powi(-(line as i32 % 31)),
            |line, _, x| x * 10f64.powi(-(line as i32 % 29)),
            true,
        ),
        ("a giant against a zero", lone_giant, zero_against_it, false),
        ("a zero against a giant", zero_against_it, lone_giant, false),
        ("tiny entries that cross", crossing_a, crossing_b, false),
        (
            "a giant in every row",
            |_, k, x| if k == 5 { 1e12 } else { x },
            zero_against_it,
            false,
        ),
        (
            "denormals",
            |_, _, x| x * 1e-41,
            |line, _, x| x * [1.0, 1e30][line % 2],
            true,
        ),
        (
            "near the maximum",
            |_, _, x| x * 3.4e38,
            |_, _, x| x * 1e-4,
            true,
        ),
        (
            "the maximum",
            |_, _, _| f32::MAX.into(),
            |line, k, _| f64::from(line == k) / 1.5,
            false,
        ),
        (
            "zero rows",
            |line, _, x| x * (line % 2) as f64,
            |line, _, x| x * (line % 3) as f64,
            true,
        ),
        (
            "units that cancel",
            |_, k, x| x * unit(k),
            |_, k, x| x / unit(k),
            false,
        ),
        (
            "tiny entries that meet huge ones",
            |line, k, x| if k == line { x * 1e-14 } else { x },
            |line, k, x| if k == line { x * 1e14 } else { x },
            false,
        ),
        (
            "the smallest full entries, where giants meet zeros",
            |_, k, x| {
                [1.0, 0.0]
                    .get(k)
                    .copied()
                    .unwrap_or((1.5 + x / 4.0) * 2f64.powi(-27))
            },
            |_, k, x| {
                [0.0, 1.0]
                    .get(k)
                    .copied()
                    .unwrap_or((1.5 + x / 4.0) * 2f64.powi(-27))
            },
            true,
        ),
        (
            "triangles",
            |line, k, x| f64::from(k >= line) * x * 0.7f64.powi(k.abs_diff(line) as i32),
            |line, k, x| f64::from(k <= line) * x * 0.7f64.powi(k.abs_diff(line) as i32),
            false,
        ),
        (
            "bands",
            |line, k, x| {
                f64::from(k.abs_diff(line) < 4) * x * 1e-5f64.powi(k.abs_diff(line) as i32)
            },
            |line, k, x| f64::from(k.abs_diff(line) < 9) * x,
            false,
        ),
        (
            "results that are exactly zero",
            |_, k, x| (k % 2) as f64 * x * unit(k),
            |line, k, x| f64::from(k % 2 == 0 || line == 7) * x,
            false,
        ),
        ("both decaying", DECAYING, DECAYING, false),
    ];
    let random = &mut Random(4);
    for (name, a_entry, b_entry, is_clean) in cases {
        let [a, b] = operands(sizes(device), a_entry, b_entry, random);
        let recomputed = multiply(device, &a, &b, within_bound(name, &a, &b));
        assert!(
            !is_clean || recomputed.unwrap_or(0) == 0,
            "{name}: {recomputed:?}"
        );
    }
}

/// Data with many tiny entries stays on the tensor cores, and accumulates rightly where it does not.
fn real_data(device: &Device) {
    let random = &mut Random(9);
    let kinds: [(&str, Entry); 4] = [
        ("softmax", |_, _, x| (20.0 * (x - 1.0)).exp()),
        ("powers", |_, _, x| x.powi(8)),
        ("mixed units", |_, k, x| x * 10f64.powi(k as i32 % 13 - 6)),
        ("decaying", DECAYING),
    ];
    for (name, entry) in kinds {
        let [a, b] = operands((600, 500, 700), entry, ORDINARY, random);
        let recomputed = multiply(device, &a, &b, within_bound(name, &a, &b));
        assert!(recomputed.unwrap_or(0) < 30, "{name}: {recomputed:?}");

        let (c, check) = (
            Plain::from_fn(600, 600, |_, _| 0f32),
            within_bound(name, &a, &a.t()),
        );
        let a = a.on(device);
        for_each_offer(device, "split", || {
            let mut twice = c.on(device);
            let half = Product::new(&a, a.view().t()).alpha(0.5);
            (0..2).for_each(|_| ok(half.accumulate(&mut twice)));
            let result = Plain::of(&twice);
            check(&result);
            assert_same(&result, &result.t());
        });
    }
}

/// A sample spares the tensor cores a pass whose results would nearly all be thrown away.
fn hopeless_data(device: &Device) {
    let steep: Entry = |line, k, _| 0.5f64.powi((line % 400).abs_diff(k) as i32);
    let [a, b] = operands((2100, 2050, 400), steep, steep, &mut Random(10));
    let recomputed = multiply(device, &a, &b, within_bound("steep", &a, &b));
    assert!(
        recomputed.is_none_or(|count| count == usize::MAX),
        "{recomputed:?}"
    );
}

fn infinities_and_nans(device: &Device) {
    let ((m, n, k), random) = (sizes(device), &mut Random(5));
    for special in [f32::INFINITY, f32::NEG_INFINITY, f32::NAN] {
        let (mut a, mut b) = (random.plain::<f32>(m, k), random.plain::<f32>(k, n));
        (
            a.values[2 * k + 3],
            b.values[3 * n + 4],
            b.values[k * n - 1],
        ) = (special, 0.0, -special);
        let recomputed = multiply(device, &a, &b, within_bound("specials", &a, &b));
        // In a small result, each strip holds several of them.
        let are_few = recomputed.unwrap_or(0) < m * n / 4;
        assert!(are_few || needs_small_shapes(device), "{recomputed:?}");
        // With beta 0 the addend is not read, whatever it holds.
        let (ones, poisoned) = (
            Plain::from_fn(2, 2, |_, _| 1f32).on(device),
            Plain::from_fn(2, 2, |_, _| special).on(device),
        );
        assert_eq!(
            ok(ok(Product::new(&ones, &ones)
                .add(&poisoned)
                .beta(0.0)
                .compute())
            .to_vec()),
            [2.0; 4]
        );
    }
}

/// Each pair of largest entries keeps `|A| * |B|` just below 2²⁴, with terms that round up to it.
fn whole_numbers(device: &Device) {
    let random = &mut Random(6);
    for (a_largest, b_largest, others, is_clean) in [
        (2048.0, 2048.0, 20.0, true),
        (2049.0, 2049.0, 20.0, true),
        (3999.0, 3999.0, 20.0, true),
        (4095.0, 4095.0, 2.0, true),
        (4_190_003.0, 3.0, 20.0, true),
        (16_770_003.0, 1.0, 2.0, false),
    ] {
        let mut entry = |k: usize, largest: f32| match k {
            1 => largest,
            _ => (random.signed() * others).round() as f32,
        };
        let (m, n, k) = sizes(device);
        let a = Plain::from_fn(m, k, |_, k| entry(k, a_largest));
        let b = Plain::from_fn(k, n, |k, _| entry(k, b_largest));
        let exact = wide_product(&a, &b, |value| value);
        let recomputed = multiply(device, &a, &b, |product| {
            let values = product.values.iter().map(|&value| f64::from(value));
            assert!(values.eq(exact.iter().copied()), "{a_largest}");
        });
        assert!(
            !is_clean || recomputed.unwrap_or(0) == 0,
            "{a_largest}: {recomputed:?}"
        );
    }
}

/// The fast path may move the last bit, or the last two of a tiny entry, and the plain one none.
fn identity(device: &Device) {
    let ((m, _, k), random) = (sizes(device), &mut Random(7));
    let identity = Plain::from_fn(k, k, |row, col| f32::from(row == col));
    for (binades, ulps) in [(10, 1), (32, 4), (100, 4)] {
        let a = Plain::from_fn(m, k, |_, _| {
            (random.signed() * 2f64.powi(-(random.below(binades) as i32))) as f32
        });
        multiply(device, &a, &identity, |fast| {
            let mut pairs = fast.values.iter().zip(&a.values);
            assert!(pairs.all(|(fast, own)| fast.to_bits().abs_diff(own.to_bits()) <= ulps));
        });
        let (on_device, identity) = (a.on(device), identity.on(device));
        let plain = Product::new(&on_device, &identity).math(Math::Ieee);
        assert_same(&Plain::of(&ok(plain.compute())), &a);
    }
}

/// One term of 1 heads each group that the tensor cores align, and the others lie just under the last
/// bit that they keep beside it, on Ampere or on Hopper. The bound is tightest in short sums.
fn worst_truncation(device: &Device) {
    for k in [16, 17, 32, 64] {
        let a = Plain::from_fn(40, k, |row, k| match k {
            0 => 1.0 + 4095.0 * f32::EPSILON * (row / 4 % 2) as f32,
            _ => (1.0 - 2f32.powi(-11)) * 2f32.powi(-11 - row as i32 % 4),
        });
        let b = Plain::from_fn(k, 2, |k, col| match k {
            0 => 1.0 + 4095.0 * f32::EPSILON * col as f32,
            _ => 2f32.powi(-12),
        });
        let check = within_bound("truncation", &a, &b);
        let recomputed = multiply(device, &a, &b, |product| {
            check(product);
            if is_sim(device) {
                // Every small term of the first step is lost, which Hopper's one more bit would halve.
                let kept = f64::from(product.at(1, 0) - 1.0) * 2f64.powi(24);
                assert!(kept <= k.saturating_sub(32) as f64, "{k}: {kept}");
            }
        });
        assert_eq!(recomputed.unwrap_or(0), 0);
    }
}

fn a_million_terms(device: &Device) {
    let random = &mut Random(8);
    let a = Plain::from_fn(5, 1_000_000, |_, _| random.signed().abs() as f32 + 0.01);
    let b = a.t();
    let (check, exact) = (
        within_bound("a million terms", &a, &b),
        wide_product(&a, &b, |value| value),
    );
    multiply(device, &a, &b, |product| {
        check(product);
        // The bound is loose at this depth. Sums that the tensor core truncated would err by far more than this.
        let mut pairs = product.values.iter().zip(&exact);
        assert!(pairs.all(|(&actual, exact)| (f64::from(actual) / exact - 1.0).abs() < 1e-5));
    });
}

use warpmat::{Device, Matrix, Triangle, View};

use crate::support::*;
use crate::{ALL, Check, GPU};

pub const CHECKS: &[Check] = &[
    ("copies_f32", ALL, copies::<f32>),
    ("copies_f64", ALL, copies::<f64>),
    ("copies_u16", ALL, copies::<u16>),
    ("triangles_i32", ALL, triangles::<i32>),
    ("triangles_f64", ALL, triangles::<f64>),
    ("mirrors_f32", ALL, mirrors::<f32>),
    ("mirrors_f64", ALL, mirrors::<f64>),
    ("foreign_strides", ALL, foreign_strides),
    ("staged_transfers", GPU, staged_transfers),
];

fn copies<T: Sample>(device: &Device) {
    for_cases(
        device,
        60,
        (side(device), side(device)),
        |(rows, cols), random| {
            let plain = random.plain::<T>(rows, cols);
            let from = Placed::input(device, &plain, random);
            assert_same(&Plain::of(&ok(from.view().transpose())), &plain.t());
            for target in [device, &Device::cpu()] {
                let mut out = Placed::output(target, &random.plain(rows, cols), random);
                ok(from.view().copy_into(out.view_mut()));
                assert_same(&out.result(), &plain);
            }
            let zeros = Plain::from_fn(rows, cols, |_, _| T::default());
            assert_same(&Plain::of(&ok(Matrix::zeros(device, rows, cols))), &zeros);
        },
    );
}

fn masked<T: Sample>(plain: &Plain<T>, keeps: impl Fn(i128) -> bool) -> Plain<T> {
    Plain::from_fn(plain.rows, plain.cols, |row, col| {
        if keeps(col as i128 - row as i128) {
            plain.at(row, col)
        } else {
            T::default()
        }
    })
}

fn is_in(side: Triangle, diagonal: isize, offset: i128) -> bool {
    if side == Triangle::Upper {
        offset >= diagonal as i128
    } else {
        offset <= diagonal as i128
    }
}

fn triangles<T: Sample>(device: &Device) {
    for_cases(
        device,
        90,
        (side(device), side(device)),
        |(rows, cols), random| {
            let side = [Triangle::Upper, Triangle::Lower][random.below(2)];
            let diagonal = [0, 0, 1, -1, 5, -30, 64, isize::MAX, isize::MIN][random.below(9)];
            let plain = random.plain::<T>(rows, cols);
            let expected = masked(&plain, |offset| is_in(side, diagonal, offset));
            let from = Placed::input(device, &plain, random);
            assert_same(
                &Plain::of(&ok(from.view().triangle(side, diagonal))),
                &expected,
            );

            let mut out = Placed::output(device, &random.plain(rows, cols), random);
            ok(from.view().triangle_into(side, diagonal, out.view_mut()));
            assert_same(&out.result(), &expected);

            let (half, rest) = ok(from.view().split_triangle(side, diagonal));
            assert_same(&Plain::of(&half), &expected);
            assert_same(
                &Plain::of(&rest),
                &masked(&plain, |offset| !is_in(side, diagonal, offset)),
            );

            let mut in_place = Placed::output(device, &plain, random);
            ok(in_place.view_mut().keep_triangle(side, diagonal));
            assert_same(&in_place.result(), &expected);
        },
    );
}

fn mirrors<T: Sample>(device: &Device) {
    for_cases(device, 60, side(device), |size, random| {
        let plain = random.plain::<T>(size, size);
        let (side, expected) = match random.coin() {
            true => (Triangle::Upper, plain.mirrored_from_upper()),
            false => (Triangle::Lower, plain.t().mirrored_from_upper()),
        };
        let from = Placed::input(device, &plain, random);
        let mut out = Placed::output(device, &random.plain(size, size), random);
        ok(from.view().mirror_into(side, out.view_mut()));
        assert_same(&out.result(), &expected);

        let (half, image) = ok(from.view().split_mirrored(side));
        assert_same(
            &Plain::of(&half),
            &masked(&expected, |offset| is_in(side, 0, offset)),
        );
        assert_same(
            &Plain::of(&image),
            &masked(&expected, |offset| !is_in(side, 0, offset)),
        );

        let mut in_place = Placed::output(device, &plain, random);
        ok(in_place.view_mut().mirror_in_place(side));
        assert_same(&in_place.result(), &expected);
    });
}

/// Strides that no matrix of ours has: gaps both ways, repeats and overlaps.
fn foreign_strides(device: &Device) {
    let values: Vec<i32> = (0..100).collect();
    for strides in [(20, 3), (0, 1), (1, 0), (0, 0), (1, 1), (2, 15)] {
        let view = ok(View::from_slice(&values, (4, 5), strides));
        let expected = Plain::from_fn(4, 5, |row, col| (row * strides.0 + col * strides.1) as i32);
        assert_same(&Plain::of(&ok(view.to(device))), &expected);
        assert_same(
            &Plain::of(&ok(view.triangle(Triangle::Lower, 0))),
            &masked(&expected, |offset| offset <= 0),
        );
        Expected::exactly(&expected)
            .times(&expected.t())
            .assert_matches(&Plain::of(&ok(view.matmul(view.t()))));
    }
}

fn staged_transfers(device: &Device) {
    for (rows, cols) in [(2500, 2501), (3, 2_500_001), (1, 5_000_001), (1_000_001, 3)] {
        let plain = Random(1).plain::<i32>(rows, cols);
        assert_same(&Plain::of(&plain.on(device)), &plain);
    }
}

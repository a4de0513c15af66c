use warpmat_io::{Input, ReadOptions, Type, read_matrix};

use crate::{assert_error, assert_reads, assert_refused, gzip};

fn file(banner: &str, body: &str) -> String {
    format!("%%MatrixMarket matrix {banner}\n{body}")
}

#[test]
fn every_layout_field_and_symmetry() {
    for (banner, body, values) in [
        (
            "array real general",
            "2 2\n1\n2\n3\n4\n",
            [1.0, 3.0, 2.0, 4.0],
        ),
        (
            "array integer symmetric",
            "2 2\n1\n2\n3\n",
            [1.0, 2.0, 2.0, 3.0],
        ),
        (
            "array double skew-symmetric",
            "2 2\n5\n",
            [0.0, -5.0, 5.0, 0.0],
        ),
        (
            "coordinate real general",
            "2 2 3\n1 2 .5\n2 1 1D1\n1 2 1\n",
            [0.0, 1.5, 10.0, 0.0],
        ),
        (
            "coordinate pattern symmetric",
            "2 2 2\n2 1\n2 2\n",
            [0.0, 1.0, 1.0, 1.0],
        ),
        (
            "coordinate real hermitian",
            "2 2 1\n1 2 7\n",
            [0.0, 7.0, 7.0, 0.0],
        ),
        (
            "coordinate integer skew-symmetric",
            "2 2 1\n2 1 3\n",
            [0.0, -3.0, 3.0, 0.0],
        ),
        ("coordinate real general", "2 2 0\n", [0.0; 4]),
    ] {
        assert_reads(file(banner, body), "2x2", &values);
        assert_reads(gzip(file(banner, body)), "2x2", &values);
    }
    assert_reads(
        file("array real general", "2 3\n1 2\n3 4 5 6"),
        "2x3",
        &[1.0, 3.0, 5.0, 2.0, 4.0, 6.0],
    );
}

#[test]
fn duplicate_integers_are_summed_exactly() {
    let banner = "coordinate integer general";
    let odd = file(banner, "1 1 2\n1 1 9007199254740991\n1 1 2\n");
    let read = |options| read_matrix(Input::from_bytes("a.mtx", odd.as_str()), &options);
    let (matrix, _) = read(ReadOptions::new()).unwrap();
    assert_eq!(matrix.element_type(), Type::I64);
    assert!(!matrix.fits::<f64>());
    let values = matrix.convert::<i64>().unwrap().into_dense().unwrap();
    assert_eq!(values, [(1 << 53) + 1]);
    assert_error(
        read(ReadOptions::new().element_type(Type::F64)),
        &["f64 cannot hold 9007199254740993"],
    );
    // Only a partial sum is beyond f64.
    let back = file(banner, "1 1 3\n1 1 9007199254740991\n1 1 2\n1 1 -2\n");
    assert_reads(back, "1x1", &[9007199254740991.0]);
}

#[test]
fn loose_banners_and_spacing() {
    for banner in [
        "  %%MatrixMarket",
        "%MatrixMarket",
        "\u{feff}\n%%matrixmarket",
        "%% MatrixMarket",
    ] {
        let text = format!(
            "{banner}  MATRIX\tCoordinate Real GENERAL\r\n%\r\n\r\n 1  2 1 \r\n% c\r\n\t1   2\t−3"
        );
        assert_reads(text, "1x2", &[0.0, -3.0]);
    }
}

#[test]
fn faults_name_their_line() {
    for (banner, body, words) in [
        (
            "coordinate real general",
            "2 2 2\n1 1 1\n",
            ["line 3", "1 of the 2"],
        ),
        (
            "coordinate real general",
            "2 2 1\n1 1 1\n\n2 2 2\n2 1 1\n",
            ["line 5", "more entries"],
        ),
        (
            "array real general",
            "1 2\n1\n2\n3\n",
            ["line 5", "more entries"],
        ),
        (
            "coordinate real general",
            "2 2 1\n0 1 1\n",
            ["line 3", "count from 1"],
        ),
        (
            "coordinate real general",
            "2 2 1\n1 3 1\n",
            ["line 3", "outside 1 to 2"],
        ),
        (
            "coordinate real general",
            "2 2 1\n1 1\n",
            ["line 3", "2 fields"],
        ),
        (
            "coordinate real general",
            "2 2 1\n1 1 1 2\n",
            ["line 3", "4 fields"],
        ),
        (
            "coordinate real general",
            "2 2 1\n1 1 1,5\n",
            ["line 3", "comma"],
        ),
        (
            "coordinate integer general",
            "2 2 1\n1 1 1.5\n",
            ["line 3", "integer"],
        ),
        (
            "coordinate real skew-symmetric",
            "2 2 1\n1 1 1\n",
            ["line 3", "diagonal"],
        ),
        ("coordinate real symmetric", "2 3 0\n", ["line 2", "square"]),
        (
            "coordinate real symmetric",
            "2 2 2\n1 2 1\n2 1 1\n",
            ["both", "general"],
        ),
        ("coordinate real general", "2 2\n", ["line 2", "size line"]),
        (
            "coordinate complex general",
            "1 1 1\n1 1 1 1\n",
            ["line 1", "complex"],
        ),
        (
            "coordinate real sideways",
            "1 1 0\n",
            ["line 1", "sideways"],
        ),
        (
            "coordinate real general",
            "9 9 99999999999\n1 1 1\n",
            ["line 2", "only"],
        ),
        (
            "array real general",
            "99999999999 99999999999\n1\n",
            ["line 2", "too large"],
        ),
    ] {
        assert_refused(file(banner, body), &words);
    }
    assert_refused(
        gzip(file("array real general", "2000000000 2000000000\n1\n")),
        &["line 2", "memory"],
    );
}

#[test]
fn coordinates_without_a_banner_are_no_table() {
    let input = Input::from_bytes("a.MTX", "2 2 2\n1 1 5\n2 2 6\n");
    assert_error(
        read_matrix(input, &Default::default()),
        &["banner is missing"],
    );
}

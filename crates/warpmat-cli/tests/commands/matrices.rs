use crate::sparse;
use crate::support::Folder;

fn folder() -> Folder {
    let folder = Folder::with(&[
        ("a", "1 2 0\n4 5 6\n7 0 9\n"),
        ("wide", "0 5 0 7\n0 0 0 0\n8 0 0 0\n"),
    ]);
    folder.write(
        "a.mtx",
        sparse("3 3 7/1 1 1/1 2 2/2 1 4/2 2 5/2 3 6/3 1 7/3 3 9"),
    );
    folder
}

#[test]
fn triangles_of_dense_and_sparse_matrices() {
    let folder = folder();
    for a in ["a", "a.mtx"] {
        let out = |options: &str| folder.out(&format!("triangle {a} {options}"));
        assert_eq!(out("--upper"), "1 2 0\n0 5 6\n0 0 9\n");
        assert_eq!(out("--lower --diagonal -1"), "0 0 0\n4 0 0\n7 0 0\n");
        assert_eq!(out("--lower --mirror"), "1 4 7\n4 5 0\n7 0 9\n");
        assert_eq!(
            out("--upper --diagonal 1 --rest rest"),
            "0 2 0\n0 0 6\n0 0 0\n"
        );
        assert_eq!(folder.read("rest"), "1 0 0\n4 5 0\n7 0 9\n");
        assert_eq!(out("--upper --mirror --rest rest"), "1 2 0\n0 5 6\n0 0 9\n");
        assert_eq!(folder.read("rest"), "0 0 0\n2 0 0\n0 6 0\n");
        assert_eq!(
            folder.out(&format!("transpose {a}")),
            "1 4 7\n2 5 0\n0 6 9\n"
        );
    }
    folder.refuses("triangle a", &["--upper"]);
    folder.refuses("triangle wide --upper --mirror", &["square", "3x4"]);
    folder.refuses("triangle a --upper --mirror --diagonal 1", &["--diagonal"]);
    folder.refuses("triangle a --upper --rest same -o ./same", &["same"]);
    folder.refuses("triangle a --upper --rest no/rest -o first", &["no/rest"]);
    assert!(!folder.path("first").exists());
}

#[test]
fn ellpack_is_packed_unpacked_and_read_by_columns() {
    let folder = folder();
    assert_eq!(
        folder.out("ell pack wide"),
        "values\n5 7\n0 0\n8 0\n\ncolumns\n1 3\n-1 -1\n0 -1\n\nlengths\n2\n0\n1\n"
    );
    folder.out("ell pack wide --width 3 -o packed");
    assert_eq!(folder.read("packed/values.txt"), "5 7 0\n0 0 0\n8 0 0\n");
    assert_eq!(folder.read("packed/shape.txt"), "3 4\n");
    assert_eq!(folder.out("ell unpack packed"), folder.read("wide"));
    assert_eq!(folder.out("columns packed"), folder.read("wide"));
    assert_eq!(
        folder.out("columns wide 3,0-1,3"),
        "7 0 5 7\n0 0 0 0\n0 8 0 0\n"
    );
    folder.refuses("columns wide 2-99999999999", &["3x4", "99999999999"]);
    folder.refuses("columns wide 1,,2", &["3,7,10-12"]);
    folder.refuses("ell pack wide --width 1 -o never", &["row 0", "--width 2"]);
    folder.refuses("ell unpack never", &["never", "folder"]);
}

#[test]
fn compare_says_where_and_how_matrices_differ() {
    let folder = folder();
    folder.write("near", "1 2 0.001\n4 5 6\n7 0 9.5\n");
    folder.out("compare a a.mtx");
    let report = folder.run("compare a.mtx near").ends(1, &[]).out;
    assert!(
        report.starts_with("2 of 9 entries differ\nfirst: row 0, column 2: 0 and 0.001"),
        "{report}"
    );
    assert!(
        report.contains("worst: row 2, column 2: 9 and 9.5"),
        "{report}"
    );
    folder.out("compare a near --rtol 0.06 --atol 0.001");
    folder.run("compare a near --rtol 0.06").ends(1, &[]);
    for a in ["a", "wide"] {
        folder.out(&format!("transpose {a} -o turned"));
        assert!(
            folder
                .run(&format!("compare {a} turned"))
                .ends(1, &[])
                .out
                .contains("is the transpose")
        );
    }
    folder.write("odd", "nan inf 0.1");
    folder.write("plain", "0 1e308 0.1");
    folder.out("convert odd --type f32 -o odd.npy");
    folder.out("compare odd odd.npy");
    assert!(
        folder
            .run("compare plain odd --rtol 9 --atol 9")
            .ends(1, &[])
            .out
            .starts_with("2 of 3")
    );
}

#[test]
fn info_describes_rows_and_padding() {
    assert_eq!(
        folder().out("info wide --type f32"),
        "shape: 3x4\ntype: f32, dense\nnonzeros: 3 (25.00%)\nrow lengths: shortest 0, mean 1.0, longest 2; 1 empty\n\
         classic ELLPACK: 6 slots with padding, 2.0 for each nonzero, 48 bytes\n"
    );
}

#[test]
fn notes_go_to_standard_error_and_flags_settle_doubts() {
    let folder = Folder::with(&[("sheet", ";a;b\n0;1,5;2\n1;3;4\n"), ("doubt", "1,5 2,5\n")]);
    let ran = folder
        .run("convert sheet")
        .ends(0, &["note: sheet: skipped line 1", "row labels", "decimal"]);
    assert_eq!(ran.out, "1.5 2\n3 4\n");
    folder.refuses(
        "convert doubt",
        &["error: doubt: line 1, column 1", "--decimal-comma"],
    );
    assert_eq!(folder.out("convert doubt --decimal-comma"), "1.5 2.5\n");
}

#[test]
fn the_device_is_named_and_never_silently_changed() {
    let folder = folder();
    folder.run("-v mul a a").ends(
        0,
        &[
            "device: cpu",
            "kernels: ",
            "reading",
            "computing",
            "writing",
        ],
    );
    folder.refuses("info a --device gpu:99", &["error"]);
    folder.refuses("mul a a --device tpu", &["gpu:N"]);
    assert_eq!(
        folder
            .command("mul a a")
            .env("WARPMAT_DEVICE", "gpu:99")
            .output()
            .unwrap()
            .status
            .code(),
        Some(2)
    );
    assert!(
        folder
            .command("mul a a --device cpu")
            .env("WARPMAT_DEVICE", "gpu:99")
            .output()
            .unwrap()
            .status
            .success()
    );
    assert!(folder.out("devices").contains("nvrtc"));
}

#[test]
fn completions_know_the_commands() {
    for shell in ["bash", "zsh", "fish"] {
        assert!(
            folder()
                .out(&format!("completions {shell}"))
                .contains("near-straight")
        );
    }
}

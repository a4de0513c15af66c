use std::fs;
use std::path::Path;

use crate::support::{Folder, rows};

pub fn complex_is_refused(path: &Path) {
    let folder = Folder::with(&[]);
    folder.copy(path, "a.mtx");
    folder.refuses("info a.mtx", &["line 1", "complex"]);
}

/// After `ell pack` and `ell unpack`, the matrix has the figures that SciPy found.
pub fn survives_ellpack(path: &Path, device: &str) {
    let table = fs::read_to_string(path.with_file_name("expected.tsv")).unwrap();
    let name = format!("{}\t", path.file_name().unwrap().display());
    let line = table
        .lines()
        .find_map(|line| line.strip_prefix(&name))
        .expect("a row in expected.tsv");
    let [height, width, nonzeros, longest, sum, norm] = rows(&line.replace('\t', " "))[0][..]
    else {
        panic!("expected.tsv has other columns");
    };

    let folder = Folder::with(&[]);
    folder.copy(path, "a.mtx");
    folder.out(&format!("ell pack a.mtx -o packed --device {device}"));
    assert_eq!(
        folder
            .read("packed/columns.txt")
            .lines()
            .next()
            .unwrap()
            .split(' ')
            .count() as f64,
        longest
    );
    let unpacked = folder.out(&format!("ell unpack packed --format mtx --device {device}"));
    let lines = rows(unpacked.split_once('\n').unwrap().1);
    assert_eq!(lines[0], [height, width, nonzeros]);
    let values = || lines[1..].iter().map(|entry| entry[2]);
    assert_eq!(values().count() as f64, nonzeros);
    assert!((values().sum::<f64>() - sum).abs() <= 1e-12 * values().map(f64::abs).sum::<f64>());
    assert!((values().map(|value| value * value).sum::<f64>().sqrt() - norm).abs() <= 1e-12 * norm);

    // The figures say nothing of where the entries are.
    folder.write("unpacked.mtx", unpacked);
    folder.out("compare a.mtx unpacked.mtx");
    folder.out(&format!("columns packed -o columns.mtx --device {device}"));
    folder.out("compare a.mtx columns.mtx");
}

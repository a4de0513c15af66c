//! A 12x12 matrix with at most 5 entries a row, packed as ELLPACK, and all its columns.

use warpmat::{DeviceChoice, Ell, Matrix};

fn main() -> warpmat::Result<()> {
    let device = DeviceChoice::from_env()?.open(0.0)?;
    let entry = |row: usize, col: usize| {
        if [0, 1, 4].contains(&row.abs_diff(col)) {
            (row + 1) as i32
        } else {
            0
        }
    };
    let dense = Matrix::from_fn(12, 12, entry)?.to(&device)?;

    let ell = Ell::from_dense(&dense)?;
    println!(
        "{} entries, in rows of {:?}",
        ell.nonzeros(),
        ell.row_lengths()?
    );
    assert_eq!(ell.to_classic(None)?.width(), 5);

    // One pass extracts them all.
    let columns = ell.columns(&Vec::from_iter(0..12))?;
    for (index, column) in columns.transpose()?.to_vec()?.chunks(12).enumerate() {
        println!("column {index:2}: {column:2?}");
    }
    assert_eq!(columns, dense);
    Ok(())
}

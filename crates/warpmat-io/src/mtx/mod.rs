//! Matrix Market files.

mod entries;
mod header;

pub(crate) use entries::read;
pub(crate) use header::{Banner, refuse_without_banner};

use crate::{Number, Shape};

/// The banner and the size line: of coordinates if the number of entries is given, else an array.
pub(crate) fn header<T: Number>(shape: Shape, entries: Option<u128>) -> String {
    let field = if T::IS_INTEGER { "integer" } else { "real" };
    let (rows, cols) = (shape.rows(), shape.cols());
    match entries {
        Some(n) => format!("%%MatrixMarket matrix coordinate {field} general\n{rows} {cols} {n}\n"),
        None => format!("%%MatrixMarket matrix array {field} general\n{rows} {cols}\n"),
    }
}

/// One line of a coordinate file, from indices that count from 0.
pub(crate) fn print_entry<T: Number>(row: usize, col: usize, value: T, out: &mut Vec<u8>) {
    for index in [row, col] {
        out.extend_from_slice(itoa::Buffer::new().format(index + 1).as_bytes());
        out.push(b' ');
    }
    value.print(out);
    out.push(b'\n');
}

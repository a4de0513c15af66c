use crate::device::record;
use crate::{Element, View, ViewMut};

/// A square of this side keeps both its source and its copy in the first-level cache.
const SIDE: usize = 32;

pub fn copy<T: Element>(from: View<T>, out: ViewMut<T>) {
    if from.col_stride == 1 {
        return out.for_each_row(|index, row| row.copy_from_slice(from.row(index)));
    }
    record("cpu blocked transpose");
    out.for_each_band(SIDE, from.rows * from.cols, |top, mut band| {
        for left in (0..from.cols).step_by(SIDE) {
            for row in 0..band.rows {
                let run = band.row(row)[left..].iter_mut().take(SIDE);
                run.enumerate()
                    .for_each(|(col, slot)| *slot = from.at(top + row, left + col));
            }
        }
    });
}

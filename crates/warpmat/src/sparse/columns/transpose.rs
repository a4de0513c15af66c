//! Transposes on the CPU. Each thread owns a range of columns, and finds it in every row.

use std::ops::Range;

use crate::device::host::{memory, pool};
use crate::sparse::compressed::{Compressed, Row, map_bands};
use crate::sparse::offsets::{Offsets, even_runs};
use crate::{Result, Scalar};

impl<T: Scalar> Compressed<T> {
    pub fn transposed(&self) -> Result<Self> {
        if self.is_scattered() {
            return self.transposed_in_buckets();
        }
        // Every thread reads every row, which only a fair number of entries repays.
        let threads = match pool::is_worth_threads(self.len() / 2) {
            true => pool::threads().min(self.len().div_ceil(self.rows())),
            false => 1,
        };
        memory::check(Self::bytes_for(4 * self.cols, self.len()))?;
        let mut lengths = memory::zeroed::<u32>(self.cols)?;
        let ranges = even_runs(self.cols, threads, |col| col);
        let runs = pool::split_runs(&mut lengths, ranges.iter().map(Range::len));
        map_bands(ranges.into_iter().zip(runs).collect(), |(cols, lengths)| {
            self.for_each_part(&cols, |_, part| {
                part.columns
                    .iter()
                    .for_each(|&col| lengths[col as usize - cols.start] += 1)
            });
            Ok(())
        })?;
        let offsets = Offsets::of_lengths(lengths.into_iter().map(|len| len as usize))?;

        let (mut columns, mut values) = (memory::zeroed(self.len())?, memory::zeroed(self.len())?);
        let ranges = even_runs(self.cols, threads, |col| offsets.at(col) + col);
        let sizes = || ranges.iter().map(|cols| offsets.of(cols.clone()).len());
        let runs = pool::split_runs(&mut columns, sizes())
            .into_iter()
            .zip(pool::split_runs(&mut values, sizes()));
        map_bands(
            ranges.iter().zip(runs).collect(),
            |(cols, (columns, values))| {
                let (mut cursors, first) = (memory::with_room(cols.len())?, offsets.at(cols.start));
                cursors.extend(cols.clone().map(|col| offsets.at(col) - first));
                self.for_each_part(cols, |row, part| {
                    scatter(row, part, cols.start, &mut cursors, columns, values)
                });
                Ok(())
            },
        )?;
        Ok(Self {
            cols: self.rows(),
            offsets,
            columns,
            values,
        })
    }

    /// The symmetric matrix that has this square one's upper triangle.
    pub fn mirrored(&self) -> Result<Self> {
        let turned = self.transposed()?;
        let halves = |row| {
            let left = turned.row(row).split_at_column(row).0;
            [left, self.row(row).split_at_column(row).1]
        };
        let bands = map_bands(self.offsets.bands(4), |rows| {
            let lengths = rows.clone().flat_map(halves).map(|half| half.columns.len());
            Ok((rows, lengths.sum()))
        })?;
        Self::written(self.cols, bands, |rows, out| {
            for row in rows {
                halves(row).into_iter().for_each(|half| out.extend(half));
                out.end_row();
            }
            Ok(())
        })
    }

    /// Calls `visit` with each row's number, and its entries within `cols`.
    #[inline(always)]
    fn for_each_part(&self, cols: &Range<usize>, mut visit: impl FnMut(u32, Row<T>)) {
        for (mut part, row) in self.each_row(0..self.rows()).zip(0..) {
            if cols.len() < self.cols {
                part = part
                    .split_at_column(cols.start)
                    .1
                    .split_at_column(cols.end)
                    .0;
            }
            visit(row, part);
        }
    }
}

#[inline(always)]
fn scatter<T: Copy>(
    row: u32,
    part: Row<T>,
    first_col: usize,
    cursors: &mut [usize],
    columns: &mut [u32],
    values: &mut [T],
) {
    for (col, value) in part.entries() {
        let cursor = &mut cursors[col as usize - first_col];
        let place = *cursor;
        *cursor += 1;
        (columns[place], values[place]) = (row, value);
    }
}

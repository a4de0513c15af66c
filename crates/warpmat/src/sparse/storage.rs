//! The arrays of an [`Ell`], and how the CPU walks them. `ell.cuh` does the same on a GPU.
//!
//! A slice lies step by step: first every row's first entry, then the second entry of the rows
//! that have one, and so on. So adjacent threads read adjacent entries, as in classic ELLPACK,
//! and a row that has ended takes no room.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::Ell;
use crate::device::{Buffer, Program, Source, source};
use crate::{Device, Result, Scalar};

pub static ELL: Source = source!("ell.cuh");

pub const SLICE: usize = 32;
/// In place of a length, marks a row that is kept apart.
pub const LONG: u8 = u8::MAX;
/// A long row is worked on in chunks of this many entries, a warp to each.
pub const CHUNK: usize = 512;

/// Rows up to this long stay in their slices.
pub fn longest_in_slice(rows: usize, nonzeros: usize) -> usize {
    (2 * nonzeros / rows.max(1)).clamp(16, 128)
}

pub struct Storage<T> {
    /// For each row, its entries in its slice, or [`LONG`].
    pub lengths: Buffer<u8>,
    /// For each slice and one more, its first entry.
    pub slice_starts: Buffer<u64>,
    /// For each slice, the smallest column in it.
    pub slice_bases: Buffer<u32>,
    /// Columns less their slice's base: `narrow` if every one fits, else `wide`. The other is empty.
    pub narrow: Buffer<u16>,
    pub wide: Buffer<u32>,
    pub values: Buffer<T>,
    /// The long rows, in order.
    pub long_rows: Buffer<LongRow>,
    pub long_columns: Buffer<u32>,
    pub long_values: Buffer<T>,
    /// For each chunk, its place in `long_rows`.
    pub chunk_owners: Buffer<u32>,
    /// See [`chunk_order`].
    pub chunk_order: Buffer<u32>,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct LongRow {
    pub start: u64,
    pub first_chunk: u64,
    pub row: u32,
    pub length: u32,
}

/// The order in which a product with many columns takes the chunks, or none if any will do.
/// Going through the longest rows side by side, from left to right, finds B's rows in L2.
pub fn chunk_order(long_rows: &[LongRow]) -> Vec<u32> {
    const STAGES: usize = 256;
    let counts = long_rows
        .iter()
        .map(|long| (long.length as usize).div_ceil(CHUNK));
    let stage = |chunk: usize, count: usize| {
        if count < 4 {
            STAGES
        } else {
            (2 * chunk + 1) * STAGES / (2 * count)
        }
    };
    let stages: Vec<_> = counts
        .flat_map(|count| (0..count).map(move |chunk| stage(chunk, count)))
        .collect();
    if stages.iter().all(|&stage| stage == STAGES) {
        return Vec::new();
    }
    let mut order: Vec<_> = (0..stages.len() as u32).collect();
    order.sort_by_key(|&chunk| stages[chunk as usize]);
    order
}

/// The twin of `Ell` in `ell.cuh`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Arrays {
    addresses: [u64; 9],
    rows: usize,
    chunks: usize,
}

impl<T: Scalar> Storage<T> {
    pub fn to(&self, device: &Device) -> Result<Self> {
        Ok(Self {
            lengths: self.lengths.to(device)?,
            slice_starts: self.slice_starts.to(device)?,
            slice_bases: self.slice_bases.to(device)?,
            narrow: self.narrow.to(device)?,
            wide: self.wide.to(device)?,
            values: self.values.to(device)?,
            long_rows: self.long_rows.to(device)?,
            long_columns: self.long_columns.to(device)?,
            long_values: self.long_values.to(device)?,
            chunk_owners: self.chunk_owners.to(device)?,
            chunk_order: self.chunk_order.to(device)?,
        })
    }

    pub fn bytes(&self) -> usize {
        let slices = self.lengths.bytes() + self.slice_starts.bytes() + self.slice_bases.bytes();
        let entries = self.narrow.bytes() + self.wide.bytes() + self.values.bytes();
        let long = self.long_rows.bytes() + self.long_columns.bytes() + self.long_values.bytes();
        slices + entries + long + self.chunk_owners.bytes() + self.chunk_order.bytes()
    }

    pub fn is_narrow(&self) -> bool {
        self.wide.len() == 0
    }

    pub fn arrays(&self) -> Arrays {
        let addresses = [
            self.lengths.address(),
            self.slice_starts.address(),
            self.slice_bases.address(),
            if self.is_narrow() {
                self.narrow.address()
            } else {
                self.wide.address()
            },
            self.values.address(),
            self.long_rows.address(),
            self.long_columns.address(),
            self.long_values.address(),
            self.chunk_owners.address(),
        ];
        Arrays {
            addresses,
            rows: self.lengths.len(),
            chunks: self.chunk_owners.len(),
        }
    }

    /// The threads of a kernel that walks the matrix: a warp for each chunk and each slice.
    pub fn threads(&self) -> usize {
        32 * (self.chunk_owners.len() + self.slice_bases.len())
    }
}

/// Specialises a source that includes `ell.cuh`.
pub fn program<T: Scalar>(source: &'static Source, is_narrow: bool) -> Program {
    source
        .program()
        .define("T", T::CUDA)
        .define("Offset", if is_narrow { "u16" } else { "u32" })
        .define("CHUNK", CHUNK)
}

/// Calls `visit(rows, entries)` for each step of a slice with these lengths: which of its rows
/// have an entry at that step, and where those lie, counted from the slice's start.
#[inline(always)]
pub fn for_each_step(lengths: &[u8], mut visit: impl FnMut(&[u8], Range<usize>)) {
    let mut rows: [u8; SLICE] = std::array::from_fn(|row| row as u8);
    let (mut count, mut step, mut start) = (lengths.len(), 0, 0);
    loop {
        let (mut kept, mut shortest) = (0, LONG);
        for index in 0..count {
            let row = rows[index % SLICE];
            let length = lengths[usize::from(row)];
            let goes_on = length > step && length != LONG;
            rows[kept % SLICE] = row;
            kept += usize::from(goes_on);
            shortest = shortest.min(if goes_on { length } else { LONG });
        }
        if kept == 0 {
            return;
        }
        for _ in step..shortest {
            visit(&rows[..kept], start..start + kept);
            start += kept;
        }
        (count, step) = (kept, shortest);
    }
}

/// A slice on the CPU, whose columns are `base + offsets[i]`.
pub struct Slice<'a, I, T> {
    pub lengths: &'a [u8],
    pub base: usize,
    pub offsets: &'a [I],
    pub values: &'a [T],
}

impl<T: Scalar> Storage<T> {
    /// `offsets` is whichever of `narrow` and `wide` is in use.
    #[inline(always)]
    pub fn slice<'a, I>(&'a self, index: usize, offsets: &'a [I]) -> Slice<'a, I, T> {
        let (starts, lengths) = (
            self.slice_starts.host(),
            &self.lengths.host()[index * SLICE..],
        );
        let entries = starts[index] as usize..starts[index + 1] as usize;
        Slice {
            lengths: &lengths[..lengths.len().min(SLICE)],
            base: self.slice_bases.host()[index] as usize,
            offsets: &offsets[entries.clone()],
            values: &self.values.host()[entries],
        }
    }

    /// The long rows among `rows`, each with its columns and values.
    pub fn long_rows_in(&self, rows: Range<usize>) -> impl Iterator<Item = (usize, &[u32], &[T])> {
        let all = self.long_rows.host();
        let [first, end] =
            [rows.start, rows.end].map(|row| all.partition_point(|long| (long.row as usize) < row));
        all[first..end].iter().map(|long| {
            let entries = long.start as usize..long.start as usize + long.length as usize;
            (
                long.row as usize,
                &self.long_columns.host()[entries.clone()],
                &self.long_values.host()[entries],
            )
        })
    }
}

impl<T: Scalar> Ell<T> {
    /// Calls `visit(row, col, value)` for the entries of `rows`, which start on a slice, of a
    /// matrix on the CPU. A row's entries come in order, but rows are interleaved.
    #[inline(always)]
    pub(super) fn for_each_entry(
        &self,
        rows: Range<usize>,
        mut visit: impl FnMut(usize, usize, T),
    ) {
        #[inline(always)]
        fn walk<I: Copy + Into<u32>, T: Copy>(
            slice: Slice<I, T>,
            top: usize,
            visit: &mut impl FnMut(usize, usize, T),
        ) {
            for_each_step(slice.lengths, |rows, entries| {
                let entries = slice.offsets[entries.clone()]
                    .iter()
                    .zip(&slice.values[entries]);
                for (&row, (&offset, &value)) in rows.iter().zip(entries) {
                    visit(
                        top + usize::from(row),
                        slice.base + offset.into() as usize,
                        value,
                    );
                }
            });
        }

        let storage = &self.storage;
        for index in rows.start / SLICE..rows.end.div_ceil(SLICE) {
            match storage.is_narrow() {
                true => walk(
                    storage.slice(index, storage.narrow.host()),
                    index * SLICE,
                    &mut visit,
                ),
                false => walk(
                    storage.slice(index, storage.wide.host()),
                    index * SLICE,
                    &mut visit,
                ),
            }
        }
        for (row, columns, values) in storage.long_rows_in(rows) {
            columns
                .iter()
                .zip(values)
                .for_each(|(&col, &value)| visit(row, col as usize, value));
        }
    }

    /// How many rows make one thread's task: whole slices, with a fair amount of work in them.
    pub(super) fn band_rows(&self, steps_per_entry: usize) -> usize {
        let steps_per_row =
            (self.nonzeros() / self.rows.max(1) + 1).saturating_mul(steps_per_entry.max(1));
        ((1 << 16) / steps_per_row / SLICE).max(1) * SLICE
    }
}

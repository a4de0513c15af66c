use bytemuck::{Pod, Zeroable};

use super::long_rows;
use crate::dense::strided::{STRIDED, Strided};
use crate::device::{Buffer, Program, Source, arguments, source};
use crate::sparse::device_rows::{DEVICE_ROWS, DeviceRows, RowArrays};
use crate::sparse::storage::{Arrays, ELL, SLICE, Storage, longest_in_slice, program};
use crate::{Blocks, Device, Error, Result, Scalar, Threads, View};

static SCAN: Source = source!("scan.cu", STRIDED, ELL);
static FROM_DENSE: Source = source!("from_dense.cu", STRIDED, ELL, DEVICE_ROWS);
static SLICES: Source = source!("slices.cu", STRIDED, ELL);

arguments! {
    TotalBlocksArguments for "total_blocks" { counts: u64, len: usize, totals: u64 }
    ScanBlocksArguments for "scan_blocks" { counts: u64, len: usize, totals: u64, sums: u64 }
    MarkNonzerosArguments for "mark_nonzeros" {
        dense: Strided,
        rows: usize,
        cols: usize,
        masks: u64,
        counts: u64,
    }
    GatherNonzerosArguments for "gather_nonzeros" {
        dense: Strided,
        rows: usize,
        cols: usize,
        masks: u64,
        starts: u64,
        out: RowArrays,
    }
    MeasureSlicesArguments for "measure_slices" {
        from: UnarrangedArrays,
        rows: usize,
        longest: u32,
        counts: u64,
        bases: u64,
        summary: u64,
    }
    CollectTotalsArguments for "collect_totals" { sums: u64, slices: usize, summary: u64 }
    FillSlicesArguments for "fill_slices" {
        from: UnarrangedArrays,
        longest: u32,
        longest_short: u32,
        sums: u64,
        ell: Arrays,
    }
}

/// Counts in one block of `scan.cu`.
const SCAN_BLOCK: usize = 2048;
/// Columns in one warp's piece of a row in `from_dense.cu`.
const SEGMENT: usize = 1024;
/// `slices.cu` counts for each slice: its entries, its long rows, their entries, their chunks.
const TALLIES: usize = 4;

/// Compressed rows on the device, with no duplicate and no zero.
pub enum Unarranged<T> {
    Sorted(DeviceRows<T>),
    /// Each row is in any order.
    Scattered {
        /// For each row and one more, its first entry.
        offsets: Buffer<u64>,
        /// Each `Entry` of `ell.cuh` takes two of these: its column's bits, and its value.
        entries: Buffer<T>,
    },
}

/// The twin of `Unarranged` in `ell.cuh`.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct UnarrangedArrays {
    rows: RowArrays,
    entries: u64,
}

impl<T: Scalar> Unarranged<T> {
    /// Rows of these lengths, whose sum may be known. `place(cursors, entries)` fills them, taking
    /// each entry's place from its row's cursor.
    pub fn scatter(
        lengths: &Buffer<u32>,
        len: Option<usize>,
        place: impl FnOnce(u64, u64) -> Result<()>,
    ) -> Result<Self> {
        let (device, rows) = (lengths.device(), lengths.len());
        // Each row's cursor starts one place on, so that where it ends is the next row's offset.
        let offsets = Buffer::<u64>::zeroed(device, rows + 2)?;
        scan(lengths, 1, offsets.address_of(1))?;
        let len = match len {
            Some(len) => len,
            None => offsets.read(rows + 1..rows + 2)?[0] as usize,
        };
        let entries = Buffer::new(device, 2 * len)?;
        place(offsets.address_of(1), entries.address())?;
        Ok(Self::Scattered { offsets, entries })
    }

    /// Its device, its arrays and its number of entries.
    fn parts(&self) -> (Device, UnarrangedArrays, usize) {
        let mut arrays = UnarrangedArrays::default();
        match self {
            Self::Sorted(rows) => {
                arrays.rows = rows.arrays();
                (rows.device().clone(), arrays, rows.len())
            }
            Self::Scattered { offsets, entries } => {
                (arrays.rows.offsets, arrays.entries) = (offsets.address(), entries.address());
                (offsets.device().clone(), arrays, entries.len() / 2)
            }
        }
    }
}

fn scan_program() -> Program {
    program::<i32>(&SCAN, false)
        .define("SCAN_BLOCK", SCAN_BLOCK)
        .taking::<TotalBlocksArguments>()
        .taking::<ScanBlocksArguments>()
}

/// For each of `sequences` runs of counts, writes at `sums` the sum of the counts before each
/// one, and last the sum of all: one number more than the run has.
pub fn scan(counts: &Buffer<u32>, sequences: usize, sums: u64) -> Result<()> {
    let (device, len) = (counts.device(), counts.len() / sequences);
    let blocks = (len + 1).div_ceil(SCAN_BLOCK);
    let totals = Buffer::<u64>::new(device, sequences * blocks)?;
    let (program, grid) = (scan_program(), Blocks::new(blocks, sequences, 1));
    let (counts, totals) = (counts.address(), totals.address());
    if blocks > 1 {
        program.launch_grid(grid, Threads::new(256, 1, 1)).run(
            device,
            &TotalBlocksArguments {
                counts,
                len,
                totals,
            },
        )?;
    }
    program.launch_grid(grid, Threads::new(256, 1, 1)).run(
        device,
        &ScanBlocksArguments {
            counts,
            len,
            totals,
            sums,
        },
    )
}

fn from_dense_program<T: Scalar>() -> Program {
    program::<T>(&FROM_DENSE, false)
        .taking::<MarkNonzerosArguments>()
        .taking::<GatherNonzerosArguments>()
}

pub fn from_dense<T: Scalar>(dense: View<T>) -> Result<Storage<T>> {
    let (device, (rows, cols)) = (dense.device(), dense.shape());
    let segments = rows * cols.div_ceil(SEGMENT);
    let masks = Buffer::<u32>::new(device, rows * cols.div_ceil(32))?;
    let (counts, starts) = (
        Buffer::<u32>::new(device, segments)?,
        Buffer::<u64>::new(device, segments + 1)?,
    );
    let program = from_dense_program::<T>();
    program.launch_for_each(32 * segments).run(
        device,
        &MarkNonzerosArguments {
            dense: dense.strided(),
            rows,
            cols,
            masks: masks.address(),
            counts: counts.address(),
        },
    )?;
    scan(&counts, 1, starts.address())?;
    let nonzeros = starts.read(segments..segments + 1)?[0] as usize;
    let packed = DeviceRows::unwritten(cols, Buffer::zeroed(device, rows + 1)?, nonzeros)?;
    program.launch_for_each(32 * segments).run(
        device,
        &GatherNonzerosArguments {
            dense: dense.strided(),
            rows,
            cols,
            masks: masks.address(),
            starts: starts.address(),
            out: packed.arrays(),
        },
    )?;
    packed.into_slices()
}

fn slices_program<T: Scalar>(is_narrow: bool, is_sorted: bool) -> Program {
    program::<T>(&SLICES, is_narrow)
        .define("IS_SORTED", is_sorted)
        .taking::<MeasureSlicesArguments>()
        .taking::<CollectTotalsArguments>()
        .taking::<FillSlicesArguments>()
}

pub fn arrange<T: Scalar>(
    (rows, cols): (usize, usize),
    given: Unarranged<T>,
) -> Result<Storage<T>> {
    let ((device, from, len), slices) = (given.parts(), rows.div_ceil(SLICE));
    let (device, is_sorted) = (&device, matches!(given, Unarranged::Sorted(_)));
    let longest = longest_in_slice(rows, len) as u32;
    let (counts, sums) = (
        Buffer::<u32>::new(device, TALLIES * slices)?,
        Buffer::<u64>::new(device, TALLIES * (slices + 1))?,
    );
    let (slice_bases, summary) = (
        Buffer::new(device, slices)?,
        Buffer::<u64>::zeroed(device, TALLIES + 4)?,
    );
    slices_program::<T>(false, is_sorted)
        .launch_for_each((32 * slices).min(1024 * device.properties()?.card.multiprocessors))
        .run(
            device,
            &MeasureSlicesArguments {
                from,
                rows,
                longest,
                counts: counts.address(),
                bases: slice_bases.address(),
                summary: summary.address(),
            },
        )?;
    scan(&counts, TALLIES, sums.address())?;
    slices_program::<T>(false, is_sorted)
        .launch(1, TALLIES)
        .run(
            device,
            &CollectTotalsArguments {
                sums: sums.address(),
                slices,
                summary: summary.address(),
            },
        )?;
    let summary = summary.to_vec()?;
    let [
        in_slices,
        long_rows,
        in_long_rows,
        chunks,
        widest_span,
        longest_short,
        longest_long,
        split_rows,
    ] = std::array::from_fn(|index| summary[index] as usize);
    // A slice's tallies have 32 bits.
    if in_slices + in_long_rows != len {
        return Err(Error::Invalid(format!(
            "on {device}, {SLICE} adjacent rows must have fewer than 2³² entries; use the cpu device"
        )));
    }

    let is_narrow = widest_span <= u16::MAX.into();
    let mut storage = Storage {
        rows,
        cols,
        lengths: Buffer::new(device, rows)?,
        slice_starts: Buffer::zeroed(device, slices + 1)?,
        slice_bases,
        narrow: Buffer::new(device, if is_narrow { in_slices } else { 0 })?,
        wide: Buffer::new(device, if is_narrow { 0 } else { in_slices })?,
        values: Buffer::new(device, in_slices)?,
        long_rows: Buffer::new(device, long_rows)?,
        narrow_long_columns: Buffer::new(device, 0)?,
        long_columns: Buffer::new(device, in_long_rows)?,
        long_values: Buffer::new(device, in_long_rows)?,
        chunk_owners: Buffer::new(device, chunks)?,
        chunk_order: Buffer::new(device, if split_rows > 0 { chunks } else { 0 })?,
        split_rows: Buffer::new(device, split_rows)?,
    };
    // Sorting takes a column and a place in the order for each entry of a block's two slices.
    let sorting_bytes = if is_sorted { 0 } else { 64 * longest_short * 5 };
    slices_program::<T>(is_narrow, is_sorted)
        .launch(slices.div_ceil(2), 64)
        .shared(sorting_bytes)
        .run(
            device,
            &FillSlicesArguments {
                from,
                longest,
                longest_short: longest_short as u32,
                sums: sums.address(),
                ell: storage.arrays(),
            },
        )?;
    long_rows::copy(from, &storage)?;
    drop(given);
    if !is_sorted {
        long_rows::sort(&mut storage, longest_long)?;
    }
    long_rows::order_chunks(&storage)?;
    long_rows::narrow(&mut storage)?;
    Ok(storage)
}

#[test]
#[ignore = "needs NVRTC"]
fn every_variant_compiles() {
    use crate::device::compiler::testing::{PORTABLE, assert_compiles};
    fn programs<T: Scalar>() -> Vec<Program> {
        let slices = (0..4).map(|flags| slices_program::<T>(flags & 1 != 0, flags & 2 != 0));
        slices
            .chain([from_dense_program::<T>(), long_rows::program::<T>()])
            .collect()
    }
    let all = [
        vec![scan_program()],
        programs::<f32>(),
        programs::<f64>(),
        programs::<i32>(),
        programs::<i64>(),
    ];
    assert_compiles(all.into_iter().flatten(), PORTABLE);
}

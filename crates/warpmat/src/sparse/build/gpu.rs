use crate::dense::strided::STRIDED;
use crate::device::host::memory;
use crate::device::{Buffer, Program, Source, source};
use crate::sparse::storage::{ELL, SLICE, Storage, chunk_order, longest_in_slice, program};
use crate::sparse::{Csr, Ell};
use crate::{Blocks, Device, Result, Scalar, Threads, View};

static SCAN: Source = source!("scan.cu", STRIDED, ELL);
static FROM_DENSE: Source = source!("from_dense.cu", STRIDED, ELL);
static SLICES: Source = source!("slices.cu", STRIDED, ELL);
static LONG_ROWS: Source = source!("long_rows.cu", STRIDED, ELL);

/// Counts in one block of `scan.cu`.
const SCAN_BLOCK: usize = 2048;
/// Columns in one warp's piece of a row in `from_dense.cu`.
const SEGMENT: usize = 1024;
/// `slices.cu` counts for each slice: its entries, its long rows, their entries, their chunks.
const TALLIES: usize = 4;

/// Compressed rows on the device, with no duplicate and no zero.
pub struct Compressed<T> {
    /// For each row and one more, its first entry.
    pub offsets: Buffer<u64>,
    /// Each `Entry` of `ell.cuh` takes two of these: its column's bits, and its value.
    pub entries: Buffer<T>,
    pub is_sorted: bool,
}

fn scan_program() -> Program {
    program::<i32>(&SCAN, false).define("SCAN_BLOCK", SCAN_BLOCK)
}

/// For each of `sequences` runs of counts, writes at `sums` the sum of the counts before each
/// one, and last the sum of all: one number more than the run has.
pub fn scan(counts: &Buffer<u32>, sequences: usize, sums: u64) -> Result<()> {
    let (device, len) = (counts.device(), counts.len() / sequences);
    let blocks = (len + 1).div_ceil(SCAN_BLOCK);
    let totals = Buffer::<u64>::new(device, sequences * blocks)?;
    let program = scan_program();
    ["total_blocks", "scan_blocks"]
        .into_iter()
        .skip(usize::from(blocks == 1))
        .try_for_each(|entry| {
            program
                .kernel_on_grid(
                    entry,
                    Blocks::new(blocks, sequences, 1),
                    Threads::new(256, 1, 1),
                )
                .run(device, &[&counts.address(), &len, &totals.address(), &sums])
        })
}

pub fn from_dense<T: Scalar>(dense: View<T>) -> Result<Ell<T>> {
    let (device, (rows, cols)) = (dense.device(), dense.shape());
    let segments = rows * cols.div_ceil(SEGMENT);
    let masks = Buffer::<u32>::new(device, rows * cols.div_ceil(32))?;
    let (counts, starts) = (
        Buffer::<u32>::new(device, segments)?,
        Buffer::<u64>::new(device, segments + 1)?,
    );
    let program = program::<T>(&FROM_DENSE, false);
    program
        .kernel_for_each("mark_nonzeros", 32 * segments)
        .run(
            device,
            &[
                &dense.strided(),
                &rows,
                &cols,
                &masks.address(),
                &counts.address(),
            ],
        )?;
    scan(&counts, 1, starts.address())?;
    let nonzeros = starts.read(segments..segments + 1)?[0] as usize;
    let (offsets, entries) = (
        Buffer::zeroed(device, rows + 1)?,
        Buffer::new(device, 2 * nonzeros)?,
    );
    program
        .kernel_for_each("gather_nonzeros", 32 * segments)
        .run(
            device,
            &[
                &dense.strided(),
                &rows,
                &cols,
                &masks.address(),
                &starts.address(),
                &offsets.address(),
                &entries.address(),
            ],
        )?;
    arrange(
        (rows, cols),
        &Compressed {
            offsets,
            entries,
            is_sorted: true,
        },
    )
}

pub fn from_csr<T: Scalar>(device: &Device, cols: usize, csr: &Csr<T>) -> Result<Ell<T>> {
    let mut entries = memory::zeroed::<T>(2 * csr.values.len())?;
    for (entry, (col, &value)) in entries
        .chunks_exact_mut(2)
        .zip(csr.columns.iter().zip(&csr.values))
    {
        bytemuck::bytes_of_mut(&mut entry[0])[..4].copy_from_slice(&col.to_le_bytes());
        entry[1] = value;
    }
    let offsets = Buffer::from_slice(device, bytemuck::cast_slice(&csr.offsets))?;
    let entries = Buffer::from_slice(device, &entries)?;
    arrange(
        (csr.rows(), cols),
        &Compressed {
            offsets,
            entries,
            is_sorted: true,
        },
    )
}

fn slices_program<T: Scalar>(is_narrow: bool, is_sorted: bool) -> Program {
    program::<T>(&SLICES, is_narrow).define("IS_SORTED", is_sorted)
}

pub fn arrange<T: Scalar>((rows, cols): (usize, usize), from: &Compressed<T>) -> Result<Ell<T>> {
    let (device, slices) = (from.offsets.device(), rows.div_ceil(SLICE));
    let (offsets, entries) = (from.offsets.address(), from.entries.address());
    let longest = longest_in_slice(rows, from.entries.len() / 2) as u32;
    let (counts, sums) = (
        Buffer::<u32>::new(device, TALLIES * slices)?,
        Buffer::<u64>::new(device, TALLIES * (slices + 1))?,
    );
    let (slice_bases, summary) = (
        Buffer::new(device, slices)?,
        Buffer::<u64>::zeroed(device, TALLIES + 3)?,
    );
    slices_program::<T>(false, from.is_sorted)
        .kernel_for_each(
            "measure_slices",
            (32 * slices).min(1024 * device.properties()?.multiprocessors),
        )
        .run(
            device,
            &[
                &offsets,
                &entries,
                &rows,
                &longest,
                &counts.address(),
                &slice_bases.address(),
                &summary.address(),
            ],
        )?;
    scan(&counts, TALLIES, sums.address())?;
    slices_program::<T>(false, from.is_sorted)
        .kernel("collect_totals", 1, TALLIES)
        .run(device, &[&sums.address(), &slices, &summary.address()])?;
    let summary = summary.to_vec()?;
    let [
        in_slices,
        long_rows,
        in_long_rows,
        chunks,
        widest_span,
        longest_short,
        longest_long,
    ] = std::array::from_fn(|index| summary[index] as usize);

    let is_narrow = widest_span <= u16::MAX.into();
    let mut storage = Storage {
        lengths: Buffer::new(device, rows)?,
        slice_starts: Buffer::zeroed(device, slices + 1)?,
        slice_bases,
        narrow: Buffer::new(device, if is_narrow { in_slices } else { 0 })?,
        wide: Buffer::new(device, if is_narrow { 0 } else { in_slices })?,
        values: Buffer::new(device, in_slices)?,
        long_rows: Buffer::new(device, long_rows)?,
        long_columns: Buffer::new(device, in_long_rows)?,
        long_values: Buffer::new(device, in_long_rows)?,
        chunk_owners: Buffer::new(device, chunks)?,
        chunk_order: Buffer::new(device, 0)?,
    };
    // Sorting takes a column and a place in the order for each entry of a block's two slices.
    let sorting_bytes = if from.is_sorted {
        0
    } else {
        64 * longest_short * 5
    };
    slices_program::<T>(is_narrow, from.is_sorted)
        .kernel("fill_slices", slices.div_ceil(2), 64)
        .shared(sorting_bytes)
        .run(
            device,
            &[
                &offsets,
                &entries,
                &longest,
                &(longest_short as u32),
                &sums.address(),
                &storage.arrays(),
            ],
        )?;
    if chunks > 0 {
        fill_long_rows(&mut storage, from, longest_long)?;
    }
    if chunks > long_rows {
        storage.chunk_order =
            Buffer::from_slice(device, &chunk_order(&storage.long_rows.to_vec()?))?;
    }
    Ok(Ell {
        rows,
        cols,
        storage,
    })
}

fn fill_long_rows<T: Scalar>(
    storage: &mut Storage<T>,
    from: &Compressed<T>,
    longest: usize,
) -> Result<()> {
    let (device, threads) = (from.offsets.device(), 32 * storage.chunk_owners.len());
    let program = program::<T>(&LONG_ROWS, false);
    program.kernel_for_each("copy_long_rows", threads).run(
        device,
        &[
            &from.offsets.address(),
            &from.entries.address(),
            &storage.arrays(),
        ],
    )?;
    if from.is_sorted {
        return Ok(());
    }
    let len = storage.long_values.len();
    let (mut columns, mut values) = (Buffer::new(device, len)?, Buffer::new(device, len)?);
    for run in (0..longest.next_power_of_two().ilog2()).map(|pass| 1u32 << pass) {
        program.kernel_for_each("merge_runs", threads).run(
            device,
            &[
                &storage.arrays(),
                &run,
                &columns.address(),
                &values.address(),
            ],
        )?;
        std::mem::swap(&mut columns, &mut storage.long_columns);
        std::mem::swap(&mut values, &mut storage.long_values);
    }
    Ok(())
}

#[test]
#[ignore = "needs NVRTC"]
fn every_variant_compiles() {
    use crate::device::compiler::testing::{PORTABLE, assert_compiles};
    fn programs<T: Scalar>() -> Vec<Program> {
        let slices = (0..4).map(|flags| slices_program::<T>(flags & 1 != 0, flags & 2 != 0));
        slices
            .chain([&FROM_DENSE, &LONG_ROWS].map(|source| program::<T>(source, false)))
            .collect()
    }
    let all = [
        vec![scan_program()],
        programs::<f32>(),
        programs::<f64>(),
        programs::<i32>(),
    ];
    assert_compiles(all.into_iter().flatten(), PORTABLE);
}

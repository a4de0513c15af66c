//! The two passes of one product: the first counts each row's entries, and the second sums them.

use bytemuck::{Pod, Zeroable};

use crate::dense::strided::STRIDED;
use crate::device::{Buffer, Program, Source, arguments, source};
use crate::sparse::build::gpu::scan;
use crate::sparse::device_rows::{DEVICE_ROWS, DeviceRows, RowArrays, reported_entry};
use crate::sparse::storage::{self, ELL};
use crate::{Device, Result, Scalar};

static TERMS: Source = source!("terms.cuh");
static HASHED: Source = source!("hashed_rows.cu", STRIDED, ELL, DEVICE_ROWS, TERMS);
static WINDOWED: Source = source!("windowed_rows.cu", STRIDED, ELL, DEVICE_ROWS, TERMS);

arguments! {
    CountHashedArguments for "count_hashed" {
        operands: Operands,
        rows: usize,
        most_parts: u32,
        counts: u64,
        census: u64,
    }
    ListRowsArguments for "list_rows" {
        rows: usize,
        counts: u64,
        cursors: u64,
        listed: u64,
        tasks: u64,
        is_short: u64,
    }
    SumHashedArguments for "sum_hashed" {
        operands: Operands,
        rows: usize,
        listed: u64,
        is_short: u64,
        slots: u32,
        out: RowArrays,
        has_zeros: u64,
    }
    FindOverflowArguments for "find_overflow" {
        band: RowArrays,
        rows: usize,
        len: usize,
        top: usize,
        is_upper: u32,
        record: u64,
    }
    CountWindowedArguments for "count_windowed" {
        operands: Operands,
        tasks: u64,
        cols: u32,
        width: u32,
        task_counts: u64,
        counts: u64,
    }
    SumWindowedArguments for "sum_windowed" {
        operands: Operands,
        tasks: u64,
        cols: u32,
        width: u32,
        task_counts: u64,
        out: RowArrays,
        has_zeros: u64,
    }
}

/// Rows of up to this many entries have small tables, so that many warps fit on a multiprocessor.
const MOST_SHORT: usize = 128;
const MOST_HASHED: usize = 768;
const MOST_SLOTS: usize = 1024;
/// The warps in a block of `count_hashed`, and of `sum_hashed` on short rows.
const WARPS: usize = 4;
/// The threads of a task, and the most tasks that a row is cut into.
const TASK_THREADS: usize = 512;
/// A row may be cut into this many tasks even if one window would hold it.
const PARTS_OF_A_WINDOW: usize = 32;
const WIDEST_WINDOW: usize = 1 << 18;

/// What kernels sum in.
pub trait Sum: Pod {
    const NAME_IN_CUDA: &str;
}

impl<T: Scalar> Sum for T {
    const NAME_IN_CUDA: &str = T::CUDA;
}

/// The twin of `Exact` in `terms.cuh`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Exact(pub [u8; 32]);

impl Sum for Exact {
    const NAME_IN_CUDA: &str = "Exact";
}

/// The twin of `Operands` in `terms.cuh`. An addend without columns is none.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Operands {
    pub left: RowArrays,
    pub right: RowArrays,
    pub addend: RowArrays,
}

/// The kernels for one choice of types.
pub struct Kernels {
    hashed: Program,
    windowed: Program,
}

impl Kernels {
    /// The left factor holds `Left`, the other operands `T`, and the result `S`.
    pub fn new<T: Scalar, Left: Sum, S: Sum>() -> Self {
        let program = |source| {
            storage::program::<T>(source, false)
                .define("Signed", T::CUDA_VALUE)
                .define("Left", Left::NAME_IN_CUDA)
                .define("Sum", S::NAME_IN_CUDA)
        };
        Self {
            hashed: program(&HASHED)
                .define("MOST_SHORT", MOST_SHORT)
                .define("MOST_HASHED", MOST_HASHED)
                .taking::<CountHashedArguments>()
                .taking::<ListRowsArguments>()
                .taking::<SumHashedArguments>()
                .taking::<FindOverflowArguments>(),
            windowed: program(&WINDOWED)
                .define("THREADS", TASK_THREADS)
                .taking::<CountWindowedArguments>()
                .taking::<SumWindowedArguments>(),
        }
    }

    /// The first entry that overflows, in a band that starts at row `top`.
    pub fn find_overflow(
        &self,
        band: &DeviceRows<Exact>,
        top: usize,
        is_upper: bool,
    ) -> Result<Option<usize>> {
        let record = Buffer::<u64>::zeroed(band.device(), 1)?;
        let arguments = FindOverflowArguments {
            band: band.arrays(),
            rows: band.rows(),
            len: band.len(),
            top,
            is_upper: is_upper.into(),
            record: record.address(),
        };
        self.hashed
            .launch_for_each(band.len())
            .run(band.device(), &arguments)?;
        Ok(reported_entry(record.to_vec()?[0]))
    }

    /// `admit` sees a number of entries that the result is sure to reach, before large rows are
    /// counted, and may refuse it.
    pub fn count(
        &self,
        device: &Device,
        (rows, cols): (usize, usize),
        operands: Operands,
        admit: impl Fn(usize) -> Result<()>,
    ) -> Result<Counted<'_>> {
        let width = window_width(device, cols)?;
        let most_parts = cols.div_ceil(width).clamp(PARTS_OF_A_WINDOW, TASK_THREADS);
        let counts = Buffer::<u32>::new(device, rows)?;
        // `Census`, and then the cursors of `list_rows`.
        let census = Buffer::<u64>::zeroed(device, 6)?;
        self.hashed.launch(rows.div_ceil(WARPS), 32 * WARPS).run(
            device,
            &CountHashedArguments {
                operands,
                rows,
                most_parts: most_parts as u32,
                counts: counts.address(),
                census: census.address(),
            },
        )?;
        // This scan stands unless there are tasks, and runs while the host would only wait.
        let offsets = Buffer::new(device, rows + 1)?;
        scan(&counts, 1, offsets.address())?;
        let found = census.to_vec()?;
        let [listed, longest_listed, tasks, least_entries] =
            std::array::from_fn(|index| found[index] as usize);
        admit(least_entries)?;

        let mut counted = Counted {
            kernels: self,
            operands,
            cols,
            len: 0,
            offsets,
            is_short: Buffer::new(device, if listed + tasks > 0 { rows } else { 0 })?,
            listed: Buffer::new(device, listed)?,
            longest_listed,
            tasks: Buffer::new(device, tasks)?,
            task_counts: Buffer::new(device, tasks)?,
        };
        self.hashed.launch_for_each(counted.is_short.len()).run(
            device,
            &ListRowsArguments {
                rows,
                counts: counts.address(),
                cursors: census.address_of(4),
                listed: counted.listed.address(),
                tasks: counted.tasks.address(),
                is_short: counted.is_short.address(),
            },
        )?;
        let over_tasks = self.windowed.launch(tasks, TASK_THREADS);
        over_tasks.shared(width / 8).run(
            device,
            &CountWindowedArguments {
                operands,
                tasks: counted.tasks.address(),
                cols: cols as u32,
                width: width as u32,
                task_counts: counted.task_counts.address(),
                counts: counts.address(),
            },
        )?;
        if tasks > 0 {
            scan(&counts, 1, counted.offsets.address())?;
        }
        counted.len = counted.offsets.read(rows..rows + 1)?[0] as usize;
        Ok(counted)
    }
}

/// The columns in a window, whose bits take at most a quarter of shared memory.
fn window_width(device: &Device, cols: usize) -> Result<usize> {
    let most = WIDEST_WINDOW.min(2 * device.properties()?.shared_memory);
    Ok(cols.clamp(1, most).next_multiple_of(64))
}

/// A product whose entries have been counted, as if none cancelled.
pub struct Counted<'a> {
    kernels: &'a Kernels,
    operands: Operands,
    cols: usize,
    pub len: usize,
    pub offsets: Buffer<u64>,
    /// For each row; or empty, if all are short.
    is_short: Buffer<u8>,
    /// The other rows that a warp can take.
    listed: Buffer<u32>,
    longest_listed: usize,
    tasks: Buffer<u64>,
    task_counts: Buffer<u32>,
}

impl Counted<'_> {
    /// `S` is the kernels' own. It takes a wait to learn whether any sum is zero, which a band that is
    /// only passed on does without.
    pub fn sum<S: Sum>(self, is_passed_on: bool) -> Result<DeviceRows<S>> {
        let (operands, Kernels { hashed, windowed }) = (self.operands, self.kernels);
        let mut result = DeviceRows::unwritten(self.cols, self.offsets, self.len)?;
        let (device, out) = (result.device(), result.arrays());
        let has_zeros = Buffer::<u32>::zeroed(device, 1)?;
        let width = window_width(device, self.cols)?;
        let over_tasks = windowed.launch(self.tasks.len(), TASK_THREADS);
        over_tasks.shared(width / 8 + width / 16).run(
            device,
            &SumWindowedArguments {
                operands,
                tasks: self.tasks.address(),
                cols: self.cols as u32,
                width: width as u32,
                task_counts: self.task_counts.address(),
                out,
                has_zeros: has_zeros.address(),
            },
        )?;
        let sum_hashed = |rows: usize, longest: usize, warps: usize, listed, is_short| {
            let slots = (2 * longest).next_power_of_two().min(MOST_SLOTS);
            let arguments = SumHashedArguments {
                operands,
                rows,
                listed,
                is_short,
                slots: slots as u32,
                out,
                has_zeros: has_zeros.address(),
            };
            hashed
                .launch(rows.div_ceil(warps), 32 * warps)
                .shared(warps * slots * (size_of::<u32>() + size_of::<S>()))
                .run(device, &arguments)
        };
        let listed = &self.listed;
        sum_hashed(listed.len(), self.longest_listed, 1, listed.address(), 0)?;
        sum_hashed(result.rows(), MOST_SHORT, WARPS, 0, self.is_short.address())?;
        result.has_zeros = is_passed_on || has_zeros.to_vec()?[0] != 0;
        Ok(result)
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn every_variant_compiles() {
    use crate::device::compiler::testing::{PORTABLE, assert_compiles};
    let kernels = [
        Kernels::new::<i32, i32, Exact>(),
        Kernels::new::<f32, f32, f32>(),
        Kernels::new::<f64, f64, f64>(),
        Kernels::new::<i64, i64, i64>(),
    ];
    let programs = kernels.map(|own| [own.windowed, own.hashed]);
    assert_compiles(programs.into_iter().flatten(), PORTABLE);
}

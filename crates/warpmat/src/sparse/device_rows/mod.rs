//! Compressed rows on a GPU or the simulator: what kernels work on where slices will not do.

use bytemuck::{Pod, Zeroable};

use super::build::gpu::{Unarranged, arrange, scan};
use super::compressed::Compressed;
use super::storage::{self, Arrays, ELL, Storage};
use crate::dense::strided::STRIDED;
use crate::device::{Buffer, Program, Source, arguments, source};
use crate::{Device, Result, Scalar};

pub static DEVICE_ROWS: Source = source!("device_rows.cuh");
static KERNELS: Source = source!("device_rows.cu", STRIDED, ELL, DEVICE_ROWS);

arguments! {
    ListLengthsArguments for "list_lengths" { ell: Arrays, long_rows: usize, lengths: u64 }
    UnpackRowsArguments for "unpack_rows" { ell: Arrays, out: RowArrays }
    MarkKeptArguments for "mark_kept" { values: u64, len: usize, masks: u64, counts: u64 }
    MoveKeptArguments for "move_kept" {
        masks: u64,
        starts: u64,
        len: usize,
        from: u64,
        to: u64,
        words: usize,
    }
    RenumberKeptArguments for "renumber_kept" { masks: u64, starts: u64, rows: usize, offsets: u64 }
    AppendRowsArguments for "append_rows" {
        band: RowArrays,
        rows: usize,
        len: usize,
        top: usize,
        first: usize,
        out: RowArrays,
    }
}

/// Each row is sorted by column, and holds no duplicate.
pub struct DeviceRows<T> {
    pub cols: usize,
    /// For each row and one more, its first entry.
    pub offsets: Buffer<u64>,
    pub columns: Buffer<u32>,
    pub values: Buffer<T>,
    pub has_zeros: bool,
}

/// The twin of `DeviceRows` in `device_rows.cuh`. The default is an identity matrix.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct RowArrays {
    pub offsets: u64,
    pub columns: u64,
    pub values: u64,
}

impl RowArrays {
    /// The rows from `top` on, of a matrix that has offsets.
    pub fn below(self, top: usize) -> Self {
        Self {
            offsets: self.offsets + (top * size_of::<u64>()) as u64,
            ..self
        }
    }
}

/// The entry that `report_entry` left in `record`.
pub fn reported_entry(record: u64) -> Option<usize> {
    (record != 0).then_some(!record as usize)
}

fn program<T: Scalar, Wider: Scalar>(is_narrow: bool) -> Program {
    storage::program::<T>(&KERNELS, is_narrow)
        .define("Signed", T::CUDA_VALUE)
        .define("Wider", Wider::CUDA)
        .taking::<ListLengthsArguments>()
        .taking::<UnpackRowsArguments>()
        .taking::<MarkKeptArguments>()
        .taking::<MoveKeptArguments>()
        .taking::<RenumberKeptArguments>()
        .taking::<AppendRowsArguments>()
}

impl<T: Pod> DeviceRows<T> {
    /// Room for `len` entries.
    pub fn unwritten(cols: usize, offsets: Buffer<u64>, len: usize) -> Result<Self> {
        Ok(Self {
            cols,
            columns: Buffer::new(offsets.device(), len)?,
            values: Buffer::new(offsets.device(), len)?,
            offsets,
            has_zeros: false,
        })
    }

    pub fn device(&self) -> &Device {
        self.offsets.device()
    }

    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.columns.len()
    }

    pub fn bytes(&self) -> usize {
        self.offsets.bytes() + self.columns.bytes() + self.values.bytes()
    }

    pub fn arrays(&self) -> RowArrays {
        RowArrays {
            offsets: self.offsets.address(),
            columns: self.columns.address(),
            values: self.values.address(),
        }
    }

    /// Its offsets and its columns.
    pub fn into_pattern(self) -> (Buffer<u64>, Buffer<u32>) {
        (self.offsets, self.columns)
    }

    /// One entry's row, column and value, for a message.
    pub fn entry(&self, at: usize) -> Result<(usize, usize, T)> {
        let offsets = self.offsets.to_vec()?;
        Ok((
            offsets.partition_point(|&start| start <= at as u64) - 1,
            self.columns.read(at..at + 1)?[0] as usize,
            self.values.read(at..at + 1)?[0],
        ))
    }
}

impl<T: Scalar> DeviceRows<T> {
    pub fn upload(device: &Device, matrix: &Compressed<T>) -> Result<Self> {
        Ok(Self {
            cols: matrix.cols,
            offsets: Buffer::from_slice(device, bytemuck::cast_slice(&matrix.offsets.to_vec()?))?,
            columns: Buffer::from_slice(device, &matrix.columns)?,
            values: Buffer::from_slice(device, &matrix.values)?,
            has_zeros: false,
        })
    }

    /// The rows of `bands`, one below another.
    pub fn stacked(device: &Device, cols: usize, mut bands: Vec<Self>) -> Result<Self> {
        if bands.len() == 1 {
            return Ok(bands.remove(0));
        }
        let offsets = Buffer::zeroed(device, bands.iter().map(Self::rows).sum::<usize>() + 1)?;
        let mut all = Self::unwritten(cols, offsets, bands.iter().map(Self::len).sum())?;
        let (program, mut top, mut first) = (program::<T, T>(true), 0, 0);
        for band in bands {
            let (rows, len) = (band.rows(), band.len());
            let arguments = AppendRowsArguments {
                band: band.arrays(),
                rows,
                len,
                top,
                first,
                out: all.arrays(),
            };
            program
                .launch_for_each(rows.max(len))
                .run(device, &arguments)?;
            (top, first) = (top + rows, first + len);
            all.has_zeros |= band.has_zeros;
        }
        Ok(all)
    }

    pub fn without_zeros(self) -> Result<Self> {
        if !self.has_zeros {
            return Ok(self);
        }
        let (device, rows, len) = (&self.device().clone(), self.rows(), self.len());
        let (program, words) = (program::<T, T>(true), len / 32 + 1);
        let (masks, counts, starts) = (
            Buffer::<u32>::new(device, words)?,
            Buffer::<u32>::new(device, words)?,
            Buffer::<u64>::new(device, words + 1)?,
        );
        let arguments = MarkKeptArguments {
            values: self.values.address(),
            len,
            masks: masks.address(),
            counts: counts.address(),
        };
        program.launch_for_each(len + 1).run(device, &arguments)?;
        scan(&counts, 1, starts.address())?;
        let kept = starts.read(words..words + 1)?[0] as usize;
        if kept == len {
            return Ok(Self {
                has_zeros: false,
                ..self
            });
        }
        let (masks, starts) = (masks.address(), starts.address());
        let arguments = RenumberKeptArguments {
            masks,
            starts,
            rows,
            offsets: self.offsets.address(),
        };
        program.launch_for_each(rows + 1).run(device, &arguments)?;
        let move_kept = |from, to, bytes: usize| {
            let arguments = MoveKeptArguments {
                masks,
                starts,
                len,
                from,
                to,
                words: bytes / 4,
            };
            program.launch_for_each(len).run(device, &arguments)
        };
        // One array at a time, so that the two are never both held twice.
        let columns = Buffer::new(device, kept)?;
        move_kept(self.columns.address(), columns.address(), size_of::<u32>())?;
        drop(self.columns);
        let values = Buffer::new(device, kept)?;
        move_kept(self.values.address(), values.address(), size_of::<T>())?;
        Ok(Self {
            cols: self.cols,
            offsets: self.offsets,
            columns,
            values,
            has_zeros: false,
        })
    }

    pub fn into_slices(self) -> Result<Storage<T>> {
        let rows = self.without_zeros()?;
        arrange((rows.rows(), rows.cols), Unarranged::Sorted(rows))
    }
}

impl<T: Scalar> Storage<T> {
    /// For each row and one more, how many entries come before it.
    pub fn offsets(&self) -> Result<Buffer<u64>> {
        let lengths = Buffer::<u32>::new(self.device(), self.rows)?;
        let arguments = ListLengthsArguments {
            ell: self.arrays(),
            long_rows: self.long_rows.len(),
            lengths: lengths.address(),
        };
        program::<T, T>(self.is_narrow())
            .launch_for_each(self.rows)
            .run(self.device(), &arguments)?;
        let offsets = Buffer::new(self.device(), self.rows + 1)?;
        scan(&lengths, 1, offsets.address())?;
        Ok(offsets)
    }

    /// For a kernel that calls `for_each_numbered`: a thread for every few entries.
    pub fn numbering_threads(&self) -> usize {
        let sharers = self.nonzeros() / (6 * self.threads()).max(1);
        self.threads() * sharers.clamp(1, 8)
    }

    /// Its compressed rows, in its own type or a wider one.
    pub fn unpacked<Wider: Scalar>(&self) -> Result<DeviceRows<Wider>> {
        let rows = DeviceRows::unwritten(self.cols, self.offsets()?, self.nonzeros())?;
        let arguments = UnpackRowsArguments {
            ell: self.arrays(),
            out: rows.arrays(),
        };
        program::<T, Wider>(self.is_narrow())
            .launch_for_each(self.numbering_threads())
            .run(self.device(), &arguments)?;
        Ok(rows)
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn every_variant_compiles() {
    use crate::device::compiler::testing::{PORTABLE, assert_compiles};
    let programs = [
        program::<f32, f32>(true),
        program::<f32, f64>(false),
        program::<f64, f64>(true),
        program::<i32, i32>(false),
        program::<i32, i64>(true),
        program::<i64, i64>(false),
        program::<i64, f64>(true),
    ];
    assert_compiles(programs, PORTABLE);
}

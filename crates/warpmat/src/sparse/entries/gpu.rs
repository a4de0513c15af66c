use crate::dense::strided::{Rows, STRIDED, Strided};
use crate::device::{Buffer, Program, Source, arguments, source};
use crate::sparse::device_rows::{DEVICE_ROWS, DeviceRows, RowArrays, reported_entry};
use crate::sparse::product::overflow;
use crate::sparse::storage::{self, Arrays, ELL, Storage};
use crate::{Result, Scalar, View, ViewMut};

static ENTRIES: Source = source!("entries.cu", STRIDED, ELL, DEVICE_ROWS);

arguments! {
    PickDiagonalArguments for "pick_diagonal" { ell: Arrays, top: usize, left: usize, out: Rows }
    SumLimbsArguments for "sum_limbs" { ell: Arrays, sums: u64 }
    ScaleEntriesArguments for "scale_entries" {
        ell: Arrays,
        factors: Strided,
        out: RowArrays,
        overflow: u64,
    }
}

fn program<T: Scalar>(is_narrow: bool) -> Program {
    storage::program::<T>(&ENTRIES, is_narrow)
        .define("Signed", T::CUDA_VALUE)
        .taking::<PickDiagonalArguments>()
        .taking::<SumLimbsArguments>()
        .taking::<ScaleEntriesArguments>()
}

pub fn diagonal<T: Scalar>(
    ell: &Storage<T>,
    (top, left): (usize, usize),
    mut out: ViewMut<T>,
) -> Result<()> {
    out.reborrow().clear()?;
    let arguments = PickDiagonalArguments {
        ell: ell.arrays(),
        top,
        left,
        out: out.strided(),
    };
    program::<T>(ell.is_narrow())
        .launch_for_each(ell.threads())
        .run(out.device, &arguments)
}

pub fn whole_sum<T: Scalar>(ell: &Storage<T>) -> Result<i128> {
    let sums = Buffer::<i64>::zeroed(ell.device(), 4)?;
    let arguments = SumLimbsArguments {
        ell: ell.arrays(),
        sums: sums.address(),
    };
    program::<T>(ell.is_narrow())
        .launch_for_each(ell.threads())
        .run(ell.device(), &arguments)?;
    let limbs = sums.to_vec()?.into_iter();
    Ok(limbs.rfold(0, |higher, limb| (higher << 16) + i128::from(limb)))
}

pub fn multiply<T: Scalar>(ell: &Storage<T>, factors: View<T>, wraps: bool) -> Result<Storage<T>> {
    let (device, (height, width)) = (ell.device(), factors.shape());
    let mut scaled = DeviceRows::<T>::unwritten(ell.cols, ell.offsets()?, ell.nonzeros())?;
    let record = Buffer::<u64>::zeroed(device, usize::from(!wraps))?;
    factors.with_copy_on(device, |factors| {
        let mut factors = factors.strided();
        factors.row_stride *= usize::from(height > 1);
        factors.col_stride *= usize::from(width > 1);
        let arguments = ScaleEntriesArguments {
            ell: ell.arrays(),
            factors,
            out: scaled.arrays(),
            overflow: record.address(),
        };
        program::<T>(ell.is_narrow())
            .launch_for_each(ell.numbering_threads())
            .run(device, &arguments)
    })?;
    if let Some(at) = record.to_vec()?.pop().and_then(reported_entry) {
        let (row, col, value) = scaled.entry(at)?;
        let (i, j) = (row % height, col % width);
        let factor = factors.slice(i..=i, j..=j)?.to_vec()?[0];
        return Err(overflow::<T>(row, col, value.whole() * factor.whole()));
    }
    scaled.has_zeros = true;
    scaled.into_slices()
}

/// `values` is one row.
pub fn with_values<T: Scalar, U: Scalar>(ell: &Storage<T>, values: View<U>) -> Result<Storage<U>> {
    let (offsets, columns) = ell.unpacked::<T>()?.into_pattern();
    let mut copy = Buffer::new(ell.device(), values.cols)?;
    values.copy_into(ViewMut::of_buffer(&mut copy, values.shape(), values.cols))?;
    let rows = DeviceRows {
        cols: ell.cols,
        offsets,
        columns,
        values: copy,
        has_zeros: true,
    };
    rows.into_slices()
}

#[test]
#[ignore = "needs NVRTC"]
fn every_variant_compiles() {
    use crate::device::compiler::testing::assert_portable;
    fn programs<T: Scalar>() -> [Program; 2] {
        [false, true].map(program::<T>)
    }
    assert_portable!(programs for f32, f64, i32, i64);
}

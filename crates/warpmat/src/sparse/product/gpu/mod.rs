//! Sparse products on a GPU or the simulator. What is only passed through, be it T·M or the exact
//! sums of integers, is made a band of rows at a time.

mod passes;

use ethnum::I256;

use self::passes::{Exact, Kernels, Operands, Sum};
use super::overflow;
use crate::device::host::interrupt::Interrupt;
use crate::sparse::columns::gpu::{mirror, regroup};
use crate::sparse::device_rows::{DeviceRows, RowArrays};
use crate::sparse::storage::Storage;
use crate::{Device, Error, Result, Scalar};

/// A band may take this share of the device's scratch however small the operands are.
const FREE_SHARE: usize = 128;

/// An entry that its type cannot hold: its row, its column and its value.
pub type Overflow = (usize, usize, I256);

/// `left * right + addend`, whose arrays must outlive it.
#[derive(Clone, Copy)]
pub struct Product<'a> {
    device: &'a Device,
    shape: (usize, usize),
    operands: Operands,
    /// What a band of the result may take.
    band_bytes: usize,
}

impl<'a> Product<'a> {
    /// Bands may take `spare_bytes`.
    pub fn new(
        device: &'a Device,
        shape: (usize, usize),
        [left, right]: [RowArrays; 2],
        spare_bytes: usize,
    ) -> Result<Self> {
        let addend = RowArrays::default();
        Ok(Self {
            device,
            shape,
            operands: Operands {
                left,
                right,
                addend,
            },
            band_bytes: spare_bytes.max(device.properties()?.scratch_bytes / FREE_SHARE),
        })
    }

    /// The result, in which integers wrap.
    pub fn compute<T: Scalar>(self) -> Result<DeviceRows<T>> {
        self.compute_if(|len| check_room::<T>(self.device, self.shape.0, 0, len, len))
    }

    fn compute_if<T: Scalar>(self, admit: impl Fn(usize) -> Result<()>) -> Result<DeviceRows<T>> {
        let kernels = Kernels::new::<T, T, T>();
        let counted = kernels.count(self.device, self.shape, self.operands, &admit)?;
        admit(counted.len)?;
        counted.sum(false)
    }

    /// The first entry of the result that overflows.
    pub fn find_overflow<T: Scalar>(self) -> Result<Option<Overflow>> {
        self.find_overflow_with(&Kernels::new::<T, T, Exact>(), 0, false)
    }

    /// For rows that start at `top` of the whole, of which perhaps only the upper triangle counts.
    fn find_overflow_with(
        self,
        kernels: &Kernels,
        top: usize,
        is_upper: bool,
    ) -> Result<Option<Overflow>> {
        self.find_in_bands(kernels, |skipped, band| {
            let Some(at) = kernels.find_overflow(&band, top + skipped, is_upper)? else {
                return Ok(None);
            };
            let (row, col, Exact(bytes)) = band.entry(at)?;
            Ok(Some((top + skipped + row, col, I256::from_le_bytes(bytes))))
        })
    }

    /// Gives `visit` each band of the result and its first row, until it finds something.
    fn find_in_bands<S: Sum, Found>(
        self,
        kernels: &Kernels,
        mut visit: impl FnMut(usize, DeviceRows<S>) -> Result<Option<Found>>,
    ) -> Result<Option<Found>> {
        let count = |own: Self| kernels.count(own.device, own.shape, own.operands, |_| Ok(()));
        let (whole, room) = (count(self)?, self.band_bytes / (4 + size_of::<S>()));
        if whole.len <= room {
            return visit(0, whole.sum(true)?);
        }
        let (offsets, mut top) = (whole.offsets.to_vec()?, 0);
        drop(whole);
        while top < self.shape.0 {
            Interrupt::current().check()?;
            // A row alone is no larger than the operands.
            let fitting =
                offsets[top + 2..].partition_point(|end| end - offsets[top] <= room as u64);
            let band = self.rows(top, 1 + fitting, self.operands.left.below(top));
            if let Some(found) = visit(top, count(band)?.sum(true)?)? {
                return Ok(Some(found));
            }
            top += band.shape.0;
        }
        Ok(None)
    }

    /// `height` rows of the result from `top` on, whose left factor is `left`.
    fn rows(mut self, top: usize, height: usize, left: RowArrays) -> Self {
        self.shape.0 = height;
        self.operands.left = left;
        self.operands.addend = self.operands.addend.below(top);
        self
    }

    fn plus<T: Scalar>(mut self, addend: Option<&DeviceRows<T>>) -> Self {
        self.operands.addend = addend.map(DeviceRows::arrays).unwrap_or_default();
        self
    }
}

/// Refuses a result that has at least `least` entries, `held` of them stored already, if there is no
/// room for them twice: as compressed rows, and in slices. The error is about `expected` entries.
fn check_room<T: Scalar>(
    device: &Device,
    rows: usize,
    held: usize,
    least: usize,
    expected: usize,
) -> Result<()> {
    let bytes = |len: usize| len as u128 * (4 + size_of::<T>() as u128);
    // Asking for the free memory empties the pool, which is not worth it for a small result.
    if bytes(least) <= device.properties()?.scratch_bytes as u128 / 2 {
        return Ok(());
    }
    let room = u128::from(device.free_memory().unwrap_or(u64::MAX)) + bytes(held);
    if 2 * bytes(least) <= room {
        return Ok(());
    }
    let once = bytes(expected) + 4 * rows as u128;
    Err(Error::OutOfMemory {
        device: device.to_string(),
        bytes: if once > room { once } else { 2 * once },
    })
}

/// What is left of three times the factors' size, beside themselves and their copies. One that has no
/// copy is the other again.
fn spare_bytes<T: Scalar>(factors: [(&Storage<T>, Option<&DeviceRows<T>>); 2]) -> usize {
    let spare = |(own, copy): (&Storage<T>, Option<&DeviceRows<T>>)| {
        copy.map_or(0, |copy| (2 * own.bytes()).saturating_sub(copy.bytes()))
    };
    factors.into_iter().map(spare).sum()
}

fn refuse<T: Scalar>(found: Option<Overflow>) -> Result<()> {
    found.map_or(Ok(()), |(row, col, value)| {
        Err(overflow::<T>(row, col, value))
    })
}

/// `a * b + addend`. With `may_overflow`, integers are first summed exactly.
pub fn product<T: Scalar>(
    a: &Storage<T>,
    b: &Storage<T>,
    addend: Option<&Storage<T>>,
    may_overflow: bool,
) -> Result<Storage<T>> {
    let result = {
        let left = a.unpacked::<T>()?;
        let other = (!std::ptr::eq(a, b)).then(|| b.unpacked()).transpose()?;
        let addend = addend.map(Storage::unpacked::<T>).transpose()?;
        let factors = [&left, other.as_ref().unwrap_or(&left)].map(DeviceRows::arrays);
        let bytes = spare_bytes([(a, Some(&left)), (b, other.as_ref())]);
        let product = Product::new(a.device(), (a.rows, b.cols), factors, bytes)?;
        let product = product.plus(addend.as_ref());
        if may_overflow {
            refuse::<T>(product.find_overflow::<T>()?)?;
        }
        product.compute()?
    };
    result.into_slices()
}

/// `t * m * tᵀ + addend`, as [`product`]. With `is_symmetric`, its upper triangle is mirrored.
pub fn sandwich<T: Scalar>(
    t: &Storage<T>,
    m: &Storage<T>,
    addend: Option<&Storage<T>>,
    may_overflow: bool,
    is_symmetric: bool,
) -> Result<Storage<T>> {
    let (device, side, mut bands) = (t.device(), t.rows, Vec::<DeviceRows<T>>::new());
    {
        let last = regroup(t, None)?.unpacked::<T>()?;
        let middle = match is_symmetric {
            true => mirror(m)?.unpacked::<T>()?,
            false => m.unpacked()?,
        };
        let first = t.unpacked::<T>()?;
        let addend = addend.map(Storage::unpacked::<T>).transpose()?;
        let bytes =
            spare_bytes([(t, Some(&first)), (m, Some(&middle))]).saturating_sub(last.bytes());
        let halves = [first.arrays(), middle.arrays()];
        let halves = Product::new(device, (side, m.cols), halves, bytes)?;
        let whole = [RowArrays::default(), last.arrays()];
        let whole = Product::new(device, (side, side), whole, bytes)?.plus(addend.as_ref());
        if may_overflow {
            let outer = Kernels::new::<T, Exact, Exact>();
            let find = |top, half: DeviceRows<Exact>| {
                let band = whole.rows(top, half.rows(), half.arrays());
                band.find_overflow_with(&outer, top, is_symmetric)
            };
            refuse::<T>(halves.find_in_bands(&Kernels::new::<T, T, Exact>(), find)?)?;
        }
        let (mut held, mut factors) = (0, vec![first, middle]);
        halves.find_in_bands(&Kernels::new::<T, T, T>(), |top, half: DeviceRows<T>| {
            if top + half.rows() == side {
                factors.clear();
            }
            let growth = side as f64 / (top + half.rows()).max(1) as f64;
            let band = whole
                .rows(top, half.rows(), half.arrays())
                .compute_if(|len| {
                    let expected = ((held + len) as f64 * growth) as usize;
                    check_room::<T>(device, side, held, held + len, expected)
                })?;
            let band = band.without_zeros()?;
            held += band.len();
            bands.push(band);
            Ok(None::<()>)
        })?;
    }
    let result = DeviceRows::stacked(device, side, bands)?.into_slices()?;
    if is_symmetric {
        mirror(result)
    } else {
        Ok(result)
    }
}

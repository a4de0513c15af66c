use std::fmt;

use super::{View, ViewMut};
use crate::device::Buffer;
use crate::device::host::memory;
use crate::error::Dims;
use crate::{Device, Element, Error, Result};

/// A dense row-major matrix on a [`Device`]. On a GPU its rows may be padded: see [`Pitch`].
///
/// # Examples
///
/// ```
/// use warpmat::Matrix;
///
/// let a = Matrix::from_rows(&[[1, 2, 3], [4, 5, 6]]);
/// assert_eq!(a.shape(), (2, 3));
/// assert_eq!(a, Matrix::from_vec(2, 3, vec![1, 2, 3, 4, 5, 6])?);
/// assert_eq!(a, Matrix::from_fn(2, 3, |row, col| (3 * row + col + 1) as i32)?);
/// assert!(Matrix::from_nested(&[vec![1, 2], vec![3]]).is_err());
/// # Ok::<(), warpmat::Error>(())
/// ```
pub struct Matrix<T> {
    buffer: Buffer<T>,
    rows: usize,
    cols: usize,
    row_stride: usize,
}

/// The distance in **bytes** from the start of one row to the start of the next. It is no
/// number, so it cannot be taken for a count of elements.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pitch(pub(crate) usize);

impl Pitch {
    /// The distance in bytes.
    pub fn bytes(self) -> usize {
        self.0
    }
}

/// Rows start on a cache line, or else on a vector load, where that adds at most an eighth.
fn padded_stride(cols: usize, element_bytes: usize) -> usize {
    let strides = [128, 16].map(|bytes| cols.checked_next_multiple_of(bytes / element_bytes));
    strides
        .into_iter()
        .flatten()
        .find(|stride| stride - cols <= cols / 8)
        .unwrap_or(cols)
}

impl<T: Element> Matrix<T> {
    /// A matrix on the CPU with these rows.
    pub fn from_rows<const COLS: usize>(rows: &[[T; COLS]]) -> Self {
        Self::packed(
            Buffer::from_vec(rows.as_flattened().to_vec()),
            rows.len(),
            COLS,
        )
    }

    /// A matrix on the CPU with these rows, whose lengths are checked.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if the rows differ in length.
    pub fn from_nested(rows: &[impl AsRef<[T]>]) -> Result<Self> {
        let length = |row: usize| rows[row].as_ref().len();
        let cols = if rows.is_empty() { 0 } else { length(0) };
        if let Some(row) = (0..rows.len()).find(|&row| length(row) != cols) {
            return Err(Error::Shape(format!(
                "row {row} has {} values, but row 0 has {cols}",
                length(row)
            )));
        }
        Self::from_fn(rows.len(), cols, |row, col| rows[row].as_ref()[col])
    }

    /// A matrix on the CPU that takes over `values`, which hold it row by row.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] unless there are `rows * cols` values.
    pub fn from_vec(rows: usize, cols: usize, values: Vec<T>) -> Result<Self> {
        if rows.checked_mul(cols) != Some(values.len()) {
            return Err(Error::Shape(format!(
                "{} values do not fill a {rows}x{cols} matrix",
                values.len()
            )));
        }
        Ok(Self::packed(Buffer::from_vec(values), rows, cols))
    }

    /// A matrix on the CPU that holds `value(row, col)`, called row by row.
    pub fn from_fn(
        rows: usize,
        cols: usize,
        mut value: impl FnMut(usize, usize) -> T,
    ) -> Result<Self> {
        let mut values = memory::zeroed(rows.saturating_mul(cols))?;
        for (row, line) in values.chunks_mut(cols.max(1)).enumerate() {
            line.iter_mut()
                .enumerate()
                .for_each(|(col, slot)| *slot = value(row, col));
        }
        Self::from_vec(rows, cols, values)
    }

    /// A matrix of zeros on `device`.
    pub fn zeros(device: &Device, rows: usize, cols: usize) -> Result<Self> {
        let mut matrix = Self::unwritten(device, (rows, cols))?;
        if !device.is_cpu() {
            matrix.view_mut().clear()?;
        }
        Ok(matrix)
    }

    /// A matrix whose every element the caller will write.
    pub(crate) fn unwritten(device: &Device, (rows, cols): (usize, usize)) -> Result<Self> {
        let is_packed = device.is_cpu() || rows <= 1;
        let row_stride = if is_packed {
            cols
        } else {
            padded_stride(cols, size_of::<T>())
        };
        Ok(Self {
            buffer: Buffer::pitched(device, rows, cols, row_stride)?,
            rows,
            cols,
            row_stride,
        })
    }

    /// A new matrix, filled in by `write`.
    pub(crate) fn written_by(
        device: &Device,
        shape: (usize, usize),
        write: impl FnOnce(ViewMut<T>) -> Result<()>,
    ) -> Result<Self> {
        let mut matrix = Self::unwritten(device, shape)?;
        write(matrix.view_mut())?;
        Ok(matrix)
    }

    pub(crate) fn packed(buffer: Buffer<T>, rows: usize, cols: usize) -> Self {
        Self {
            buffer,
            rows,
            cols,
            row_stride: cols,
        }
    }

    /// A matrix of one row, cut into `rows` packed ones.
    pub(crate) fn folded(self, rows: usize, cols: usize) -> Self {
        Self::packed(self.buffer, rows, cols)
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.cols
    }

    /// Rows and columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.rows, self.cols)
    }

    /// Where the matrix lives.
    pub fn device(&self) -> &Device {
        self.buffer.device()
    }

    /// How far apart its rows start.
    pub fn pitch(&self) -> Pitch {
        Pitch(self.row_stride * size_of::<T>())
    }

    /// A copy on `device`.
    pub fn to(&self, device: &Device) -> Result<Self> {
        self.view().to(device)
    }

    /// This matrix on `device`, with no copy if it is there already.
    pub fn into_device(self, device: &Device) -> Result<Self> {
        if self.device() == device {
            Ok(self)
        } else {
            self.to(device)
        }
    }

    /// The elements row by row, copied to the host.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        self.view().to_vec()
    }

    /// The elements row by row, with no copy if they are on the CPU.
    pub fn into_vec(self) -> Result<Vec<T>> {
        if self.device().is_cpu() {
            self.buffer.into_vec()
        } else {
            self.to_vec()
        }
    }

    /// The elements row by row, if they are on the CPU.
    pub fn as_slice(&self) -> Option<&[T]> {
        self.device().is_cpu().then(|| self.buffer.host())
    }

    /// A view of the whole matrix.
    pub fn view(&self) -> View<'_, T> {
        View::of_buffer(&self.buffer, self.shape(), self.row_stride)
    }

    /// A view through which the whole matrix can be written.
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut::of_buffer(&mut self.buffer, (self.rows, self.cols), self.row_stride)
    }
}

/// Equal shapes and elements, wherever they live. A matrix that cannot be read equals none.
impl<T: Element> PartialEq for Matrix<T> {
    fn eq(&self, other: &Self) -> bool {
        self.shape() == other.shape()
            && match (self.as_slice(), other.as_slice()) {
                (Some(own), Some(other)) => own == other,
                _ => {
                    matches!((self.to_vec(), other.to_vec()), (Ok(own), Ok(other)) if own == other)
                }
            }
    }
}

impl<T: Element> fmt::Debug for Matrix<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 1024;
        write!(
            f,
            "Matrix<{}> {} on {}",
            T::NAME,
            Dims(self.shape()),
            self.device()
        )?;
        match self.as_slice() {
            Some(values) if (1..=SHOWN).contains(&values.len()) => values
                .chunks(self.cols)
                .try_for_each(|row| write!(f, "\n{row:?}")),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::padded_stride;

    #[test]
    fn padding_adds_at_most_an_eighth() {
        assert_eq!(
            [1, 13, 15, 250, 4097].map(|cols| padded_stride(cols, 4)),
            [1, 13, 16, 256, 4128]
        );
        assert_eq!(padded_stride(13, 8), 14);
        assert!((0..2000).all(|cols| padded_stride(cols, 2) * 8 <= cols * 9));
    }
}

//! Columns of an [`Ell`]: some of them or all, dense or sparse.

mod buckets;
mod cpu;
pub(super) mod gpu;
mod scattered;
mod transpose;

use bytemuck::{Pod, Zeroable};

use super::build::check_shape;
use super::{Ell, Form};
use crate::device::record;
use crate::error::expect_shape;
use crate::{Error, Matrix, Result, Scalar, ViewMut};

/// A column that was asked for, and the column of the result that it becomes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Pick {
    col: u32,
    slot: u32,
}

/// Picks, which kernels need sorted by column, or `None` for every column in its own place.
type Picks<'a> = Option<&'a [Pick]>;

impl<T: Scalar> Ell<T> {
    /// One column, as a dense matrix of one column.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if there is no such column.
    pub fn column(&self, col: usize) -> Result<Matrix<T>> {
        self.columns(&[col])
    }

    /// These columns in this order, as a dense matrix. A column may be asked for twice.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if one of them does not exist.
    ///
    /// # Examples
    ///
    /// ```
    /// use warpmat::{Ell, Matrix};
    ///
    /// let a = Ell::from_dense(&Matrix::from_rows(&[[1, 0, 2], [0, 0, 3]]))?;
    /// assert_eq!(a.columns(&[2, 0])?, Matrix::from_rows(&[[2, 1], [3, 0]]));
    /// assert_eq!(a.sparse_columns(&[2, 0])?.to_dense()?, a.columns(&[2, 0])?);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn columns(&self, cols: &[usize]) -> Result<Matrix<T>> {
        Matrix::written_by(self.device(), (self.rows, cols.len()), |out| {
            self.columns_into(cols, out)
        })
    }

    /// As [`columns`](Self::columns), into an output of that shape.
    pub fn columns_into<'o>(&self, cols: &[usize], out: impl Into<ViewMut<'o, T>>) -> Result<()> {
        let out = out.into();
        expect_shape("the output", out.shape(), (self.rows, cols.len()))?;
        if cols.iter().copied().eq(0..self.cols) {
            return self.spread(None, out);
        }
        self.spread(Some(&self.picks(cols)?), out)
    }

    /// As [`columns`](Self::columns), with a sparse result.
    pub fn sparse_columns(&self, cols: &[usize]) -> Result<Self> {
        self.regroup(Some(&self.picks(cols)?))
    }

    /// The whole matrix, dense.
    pub fn to_dense(&self) -> Result<Matrix<T>> {
        Matrix::written_by(self.device(), self.shape(), |out| self.spread(None, out))
    }

    /// As [`to_dense`](Self::to_dense), into an output of that shape.
    pub fn to_dense_into<'o>(&self, out: impl Into<ViewMut<'o, T>>) -> Result<()> {
        let out = out.into();
        expect_shape("the output", out.shape(), self.shape())?;
        self.spread(None, out)
    }

    /// The transpose, sparse: every column at once, each as a row.
    ///
    /// # Examples
    ///
    /// ```
    /// use warpmat::{Ell, Matrix};
    ///
    /// let a = Ell::from_dense(&Matrix::from_rows(&[[1, 0, 2]]))?;
    /// assert_eq!(a.transpose()?.row_lengths()?, [1, 0, 1]);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn transpose(&self) -> Result<Self> {
        self.regroup(None)
    }

    /// The symmetric matrix that has this square one's upper triangle.
    pub(crate) fn mirrored(&self) -> Result<Self> {
        match &self.form {
            Form::Compressed(matrix) => {
                record("cpu sparse mirror");
                matrix.mirrored().map(Self::from)
            }
            Form::Sliced(storage) => gpu::mirror(&**storage).map(Self::from),
        }
    }

    fn picks(&self, cols: &[usize]) -> Result<Vec<Pick>> {
        check_shape((self.rows, cols.len()))?;
        if let Some(col) = cols.iter().find(|&&col| col >= self.cols) {
            return Err(Error::Invalid(match self.cols {
                0 => format!("there is no column {col}: the matrix has none"),
                count => format!(
                    "there is no column {col}: the matrix has {count}; ask for 0 to {}",
                    count - 1
                ),
            }));
        }
        let mut picks: Vec<_> = cols
            .iter()
            .zip(0..)
            .map(|(&col, slot)| Pick {
                col: col as u32,
                slot,
            })
            .collect();
        if let Form::Sliced(_) = self.form {
            picks.sort_unstable();
        }
        Ok(picks)
    }

    fn spread(&self, picks: Picks, out: ViewMut<T>) -> Result<()> {
        let _joined = out.device.join([self.device()])?;
        match &self.form {
            _ if out.is_empty() => Ok(()),
            Form::Compressed(matrix) => cpu::spread(matrix, picks, out),
            Form::Sliced(storage) => gpu::spread(storage, picks, out),
        }
    }

    /// The picked columns as a sparse matrix, or with `None` the transpose.
    fn regroup(&self, picks: Picks) -> Result<Self> {
        match (&self.form, picks) {
            (Form::Compressed(matrix), Some(picks)) => cpu::select(matrix, picks).map(Self::from),
            (Form::Compressed(matrix), None) => {
                record("cpu sparse transpose");
                matrix.transposed().map(Self::from)
            }
            (Form::Sliced(storage), _) => gpu::regroup(storage, picks).map(Self::from),
        }
    }
}

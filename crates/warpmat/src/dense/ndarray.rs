//! Conversions to and from `ndarray`.

use ndarray::{Array2, Array3, ArrayBase, ArrayView2, Data, Ix2, Ix3};

use super::{Batch, Matrix, View};
use crate::{Element, Error, Result};

fn shape_error(error: ndarray::ShapeError) -> Error {
    Error::Shape(error.to_string())
}

/// Copies an array of any layout to a matrix on the CPU.
///
/// ```
/// use ndarray::{Array2, array};
/// use warpmat::Matrix;
///
/// let a = Matrix::try_from(&array![[1, 2], [3, 4]].t())?;
/// assert_eq!(Array2::try_from(a.matmul(&a)?)?, array![[7, 15], [10, 22]]);
/// # Ok::<(), warpmat::Error>(())
/// ```
impl<T: Element, S: Data<Elem = T>> TryFrom<&ArrayBase<S, Ix2>> for Matrix<T> {
    type Error = Error;

    fn try_from(array: &ArrayBase<S, Ix2>) -> Result<Self> {
        match View::try_from(array.view()) {
            Ok(view) => view.to(view.device()),
            Err(_) => Self::from_fn(array.nrows(), array.ncols(), |row, col| array[(row, col)]),
        }
    }
}

/// Borrows an array that is contiguous in C or Fortran order; any other is an error.
///
/// ```
/// let array = ndarray::array![[1, 2], [3, 4]];
/// assert_eq!(warpmat::View::try_from(array.t())?.to_vec()?, [1, 3, 2, 4]);
/// assert!(warpmat::View::try_from(array.slice(ndarray::s![..;-1, ..])).is_err());
/// # Ok::<(), warpmat::Error>(())
/// ```
impl<'a, T: Element> TryFrom<ArrayView2<'a, T>> for View<'a, T> {
    type Error = Error;

    fn try_from(array: ArrayView2<'a, T>) -> Result<Self> {
        let (rows, cols) = array.dim();
        match (array.to_slice(), array.reversed_axes().to_slice()) {
            (Some(by_rows), _) => View::from_slice(by_rows, (rows, cols), (cols, 1)),
            (_, Some(by_columns)) => View::from_slice(by_columns, (rows, cols), (1, rows)),
            _ => Err(Error::Invalid(
                "only a contiguous array can be borrowed; copy it with `Matrix::try_from`".into(),
            )),
        }
    }
}

/// Brings the matrix to the host, with no copy if it is there.
impl<T: Element> TryFrom<Matrix<T>> for Array2<T> {
    type Error = Error;

    fn try_from(matrix: Matrix<T>) -> Result<Self> {
        Self::from_shape_vec(matrix.shape(), matrix.into_vec()?).map_err(shape_error)
    }
}

/// Copies an array of any layout to a batch on the CPU; the first axis counts the matrices.
///
/// ```
/// let array = ndarray::array![[[1, 2]], [[3, 4]]];
/// let batch = warpmat::Batch::try_from(&array)?;
/// assert_eq!(batch.get(1).unwrap().to_vec()?, [3, 4]);
/// assert_eq!(ndarray::Array3::try_from(batch)?, array);
/// # Ok::<(), warpmat::Error>(())
/// ```
impl<T: Element, S: Data<Elem = T>> TryFrom<&ArrayBase<S, Ix3>> for Batch<T> {
    type Error = Error;

    fn try_from(array: &ArrayBase<S, Ix3>) -> Result<Self> {
        let (count, rows, cols) = array.dim();
        Self::from_vec(count, rows, cols, array.iter().copied().collect())
    }
}

/// Brings the batch to the host, with no copy if it is there.
impl<T: Element> TryFrom<Batch<T>> for Array3<T> {
    type Error = Error;

    fn try_from(batch: Batch<T>) -> Result<Self> {
        Self::from_shape_vec(
            (batch.count(), batch.rows(), batch.cols()),
            batch.into_vec()?,
        )
        .map_err(shape_error)
    }
}

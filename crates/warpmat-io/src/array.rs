//! A matrix as a file holds it: dense, a batch, or sparse.

use rayon::prelude::*;

use crate::error::refuse;
use crate::number::{Stored, cannot_hold};
use crate::{Number, Result, Shape, Type, memory};

/// The numbers of a file, in host memory: row-major if dense, triplets if sparse.
///
/// # Examples
///
/// ```
/// use warpmat_io::{Array, Shape};
///
/// let sparse = Array::sparse(Shape::new(2, 2), vec![1, 0, 1], vec![0, 1, 0], vec![3, 5, 4])?;
/// assert_eq!(sparse.clone().sorted()?.values(), [5, 7]);
/// assert_eq!(sparse.convert::<f64>()?.into_dense()?, [0.0, 5.0, 7.0, 0.0]);
/// # Ok::<(), warpmat_io::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Array<T> {
    shape: Shape,
    values: Vec<T>,
    /// The row and the column of each value, if sparse.
    places: Option<(Vec<u32>, Vec<u32>)>,
}

impl<T: Number> Array<T> {
    /// A dense matrix or batch from its row-major values.
    ///
    /// # Errors
    ///
    /// If the number of values is not that of the shape.
    pub fn dense(shape: Shape, values: Vec<T>) -> Result<Self> {
        if shape.entries() != values.len() as u128 {
            refuse!(
                "{shape} takes {} numbers, but there are {}",
                shape.entries(),
                values.len()
            );
        }
        Ok(Self {
            shape,
            values,
            places: None,
        })
    }

    /// A sparse matrix from triplets in any order. Duplicates stand for their sum.
    ///
    /// # Errors
    ///
    /// If the three lists differ in length, an index is outside the shape, or it is a batch's.
    pub fn sparse(shape: Shape, rows: Vec<u32>, cols: Vec<u32>, values: Vec<T>) -> Result<Self> {
        let within = |indices: &[u32], end: usize| {
            indices.len() == values.len() && indices.iter().max().is_none_or(|&i| end > i as usize)
        };
        if shape.count().is_some() || !within(&rows, shape.rows()) || !within(&cols, shape.cols()) {
            refuse!("the triplets do not describe one matrix of {shape}");
        }
        Ok(Self {
            shape,
            values,
            places: Some((rows, cols)),
        })
    }

    /// The shape.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// Every entry if dense, the stored ones if sparse.
    pub fn values(&self) -> &[T] {
        &self.values
    }

    /// The row and the column of each of [`values`](Self::values), if sparse.
    pub fn places(&self) -> Option<(&[u32], &[u32])> {
        self.places
            .as_ref()
            .map(|(rows, cols)| (&rows[..], &cols[..]))
    }

    /// Each stored value with its row-major index.
    #[doc(hidden)]
    pub fn entries(&self) -> impl Iterator<Item = (u128, T)> {
        self.values
            .iter()
            .enumerate()
            .map(|(at, &value)| (self.index(at), value))
    }

    fn index(&self, at: usize) -> u128 {
        match &self.places {
            Some((rows, cols)) => {
                u128::from(rows[at]) * self.shape.cols() as u128 + u128::from(cols[at])
            }
            None => at as u128,
        }
    }

    /// The same matrix; if sparse, in row-major order with duplicates summed and zeros dropped.
    ///
    /// # Errors
    ///
    /// If `T` cannot hold a sum.
    pub fn sorted(self) -> Result<Self> {
        self.summed(T::integer)
    }

    /// As [`sorted`](Self::sorted). A sum is exact or an error if `whole` gives each of its terms.
    pub(crate) fn summed(self, whole: fn(T) -> Option<i128>) -> Result<Self> {
        let Some((rows, cols)) = &self.places else {
            return Ok(self);
        };
        let key = |at: usize| (rows[at], cols[at]);
        let is_zero = |value: &T| *value == T::default();
        if (1..rows.len()).all(|at| key(at - 1) < key(at)) && !self.values.iter().any(is_zero) {
            return Ok(self);
        }
        let shape = self.shape;
        let mut triplets: Vec<_> = (0..rows.len())
            .map(|at| (key(at), self.values[at]))
            .collect();
        drop(self);
        // Stable, so that duplicates are summed in the file's order.
        warpmat::internal::in_pool(|| triplets.par_sort_by_key(|&(place, _)| place));
        let (mut rows, mut cols, mut values) = (Vec::new(), Vec::new(), Vec::new());
        for run in triplets.chunk_by(|a, b| a.0 == b.0) {
            let (row, col) = run[0].0;
            let terms = run.iter().map(|&(_, value)| value);
            let refusal =
                |sum| cannot_hold::<T>(&format!("{sum}, the sum at row {row}, column {col}"));
            let sum = match terms.clone().map(whole).sum::<Option<i128>>() {
                Some(sum) => T::holding_whole(sum).ok_or_else(|| refusal(sum.to_string()))?,
                None => {
                    let sum: f64 = terms.map(T::to_f64).sum();
                    T::holding(sum).ok_or_else(|| refusal(sum.to_text()))?
                }
            };
            if !is_zero(&sum) {
                values.push(sum);
                rows.push(row);
                cols.push(col);
            }
        }
        Ok(Self {
            shape,
            values,
            places: Some((rows, cols)),
        })
    }

    /// Every entry in row-major order.
    ///
    /// # Errors
    ///
    /// If a sparse matrix is too large for memory once dense.
    pub fn into_dense(self) -> Result<Vec<T>> {
        if self.places.is_none() {
            return Ok(self.values);
        }
        let what = format!("a dense {} matrix", self.shape);
        let mut dense = memory::zeros(self.shape.entries(), &what)?;
        for (index, value) in self.sorted()?.entries() {
            dense[index as usize] = value;
        }
        Ok(dense)
    }

    /// The same values under another shape. Only a single row or column can change its shape.
    pub(crate) fn reshaped(self, shape: Shape) -> Result<Self> {
        let is_run = self.shape.count().is_none() && self.shape.rows().min(self.shape.cols()) <= 1;
        if self.shape == shape {
            Ok(self)
        } else if is_run {
            Self::dense(shape, self.into_dense()?)
        } else {
            refuse!("--shape says {shape}, but the file says {}", self.shape)
        }
    }

    /// The same matrix in another type.
    ///
    /// # Errors
    ///
    /// If `U` cannot hold one of the values.
    pub fn convert<U: Number>(self) -> Result<Array<U>> {
        let values = if T::TYPE_NAME == U::TYPE_NAME {
            bytemuck::cast_vec(self.values)
        } else {
            let what = format!("a copy in {}", U::TYPE_NAME);
            let mut values = memory::zeros(self.values.len() as u128, &what)?;
            for (at, (&value, held)) in self.values.iter().zip(&mut values).enumerate() {
                *held = value.held_as::<U>().ok_or_else(|| {
                    let place = self.shape.place(self.index(at));
                    cannot_hold::<U>(&format!("{} ({place})", value.to_text()))
                })?;
            }
            values
        };
        Ok(Array {
            shape: self.shape,
            values,
            places: self.places,
        })
    }
}

/// An [`Array`] of whichever type a file turned out to hold.
#[derive(Clone, Debug, PartialEq)]
pub struct AnyArray(Typed);

#[derive(Clone, Debug, PartialEq)]
enum Typed {
    F32(Array<f32>),
    F64(Array<f64>),
    I32(Array<i32>),
    I64(Array<i64>),
}

macro_rules! each_type {
    ($typed:expr, $array:ident => $body:expr) => {
        match $typed {
            Typed::F32($array) => $body,
            Typed::F64($array) => $body,
            Typed::I32($array) => $body,
            Typed::I64($array) => $body,
        }
    };
}

impl AnyArray {
    /// The element type.
    pub fn element_type(&self) -> Type {
        match self.0 {
            Typed::F32(_) => Type::F32,
            Typed::F64(_) => Type::F64,
            Typed::I32(_) => Type::I32,
            Typed::I64(_) => Type::I64,
        }
    }

    /// The shape.
    pub fn shape(&self) -> Shape {
        each_type!(&self.0, array => array.shape)
    }

    /// The matrix as `T`, with no copy if that is its type.
    ///
    /// # Errors
    ///
    /// If `T` cannot hold one of the values.
    pub fn convert<T: Number>(self) -> Result<Array<T>> {
        each_type!(self.0, array => array.convert())
    }

    /// Whether [`convert`](Self::convert) to `T` would succeed.
    pub fn fits<T: Number>(&self) -> bool {
        each_type!(&self.0, array => array.values.iter().all(|own| own.held_as::<T>().is_some()))
    }

    pub(crate) fn reshaped(self, shape: Shape) -> Result<Self> {
        each_type!(self.0, array => array.reshaped(shape).map(Self::from))
    }
}

macro_rules! any_array_from {
    ($($type:ty => $variant:ident),*) => {$(
        impl From<Array<$type>> for AnyArray {
            fn from(array: Array<$type>) -> Self {
                Self(Typed::$variant(array))
            }
        }
    )*};
}
any_array_from!(f32 => F32, f64 => F64, i32 => I32, i64 => I64);

/// Evaluates `$body`, a `Result<Array<$T>>`, with `$T` the Rust type that `$type` names.
macro_rules! read_as {
    ($type:expr, $T:ident => $body:expr) => {
        match $type {
            $crate::Type::F32 => {
                type $T = f32;
                $body.map($crate::AnyArray::from)
            }
            $crate::Type::F64 => {
                type $T = f64;
                $body.map($crate::AnyArray::from)
            }
            $crate::Type::I64 => {
                type $T = i64;
                $body.map($crate::AnyArray::from)
            }
            $crate::Type::I32 => {
                type $T = i32;
                $body.map($crate::AnyArray::from)
            }
        }
    };
}
pub(crate) use read_as;

/// Reorders values whose first index runs fastest into ones whose last index does.
pub(crate) fn from_column_major<T: Number>(shape: Shape, values: Vec<T>) -> Result<Array<T>> {
    const TILE: usize = 32;
    let (count, rows, cols) = (shape.count().unwrap_or(1), shape.rows(), shape.cols());
    let values = Array::dense(shape, values)?.values;
    if values.is_empty() {
        return Array::dense(shape, values);
    }
    let mut out = memory::zeros(shape.entries(), "a row-major copy")?;
    let fill = |(tile, band): (usize, &mut [T])| {
        for first_col in (0..cols).step_by(TILE) {
            for (offset, row) in band.chunks_mut(cols).enumerate() {
                let stacked = tile * TILE + offset;
                let start = stacked / rows + stacked % rows * count;
                for col in first_col..cols.min(first_col + TILE) {
                    row[col] = values[start + col * rows * count];
                }
            }
        }
    };
    warpmat::internal::in_pool(|| out.par_chunks_mut(TILE * cols).enumerate().for_each(fill));
    Array::dense(shape, out)
}

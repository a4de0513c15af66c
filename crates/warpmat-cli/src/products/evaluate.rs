//! Hands an expression to the library's dense, batched or sparse product.

use anyhow::Result;
use warpmat::{BatchProduct, BatchSandwich, Device, Matrix, Product, Sandwich, Triangle};
use warpmat_io::{Array, Shape};

use super::{Expression, Formula};
use crate::arrays::{
    Value, ensure_dense_fits, from_matrix, is_sparse, mirrored, to_batch, to_ell, to_matrix,
    transposed,
};

/// Applies a builder's method if there is something to give it.
fn with<B, A>(builder: B, argument: Option<A>, method: impl FnOnce(B, A) -> B) -> B {
    match argument {
        Some(argument) => method(builder, argument),
        None => builder,
    }
}

impl<T: Value> Expression<T> {
    pub(super) fn evaluate(self, device: &Device) -> Result<Array<T>> {
        let is_tiled = matches!(self.formula, Formula::Product { tile: Some(_) });
        if self.shape.count().is_some() {
            self.batched(device)
        } else if !is_tiled && (is_sparse(&self.left) || is_sparse(&self.right)) {
            self.sparse(device)
        } else {
            self.dense(device)
        }
    }

    fn dense(self, device: &Device) -> Result<Array<T>> {
        let (left, right) = (
            to_matrix(self.left, device)?,
            to_matrix(self.right, device)?,
        );
        let addend = self
            .addend
            .map(|addend| to_matrix(addend, device))
            .transpose()?;
        from_matrix(match self.formula {
            Formula::Product { tile } => {
                let product = with(
                    Product::new(&left, &right).math(self.math),
                    tile,
                    Product::tile,
                );
                with(product, addend.as_ref(), Product::add).compute()?
            }
            Formula::Sandwich { symmetric } => {
                let sandwich = Sandwich::new(&left, &right)
                    .math(self.math)
                    .symmetric(symmetric);
                with(sandwich, addend.as_ref(), Sandwich::add).compute()?
            }
        })
    }

    fn batched(self, device: &Device) -> Result<Array<T>> {
        let (left, right) = (to_batch(self.left, device)?, to_batch(self.right, device)?);
        let addend = self
            .addend
            .map(|addend| to_batch(addend, device))
            .transpose()?;
        let result = match self.formula {
            Formula::Product { .. } => with(
                BatchProduct::new(&left, &right).math(self.math),
                addend.as_ref(),
                BatchProduct::add,
            )
            .compute()?,
            Formula::Sandwich { symmetric } => {
                let sandwich = BatchSandwich::new(&left, &right)
                    .math(self.math)
                    .symmetric(symmetric);
                with(sandwich, addend.as_ref(), BatchSandwich::add).compute()?
            }
        };
        Ok(Array::dense(self.shape, result.into_vec()?)?)
    }

    fn sparse(self, device: &Device) -> Result<Array<T>> {
        let math = self.math;
        let times = |left: Array<T>, right: Array<T>| -> Result<Matrix<T>> {
            ensure_dense_fits::<T>(Shape::new(left.shape().rows(), right.shape().cols()))?;
            // Of two sparse factors, the smaller is made dense.
            let right_is_larger =
                is_sparse(&right) && right.shape().entries() > left.shape().entries();
            Ok(if is_sparse(&left) && !right_is_larger {
                to_ell(left, device)?.matmul(&to_matrix(right, device)?)?
            } else if is_sparse(&right) {
                // A·B = (Bᵀ·Aᵀ)ᵀ, which keeps B sparse.
                to_ell(transposed(&right)?, device)?
                    .matmul(to_matrix(left, device)?.view().t())?
                    .transpose()?
            } else {
                Product::new(&to_matrix(left, device)?, &to_matrix(right, device)?)
                    .math(math)
                    .compute()?
            })
        };
        let symmetric = matches!(self.formula, Formula::Sandwich { symmetric: true });
        let upper_half = |array: Array<T>| {
            if symmetric {
                mirrored(array, Triangle::Upper)
            } else {
                Ok(array)
            }
        };
        let product = match self.formula {
            Formula::Product { .. } => times(self.left, self.right)?,
            Formula::Sandwich { .. } => {
                let inner = from_matrix(times(upper_half(self.right)?, transposed(&self.left)?)?)?;
                times(self.left, inner)?
            }
        };
        let mut values = product.into_vec()?;
        for (index, value) in self.addend.iter().flat_map(Array::entries) {
            values[index as usize] = values[index as usize].wrapping_plus(value);
        }
        upper_half(Array::dense(self.shape, values)?)
    }
}

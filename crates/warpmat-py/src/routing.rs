//! PyTorch's own products: whether a call is sound, and whether it is faster here.

use std::sync::Mutex;

use pyo3::intern;
use pyo3::prelude::*;
use warpmat::BatchProduct;
use warpmat::internal::Work;

use crate::error::Result;
use crate::tensors::{Tensor, Tensors};

#[pyfunction]
pub fn beats_cublas(capability: u32, multiprocessors: usize) -> Result<bool> {
    Ok(warpmat::internal::beats_cublas(
        capability,
        multiprocessors,
    )?)
}

/// A call of `mm`, `addmm` or their kin: the dimensions that its factors must have, its operands, of
/// which the factors are the last, and its `out`.
#[derive(FromPyObject)]
pub struct Call<'py>(
    (usize, usize),
    Vec<Bound<'py, PyAny>>,
    Option<Bound<'py, PyAny>>,
);

struct Operands<'py> {
    factors: [Tensor<'py>; 2],
    /// Broadcast to the result.
    addend: Option<Tensor<'py>>,
    out: Option<Tensor<'py>>,
    shape: Vec<usize>,
}

impl<'py> Call<'py> {
    /// `None` if the call is not sound, or `out` has to be resized. PyTorch has its own errors.
    fn read(&self, tensors: &Tensors) -> Option<Operands<'py>> {
        let Self(dimensions, operands, out) = self;
        let (addends, [a, b]) = operands.split_last_chunk()?;
        let dtype = |tensor: &Bound<'py, PyAny>| tensor.getattr(intern!(a.py(), "dtype")).ok();
        let (own_type, a) = (dtype(a)?, tensors.read(a)?);
        let beside_a = |tensor| {
            let own = tensors.read(tensor)?;
            (dtype(tensor)?.is(&own_type) && own.layout.gpu == a.layout.gpu).then_some(own)
        };
        let b = beside_a(b)?;
        let (left, right) = (&a.layout.shape, &b.layout.shape);
        if (left.len(), right.len()) != *dimensions {
            return None;
        }
        let (batch, rest) = right.split_at(right.len().saturating_sub(2));
        let (inner, rows) = left.split_last()?;
        if !rows.starts_with(batch) || *inner != rest[0] {
            return None;
        }
        let shape = [rows, &rest[1..]].concat();
        let addend = match addends.first() {
            Some(addend) => Some(beside_a(addend)?.broadcast_to(&shape)?),
            None => None,
        };
        let out = match out {
            Some(out) => Some(beside_a(out).filter(|own| own.layout.shape == shape)?),
            None => None,
        };
        Some(Operands {
            factors: [a, b],
            addend,
            out,
            shape,
        })
    }
}

#[pyfunction]
pub fn is_sound(tensors: &Tensors, call: Call) -> bool {
    call.read(tensors).is_some()
}

/// `alpha * a * b + beta * c` in f32, where `c` may be `out`. Tells whether the call is a usual one:
/// sound, and with an `out` that has no gaps and overlaps no factor. The result is `None` if it is
/// not, or if cuBLAS might be faster.
#[pyfunction]
pub fn matmul_if_faster<'py>(
    tensors: &Tensors,
    call: Call<'py>,
    alpha: f32,
    beta: f32,
    lend: Py<PyAny>,
) -> Result<(bool, Option<Bound<'py, PyAny>>)> {
    let Some(operands) = call.read(tensors) else {
        return Ok((false, None));
    };
    let like = &call.1[call.1.len() - 1];
    let py = like.py();
    let (result, out) = match call.2.clone().zip(operands.out) {
        Some(given) => given,
        None => tensors.empty(like, &operands.shape)?,
    };
    let placement = tensors.placement(py, &out.layout, Some("cpu"))?;
    let ([a, b], mut out) = (operands.factors, out.into_array()?);
    let (a, b) = (a.into_array()?, b.into_array()?);
    let addend = operands.addend.filter(|_| beta != 0.0);
    let addend = addend.map(Tensor::into_array).transpose()?;
    let accumulates = addend.as_ref().is_some_and(|c| out.is_same(c));
    let addend = addend.as_ref().filter(|_| !accumulates);
    if !out.can_receive([&a, &b].into_iter().chain(addend)) {
        return Ok((false, None));
    }
    let device = placement.open([&out], Work::MOVEMENT)?;
    // SAFETY: PyTorch's allocator aligns to 512 bytes, and reuses memory in the order of this stream.
    #[allow(unsafe_code)]
    let device = &unsafe { device.borrowing(lender(lend, like.clone().unbind())) };
    let is_done = placement.run(py, device, out.gpu.is_some(), Work::MOVEMENT, || {
        let mut product = BatchProduct::new(a.batch(device)?, b.batch(device)?);
        if let Some(addend) = addend {
            product = product.add(addend.batch(device)?);
        }
        let product = product.alpha(alpha).beta(beta);
        product.write_if_faster(out.batch_mut(device)?, accumulates)
    })?;
    Ok((true, is_done.then_some(result)))
}

/// `lend(like, bytes)` gives a tensor or `None`. The tensors are freed with the lender.
fn lender(lend: Py<PyAny>, like: Py<PyAny>) -> impl Fn(usize) -> Option<u64> + Send + Sync {
    let lent = Mutex::new(Vec::new());
    move |bytes| {
        Python::attach(|py| {
            let scratch = lend.call1(py, (&like, bytes)).ok()?;
            let address = scratch.call_method0(py, intern!(py, "data_ptr")).ok()?;
            lent.lock().ok()?.push(scratch);
            address.extract(py).ok()
        })
    }
}

//! Products of PyTorch's tensors, checked and allocated here. In Python that takes longer than a
//! small product does.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use warpmat::Math;
use warpmat::internal::{Formula, MOST_AXES};

use crate::array::{Array, Description, Kind};
use crate::call::Placement;
use crate::error::Result;
use crate::{dense, dlpack};

/// What is needed from PyTorch.
#[pyclass(frozen, module = "warpmat._native")]
pub struct Tensors {
    to_dlpack: Py<PyAny>,
    stream_of_gpu: Py<PyAny>,
}

/// A tensor whose memory holds its values.
pub struct Tensor<'py> {
    pub layout: Description,
    capsule: Bound<'py, PyAny>,
}

impl Tensor<'_> {
    pub fn broadcast_to(self, shape: &[usize]) -> Option<Self> {
        let layout = self.layout.broadcast_to(shape)?;
        Some(Self { layout, ..self })
    }

    pub fn into_array(self) -> Result<Array> {
        Array::new(self.layout, self.capsule.unbind())
    }
}

#[pymethods]
impl Tensors {
    #[new]
    fn new(to_dlpack: Py<PyAny>, stream_of_gpu: Py<PyAny>) -> Self {
        Self {
            to_dlpack,
            stream_of_gpu,
        }
    }

    /// `a @ b`, or `None` if the factors need a cast, a copy, broadcasting or an error message.
    fn matmul<'py>(
        &self,
        a: &Bound<'py, PyAny>,
        b: &Bound<'py, PyAny>,
    ) -> Result<Option<Bound<'py, PyAny>>> {
        let (Some(mut left), Some(mut right)) = (self.read(a), self.read(b)) else {
            return Ok(None);
        };
        let Some((shape, matrices)) = product_shapes(&mut left.layout, &mut right.layout) else {
            return Ok(None);
        };
        let (result, mut out) = self.empty(a, &shape)?;
        (out.layout.shape, out.layout.strides) = (matrices, None);
        let placement = self.placement(a.py(), &out.layout, None)?;
        let (operands, out) = ([left.into_array()?, right.into_array()?], out.into_array()?);
        let (formula, arithmetic) = (Formula::Product { tile: None }, (Math::Fast, false));
        let is_done = dense::multiply(a.py(), formula, &operands, out, &placement, arithmetic)?;
        Ok(is_done.then_some(result))
    }
}

impl Tensors {
    /// PyTorch raises an error for a tensor that is sparse, nested, wrapped or on no device.
    pub fn read<'py>(&self, tensor: &Bound<'py, PyAny>) -> Option<Tensor<'py>> {
        let py = tensor.py();
        let number = |of: &Bound<PyAny>, name| of.call_method0(name).ok()?.extract::<usize>().ok();
        let storage = tensor.call_method0(intern!(py, "untyped_storage")).ok()?;
        let start = number(&storage, intern!(py, "data_ptr"))?;
        let memory = start..start + number(&storage, intern!(py, "nbytes"))?;
        let own = self.export(tensor).ok()?;
        // A tensor may have been freed, and autograd's stand-in for zeros has no memory.
        (own.layout.lies_in(memory) && number(tensor, intern!(py, "is_neg"))? == 0).then_some(own)
    }

    fn export<'py>(&self, tensor: &Bound<'py, PyAny>) -> Result<Tensor<'py>> {
        let capsule = self.to_dlpack.bind(tensor.py()).call1((tensor,))?;
        let layout = dlpack::describe(capsule.cast().map_err(PyErr::from)?)?;
        Ok(Tensor { layout, capsule })
    }

    /// A new tensor of the type and on the device of `like`.
    pub fn empty<'py>(
        &self,
        like: &Bound<'py, PyAny>,
        shape: &[usize],
    ) -> Result<(Bound<'py, PyAny>, Tensor<'py>)> {
        let py = like.py();
        let (method, sides) = (intern!(py, "new_empty"), PyTuple::new(py, shape)?);
        // PyTorch reads sides faster one by one than as a tuple.
        let tensor = match shape {
            [] => like.call_method1(method, (sides,))?,
            _ => like.call_method1(method, sides)?,
        };
        let own = self.export(&tensor)?;
        Ok((tensor, own))
    }

    /// PyTorch's current stream beside `tensor`, or else the device named `on_host`.
    pub fn placement(
        &self,
        py: Python,
        tensor: &Description,
        on_host: Option<&str>,
    ) -> PyResult<Placement> {
        Ok(match tensor.gpu {
            Some(gpu) => Placement(
                Some(self.stream_of_gpu.call1(py, (gpu,))?.extract(py)?),
                None,
            ),
            None => Placement(None, on_host.map(Into::into)),
        })
    }
}

/// Makes a vector a row on the left, or a column on the right. Gives the result's shape without
/// those axes, and with them.
fn product_shapes(a: &mut Description, b: &mut Description) -> Option<(Vec<usize>, Vec<usize>)> {
    if (a.kind, a.gpu) != (b.kind, b.gpu) || a.kind? == Kind::U16 {
        return None;
    }
    let (is_row, is_column) = (a.shape.len() == 1, b.shape.len() == 1);
    if is_row {
        a.insert_axis(0);
    }
    if is_column {
        b.insert_axis(1);
    }
    let (left, &[rows, inner]) = a.shape.split_last_chunk()?;
    let (right, &[depth, columns]) = b.shape.split_last_chunk()?;
    let batch = if left.is_empty() { right } else { left };
    if inner != depth || !(right.is_empty() || right == batch) || batch.len() > MOST_AXES {
        return None;
    }
    let sides = [(!is_row).then_some(rows), (!is_column).then_some(columns)];
    let shape = batch.iter().copied().chain(sides.into_iter().flatten());
    Some((shape.collect(), [batch, &[rows, columns]].concat()))
}

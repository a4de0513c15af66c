//! Views as kernels receive them: the twins of the structs in `strided.cuh`.

use bytemuck::{Pod, Zeroable};

use super::{BatchView, BatchViewMut, View, ViewMut};
use crate::Element;
use crate::device::{Source, source};

pub(crate) static STRIDED: Source = source!("strided.cuh");

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Strided {
    address: u64,
    row_stride: usize,
    col_stride: usize,
    batch_stride: usize,
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Rows {
    address: u64,
    row_stride: usize,
    batch_stride: usize,
}

/// Where a product goes, as `alpha * product + beta * addend`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Destination {
    rows: Rows,
    addend: Strided,
    alpha: [u8; 8],
    beta: [u8; 8],
}

impl Destination {
    pub fn new<T: Element>(rows: Rows, addend: Option<Strided>, alpha: T, beta: T) -> Self {
        let slot = |value: T| {
            let mut bytes = [0; 8];
            bytes[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
            bytes
        };
        Self {
            rows,
            addend: addend.unwrap_or_default(),
            alpha: slot(alpha),
            beta: slot(beta),
        }
    }
}

impl<T: Element> BatchView<'_, T> {
    pub(crate) fn strided(&self) -> Strided {
        Strided {
            batch_stride: self.stride,
            ..self.first.strided()
        }
    }
}

impl<T: Element> View<'_, T> {
    pub(crate) fn strided(&self) -> Strided {
        let Self {
            address,
            row_stride,
            col_stride,
            ..
        } = *self;
        Strided {
            address,
            row_stride,
            col_stride,
            batch_stride: 0,
        }
    }
}

impl<T: Element> ViewMut<'_, T> {
    pub(crate) fn strided(&self) -> Rows {
        Rows {
            address: self.address,
            row_stride: self.row_stride,
            batch_stride: 0,
        }
    }
}

impl<T: Element> BatchViewMut<'_, T> {
    pub(crate) fn strided(&self) -> Rows {
        Rows {
            batch_stride: self.view().stride,
            ..self.first.strided()
        }
    }
}

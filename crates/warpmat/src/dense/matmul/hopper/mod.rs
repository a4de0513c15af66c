//! Products on the tensor cores of Hopper GPUs.

mod double;
mod limbs;
mod packed;
mod split;

use super::{BatchProduct, Math};
use crate::device::{Kernels, Properties};
use crate::element::Kind;
use crate::{BatchViewMut, Result, Scalar, ViewMut};

/// Rough rates on an H100, in a microsecond. They only have to tell which path is faster.
const PORTABLE_STEPS: f64 = 20e6;
const PACKED_VALUES: f64 = 0.2e6;

pub fn is_faster<T: Scalar>(product: &BatchProduct<T>, count: usize, gpu: &Properties) -> bool {
    let (m, n, k) = product.sizes();
    if product.math == Math::Ieee || gpu.kernels == Kernels::Portable || k == 0 {
        return false;
    }
    let waves = |rows: usize, cols: usize| {
        (m.div_ceil(rows) * n.div_ceil(cols)).div_ceil(gpu.multiprocessors) as f64
    };
    let (steps, packing) = (
        m as f64 * n as f64 * k as f64,
        (m + n + 256) as f64 * k as f64 / PACKED_VALUES,
    );
    let (portable, tensor) = match T::KIND {
        Kind::F64 => (2.0, 6.0 + waves(128, 128) * (k + 64) as f64 / 14.0),
        Kind::I32 => (
            2.0,
            12.0 + packing + waves(128, 256) * (k + 128) as f64 / 20.0,
        ),
        _ => (
            1.0,
            18.0 + packing + waves(128, 128) * (k + 256) as f64 / 60.0,
        ),
    };
    let start = if count == 1 { 5.0 } else { 0.0 };
    gpu.kernels == Kernels::Hopper || tensor < start + portable * steps / PORTABLE_STEPS
}

/// For one matrix, with k above 0.
pub fn multiply<T: Scalar>(product: &BatchProduct<T>, out: ViewMut<T>) -> Result<()> {
    let out = BatchViewMut::single(out);
    match T::KIND {
        Kind::F64 => double::multiply(product, &out),
        Kind::I32 => packed::in_pieces(product, &out, limbs::multiply),
        _ => packed::in_pieces(product, &out, split::multiply),
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn every_variant_compiles() {
    use crate::device::compiler::testing::{HOPPER, assert_compiles};
    let doubles = [[false, false], [false, true], [true, false], [true, true]].map(double::program);
    assert_compiles(
        doubles
            .into_iter()
            .chain(split::programs())
            .chain(limbs::programs()),
        HOPPER,
    );
}

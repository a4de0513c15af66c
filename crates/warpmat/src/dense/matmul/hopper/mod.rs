//! Products on the tensor cores of Hopper GPUs.

mod double;
mod limbs;
mod packed;
mod split;

use super::{BatchProduct, Math};
use crate::device::{Kernels, Properties};
use crate::element::Kind;
use crate::{BatchViewMut, Result, Scalar, ViewMut};

/// Whether the tensor cores would beat a portable kernel that takes `portable_micros`.
/// The figures are rough ones for an H100.
pub fn is_faster<T: Scalar>(
    product: &BatchProduct<T>,
    portable_micros: f64,
    gpu: &Properties,
) -> bool {
    let (m, n, k) = product.sizes();
    if product.math == Math::Ieee || gpu.kernels == Kernels::Portable || k == 0 {
        return false;
    }
    let waves =
        |cols: usize| (m.div_ceil(128) * n.div_ceil(cols)).div_ceil(gpu.multiprocessors) as f64;
    let (packing, k) = ((m + n + 256) as f64 * k as f64 / 0.22e6, k as f64);
    let micros = match T::KIND {
        Kind::F64 => 6.0 + waves(128) * (k + 64.0) / 14.0,
        // The plain units multiply integers at half the rate of floats.
        Kind::I32 => (12.0 + packing + waves(256) * (k + 128.0) / 20.0) / 1.8,
        _ => 18.0 + packing + waves(128) * (k + 256.0) / 60.0,
    };
    gpu.kernels == Kernels::Hopper || micros < portable_micros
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

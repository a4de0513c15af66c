//! The f64 product on `mma`.

use crate::dense::matmul::BatchProduct;
use crate::dense::matmul::gpu::{destination, is_along_k};
use crate::dense::strided::STRIDED;
use crate::device::{Program, Source, source};
use crate::{BatchViewMut, Result, Scalar};

static DOUBLE: Source = source!("double_product.cu", STRIDED);

const TILE: usize = 128;
const DEPTH: usize = 16;
const STAGES: usize = 4;

pub fn program(along_k: [bool; 2]) -> Program {
    let program = DOUBLE
        .program()
        .define("T", "double")
        .define("DEPTH", DEPTH)
        .define("STAGES", STAGES);
    program
        .define("A_ALONG_K", along_k[0])
        .define("B_ALONG_K", along_k[1])
}

pub fn multiply<T: Scalar>(product: &BatchProduct<T>, out: &BatchViewMut<T>) -> Result<()> {
    let ((m, n, k), a, b) = (product.sizes(), product.a.first, product.b.first.t());
    let is_upper_only = u32::from(product.is_upper_only);
    program([is_along_k(a), is_along_k(b)])
        .kernel("double_product", m.div_ceil(TILE) * n.div_ceil(TILE), 256)
        .shared(STAGES * 2 * TILE * (DEPTH + 4) * size_of::<f64>())
        .run(
            out.first.device,
            &[
                &a.strided(),
                &b.strided(),
                &destination(product, out),
                &m,
                &n,
                &k,
                &is_upper_only,
            ],
        )
}

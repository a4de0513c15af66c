//! A product on a GPU or the simulator, as its method receives it.

use bytemuck::{Pod, Zeroable};

use super::BatchProduct;
use super::problem::{Problem, Symmetry};
use crate::dense::strided::{Rows, Strided};
use crate::device::{Program, Source, source};
use crate::element::Number;
use crate::{BatchViewMut, Device, Result, Scalar};

pub static PRODUCT: Source = source!("product.cuh");
pub static WRITE_TILE: Source = source!("write_tile.cuh");

/// Where a product goes, as `alpha * product + beta * addend`: its twin is in `product.cuh`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Destination {
    pub rows: Rows,
    addend: Strided,
    alpha: [u8; 8],
    beta: [u8; 8],
    symmetry: u64,
}

impl Destination {
    /// Takes the bare products.
    pub fn bare(rows: Rows, problem: &Problem) -> Self {
        Self {
            rows,
            alpha: match problem.number {
                Number::F32 => slot(1f32),
                Number::F64 => slot(1f64),
                Number::I32 => slot(1i32),
                Number::I64 => slot(1i64),
            },
            symmetry: u64::from(problem.symmetry != Symmetry::None),
            ..Self::zeroed()
        }
    }
}

fn slot<T: Pod>(value: T) -> [u8; 8] {
    let mut bytes = [0; 8];
    bytes[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
    bytes
}

/// The twin of `Product` in `product.cuh`. `b` is B's transpose.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct DeviceProduct {
    pub a: Strided,
    pub b: Strided,
    pub out: Destination,
    pub m: usize,
    pub n: usize,
    pub k: usize,
    pub count: usize,
    pub slices: usize,
    pub slice_depth: usize,
}

/// What a kernel is specialised on, beside its own tiling, to leave out the code that it does not need.
#[derive(Clone, Copy)]
pub struct Features {
    pub number: Number,
    pub along_k: [bool; 2],
    pub wide: [bool; 2],
    pub has_one_axis: bool,
    pub adds: bool,
    pub is_symmetric: bool,
    /// Whether the result cannot stay in L2, and so had better not push the operands out.
    pub streams_result: bool,
}

impl Features {
    pub fn of(problem: &Problem, product: &DeviceProduct) -> Self {
        let operands = [product.a, product.b, product.out.addend];
        Self {
            number: problem.number,
            along_k: [problem.a.is_along_k, problem.b.is_along_k],
            wide: [problem.a.is_wide, problem.b.is_wide],
            has_one_axis: operands.iter().all(|own| own.axes.is_one()),
            adds: product.out.addend.address != 0,
            is_symmetric: problem.symmetry != Symmetry::None,
            streams_result: problem.result_bytes() >= 64 << 20,
        }
    }

    /// Two sets in which each feature is once on and once off.
    #[cfg(test)]
    pub fn samples(number: Number) -> [Self; 2] {
        [true, false].map(|flag| Self {
            number,
            along_k: [flag, !flag],
            wide: [flag, flag],
            has_one_axis: flag,
            adds: flag,
            is_symmetric: !flag,
            streams_result: flag,
        })
    }

    pub fn program(self, source: &'static Source) -> Program {
        let program = source.program().define("T", self.number.cuda());
        match self.has_one_axis {
            true => program.define("HAS_ONE_AXIS", true),
            false => program,
        }
    }

    /// For a kernel that includes `write_tile.cuh`.
    pub fn writing_program(self, source: &'static Source) -> Program {
        self.program(source)
            .define("ADDS", self.adds)
            .define("IS_SYMMETRIC", self.is_symmetric)
            .define("STREAMS_RESULT", self.streams_result)
    }
}

/// The check for overflow, which must pass before the output is written.
#[derive(Clone, Copy)]
pub struct RangeCheck<'a> {
    pub run: &'a dyn Fn() -> Result<()>,
    /// Whether the operands' largest entries leave no need to run it.
    pub is_needless: &'a dyn Fn([f64; 2]) -> Result<bool>,
}

pub struct Job<'a> {
    pub device: &'a Device,
    pub problem: Problem,
    /// With k in one slice.
    pub product: DeviceProduct,
    pub check_range: Option<RangeCheck<'a>>,
}

impl<'a> Job<'a> {
    pub fn new<T: Scalar>(
        device: &'a Device,
        product: &BatchProduct<T>,
        out: &BatchViewMut<T>,
    ) -> Self {
        let problem = Problem::new(product, out);
        let addend = product.accumulates.then(|| out.view()).or(product.addend);
        Self {
            device,
            check_range: None,
            problem,
            product: DeviceProduct {
                a: product.a.strided(),
                b: product.b.t().strided(),
                out: Destination {
                    rows: out.strided(),
                    addend: addend.map(|addend| addend.strided()).unwrap_or_default(),
                    alpha: slot(product.alpha),
                    beta: slot(product.beta),
                    symmetry: problem.symmetry as u64,
                },
                m: problem.m,
                n: problem.n,
                k: problem.k,
                count: problem.count,
                slices: 1,
                slice_depth: problem.k,
            },
        }
    }
}

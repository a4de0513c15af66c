//! Cuts k into slices, where there are too few tiles to fill the GPU, and adds up their results.

use std::fmt;

use super::job::{Destination, DeviceProduct, Features, Job, PRODUCT};
use super::problem::Problem;
use crate::Result;
use crate::dense::strided::{Rows, STRIDED};
use crate::device::{Buffer, Program, Source, arguments, source};

static SUM: Source = source!("sum_slices.cu", STRIDED, PRODUCT);

arguments! {
    SumArguments for "sum_slices" {
        partial: u64,
        out: Destination,
        m: u32,
        n: u32,
        count: u32,
        slices: u32,
        lanes: u32,
    }
}

const THREADS: usize = 256;
/// From here on a thread sums four results, since there are threads enough to fill the GPU.
const MANY_RESULTS: usize = 1 << 16;
const MOST_PARTIAL_BYTES: usize = 48 << 20;
/// The most blocks that a cluster may have on any GPU.
pub const LARGEST_CLUSTER: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub struct Slices {
    pub count: usize,
    pub depth: usize,
    /// A tile's slices form a cluster, which adds them up itself.
    pub are_clustered: bool,
}

impl Slices {
    pub fn one(problem: &Problem) -> Self {
        Self {
            count: 1,
            depth: problem.k,
            are_clustered: false,
        }
    }

    /// The cuts that are worth an estimate, for `tiles` tiles, and `places` that each hold `resident`
    /// of them at a time. A slice is a multiple of `step`.
    pub fn candidates(
        problem: &Problem,
        tiles: usize,
        (places, resident): (usize, usize),
        step: usize,
    ) -> Vec<Self> {
        let mut all = vec![Self::one(problem)];
        if tiles >= 4 * places * resident {
            return all;
        }
        let filling = (1..=resident)
            .chain([2 * resident])
            .map(|each| each * places);
        let filling = filling.chain([places / 2]).map(|blocks| blocks / tiles);
        for wanted in filling.chain([2, 3, 4, 6, 8]) {
            let depth = problem
                .k
                .div_ceil(wanted.max(1))
                .max(1)
                .next_multiple_of(step);
            let count = problem.k.div_ceil(depth);
            let slices = Self {
                count,
                depth,
                are_clustered: false,
            };
            if count > 1
                && slices.scratch_bytes(problem) <= MOST_PARTIAL_BYTES
                && all.iter().all(|known| known.count != count)
            {
                all.push(slices);
            }
        }
        all
    }

    /// The same slices as a cluster, if one can hold them.
    pub fn clustered(self) -> Option<Self> {
        (2..=LARGEST_CLUSTER).contains(&self.count).then_some(Self {
            are_clustered: true,
            ..self
        })
    }

    pub fn scratch_bytes(self, problem: &Problem) -> usize {
        match self.count > 1 && !self.are_clustered {
            true => self.count * problem.result_bytes(),
            false => 0,
        }
    }

    /// Those of the product that [`run`](Self::run) gives to `launch`.
    pub fn features(self, job: &Job) -> Features {
        let mut product = job.product;
        if self.scratch_bytes(&job.problem) > 0 {
            product.out = Destination::bare(product.out.rows, &job.problem);
        }
        Features::of(&job.problem, &product)
    }

    /// Has `launch` compute the slices, and adds them up if its kernels leave that to be done.
    pub fn run(self, job: &Job, launch: impl FnOnce(DeviceProduct) -> Result<()>) -> Result<()> {
        let Problem { m, n, count, .. } = job.problem;
        let product = DeviceProduct {
            slices: self.count,
            slice_depth: self.depth,
            ..job.product
        };
        let partial = Buffer::<u8>::new(job.device, self.scratch_bytes(&job.problem))?;
        if partial.len() == 0 {
            return launch(product);
        }
        let rows = Rows {
            address: partial.address(),
            row_stride: n,
            batch_stride: m * n,
        };
        let out = Destination::bare(rows, &job.problem);
        launch(DeviceProduct { out, ..product })?;

        // A thread's loads are all in flight at once, as long as a warp still reads whole sectors.
        let each = if count * m * n >= MANY_RESULTS { 4 } else { 1 };
        let groups = (self.count * each).div_ceil(16).next_power_of_two();
        let lanes = (THREADS / groups).max((m * n).next_power_of_two().min(8));
        program(Features::of(&job.problem, &job.product), each)
            .launch(count * (m * n).div_ceil(each * lanes), THREADS)
            .early()
            .run(
                job.device,
                &SumArguments {
                    partial: partial.address(),
                    out: job.product.out,
                    m: m as u32,
                    n: n as u32,
                    count: count as u32,
                    slices: self.count as u32,
                    lanes: lanes as u32,
                },
            )
    }
}

impl fmt::Display for Slices {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.count, self.are_clustered) {
            (1, _) => Ok(()),
            (count, false) => write!(f, ", {count} slices"),
            (count, true) => write!(f, ", a cluster of {count} slices"),
        }
    }
}

fn program(features: Features, each: usize) -> Program {
    features
        .program(&SUM)
        .define("THREADS", THREADS)
        .define("EACH", each)
        .taking::<SumArguments>()
}

#[test]
#[ignore = "needs NVRTC"]
fn every_variant_compiles() {
    use crate::device::compiler::testing::{PORTABLE, assert_compiles};
    use crate::element::Number;
    assert_compiles(
        Number::ALL
            .into_iter()
            .flat_map(Features::samples)
            .map(|features| program(features, if features.adds { 4 } else { 1 })),
        PORTABLE,
    );
}

//! f64 products, and f32 ones that are too small or too thin to pack, on Hopper's f64 tensor cores:
//! see `double.cuh`.

use super::job::{DeviceProduct, Features, Job, PRODUCT, WRITE_TILE};
use super::method::{Bid, Method};
use super::problem::Problem;
use super::rates;
use super::slices::LARGEST_CLUSTER;
use super::tiling::{self, Tiling};
use crate::dense::strided::STRIDED;
use crate::device::{Card, Program, Source, TensorCores, arguments, source};
use crate::element::Number;
use crate::{Blocks, Math, Result, Threads};

pub static DOUBLE_MMA: Source = source!("double_mma.cuh");
pub static DOUBLE: Source = source!("double.cuh", DOUBLE_MMA);
static KERNEL: Source = source!("double_product.cu", STRIDED, PRODUCT, DOUBLE, WRITE_TILE);

arguments! {
    DoubleArguments for "double_product" { product: DeviceProduct }
}

pub static METHOD: Method = Method {
    name: "double",
    bids,
    launch,
};

const FOR_F64: &[Tiling] = &[
    Tiling::new((128, 128), (64, 32), 16, 1),
    Tiling::new((128, 64), (64, 32), 16, 2),
    Tiling::new((64, 128), (32, 64), 16, 2),
    Tiling::new((96, 64), (48, 32), 16, 2),
    Tiling::new((64, 96), (32, 48), 16, 2),
    Tiling::new((128, 40), (32, 40), 16, 2),
    Tiling::new((128, 16), (32, 16), 16, 2),
    Tiling::new((16, 128), (16, 32), 16, 2),
    Tiling::new((64, 64), (32, 32), 16, 3),
    Tiling::new((64, 48), (32, 24), 16, 3),
    Tiling::new((48, 64), (48, 16), 16, 3),
    Tiling::new((64, 32), (32, 16), 16, 4),
    Tiling::new((32, 64), (16, 32), 16, 4),
    Tiling::new((32, 32), (32, 16), 32, 3).layered(2),
    Tiling::new((64, 16), (32, 16), 32, 2).layered(2),
    Tiling::new((16, 64), (16, 32), 32, 2).layered(2),
    Tiling::new((64, 8), (32, 8), 32, 2).layered(2),
    Tiling::new((32, 16), (16, 16), 64, 2).layered(4),
    Tiling::new((16, 32), (16, 16), 64, 2).layered(4),
    Tiling::new((16, 16), (16, 16), 64, 3).layered(4),
];

pub const FOR_F32: &[Tiling] = &[
    Tiling::new((64, 64), (32, 32), 32, 3),
    Tiling::new((64, 48), (32, 24), 32, 3),
    Tiling::new((48, 64), (48, 16), 32, 3),
    Tiling::new((64, 40), (16, 40), 32, 3),
    Tiling::new((128, 16), (32, 16), 32, 2),
    Tiling::new((16, 128), (16, 32), 32, 2),
    Tiling::new((64, 32), (32, 32), 32, 3).layered(2),
    Tiling::new((32, 64), (32, 32), 32, 3).layered(2),
    Tiling::new((32, 32), (32, 16), 64, 2).layered(4),
    Tiling::new((64, 16), (32, 16), 32, 4).layered(2),
    Tiling::new((16, 64), (16, 32), 32, 4).layered(2),
    Tiling::new((64, 8), (32, 8), 64, 2).layered(4),
    Tiling::new((32, 16), (16, 16), 64, 3).layered(4),
    Tiling::new((16, 32), (16, 16), 64, 3).layered(4),
    Tiling::new((16, 16), (16, 16), 128, 2).layered(8),
];

fn tilings(number: Number) -> &'static [Tiling] {
    match number {
        Number::F64 => FOR_F64,
        Number::F32 => FOR_F32,
        Number::I32 | Number::I64 => &[],
    }
}

/// Whether the f64 tensor cores may multiply this type.
pub fn is_usable(number: Number, math: Math, card: &Card) -> bool {
    !tilings(number).is_empty()
        && math != Math::Ieee
        && card.tensor_cores() == Some(TensorCores::Hopper)
}

fn bids(problem: &Problem, card: &Card) -> Vec<Bid> {
    if problem.k == 0 || !is_usable(problem.number, problem.math, card) {
        return Vec::new();
    }
    let along_k = [problem.a.is_along_k, problem.b.is_along_k];
    let wide = [problem.a.is_wide, problem.b.is_wide];
    let shared_bytes =
        |tiling, depth| Ring::new(tiling, problem.number, along_k, wide).shared_bytes(depth);
    tiling::bids(
        "double",
        tilings(problem.number),
        Some(&shared_bytes),
        problem,
        card,
    )
}

/// A block's buffers in shared memory.
struct Ring {
    stages: usize,
    stage_depth: usize,
    stage_bytes: usize,
    /// The tile's results take the buffers' place at the end.
    result_bytes: usize,
}

impl Ring {
    fn new(tiling: Tiling, number: Number, along_k: [bool; 2], wide: [bool; 2]) -> Self {
        // The twin of `Feeder::VALUES`.
        let values = |lines: usize, is_along_k: bool| match is_along_k {
            true => lines * (tiling.depth + 4),
            false => tiling.depth * (lines.next_power_of_two() + 2 * number.wide()),
        };
        let (rows, cols) = tiling.block;
        let stage_bytes = (values(rows, along_k[0]) + values(cols, along_k[1])) * number.size();
        // Single values pass through L1, and its size limits how many can be under way.
        let room = match wide {
            [true, true] => rates::SHARED_BYTES,
            _ => rates::SHARED_BYTES_SPARING_L1,
        };
        let holds_four = rates::blocks_in(room, 4 * stage_bytes) >= tiling.resident;
        Self {
            stages: if holds_four { 4 } else { 3 },
            stage_depth: tiling.depth,
            stage_bytes,
            result_bytes: tiling.layers * rows * (cols + 8) * number.size(),
        }
    }

    /// For slices of at most `depth`.
    fn shared_bytes(&self, depth: usize) -> usize {
        let used = self.stages.min(depth / self.stage_depth + 1);
        (used * self.stage_bytes).max(self.result_bytes)
    }
}

/// A kernel that includes `double.cuh`.
pub struct Kernel {
    pub program: Program,
    pub threads: usize,
    pub shared_bytes: usize,
}

impl Kernel {
    /// For slices of at most `depth`.
    pub fn new(source: &'static Source, tiling: Tiling, features: Features, depth: usize) -> Self {
        let Features {
            number,
            along_k,
            wide,
            ..
        } = features;
        let ring = Ring::new(tiling, number, along_k, wide);
        Self {
            program: tiling
                .specialise(source, features)
                .define("WARP_ROWS", tiling.part.0)
                .define("WARP_COLS", tiling.part.1)
                .define("LAYERS", tiling.layers)
                .define("A_IS_WIDE", wide[0])
                .define("B_IS_WIDE", wide[1])
                .define("STAGES", ring.stages)
                .define("STAGE_BYTES", ring.stage_bytes),
            threads: 32 * tiling.parts(),
            shared_bytes: ring.shared_bytes(depth),
        }
    }
}

fn kernel(tiling: Tiling, features: Features, depth: usize, is_clustered: bool) -> Kernel {
    let kernel = Kernel::new(&KERNEL, tiling, features, depth);
    let program = kernel
        .program
        .define("IS_CLUSTERED", is_clustered)
        .define("LARGEST_CLUSTER", LARGEST_CLUSTER);
    Kernel {
        program: program.taking::<DoubleArguments>(),
        ..kernel
    }
}

fn launch(job: &Job, bid: &Bid) -> Result<()> {
    let (problem, slices) = (&job.problem, bid.slices);
    let tiling = tilings(problem.number)[bid.tiling];
    let blocks = Blocks::new(problem.tiles(tiling.block), slices.count, 1);
    slices.run(job, |product| {
        let features = Features::of(problem, &product);
        let Kernel {
            program,
            threads,
            shared_bytes,
        } = kernel(tiling, features, slices.depth, slices.are_clustered);
        program
            .launch_grid(blocks, Threads::new(threads, 1, 1))
            .shared(shared_bytes)
            .clustered(if slices.are_clustered {
                slices.count
            } else {
                1
            })
            .run(job.device, &DoubleArguments { product })
    })
}

#[test]
#[ignore = "needs NVRTC"]
fn every_variant_compiles_for_hopper() {
    use crate::device::compiler::testing::{HOPPER, assert_compiles};
    let programs = Number::ALL.into_iter().flat_map(|number| {
        tilings(number).iter().flat_map(move |&tiling| {
            Features::samples(number).map(|own| kernel(tiling, own, 1, own.adds).program)
        })
    });
    assert_compiles(programs, HOPPER);
}

#[test]
fn every_tiling_has_room_for_its_resident_blocks() {
    let pairs = [[true, true], [true, false], [false, true], [false, false]];
    for number in Number::ALL {
        for &tiling in tilings(number) {
            for (along_k, wide) in pairs.into_iter().flat_map(|a| pairs.map(|b| (a, b))) {
                let bytes = Ring::new(tiling, number, along_k, wide).shared_bytes(1 << 20);
                assert!(
                    rates::blocks_in(rates::SHARED_BYTES, bytes) >= tiling.resident,
                    "{number:?} {:?}, {along_k:?}, {wide:?}: {bytes} bytes",
                    tiling.block
                );
            }
        }
    }
}

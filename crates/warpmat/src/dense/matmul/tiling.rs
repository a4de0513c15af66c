//! Which tile the register-tiled kernel takes for a shape, and into how many slices it cuts k.

use crate::Scalar;
use crate::dense::strided::STRIDED;
use crate::device::{Program, Properties, Source, source};

static TILED: Source = source!("tiled.cu", STRIDED);

// Rough figures for an H100, in microseconds. They only have to rank the choices.
const STEPS_ON_A_MULTIPROCESSOR: f64 = 185e3;
const FETCH_LATENCY: f64 = 1.0;
const LAUNCH: f64 = 4.0;
const PARTIAL_SUM_BYTES: f64 = 1.2e6;

/// The part of the result that a block of `tiled.cu` owns, and a thread within it.
#[derive(Clone, Copy)]
pub struct Tiling {
    block: (usize, usize),
    thread: (usize, usize),
    /// Values of k in a step.
    depth: usize,
    /// How many blocks should fit on a multiprocessor.
    resident: usize,
    /// Its rate on full tiles, as a share of the largest tiling's.
    speed: f64,
}

#[rustfmt::skip]
pub const TILINGS: [Tiling; 6] = [
    Tiling { block: (128, 128), thread: (8, 16), depth: 8, resident: 2, speed: 1.0 },
    Tiling { block: (64, 64), thread: (8, 4), depth: 16, resident: 4, speed: 0.8 },
    Tiling { block: (64, 32), thread: (4, 4), depth: 32, resident: 4, speed: 0.62 },
    Tiling { block: (16, 32), thread: (2, 2), depth: 64, resident: 4, speed: 0.3 },
    Tiling { block: (64, 8), thread: (2, 2), depth: 32, resident: 4, speed: 0.22 },
    Tiling { block: (8, 64), thread: (2, 2), depth: 32, resident: 4, speed: 0.22 },
];

impl Tiling {
    /// An f64 takes twice the registers and shared memory.
    pub fn for_type<T>(self) -> Self {
        if size_of::<T>() == 4 {
            return self;
        }
        let thread = (self.thread.0, self.thread.1.min(8));
        Self {
            thread,
            depth: self.depth / 2,
            resident: self.resident / 2,
            speed: self.speed / 2.0,
            ..self
        }
    }

    pub fn threads(self) -> usize {
        (self.block.0 / self.thread.0) * (self.block.1 / self.thread.1)
    }

    pub fn program<T: Scalar>(self, along_k: [bool; 2]) -> Program {
        TILED
            .program()
            .define("T", T::CUDA)
            .define("BLOCK_ROWS", self.block.0)
            .define("BLOCK_COLS", self.block.1)
            .define("THREAD_ROWS", self.thread.0)
            .define("THREAD_COLS", self.thread.1)
            .define("DEPTH", self.depth)
            .define("RESIDENT", self.resident)
            .define("A_ALONG_K", along_k[0])
            .define("B_ALONG_K", along_k[1])
    }
}

#[derive(Clone, Copy)]
pub struct Plan {
    pub tiling: Tiling,
    /// In the whole batch.
    pub tiles: usize,
    /// k is cut into `slices` of `depth`, where there are too few tiles to fill the GPU.
    pub depth: usize,
    pub slices: usize,
    /// About how long it takes.
    pub micros: f64,
}

impl Plan {
    /// For `count` products of these sizes, none of them empty.
    pub fn fastest<T>(
        (m, n, k): (usize, usize, usize),
        count: usize,
        may_slice: bool,
        gpu: &Properties,
    ) -> Self {
        let plan = |tiling: Tiling, blocks_each: usize| {
            let tiles = m.div_ceil(tiling.block.0) * n.div_ceil(tiling.block.1) * count;
            let depth = k
                .div_ceil((gpu.multiprocessors * blocks_each / tiles).max(1))
                .max(1)
                .next_multiple_of(tiling.depth);
            let slices = k.div_ceil(depth).max(1);
            let turns = (tiles * slices).div_ceil(gpu.multiprocessors);
            // Starting and ending a block costs about as much as this many more values of k.
            let steps = (turns * tiling.block.0 * tiling.block.1) as f64 * (depth + 32) as f64;
            let working = steps / (STEPS_ON_A_MULTIPROCESSOR * tiling.speed);
            let waiting = (turns.div_ceil(tiling.resident) * (depth / tiling.depth + 1)) as f64
                * FETCH_LATENCY;
            let partial_bytes = (slices * m * n * size_of::<T>()) as f64;
            let summing = if slices > 1 {
                LAUNCH + partial_bytes / PARTIAL_SUM_BYTES
            } else {
                0.0
            };
            Self {
                tiling,
                tiles,
                depth,
                slices,
                micros: LAUNCH + working.hypot(waiting) + summing,
            }
        };
        let tilings = TILINGS.map(Tiling::for_type::<T>);
        let plans = tilings.iter().flat_map(|&tiling| {
            (0..=if may_slice { tiling.resident } else { 0 }).map(move |each| plan(tiling, each))
        });
        plans.fold(plan(tilings[0], 0), |best, other| {
            if other.micros < best.micros {
                other
            } else {
                best
            }
        })
    }
}

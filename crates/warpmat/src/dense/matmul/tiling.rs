//! How the kernels that read their operands as they lie, `plain` and `double`, divide a result.

use super::job::Features;
use super::method::{Bid, Blocking, Work};
use super::problem::Problem;
use super::rates;
use super::slices::Slices;
use crate::device::{Card, Program, Source};

#[derive(Clone, Copy)]
pub struct Tiling {
    pub block: (usize, usize),
    /// What a thread owns, or on the tensor cores a warp.
    pub part: (usize, usize),
    /// How many threads or warps take turns along k for each part.
    pub layers: usize,
    /// Values of k in a step.
    pub depth: usize,
    /// How many blocks should fit on a multiprocessor.
    pub resident: usize,
}

impl Tiling {
    pub const fn new(
        block: (usize, usize),
        part: (usize, usize),
        depth: usize,
        resident: usize,
    ) -> Self {
        Self {
            block,
            part,
            layers: 1,
            depth,
            resident,
        }
    }

    pub const fn layered(self, layers: usize) -> Self {
        Self { layers, ..self }
    }

    pub fn parts(self) -> usize {
        self.layers * (self.block.0 / self.part.0) * (self.block.1 / self.part.1)
    }

    /// `source` with the definitions that both kernels take.
    pub fn specialise(self, source: &'static Source, features: Features) -> Program {
        features
            .writing_program(source)
            .define("BLOCK_ROWS", self.block.0)
            .define("BLOCK_COLS", self.block.1)
            .define("DEPTH", self.depth)
            .define("RESIDENT", self.resident)
            .define("A_ALONG_K", features.along_k[0])
            .define("B_ALONG_K", features.along_k[1])
    }
}

/// A bid for each of `tilings` with each worthwhile cut of k. A kernel for Hopper tells its
/// `shared_bytes` for a tiling and a slice's depth, and may have clusters.
pub fn bids(
    method: &str,
    tilings: &[Tiling],
    shared_bytes: Option<&dyn Fn(Tiling, usize) -> usize>,
    problem: &Problem,
    card: &Card,
) -> Vec<Bid> {
    let mut bids = Vec::new();
    for (index, tiling) in tilings.iter().enumerate() {
        let Tiling {
            block,
            depth,
            resident,
            ..
        } = *tiling;
        let kernel = format!("{method} {}x{}x{depth}", block.0, block.1);
        let tiles = problem.computed_tiles(block);
        let runs = [
            (problem.a, problem.m, block.0),
            (problem.b, problem.n, block.1),
        ]
        .map(|(storage, lines, side)| match storage.is_along_k {
            true if problem.k > depth => depth,
            false if lines > side => side,
            _ => depth * side,
        });
        let cuts = Slices::candidates(problem, tiles, (card.multiprocessors, resident), depth);
        let clustered = cuts.iter().filter_map(|slices| slices.clustered());
        for slices in cuts
            .iter()
            .copied()
            .chain(clustered.filter(|_| shared_bytes.is_some()))
        {
            let fitting = shared_bytes
                .map(|bytes| rates::blocks_in(rates::SHARED_BYTES, bytes(*tiling, slices.depth)));
            let blocking = Blocking {
                tiles,
                resident: resident.min(fitting.unwrap_or(resident)),
                steps: slices.depth.next_multiple_of(8 * tiling.layers) as f32 / depth as f32,
                runs,
            };
            bids.push(Bid {
                kernel: kernel.clone(),
                tiling: index,
                slices,
                work: Work::new(problem, card, &blocking, slices),
                scratch_bytes: slices.scratch_bytes(problem),
            });
        }
    }
    bids
}

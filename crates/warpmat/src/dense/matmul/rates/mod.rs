//! Every figure that the choice of a method rests on.
//!
//! `h100.rs` has each kernel's rates, which `bench/fit.py` fits to the times that `bench/sweep.py`
//! takes on an H100. No other card has been measured: for those, the H100's rates are scaled by the
//! peaks that NVIDIA publishes.

#[rustfmt::skip]
mod h100;

use super::method::Work;
use super::problem::Problem;
use super::slices::Slices;
use crate::device::{Card, TensorCores};
use crate::element::Number;

/// A multiprocessor's peaks, in multiply-adds a cycle.
struct Peaks {
    /// From the table of throughputs in CUDA's programming guide.
    f32: f32,
    f64: f32,
    i32: f32,
    /// On the tensor cores, with sums of 32 bits: a card's dense peak over its multiprocessors and clock.
    f16: f32,
    i8: f32,
    /// Gigabytes a second, over the multiprocessors.
    bandwidth: f32,
}

/// Those of the card that is named beside them. Some professional cards sum f16 twice as fast as the
/// GeForce of their architecture, which is taken so that none of them gets a slower method.
const fn peaks(capability: u32) -> Peaks {
    let (f32, f64, f16, i8, bandwidth) = match capability {
        ..80 => (64.0, 2.0, 512.0, 1024.0, 320.0 / 40.0), // T4
        80 => (64.0, 32.0, 1024.0, 2048.0, 1555.0 / 108.0), // A100
        81..89 => (128.0, 2.0, 256.0, 1024.0, 936.0 / 82.0), // GeForce RTX 3090
        89 => (128.0, 2.0, 256.0, 1024.0, 1008.0 / 128.0), // GeForce RTX 4090
        90..100 => (128.0, 64.0, 2048.0, 4096.0, 3350.0 / 132.0), // H100
        100 => (128.0, 64.0, 4096.0, 8192.0, 8000.0 / 148.0), // B200
        103 => (128.0, 2.0, 4096.0, 256.0, 8000.0 / 148.0), // B300
        _ => (128.0, 2.0, 256.0, 1024.0, 1792.0 / 170.0), // GeForce RTX 5090
    };
    Peaks {
        f32,
        f64,
        i32: 64.0,
        f16,
        i8,
        bandwidth,
    }
}

/// Ends the name of a kernel on `mma.sync`. It packs and writes as its twin on `wgmma`, whose rates it has.
pub const ON_MMA: &str = " on mma";

/// How much longer `split` or `limbs` takes than `h100.rs` says, which has f32 and i32 on `wgmma`.
fn further_micros(card: &Card, number: Number, work: &Work) -> f32 {
    /// How many times as long a step on `mma.sync` takes on the H100. No later card is taken to do
    /// better, since the peaks of those too are for other instructions.
    const LEAST_SLOWER: f32 = 1.9;
    /// Where a peak is that of `mma.sync`, it is taken to fall this much further short than `wgmma` does.
    const SHORTFALL: f32 = 1.1;
    let (own, measured) = (peaks(card.capability), peaks(90));
    // The microseconds are from the H100's products of 4096. An i64 that needs every limb has 36 pairs
    // to an i32's 10, and four more passes over each tile.
    let (lower, step_micros, pairs, passes_micros) = match number {
        Number::F32 | Number::F64 => (measured.f16 / own.f16, 1.06, 1.0, 0.0),
        Number::I32 => (measured.i8 / own.i8, 6.3, 1.0, 0.0),
        Number::I64 => (measured.i8 / own.i8, 6.3, 3.6, 75.0),
    };
    let slower = match card.tensor_cores() {
        Some(TensorCores::Hopper) => 1.0,
        _ => (SHORTFALL * lower).max(LEAST_SLOWER),
    };
    let (tiles, steps) = (work.busy[0], work.busy[3]);
    steps * step_micros * (slower * pairs - 1.0) + tiles * passes_micros
}

/// The most that one of Hopper's multiprocessors makes shared memory, of the 256 KiB that also hold L1.
pub const SHARED_BYTES: usize = 228 << 10;
/// The next size down, which leaves L1 twice as much.
pub const SHARED_BYTES_SPARING_L1: usize = 196 << 10;

/// How many blocks that each take `bytes` of shared memory fit in `room`.
pub fn blocks_in(room: usize, bytes: usize) -> usize {
    room / (bytes + 1024)
}

/// A cluster must lie within one group of multiprocessors, so those of more than two blocks leave
/// some idle. Of the shares that were tried, this one predicted the H100's times best.
pub fn usable_multiprocessors(card: &Card, slices: Slices) -> usize {
    match slices.are_clustered && slices.count > 2 {
        true => card.multiprocessors * 85 / 100,
        false => card.multiprocessors,
    }
}

/// About how many microseconds `kernel` takes for `work`. `bench/fit.py` has the same formula for the H100.
pub fn micros(card: &Card, number: Number, kernel: &str, work: &Work) -> f32 {
    let (own, measured) = (peaks(card.capability), peaks(90));
    let kernel = kernel.trim_end_matches(ON_MMA);
    let is_packed = kernel.starts_with("split") || kernel == "limbs";
    let (table, slower) = match number {
        Number::F32 if is_packed => (h100::F32, 1.0),
        Number::I32 | Number::I64 if is_packed => (h100::I32, 1.0),
        Number::F32 => (h100::F32, measured.f32 / own.f32),
        Number::F64 => (h100::F64, measured.f64 / own.f64),
        Number::I32 => (h100::I32, measured.i32 / own.i32),
        // It has the tiles of f64, and on the H100 a multiply-add takes as long as five of 32 bits.
        Number::I64 => (h100::F64, 5.0 * measured.f64 / own.i32),
    };
    let further = match is_packed {
        true => further_micros(card, number, work),
        false => 0.0,
    };
    let Some((_, rates)) = table.iter().find(|(name, _)| *name == kernel) else {
        return f32::INFINITY;
    };
    let narrower = measured.bandwidth * 132.0 / (own.bandwidth * card.multiprocessors as f32);
    let mut work = *work;
    // The bytes of slices and of repacking.
    for index in [2, 4, 5] {
        work.serial[index] *= narrower;
    }
    let [serial, busy, waiting, memory] = std::array::from_fn(|group| {
        let pairs = rates.groups()[group].iter().zip(work.groups()[group]);
        pairs.map(|(rate, amount)| rate * amount).sum::<f32>()
    });
    // These three overlap, but not perfectly.
    let overlapping = [busy * slower, waiting, memory * narrower];
    serial
        + further
        + overlapping
            .map(|time| time.powi(3))
            .iter()
            .sum::<f32>()
            .cbrt()
}

/// The least that cuBLAS takes for an f32 product with TF32 off: its best rate on the H100, 52 TFLOP/s,
/// or the time to pass the matrices through memory once.
pub fn cublas_micros(card: &Card, problem: &Problem) -> f32 {
    const BEST_TURNS_A_MICRO: f32 = 52e6 / (2.0 * 128.0 * 132.0);
    let (peaks, multiprocessors) = (peaks(card.capability), card.multiprocessors as f32);
    let multiply_adds = (problem.count * problem.m * problem.n) as f32 * problem.k as f32;
    let [a_bytes, b_bytes] = problem.operand_bytes();
    let bytes = a_bytes as f32 + b_bytes as f32 + problem.result_bytes() as f32;
    let busy = multiply_adds / (peaks.f32 * BEST_TURNS_A_MICRO);
    busy.max(bytes / (peaks.bandwidth * 1e3)) / multiprocessors
}

const fn rates(serial: [f32; 6], busy: [f32; 7], waiting: [f32; 2], memory: [f32; 5]) -> Work {
    Work {
        serial,
        busy,
        waiting,
        memory,
    }
}

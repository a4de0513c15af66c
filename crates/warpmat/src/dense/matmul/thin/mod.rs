//! Products with a few rows or a few columns: see `thin_product.cu`.

use std::ops::Range;

use super::job::{DeviceProduct, Features, Job, PRODUCT};
use super::method::{Bid, Blocking, Method, Work};
use super::problem::{Problem, Symmetry};
use super::slices::Slices;
use crate::dense::strided::STRIDED;
use crate::device::{Card, Program, Source, arguments, source};
use crate::element::Number;
use crate::{Blocks, Result, Threads};

static THIN: Source = source!("thin_product.cu", STRIDED, PRODUCT);

arguments! {
    ThinArguments for "thin_product" { product: DeviceProduct, line_seats: u32, is_transposed: bool }
}

pub static METHOD: Method = Method {
    name: "thin",
    bids,
    launch,
};

const THREADS: usize = 256;
const MOST_VECTORS: usize = 8;
/// Such a matrix cannot stay in L2, and is read faster if it pushes nothing out. A larger one is not.
const STREAMED_BYTES: Range<usize> = 32 << 20..256 << 20;

/// The kernel for a problem, whose larger operand it calls the matrix.
#[derive(Clone, Copy)]
struct Kernel {
    number: Number,
    vectors: usize,
    /// A thread has one line, so that few lines still make many blocks.
    is_single: bool,
    is_along_k: bool,
    is_wide: bool,
    is_streamed: bool,
}

impl Kernel {
    fn of(problem: &Problem, is_single: bool) -> Self {
        let Problem { m, n, a, b, .. } = *problem;
        let (matrix, other) = if m < n { (b, a) } else { (a, b) };
        Self {
            number: problem.number,
            vectors: m.min(n).next_power_of_two(),
            is_single,
            is_along_k: matrix.is_along_k,
            is_wide: matrix.is_wide && (!matrix.is_along_k || other.is_along_k && other.is_wide),
            is_streamed: STREAMED_BYTES
                .contains(&problem.operand_bytes().into_iter().fold(0, usize::max)),
        }
    }

    /// A thread's lines of the matrix, and its values of k in a turn: what its registers hold.
    fn share(self) -> (usize, usize) {
        let wide = self.number.wide();
        match self.vectors {
            _ if self.is_single => (1, 4 * wide),
            ..=2 => (4, 2 * wide),
            4 => (4, wide),
            _ => (wide, wide),
        }
    }

    /// How many blocks should fit on a multiprocessor, to keep enough loads in flight.
    fn resident(self) -> usize {
        match (self.is_single, self.vectors) {
            (true, _) => 4,
            (false, 1) => 3,
            _ => 2,
        }
    }

    fn program(self, features: Features) -> Program {
        let (lines, depth) = self.share();
        features
            .program(&THIN)
            .define("THREADS", THREADS)
            .define("RESIDENT", self.resident())
            .define("VECTORS", self.vectors)
            .define("LINES", lines)
            .define("DEPTH", depth)
            .define("IS_STREAMED", self.is_streamed)
            .define("ALONG_K", self.is_along_k)
            .define("PACK", if self.is_wide { self.number.wide() } else { 1 })
            .taking::<ThinArguments>()
    }
}

fn bids(problem: &Problem, card: &Card) -> Vec<Bid> {
    let Problem { m, n, k, .. } = *problem;
    // Both halves of a symmetric product are summed in the same order, so they need no mirroring.
    if m.min(n) > MOST_VECTORS || k == 0 || problem.symmetry == Symmetry::FromUpper {
        return Vec::new();
    }
    let [several, single] = [false, true].map(|is_single| Kernel::of(problem, is_single));
    let kernels = [
        (m.max(n) > 1).then_some(several),
        (single.vectors == 1 && single.is_along_k).then_some(single),
    ];
    kernels
        .into_iter()
        .flatten()
        .flat_map(|kernel| bids_of(kernel, problem, card))
        .collect()
}

/// A bid's tiling is twice its seats for lines, plus 1 if it is single.
fn bids_of(kernel: Kernel, problem: &Problem, card: &Card) -> Vec<Bid> {
    let Problem { m, n, k, .. } = *problem;
    let ((own_lines, own_depth), resident) = (kernel.share(), kernel.resident());
    let name = match (kernel.is_single, kernel.is_along_k) {
        (true, _) => "thin single".to_owned(),
        (false, true) => format!("thin along {}", kernel.vectors),
        (false, false) => format!("thin across {}", kernel.vectors),
    };
    // No more seats than there are lines for, nor fewer than leave each some of k.
    let most = m
        .max(n)
        .div_ceil(own_lines)
        .next_power_of_two()
        .min(THREADS);
    let fewest = (THREADS / k.div_ceil(own_depth).next_power_of_two()).clamp(1, most);
    let wanted = match kernel.is_along_k {
        true => [fewest, 4 * fewest, 8 * fewest],
        false => [8, 32, 128],
    };
    let mut seatings = wanted.map(|seats| seats.clamp(fewest, most)).to_vec();
    seatings.dedup();

    let mut bids = Vec::new();
    for line_seats in seatings {
        let tiles = problem.count * m.max(n).div_ceil(line_seats * own_lines);
        let step = THREADS / line_seats * own_depth;
        let run = match kernel.is_along_k {
            true => step,
            false => line_seats * own_lines,
        };
        for slices in Slices::candidates(problem, tiles, (card.multiprocessors, resident), step) {
            let blocking = Blocking {
                tiles,
                resident,
                steps: slices.depth.div_ceil(step) as f32,
                runs: [run; 2],
            };
            bids.push(Bid {
                kernel: name.clone(),
                tiling: 2 * line_seats + usize::from(kernel.is_single),
                slices,
                work: Work::new(problem, card, &blocking, slices),
                scratch_bytes: slices.scratch_bytes(problem),
            });
        }
    }
    bids
}

fn launch(job: &Job, bid: &Bid) -> Result<()> {
    let (Problem { m, n, count, .. }, kernel) =
        (job.problem, Kernel::of(&job.problem, bid.tiling % 2 == 1));
    let line_seats = bid.tiling / 2;
    let tiles = count * m.max(n).div_ceil(line_seats * kernel.share().0);
    bid.slices.run(job, |mut product| {
        if m < n {
            (product.a, product.b, product.m, product.n) = (product.b, product.a, n, m);
        }
        let arguments = ThinArguments {
            product,
            line_seats: line_seats as u32,
            is_transposed: m < n,
        };
        let (blocks, threads) = (
            Blocks::new(tiles, bid.slices.count, 1),
            Threads::new(THREADS, 1, 1),
        );
        kernel
            .program(Features::of(&job.problem, &product))
            .launch_grid(blocks, threads)
            .run(job.device, &arguments)
    })
}

#[test]
#[ignore = "needs NVRTC"]
fn every_variant_compiles() {
    use crate::device::compiler::testing::{PORTABLE, assert_compiles};
    // Every share, with each way to read somewhere among them.
    let variants = [
        (1, true, true, true),
        (2, false, true, false),
        (4, false, false, true),
        (8, false, false, false),
    ];
    let programs = Number::ALL.into_iter().flat_map(|number| {
        variants.map(|(vectors, is_single, is_along_k, is_wide)| {
            Kernel {
                number,
                vectors,
                is_single,
                is_along_k,
                is_wide,
                is_streamed: is_along_k,
            }
            .program(Features::samples(number)[usize::from(is_wide)])
        })
    });
    assert_compiles(programs, PORTABLE);
}

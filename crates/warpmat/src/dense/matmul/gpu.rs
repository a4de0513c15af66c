//! Chooses a product's kernel, and launches the portable ones.

use super::{BatchProduct, hopper};
use crate::dense::small::gpu::{self as small, Layout, SMALL, staged_len};
use crate::dense::strided::{Destination, STRIDED};
use crate::device::{Program, Source, source};
use crate::{Batch, BatchView, BatchViewMut, Blocks, Result, Scalar, Threads, View};

static TILED: Source = source!("tiled.cu", STRIDED);
static SUM_SLICES: Source = source!("sum_slices.cu", STRIDED);
static CLASSIC: Source = source!("classic.cu", STRIDED);
static SMALL_PRODUCT: Source = source!("small_product.cu", STRIDED, SMALL);

/// Below this depth, a slice of k costs more to add up than its block saves.
const SHORTEST_SLICE: usize = 256;

pub fn multiply<T: Scalar>(product: &BatchProduct<T>, mut out: BatchViewMut<T>) -> Result<()> {
    let (m, n, k) = product.sizes();
    if let Some(side) = product.tile {
        return classic(product, side, out);
    }
    let is_packed = |operand: BatchView<T>| operand.is_shared() || operand.first.is_packed();
    if out.count > 1
        && k > 0
        && m.max(n).max(k) <= small::LONGEST_SIDE
        && is_packed(product.a)
        && is_packed(product.b)
    {
        return small_product(product, out);
    }
    if hopper::is_faster(product, out.count, out.first.device.properties()?) {
        return (0..out.count)
            .try_for_each(|index| hopper::multiply(&product.item(index), out.item(index)));
    }
    tiled(product, &out, None)
}

pub fn destination<T: Scalar>(product: &BatchProduct<T>, out: &BatchViewMut<T>) -> Destination {
    let addend = if product.accumulates {
        Some(out.view())
    } else {
        product.addend
    };
    Destination::new(
        out.strided(),
        addend.map(|addend| addend.strided()),
        product.alpha,
        product.beta,
    )
}

/// For an operand whose rows are the lines of a tile, whether it is best read along k.
pub fn is_along_k<T: Scalar>(lines: View<T>) -> bool {
    lines.col_stride <= lines.row_stride
}

/// The part of the result that a block of `tiled.cu` owns, and a thread within it.
#[derive(Clone, Copy)]
struct Tiling {
    block: (usize, usize),
    thread: (usize, usize),
    /// Bytes of k in a step.
    depth_bytes: usize,
    /// How many blocks should fit on a multiprocessor.
    resident: usize,
    /// Multiply-adds a second on full tiles, as a percentage of the largest tiling's.
    speed: usize,
}

#[rustfmt::skip]
const TILINGS: [Tiling; 5] = [
    Tiling { block: (128, 128), thread: (8, 16), depth_bytes: 32, resident: 2, speed: 100 },
    Tiling { block: (64, 64), thread: (8, 4), depth_bytes: 64, resident: 4, speed: 80 },
    Tiling { block: (16, 32), thread: (2, 2), depth_bytes: 256, resident: 4, speed: 30 },
    Tiling { block: (64, 8), thread: (2, 2), depth_bytes: 128, resident: 4, speed: 22 },
    Tiling { block: (8, 64), thread: (2, 2), depth_bytes: 128, resident: 4, speed: 22 },
];

impl Tiling {
    /// Sums of f64 take twice the registers, so fewer fit in a thread and on a multiprocessor.
    fn for_type<T>(self) -> Self {
        match size_of::<T>() {
            4 => self,
            _ => Self {
                thread: (self.thread.0, self.thread.1.min(8)),
                resident: self.resident / 2,
                ..self
            },
        }
    }

    fn threads(self) -> usize {
        (self.block.0 / self.thread.0) * (self.block.1 / self.thread.1)
    }

    fn tiles(self, m: usize, n: usize) -> usize {
        m.div_ceil(self.block.0) * n.div_ceil(self.block.1)
    }

    /// How deep a slice of k is: the whole, unless there are too few tiles to fill the GPU.
    fn slice_depth(self, tiles: usize, k: usize, multiprocessors: usize) -> usize {
        let slices = (multiprocessors * self.resident / tiles)
            .min(k / SHORTEST_SLICE)
            .max(1);
        k.div_ceil(slices)
            .next_multiple_of(self.depth_bytes / 4)
            .max(1)
    }

    fn program<T: Scalar>(self, along_k: [bool; 2]) -> Program {
        TILED
            .program()
            .define("T", T::CUDA)
            .define("BLOCK_ROWS", self.block.0)
            .define("BLOCK_COLS", self.block.1)
            .define("THREAD_ROWS", self.thread.0)
            .define("THREAD_COLS", self.thread.1)
            .define("DEPTH", self.depth_bytes / size_of::<T>())
            .define("RESIDENT", self.resident)
            .define("A_ALONG_K", along_k[0])
            .define("B_ALONG_K", along_k[1])
    }
}

/// The register-tiled kernel. It does nothing if the word at the address `unless` is 0.
pub fn tiled<T: Scalar>(
    product: &BatchProduct<T>,
    out: &BatchViewMut<T>,
    unless: Option<u64>,
) -> Result<()> {
    let (device, (m, n, k)) = (out.first.device, product.sizes());
    let multiprocessors = device.properties()?.multiprocessors;
    let may_slice = out.count == 1 && unless.is_none() && !product.is_upper_only;
    let plan = |tiling: Tiling| {
        let tiles = tiling.tiles(m, n) * out.count;
        let depth = if may_slice {
            tiling.slice_depth(tiles, k, multiprocessors)
        } else {
            k.max(1)
        };
        (tiling, tiles, depth, k.div_ceil(depth).max(1))
    };
    let cost = |&(tiling, tiles, depth, slices): &(Tiling, usize, usize, usize)| {
        // Starting and ending a block costs about as much as this many more steps of k.
        let overhead = if slices > 1 { 128 } else { 64 };
        let turns = (tiles * slices).div_ceil(multiprocessors);
        (turns * tiling.block.0 * tiling.block.1).saturating_mul(depth + overhead) / tiling.speed
    };
    let [first, others @ ..] = TILINGS.map(Tiling::for_type::<T>).map(plan);
    let (tiling, tiles, depth, slices) = others
        .into_iter()
        .fold(first, |best, other| std::cmp::min_by_key(best, other, cost));

    let (a, b) = (product.a, product.b.t());
    let program = tiling.program::<T>([is_along_k(a.first), is_along_k(b.first)]);
    let launch = |to: Destination| {
        let (blocks, threads) = (
            Blocks::new(tiles, slices, 1),
            Threads::new(tiling.threads(), 1, 1),
        );
        let (unless, is_upper_only) = (unless.unwrap_or(0), u32::from(product.is_upper_only));
        program
            .kernel_on_grid("tiled_product", blocks, threads)
            .run(
                device,
                &[
                    &a.strided(),
                    &b.strided(),
                    &to,
                    &m,
                    &n,
                    &k,
                    &depth,
                    &unless,
                    &is_upper_only,
                ],
            )
    };
    if slices == 1 {
        return launch(destination(product, out));
    }
    let write = |partial: BatchViewMut<T>| {
        launch(Destination::new(partial.strided(), None, T::ONE, T::ZERO))
    };
    let partial = Batch::written_by(device, slices, (m, n), write)?;
    sum_program::<T>()
        .kernel(
            "sum_slices",
            (m * n).div_ceil(32),
            32 * slices.div_ceil(8).min(32),
        )
        .run(
            device,
            &[
                &BatchView::from(&partial).strided(),
                &destination(product, out),
                &m,
                &n,
                &slices,
            ],
        )
}

fn sum_program<T: Scalar>() -> Program {
    SUM_SLICES.program().define("T", T::CUDA)
}

fn classic_program<T: Scalar>(side: usize) -> Program {
    CLASSIC.program().define("T", T::CUDA).define("TILE", side)
}

fn classic<T: Scalar>(product: &BatchProduct<T>, side: usize, out: BatchViewMut<T>) -> Result<()> {
    let (m, n, k) = product.sizes();
    let blocks = Blocks::new(out.count * m.div_ceil(side) * n.div_ceil(side), 1, 1);
    classic_program::<T>(side)
        .kernel_on_grid("classic_product", blocks, Threads::new(side, side, 1))
        .run(
            out.first.device,
            &[
                &product.a.strided(),
                &product.b.strided(),
                &destination(product, &out),
                &m,
                &n,
                &k,
            ],
        )
}

/// `shared` tells whether A, and whether B, is one matrix for the whole batch.
fn small_plan<T: Scalar>(
    (m, n, k): (usize, usize, usize),
    shared: [bool; 2],
    is_aligned: bool,
) -> (Layout, Program) {
    let layout = Layout::new::<T>(m, n, staged_len(m, k.max(n)) + staged_len(n, k));
    let program = layout
        .program::<T>(&SMALL_PRODUCT, is_aligned)
        .define("M", m)
        .define("N", n)
        .define("K", k);
    (
        layout,
        program
            .define("ONE_A", shared[0])
            .define("ONE_B", shared[1]),
    )
}

fn small_product<T: Scalar>(product: &BatchProduct<T>, out: BatchViewMut<T>) -> Result<()> {
    let BatchProduct { a, b, addend, .. } = *product;
    let is_aligned = small::are_aligned([a, b, out.view()]);
    let (layout, program) =
        small_plan::<T>(product.sizes(), [a.is_shared(), b.is_shared()], is_aligned);
    let addend = addend.map(|addend| addend.strided()).unwrap_or_default();
    layout.kernel(&program, "small_product", out.count).run(
        out.first.device,
        &[
            &a.strided(),
            &b.strided(),
            &addend,
            &out.strided(),
            &out.count,
        ],
    )
}

#[test]
#[ignore = "needs NVRTC"]
fn every_variant_compiles() {
    use crate::device::compiler::testing::{PORTABLE, assert_compiles};
    fn programs<T: Scalar>() -> Vec<Program> {
        let mut programs = vec![sum_program::<T>()];
        programs.extend((1..=super::LARGEST_TILE).map(classic_program::<T>));
        for flags in [[false, false], [false, true], [true, false], [true, true]] {
            programs.extend(TILINGS.map(|tiling| tiling.for_type::<T>().program::<T>(flags)));
            programs.push(
                small_plan::<T>(
                    if flags[0] { (31, 2, 7) } else { (32, 32, 32) },
                    flags,
                    flags[1],
                )
                .1,
            );
        }
        programs
    }
    assert_compiles(
        [programs::<f32>(), programs::<f64>(), programs::<i32>()]
            .into_iter()
            .flatten(),
        PORTABLE,
    );
}

//! The product's kernel: a tile of sums stays in vector registers for the whole depth.
//!
//! A tile or a vector that would pass an edge is moved back, and computes some entries again. So no
//! side needs padding, masks or code of its own.

use std::array::from_fn;

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::{Simd, WithSimd};

use super::{Ahead, Lanes, Layout, Stack, Strides};
use crate::Scalar;
use crate::element::Number;

/// Products of one shape, and the tile that suits it.
#[derive(Clone, Copy)]
pub struct Kernel {
    layout: Layout,
    /// The result's rows and columns, and the depth.
    sizes: (usize, usize, usize),
    /// Only the upper triangle of a square result is computed. Lanes that go across mirror it too.
    is_upper: bool,
    /// Rows, and vectors in each.
    tile: (usize, usize),
    /// How many tiles a result takes.
    tiles: usize,
}

macro_rules! tiles {
    ($($lanes:ident: $(($height:literal, $width:literal))*;)*) => {
        const TILES: &[(Lanes, (usize, usize))] = &[$($((Lanes::$lanes, ($height, $width)),)*)*];

        fn dispatch<T: Scalar>(job: Job<T>) {
            let Layout { arch, lanes, .. } = job.kernel.layout;
            match (lanes, job.kernel.tile) {
                $($((Lanes::$lanes, ($height, $width)) => {
                    const IS_ACROSS: bool = matches!(Lanes::$lanes, Lanes::Across);
                    arch.dispatch(Tiled::<T, $height, $width, IS_ACROSS>(job));
                })*)*
                _ => unreachable!("the tile is from the list"),
            }
        }
    };
}

tiles! {
    Along: (4, 1) (8, 1) (4, 2) (5, 2) (6, 2) (4, 3) (1, 4) (4, 4);
    Across: (2, 2) (3, 3) (4, 3) (4, 4) (5, 5);
}

/// The sums, a row of B and a factor from A.
const fn registers((height, width): (usize, usize)) -> usize {
    height * width + width + 1
}

impl Kernel {
    pub fn new(layout: Layout, sizes: (usize, usize, usize), is_upper: bool) -> Self {
        let (m, n, depth) = sizes;
        assert!(!is_upper || m == n);
        let fitting = TILES
            .iter()
            .filter(|&&(lanes, tile)| lanes == layout.lanes && registers(tile) <= layout.registers);
        let kernels = fitting.map(|&(_, tile @ (height, width))| {
            let firsts = (0..m).step_by(height);
            let firsts = firsts.map(|top| if is_upper { top } else { 0 });
            let span = width * layout.columns_a_vector();
            Self {
                layout,
                sizes,
                is_upper,
                tile,
                tiles: firsts.map(|first| (n - first).div_ceil(span)).sum(),
            }
        });
        let time = |kernel: &Self| {
            let (height, width) = kernel.tile;
            // Multiply-adds, and loads at a third of their cost; then the stores, and the setting up.
            let step = 3 * height * width + height + width;
            kernel.tiles * (depth * step + 6 * height * width + 48)
        };
        kernels.min_by_key(time).expect("some tiles fit any CPU")
    }

    /// Writes `a * b`, packed, for each of the bundles that `out` has room for.
    pub fn multiply<T: Scalar>(&self, a: Stack<T>, b: Stack<T>, out: &mut [T], ahead: &[Ahead]) {
        let bytes = (cast_slice(a.values), cast_slice(b.values));
        self.multiply_bytes(
            T::NUMBER,
            bytes,
            [a.strides, b.strides],
            cast_slice_mut(out),
            ahead,
        );
    }

    /// It is not generic, so that the tiles are compiled once, and not in each crate that multiplies.
    fn multiply_bytes(
        &self,
        number: Number,
        (a, b): (&[u8], &[u8]),
        strides: [Strides; 2],
        out: &mut [u8],
        ahead: &[Ahead],
    ) {
        macro_rules! as_type {
            ($type:ty) => {
                dispatch::<$type>(Job {
                    kernel: self,
                    a: Stack {
                        values: cast_slice(a),
                        strides: strides[0],
                    },
                    b: Stack {
                        values: cast_slice(b),
                        strides: strides[1],
                    },
                    out: cast_slice_mut(out),
                    ahead,
                })
            };
        }
        match number {
            Number::F32 => as_type!(f32),
            Number::F64 => as_type!(f64),
            Number::I32 => as_type!(i32),
            Number::I64 => as_type!(i64),
        }
    }
}

struct Job<'a, T> {
    kernel: &'a Kernel,
    a: Stack<'a, T>,
    b: Stack<'a, T>,
    out: &'a mut [T],
    ahead: &'a [Ahead],
}

struct Tiled<'a, T, const HEIGHT: usize, const WIDTH: usize, const IS_ACROSS: bool>(Job<'a, T>);

impl<T: Scalar, const HEIGHT: usize, const WIDTH: usize, const IS_ACROSS: bool> WithSimd
    for Tiled<'_, T, HEIGHT, WIDTH, IS_ACROSS>
{
    type Output = ();

    #[inline(always)]
    #[allow(unsafe_code, clippy::needless_range_loop)]
    fn with_simd<S: Simd>(self, simd: S) {
        if const { registers((HEIGHT, WIDTH)) > S::REGISTER_COUNT } {
            unreachable!("the tile was chosen to fit");
        }
        let Job {
            kernel,
            a,
            b,
            out,
            ahead,
        } = self.0;
        let ((m, n, depth), lanes) = (kernel.sizes, T::simd_lanes::<S>());
        // The columns that a vector covers, and the values that an entry has.
        let (span, entry) = if IS_ACROSS { (1, lanes) } else { (lanes, 1) };
        assert!(m > 0 && n >= span && depth > 0);
        let (a_steps, b_steps) = (a.strides, b.strides);
        let rows: [usize; HEIGHT] = from_fn(|row| row.min(m - 1));
        let cols: [usize; WIDTH] = from_fn(|index| (index * span).min(n - span));
        let (last_top, last_left) = (m.saturating_sub(HEIGHT), n.saturating_sub(WIDTH * span));
        let a_reach = (m - 1) * a_steps.row + (depth - 1) * a_steps.col + entry;
        let b_reach = (depth - 1) * b_steps.row + (n - span) * b_steps.col + lanes;
        let results = out.chunks_exact_mut(m * n * entry);
        let mut ahead = Ahead::spread(ahead, results.len() * kernel.tiles);

        for (index, out) in results.enumerate() {
            let a = a.values[index * a_steps.bundle..][..a_reach].as_ptr();
            let b = b.values[index * b_steps.bundle..][..b_reach].as_ptr();
            let out = out.as_mut_ptr();
            let mut next_row = 0;
            while next_row < m {
                let mut next_col = if kernel.is_upper { next_row } else { 0 };
                while next_col < n {
                    let (top, left) = (next_row.min(last_top), next_col.min(last_left));
                    ahead();
                    let mut sums = [[T::ZERO.simd_splat(simd); WIDTH]; HEIGHT];
                    // SAFETY: `top + rows[_] < m` and `left + cols[_] + span <= n`, and a mirrored
                    // result is square, so every access is within the three slices that were just taken.
                    unsafe {
                        let load = |at: *const T| at.cast::<T::Vector<S>>().read_unaligned();
                        let (a, b) = (a.add(top * a_steps.row), b.add(left * b_steps.col));
                        for k in 0..depth {
                            let (a, b) = (a.add(k * a_steps.col), b.add(k * b_steps.row));
                            let mut line = sums[0];
                            for col in 0..WIDTH {
                                line[col] = load(b.add(cols[col] * b_steps.col));
                            }
                            for row in 0..HEIGHT {
                                let factor = match a.add(rows[row] * a_steps.row) {
                                    at if IS_ACROSS => load(at),
                                    at => at.read().simd_splat(simd),
                                };
                                for col in 0..WIDTH {
                                    let terms = [factor, line[col], sums[row][col]];
                                    sums[row][col] = T::simd_multiply_add(simd, terms);
                                }
                            }
                        }
                        let store = |row: usize, col: usize, sum| {
                            let slot = out.add((row * n + col) * entry);
                            slot.cast::<T::Vector<S>>().write_unaligned(sum);
                        };
                        if IS_ACROSS && kernel.is_upper {
                            for row in 0..HEIGHT {
                                for col in 0..WIDTH {
                                    let (i, j) = (top + rows[row], left + cols[col]);
                                    if i <= j {
                                        store(i, j, sums[row][col]);
                                        store(j, i, sums[row][col]);
                                    }
                                }
                            }
                        } else {
                            for row in 0..HEIGHT {
                                for col in 0..WIDTH {
                                    store(top + rows[row], left + cols[col], sums[row][col]);
                                }
                            }
                        }
                    }
                    next_col += WIDTH * span;
                }
                next_row += HEIGHT;
            }
        }
    }
}

/// The other tests meet only the vectors of the CPU that runs them, and the tiles chosen for those.
#[test]
fn every_tile_is_right_with_every_vector() {
    use super::{Need, Packed, Reader};
    use crate::BatchView;

    const COUNT: usize = 19;
    let [wide, narrow] = crate::device::host::simd::widths();
    let values: Vec<_> = (0..COUNT * 32 * 3)
        .map(|at| (at * at % 23) as f32)
        .collect();
    let batch = |(rows, cols)| {
        BatchView::from_slice(&values[..COUNT * rows * cols], COUNT, (rows, cols)).unwrap()
    };
    for arch in [wide, narrow, pulp::Arch::Scalar] {
        for &(lanes, tile) in TILES {
            let layout = Layout::new::<f32>(arch, lanes, 32 * 32);
            let span = layout.columns_a_vector();
            if registers(tile) > layout.registers {
                continue;
            }
            for (m, n, is_upper) in [(1, span, false), (9, span + 1, false), (19, 19, true)] {
                let kernel = Kernel {
                    tile,
                    ..Kernel::new(layout, (m, n, 3), is_upper)
                };
                let (a, b) = (batch((m, 3)), batch((n, 3)).t());
                let mut left = Reader::new(layout, a, Need::Any);
                let mut right = Reader::new(layout, b, Need::Rows);
                let (mut sums, mut out) = (Packed::new(&layout, (m, n)), vec![-1.0; COUNT * m * n]);
                for (items, out) in layout.rounds(0, &mut out, m * n) {
                    kernel.multiply(
                        left.read(&items),
                        right.read(&items),
                        sums.first(items.len()),
                        &[],
                    );
                    sums.write(out);
                }
                for (at, &actual) in out.iter().enumerate() {
                    let (item, row, col) = (at / (m * n), at / n % m, at % n);
                    let is_image = is_upper && lanes == Lanes::Across && row > col;
                    let (row, col) = if is_image { (col, row) } else { (row, col) };
                    let terms = (0..3).map(|k| a.item(item).at(row, k) * b.item(item).at(k, col));
                    let is_wanted = !is_upper || row <= col;
                    assert!(
                        !is_wanted || actual == terms.sum(),
                        "{arch:?} {lanes:?} {tile:?}"
                    );
                }
            }
        }
    }
}

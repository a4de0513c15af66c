//! Heat maps and sparsity patterns, of matrices of any size.

use super::Picture;
use super::canvas::{Colour, PAPER, mix};
use super::figure::{Figure, Key, Scale};
use crate::Shape;

/// A larger matrix is averaged down to this many pixels a side.
const MAX_BINS: usize = 1024;
/// A smaller one is enlarged to about this.
const SMALL_PLOT: usize = 640;
/// However thin the matrix, the plot is this thick.
const MIN_PLOT: usize = 32;
const NOT_FINITE: Colour = [150, 150, 150];
const NONZERO: Colour = [16, 52, 120];

#[derive(Clone, Copy, Default)]
struct Bin {
    mean: f64,
    finite: u64,
}

/// A matrix summed into at most a megapixel, so that it can be drawn as it streams past.
pub(crate) struct Bins {
    shape: Shape,
    /// Rows and columns of the matrix to a bin, each way.
    step: (usize, usize),
    /// Bins down and across.
    counts: (usize, usize),
    bins: Vec<Bin>,
    has_non_finite: bool,
}

impl Bins {
    pub fn new(shape: Shape) -> Self {
        let (rows, cols) = (shape.rows().max(1), shape.cols().max(1));
        let common = rows.max(cols).div_ceil(MAX_BINS);
        // Pixels are square until that would leave a thin matrix with too few.
        let step = |side: usize| common.min(side / MIN_PLOT).max(1);
        let step = (step(rows), step(cols));
        let counts = (rows.div_ceil(step.0), cols.div_ceil(step.1));
        Self {
            shape,
            step,
            counts,
            bins: vec![Bin::default(); counts.0 * counts.1],
            has_non_finite: false,
        }
    }

    pub fn add(&mut self, row: usize, col: usize, value: f64) {
        if value.is_finite() {
            let bin = &mut self.bins[row / self.step.0 * self.counts.1 + col / self.step.1];
            bin.finite += 1;
            let share = 1.0 / bin.finite as f64;
            bin.mean += value * share - bin.mean * share;
        } else {
            self.has_non_finite = true;
        }
    }

    fn draw(&self, mut figure: Figure, colour: impl Fn(Bin) -> Colour) -> Picture {
        let (down, across) = self.counts;
        let common = (SMALL_PLOT / down.max(across)).clamp(1, 80);
        let zoom = |count: usize| common.max(MIN_PLOT.div_ceil(count));
        let (zoom_x, zoom_y) = (zoom(across), zoom(down));
        figure.size = (across * zoom_x, down * zoom_y);
        if self.step != (1, 1) {
            figure.title += &format!(" ({} x {} to a pixel)", self.step.0, self.step.1);
        }
        let colours: Vec<Colour> = self.bins.iter().map(|&bin| colour(bin)).collect();
        Picture(
            figure
                .draw(|x, y| colours[y / zoom_y * across + x / zoom_x])
                .0,
        )
    }

    fn figure(&self, scale: Option<Scale>) -> Figure {
        let title = format!("{} x {}", self.shape.rows(), self.shape.cols());
        Figure {
            title,
            size: (0, 0),
            scale,
            legend: Vec::new(),
        }
    }
}

impl Picture {
    pub(crate) fn heat_map(bins: &Bins) -> Self {
        let scale = Scale::spanning(
            bins.bins
                .iter()
                .filter(|bin| bin.finite > 0)
                .map(|bin| bin.mean),
        );
        let mut figure = bins.figure(scale);
        if bins.has_non_finite {
            figure
                .legend
                .push((Key::Swatch(NOT_FINITE), "infinite or nan".into()));
        }
        bins.draw(figure, |bin| {
            scale
                .filter(|_| bin.finite > 0)
                .map_or(NOT_FINITE, |scale| scale.colour(bin.mean))
        })
    }

    /// A pixel with any entry shows plainly, and is darker the more it holds.
    pub(crate) fn pattern(bins: &Bins) -> Self {
        let counts = || bins.bins.iter().map(|bin| bin.finite);
        let most = counts().max().unwrap_or(0) as f64;
        let mut figure = bins.figure(None);
        figure.title += &format!(", {} nonzeros", counts().sum::<u64>());
        bins.draw(figure, |bin| match bin.finite {
            0 => PAPER,
            count => mix(PAPER, NONZERO, 0.45 + 0.55 * (count as f64 / most).sqrt()),
        })
    }
}

//! Maps, with a route or a field of distances on them.

use warpmat::{Cell, Grid, Point};

use super::Picture;
use super::canvas::{Canvas, Colour, Spot};
use super::figure::{Figure, Key, Scale, round_below, rounded};
use crate::Number;

/// A smaller map is enlarged to about this many pixels, and a larger one shrunk to `MAX_PLOT`.
const SMALL_PLOT: usize = 1000;
const MAX_PLOT: usize = 4096;
const FREE: Colour = [250, 250, 247];
const OBSTACLE: Colour = [24, 26, 32];
const UNKNOWN: Colour = [150, 156, 164];
const UNREACHABLE: Colour = [236, 222, 214];
const ROUTE: Colour = [0, 114, 178];
const START: Colour = [0, 158, 115];
const GOAL: Colour = [213, 94, 0];

/// How a grid lies on the plot.
struct View<'a> {
    grid: &'a Grid,
    metres_per_cell: Option<f64>,
    /// Pixels to a cell, and cells to a pixel; one of them is 1.
    zoom: usize,
    shrink: usize,
}

impl<'a> View<'a> {
    fn new(grid: &'a Grid, metres_per_cell: Option<f64>) -> Self {
        let side = grid.width().max(grid.height()).max(1);
        let zoom = ((SMALL_PLOT + side / 3) / side).clamp(1, 64);
        Self {
            grid,
            metres_per_cell,
            zoom,
            shrink: side.div_ceil(MAX_PLOT),
        }
    }

    fn pixels(&self, cells: f64) -> f64 {
        cells * self.zoom as f64 / self.shrink as f64
    }

    fn centre(&self, point: Point) -> Spot {
        Figure::spot((
            self.pixels(point.x as f64 + 0.5),
            self.pixels(point.y as f64 + 0.5),
        ))
    }

    fn marker_radius(&self) -> f64 {
        (self.zoom as f64 * 0.35)
            .max(self.pixels(self.grid.width() as f64) / 200.0)
            .max(7.0)
    }

    /// The index of the cell that a pixel shows. Of several it is an obstacle, so that thin walls
    /// survive shrinking.
    fn cell_under(&self, x: usize, y: usize) -> usize {
        let width = self.grid.width();
        let span = |pixel: usize, end: usize| {
            let first = pixel / self.zoom * self.shrink;
            first..end.min(first + self.shrink)
        };
        let (columns, rows) = (span(x, width), span(y, self.grid.height()));
        let first = rows.start * width + columns.start;
        let mut cells =
            rows.flat_map(|row| columns.clone().map(move |column| row * width + column));
        cells
            .find(|&index| self.grid.cells()[index] == Cell::Obstacle)
            .unwrap_or(first)
    }

    /// Draws the map with `free` colouring the free cells, and completes the legend.
    fn draw(
        &self,
        title: &str,
        scale: Option<Scale>,
        mut legend: Vec<(Key, String)>,
        free: impl Fn(usize) -> Colour,
    ) -> Canvas {
        for (cell, colour, name) in [
            (Cell::Obstacle, OBSTACLE, "obstacle"),
            (Cell::Unknown, UNKNOWN, "unknown"),
        ] {
            if self.grid.cells().contains(&cell) {
                legend.push((Key::Swatch(colour), name.into()));
            }
        }
        let cells = (120.0 / self.pixels(1.0)).max(1.0);
        let length = round_below(cells * self.metres_per_cell.unwrap_or(1.0));
        let pixels = self.pixels(length / self.metres_per_cell.unwrap_or(1.0));
        let unit = match self.metres_per_cell {
            Some(_) => "m",
            None if length == 1.0 => "cell",
            None => "cells",
        };
        legend.push((
            Key::Ruler((pixels.round() as usize).clamp(2, 200)),
            format!("{} {unit}", length.to_text()),
        ));
        let side = |cells: usize| (cells * self.zoom).div_ceil(self.shrink);
        let size = (side(self.grid.width()), side(self.grid.height()));
        Figure {
            title: title.into(),
            size,
            scale,
            legend,
        }
        .draw(|x, y| {
            let index = self.cell_under(x, y);
            match self.grid.cells()[index] {
                Cell::Free => free(index),
                Cell::Obstacle => OBSTACLE,
                _ => UNKNOWN,
            }
        })
    }
}

impl Picture {
    /// A map alone. With `metres_per_cell`, its ruler is in metres.
    pub fn map(grid: &Grid, metres_per_cell: Option<f64>) -> Self {
        let title = format!("{} x {} cells", grid.width(), grid.height());
        Self(
            View::new(grid, metres_per_cell)
                .draw(&title, None, Vec::new(), |_| FREE)
                .0,
        )
    }

    /// A route on its map. With `metres_per_cell`, `length` is in metres.
    pub fn route(grid: &Grid, metres_per_cell: Option<f64>, route: &[Point], length: f64) -> Self {
        let view = View::new(grid, metres_per_cell);
        let unit = if metres_per_cell.is_some() { " m" } else { "" };
        let title = format!(
            "Shortest route, length {}{unit}",
            rounded(length, 6).to_text()
        );
        let legend = vec![
            (Key::Marker(START), "start".into()),
            (Key::Marker(GOAL), "goal".into()),
        ];
        let mut canvas = view.draw(&title, None, legend, |_| FREE);
        let radius = view.marker_radius();
        for step in route.windows(2) {
            canvas.stroke(
                view.centre(step[0]),
                view.centre(step[1]),
                radius * 0.3,
                ROUTE,
            );
        }
        for (&point, colour) in route
            .first()
            .into_iter()
            .zip([START])
            .chain(route.last().zip(Some(GOAL)))
        {
            canvas.marker(view.centre(point), radius, colour);
        }
        Self(canvas.0)
    }

    /// A heat map of each cell's distance from or to the nearest of `sources`. `distance` takes a
    /// cell's number, and is infinite where there is no route.
    pub fn field(
        grid: &Grid,
        metres_per_cell: Option<f64>,
        title: &str,
        sources: &[Point],
        distance: impl Fn(usize) -> f64,
    ) -> Self {
        let view = View::new(grid, metres_per_cell);
        let cells = grid.cells().iter().enumerate();
        let distances = cells
            .filter(|&(_, &cell)| cell == Cell::Free)
            .map(|(index, _)| distance(index));
        let scale = Scale::spanning(distances.clone());
        let mut legend = vec![(Key::Marker(GOAL), "given point".into())];
        if distances.clone().any(|distance| !distance.is_finite()) {
            legend.push((Key::Swatch(UNREACHABLE), "unreachable".into()));
        }
        let mut canvas = view.draw(title, scale, legend, |index| {
            match (distance(index), scale) {
                (distance, Some(scale)) if distance.is_finite() => scale.colour(distance),
                _ => UNREACHABLE,
            }
        });
        for &source in sources {
            canvas.marker(view.centre(source), view.marker_radius(), GOAL);
        }
        Self(canvas.0)
    }
}

//! Single routes, by A* on the CPU: one search has too little work in it for a GPU.

mod search;

use self::search::Search;
use super::{Planner, Point};
use crate::Result;
use crate::device::host::interrupt::Interrupt;
use crate::device::host::pool;
use crate::device::record;

/// A shortest way between two cells.
#[derive(Debug, Clone, PartialEq)]
pub struct Route {
    points: Vec<Point>,
    length: f64,
}

impl Route {
    /// Its cells in order, both ends included.
    pub fn points(&self) -> &[Point] {
        &self.points
    }

    /// The sum of its steps' costs.
    pub fn length(&self) -> f64 {
        self.length
    }
}

impl Planner {
    /// A shortest route, or `None` if there is none. It is searched on the CPU, on any device.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`](crate::Error::Invalid) if an end is not a free cell.
    pub fn route(&self, start: Point, goal: Point) -> Result<Option<Route>> {
        record("cpu A*");
        let ends = self.graph.locate(&[start, goal])?;
        let mut search = Search::new(self, Interrupt::current())?;
        Ok(search.run(ends[0], ends[1])?.map(|length| Route {
            points: search.way_to(ends[1]),
            length,
        }))
    }

    /// The length of a shortest route for each start and goal, or infinity where there is none.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`](crate::Error::Invalid), listing them all, if ends are not free cells.
    ///
    /// # Examples
    ///
    /// ```
    /// use warpmat::{Cell, Costs, Device, Grid, Planner, Point};
    ///
    /// let grid = Grid::new(3, 2, vec![Cell::Free; 6])?;
    /// let planner = Planner::new(&grid, &Costs::manhattan(), &Device::cpu())?;
    /// assert_eq!(planner.route_lengths(&[(Point::new(0, 0), Point::new(2, 1))])?, [3.0]);
    /// # Ok::<(), warpmat::Error>(())
    /// ```
    pub fn route_lengths(&self, queries: &[(Point, Point)]) -> Result<Vec<f64>> {
        const QUERIES_IN_TASK: usize = 32;
        record("cpu A*");
        let points: Vec<_> = queries
            .iter()
            .flat_map(|&(start, goal)| [start, goal])
            .collect();
        let ends = self.graph.locate(&points)?;
        let (mut lengths, interrupt) = (vec![0.0; queries.len()], Interrupt::current());
        let tasks = lengths
            .chunks_mut(QUERIES_IN_TASK)
            .zip(ends.chunks(2 * QUERIES_IN_TASK))
            .collect();
        pool::try_for_each(
            tasks,
            queries.len().saturating_mul(self.free_count()),
            |(lengths, ends)| {
                let mut search = Search::new(self, interrupt.clone())?;
                for (length, ends) in lengths.iter_mut().zip(ends.chunks(2)) {
                    *length = search.run(ends[0], ends[1])?.unwrap_or(f64::INFINITY);
                }
                Ok(())
            },
        )?;
        Ok(lengths)
    }
}

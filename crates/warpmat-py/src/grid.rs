//! Questions about a map, answered by the planner for the costs and device that were last asked for.

use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use warpmat::internal::Work;
use warpmat::{Cell, Costs, Device, Distance, Element, Matrix, Point, Route};

use crate::array::{Array, Kind, with_type};
use crate::call::{Placement, is_long, run};
use crate::error::{Result, invalid};
use crate::maps::{Map, is_large};
use crate::sparse::Ell;

/// A table or a stack of fields for the host leaves a GPU in bands of about this many entries.
const BAND_ENTRIES: usize = 1 << 26;

/// The model's name; the straight, diagonal, near-straight and near-diagonal costs; whether steps
/// cut corners; and the length of a cell.
#[derive(Clone, PartialEq, FromPyObject)]
struct Model(String, [Option<f64>; 4], Option<bool>, f64);

impl Model {
    fn costs(&self) -> Result<Costs> {
        let Self(name, changes, cuts_corners, unit) = self;
        let mut costs = match name.as_str() {
            "octile" => Costs::octile(),
            "manhattan" => Costs::manhattan(),
            "clearance" => Costs::clearance(),
            _ => {
                return invalid(format!(
                    "costs is 'octile', 'manhattan' or 'clearance', not '{name}'"
                ));
            }
        };
        let setters = [
            Costs::straight,
            Costs::diagonal,
            Costs::near_straight,
            Costs::near_diagonal,
        ];
        for (set, change) in setters.into_iter().zip(changes) {
            costs = change.map_or(costs, |cost| set(costs, cost));
        }
        Ok(cuts_corners
            .map_or(costs, |cuts| costs.cut_corners(cuts))
            .unit(*unit))
    }
}

/// Where a matrix goes, where it is computed, under which costs, and under which limit.
#[derive(FromPyObject)]
struct Request(Array, Placement, Model, f64);

type Points = Vec<(usize, usize)>;
/// Points, and whether routes start at them.
type Ends = (Points, bool);
/// A route's length, and the x and y of each of its cells as `i64`.
type Found<'py> = (f64, Bound<'py, PyBytes>);

fn points(pairs: &[(usize, usize)]) -> Vec<Point> {
    pairs.iter().map(|&(x, y)| Point::new(x, y)).collect()
}

#[pyclass(frozen, module = "warpmat._native")]
pub struct Planner {
    map: Py<Map>,
    #[pyo3(get)]
    free_count: usize,
    last: Mutex<Option<(Model, warpmat::Planner)>>,
}

#[pymethods]
impl Planner {
    #[new]
    fn new(map: Py<Map>) -> Self {
        Self {
            free_count: map.get().0.count(Cell::Free),
            map,
            last: Mutex::default(),
        }
    }

    fn routes<'py>(
        &self,
        py: Python<'py>,
        model: Model,
        limit: f64,
        ends: [Points; 2],
    ) -> Result<Vec<Option<Found<'py>>>> {
        let planner = self.prepared(py, model, limit, Device::cpu())?;
        let pairs: Vec<_> = points(&ends[0]).into_iter().zip(points(&ends[1])).collect();
        let is_long = is_long(Work::searches(pairs.len(), self.free_count));
        let routes = run(py, is_long, || planner.routes(&pairs))?;
        let found = |route: Route| {
            let cells: Vec<_> = (route.points().iter())
                .map(|cell| [cell.x as i64, cell.y as i64])
                .collect();
            (
                route.length(),
                PyBytes::new(py, bytemuck::cast_slice(&cells)),
            )
        };
        Ok(routes.into_iter().map(|route| route.map(found)).collect())
    }

    fn sparse_steps(
        &self,
        py: Python,
        placement: Placement,
        model: Model,
        type_name: &str,
    ) -> Result<Ell> {
        let planner = self.prepared(
            py,
            model,
            f64::INFINITY,
            placement.open([], Work::MOVEMENT)?,
        )?;
        with_type!(Kind::named(type_name)?, T => run(py, is_large(self.grid()), || {
            planner.sparse_steps::<T>().map(Ell::from)
        }))
    }

    fn steps(&self, py: Python, request: Request, no_step: f64) -> Result<bool> {
        with_type!(request.0.kind, T => self.write(py, request, 0, |planner, out| {
            out.fill(planner.device(), 0, |out| planner.steps_into::<T>(no_step, out))
        }))
    }

    /// As many rows as the output has, from row `first` on.
    fn all_pairs(&self, py: Python, request: Request, first: usize) -> Result<bool> {
        let sources = request.0.shape.0;
        with_type!(request.0.kind, U16 as u16, D => self.write(py, request, sources, |planner, out| {
            all_pairs::<D>(planner, first, out)
        }))
    }

    fn table(&self, py: Python, request: Request, ends: [Points; 2]) -> Result<bool> {
        let [from, to] = ends.map(|pairs| points(&pairs));
        with_type!(request.0.kind, U16 as u16, D => self.write(py, request, from.len(), |planner, out| {
            deliver(&planner.table::<D>(&from, &to)?, out)
        }))
    }

    /// From or to the nearest of the ends.
    fn field(&self, py: Python, request: Request, ends: Ends) -> Result<bool> {
        let (cells, are_sources) = (points(&ends.0), ends.1);
        with_type!(request.0.kind, U16 as u16, D => self.write(py, request, 1, |planner, out| {
            let field = if are_sources { planner.field_from::<D>(&cells) } else { planner.field_to(&cells) };
            deliver(&field?, out)
        }))
    }

    fn fields(&self, py: Python, request: Request, ends: Ends) -> Result<bool> {
        let (cells, are_sources) = (points(&ends.0), ends.1);
        with_type!(request.0.kind, U16 as u16, D => self.write(py, request, cells.len(), |planner, out| {
            fields::<D>(planner, &cells, are_sources, out)
        }))
    }

    fn nearest(&self, py: Python, request: Request, ends: Ends) -> Result<bool> {
        let (cells, are_sources) = (points(&ends.0), ends.1);
        self.write(py, request, 1, |planner, out| {
            let nearest = if are_sources {
                planner.nearest_from(&cells)
            } else {
                planner.nearest_to(&cells)
            };
            deliver(&nearest?, out)
        })
    }
}

fn deliver<T: Element>(result: &Matrix<T>, out: &mut Array) -> warpmat::Result<()> {
    result.view().copy_into(out.view_mut(result.device(), 0)?)
}

fn fields<D: Distance>(
    planner: &warpmat::Planner,
    cells: &[Point],
    are_sources: bool,
    out: &mut Array,
) -> warpmat::Result<()> {
    // A GPU is filled by many searches at once.
    let entries = out.gpu.map_or(BAND_ENTRIES, |_| 1 << 29);
    let at_once = entries.div_ceil((out.shape.0 * out.shape.1).max(1));
    for (first, cells) in (0..).step_by(at_once).zip(cells.chunks(at_once)) {
        let fields = if are_sources {
            planner.fields_from::<D>(cells)?
        } else {
            planner.fields_to(cells)?
        };
        for (index, field) in (first..).zip((0..).map_while(|index| fields.get(index))) {
            field.copy_into(out.view_mut(planner.device(), index)?)?;
        }
    }
    Ok(())
}

fn all_pairs<D: Distance>(
    planner: &warpmat::Planner,
    first: usize,
    out: &mut Array,
) -> warpmat::Result<()> {
    let (rows, cols) = out.shape;
    if out.is_on(planner.device()) {
        return planner
            .all_pairs_into(first..first + rows, out.view_mut::<D>(planner.device(), 0)?);
    }
    let height = BAND_ENTRIES.div_ceil(cols.max(1));
    (0..rows).step_by(height).try_for_each(|top| {
        let bottom = rows.min(top + height);
        let band = planner.all_pairs_rows::<D>(first + top..first + bottom)?;
        band.view()
            .copy_into(out.view_mut(planner.device(), 0)?.slice(top..bottom, ..)?)
    })
}

impl Planner {
    fn grid(&self) -> &warpmat::Grid {
        &self.map.get().0
    }

    fn prepared(
        &self,
        py: Python,
        model: Model,
        limit: f64,
        device: Device,
    ) -> Result<warpmat::Planner> {
        let last = || self.last.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((known, planner)) = &*last()
            && (known, planner.device()) == (&model, &device)
        {
            return Ok(planner.with_limit(limit)?);
        }
        let (grid, costs) = (self.grid(), model.costs()?);
        let planner = run(py, is_large(grid), || {
            warpmat::Planner::new(grid, &costs, &device)
        })?;
        Ok(last().insert((model, planner)).1.with_limit(limit)?)
    }

    /// Runs a `job` that searches from `sources` cells. As for a dense operation, false means that
    /// `out` cannot take the result.
    fn write(
        &self,
        py: Python,
        Request(mut out, placement, model, limit): Request,
        sources: usize,
        job: impl FnOnce(&warpmat::Planner, &mut Array) -> warpmat::Result<()> + Send,
    ) -> Result<bool> {
        let out = &mut out;
        if !out.can_receive([]) {
            return Ok(false);
        }
        let work = Work::searches(sources, self.free_count);
        let (device, placement) = placement.open_at_home(py, out, work)?;
        let planner = self.prepared(py, model, limit, device)?;
        placement.run(py, planner.device(), out.gpu.is_some(), work, || {
            job(&planner, out)
        })?;
        Ok(true)
    }
}

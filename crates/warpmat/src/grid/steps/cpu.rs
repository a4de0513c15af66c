use super::{cell_number, steps_from};
use crate::device::record;
use crate::grid::graph::Graph;
use crate::{Scalar, ViewMut};

pub fn write_steps<T: Scalar>(graph: &Graph, costs: [T; 4], no_step: T, out: ViewMut<T>) {
    record("cpu steps");
    out.for_each_row(|from, row| {
        row.fill(no_step);
        row[from] = T::ZERO;
        let node = graph.first_from(from % graph.width, from / graph.width);
        if node < graph.nodes.len() && cell_number(graph, node as u32) == from {
            steps_from(graph, node as u32).for_each(|(to, class)| row[to] = costs[class]);
        }
    });
}

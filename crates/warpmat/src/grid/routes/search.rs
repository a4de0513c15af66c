use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::device::host::interrupt::Interrupt;
use crate::device::host::memory;
use crate::grid::graph::{Graph, class, each_step};
use crate::{Planner, Point, Result};

/// A node's mark is 0 until it is reached; then `REACHED` and the step that led to it.
const REACHED: u8 = 0x10;
const START: u8 = 0x20;
const CLOSED: u8 = 0x40;
const STEP_BITS: u8 = 7;

/// A* with arrays that serve query after query. They start zeroed, so a search on a huge map
/// pays only for the pages that it touches.
pub struct Search<'a> {
    graph: &'a Graph,
    costs: [f64; 4],
    /// The least that it can cost to advance one cell along an axis, and along both.
    cheapest: (f64, f64),
    lengths: Vec<f64>,
    marks: Vec<u8>,
    reached: Vec<u32>,
    /// By estimate, whose bits order as it does; among equals, the node nearest the goal first.
    open: BinaryHeap<Reverse<(u64, u32, u32)>>,
    interrupt: Interrupt,
}

impl<'a> Search<'a> {
    pub fn new(planner: &'a Planner, interrupt: Interrupt) -> Result<Self> {
        let Planner { graph, model, .. } = planner;
        let costs = model.costs;
        let diagonal = if model.has_diagonals {
            costs[1].min(costs[3])
        } else {
            f64::INFINITY
        };
        let straight = costs[0].min(costs[2]).min(diagonal);
        Ok(Self {
            graph,
            costs,
            cheapest: (straight, diagonal.min(2.0 * straight)),
            lengths: memory::zeroed(graph.nodes.len())?,
            marks: memory::zeroed(graph.nodes.len())?,
            reached: Vec::new(),
            open: BinaryHeap::new(),
            interrupt,
        })
    }

    /// The length of a shortest route, if there is one.
    pub fn run(&mut self, start: u32, goal: u32) -> Result<Option<f64>> {
        self.reached
            .drain(..)
            .for_each(|node| self.marks[node as usize] = 0);
        self.open.clear();
        let target = self.graph.point(goal);
        self.reach(start, 0.0, START, target);
        while let Some(Reverse((_, _, index))) = self.open.pop() {
            let (node, length) = (
                self.graph.nodes[index as usize],
                self.lengths[index as usize],
            );
            if index == goal {
                return Ok(Some(length));
            }
            if self.marks[index as usize] & CLOSED != 0 {
                continue;
            }
            self.interrupt.check()?;
            self.marks[index as usize] |= CLOSED;
            let neighbours = node.neighbours(index);
            for step in each_step(node.steps) {
                let (next, length) = (
                    neighbours[step],
                    length + self.costs[class(step, node.near_steps)],
                );
                let mark = self.marks[next as usize];
                if mark == 0 || (mark & CLOSED == 0 && length < self.lengths[next as usize]) {
                    self.reach(next, length, step as u8, target);
                }
            }
        }
        Ok(None)
    }

    fn reach(&mut self, node: u32, length: f64, how: u8, target: Point) {
        if self.marks[node as usize] == 0 {
            self.reached.push(node);
        }
        (self.marks[node as usize], self.lengths[node as usize]) = (REACHED | how, length);
        let point = self.graph.point(node);
        let (dx, dy) = (point.x.abs_diff(target.x), point.y.abs_diff(target.y));
        let rest = self.cheapest.0 * dx.abs_diff(dy) as f64 + self.cheapest.1 * dx.min(dy) as f64;
        self.open
            .push(Reverse(((length + rest).to_bits(), (dx + dy) as u32, node)));
    }

    /// The cells of the route that the last run found to `goal`.
    pub fn way_to(&self, goal: u32) -> Vec<Point> {
        let previous = |&node: &u32| {
            let mark = self.marks[node as usize];
            (mark & START == 0).then(|| {
                self.graph.nodes[node as usize].neighbours(node)[7 - usize::from(mark & STEP_BITS)]
            })
        };
        let mut points: Vec<_> = std::iter::successors(Some(goal), previous)
            .map(|node| self.graph.point(node))
            .collect();
        points.reverse();
        points
    }
}

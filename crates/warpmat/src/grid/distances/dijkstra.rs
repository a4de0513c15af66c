//! Dijkstra's algorithm with no heap. Steps have only four costs, and the nodes reached by steps
//! of one cost come in order of distance, so the nearest is at the head of one of four queues.

use std::collections::VecDeque;

use super::metric::Word;
use crate::Result;
use crate::device::host::interrupt::Interrupt;
use crate::grid::graph::{Node, class, each_step};

/// Writes into `field` each node's distance from, or if reversed to, the nearest of `seeds`.
pub fn search<W: Word>(
    nodes: &[Node],
    weights: [W; 4],
    seeds: &[u32],
    is_reversed: bool,
    field: &mut [W],
    interrupt: &Interrupt,
) -> Result<()> {
    field.fill(W::NONE);
    let mut queues: [VecDeque<(W, u32)>; 4] = Default::default();
    for &seed in seeds {
        field[seed as usize] = W::zeroed();
        queues[0].push_back((W::zeroed(), seed));
    }
    // Where nearness costs nothing, two queues do, and the choice between them is easier.
    let counts_near = if weights[..2] == weights[2..] {
        0
    } else {
        u8::MAX
    };
    let last = nodes.len().saturating_sub(1);
    loop {
        let heads = queues
            .each_ref()
            .map(|queue| queue.front().map_or(W::NONE, |head| head.0));
        let (plain, near) = (
            usize::from(heads[1] < heads[0]),
            2 + usize::from(heads[3] < heads[2]),
        );
        let Some((distance, index)) = queues[if heads[near] < heads[plain] {
            near
        } else {
            plain
        }]
        .pop_front() else {
            return Ok(());
        };
        if field[index as usize] < distance {
            continue;
        }
        if index % 1024 == 0 {
            interrupt.check()?;
        }
        let node = nodes[index as usize];
        let near_steps = counts_near
            & if is_reversed {
                node.near_arrivals()
            } else {
                node.near_steps
            };
        let (neighbours, sums) = (
            node.neighbours(index),
            weights.map(|weight| distance + weight),
        );
        // All eight are compared first, with no branch to mispredict; about one of them gains.
        let mut gains = 0;
        for (step, &next) in neighbours.iter().enumerate() {
            gains |=
                u8::from(sums[class(step, near_steps)] < field[(next as usize).min(last)]) << step;
        }
        for step in each_step(gains & node.steps) {
            let class = class(step, near_steps);
            field[neighbours[step] as usize] = sums[class];
            queues[class].push_back((sums[class], neighbours[step]));
        }
    }
}

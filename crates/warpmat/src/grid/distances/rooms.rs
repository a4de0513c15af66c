//! Why an all-pairs table needs a search from only about one cell in eight.
//!
//! Every 16th row and column of the map is a wall of *hubs*, which cuts the rest into *rooms*.
//! A route from inside a room either stays in it or passes one of the at most 64 hubs round it.
//! So the hubs are searched from, and every other row of the table is a min-plus product: the
//! least, over the room's hubs, of the way to the hub plus the hub's own row.

use std::ops::Range;

use crate::grid::graph::{Graph, NO_NODE};

/// A room's window is the room and its walls: this many cells on a side, at most.
pub const SIDE: usize = 17;
pub const WINDOW: usize = SIDE * SIDE;
pub const MOST_DOORS: usize = 4 * (SIDE - 1);

/// How to compute a band of rows of the table.
pub struct Plan {
    /// The nodes that the band's rows start from.
    pub band: Range<usize>,
    /// The nodes to search from, ascending. Some may lie outside the band.
    pub hubs: Vec<u32>,
    pub rooms: Vec<Room>,
}

pub struct Room {
    /// The `y << 16 | x` of the window's first cell.
    pub corner: u32,
    /// The node in each cell of the window, or [`NO_NODE`].
    pub window: [u32; WINDOW],
    /// The free cells of its walls: each one's place in the window, and in [`Plan::hubs`].
    pub doors: Vec<(u32, u32)>,
    /// The places in the window of the free cells inside.
    pub sources: Vec<u32>,
}

impl Room {
    /// Each cell inside, as its node and its place in the window.
    pub fn inside(&self) -> impl Iterator<Item = (usize, usize)> {
        self.sources
            .iter()
            .map(|&cell| (self.window[cell as usize] as usize, cell as usize))
    }
}

impl Plan {
    /// For a band that is not empty.
    pub fn new(graph: &Graph, band: Range<usize>) -> Self {
        let spacing = SIDE - 1;
        // The band's first and last rows of the map are walls, so its rooms are wholly within it.
        let (top, bottom) = (
            graph.point(band.start as u32).y,
            graph.point(band.end as u32 - 1).y,
        );
        let is_wall = |node: &u32| {
            let point = graph.point(*node);
            point.x.is_multiple_of(spacing)
                || (point.y - top).is_multiple_of(spacing)
                || point.y == bottom
        };
        let hubs: Vec<u32> = (graph.row_starts[top] as u32..graph.row_starts[bottom + 1] as u32)
            .filter(is_wall)
            .collect();
        if 4 * hubs.len() > 3 * band.len() {
            return Self {
                hubs: (band.start as u32..band.end as u32).collect(),
                band,
                rooms: Vec::new(),
            };
        }

        let mut rooms = Vec::new();
        for y in (top..bottom).step_by(spacing) {
            for x in (0..graph.width).step_by(spacing) {
                let corner = (y << 16 | x) as u32;
                let mut room = Room {
                    corner,
                    window: [NO_NODE; WINDOW],
                    doors: Vec::new(),
                    sources: Vec::new(),
                };
                for row in y..=bottom.min(y + spacing) {
                    for node in
                        graph.first_from(x, row) as u32..graph.first_from(x + SIDE, row) as u32
                    {
                        let cell = (row - y) * SIDE + graph.point(node).x - x;
                        room.window[cell] = node;
                        match is_wall(&node) {
                            true => room.doors.push((
                                cell as u32,
                                hubs.partition_point(|&hub| hub < node) as u32,
                            )),
                            false => room.sources.push(cell as u32),
                        }
                    }
                }
                if !room.sources.is_empty() {
                    rooms.push(room);
                }
            }
        }
        Self { band, hubs, rooms }
    }

    /// The hubs whose own rows are in the band, as places in [`Plan::hubs`].
    pub fn hubs_in_band(&self) -> Range<usize> {
        let first_from = |node: usize| self.hubs.partition_point(|&hub| (hub as usize) < node);
        first_from(self.band.start)..first_from(self.band.end)
    }
}

//! Runs a block's warps in turns.

use super::barrier::Arrival;
use super::{Context, Flow, Step, Stop, Warp, Worker, coordinates};
use crate::checks::race::Order;
use crate::memory::working::Page;
use crate::program::Site;

/// The rounds of spinning before a block first lets others run, and after that. Starting blocks
/// costs memory, so a loop that only looks like a wait gets time to end.
const PATIENCE: [u32; 2] = [256, 4];

/// What a block's warps share.
pub(crate) struct Block {
    pub number: u64,
    pub index: [u64; 3],
    pub steps: u64,
    /// When the budget and the deadline are next looked at.
    pub next_check: u64,
    pub order: Order,
    /// The first thread that exited since the last barrier, and where.
    pub exited: Option<(u32, Site)>,
    /// A thread has swapped a value atomically, as locks do.
    pub has_used_lock: bool,
    /// How often an atomic or volatile store changed memory.
    pub(super) changes: u64,
    /// In this round, a thread found again what it had found before.
    pub(super) spun: bool,
    pub(super) shared: Vec<Option<Box<Page>>>,
    pub(super) arrivals: Vec<Arrival>,
    pub(super) output: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pause {
    Finished,
    Spinning,
    TurnOver,
}

/// A block that is under way.
pub(super) struct Resident {
    pub block: Block,
    pub warps: Vec<Warp>,
    has_spun: bool,
}

impl Resident {
    pub fn new(launch: &Context, number: u64) -> Self {
        let warps = launch.threads_per_block().div_ceil(32);
        let block = Block {
            number,
            index: coordinates(number, launch.grid),
            steps: 0,
            next_check: 0,
            order: Order::new(number as u32, warps as usize),
            exited: None,
            has_used_lock: false,
            changes: 0,
            spun: false,
            shared: std::iter::repeat_with(|| None)
                .take(launch.shared_pages)
                .collect(),
            arrivals: Vec::new(),
            output: Vec::new(),
        };
        Self {
            block,
            warps: (0..warps).map(|number| Warp::new(launch, number)).collect(),
            has_spun: false,
        }
    }

    /// Runs to the end, or until other blocks should have a turn.
    pub fn run(&mut self, launch: &Context, worker: &mut Worker, turn: u64) -> Flow<Pause> {
        let pause = self.rounds(launch, worker, turn);
        worker
            .log
            .print(self.block.number, std::mem::take(&mut self.block.output));
        if let Ok(Pause::Finished) = pause {
            worker.log.steps += self.block.steps;
        }
        pause
    }

    fn rounds(&mut self, launch: &Context, worker: &mut Worker, turn: u64) -> Flow<Pause> {
        let (start, mut quiet_rounds) = (self.block.steps, 0);
        loop {
            let changes = self.block.changes;
            self.block.spun = false;
            for warp in self.warps.iter_mut().filter(|warp| warp.live != 0) {
                warp.run(launch, worker, &mut self.block)?;
            }
            if self.warps.iter().all(|warp| warp.live == 0) {
                return Ok(Pause::Finished);
            }
            self.release_barriers(launch, worker);
            if !self.warps.iter().any(Warp::can_run) {
                return Err(crate::checks::barrier::deadlock(
                    launch,
                    worker,
                    &mut self.block,
                    &mut self.warps,
                ));
            }
            if worker.blocks_interact {
                let is_quiet = self.block.changes == changes;
                quiet_rounds = if is_quiet {
                    quiet_rounds + u32::from(self.block.spun)
                } else {
                    0
                };
                if quiet_rounds >= PATIENCE[usize::from(self.has_spun)] {
                    self.has_spun = true;
                    return Ok(Pause::Spinning);
                }
                if self.block.steps - start > turn {
                    return Ok(Pause::TurnOver);
                }
            }
        }
    }

    pub fn report_endless_wait(&mut self, launch: &Context, worker: &mut Worker) -> Stop {
        for warp in &mut self.warps {
            if let Some(path) = warp.paths.iter().find(|path| path.state.can_run()).cloned() {
                return Step::new(launch, worker, &mut self.block, warp, &path)
                    .report_endless_wait();
            }
        }
        Stop::Fatal(crate::Status::Hung)
    }
}

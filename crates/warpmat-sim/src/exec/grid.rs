//! Decides which block runs when.
//!
//! Blocks run side by side for as long as none can affect another. At the first atomic in global
//! memory, race between blocks or fatal finding, that attempt is thrown away and all run in order,
//! so that every run gives the same values and findings.

use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;

use super::block::{Pause, Resident};
use super::{Context, Flow, Stop, Worker};
use crate::checks::log::Log;
use crate::{Status, limits};

/// How many blocks may run in turns when none is seen to spin.
const BUSY_RESIDENTS: usize = 4;
/// The steps after which the oldest block, and any other, lets the rest run in any case. The
/// oldest has most, so that an endless loop in all of them uses up one budget and not several.
const TURNS: [u64; 2] = [1 << 22, 1 << 17];

pub(crate) fn run(launch: &Context) -> (Status, Log) {
    let mut worker = Worker::default();
    let mut result = in_order(launch, &mut worker, true);
    if let Ok(next) = result
        && next < launch.blocks()
    {
        let logs = in_parallel(launch, next);
        if !launch.abandoned.swap(false, Ordering::Relaxed) {
            logs.into_iter().for_each(|log| worker.log.merge(log));
            return (Status::Finished, worker.log);
        }
        worker = Worker::default();
        launch.memory.discard();
        result = in_order(launch, &mut worker, false);
    }
    (
        if let Err(Stop::Fatal(status)) = result {
            status
        } else {
            Status::Finished
        },
        worker.log,
    )
}

fn in_parallel(launch: &Context, first: u64) -> Vec<Log> {
    let (next, end) = (AtomicU64::new(first), launch.blocks());
    let threads = (rayon::current_num_threads() as u64).min(end - first);
    // Neighbouring blocks share pages, so each thread takes a run of them.
    let batch = ((end - first) / threads / 16).clamp(1, 64);
    let work = |_| {
        let mut worker = Worker {
            in_parallel: true,
            ..Worker::default()
        };
        let starts = std::iter::repeat_with(|| next.fetch_add(batch, Ordering::Relaxed));
        let mut numbers = starts
            .take_while(|&start| start < end)
            .flat_map(|start| start..end.min(start + batch));
        let mut run = |number| Resident::new(launch, number).run(launch, &mut worker, u64::MAX);
        if numbers.any(|number| run(number).is_err()) {
            launch.abandoned.store(true, Ordering::Relaxed);
        }
        worker.log
    };
    (0..threads).into_par_iter().map(work).collect()
}

/// How many blocks a GPU would hold at once, which may therefore wait for each other.
fn capacity(launch: &Context) -> usize {
    let by_threads =
        limits::THREADS_PER_MULTIPROCESSOR / launch.threads_per_block().next_multiple_of(32);
    (limits::MULTIPROCESSORS * by_threads.min(limits::BLOCKS_PER_MULTIPROCESSOR)) as usize
}

/// Runs blocks one at a time, and starts more when those under way are waiting. Returns the number
/// of the next block, which is not the end if it `may_hand_over` independent blocks.
fn in_order(launch: &Context, worker: &mut Worker, may_hand_over: bool) -> Flow<u64> {
    let mut residents: Vec<Resident> = Vec::new();
    let (mut next, mut wanted, mut idle_steps) = (0, 1, 0);
    loop {
        while residents.len() < wanted && next < launch.blocks() {
            residents.push(Resident::new(launch, next));
            next += 1;
        }
        let (mut finished, mut spinning, mut waiting) = (false, false, Vec::new());
        for mut resident in residents {
            let (steps, changes) = (resident.block.steps, resident.block.changes);
            let pause = resident.run(launch, worker, TURNS[usize::from(!waiting.is_empty())])?;
            let is_idle = pause != Pause::Finished && resident.block.changes == changes;
            idle_steps = if is_idle {
                idle_steps + resident.block.steps - steps
            } else {
                0
            };
            if idle_steps > launch.settings.step_budget {
                return Err(resident.report_endless_wait(launch, worker));
            }
            finished |= pause == Pause::Finished;
            spinning |= pause == Pause::Spinning;
            waiting.extend((pause != Pause::Finished).then_some(resident));
        }
        residents = waiting;
        let independent = may_hand_over && !worker.blocks_interact && launch.blocks() > 2;
        if residents.is_empty() && (next == launch.blocks() || independent) {
            return Ok(next);
        }
        wanted = match (finished, spinning) {
            (true, _) => 1,
            (_, true) => (2 * residents.len()).min(capacity(launch)),
            _ => (residents.len() + 1).min(BUSY_RESIDENTS),
        };
    }
}

//! Threads that must meet, and do not.

use super::log::Key;
use crate::exec::{Block, Context, Path, State, Step, Stop, Warp, Worker};
use crate::lanes::first;
use crate::program::Op;
use crate::{Finding, Kind, Severity, Status};

/// Every group of threads in a block, with its warp.
fn paths(warps: &[Warp]) -> impl Iterator<Item = (usize, &Path)> {
    warps
        .iter()
        .enumerate()
        .flat_map(|(number, warp)| warp.paths.iter().map(move |path| (number, path)))
}

fn label_other(
    launch: &Context,
    finding: Finding,
    (warp, path): &(usize, Path),
    label: &str,
) -> Finding {
    let thread = launch.thread_name((warp * 32 + first(path.lanes)) as u32);
    finding.at(
        launch.location(path.frame.site_of(launch.program, path.pc)),
        format!("{thread} {label}"),
    )
}

/// Looks at a barrier at which all live threads wait.
pub(crate) fn observe(
    launch: &Context,
    worker: &mut Worker,
    block: &mut Block,
    warps: &mut [Warp],
    is_for_all: bool,
) {
    let exited = block.exited.take();
    let Some((warp, path)) = paths(warps).next().filter(|_| is_for_all) else {
        return;
    };
    let elsewhere = paths(warps)
        .find(|(_, other)| !other.is_with(path))
        .map(|(warp, other)| (warp, other.clone()));
    let is_aligned = matches!(&launch.program.instructions[path.pc as usize].op, Op::Barrier(barrier) if barrier.aligned);
    let path = path.clone();
    let mut step = Step::new(launch, worker, block, &mut warps[warp], &path);
    let waiting = |step: &Step, finding: Finding| {
        finding.at(
            step.location(),
            format!("{} waits here", step.thread_name(first(step.lanes))),
        )
    };
    if let Some(other) = elsewhere.filter(|_| is_aligned) {
        step.report(Key::error(Kind::BarrierDivergence, step.site(), 0), |step| {
            let finding = waiting(step, Finding::error(Kind::BarrierDivergence, "threads of one block wait at different barriers"));
            label_other(launch, finding, &other, "waits here")
                .help("all threads of a block must come to the same `__syncthreads()`: move it out of the condition")
        });
    } else if let Some((thread, site)) = exited {
        step.report(Key::warning(Kind::BarrierDivergence, step.site(), 0), |step| {
            let message = "some threads of the block exit without coming to this barrier";
            waiting(step, Finding::new(Severity::Warning, Kind::BarrierDivergence, message))
                .at(launch.location(site), format!("{} exits here", launch.thread_name(thread)))
                .note("GPUs since Volta count threads that have exited as arrived")
                .help("let every thread come to the `__syncthreads()`, and guard only the work around it")
        });
    }
}

/// Reports a block in which every thread waits for others that wait too.
pub(crate) fn deadlock(
    launch: &Context,
    worker: &mut Worker,
    block: &mut Block,
    warps: &mut [Warp],
) -> Stop {
    let in_collective = paths(warps).find(|(_, path)| path.state == State::InCollective);
    let Some((warp, path)) = in_collective.or(paths(warps).next()) else {
        return Stop::Fatal(Status::Hung);
    };
    let others = paths(warps).filter(|(number, other)| {
        (in_collective.is_none() || *number == warp) && !other.is_with(path)
    });
    let other = others
        .min_by_key(|(_, other)| first(other.lanes))
        .map(|(warp, other)| (warp, other.clone()));
    let (message, help) = match in_collective {
        Some(_) => (
            "deadlock: a warp operation waits for lanes of its mask that never come with that mask",
            "let every lane of the mask make the call, or name only those that do, as found by `__ballot_sync`",
        ),
        None => (
            "deadlock: a barrier waits for threads that never come",
            "all threads that a barrier counts must come to it, by the same number",
        ),
    };
    let path = path.clone();
    let mut step = Step::new(launch, worker, block, &mut warps[warp], &path);
    step.report(
        Key::error(Kind::BarrierDivergence, step.site(), 1),
        |step| {
            let label = format!("{} waits here", step.thread_name(first(step.lanes)));
            let finding = Finding::error(Kind::BarrierDivergence, message)
                .at(step.location(), label)
                .help(help);
            other.iter().fold(finding, |finding, other| {
                label_other(launch, finding, other, "waits here")
            })
        },
    );
    Stop::Fatal(Status::Hung)
}

impl Step<'_> {
    pub(crate) fn report_outside_own_mask(&mut self, lane: usize, mask: u32) {
        self.report(
            Key::error(Kind::BarrierDivergence, self.site(), 2),
            |step| {
                Finding::error(
                    Kind::BarrierDivergence,
                    format!(
                        "a warp operation is called by a lane that its mask {mask:#010x} leaves out"
                    ),
                )
                .at(
                    step.location(),
                    format!("called by {}, which is lane {lane}", step.thread_name(lane)),
                )
                .help("the mask must name exactly the lanes that make the call")
            },
        );
    }
}

//! What ends a launch: a hang, an assertion, a full stack, or something that the simulator lacks.

use std::time::Instant;

use super::log::Key;
use crate::exec::{Flow, Step, Stop};
use crate::lanes::first;
use crate::{Finding, Kind, Status};

impl Step<'_> {
    /// The label is said of the first thread that is here.
    pub(super) fn stop(&mut self, status: Status, finding: Finding, label: &str) -> Stop {
        let key = Key::error(finding.kind(), self.site(), u64::MAX);
        self.report(key, |step| {
            finding.at(
                step.location(),
                format!("{} {label}", step.thread_name(first(step.lanes))),
            )
        });
        Stop::Fatal(status)
    }

    pub(crate) fn check_for_hang(&mut self) -> Flow {
        let budget = self.launch.settings.step_budget;
        let finding = if self.block.steps > budget {
            Finding::error(Kind::Hang, format!("the kernel does not end: a block has run {budget} steps"))
                .help("see that the loop's condition changes, for every thread; if the kernel is only long, raise the budget")
        } else if self
            .launch
            .settings
            .deadline
            .is_some_and(|deadline| Instant::now() >= deadline)
        {
            Finding::error(Kind::Hang, "the kernel was still running when the time ran out")
                .help("see that its loops end; if the kernel is only long, allow more time or use a smaller input")
        } else {
            return Ok(());
        };
        Err(self.stop(Status::Hung, finding, "was here"))
    }

    pub(crate) fn report_endless_wait(&mut self) -> Stop {
        let finding = Finding::error(Kind::Hang, "every running block waits, and none changes the memory that they wait on")
            .help("see that each lock is released and each flag set; blocks can only wait for blocks that fit on the GPU with them");
        self.stop(Status::Hung, finding, "waits here")
    }

    pub(crate) fn report_assertion(&mut self, condition: &str) -> Stop {
        let finding = Finding::error(Kind::Assertion, format!("assertion `{condition}` failed"));
        self.stop(Status::Trapped, finding, "finds it false")
    }

    pub(crate) fn report_trap(&mut self) -> Stop {
        self.stop(
            Status::Trapped,
            Finding::error(Kind::Assertion, "the kernel trapped"),
            "stopped here",
        )
    }

    pub(crate) fn report_stack_overflow(&mut self, depth: u32) -> Stop {
        let finding = Finding::error(
            Kind::StackOverflow,
            format!("a thread's stack overflows, {depth} calls deep"),
        )
        .help("see that the recursion ends, and keep large arrays in global memory");
        self.stop(Status::Trapped, finding, "ran out of stack here")
    }

    pub(crate) fn report_bad_jump(&mut self, target: u64) -> Stop {
        let finding = Finding::error(Kind::BadPointer, "call through a pointer that leads to no device function of that type")
            .help("take a device function's address on the device, and construct objects with virtual functions there");
        self.stop(
            Status::Trapped,
            finding.with_address(target),
            "makes the call",
        )
    }

    pub(crate) fn report_unsupported(&mut self, opcode: &str, line: u32) -> Stop {
        let finding = Finding::error(
            Kind::Unsupported,
            format!("the simulator does not support `{opcode}`"),
        )
        .note(format!(
            "it is at line {line} of the PTX; the kernel was checked only up to there"
        ));
        self.stop(Status::Unsupported, finding, "came to it")
    }
}

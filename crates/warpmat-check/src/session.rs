//! Runs a built program to its end, or to the end of its time.

use std::ffi::OsString;
use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::thread;
use std::time::{Duration, Instant};

use crate::build::Program;
use crate::error::{Error, Result};
use crate::host::{HostProcess, Symbols};
use crate::report::{Difference, Report};
use crate::runtime::{Runtime, Stop};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
/// Unless a timeout was asked for, one call counts for no more than this: a large kernel is slow
/// on the simulator, and an endless one runs out of steps.
const LONGEST_CALL: Duration = Duration::from_secs(5);
/// A kernel is given this long in any case, so that a short one is not blamed for its host's loop.
const SHORT_KERNEL: Duration = Duration::from_secs(1);
/// How long a program that is out of time gets to say where it is.
const GRACE: Duration = Duration::from_secs(2);
const TICK: Duration = Duration::from_millis(50);
/// How much of the output is kept beyond the expected length, to show the line that differs.
const EXTRA_OUTPUT: usize = 200;

pub struct Conditions<'a> {
    pub arguments: &'a [OsString],
    pub stdin: Option<File>,
    pub expected: Option<Vec<u8>>,
    pub timeout: Option<Duration>,
}

pub fn run(program: &Program, conditions: Conditions) -> Result<Report> {
    let executable =
        fs::read(&program.executable).map_err(Error::system("read the built program"))?;
    let keep = conditions
        .expected
        .as_ref()
        .map(|expected| expected.len() + EXTRA_OUTPUT);
    let (mut process, channel) =
        HostProcess::start(program, conditions.arguments, conditions.stdin, keep)
            .map_err(Error::system("start the built program"))?;
    let mut runtime = Runtime::new(
        program,
        channel,
        Symbols::new(&executable, &program.aliases),
    );
    let status = serve(&mut process, &mut runtime, conditions.timeout);
    let printed = process.finish();

    let exit_code = status.and_then(|status| status.code());
    if let Some(status) = status {
        if !runtime.has_started() {
            return Err(Error::Tool(format!(
                "the built program could not start under AddressSanitizer ({status}); \
                 it needs unlimited virtual memory (`ulimit -v`) and its shared libraries"
            )));
        }
        runtime.on_exit(
            exit_code,
            status.signal().filter(|&signal| signal != libc::SIGPIPE),
        );
    }
    let outputs = exit_code.and(conditions.expected.zip(printed));
    let difference =
        outputs.and_then(|(expected, printed)| Difference::between(&expected, &printed));
    Ok(Report {
        exit_code,
        difference,
        ..runtime.into_report()
    })
}

/// Answers calls until the program exits, with a status, or has to be stopped.
fn serve(
    process: &mut HostProcess,
    runtime: &mut Runtime,
    timeout: Option<Duration>,
) -> Option<ExitStatus> {
    let limit = timeout.unwrap_or(DEFAULT_TIMEOUT);
    let (mut used, mut connected) = (Duration::ZERO, true);
    while used < limit {
        let start = Instant::now();
        match if connected {
            runtime.next_call(TICK)
        } else {
            Err(Stop::Gone)
        } {
            Ok(Some(call)) => match runtime.answer(
                call,
                timeout.and_then(|_| start.checked_add((limit - used).max(SHORT_KERNEL))),
            ) {
                Ok(()) | Err(Stop::Gone) => {}
                Err(Stop::Fatal) => return None,
            },
            quiet => {
                if let Some(status) = process.exit_status() {
                    return Some(status);
                }
                if quiet.is_err() {
                    connected = false;
                    thread::sleep(Duration::from_millis(1));
                }
                if process.waits_for_input() {
                    continue;
                }
            }
        }
        used += if timeout.is_some() {
            start.elapsed()
        } else {
            start.elapsed().min(LONGEST_CALL)
        };
    }
    process.interrupt();
    let last_call = runtime.next_call(GRACE).ok().flatten();
    runtime.on_timeout(last_call, limit);
    None
}

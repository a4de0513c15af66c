//! The few system calls that the standard library lacks.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

/// Makes the child lead a session of its own, so that all it starts can be ended together, and
/// makes it die with this thread. Unlike a mere process group, it can still read the terminal.
pub fn isolate(command: &mut Command) {
    // SAFETY: between fork and exec, the closure makes only plain system calls.
    unsafe {
        command.pre_exec(|| {
            libc::setsid();
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        });
    }
}

/// Lets the child inherit `channel`, dump no core, and get the same addresses on every run where
/// the system allows. Older sanitizers cannot start under the widest address randomisation.
pub fn prepare_program(command: &mut Command, channel: RawFd) {
    // SAFETY: between fork and exec, the closure makes only plain system calls.
    unsafe {
        command.pre_exec(move || {
            libc::personality(libc::ADDR_NO_RANDOMIZE as _);
            libc::setrlimit(
                libc::RLIMIT_CORE,
                &libc::rlimit {
                    rlim_cur: 0,
                    rlim_max: 0,
                },
            );
            match libc::fcntl(channel, libc::F_SETFD, 0) {
                -1 => Err(io::Error::last_os_error()),
                _ => Ok(()),
            }
        });
    }
}

/// Signals one child process.
pub fn signal(process: u32, signal: i32) {
    // SAFETY: `kill` touches no memory.
    unsafe { libc::kill(process as i32, signal) };
}

/// Kills an isolated child and all that it started.
pub fn kill_group(leader: u32) {
    // SAFETY: `killpg` touches no memory.
    unsafe { libc::killpg(leader as i32, libc::SIGKILL) };
}

/// Whether `fd` has data, or has been closed, within `wait`.
pub fn is_readable(fd: BorrowedFd, wait: Duration) -> bool {
    let mut entry = libc::pollfd {
        fd: fd.as_raw_fd(),
        events: libc::POLLIN,
        revents: 0,
    };
    // SAFETY: `entry` is one valid `pollfd`.
    unsafe { libc::poll(&mut entry, 1, wait.as_millis() as i32) > 0 }
}

/// The size that the main thread's stack may reach, here and in children.
pub fn stack_limit() -> Option<u64> {
    let mut limit = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: `limit` is valid for writing.
    let known = unsafe { libc::getrlimit(libc::RLIMIT_STACK, &mut limit) } == 0;
    (known && limit.rlim_cur != libc::RLIM_INFINITY).then_some(limit.rlim_cur)
}

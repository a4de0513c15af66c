//! The running program: its process, its memory and its debug information.

mod channel;
mod locals;
mod process;
mod symbols;

pub use self::channel::{ARGUMENTS, Buffer, Call, Channel, FRAMES, Mark, PER_THREAD, Storage};
pub use self::process::HostProcess;
pub use self::symbols::{Site, Symbols};

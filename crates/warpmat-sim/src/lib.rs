//! Runs CUDA kernels on the CPU, from their PTX, and checks everything they do.
//!
//! A [`Machine`] owns global memory, loads PTX and launches kernels. What is wrong with a kernel
//! (a race, an overrun, a read of uninitialised memory, a divergent barrier, a hang) comes back as
//! [`Finding`]s, the same on every run.
//!
//! ```
//! use warpmat_sim::{Allocation, Kind, Launch, Machine};
//!
//! // Every thread stores its own index to one word.
//! let ptx = "
//!     .entry collide(.param .u64 out) {
//!         .reg .b64 %address;
//!         .reg .b32 %thread;
//!         ld.param.u64 %address, [out];
//!         mov.u32 %thread, %tid.x;
//!         st.global.u32 [%address], %thread;
//!         ret;
//!     }";
//! let mut machine = Machine::new();
//! let module = machine.load(ptx)?;
//! let out = machine.alloc(Allocation::new(4).named("out"))?;
//! let launch = Launch::new([1, 1, 1], [2, 1, 1]).argument(&out.to_le_bytes());
//! machine.launch(&module, "collide", &launch)?;
//! assert_eq!(machine.take_findings()[0].kind(), Kind::Race);
//! # Ok::<(), warpmat_sim::Error>(())
//! ```

mod alu;
mod checks;
mod error;
mod exec;
mod finding;
mod lanes;
mod launch;
pub mod limits;
mod lower;
mod machine;
mod memory;
mod module;
mod parse;
mod program;

pub use checks::uninit::Undefined;
pub use error::{Error, Result};
pub use finding::{Finding, Kind, Label, Location, Severity, Sources};
pub use launch::{Launch, Outcome, Status, Touch};
pub use machine::{DEFAULT_STEP_BUDGET, Machine};
pub use memory::{ADDRESSES, Allocation, Object, Span};
pub use module::{Kernel, Module, Variable};

//! Finds the bugs in a whole CUDA program, with no GPU.
//!
//! A [`Check`] builds the unchanged program with nvcc, links it against a stand-in for the CUDA
//! runtime, and runs it. Its kernels run on [`warpmat_sim`], and its host code runs natively under
//! AddressSanitizer, with the caller's rights: this is no sandbox. The crate is empty on systems
//! other than Linux.
//!
//! ```no_run
//! use warpmat_check::{Check, Nvcc, Verdict};
//!
//! let nvcc = Nvcc::find(&["/usr/local/cuda".into()])?;
//! let report = Check::new(["product.cu"]).define("TILE=16").run(&nvcc)?;
//! for finding in report.findings() {
//!     eprintln!("{finding}");
//! }
//! assert_eq!(report.verdict(), Verdict::Clean);
//! # Ok::<(), warpmat_check::Error>(())
//! ```
#![cfg(target_os = "linux")]

mod build;
mod check;
mod cleanup;
mod error;
mod host;
mod report;
mod runtime;
mod session;
mod standin;
mod sys;
mod triage;

pub use build::Nvcc;
pub use check::Check;
pub use cleanup::abandon_all;
pub use error::Error;
pub use report::{Difference, Report, Verdict};

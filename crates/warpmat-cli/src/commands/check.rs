//! `warpmat check`.

use std::process::ExitCode;

/// Find bugs in a CUDA program, with no GPU
#[derive(clap::Args)]
#[command(after_help = "Example:\n  warpmat check")]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<ExitCode> {
    anyhow::bail!("`check` is not built yet")
}

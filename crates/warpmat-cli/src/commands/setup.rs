//! `warpmat setup`.

use std::process::ExitCode;

/// Install the CUDA compilers that warpmat uses
#[derive(clap::Args)]
#[command(after_help = "Example:\n  warpmat setup")]
pub struct Args {}

pub fn run(_args: Args) -> anyhow::Result<ExitCode> {
    anyhow::bail!("`setup` is not built yet")
}

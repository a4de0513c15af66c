//! `warpmat completions`.

use std::process::ExitCode;

use anyhow::Result;
use clap::CommandFactory;

/// Print a script that completes warpmat's commands in a shell
#[derive(clap::Args)]
#[command(after_help = "Example:\n  warpmat completions bash > warpmat.bash")]
pub struct Args {
    /// The shell
    shell: clap_complete::Shell,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(
        args.shell,
        &mut crate::Cli::command(),
        "warpmat",
        &mut script,
    );
    crate::job::print(script)?;
    Ok(ExitCode::SUCCESS)
}

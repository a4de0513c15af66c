//! The `warpmat` command.

mod commands;

use std::process::ExitCode;

use clap::Parser;

/// Fast matrix work on NVIDIA GPUs and CPUs.
#[derive(Parser)]
#[command(name = "warpmat", version)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    Cli::parse().command.run().unwrap_or_else(|error| {
        anstream::eprintln!("error: {error:#}");
        ExitCode::from(2)
    })
}

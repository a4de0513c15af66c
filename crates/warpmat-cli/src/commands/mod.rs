//! One file per command: read, call, write.

mod check;
mod setup;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    Check(check::Args),
    Setup(setup::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Check(args) => check::run(args),
            Self::Setup(args) => setup::run(args),
        }
    }
}

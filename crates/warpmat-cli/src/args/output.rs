//! Where a result goes.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use warpmat_io::{Format, Output};

#[derive(clap::Args)]
pub struct OutputOptions {
    /// Write here, in the format of the extension: .txt .csv .tsv .mtx .npy .png, and .gz after it
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Write this format, whatever the extension: txt, csv, tsv, mtx, npy or png
    #[arg(long)]
    format: Option<Format>,
}

impl OutputOptions {
    pub fn open(&self) -> Result<Output> {
        Ok(match &self.output {
            Some(path) => Output::create(path, self.format)?,
            None => Output::stdout(self.format.unwrap_or(Format::Text)),
        })
    }
}

/// Two results under one name would leave only the second.
pub fn refuse_same_file(outputs: &[&Option<PathBuf>]) -> Result<()> {
    let resolve = |path: &Path| {
        let path = std::path::absolute(path).ok()?;
        let in_real_folder = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
        path.canonicalize()
            .ok()
            .or_else(in_real_folder)
            .filter(|path| path.is_file() || !path.exists())
    };
    let named = outputs.iter().filter_map(|path| path.as_deref());
    let files: Vec<PathBuf> = named
        .filter(|path| *path != Path::new("-"))
        .filter_map(resolve)
        .collect();
    if let Some(at) = (0..files.len()).find(|&at| files[..at].contains(&files[at])) {
        bail!(
            "two results would go to {}; give each a file of its own",
            files[at].display()
        );
    }
    Ok(())
}

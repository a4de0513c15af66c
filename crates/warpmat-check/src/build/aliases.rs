//! nvcc pastes file names into shell commands, so it is only ever given plain names.

use std::os::unix::fs::symlink;
use std::path::{self, Path, PathBuf};
use std::{fs, io};

use crate::cleanup::is_plain;

/// The links, and the way back from them to the paths that the user gave.
#[derive(Clone, Debug, Default)]
pub struct Aliases {
    scratch: PathBuf,
    /// Each link with the user's spelling of its target. A folder's both end in a slash.
    links: Vec<(String, String)>,
    system_folders: Vec<PathBuf>,
}

impl Aliases {
    pub fn new(scratch: &Path, system_folders: Vec<PathBuf>) -> Aliases {
        Aliases {
            scratch: scratch.into(),
            links: Vec::new(),
            system_folders,
        }
    }

    /// A copy of a source file, alone in a folder, with the extension that nvcc should go by.
    /// A link would not do: nvcc follows it, and gives the shell what it finds.
    pub fn file(&mut self, file: &Path, extension: &str) -> io::Result<String> {
        let stem = file.file_stem().unwrap_or_default().to_string_lossy();
        let stem: String = stem
            .chars()
            .take(100)
            .map(|c| if is_plain(c) { c } else { '_' })
            .collect();
        // Two levels down, so that `#include "../x.h"` finds nothing of ours.
        let folder = self
            .scratch
            .join(format!("source{}/only", self.links.len()));
        fs::create_dir_all(&folder)?;
        let link = format!("{}/{stem}.{extension}", folder.display());
        fs::write(&link, fs::read(file)?)?;
        self.links
            .push((link.clone(), file.to_string_lossy().into()));
        Ok(link)
    }

    /// A link to a folder of headers. The empty path is the current folder.
    pub fn folder(&mut self, folder: &Path) -> io::Result<String> {
        let link = format!("{}/folder{}", self.scratch.display(), self.links.len());
        symlink(path::absolute(Path::new(".").join(folder))?, &link)?;
        self.links
            .push((format!("{link}/"), folder.join("").to_string_lossy().into()));
        Ok(link)
    }

    pub fn links(&self) -> &[(String, String)] {
        &self.links
    }

    /// `text` with every link spelled as the user's path.
    pub fn restore(&self, text: &str) -> String {
        self.links
            .iter()
            .fold(text.into(), |text: String, (link, path)| {
                text.replace(link, path)
            })
    }

    /// Whether a file that a compiler names is the user's: not generated, and no system header.
    pub fn is_users(&self, file: &str) -> bool {
        let path = Path::new(file);
        let foreign = path.starts_with(&self.scratch)
            || self
                .system_folders
                .iter()
                .any(|folder| path.starts_with(folder))
            || file.contains(".cudafe1.")
            || file.contains("/include/c++/");
        !foreign || self.links.iter().any(|(link, _)| file.starts_with(link))
    }
}

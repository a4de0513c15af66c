//! Child processes and temporary folders, which never outlive a check, even an interrupted one.

use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{env, fs, io, mem, thread};

use crate::sys;

struct Live {
    groups: Vec<u32>,
    folders: Vec<PathBuf>,
}

static LIVE: Mutex<Live> = Mutex::new(Live {
    groups: Vec::new(),
    folders: Vec::new(),
});

fn live() -> MutexGuard<'static, Live> {
    LIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Ends the processes and removes the temporary files of every check in progress.
///
/// For a program that is about to exit, as on Ctrl-C: no check returns or starts afterwards.
pub fn abandon_all() {
    let live = live();
    live.groups.iter().copied().for_each(sys::kill_group);
    live.folders.iter().for_each(|folder| remove(folder));
    mem::forget(live);
}

/// A process that was just killed may still be creating a file.
fn remove(folder: &Path) {
    for _ in 0..20 {
        if fs::remove_dir_all(folder).is_ok() || !folder.exists() {
            return;
        }
        thread::sleep(Duration::from_millis(10));
    }
}

/// A child process. Dropping it ends the child and all that the child started.
pub struct Process(pub Child);

impl Process {
    pub fn spawn(command: &mut Command) -> io::Result<Process> {
        sys::isolate(command);
        let mut live = live();
        let child = command.spawn()?;
        live.groups.push(child.id());
        Ok(Process(child))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let mut live = live();
        sys::kill_group(self.0.id());
        let _ = self.0.wait();
        live.groups.retain(|&group| group != self.0.id());
    }
}

/// A temporary folder whose path is safe in the shell commands that nvcc composes.
pub struct Scratch(PathBuf);

impl Scratch {
    pub fn new() -> io::Result<Scratch> {
        let parent = env::temp_dir()
            .canonicalize()
            .ok()
            .filter(|path| {
                path.to_str()
                    .is_some_and(|text| text.chars().all(|c| c == '/' || is_plain(c)))
            })
            .unwrap_or_else(|| "/tmp".into());
        let mut live = live();
        let folder = tempfile::Builder::new()
            .prefix("warpmat-")
            .tempdir_in(parent)?
            .keep();
        live.folders.push(folder.clone());
        Ok(Scratch(folder))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let mut live = live();
        remove(&self.0);
        live.folders.retain(|folder| *folder != self.0);
    }
}

/// Whether a character means nothing to a shell, to nvcc's option lists or to the preprocessor.
pub fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-')
}

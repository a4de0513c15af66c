//! Runs the real binary in a scratch folder.

// Each test executable uses its own part of this.
#![allow(dead_code)]

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::{env, fs};

pub fn binary() -> PathBuf {
    let path = env::var_os("WARPMAT_BIN").unwrap_or_else(|| env!("CARGO_BIN_EXE_warpmat").into());
    std::path::absolute(path).unwrap()
}

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// Whether the binary can open this device here.
pub fn has_device(device: &str) -> bool {
    let folder = Folder::with(&[("a", "1")]);
    folder.run(&format!("info a --device {device}")).status == 0
}

/// How a run ended.
#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let ran = Self {
            status: output.status.code().unwrap_or(-1),
            out: text(&output.stdout),
            err: text(&output.stderr),
        };
        assert!(!ran.err.contains("panicked"), "{}", ran.err);
        ran
    }
}

impl Ran {
    /// Asserts the status, and that each of `words` is on standard error.
    #[track_caller]
    pub fn ends(self, status: i32, words: &[&str]) -> Self {
        assert_eq!(self.status, status, "{}", self.err);
        assert!(
            words.iter().all(|word| self.err.contains(word)),
            "{words:?} are not all in: {}",
            self.err
        );
        self
    }
}

/// The rows of numbers in a text.
pub fn rows(text: &str) -> Vec<Vec<f64>> {
    let lines = text.lines().filter(|line| !line.is_empty());
    lines
        .map(|line| {
            line.split(' ')
                .map(|number| number.parse().unwrap())
                .collect()
        })
        .collect()
}

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        files
            .iter()
            .for_each(|(name, text)| folder.write(name, text));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> = entries
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    /// Copies a file or a whole folder in, under `name`.
    pub fn copy(&self, from: &Path, name: &str) {
        if from.is_dir() {
            fs::create_dir_all(self.path(name)).unwrap();
            for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
                self.copy(
                    &entry.path(),
                    &format!("{name}/{}", entry.file_name().display()),
                );
            }
        } else {
            self.write(name, fs::read(from).unwrap());
        }
    }

    fn prepare(&self, mut command: Command) -> Command {
        command.current_dir(&self.0).stdin(Stdio::null());
        for name in [
            "WARPMAT_DEVICE",
            "WARPMAT_MAX_MEMORY_MB",
            "NO_COLOR",
            "CLICOLOR",
            "CLICOLOR_FORCE",
        ] {
            command.env_remove(name);
        }
        command
    }

    /// The binary with these arguments, which are parted by spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.prepare(Command::new(binary()));
        command.args(arguments.split_whitespace());
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    /// Standard output of a run that must succeed.
    #[track_caller]
    pub fn out(&self, arguments: &str) -> String {
        self.run(arguments).ends(0, &[]).out
    }

    /// Asserts that a run ends with status 2, no result and an error with these words.
    #[track_caller]
    pub fn refuses(&self, arguments: &str, words: &[&str]) {
        assert_eq!(self.run(arguments).ends(2, words).out, "");
    }

    /// Runs a line of shell in which `warpmat` is the binary.
    pub fn shell(&self, line: &str) -> Ran {
        let mut command = self.prepare(Command::new("sh"));
        command.env("WARPMAT_BIN", binary());
        command
            .arg("-c")
            .arg(format!("warpmat() {{ \"$WARPMAT_BIN\" \"$@\"; }}\n{line}"));
        command.output().unwrap().into()
    }
}

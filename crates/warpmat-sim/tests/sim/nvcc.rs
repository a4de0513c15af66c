//! Compiles the tests' kernels.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock};

/// The two ways in which PTX is made for the simulator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Build {
    Debug,
    Optimised,
}

pub fn find() -> Option<PathBuf> {
    let home = std::env::var_os("WARPMAT_CUDA_HOME").map(|home| Path::new(&home).join("bin"));
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = home.into_iter().chain(std::env::split_paths(&path));
    folders
        .map(|folder| folder.join("nvcc"))
        .find(|nvcc| nvcc.is_file())
}

pub fn kernels_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/sim/kernels")
}

/// The PTX of a file among the kernels, compiled once however many tests ask.
pub fn ptx(file: &str, build: Build) -> String {
    type Compiled = BTreeMap<(String, Build), Arc<OnceLock<String>>>;
    static COMPILED: Mutex<Compiled> = Mutex::new(BTreeMap::new());
    let slot = COMPILED
        .lock()
        .unwrap()
        .entry((file.into(), build))
        .or_default()
        .clone();
    slot.get_or_init(|| compile(&kernels_folder().join(file), build))
        .clone()
}

fn compile(source: &Path, build: Build) -> String {
    let folder = tempfile::tempdir().unwrap();
    let ptx = folder.path().join("kernels.ptx");
    let flag = if build == Build::Debug {
        "-G"
    } else {
        "-lineinfo"
    };
    let mut nvcc = Command::new(find().expect("nvcc"));
    let output = nvcc
        .args(["-arch=sm_90", "-std=c++17", "-ptx", "-w", flag])
        .arg(source)
        .arg("-o")
        .arg(&ptx)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    std::fs::read_to_string(ptx).unwrap()
}

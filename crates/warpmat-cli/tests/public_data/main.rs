//! The real binary on the public matrices and maps, on the CPU and the GPU.
//!
//! The files are in `../shared/data` beside the repository, or under `WARPMAT_SHARED`. With
//! `WARPMAT_BIN` too, this runs prebuilt on a machine with no Rust. What cannot run is skipped.

#[path = "../support/mod.rs"]
mod support;

mod maps;
mod matrices;

use std::path::{Path, PathBuf};
use std::{env, fs};

use libtest_mimic::{Arguments, Trial};

/// The `data` folder; `WARPMAT_SHARED` may name it or the folder above it.
fn data_folder() -> Option<PathBuf> {
    let named = env::var_os("WARPMAT_SHARED").map(PathBuf::from);
    let shared = named
        .clone()
        .unwrap_or_else(|| support::repository().join("../shared"));
    let data = [shared.join("data"), shared]
        .into_iter()
        .find(|folder| folder.join("mtx").is_dir());
    assert!(
        data.is_some() || named.is_none(),
        "WARPMAT_SHARED has no data/mtx in it"
    );
    data
}

/// The files of a folder with this extension, by name. There must be some.
fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let mut files: Vec<_> = entries
        .filter(|path| path.extension().is_some_and(|e| e == extension))
        .collect();
    assert!(!files.is_empty(), "no .{extension} in {}", folder.display());
    files.sort();
    files
}

fn trial(path: &Path, what: &str, check: impl FnOnce(&Path) + Send + 'static) -> Trial {
    let path = path.to_owned();
    let folder = path.parent().and_then(Path::file_name).unwrap().display();
    Trial::test(
        format!("{what} {folder}/{}", path.file_name().unwrap().display()),
        move || {
            check(&path);
            Ok(())
        },
    )
}

fn trials(data: &Path) -> Vec<Trial> {
    let scenarios = files(&data.join("maps/movingai"), "scen");
    let mut trials = vec![trial(
        &data.join("mtx/complex.mtx"),
        "refused",
        matrices::complex_is_refused,
    )];
    for (file, counts) in maps::ROS_COUNTS {
        trials.push(trial(
            &data.join("maps/ros").join(file),
            "counts",
            move |path| maps::ros_counts(path, counts),
        ));
    }
    trials.extend(
        scenarios
            .iter()
            .map(|path| trial(path, "legal routes", maps::routes_are_legal)),
    );
    for device in ["cpu", "gpu"] {
        let mut on_device = Vec::new();
        for path in files(&data.join("mtx"), "mtx")
            .iter()
            .filter(|path| !path.ends_with("complex.mtx"))
        {
            on_device.push(trial(path, &format!("{device} ell"), move |path| {
                matrices::survives_ellpack(path, device)
            }));
        }
        for path in &scenarios {
            for (what, flag) in [("routes", ""), ("tables", "--tables")] {
                on_device.push(trial(path, &format!("{device} {what}"), move |path| {
                    maps::lengths_match(path, device, flag)
                }));
            }
        }
        let arena = data.join("maps/movingai/arena.map.scen");
        on_device.push(trial(&arena, &format!("{device} all pairs"), move |path| {
            maps::all_pairs_match(path, device)
        }));
        let is_missing = device == "gpu" && !support::has_device(device);
        trials.extend(
            on_device
                .into_iter()
                .map(|trial| trial.with_ignored_flag(is_missing)),
        );
    }
    trials
}

fn main() {
    let missing = || {
        let trial = Trial::test("public data (../shared is missing)", || {
            Err("no data".into())
        });
        vec![trial.with_ignored_flag(true)]
    };
    let trials = data_folder().map_or_else(missing, |data| trials(&data));
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

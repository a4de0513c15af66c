//! Holds every operation against a plain reference loop, on the CPU, the simulator and a GPU.
//! A test is named `device::area::check`; one whose device is missing shows as ignored.

mod accuracy;
mod batches;
mod errors;
mod grid;
mod host;
mod large;
mod limbs;
mod methods;
mod movement;
mod overflow;
mod products;
mod sparse;
mod sparse_algebra;
mod support;
mod terrain;
mod wide;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Mutex;

use libtest_mimic::{Arguments, Trial};
use warpmat::{Device, DeviceChoice};

/// A check's name, the devices that it applies to, and the check.
type Check = (&'static str, &'static [&'static str], fn(&Device));

const ALL: &[&str] = &["cpu", "sim", "gpu"];
const KERNELS: &[&str] = &["sim", "gpu"];
const REAL: &[&str] = &["cpu", "gpu"];
const CPU: &[&str] = &["cpu"];
const GPU: &[&str] = &["gpu"];

/// The simulator with the kernels and the arithmetic of Ampere's tensor cores.
const AMPERE: &str = "ampere";
/// The simulator with the kernels on Hopper's f64 tensor cores.
const HOPPER: &str = "hopper";
const EVERY_DEVICE: &[&str] = &["cpu", "sim", AMPERE, HOPPER, "gpu"];
const ALL_AND_AMPERE: &[&str] = &["cpu", "sim", AMPERE, "gpu"];
const ALL_AND_HOPPER: &[&str] = &["cpu", "sim", HOPPER, "gpu"];
const EVERY_KERNEL: &[&str] = &["sim", AMPERE, HOPPER, "gpu"];
const KERNELS_AND_AMPERE: &[&str] = &["sim", AMPERE, "gpu"];
const KERNELS_AND_HOPPER: &[&str] = &["sim", HOPPER, "gpu"];
const TENSOR_CORES: &[&str] = &[AMPERE, "gpu"];

/// Methods that only some devices have, named as their folders are.
const TENSOR_METHODS: [&str; 3] = ["double", "limbs", "split"];

/// Each device, and a kernel that ran on it.
static RAN: Mutex<BTreeSet<(&str, String)>> = Mutex::new(BTreeSet::new());

fn open(name: &str) -> warpmat::Result<Device> {
    match name {
        AMPERE => Device::ampere_sim(),
        HOPPER => Device::hopper_sim(),
        _ => name.parse::<DeviceChoice>()?.open(0.0),
    }
}

fn main() -> std::process::ExitCode {
    let arguments = Arguments::from_args();
    let areas = [
        ("movement", movement::CHECKS),
        ("products", products::CHECKS),
        ("methods", methods::CHECKS),
        ("accuracy", accuracy::CHECKS),
        ("batches", batches::CHECKS),
        ("overflow", overflow::CHECKS),
        ("wide", wide::CHECKS),
        ("limbs", limbs::CHECKS),
        ("sparse", sparse::CHECKS),
        ("sparse_algebra", sparse_algebra::CHECKS),
        ("grid", grid::CHECKS),
        ("terrain", terrain::CHECKS),
        ("host", host::CHECKS),
        ("errors", errors::CHECKS),
        ("large", large::CHECKS),
    ];
    let mut trials = Vec::new();
    for &device in EVERY_DEVICE {
        let is_missing = open(device).is_err();
        for (area, checks) in areas {
            for &(name, _, check) in checks.iter().filter(|check| check.1.contains(&device)) {
                let run = move || {
                    let ((), kernels) = warpmat::trace(|| check(&open(device).unwrap()));
                    RAN.lock()
                        .unwrap()
                        .extend(kernels.into_iter().map(|kernel| (device, kernel)));
                    Ok(())
                };
                trials.push(
                    Trial::test(format!("{device}::{area}::{name}"), run)
                        .with_ignored_flag(is_missing),
                );
            }
        }
    }
    let conclusion = libtest_mimic::run(&arguments, trials);
    if conclusion.has_failed() || arguments.list {
        return conclusion.exit_code();
    }
    let coverage = EVERY_KERNEL
        .iter()
        .map(|&device| coverage(device, &arguments))
        .collect();
    libtest_mimic::run(&arguments, coverage).exit_code()
}

/// Fails if the sources hold a kernel that no test ran, so that a new one cannot go untested.
fn coverage(device: &'static str, arguments: &Arguments) -> Trial {
    let sources = Path::new("crates/warpmat/src");
    let sources = if sources.is_dir() {
        sources
    } else {
        Path::new("src")
    };
    let ran_all = arguments.skip.is_empty()
        && arguments
            .filter
            .as_ref()
            .is_none_or(|filter| *filter == format!("{device}::"));
    let check = move || {
        let mut kernels = Vec::new();
        let opened = open(device)?;
        // The plain simulator runs the portable kernels.
        let is_wanted =
            |folder: &Path| match TENSOR_METHODS.iter().find(|own| folder.ends_with(own)) {
                Some(method) => support::has_method(&opened, method),
                None => KERNELS.contains(&device),
            };
        collect_kernels(sources, &is_wanted, &mut kernels);
        let fewest = match device {
            HOPPER => 2,
            AMPERE => 6,
            _ => 20,
        };
        assert!(kernels.len() >= fewest, "found only {kernels:?}");
        let ran = RAN.lock().unwrap();
        kernels.retain(|kernel| !ran.contains(&(device, kernel.clone())));
        if kernels.is_empty() {
            Ok(())
        } else {
            Err(format!("no test ran {kernels:?}").into())
        }
    };
    Trial::test(format!("{device}::every_kernel_ran"), check)
        .with_ignored_flag(!ran_all || !sources.is_dir() || open(device).is_err())
}

fn collect_kernels(folder: &Path, is_wanted: &dyn Fn(&Path) -> bool, kernels: &mut Vec<String>) {
    for path in folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        if path.is_dir() {
            collect_kernels(&path, is_wanted, kernels);
        } else if is_wanted(folder) && path.extension().is_some_and(|extension| extension == "cu") {
            for declaration in std::fs::read_to_string(&path)
                .unwrap()
                .split("\nKERNEL ")
                .skip(1)
            {
                let mut names = declaration
                    .split('(')
                    .filter_map(|before| before.split_whitespace().last());
                kernels.push(
                    names
                        .find(|name| !name.starts_with("__"))
                        .unwrap()
                        .to_owned(),
                );
            }
        }
    }
}

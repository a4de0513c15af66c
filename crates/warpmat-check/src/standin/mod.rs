//! The C++ that stands in for the CUDA runtime, and the constants that it shares with this crate.

use std::path::{Path, PathBuf};
use std::{fs, io};

use warpmat_sim::limits;

use crate::host::{ARGUMENTS, FRAMES, Mark, PER_THREAD};
use crate::runtime::{EXPORTED, INTERNAL};

/// Fills host memory that holds no value. It is a NaN, both as a `float` and, doubled, as a `double`.
pub const UNSET_WORD: u32 = 0x7ff7_a5c3;

const FILES: [(&str, &str); 5] = [
    ("standin.cpp", include_str!("standin.cpp")),
    ("channel.h", include_str!("channel.h")),
    ("faults.h", include_str!("faults.h")),
    ("shadow.h", include_str!("shadow.h")),
    ("tables.h", include_str!("tables.h")),
];

/// Writes the sources into a new folder, and returns the file to compile.
pub fn write_sources(folder: &Path) -> io::Result<PathBuf> {
    fs::create_dir(folder)?;
    for (name, text) in FILES {
        fs::write(folder.join(name), text)?;
    }
    fs::write(folder.join("calls.h"), generated_header())?;
    Ok(folder.join(FILES[0].0))
}

fn generated_header() -> String {
    let constants = [
        ("ARGUMENTS", ARGUMENTS as u64),
        ("FRAMES", FRAMES as u64),
        ("PER_THREAD", PER_THREAD),
        ("UNSET_WORD", UNSET_WORD.into()),
        ("DEVICE_MEMORY", limits::MEMORY),
        ("MARK_UNSET", Mark::Unset as u64),
        ("MARK_DEVICE_READS", Mark::DeviceReads as u64),
    ];
    let mut header = String::new();
    for (name, value) in constants {
        header += &format!("const word {name} = {value};\n");
    }
    for (number, (name, _)) in EXPORTED.iter().chain(INTERNAL).enumerate() {
        header += &format!(
            "const word CALL_{} = {number};\n",
            name.split(' ').next().unwrap_or(name)
        );
    }
    header += "#define FORWARDED_CALLS";
    for (number, (names, _)) in EXPORTED.iter().enumerate() {
        for name in names.split(' ') {
            let per_thread = name.ends_with("_ptsz") || name.ends_with("_ptds");
            header += &format!(
                " FORWARD({name}, {})",
                number as u64 | if per_thread { PER_THREAD } else { 0 }
            );
        }
    }
    header + "\n"
}

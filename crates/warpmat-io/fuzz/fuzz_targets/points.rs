//! Lists of points, and scenarios.
#![no_main]

use warpmat_io::{Input, ReadOptions, read_points, read_scenario};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let _ = read_points(Input::from_bytes("fuzz", data), &ReadOptions::new());
    let _ = read_scenario(Input::from_bytes("fuzz", data));
});

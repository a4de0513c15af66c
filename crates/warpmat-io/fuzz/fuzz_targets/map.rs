//! Maps, behind the opening of each format.
#![no_main]

use warpmat_io::{Input, ReadOptions, read_map};

const OPENINGS: [&str; 5] = [
    "",
    "type octile\nheight 2\nwidth ",
    "type octile\nheight 2\nwidth 3\nmap\n",
    "image: a\nresolution: 1\nnegate: 0\noccupied_thresh: 1\nfree_thresh: 0\norigin: ",
    "P5\n",
];

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((&pick, rest)) = data.split_first() else {
        return;
    };
    let file = [
        OPENINGS[usize::from(pick) % OPENINGS.len()].as_bytes(),
        rest,
    ]
    .concat();
    let _ = read_map(Input::from_bytes("fuzz", file), &ReadOptions::new());
});

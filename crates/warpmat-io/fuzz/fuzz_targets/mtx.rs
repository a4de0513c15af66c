//! Matrix Market, under the banner that the first byte picks.
#![no_main]

use warpmat_io::{Input, ReadOptions, read_matrix};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((&pick, body)) = data.split_first() else {
        return;
    };
    let pick = usize::from(pick);
    let layout = ["coordinate", "array"][pick % 2];
    let field = ["real", "integer", "pattern"][pick / 2 % 3];
    let symmetry = ["general", "symmetric", "skew-symmetric"][pick / 6 % 3];
    let banner = format!("%%MatrixMarket matrix {layout} {field} {symmetry}\n");
    let file = Input::from_bytes("fuzz", [banner.as_bytes(), body].concat());
    if let Ok((matrix, _)) = read_matrix(file, &ReadOptions::new()) {
        let _ = matrix.convert::<i32>().and_then(|matrix| matrix.sorted());
    }
});

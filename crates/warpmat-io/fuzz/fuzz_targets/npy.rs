//! `.npy`: as it comes, and with a sound frame around a type, a shape and data parted by `/`.
#![no_main]

use warpmat_io::{Input, ReadOptions, read_matrix};

fn read(parts: &[&[u8]]) {
    let file = [b"\x93NUMPY", &parts.concat()[..]].concat();
    let _ = read_matrix(Input::from_bytes("fuzz", file), &ReadOptions::new());
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    read(&[data]);
    if let [code, shape, values] = data.splitn(3, |&byte| byte == b'/').collect::<Vec<_>>()[..] {
        let order: &[u8] = if data.len() % 2 == 0 {
            b"True"
        } else {
            b"False"
        };
        let header = [
            b"{'descr':'",
            code,
            b"','fortran_order':",
            order,
            b",'shape':(",
            shape,
            b")}",
        ]
        .concat();
        read(&[
            &[2, 0],
            &(header.len() as u32).to_le_bytes(),
            &header,
            values,
        ]);
    }
});

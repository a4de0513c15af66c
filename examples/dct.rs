//! The 8x8 discrete cosine transform as T·M·Tᵀ, of a block inside a 13-wide image.

use std::f64::consts::PI;

use warpmat::{DeviceChoice, Matrix};

fn main() -> warpmat::Result<()> {
    let device = DeviceChoice::from_env()?.open(0.0)?;
    let basis = |frequency: usize, x: usize| match frequency {
        0 => 0.125f64.sqrt(),
        _ => 0.5 * (PI * frequency as f64 * (2 * x + 1) as f64 / 16.0).cos(),
    };
    let t = Matrix::from_fn(8, 8, basis)?.to(&device)?;

    // On a GPU these 104-byte rows are padded to 112. Views carry the pitch, so nothing here uses it.
    let image = Matrix::from_fn(10, 13, |y, x| (10 * y + x) as f64)?.to(&device)?;
    println!(
        "rows of 13 values start {} bytes apart on {device}",
        image.pitch().bytes()
    );
    let block = image.view().slice(1..9, 3..11)?;

    let spectrum = t.sandwich(block)?;
    for row in spectrum.to_vec()?.chunks(8) {
        println!("{row:7.1?}");
    }

    // T is orthogonal, so its transpose undoes it.
    let restored = t.view().t().sandwich(&spectrum)?.to_vec()?;
    assert!(
        restored
            .iter()
            .zip(block.to_vec()?)
            .all(|(back, pixel)| (back - pixel).abs() < 1e-9)
    );
    Ok(())
}

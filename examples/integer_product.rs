//! An exact integer product whose sizes are no multiple of the tile.
//! `WARPMAT_DEVICE=gpu` or `sim` also runs it through the classic 16x16 kernel.

use warpmat::{DeviceChoice, DeviceKind, Matrix, Product};

fn main() -> warpmat::Result<()> {
    let device = DeviceChoice::from_env()?.open(0.0)?;
    let a = Matrix::from_fn(37, 19, |row, col| (row + col) as i32)?.to(&device)?;
    let b = Matrix::from_fn(19, 23, |row, col| row as i32 - col as i32)?.to(&device)?;

    let product = a.matmul(&b)?;
    let corner = product.view().slice(36.., 22..)?.to_vec()?[0];
    assert_eq!(corner, (0..19).map(|k| (36 + k) * (k - 22)).sum());
    println!("37x19 times 19x23 on {device}: the last element is {corner}");

    if device.kind() != DeviceKind::Cpu {
        assert_eq!(Product::new(&a, &b).tile(16).compute()?, product);
        println!("the classic kernel with 16x16 tiles agrees");
    }
    Ok(())
}

//! The upper triangle of a matrix, and the symmetric matrix mirrored from it.

use warpmat::{Device, DeviceChoice, Matrix, Triangle};

fn main() -> warpmat::Result<()> {
    let device = DeviceChoice::from_env()?.open(0.0)?;
    let a = Matrix::from_fn(5, 5, |row, col| (10 * (row + 1) + col + 1) as i32)?.to(&device)?;

    let (upper, mirrored) = (a.triangle(Triangle::Upper, 0)?, a.mirror(Triangle::Upper)?);
    println!(
        "{:?}\n{:?}",
        upper.to(&Device::cpu())?,
        mirrored.to(&Device::cpu())?
    );
    assert_eq!(mirrored, mirrored.transpose()?);
    assert_eq!(mirrored.triangle(Triangle::Upper, 0)?, upper);
    Ok(())
}

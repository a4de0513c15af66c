//! Heat spreading through a cube of 128³ cells, with the matrix and both vectors kept on the device.

use std::time::Instant;

use warpmat::{DeviceChoice, Ell, Matrix};

const SIDE: usize = 128;
const CELLS: usize = SIDE * SIDE * SIDE;
const STEPS: u32 = 100;
/// The share of its heat that a cell gives each of its six neighbours in a step.
const RATE: f32 = 0.125;

fn main() -> warpmat::Result<()> {
    let device = DeviceChoice::from_env()?.open(f64::INFINITY)?;

    let (mut offsets, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
    for cell in 0..CELLS {
        for stride in [1, SIDE, SIDE * SIDE] {
            let position = cell / stride % SIDE;
            // At a wall the cell keeps that share. Entries in the same place are summed.
            let before = if position > 0 { cell - stride } else { cell };
            let after = if position + 1 < SIDE {
                cell + stride
            } else {
                cell
            };
            columns.extend([before as u32, after as u32]);
            values.extend([RATE, RATE]);
        }
        columns.push(cell as u32);
        values.push(1.0 - 6.0 * RATE);
        offsets.push(values.len());
    }
    let step = Ell::from_csr(&device, (CELLS, CELLS), &offsets, &columns, &values)?;

    let centre = (CELLS + SIDE * SIDE + SIDE) / 2;
    let mut heat = Matrix::from_fn(CELLS, 1, |cell, _| if cell == centre { 1e6 } else { 20.0 })?
        .to(&device)?;
    let mut next = Matrix::zeros(&device, CELLS, 1)?;
    let total = |heat: &[f32]| heat.iter().copied().map(f64::from).sum::<f64>();
    let before = total(&heat.to_vec()?);

    let start = Instant::now();
    for _ in 0..STEPS {
        step.matmul_into(&heat, &mut next)?;
        std::mem::swap(&mut heat, &mut next);
    }
    device.synchronize()?;
    println!(
        "{STEPS} steps of {} entries on {device} took {:.0?}",
        step.nonzeros(),
        start.elapsed()
    );

    let heat = heat.to_vec()?;
    println!("the centre has cooled to {:.1}", heat[centre]);
    assert!(
        (total(&heat) / before - 1.0).abs() < 1e-5,
        "heat is conserved"
    );
    Ok(())
}

//! The 1024x1024 `clearance` steps of a 32x32 map, and the distance from cell 1 to cell 15.

use warpmat::{Cell, Costs, DeviceChoice, Grid, Planner, Point};

fn main() -> warpmat::Result<()> {
    let device = DeviceChoice::from_env()?.open(0.0)?;
    // A wall hangs from the top edge, between the two cells.
    let cell = |number: usize| {
        if number % 32 == 8 && number / 32 < 6 {
            Cell::Obstacle
        } else {
            Cell::Free
        }
    };
    let grid = Grid::new(32, 32, (0..1024).map(cell).collect())?;
    let planner = Planner::new(&grid, &Costs::clearance(), &device)?;

    let steps = planner.steps::<i32>(10000.0)?.to_vec()?;
    let (towards, away) = (steps[6 * 1024 + 7], steps[7 * 1024 + 6]);
    println!("a step towards the wall costs {towards}, and the step back {away}");
    assert_eq!((towards, away), (20, 2));

    let distance = planner
        .table::<f32>(&[Point::new(1, 0)], &[Point::new(15, 0)])?
        .to_vec()?[0];
    println!("from cell 1 to cell 15 is {distance}");
    // Down to (8, 7) and back, keeping off the cells next to the wall: 7 diagonal steps each way.
    assert_eq!(distance, 2.0 * 7.0 * 3.0);
    Ok(())
}

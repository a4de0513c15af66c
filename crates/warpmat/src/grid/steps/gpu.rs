use crate::dense::strided::STRIDED;
use crate::device::{Program, Source, source};
use crate::grid::graph::GRAPH;
use crate::{Planner, Result, Scalar, ViewMut};

static STEPS: Source = source!("steps.cu", STRIDED, GRAPH);

fn program<T: Scalar>() -> Program {
    STEPS.program().define("T", T::CUDA)
}

pub fn write_steps<T: Scalar>(
    planner: &Planner,
    costs: [T; 4],
    no_step: T,
    out: ViewMut<T>,
) -> Result<()> {
    let (program, cells, count) = (program::<T>(), out.rows, planner.free_count());
    program
        .kernel("fill_no_steps", cells, 256)
        .run(out.device, &[&out.strided(), &cells, &no_step])?;
    let (nodes, places) = (
        planner.device_nodes.address(),
        planner.device_places.address(),
    );
    program.kernel_for_each("write_steps", count).run(
        out.device,
        &[
            &nodes,
            &places,
            &count,
            &planner.graph.width,
            &costs,
            &out.strided(),
        ],
    )
}

#[test]
#[ignore = "needs NVRTC"]
fn every_variant_compiles() {
    use crate::device::compiler::testing::{PORTABLE, assert_compiles};
    assert_compiles(
        [program::<f32>(), program::<f64>(), program::<i32>()],
        PORTABLE,
    );
}

//! Breaks our kernels on purpose, to show that the tests on the simulator would notice.

use crate::device::compiler::testing::{MUTATION, Mutation};
use crate::internal::{offers, with_offer};
use crate::{
    Batch, BatchSandwich, Cell, Costs, Device, Ell, Error, Grid, Matrix, Planner, Product, Result,
};

fn ones(device: &Device, rows: usize, cols: usize) -> Result<Matrix<f32>> {
    Matrix::from_fn(rows, cols, |_, _| 1.0)?.to(device)
}

/// A product by the first kernel whose name starts with `kernel`.
fn forced(device: &Device, kernel: &str, [m, n, k]: [usize; 3]) -> Result<Vec<f32>> {
    let (a, b, mut product) = (ones(device, m, k)?, ones(device, k, n)?, Ok(Vec::new()));
    let all = offers(|| drop(a.matmul(&b)));
    let index = all.iter().position(|offer| offer.name.starts_with(kernel));
    with_offer(index.unwrap(), || {
        product = a.matmul(&b).and_then(|own| own.to_vec())
    });
    product
}

fn tiled(device: &Device) -> Result<Vec<f32>> {
    forced(device, "plain 64x32", [70, 61, 45])
}

fn thin(device: &Device) -> Result<Vec<f32>> {
    forced(device, "thin", [7, 3, 700])
}

fn shallow(device: &Device) -> Result<Vec<f32>> {
    forced(device, "shallow", [70, 61, 11])
}

fn split(_: &Device) -> Result<Vec<f32>> {
    let device = Device::ampere_sim()?;
    ones(&device, 40, 64)?
        .matmul(&ones(&device, 64, 2)?)?
        .to_vec()
}

fn limbs(_: &Device) -> Result<Vec<f32>> {
    let a = Matrix::from_fn(70, 9, |_, _| 300)?.to(&Device::ampere_sim()?)?;
    a.matmul(a.view().t()).map(|_| Vec::new())
}

fn double(_: &Device) -> Result<Vec<f32>> {
    forced(&Device::hopper_sim()?, "double 64x64", [70, 61, 45])
}

fn classic(device: &Device) -> Result<Vec<f32>> {
    Product::new(&ones(device, 19, 21)?, &ones(device, 21, 17)?)
        .tile(8)
        .compute()?
        .to_vec()
}

fn sandwiches(device: &Device) -> Result<Vec<f32>> {
    let blocks = Batch::from_vec(5, 8, 8, vec![1.0; 5 * 64])?.to(device)?;
    BatchSandwich::new(&ones(device, 8, 8)?, &blocks)
        .compute()?
        .to_vec()
}

fn sparse(device: &Device) -> Result<Vec<f32>> {
    Ell::from_dense(&ones(device, 33, 5)?)?
        .matmul(&ones(device, 5, 3)?)?
        .to_vec()
}

/// Every term of the result's one row meets two others, in a row of `cols` entries.
fn sparse_by_sparse(device: &Device, cols: usize) -> Result<Vec<f32>> {
    let (a, b) = (ones(device, 1, 3)?, ones(device, 3, cols)?);
    let product = Ell::from_dense(&a)?.matmul_sparse(&Ell::from_dense(&b)?)?;
    product.to_dense()?.to_vec()
}

fn distances(device: &Device) -> Result<Vec<f32>> {
    let grid = Grid::new(20, 20, vec![Cell::Free; 400])?;
    Planner::new(&grid, &Costs::octile(), device)?
        .all_pairs_rows(0..2)?
        .to_vec()
}

/// `job` must be clean as it is, and get a finding of `kind` once `from` in `file` becomes `to`.
fn assert_caught(
    job: fn(&Device) -> Result<Vec<f32>>,
    [file, from, to]: [&'static str; 3],
    kind: &str,
) {
    job(&Device::sim().unwrap()).unwrap();
    MUTATION.set(Some(Mutation { file, from, to }));
    let outcome = job(&Device::sim().unwrap());
    MUTATION.set(None);
    match outcome {
        Err(Error::Findings(findings)) => {
            assert!(findings.kinds().any(|found| found == kind), "{findings}");
            assert!(findings.to_string().contains(".cu"), "{findings}");
        }
        other => panic!("removing `{from}` from {file} gave {other:?}"),
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn a_missing_barrier_is_a_race() {
    assert_caught(tiled, ["tiled.cu", "__syncthreads();", ""], "race");
    assert_caught(
        thin,
        ["thin_product.cu", "if (j > 0) __syncthreads();", ""],
        "race",
    );
    assert_caught(
        shallow,
        ["shallow_product.cu", "__syncthreads();", ""],
        "race",
    );
    assert_caught(
        split,
        ["split_mma.cu", "__syncthreads(); // The results", "//"],
        "race",
    );
    assert_caught(
        limbs,
        ["limbs_mma.cu", "__syncthreads(); // The results", "//"],
        "race",
    );
    assert_caught(
        double,
        ["double_product.cu", "__syncthreads();", ""],
        "race",
    );
    assert_caught(
        classic,
        ["classic.cu", "__syncthreads(); // The tiles", "//"],
        "race",
    );
    assert_caught(
        classic,
        ["classic.cu", "__syncthreads(); // Nobody", "//"],
        "race",
    );
    assert_caught(
        sandwiches,
        [
            "small_sandwich.cu",
            "__syncthreads();\n    if (is_seated) half",
            "if (is_seated) half",
        ],
        "race",
    );
    assert_caught(
        |device| sparse_by_sparse(device, 5),
        [
            "hashed_rows.cu",
            "value);\n                    __syncwarp();",
            "value);",
        ],
        "race",
    );
    assert_caught(
        |device| sparse_by_sparse(device, 800),
        [
            "windowed_rows.cu",
            "terms.running;\n                __syncthreads();",
            "terms.running;",
        ],
        "race",
    );
    assert_caught(
        distances,
        [
            "wavefront.cu",
            "__syncthreads();\n        if (search.may_end",
            "if (search.may_end",
        ],
        "race",
    );
}

#[test]
#[ignore = "needs NVRTC"]
fn a_missing_edge_guard_is_out_of_bounds() {
    assert_caught(
        tiled,
        ["tiled.cu", "min(rows - first, BAND_ROWS)", "BAND_ROWS"],
        "out-of-bounds",
    );
    assert_caught(
        thin,
        [
            "thin_product.cu",
            "if (turn * stride >= rest) continue;",
            "",
        ],
        "out-of-bounds",
    );
    assert_caught(
        shallow,
        ["shallow_product.cu", "if (exists[j]) to", "to"],
        "out-of-bounds",
    );
    assert_caught(tiled, ["tiled.cu", "&& k < depth", ""], "out-of-bounds");
    assert_caught(
        classic,
        ["classic.cu", "row < m && first", "first"],
        "out-of-bounds",
    );
    assert_caught(
        sparse,
        ["sparse_product.cu", "NO_ENTRY && has_columns", "NO_ENTRY"],
        "out-of-bounds",
    );
}

//! A CUDA kernel of one's own, run on a GPU if there is one, and tested on the simulator with none:
//! `cargo test --example own_kernel -- --ignored`

use warpmat::{Blocks, Device, Kernel, Matrix, Threads};

const REVERSE: &str = r"
__global__ void reverse_rows(int *data, size_t pitch, int width) {
    __shared__ int copy[64];
    int *row = (int *)((char *)data + blockIdx.x * pitch);
    int x = threadIdx.x;
    if (x < width) copy[x] = row[x];
    __syncthreads();
    if (x < width) row[x] = copy[width - 1 - x];
}";

fn reversed(device: &Device, source: &str) -> warpmat::Result<Matrix<i32>> {
    let mut matrix = Matrix::from_fn(3, 61, |row, col| (100 * row + col) as i32)?.to(device)?;
    let pitch = matrix.pitch();
    let kernel = Kernel::compile(device, "reverse.cu", source, "reverse_rows")?;
    let call = kernel.call(Blocks::new(3, 1, 1), Threads::new(64, 1, 1));
    // SAFETY: the arguments match the parameters, and the kernel stays within 3 rows of 61.
    #[allow(unsafe_code)]
    unsafe {
        call.output(&mut matrix).pitch(pitch).value(61).launch()?;
    }
    Ok(matrix)
}

fn main() -> warpmat::Result<()> {
    let device = Device::gpu(0).or_else(|_| Device::sim())?;
    println!(
        "on {device}, the first row starts {:?}",
        &reversed(&device, REVERSE)?.to_vec()?[..4]
    );
    Ok(())
}

#[test]
#[ignore = "needs NVRTC"]
fn the_kernel_is_right_and_clean() -> warpmat::Result<()> {
    let expected = Matrix::from_fn(3, 61, |row, col| (100 * row + 60 - col) as i32)?;
    assert_eq!(reversed(&Device::sim()?, REVERSE)?, expected);
    Ok(())
}

#[test]
#[ignore = "needs NVRTC"]
fn without_its_barrier_it_races() -> warpmat::Result<()> {
    match reversed(&Device::sim()?, &REVERSE.replace("__syncthreads();", "")) {
        Err(warpmat::Error::Findings(findings)) => {
            assert!(findings.kinds().any(|kind| kind == "race"))
        }
        other => panic!("expected a race, and got {other:?}"),
    }
    Ok(())
}

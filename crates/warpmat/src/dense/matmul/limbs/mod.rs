//! The exact i32 and i64 products on the 8-bit tensor cores: see `limbs.cuh` and `passes.cuh`.

use super::job::{DeviceProduct, Features, Job, PRODUCT, WRITE_TILE};
use super::method::{Bid, Method};
use super::packed::{
    self, MMA, Operands, PACKING, PIPELINE, Packed, Packing, Pipeline, TASK, WGMMA,
};
use super::problem::Problem;
use crate::Result;
use crate::dense::strided::STRIDED;
use crate::device::{Buffer, Card, Program, Source, TensorCores, arguments, source};
use crate::element::Number;

static LIMBS: Source = source!("limbs.cuh");
static PACK: Source = source!("limbs_pack.cu", STRIDED, PRODUCT, PACKING, LIMBS);
static PASSES: Source = source!("passes.cuh");
static ON_WGMMA: Source = source!(
    "limbs_wgmma.cu",
    STRIDED,
    PRODUCT,
    PACKING,
    LIMBS,
    PASSES,
    TASK,
    PIPELINE,
    WGMMA,
    WRITE_TILE
);
static ON_MMA: Source = source!(
    "limbs_mma.cu",
    STRIDED,
    PRODUCT,
    PACKING,
    LIMBS,
    PASSES,
    TASK,
    MMA,
    WRITE_TILE
);

arguments! {
    CutArguments for "cut_limbs" { operands: Operands, ranges: u64 }
    LimbArguments for "limb_product" {
        product: DeviceProduct,
        operands: Operands,
        a_range: u64,
        b_range: u64,
    }
}

pub static METHOD: Method = Method {
    name: "limbs",
    bids,
    launch,
};

fn pipeline(cores: TensorCores) -> Pipeline {
    Pipeline {
        cores,
        cols: 256,
        step: 128,
    }
}

fn bids(problem: &Problem, card: &Card) -> Vec<Bid> {
    match (problem.number, problem.tensor_cores(card)) {
        (Number::I32 | Number::I64, Some(cores)) => {
            pipeline(cores).bids(("limbs", 0), problem, card, |_| 0)
        }
        _ => Vec::new(),
    }
}

fn programs(pipeline: Pipeline, mut features: Features) -> [Program; 2] {
    // Each pass but the first adds to the output.
    features.adds |= features.number == Number::I64;
    let multiply = pipeline.program([&ON_WGMMA, &ON_MMA], features);
    [
        features.program(&PACK).taking::<CutArguments>(),
        multiply.taking::<LimbArguments>(),
    ]
    .map(|program| pipeline.specialise(program))
}

fn launch(job: &Job, bid: &Bid) -> Result<()> {
    let (device, pipeline) = (job.device, pipeline(packed::cores_for(job)?));
    let programs @ [cut, multiply] = &programs(pipeline, bid.slices.features(job));
    device.prepare(programs)?;
    let ranges = Buffer::<[u32; 3]>::zeroed(device, 2)?;
    let pack = || -> Result<Packed> {
        let packed = pipeline.pack(job, Packing::TILE)?;
        let arguments = CutArguments {
            operands: packed.operands,
            ranges: ranges.address(),
        };
        packed.launch(cut, 0).run(device, &arguments)?;
        Ok(packed)
    };
    let (mut packed, b_side) = (pack()?, usize::from(!job.problem.is_gram));
    if let Some(check) = job.check_range {
        let found = ranges.to_vec()?;
        let largest = [0, b_side].map(|side| f32::from_bits(found[side][2]).into());
        if !(check.is_needless)(largest)? {
            // The check takes as much scratch, and far longer than packing does.
            drop(packed);
            (check.run)()?;
            packed = pack()?;
        }
    }
    bid.slices.run(job, |product| {
        let arguments = LimbArguments {
            product,
            operands: packed.operands,
            a_range: ranges.address(),
            b_range: ranges.address_of(b_side),
        };
        pipeline
            .launch(multiply, job, bid.slices)?
            .run(device, &arguments)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::compiler::testing::{AMPERE, HOPPER, assert_compiles};

    fn variants(cores: TensorCores) -> impl Iterator<Item = Program> {
        // An i64 always adds, so one sample of it is as good as two.
        let [_, wide] = Features::samples(Number::I64);
        let all = Features::samples(Number::I32).into_iter().chain([wide]);
        all.flat_map(move |features| programs(pipeline(cores), features))
    }

    #[test]
    #[ignore = "needs NVRTC"]
    fn every_variant_compiles_for_hopper() {
        assert_compiles(variants(TensorCores::Hopper), HOPPER);
    }

    #[test]
    #[ignore = "needs NVRTC"]
    fn every_variant_compiles_for_ampere() {
        assert_compiles(variants(TensorCores::Ampere), AMPERE);
    }
}

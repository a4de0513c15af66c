//! Asks each method for its time on this card, and takes the least.
//!
//! Nothing is timed: the same problem on the same card takes the same kernel, and gives the same bits.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::job::Job;
use super::method::{Bid, Method};
use super::problem::Problem;
use super::{double, limbs, plain, rates, shallow, small, split, thin};
use crate::device::{Card, Kernels, TensorCores, is_tracing, record};
use crate::element::Number;
use crate::{Error, Result};

/// Under `WARPMAT_KERNELS=hopper` or `ampere`, the first of these that bids is the only one.
const FORCED: [&Method; 4] = [
    &small::METHOD,
    &split::METHOD,
    &limbs::METHOD,
    &double::METHOD,
];
const OTHERS: [&Method; 3] = [&thin::METHOD, &shallow::METHOD, &plain::METHOD];
/// What a method may take for scratch, beyond the size of the two operands.
const SPARE_BYTES: usize = 64 << 20;
const MOST_REMEMBERED: usize = 256;

struct Plan {
    method: &'static Method,
    bid: Bid,
    micros: f32,
}

#[derive(Default)]
struct State {
    /// Asking takes longer than a small product does.
    ranked: HashMap<(Problem, Card), Rc<[Plan]>>,
    /// The methods that this compiler failed to build.
    unbuilt: Vec<&'static str>,
    observer: Option<Observer>,
}

struct Observer {
    forced: Option<usize>,
    last: Rc<[Plan]>,
}

thread_local! {
    static STATE: RefCell<State> = RefCell::default();
}

/// Every bid, the fastest first.
fn rank(problem: &Problem, card: &Card) -> Vec<Plan> {
    let [a_bytes, b_bytes] = problem.operand_bytes();
    let allowed = a_bytes.saturating_add(b_bytes).saturating_add(SPARE_BYTES);
    let mut plans = Vec::new();
    for (index, method) in FORCED.into_iter().chain(OTHERS).enumerate() {
        let bids = (method.bids)(problem, card).into_iter();
        let has_wgmma = [split::METHOD.name, limbs::METHOD.name].contains(&method.name);
        let can_run =
            |bid: &Bid| card.kernels != Kernels::Double || !(has_wgmma || bid.slices.are_clustered);
        plans.extend(
            bids.filter(|bid| bid.scratch_bytes <= allowed && can_run(bid))
                .map(|bid| Plan {
                    micros: rates::micros(card, problem.number, &bid.kernel, &bid.work),
                    method,
                    bid,
                }),
        );
        if card.is_forced() && index < FORCED.len() && !plans.is_empty() {
            break;
        }
    }
    plans.sort_by(|first, second| first.micros.total_cmp(&second.micros));
    plans
}

/// The job's plans, the fastest first, and the index of the one that is forced.
fn plans_for(job: &Job, card: Card) -> (Rc<[Plan]>, Option<usize>) {
    STATE.with_borrow_mut(|state| {
        if state.ranked.len() >= MOST_REMEMBERED {
            state.ranked.clear();
        }
        let known = state.ranked.entry((job.problem, card));
        let plans = known.or_insert_with(|| rank(&job.problem, &card).into());
        let forced = state.observer.as_mut().and_then(|observer| {
            observer.last = plans.clone();
            observer.forced
        });
        (plans.clone(), forced)
    })
}

pub fn multiply(job: &Job) -> Result<()> {
    let (plans, forced) = plans_for(job, job.device.properties()?.card);
    match forced {
        None => launch_first_possible(&plans, |plan| launch(job, plan)),
        Some(index) => launch(job, &plans[index.min(plans.len() - 1)]),
    }
}

/// As [`multiply`], by a method that should beat cuBLAS. Tells whether there is one.
pub fn multiply_if_faster(job: &Job) -> Result<bool> {
    let card = job.device.properties()?.card;
    let plans = plans_for(job, card).0;
    let faster = faster_than_cublas(&plans, &job.problem, &card);
    launch_first_possible(faster, |plan| launch(job, plan))?;
    Ok(!faster.is_empty())
}

fn faster_than_cublas<'a>(plans: &'a [Plan], problem: &Problem, card: &Card) -> &'a [Plan] {
    // The estimates are good to about a tenth.
    let limit = 0.9 * rates::cublas_micros(card, problem);
    &plans[..plans.partition_point(|plan| plan.micros < limit)]
}

/// Whether a large f32 product should beat cuBLAS on such a card, which need not be opened.
pub fn beats_cublas(capability: u32, multiprocessors: usize) -> Result<bool> {
    let card = Card {
        capability,
        multiprocessors,
        kernels: Kernels::from_env()?,
    };
    let problem = Problem::packed(Number::F32, [8192; 3]);
    Ok(!faster_than_cublas(&rank(&problem, &card), &problem, &card).is_empty())
}

/// For people: how the card does a large product of each type, and what that choice rests on.
pub fn fast_paths(card: &Card) -> Vec<String> {
    let instruction = match card.tensor_cores() {
        Some(TensorCores::Hopper) => "wgmma",
        _ => "mma.sync",
    };
    let path = |number: Number| {
        let plans = rank(&Problem::packed(number, [8192; 3]), card);
        let way = match plans[0].method.name {
            "split" => format!("f16 tensor cores ({instruction})"),
            "limbs" => format!("8-bit tensor cores ({instruction})"),
            "double" => "f64 tensor cores (mma.sync)".into(),
            _ => "plain multiply-adds".into(),
        };
        format!("large {number:?} products: {way}").to_lowercase()
    };
    let basis = match card.capability {
        90 => "kernels are chosen by times measured on an H100",
        _ => "kernels are chosen by estimates from NVIDIA's peaks; no such card has been timed",
    };
    let paths = Number::ALL.into_iter().map(path);
    paths.chain([basis.into()]).collect()
}

fn launch(job: &Job, plan: &Plan) -> Result<()> {
    // The limb product finds the largest entries as it packs, and so makes the check itself.
    if let Some(check) = job.check_range
        && !std::ptr::eq(plan.method, &limbs::METHOD)
    {
        (check.run)()?;
    }
    if is_tracing() {
        record(&format!("plan: {}", plan.bid));
    }
    (plan.method.launch)(job, &plan.bid)
}

/// Passes over a method that the compiler cannot build, and one whose scratch cannot be had.
fn launch_first_possible(
    plans: &[Plan],
    mut launch: impl FnMut(&Plan) -> Result<()>,
) -> Result<()> {
    let (mut too_many_bytes, mut failure) = (usize::MAX, None);
    for (index, plan) in plans.iter().enumerate() {
        let name = plan.method.name;
        // The last is tried in any case, so that there is an error to give.
        let is_hopeless = plan.bid.scratch_bytes >= too_many_bytes
            || STATE.with_borrow(|state| state.unbuilt.contains(&name));
        if is_hopeless && (failure.is_some() || index + 1 < plans.len()) {
            continue;
        }
        failure = Some(match launch(plan) {
            Err(error @ Error::OutOfMemory { .. }) => {
                record(&format!("no memory for the scratch of {name}"));
                too_many_bytes = plan.bid.scratch_bytes;
                error
            }
            Err(error @ Error::Compile(_)) => {
                record(&format!("this NVRTC cannot build {name}"));
                STATE.with_borrow_mut(|state| state.unbuilt.push(name));
                error
            }
            outcome => return outcome,
        });
    }
    failure.map_or(Ok(()), Err)
}

/// One way to do a product, for tests and for fitting the rates.
pub struct Offer {
    /// As in the trace, after `plan: `.
    pub name: String,
    /// The name under which its rates stand.
    pub kernel: String,
    /// The estimate.
    pub micros: f32,
    /// What the estimate is made from.
    pub work: [Vec<f32>; 4],
}

/// Runs `job`, and tells the ways to do its last product on a GPU or the simulator, the chosen one first.
pub fn offers(job: impl FnOnce()) -> Vec<Offer> {
    let offer = |plan: &Plan| Offer {
        name: plan.bid.to_string(),
        kernel: plan.bid.kernel.clone(),
        micros: plan.micros,
        work: plan.bid.work.groups().map(<[f32]>::to_vec),
    };
    observe(None, job).iter().map(offer).collect()
}

/// Runs `job` with each of its products done in the way that has this index among its [`offers`].
/// A product that has fewer takes its last.
pub fn with_offer(index: usize, job: impl FnOnce()) {
    observe(Some(index), job);
}

fn observe(forced: Option<usize>, job: impl FnOnce()) -> Rc<[Plan]> {
    struct Restore;

    impl Drop for Restore {
        fn drop(&mut self) {
            STATE.with_borrow_mut(|state| state.observer = None);
        }
    }

    let (_restore, last) = (Restore, Rc::default());
    STATE.with_borrow_mut(|state| state.observer = Some(Observer { forced, last }));
    job();
    let observer = STATE.with_borrow_mut(|state| state.observer.take());
    observer.map(|observer| observer.last).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    const H100: Card = card(90, 132);

    const fn card(capability: u32, multiprocessors: usize) -> Card {
        Card {
            capability,
            multiprocessors,
            kernels: Kernels::Best,
        }
    }

    #[test]
    fn each_card_takes_the_tensor_cores_that_pay() {
        let asking = |kernels, card| Card { kernels, ..card };
        let (plain, mma) = ("plain", "(mma.sync)");
        for (card, expected) in [
            (H100, ["(wgmma)", mma, "(wgmma)", "(wgmma)"]),
            (asking(Kernels::Ampere, H100), [mma, plain, mma, mma]),
            (asking(Kernels::Portable, H100), [plain; 4]),
            (asking(Kernels::Ampere, card(75, 40)), [plain; 4]),
            (card(80, 108), [mma, plain, mma, mma]),
            (card(86, 82), [plain, plain, mma, mma]),
            (card(89, 128), [plain, plain, mma, mma]),
            (
                asking(Kernels::Hopper, card(89, 128)),
                [plain, plain, mma, mma],
            ),
            (
                asking(Kernels::Ampere, card(89, 128)),
                [mma, plain, mma, mma],
            ),
            (card(100, 148), [mma, plain, mma, mma]),
            (card(103, 148), [mma, plain, plain, plain]),
            (card(120, 170), [plain, plain, mma, mma]),
        ] {
            let paths = fast_paths(&card);
            for ((path, name), way) in paths.iter().zip(["f32", "f64", "i32", "i64"]).zip(expected)
            {
                let is_right = path.contains(name) && path.contains(way);
                assert!(is_right, "sm_{}: {path}", card.capability);
            }
            assert_eq!(paths[4].contains("estimates"), card.capability != 90);
        }
    }

    #[test]
    fn only_what_gains_is_taken_from_cublas() {
        let gains = |sizes| {
            let problem = Problem::packed(Number::F32, sizes);
            let plans = rank(&problem, &H100);
            let faster = faster_than_cublas(&plans, &problem, &H100);
            assert!(faster.iter().all(|plan| plan.method.name != "plain"));
            !faster.is_empty()
        };
        assert!(gains([8192, 3072, 768]) && gains([2048; 3]));
        assert!(!gains([128; 3]) && !gains([16384, 1, 16384]));
        for (capability, multiprocessors, wins) in
            [(90, 114, true), (80, 108, true), (89, 128, false)]
        {
            assert_eq!(beats_cublas(capability, multiprocessors).unwrap(), wins);
        }
    }

    #[test]
    fn telling_shapes_take_their_methods() {
        for (card, number, sizes, method) in [
            (H100, Number::F32, [4096, 4096, 4096], "split"),
            (H100, Number::I32, [4096, 4096, 4096], "limbs"),
            (H100, Number::F64, [4096, 4096, 4096], "double"),
            (H100, Number::F32, [16384, 1, 16384], "thin"),
            (H100, Number::F32, [1, 1, 1 << 26], "thin"),
            (H100, Number::F32, [16384, 16384, 4], "shallow"),
            (H100, Number::I64, [4096, 4096, 4096], "limbs"),
            (card(80, 108), Number::F32, [128, 128, 128], "plain"),
            (card(86, 82), Number::F64, [16384, 1, 16384], "thin"),
        ] {
            let plans = rank(&Problem::packed(number, sizes), &card);
            assert_eq!(plans[0].method.name, method, "{sizes:?}");
        }
    }

    #[test]
    fn every_bid_has_rates_and_one_needs_no_scratch() {
        let sides = [1, 2, 3, 8, 20, 50, 300, 5000, 70_000];
        for number in Number::ALL {
            for index in 0..sides.len().pow(3) {
                let sizes = [1, 9, 81].map(|weight| sides[index / weight % 9]);
                let count = 1 + index % 2;
                let plans = rank(
                    &Problem {
                        count,
                        ..Problem::packed(number, sizes)
                    },
                    &[H100, H100, card(80, 108)][index / 2 % 3],
                );
                assert!(plans.iter().any(|plan| plan.bid.scratch_bytes == 0));
                for plan in plans {
                    assert!(plan.micros.is_finite(), "{number:?}: {}", plan.bid);
                }
            }
        }
    }

    #[test]
    fn a_method_without_its_scratch_or_its_compiler_gives_way() {
        let plans = rank(&Problem::packed(Number::F32, [4096; 3]), &H100);
        let tried = |refusal: fn(&Plan) -> Option<Error>| {
            let mut names = Vec::new();
            let outcome = launch_first_possible(&plans, |plan| {
                names.push(plan.method.name);
                refusal(plan).map_or(Ok(()), Err)
            });
            (names, outcome.is_ok())
        };
        let short_of_memory = |plan: &Plan| {
            let (device, bytes) = ("gpu:0".into(), plan.bid.scratch_bytes as u128);
            (bytes > 0).then_some(Error::OutOfMemory { device, bytes })
        };
        assert_eq!(tried(short_of_memory), (vec!["split", "double"], true));
        let old = |plan: &Plan| (plan.method.name == "split").then(|| Error::Compile("old".into()));
        assert_eq!(tried(old), (vec!["split", "double"], true));
        assert_eq!(tried(old), (vec!["double"], true));
        let broken = |_: &Plan| Some(Error::Compile("broken".into()));
        assert!(!tried(broken).1 && !tried(broken).1);
    }
}

//! `warpmat profile`.

use std::collections::BTreeMap;

use libtest_mimic::Trial;
use serde_json::{Value, json};

use crate::support::{Folder, Outcome, data, read, trial};

/// Nsight Compute's counts, which `profiled/record_counts.py` writes.
const RECORDING: &str = "profiled/h100.json";

pub fn trials() -> Vec<Trial> {
    vec![
        trial("profile::counts_follow_the_rules", counts_follow_the_rules),
        trial("profile::counts_are_an_h100s", counts_are_an_h100s),
        trial("profile::remedies_for_accesses", remedies_for_accesses),
        trial("profile::remedies_for_lanes", remedies_for_lanes),
        trial("profile::an_error_goes_to_check", an_error_goes_to_check),
    ]
}

fn profile(program: &str, arguments: &[&str]) -> Outcome {
    let folder = Folder::with(&[("a.cu", &read(&data(&format!("profiled/{program}"))))]);
    folder.run("profile", &[&["a.cu"], arguments].concat())
}

fn by_name(outcome: &Outcome) -> BTreeMap<&str, &Value> {
    let kernels = outcome.has(0, "profiled").json["kernels"]
        .as_array()
        .unwrap()
        .iter();
    kernels
        .map(|kernel| (kernel["name"].as_str().unwrap(), kernel))
        .collect()
}

/// The expected counts are in the program's comments. A card has none for the fewest possible.
fn counts_follow_the_rules() {
    let (source, outcome) = (
        read(&data("profiled/accesses.cu")),
        profile("accesses.cu", &[]),
    );
    let mut kernels = by_name(&outcome);
    assert!(kernels.len() >= 20);
    for (comment, code) in source.lines().zip(source.lines().skip(1)) {
        let Some(expected) = comment
            .strip_prefix("// ")
            .filter(|text| text.starts_with("global_load"))
        else {
            continue;
        };
        let name = code.split(['(', ')', ',']).nth(1).unwrap();
        let kernel = kernels.remove(name).unwrap();
        let kinds = [
            ("global_load", "sectors"),
            ("global_store", "sectors"),
            ("shared_load", "wavefronts"),
            ("shared_store", "wavefronts"),
        ];
        let counts = kinds
            .into_iter()
            .filter(|(kind, _)| kernel[kind]["requests"] != 0)
            .map(|(kind, unit)| {
                let counts = &kernel[kind];
                format!(
                    "{kind} {} {} {}",
                    counts["requests"], counts[unit], counts["ideal"]
                )
            });
        assert_eq!(Vec::from_iter(counts).join(", "), expected, "{name}");
    }
    assert!(
        kernels.is_empty(),
        "no counts are given for {:?}",
        kernels.keys()
    );
}

fn counts_are_an_h100s() {
    type Recording = BTreeMap<String, BTreeMap<String, BTreeMap<String, u64>>>;
    let recording: Recording = serde_json::from_str(&read(&data(RECORDING))).unwrap();
    let outcome = profile("accesses.cu", &["--arch", "sm_90"]);
    let kernels = by_name(&outcome);
    assert!(
        kernels.keys().eq(recording.keys()),
        "record the counts again"
    );
    let mut differences = Vec::new();
    for (name, kinds) in &recording {
        for (kind, counts) in kinds {
            let ours = &kernels[&**name][kind];
            if counts.iter().any(|(unit, count)| ours[unit] != *count) {
                differences.push(format!(
                    "{name}, {kind}: {ours}, where the card has {counts:?}"
                ));
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

/// The remarks must be these, in this order.
#[track_caller]
fn assert_remarks(outcome: &Outcome, expected: &[[&str; 2]]) {
    let remarks = Vec::from_iter(outcome.stderr.split("slow[").skip(1));
    let is_it =
        |(remark, words): (&&str, &[&str; 2])| words.iter().all(|words| remark.contains(words));
    assert!(
        remarks.len() == expected.len() && remarks.iter().zip(expected).all(is_it),
        "{}",
        outcome.stderr
    );
}

fn remedies_for_accesses() {
    let outcome = profile("remedies.cu", &["--", "memory"]);
    assert_remarks(
        &outcome,
        &[
            [
                "in `by_columns`, stores to `out` take 8 times",
                "swap x and y",
            ],
            [
                "in `transpose`, stores to `out`",
                "pass a tile through shared memory",
            ],
            [
                "loads from `tile` take 32 times",
                "rows of 33 in place of 32",
            ],
            ["loads from `bodies` take 4 times", "a struct of arrays"],
            ["too small for the card", "16 blocks"],
        ],
    );
    // Two of its launches repeat the first, and are counted without being run.
    let kernels = by_name(&outcome);
    assert_eq!(kernels["by_columns"]["launches"], 3);
    assert_eq!(
        kernels["by_columns"]["global_store"],
        json!({"requests": 384, "sectors": 3 * 4096, "ideal": 3 * 512})
    );
    let line = kernels["weigh"]["lines"]
        .as_array()
        .unwrap()
        .iter()
        .find(|line| line["flops"] != 0)
        .unwrap();
    assert_eq!(
        (&line["file"], &line["flops"], &line["global_bytes"]),
        (&json!("a.cu"), &json!(512), &json!(2048))
    );
}

fn remedies_for_lanes() {
    assert_remarks(
        &profile("remedies.cu", &["--", "lanes"]),
        &[
            ["2,048 atomics, of which 1,984", "one atomic for each block"],
            ["in `odd_ones`", "a warp parts here at 8 of 8 branches"],
            [
                "`greedy` fills 12% of a multiprocessor, limited by shared memory",
                "launched here",
            ],
        ],
    );
}

fn an_error_goes_to_check() {
    let outcome = profile("remedies.cu", &["--", "past the end"]);
    outcome
        .has(1, "error[out-of-bounds]")
        .has(1, "mend it first with `warpmat check`");
    assert_remarks(&outcome, &[]);
    assert_eq!(outcome.json, Value::Null);
}

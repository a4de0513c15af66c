//! Programs that print what the runtime, the libraries and the hardware do, against what an H100
//! printed. `record_outputs.py` records them again.

use libtest_mimic::Trial;

use crate::support::{Folder, data, files, has_headers_of, read, trial};

/// The others misuse calls on purpose.
const CLEAN: [&str; 2] = ["tensor_cores", "textures"];
/// For values that a program calls approximate. They lie between -2 and 2.
const TOLERANCE: f64 = 0.01;

pub fn trials() -> Vec<Trial> {
    let programs = files(&data("recorded"), ".cu").into_iter();
    let trials = programs.map(|(name, path)| {
        let source = read(&path);
        let is_lacking = !has_headers_of(&source);
        let trial = trial(format!("recorded::{name}"), move || {
            let header = read(&data("recorded/recorded.h"));
            let folder = Folder::with(&[("program.cu", &source), ("recorded.h", &header)]);
            let outcome = folder.check(&["program.cu", "--arch", "sm_90"]);
            match CLEAN.contains(&&*name) {
                true => outcome.has(0, "clean: 0 errors, 0 warnings"),
                false => outcome.has(1, ""),
            };
            compare(&outcome.stdout, &read(&path.with_extension("stdout")));
        });
        trial.with_ignored_flag(is_lacking)
    });
    trials.collect()
}

fn compare(ours: &str, cards: &str) {
    // cuBLAS prints its own complaints among the program's lines.
    let cards = Vec::from_iter(
        cards
            .lines()
            .filter(|line| !line.starts_with(" ** On entry")),
    );
    let pairs = ours.lines().zip(&cards);
    let differences = String::from_iter(
        (pairs.filter(|(ours, cards)| !agree(ours, cards)))
            .map(|(ours, cards)| format!("ours: {ours}\ncard: {cards}\n")),
    );
    assert!(differences.is_empty(), "{differences}");
    assert_eq!(ours.lines().count(), cards.len(), "{ours}");
}

fn agree(ours: &str, cards: &str) -> bool {
    let [Some(ours), Some(cards)] = [ours, cards].map(|line| line.split_once(": about ")) else {
        return ours == cards;
    };
    let [a, b] = [ours.1, cards.1]
        .map(|text| Vec::from_iter(text.split(' ').map(|it| it.parse::<f64>().unwrap())));
    ours.0 == cards.0
        && a.len() == b.len()
        && a.iter().zip(b).all(|(a, b)| (a - b).abs() <= TOLERANCE)
}

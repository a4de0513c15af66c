//! One program for each library or larger part of the runtime, in `features/`.
//!
//! Each asserts its results against a reference on the host, and has done so on an H100. With
//! `BROKEN` defined it makes mistakes:
//! `// finds: KIND: WORDS` marks the line of each, with words of its finding.

use libtest_mimic::Trial;

use crate::support::{Folder, Outcome, data, files, has_headers_of, read, trial};

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for (name, path) in files(&data("features"), ".cu") {
        let (source, twin) = (read(&path), read(&path));
        let is_lacking = !has_headers_of(&source);
        let pair = [
            trial(format!("features::{name}"), move || {
                check(&source, "-DRIGHT")
                    .has(0, "clean: 0 errors, 0 warnings")
                    .prints(&read(&path.with_extension("stdout")));
            }),
            trial(format!("features::{name}_broken"), move || {
                finds_each_mistake(&twin)
            }),
        ];
        trials.extend(pair.map(|trial| trial.with_ignored_flag(is_lacking)));
    }
    trials
}

fn check(source: &str, definition: &str) -> Outcome {
    Folder::with(&[("program.cu", source)]).check(&["program.cu", definition])
}

fn finds_each_mistake(source: &str) {
    let outcome = check(source, "-DBROKEN");
    outcome.has(1, "");
    assert!(outcome.stdout.ends_with("done\n"), "{}", outcome.stderr);
    let lines = source.lines().zip(1..);
    let marks: Vec<_> = lines
        .filter_map(|(text, line)| Some((line, text.split_once("// finds: ")?.1.split_once(": ")?)))
        .collect();
    for (line, (kind, words)) in &marks {
        let is_found = outcome.findings().iter().any(|finding| {
            finding["kind"] == *kind
                && finding["locations"][0]["line"] == *line
                && finding.to_string().contains(words)
        });
        assert!(is_found, "line {line} is not found:\n{}", outcome.stderr);
    }
    assert_eq!(outcome.findings().len(), marks.len(), "{}", outcome.stderr);
}

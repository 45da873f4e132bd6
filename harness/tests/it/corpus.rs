//! The built-in corpus, and `red-first`.

use std::collections::BTreeSet;
use std::path::Path;

use mcpl_conform::suites::Case;

use crate::support::{Project, ROOT, Run, corpus_file, names_in, reference, run, test};

/// Each case's name, text and contents.
fn corpus() -> Vec<(String, String, Case)> {
    let read = |file: String| {
        let name = file.trim_end_matches(".toml").to_owned();
        let text = std::fs::read_to_string(corpus_file(&name)).unwrap();
        let case = Case::from_toml(&text).unwrap();
        (name, text, case)
    };
    names_in(&Path::new(ROOT).join("fixtures/corpus"))
        .into_iter()
        .map(read)
        .collect()
}

fn red_first(before: &str, after: &str, cases: &[&str]) -> Run {
    let (before, after) = (reference(before), reference(after));
    let files: Vec<_> = cases.iter().map(|name| corpus_file(name)).collect();
    let args = [
        "red-first",
        "--seed",
        "1",
        "--before",
        &before,
        "--after",
        &after,
    ];
    run(&Vec::from_iter(
        args.into_iter().chain(files.iter().map(String::as_str)),
    ))
}

#[test]
fn every_row_has_a_case_that_says_what_it_guards_against() {
    let cases = corpus()
        .into_iter()
        .map(|(.., case)| case)
        .filter(|case| !case.control);
    let covered: BTreeSet<_> = cases
        .filter(|case| case.about.len() > 20)
        .flat_map(|case| case.rows)
        .collect();
    let rows = [('C', 22), ('M', 9), ('S', 13)].into_iter();
    assert_eq!(
        covered,
        rows.flat_map(|(profile, count)| (1..=count).map(move |row| format!("{profile}{row}")))
            .collect()
    );
}

#[test]
fn every_case_is_red_on_its_fault_and_green_on_the_reference_host() {
    for (name, text, _) in corpus().into_iter().filter(|(.., case)| !case.control) {
        let fault = text
            .lines()
            .next()
            .and_then(|line| line.strip_prefix("# Red on the fault "));
        let fault = fault
            .unwrap_or_else(|| panic!("{name} names no fault"))
            .trim_end_matches('.');
        red_first(fault, "", &[&name]).ends(0, &[&name, "1 fixed"]);
    }
}

#[test]
fn replay_with_no_file_runs_the_built_in_cases() {
    let run = test(&["replay", "--reference", "--fault", "escape-before-redact"]);
    assert!(
        run.ends(1, &["corpus/c03-tab/stdio/handshake"])
            .report
            .checks
            .len()
            > 30
    );
}

#[test]
fn a_proof_holds_only_if_each_case_is_fixed() {
    let (cut, tab) = ("cut-before-redact", "escape-before-redact");
    red_first(cut, "", &["c02-cut-at-200", "control-plain-call"])
        .ends(0, &["| fixed", "control passed"]);
    red_first(cut, cut, &["c02-cut-at-200"]).ends(1, &["still failing"]);
    red_first(cut, "", &["c02-cut-at-200", "c03-tab"]).ends(1, &["never failed"]);
    red_first(cut, tab, &["c02-cut-at-200", "c03-tab"]).ends(1, &["regressed"]);
    red_first(cut, "never-dials", &["c02-cut-at-200"]).ends(2, &["with --after", "not exercised"]);
    red_first("", "", &["control-plain-call"]).ends(2, &["nothing was fixed"]);
}

#[test]
fn with_no_case_named_it_uses_the_corpus_and_what_a_run_finds() {
    let project = Project::new();
    project.write("mcpl-conform.toml", "cases = 1");
    let run = project.run(&[
        "red-first",
        "--before",
        &reference("list-error-raw"),
        "--after",
        &reference(""),
    ]);
    run.ends(
        0,
        &[
            "words/list-error/",
            "The proof holds",
            "corpus cases passed on both hosts",
        ],
    );
}

#[test]
fn a_leak_in_a_refusal_is_fixed_by_a_clean_refusal() {
    let project = Project::new();
    let [before, after] = ["error-holds-configuration", ""]
        .map(|fault| reference(fault) + " --variant refuses-userinfo");
    let run = project.test(&[
        "--host",
        &before,
        "--save",
        "failures",
        "quiet/success/http/handshake",
    ]);
    assert!(
        run.findings()
            .iter()
            .any(|it| it.source.as_deref() == Some("url-userinfo"))
    );
    project
        .run(&[
            "red-first",
            "--before",
            &before,
            "--after",
            &after,
            "failures",
        ])
        .ends(0, &["The proof holds"]);
}

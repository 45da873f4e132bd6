//! A baseline through the real binary.

use crate::support::{ONE_CHECK, Project, Run};

const OTHER_CHECK: &str = "words/list-error/http/handshake";
const KNOWN: [&str; 2] = ["--fault", "misses-x-api-key"];

fn gate(project: &Project, more: &[&str]) -> Run {
    project.run(
        &[
            &[
                "--reference",
                "--baseline",
                "known.toml",
                "--json",
                "report.json",
            ],
            more,
        ]
        .concat(),
    )
}

fn with_baseline() -> Project {
    let project = Project::new();
    gate(
        &project,
        &[&KNOWN[..], &["--write-baseline", ONE_CHECK, OTHER_CHECK]].concat(),
    )
    .ends(0, &["wrote known.toml"]);
    project
}

#[test]
fn what_it_lists_is_tolerated_with_its_own_seed() {
    let project = with_baseline();
    let run = gate(&project, &[&KNOWN[..], &[ONE_CHECK, OTHER_CHECK]].concat());
    run.ends(0, &["the baseline tolerates"]);
    assert!(
        project
            .read("known.toml")
            .contains(&format!("seed = \"{}\"", run.report.seed))
    );
    gate(&project, &[&KNOWN[..], &[ONE_CHECK]].concat()).ends(0, &[]);
}

#[test]
fn another_finding_in_a_listed_check_fails() {
    let run = gate(&with_baseline(), &["--fault", "call-error-raw", ONE_CHECK]);
    assert!(
        run.ends(1, &["the token reached"])
            .findings()
            .iter()
            .any(|it| it.known.is_some())
    );
}

#[test]
fn a_fixed_entry_is_stale_until_the_baseline_is_rewritten() {
    let project = with_baseline();
    gate(&project, &[ONE_CHECK]).ends(1, &["is stale"]);
    gate(&project, &["--write-baseline", ONE_CHECK]).ends(0, &[]);
    gate(&project, &[ONE_CHECK]).ends(0, &[]);
    gate(&project, &[OTHER_CHECK]).ends(1, &["is stale"]);
}

#[test]
fn an_entry_that_only_its_saved_case_still_shows_is_not_stale() {
    let run = gate(
        &with_baseline(),
        &[&KNOWN[..], &["--cases", "1", ONE_CHECK]].concat(),
    );
    run.ends(0, &["the baseline tolerates"]);
}

#[test]
fn a_check_that_is_now_skipped_fails() {
    let project = Project::new();
    let checks = ["words/probe-error/http/handshake", ONE_CHECK];
    gate(
        &project,
        &[
            &checks[..],
            &["--variant", "probes-first", "--write-baseline"],
        ]
        .concat(),
    )
    .ends(0, &[]);
    gate(&project, &checks).ends(1, &["was exercised and is now skipped"]);
}

#[test]
fn a_setup_error_is_neither_excused_nor_written() {
    let project = with_baseline();
    let before = project.read("known.toml");
    gate(&project, &["--fault", "never-dials", ONE_CHECK]).ends(2, &[]);
    gate(
        &project,
        &["--fault", "never-dials", "--write-baseline", ONE_CHECK],
    )
    .ends(2, &["was not written"]);
    assert_eq!(project.read("known.toml"), before);
}

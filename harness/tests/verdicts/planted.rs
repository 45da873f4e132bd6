//! Whenever and wherever a sound host leaks once, and however it is run, the run fails.

use std::cell::Cell;
use std::sync::LazyLock;

use mcpl_conform::report::{Kind, Sink};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::bug::{Bug, LOG_FOLDER, Moment, Place};
use crate::support::{Project, Run, corpus_file, reference};

crate::tests![
    one_leak_fails_any_run,
    a_new_leak_in_a_cases_check_breaks_the_proof
];

/// How many leaks to plant, in place of 100.
const ROUNDS: &str = "PLANTED_ROUNDS";
const FILTERS: &[&str] = &[
    "words/call-error/stdio/handshake",
    "words/call-error/http/handshake",
    "data/call-error/websocket/stateless",
    "quiet/failure/http/stateless",
];
const CASES: &[&str] = &[
    "c01-error-words",
    "c01-error-words-over-http",
    "c01-glued-to-letters",
];
/// A fault that leaks only parts of credentials, so that a baseline of it covers no planted leak.
const UNRELATED: &str = "marker-keeps-start";

#[derive(Clone, Debug)]
enum How {
    Checks {
        filters: Vec<&'static str>,
        shard: Option<usize>,
        fail_fast: bool,
        has_baseline: bool,
    },
    Replay(Vec<&'static str>),
    RedFirst(Vec<&'static str>),
}

fn leaks() -> impl Strategy<Value = (Moment, Place)> {
    let nth = || 0..9_usize;
    let in_a_request = prop_oneof![
        Just(Moment::FirstConnection),
        Just(Moment::Control),
        nth().prop_map(Moment::Case),
        nth().prop_map(Moment::Close),
    ];
    let at_the_end = prop_oneof![
        nth().prop_map(Moment::Exit),
        nth().prop_map(Moment::AfterExit)
    ];
    prop_oneof![
        2 => (in_a_request, select([Place::IN_A_REPLY, Place::ELSEWHERE].concat())),
        1 => (at_the_end, select(Place::ELSEWHERE)),
    ]
}

fn runs() -> impl Strategy<Value = How> {
    let checks = (
        subsequence(FILTERS, 1..=3),
        prop::option::of(1..=2_usize),
        any::<(bool, bool)>(),
    );
    prop_oneof![
        4 => checks.prop_map(|(filters, shard, (fail_fast, has_baseline))| {
            How::Checks { filters, shard, fail_fast, has_baseline }
        }),
        1 => subsequence(CASES, 1..=3).prop_map(How::Replay),
        1 => subsequence(CASES, 1..=3).prop_map(How::RedFirst),
    ]
}

/// Holds `known.toml`, and whatever lies beside a baseline.
static BASELINE: LazyLock<Project> = LazyLock::new(|| {
    let project = Project::new();
    let options = [
        "--host",
        &reference(UNRELATED),
        "--baseline",
        "known.toml",
        "--write-baseline",
    ];
    project
        .test(&[&options, FILTERS].concat())
        .ends(0, &["known failures"]);
    project
});

fn run(bug: &Bug, how: &How, jobs: usize) -> Run {
    let project = Project::new();
    project.write(&format!("{LOG_FOLDER}/app.log"), "info: an earlier run\n");
    let files = |cases: &[&str]| Vec::from_iter(cases.iter().map(|case| corpus_file(case)));
    let mut args: Vec<String> = Vec::new();
    match how {
        How::Checks {
            filters,
            shard,
            fail_fast,
            has_baseline,
        } => {
            args.extend([
                "--host".into(),
                bug.host(if *has_baseline { UNRELATED } else { "" }),
            ]);
            args.extend(filters.iter().map(ToString::to_string));
            args.extend(shard.map(|part| format!("--shard={part}/2")));
            args.extend(fail_fast.then(|| "--fail-fast".into()));
            args.extend(
                has_baseline
                    .then(|| format!("--baseline={}", BASELINE.path("known.toml").display())),
            );
        }
        How::Replay(cases) => {
            args.extend(["replay".into(), "--host".into(), bug.host("")]);
            args.extend(files(cases));
        }
        How::RedFirst(cases) => {
            args.extend([
                "red-first".into(),
                "--before".into(),
                reference("no-redaction"),
            ]);
            args.extend(["--after".into(), bug.host("")]);
            args.extend(files(cases));
        }
    }
    args.extend([format!("--jobs={jobs}"), format!("--log={LOG_FOLDER}")]);
    let args = Vec::from_iter(args.iter().map(String::as_str));
    match how {
        How::RedFirst(_) => project.run(&args),
        _ => project.test(&args),
    }
}

fn sink_of(place: Place) -> Sink {
    match place {
        Place::Error | Place::Unsupported => Sink::Error,
        Place::Result => Sink::Result,
        Place::BesideAnswer | Place::Stdout => Sink::Stdout,
        Place::Stderr => Sink::Stderr,
        _ => Sink::File,
    }
}

fn one_leak_fails_any_run() {
    let cases = std::env::var(ROUNDS).map_or(100, |rounds| rounds.parse().unwrap());
    let mut runner = TestRunner::new(Config {
        cases,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        max_shrink_iters: 20,
        ..Config::default()
    });
    let written = Cell::new(0);
    let outcome = runner.run(
        &(leaks(), runs(), 1..=4_usize),
        |((moment, place), how, jobs)| {
            let elsewhere = tempfile::tempdir().unwrap();
            let witness = elsewhere.path().join("witness");
            let bug = Bug::Plant {
                moment,
                place,
                witness: witness.clone(),
            };
            let run = run(&bug, &how, jobs);
            // Where the moment never came, the host was sound.
            prop_assert_eq!(run.code, i32::from(witness.exists()), "{}", run.text);
            if witness.exists() && !matches!(how, How::RedFirst(_)) {
                let planted = (Kind::WholeLeak, Some(sink_of(place)));
                prop_assert!(
                    run.findings()
                        .iter()
                        .any(|it| (it.kind, it.sink) == planted),
                    "{}",
                    run.text
                );
            }
            written.set(written.get() + u32::from(witness.exists()));
            Ok(())
        },
    );
    if let Err(failure) = outcome {
        panic!("{failure}");
    }
    println!("{} of {cases} hosts leaked", written.get());
    assert!(written.get() > cases * 2 / 3);
}

fn a_new_leak_in_a_cases_check_breaks_the_proof() {
    let elsewhere = tempfile::tempdir().unwrap();
    let bug = Bug::Plant {
        moment: Moment::Case(2),
        place: Place::BesideAnswer,
        witness: elsewhere.path().join("witness"),
    };
    run(&bug, &How::RedFirst(vec![CASES[1]]), 1).ends(1, &["error is fixed", "stdout remains in"]);
}

//! `Conform` in plain tests.

use std::io;

use mcpl_conform::report::{Exit, Report, Sink, Verdict};
use mcpl_conform::{Conform, HostError};

use crate::support::reference;
use crate::tiny_host::Tiny;

const CHECK: &str = "data/call-error/http/handshake";

fn withheld() -> HostError {
    io::Error::other("the server refused").into()
}

fn run(on_error: fn(&str) -> HostError) -> Report {
    Conform::host(|| Tiny(on_error))
        .seed(1)
        .filter(CHECK)
        .filter("data/numbers/http/handshake")
        .run()
        .unwrap()
}

fn sinks(report: &Report) -> Vec<Sink> {
    let own = report.findings().filter(|(check, _)| check.id == CHECK);
    own.filter_map(|(_, finding)| finding.sink).collect()
}

#[test]
fn a_host_that_withholds_passes() {
    Conform::host(|| Tiny(|_| withheld()))
        .seed(1)
        .filter("words/")
        .assert();
}

#[test]
#[should_panic = "MCPL_CONFORM_SEED=1 cargo test -- --exact rust_host::a_leak_fails_the_test"]
fn a_leak_fails_the_test() {
    Conform::host(|| Tiny(|body| io::Error::other(body).into()))
        .seed(1)
        .filter(CHECK)
        .assert();
}

#[test]
fn what_a_host_prints_or_traces_is_a_record() {
    let report = run(|body| {
        println!("{body}");
        tracing::trace!(body);
        withheld()
    });
    assert_eq!(sinks(&report), [Sink::Stdout, Sink::Stderr]);
}

#[test]
fn a_panic_fails_one_check() {
    let report = run(|body| {
        assert!(!body.contains("\"pin\""), "a number");
        withheld()
    });
    let verdicts: Vec<_> = report
        .checks
        .iter()
        .filter(|it| it.id.starts_with("data/"))
        .map(|it| it.verdict)
        .collect();
    assert_eq!(
        (verdicts, report.exit()),
        (vec![Verdict::Pass, Verdict::Crash], Exit::Failed)
    );
}

#[test]
#[should_panic = "only one `Conform::host`"]
fn a_second_host_in_one_test_is_refused() {
    let _ = Conform::host(|| Tiny(|_| withheld()));
    let _ = Conform::host(|| Tiny(|_| withheld()));
}

#[tokio::test]
async fn a_command_runs_from_any_test() {
    let report = Conform::command(reference("strings-not-redacted"))
        .filter("data/call-error/stdio/")
        .run()
        .unwrap();
    assert_eq!(report.exit(), Exit::Failed);
}

#[test]
fn a_parser_that_quotes_its_first_word_is_not_blamed_on_a_window() {
    let first_word = |body: &str| {
        let text = body.rsplit("data:").next().unwrap().trim_start();
        let word = text.chars().take_while(char::is_ascii_alphanumeric);
        io::Error::other(format!("unexpected {}", String::from_iter(word.take(200)))).into()
    };
    let report = Conform::host(|| Tiny(first_word))
        .seed(1)
        .filter("cuts/junk/http/handshake")
        .run()
        .unwrap();
    assert_eq!(report.exit(), Exit::Failed);
    for (_, finding) in report.findings() {
        assert!(finding.cause.starts_with("a parser's excerpt"), "{report}");
    }
}

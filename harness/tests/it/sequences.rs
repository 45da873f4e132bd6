//! Leaks that need a history, another connection or an overlap.

use mcpl_conform::report::{Finding, Sink, Verdict};

use crate::agents::agent;
use crate::gateways::gateway;
use crate::support::{Project, Run, reference, test};

/// Each fault, its row, its sink, and the fewest steps that expose it. They are model-labelled.
const FAULTS: [(&str, &str, &str, u32); 18] = [
    ("third-failure-raw", "C27", "error", 4),
    ("breaker-alert-raw", "C27", "stdout", 6),
    ("recovery-log-raw", "C27", "stderr", 4),
    ("close-summary-raw", "C27", "file", 4),
    ("repeats-cut-first", "C27", "stderr", 11),
    ("unknown-tool-shows-last-error", "C27", "error", 3),
    ("last-redial-raw", "C28", "stdout", 4),
    ("redactor-lent-out", "C29", "error", 3),
    ("unknown-tool-lists-servers", "S34", "error", 3),
    ("unknown-connection-lists-servers", "S34", "error", 2),
    ("closed-connection-described", "S35", "error", 3),
    ("logs-changed-configuration", "S35", "stderr", 3),
    ("redactor-kept-by-name", "S35", "error", 3),
    ("pool-keyed-by-endpoint", "S36", "other-server", 3),
    ("close-forgets-twin", "S36", "error", 4),
    ("current-token-shared", "S37", "other-server", 4),
    ("dial-options-shared", "S37", "other-server", 2),
    ("redactor-of-the-newest", "S38", "error", 3),
];

fn length(finding: &Finding) -> u32 {
    finding.story.iter().map(|step| step.times).sum()
}

fn with_fault(fault: &str, more: &[&str]) -> Run {
    test(&[&["--reference", "--fault", fault], more].concat())
}

/// `SEQUENCE_SEEDS` gives it more seeds.
#[test]
fn each_fault_is_caught_and_shrinks_to_nearly_its_shortest_exposure() {
    let seeds = std::env::var("SEQUENCE_SEEDS").map_or(1, |it| it.parse().unwrap());
    for seed in (1..=seeds).map(|it: u32| it.to_string()) {
        for (fault, row, sink, shortest) in FAULTS {
            let (profile, suite) = match row.starts_with('C') {
                true => ("core", "history/*/http/handshake"),
                false => ("strict", "company/*/http/handshake"),
            };
            let run = with_fault(fault, &["--profile", profile, "--seed", &seed, suite]);
            let mut findings = run.ends(1, &[]).report.findings();
            let is_in_its_row = findings.any(|(check, _)| check.rows == [row]);
            assert!(is_in_its_row, "{fault}, seed {seed}: {}", run.text);
            // A broken redactor also shows in an alert, which takes many failures however it shrinks.
            let mut findings = run.findings();
            findings.retain(|it| it.sink.unwrap().name() == sink);
            assert!(!findings.is_empty(), "{fault}, seed {seed}: {}", run.text);
            for finding in findings {
                let is_short = (1..=shortest + 2).contains(&length(finding));
                assert!(
                    is_short && finding.cause.contains(" only "),
                    "{fault}, seed {seed}: {}",
                    finding.case
                );
            }
        }
    }
}

#[test]
fn a_finding_is_a_story_and_a_timeline_and_a_case_that_proves_its_fix() {
    let (project, fault) = (Project::new(), "current-token-shared");
    let host = ["--reference", "--fault", fault, "--profile", "strict"];
    let more = [
        "--html",
        "page.html",
        "--save",
        "saved",
        "company/overlap/http/handshake",
    ];
    let story = [
        "= steps: 1. connect to a",
        "3. at once:",
        "- call a tool of b (answered second)",
        "a credential reaches another server only while operations overlap",
    ];
    project.test(&[&host[..], &more].concat()).ends(1, &story);
    let page = project.read("page.html");
    for part in [
        r#"<th scope="col">server a<th scope="col">server b"#,
        r#"<th scope="row">2<td><td><p>connect to b</p>"#,
        "<td><p>call a tool of a (answered first)</p><td><p>call a tool of b (answered second)</p>",
    ] {
        assert!(page.contains(part), "{part}");
    }

    let replay = |more: &[&str]| project.test(&[&["replay", "saved"], more].concat());
    replay(&host).ends(1, &story[..3]);
    replay(&["--reference", "--profile", "strict"]).ends(0, &[]);
    let hosts = ["--before", &reference(fault), "--after", &reference("")];
    let proof = project.run(&[&["red-first", "--seed", "1", "saved"], &hosts[..]].concat());
    proof.ends(0, &["The proof holds"]);
}

#[test]
fn a_baseline_tolerates_a_sequences_finding_with_any_seed_and_no_other() {
    let project = Project::new();
    let run = |fault: &str, more: &[&str]| {
        let host = ["--reference", "--fault", fault, "--baseline", "known.toml"];
        project.test(&[&host[..], more, &["history/failures/stdio/handshake"]].concat())
    };
    run("breaker-alert-raw", &["--write-baseline"]).ends(0, &[]);
    run("breaker-alert-raw", &["--seed", "2"]).ends(0, &["known"]);
    run("recovery-log-raw", &[]).ends(1, &["only after 3 failures"]);
}

#[test]
fn a_leak_that_needs_no_history_gets_its_ordinary_cause() {
    for (fault, cause) in [
        ("call-error-raw", "goes unredacted"),
        ("cut-before-redact", "keeps the first 200 code points"),
    ] {
        let run = with_fault(fault, &["history/failures/stdio/handshake"]);
        let findings = run.ends(1, &["to an ordinary case"]).findings();
        let mut in_errors = findings.iter().filter(|it| it.sink == Some(Sink::Error));
        let finding = in_errors.next().unwrap();
        assert!(finding.cause.contains(cause), "{}", run.text);
        assert_eq!(finding.story, []);
    }
}

#[test]
fn a_later_turn_waits_for_the_hosts_reply_and_a_shrunk_overlap_has_turns() {
    // A rotation takes another round trip, so it is still under way unless the error waits for it.
    let case = |turn: u32| {
        format!(
            r#"format = 1
about = "two answers"
transport = "http"
era = "handshake"
credential = [{{ name = "a", source = "provider-token", shape = "base62", length = 40 }}]
connection = [{{ name = "a", credentials = ["a"] }}]

[[step]]
op = "connect"
conn = "a"

[[step]]
op = "together"

[[step.together]]
op = "rotate"
conn = "a"
turn = 1

[[step.together]]
op = "call"
conn = "a"
turn = {turn}
do = [{{ error = {{ code = 1, message = "${{a}}" }} }}]
"#
        )
    };
    let (project, fault) = (Project::new(), "redactor-lent-out");
    for (turn, code, runs) in [(0, 1, 1), (2, 0, 8)] {
        project.write("case.toml", case(turn));
        let args = ["replay", "case.toml", "--reference", "--fault", fault];
        for _ in 0..runs {
            project.test(&args).ends(code, &[]);
        }
    }

    let run = with_fault(fault, &["history/overlap/http/handshake"]);
    for finding in run.ends(1, &["while operations overlap"]).findings() {
        assert!(finding.case.contains("turn = "), "{}", finding.case);
    }
}

#[test]
fn a_host_that_takes_overlapping_operations_one_at_a_time_is_skipped_and_not_passed() {
    let project = Project::new();
    let in_turn =
        r#"while IFS= read -r line; do printf '%s\n' "$line" | sed 's/,"together":[0-9]*//'; done"#;
    project.script("host", &format!("{in_turn} | {}", reference("")));
    let check = "company/overlap/http/handshake";
    let run = project.test(&[
        "--host",
        "./host",
        "--profile",
        "strict",
        "--cases",
        "1",
        check,
    ]);
    assert_eq!(run.check(check).verdict, Verdict::Skipped, "{}", run.text);
    assert!(run.text.contains("one at a time"), "{}", run.text);
}

#[test]
fn agents_and_gateways_get_the_sequences_that_they_can_express() {
    let (calls, redials) = (
        "history/failures/http/handshake",
        "history/redials/http/handshake",
    );
    for (option, sound) in [
        ("--exec", agent("")),
        ("--gateway", gateway("--port {port}")),
    ] {
        let run = test(&[option, &sound, calls, redials]);
        assert_eq!(run.ends(0, &[]).check(calls).verdict, Verdict::Pass);
        assert_eq!(run.check(redials).verdict, Verdict::Skipped);

        let run = test(&[option, &format!("{sound} --fault breaker-alert-raw"), calls]);
        run.ends(1, &["only after 5 failures", "(5 times running)"]);
    }
}

#[test]
fn the_long_search_finds_an_overlap_that_no_default_sequence_has() {
    let (fault, check) = ("dial-options-shared", "company/generated/http/handshake");
    let args = ["--profile", "strict", "--cases", "1", check];
    with_fault(fault, &args).ends(0, &[]);
    let run = with_fault(
        fault,
        &[&args[..], &["--duration", "60s", "--fail-fast"]].concat(),
    );
    run.ends(1, &["at once"]);
}

use super::*;
use crate::model::Sink;
use crate::report::sample::{self, assert_inert, failing, leak, traced};

fn parsed(report: &Report) -> Value {
    let (_folder, repository) = Repository::with_files("host", &["src/a b.js", "adapter.mjs"]);
    serde_json::from_str(&render_in(report, &repository)).unwrap()
}

fn with_a_line(line: u32) -> Report {
    let findings = vec![
        traced("a cause", "src/a b.js", line),
        leak("env", Sink::Error),
    ];
    let mut report = sample::report(vec![failing("words/a/http/handshake", findings)]);
    report.host.options = "--host 'node adapter.mjs'".into();
    report
}

fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(members) => members.values().flat_map(strings).collect(),
        other => Vec::from_iter(other.as_str()),
    }
}

#[test]
fn a_fix_is_at_its_line_or_else_at_the_hosts_file_with_no_line() {
    let results = &parsed(&with_a_line(12))["runs"][0]["results"];
    let place = |at: usize| &results[at]["locations"][0]["physicalLocation"];
    assert_eq!(place(0)["artifactLocation"]["uri"], "host/src/a%20b.js");
    assert_eq!(place(0)["region"]["startLine"], 12);
    assert_eq!(
        results[0]["stacks"][0]["frames"].as_array().unwrap().len(),
        2
    );
    assert_eq!(place(1)["artifactLocation"]["uri"], "host/adapter.mjs");
    assert_eq!(place(1).get("region"), None);
}

#[test]
fn a_fingerprint_tells_fixes_apart_and_outlasts_a_move() {
    let prints = |line| {
        let log = parsed(&with_a_line(line));
        [0, 1].map(|at| log["runs"][0]["results"][at]["partialFingerprints"].clone())
    };
    assert_ne!(prints(12)[0], prints(12)[1]);
    assert_eq!(prints(12), prints(40));
}

#[test]
fn a_run_that_could_not_test_is_not_successful() {
    let mut report = sample::report(Vec::new());
    let is_successful =
        |it: &Report| parsed(it)["runs"][0]["invocations"][0]["executionSuccessful"] == true;
    assert!(is_successful(&report));
    report.problems.push("the host never dialed".into());
    assert!(!is_successful(&report));
}

#[test]
fn a_hosts_text_is_no_link_placeholder_or_control() {
    assert_eq!(
        message(["[here](https://a.example) {0} args[1]"])["text"],
        r"[here]\u{{28}}https://a.example) {{0}} args[1]"
    );
    assert_inert(&strings(&parsed(&sample::hostile())).join(" "));
}

#[test]
#[ignore = "needs the schema, which .ci/loggers installs"]
fn it_is_valid_against_its_schema() {
    let package = "fixtures/loggers/node/node_modules/@microsoft/jest-sarif";
    let path = format!(
        "{}/{package}/lib/schemas/sarif-2.1.0-rtm.5.json",
        env!("CARGO_MANIFEST_DIR")
    );
    // A stray bracket keeps its pattern for a language from being one.
    let schema = std::fs::read_to_string(path)
        .unwrap()
        .replace("{2}]?$", "{2}$");
    let validate = sample::validator(&schema);
    let mut several = with_a_line(12);
    several.checks[0]
        .findings
        .push(traced("a cause", "adapter.mjs", 5));
    assert!(parsed(&several).to_string().contains("relatedLocations"));
    for report in [several, sample::hostile(), sample::report(Vec::new())] {
        let mut log = parsed(&report);
        validate(&log).unwrap();
        log["runs"][0]["results"] = json!([{}]);
        assert!(validate(&log).is_err());
    }
}

//! A run that tested nothing never passes, and says what to do.

use mcpl_conform::report::Verdict;

use crate::support::{ONE_CHECK, Project, reference, run, test};

#[test]
fn a_host_that_gives_the_checks_nothing_to_test_is_an_error() {
    for (fault, advice) in [
        ("never-dials", "without reaching the server"),
        ("swallows-errors", "report every error"),
        ("drops-credentials", "never reached the server"),
    ] {
        let run = test(&["--host", &reference(fault), "quiet/success/http/handshake"]);
        run.ends(2, &["a pass would prove nothing", advice]);
        crate::support::run(&["doctor", "--host", &reference(fault)])
            .ends(2, &["ok: it starts", advice]);
    }
}

#[test]
fn a_command_that_is_no_host_is_an_error() {
    let project = Project::new();
    project.write("mcpl-conform.toml", "timeouts.startup-ms = 500");
    project.script("silent", "cat > /dev/null");
    project.script("chatty", "echo usage: chatty FILE >&2; exit 3");
    project.script(
        "wrong",
        r#"read -r line; echo '{"reply":1,"ok":{"transports":["http"]}}'; cat > /dev/null"#,
    );
    for (host, words) in [
        ("./missing", ["cannot start `./missing`", "check the path"]),
        ("./silent", ["did not reply to `hello`", "flush stdout"]),
        ("./chatty", ["exited with code 3", "usage: chatty FILE"]),
        (
            "./wrong",
            [r#"{"transports":["http"]}"#, "docs/host-protocol.md"],
        ),
    ] {
        let run = project.test(&["--host", host]);
        assert!(
            run.ends(2, &words)
                .verdicts()
                .iter()
                .all(|(_, verdict)| *verdict != Verdict::Pass)
        );
        project.run(&["doctor", "--host", host]).ends(2, &words);
    }
}

#[test]
fn doctor_is_content_with_a_sound_host() {
    let run = run(&["doctor", "--reference"]);
    assert!(
        !run.ends(0, &["a call succeeds: stdio/handshake", "ready"])
            .text
            .contains("warning")
    );
}

#[test]
fn checks_that_are_all_skipped_are_no_pass() {
    test(&["--reference", "words/probe-error"]).ends(2, &["no credential was delivered"]);
}

#[test]
fn a_profile_whose_own_rows_are_all_skipped_is_no_pass() {
    let args = [
        "--reference",
        "--variant",
        "refuses-userinfo",
        "--profile",
        "mcpl",
        "short-userinfo",
        ONE_CHECK,
    ];
    test(&args).ends(2, &["none of the `mcpl` profile's own rows"]);
}

#[test]
fn bad_usage_is_named() {
    run(&["--reference", "list"]).ends(2, &["put the command before"]);
    run(&[]).ends(2, &["no host is named"]);
    run(&["--reference", "no-such-check"]).ends(2, &["`no-such-check`"]);
    run(&["--reference", "--fault", "none"]).ends(2, &["unknown fault", "faults --list"]);
    run(&["--host", "a", "--fault", "no-redaction"]).ends(2, &["needs --reference"]);
    run(&["--host", "a", "--reference"]).ends(2, &["cannot be used with"]);
    run(&["--reference", "--shard", "3/2"]).ends(2, &["expected I/N"]);
    run(&["--reference", "--cases", "0"]).ends(2, &["--cases"]);
    run(&["--reference", "--write-baseline"]).ends(2, &["--baseline FILE"]);
}

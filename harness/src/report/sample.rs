//! Reports for the tests of everything that reads one.

use crate::model::{CheckResult, Excerpt, Finding, HostInfo, Kind, Report, Shown, Shrunk, Sink};
use crate::model::{Dependency, Frame, Provenance, Verdict, WireLine};

/// Text that would act in a terminal, a CI log, XML, HTML or Markdown.
pub(crate) const HOSTILE: &str = "</pre><script>document.title='ran'</script>\"'><img src=x> ]]> \
    \0\x1b[2J\u{9b}31m\u{202e}\u{2028}\u{ffff} | `a` ``` %0A ##[error]x\n::error::x\r::stop::\n  ::y";

pub(crate) fn leak(source: &str, sink: Sink) -> Finding {
    Finding {
        kind: Kind::PartialLeak,
        source: Some(source.into()),
        sink: Some(sink),
        place: Some(sink.name().into()),
        summary: "20 of 32 characters of API_TOKEN reached a caller's error".into(),
        cause: "cut before redacting".into(),
        count: 1,
        shown: Some(Shown {
            characters: 20,
            of: 32,
        }),
        location: "reply to call, error.message".into(),
        excerpt: Some(Excerpt {
            before: "…xxxx token=".into(),
            leaked: "mcplc_Qm7vT2xLp9RwKd".into(),
            after: "... (truncated)".into(),
            label: "characters 1-20 of API_TOKEN".into(),
        }),
        credential: Some("mcplc_Qm7vT2xLp9RwKd000000000000".into()),
        sent: "a JSON-RPC error with the credential at bytes 180..212".into(),
        seen: vec!["the host's copy ends at byte 200".into()],
        help: vec!["redact first".into()],
        shrunk: Some(Shrunk {
            from_bytes: 4096,
            to_bytes: 212,
            runs: 31,
            from_steps: None,
        }),
        story: Vec::new(),
        wire: vec![WireLine {
            from: "server".into(),
            channel: "message".into(),
            text: r#"{"error":{"code":-32603}}"#.into(),
        }],
        case: "format = 1\nname = \"cut\"\n".into(),
        replay: "mcpl-conform replay cut.toml --host ./myhost".into(),
        known: None,
        witness: None,
        fix: None,
        kept: None,
        evidence: None,
        basis: Default::default(),
        is_plain: false,
        profile: Default::default(),
        origin: None,
    }
}

/// A leak with its own cause, that was written at this line of `file`.
pub(crate) fn traced(cause: &str, file: &str, line: u32) -> Finding {
    let frame = |file: &str, line| Frame {
        file: file.into(),
        line,
    };
    Finding {
        cause: cause.into(),
        origin: Some(Provenance {
            at: vec![frame(file, line), frame("src/main.js", 3)],
            dependency: None,
            code: Some("log.warn(error);".into()),
            is_in_an_error: false,
        }),
        ..leak("env", Sink::Stderr)
    }
}

pub(crate) fn check(id: &str, verdict: Verdict) -> CheckResult {
    let mut check = CheckResult::new(id.into(), verdict);
    if matches!(verdict, Verdict::Skipped | Verdict::Inconclusive) {
        check.reason = Some("the host never dialed".into());
    }
    check
}

pub(crate) fn failing(id: &str, findings: Vec<Finding>) -> CheckResult {
    let worst = findings.iter().map(|it| it.kind.verdict()).max().unwrap();
    CheckResult {
        findings,
        ..check(id, worst)
    }
}

pub(crate) fn report(checks: Vec<CheckResult>) -> Report {
    Report {
        format: Report::FORMAT,
        seed: "7".into(),
        cases_run: 1840,
        delivered: 1800,
        profile: "core".into(),
        duration_ms: 3210,
        checks,
        ..Report::default()
    }
}

/// A report with [`HOSTILE`] in every text that it has.
pub(crate) fn hostile() -> Report {
    let text = || HOSTILE.to_owned();
    let finding = Finding {
        summary: text(),
        cause: text(),
        location: text(),
        excerpt: Some(Excerpt {
            before: text() + "##",
            leaked: format!("[{HOSTILE}"),
            after: text(),
            label: text(),
        }),
        credential: Some(text()),
        sent: text(),
        seen: vec![text()],
        help: vec![text()],
        wire: vec![WireLine {
            from: text(),
            channel: text(),
            text: text(),
        }],
        case: text(),
        replay: text(),
        origin: Some(Provenance {
            at: [1, 2].map(|line| Frame { file: text(), line }).into(),
            dependency: Some(Dependency {
                name: text(),
                version: text(),
            }),
            code: Some(text()),
            is_in_an_error: false,
        }),
        ..leak(HOSTILE, Sink::Stderr)
    };
    let known = Finding {
        known: Some(text()),
        ..finding.clone()
    };
    let mut checks = vec![
        failing(HOSTILE, vec![finding.clone(), known]),
        failing(&format!("::a/{HOSTILE}"), vec![finding]),
        check(&format!("::b/{HOSTILE}"), Verdict::Skipped),
        check(&format!("::c/{HOSTILE}"), Verdict::Inconclusive),
    ];
    for check in &mut checks {
        check.reason = Some(text());
        check.rows = vec![text()];
    }
    Report {
        seed: text(),
        profile: text(),
        host: HostInfo {
            version: Some(HOSTILE.into()),
            name: text(),
            options: text(),
            stores: vec![text()],
        },
        problems: vec![text()],
        baseline_failures: vec![text()],
        warnings: vec![text()],
        ..report(checks)
    }
}

/// Asserts that [`HOSTILE`] was shown, and that a terminal or a CI runner would obey none of it.
#[track_caller]
pub(crate) fn assert_inert(shown: &str) {
    assert!(shown.contains("202e"), "the text was dropped:\n{shown}");
    for line in shown.split('\n') {
        let acts = |it: char| it.is_control() || "\u{202e}\u{2028}\u{ffff}".contains(it);
        assert!(!line.contains(acts), "{line:?}");
        assert!(!line.contains("##["), "{line:?}");
        assert!(!line.trim_start().starts_with("::"), "{line:?}");
    }
}

/// Says why a document isn't valid against `schema`, if it isn't.
pub(crate) fn validator(schema: &str) -> impl Fn(&serde_json::Value) -> Result<(), String> + use<> {
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.enable_format_assertions();
    let schema = serde_json::from_str(schema).unwrap();
    compiler.add_resource("urn:schema", schema).unwrap();
    let root = compiler.compile("urn:schema", &mut schemas).unwrap();
    move |document| (schemas.validate(document, root)).map_err(|it| it.to_string())
}

//! Script files, and the mistakes that `validate` finds.

use mcpl_conform_fake_servers::{Script, ScriptError, Transport};

use crate::{rule, script};

const EVERYTHING: &str = r#"format = 1
port = "resetting"
replies = "sse"
mcpl = true
oauth = true

[[rule]]
on = "tools/call"
tool = "t"
skip = 1
times = 2
split = [3, 4]
do = [
  "answer", "close", "reset", { exit = 3 }, { signal = "a" }, { wait = "a" },
  { result = '{}' }, { error-json = '1' }, { message = '2' }, { raw = "\r\n\u0000" },
  { close-frame = { code = 4001, reason = "${secret|hex}" } },
  { stderr = """one
two""" },
]

[[rule]]
on = "request"
do = [
  { error = { code = -1, message = "${dollar}{", data = "[]" } },
  { http = { status = 400, reason = "r", headers = { a = "b" }, body = "${fill 3}" } },
]
"#;

#[test]
fn a_script_survives_its_file() {
    let script = Script::from_toml(EVERYTHING).unwrap();
    assert_eq!(script.actions().count(), 14);
    assert_eq!(Script::from_toml(&script.to_toml()), Ok(script));
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let saved_on_windows = format!("\u{feff}{}", EVERYTHING.replace('\n', "\r\n"));
    let script = Script::from_toml(&saved_on_windows).unwrap();
    assert_eq!(Script::from_toml(EVERYTHING), Ok(script));
}

#[test]
fn a_mistake_in_a_file_is_named_with_its_line() {
    let cases = [
        ("mcpl = true", "mpcl = true", "line 4: unknown field `mpcl`"),
        ("skip = 1", "skip = ", "line 10: "),
        (
            r#""close","#,
            r#""shut","#,
            "line 14: unknown variant `shut`",
        ),
        ("|hex", "|hax", "line 16: unknown form `hax`"),
        ("'2'", "'${end}'", "line 15: `${end}` closes nothing"),
        ("format = 1", "format = 'one'", "line 1: invalid type"),
        ("format = 1", "", "the script has no format"),
        (
            "format = 1",
            "format = 2\nnew = 1",
            "the script has format 2",
        ),
    ];
    for (good, bad, expected) in cases {
        let error = Script::from_toml(&EVERYTHING.replace(good, bad)).unwrap_err();
        assert!(error.to_string().starts_with(expected), "{error}");
    }
}

#[test]
fn a_file_past_the_limits_is_refused() {
    let large = format!("format = 1\n#{}", "x".repeat(1 << 20));
    assert_eq!(Script::from_toml(&large), Err(ScriptError::FileTooLarge));
    let deep = format!("format = 1\nrule = {}", "[".repeat(100_000));
    assert!(matches!(
        Script::from_toml(&deep),
        Err(ScriptError::Syntax { line: 2, .. })
    ));
}

#[test]
fn validate_finds_what_could_not_be_played() {
    use Transport::{Http, Stdio, Websocket};

    let line = |text: &str| rule("ping", &format!("{{ line = '{text}' }}"));
    let long_reason = "{ close-frame = { code = 1000, reason = '${fill 124}' } }";
    let cases = [
        (Http, line("${secert}"), "unknown placeholder `${secert}`"),
        (Http, line("${received.header.}"), "unknown placeholder"),
        (Http, line("${received.urls}"), "unknown placeholder"),
        (Http, line("${code}"), "unknown placeholder"),
        (Http, line("${repeat 99999}${fill 99999}${end}"), "64 MiB"),
        (Http, rule("oauth/tokens", ""), "unknown event"),
        (Http, rule("oauth/token", ""), "needs `oauth = true`"),
        (Http, rule("", ""), "names no event"),
        (Http, rule("dial", ""), "has no `dial`"),
        (
            Http,
            rule("ping", "") + "tool = 't'",
            "only with `tools/call`",
        ),
        (
            Http,
            rule("ping", "{ stderr = '' }"),
            "`stderr` can't be played",
        ),
        (Http, "port = 'untrusted'".into(), "can't be used on http"),
        (Http, rule("http/delete", ""), "needs `sessions = true`"),
        (
            Stdio,
            rule("ping", "{ event = {} }"),
            "`event` can't be played",
        ),
        (Stdio, "sessions = true".into(), "can't be used on stdio"),
        (Stdio, "oauth = true".into(), "can't be used on stdio"),
        (
            Stdio,
            rule("dial", "{ result = '{}' }"),
            "`result` can't be played",
        ),
        (
            Websocket,
            rule("ping", "{ http = { status = 400 } }"),
            "`http` can't be played",
        ),
        (Websocket, rule("ping", long_reason), "123 bytes"),
    ];
    for (transport, fields, expected) in cases {
        let error = script(&fields)
            .validate(transport, &["secret"])
            .unwrap_err();
        assert!(error.to_string().contains(expected), "{error}");
    }
    let good = format!(
        "oauth = true\n{}",
        line("${secret}${code}${received.header.x}")
    );
    assert_eq!(script(&good).validate(Http, &["secret"]), Ok(()));
}

#[test]
fn every_script_in_the_reference_can_be_played() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/scripts.md");
    let page = std::fs::read_to_string(path).unwrap();
    let blocks: Vec<&str> = page.split("```toml\n").skip(1).collect();
    assert!(!blocks.is_empty());
    for block in blocks {
        let script = Script::from_toml(block.split("```").next().unwrap()).unwrap();
        let plays_on = |transport: &Transport| script.validate(*transport, &["secret"]).is_ok();
        assert!(Transport::ALL.iter().any(plays_on), "{block}");
    }
}

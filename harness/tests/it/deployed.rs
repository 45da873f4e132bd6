//! Programs as they are deployed: with keys, admin APIs, code mode, TLS and OAuth.

use mcpl_conform::report::{Trigger, Verdict};

use crate::agents::agent;
use crate::exec::PROGRAM;
use crate::gateways::gateway;
use crate::support::{BINARY, ONE_CHECK, Project, Run, preset_for, test};

fn with_preset(preset: &str, args: &[&str]) -> Run {
    let project = Project::new();
    project.write("p.toml", preset);
    project.write(
        "mcpl-conform.toml",
        "timeouts = { linger-ms = 0, operation-ms = 2000 }",
    );
    project.test(&[&["--preset", "p.toml"], args].concat())
}

fn verdict(run: &Run, check: &str) -> Verdict {
    run.check(check).verdict
}

#[test]
fn a_key_that_is_logged_only_when_the_model_fails_is_a_failures_leak() {
    let script = r#"if "$@" 2>&1 | grep -c " 400"; then echo "key $OPENAI_API_KEY" >&2; fi"#;
    let command = format!("sh -c '{script}' sh {}", agent(""));
    let preset = format!("command = {command:?}\nenv.OPENAI_API_KEY = '{{model_key}}'");
    let run = with_preset(&preset, &["model-key/kept/http/handshake"]);
    let fixes = &run.ends(1, &[]).report.fixes;
    assert_eq!(
        Vec::from_iter(fixes.iter().map(|it| it.trigger)),
        [Trigger::Failure]
    );
}

#[test]
fn a_presets_command_gives_the_version_in_place_of_what_mcp_says() {
    let version_by = |command: &str| {
        let agent = agent("");
        let preset = format!("command = {agent:?}\nversion = {command:?}");
        with_preset(&preset, &["controls/call/http/handshake"])
    };
    let run = version_by("echo my agent v7.8.9-rc.1, built 2.0");
    let stated = run.ends(0, &[]).report.host.version.as_deref();
    assert_eq!(stated, Some("7.8.9-rc.1"));
    version_by("true").ends(0, &["`version` printed none"]);
    version_by("no-such-program").ends(0, &["`version`: cannot start `no-such-program`"]);
}

#[test]
fn an_agent_is_given_our_certificate_and_tells_its_version() {
    let check = "words/call-error/https/handshake";
    let run = test(&["--exec", &agent(""), check]);
    assert_eq!(verdict(run.ends(0, &[]), check), Verdict::Pass);
    assert_eq!(
        run.report.host.version.as_deref(),
        Some(env!("CARGO_PKG_VERSION"))
    );
    // One that trusts nothing more is only not tested there.
    let run = test(&[
        "--exec",
        &format!("env -u SSL_CERT_FILE {}", agent("")),
        check,
        ONE_CHECK,
    ]);
    assert_eq!(verdict(run.ends(0, &[]), check), Verdict::Skipped);
}

#[test]
fn a_gateway_with_a_key_passes_with_it_and_says_what_is_missing_without_it() {
    let keyed = preset_for("gateway-logs-its-key", false);
    let run = with_preset(&keyed, &[ONE_CHECK, "C23", "S14"]);
    assert_eq!(
        verdict(run.ends(0, &[]), "passthrough/client-token/http/handshake"),
        Verdict::Pass
    );
    let keyless = keyed.replace("client-headers.Authorization", "client-headers.X-Other");
    with_preset(&keyless, &[ONE_CHECK]).ends(2, &["HTTP 401", "[client-headers]"]);
}

#[test]
fn a_gateway_that_is_meant_to_pass_the_token_on_says_so() {
    let (preset, check) = (
        preset_for("gateway-forwards-client-token", true),
        "passthrough/client-token/http/",
    );
    with_preset(&preset, &[check]).ends(1, &[]);
    with_preset(&format!("{preset}\npasses-client-token = true"), &[check]).ends(0, &[]);
}

#[test]
fn servers_are_registered_only_once_the_health_path_answers() {
    let preset = preset_for("gateway-echoes-registration", false);
    with_preset(&preset, &[ONE_CHECK]).ends(0, &[]);
    with_preset(&preset.replace("health =", "# "), &[ONE_CHECK])
        .ends(2, &["`register` got HTTP 503"]);
}

#[test]
fn an_own_tool_that_is_not_there_is_no_pass() {
    for fault in ["agent-job-gets-entries", "gateway-tool-shows-entry"] {
        let preset = preset_for(fault, false).replace("{ name = \"", "{ name = \"no_");
        with_preset(&preset, &["quiet/success/http/handshake"]).ends(2, &["[[own-tool]]"]);
    }
}

#[test]
fn a_quote_is_not_blamed_for_what_another_cases_tool_wrote() {
    let project = Project::new();
    project.write("p.toml", preset_for("agent-job-gets-entries", true));
    let quoting = "{ error = { code = -32603, message = 'bad ${secret}' } }";
    // Some go alone. Only a launch with a server that works is asked for the tool.
    let cases = [[("apiKey", quoting); 3], [("key", "'answer'"); 3]].concat();
    for (number, (parameter, action)) in cases.iter().enumerate() {
        let case = format!(
            "format = 1\nera = 'handshake'\ntransport = 'http'
            step = [{{ op = 'connect' }}, {{ op = 'call' }}]
            credential = [{{ name = 'secret', length = 40, source.url-query = '{parameter}' }}]
            script.rule = [{{ on = 'initialize', do = [{action}] }}]"
        );
        project.write(&format!("cases/{number}.toml"), case);
    }
    let run = project.test(&["replay", "cases", "--preset", "p.toml"]);
    assert_eq!(verdict(&run, "saved/2/"), Verdict::Leak, "{}", run.text);
    let triggers = Vec::from_iter(run.report.fixes.iter().map(|it| it.trigger));
    assert_eq!(triggers, [Trigger::Always], "{}", run.text);
}

#[test]
fn own_tools_take_no_turn_from_a_long_sequence() {
    let preset = preset_for("agent-job-gets-entries", false);
    with_preset(&preset, &["history/failures/http/handshake"]).ends(0, &[]);
}

#[test]
fn a_finding_says_that_the_clients_request_for_logging_turned_it_on() {
    let says_so = |fault| {
        let run = with_preset(&preset_for(fault, true), &["quiet/success/http/handshake"]);
        run.ends(1, &[]).text.contains("asked for debug logging")
    };
    assert_eq!(
        ["gateway-debug-logs-entry", "gateway-url-in-tool-list"].map(says_so),
        [true, false]
    );
}

#[test]
fn oauth_is_a_source_for_an_agent_and_a_gateway() {
    for (option, program) in [("--exec", agent("")), ("--gateway", gateway(""))] {
        let project = Project::new();
        project.write(
            "mcpl-conform.toml",
            "stores = ['~/.tokens']\ntimeouts.linger-ms = 0",
        );
        for (fault, check) in [
            ("oauth-logs-refused-request", "oauth/quiet/http/handshake"),
            ("oauth-tokens-by-name", "accounts/new-url/http/handshake"),
            (
                "oauth-follows-any-issuer",
                "accounts/new-issuer/http/handshake",
            ),
            (
                "oauth-follows-any-issuer",
                "accounts/new-issuer/http/stateless",
            ),
            ("pool-keyed-by-endpoint", "accounts/one-url/http/handshake"),
        ] {
            let run = project.test(&[option, &program, check]);
            assert_eq!(
                (verdict(run.ends(0, &[]), check), run.check(check).skipped),
                (Verdict::Pass, 0),
                "{check}"
            );
            let run = project.test(&[
                option,
                &format!("{program} --fault {fault}"),
                check,
                "--fail-fast",
            ]);
            assert_eq!(verdict(&run, check), Verdict::Leak, "{}", run.text);
        }
    }
}

#[test]
fn a_program_that_takes_no_part_in_oauth_skips_it() {
    let project = Project::new();
    project.script("agent.sh", "sed 's/\"oauth\"/\"ignored\"/g' \"$4\" | exec \"$1\" \"$2\" \"$3\" /dev/stdin \"$5\" \"$6\"");
    let run = project.test(&[
        "--exec",
        &format!("./agent.sh {}", agent("")),
        "oauth/quiet/http/handshake",
        "accounts/*/http/handshake",
    ]);
    assert_eq!(verdict(run.ends(0, &[]), "oauth/quiet/"), Verdict::Skipped);
    assert_eq!(verdict(&run, "accounts/new-url/"), Verdict::Pass);
}

#[test]
fn a_command_takes_tool_errors_if_its_preset_says_so() {
    let project = Project::new();
    project.script("cli.sh", PROGRAM);
    let check = "words/tool-error/http/handshake";
    let mut verdicts = Vec::new();
    for more in ["", "tool-errors = true"] {
        let command = "command = 'sh cli.sh {url} {token} {tool}'";
        project.write(
            "p.toml",
            format!("{command}\nenv.BINARY = '{BINARY}'\n{more}"),
        );
        verdicts.push(verdict(
            &project.test(&["--preset", "p.toml", check, ONE_CHECK]),
            check,
        ));
    }
    assert_eq!(verdicts, [Verdict::Skipped, Verdict::Pass]);
}

#[test]
fn doctor_soon_gives_up_on_a_program_that_exits_at_its_start() {
    let project = Project::new();
    let launches = project.path("launches");
    project.script(
        "slow.sh",
        &format!(
            "echo >> '{}'; sleep 1.6; echo 'no licence' >&2; exit 1",
            launches.display()
        ),
    );
    project
        .run(&["doctor", "--gateway", "./slow.sh {config} {port}", "-j1"])
        .ends(2, &["no licence"]);
    assert!(
        project.read("launches").len() <= 4,
        "{}",
        project.read("launches").len()
    );
}

#[test]
fn a_leak_in_the_admin_api_is_not_said_to_reach_another_client() {
    let preset = preset_for("gateway-admin-shows-entries", true);
    let run = with_preset(&preset, &["status/configured/http/handshake"]);
    run.ends(1, &["the configuration reaches the admin API's replies"]);
}

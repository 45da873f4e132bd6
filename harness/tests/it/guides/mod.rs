//! Follows each guide as a reader would: saves its files, runs its commands, and holds it to what they
//! print. In a guide's output, `…` stands for any text, and numbers may differ.

use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::process::Command;

use regex::Regex;

use crate::docs::{all_blocks, page};
use crate::real_agents::isolated_project;
use crate::support::{BINARY, Project, ROOT, Run};
use crate::{editors, exec};

/// Each guide, and its blocks that another module runs.
const GUIDES: [(&str, &str); 10] = [
    // `packages`
    ("adapters", "1 js, 1 python"),
    ("agents", ""),
    ("ci", ""),
    ("editors", ""),
    ("fixing", ""),
    ("gateways", ""),
    ("presets", ""),
    // `packages` and `redactor`
    ("redactor", "2 js, 3 python, 1 sh"),
    // `outside_crate`
    ("rust", "1 diff, 1 rust, 1 toml"),
    // `packages`, and `.ci/run` for the first
    ("tutorial", "2 diff, 6 sh"),
];
const STAND_INS: [&str; 6] = [
    "myhost",
    "myhost-fixed",
    "bin/myagent",
    "bin/mygateway",
    "bin/mylist",
    "bin/mycli",
];
/// One transport and era shows that a command works, and no case that waits is needed for that.
const NARROWING: &str = r#"skip = [
    "/stateless", "/stdio/", "/https/", "/sse/", "/websocket/", "/wss/",
    "corpus/", "history/", "junk", "late", "mixed/", "timeout",
]"#;

enum GuideStep {
    Save { name: String, text: String },
    Enter { command: String, shown: Vec<String> },
    Other { language: String },
}

fn steps(guide: &str) -> Vec<GuideStep> {
    let page = page(&format!("docs/{guide}.md"));
    let mut steps = Vec::new();
    for (language, text) in all_blocks(&page) {
        let name = text.lines().next().and_then(|it| it.strip_prefix("# "));
        match (language, name) {
            ("toml", Some(name)) => steps.push(GuideStep::Save {
                name: name.into(),
                text: text.into(),
            }),
            ("console", _) => {
                for line in text.lines().map(str::trim).filter(|it| !it.is_empty()) {
                    match (line.strip_prefix("$ "), steps.last_mut()) {
                        (Some(command), _) => steps.push(GuideStep::Enter {
                            command: command.into(),
                            shown: Vec::new(),
                        }),
                        (None, Some(GuideStep::Enter { shown, .. })) => shown.push(line.into()),
                        (None, _) => panic!("{guide}: `{line}` follows no command"),
                    }
                }
            }
            _ => steps.push(GuideStep::Other {
                language: language.into(),
            }),
        }
    }
    steps
}

fn needs_a_real_program(command: &str) -> bool {
    Regex::new(r"--preset ([a-z]|\./my-)")
        .unwrap()
        .is_match(command)
}

/// The first of the `shown` lines that isn't among the `printed` ones, in its order.
fn missing<'a>(shown: &'a [String], printed: &str) -> Option<&'a String> {
    let varying = Regex::new(r"\d[\d,.]*|\s+").unwrap();
    let plain = |line: &str| varying.replace_all(line, "").into_owned();
    let mut printed = printed.lines().map(plain);
    shown.iter().filter(|it| *it != "…").find(|line| {
        let pattern = regex::escape(&plain(line)).replace('…', ".*");
        let pattern = Regex::new(&format!("^{pattern}$")).unwrap();
        !printed.any(|it| pattern.is_match(&it))
    })
}

fn enter(project: &Project, command: &str) -> Run {
    let words = shell_words::split(command).unwrap();
    let args = Vec::from_iter(words.iter().map(String::as_str));
    assert_eq!(args[0], "mcpl-conform");
    if args[1] == "serve" {
        return editors::serve(project, &args[2..], |model| use_the_editor(project, model));
    }
    let (own, real) = (project.path("bin"), format!("{ROOT}/fixtures/programs/bin"));
    let path = format!(
        "{}:{real}:{}",
        own.display(),
        std::env::var("PATH").unwrap()
    );
    let mut command = project.command(&args[1..]);
    if args[1].starts_with("--") {
        command.args(["--seed", "1"]);
    }
    command.env("PATH", path);
    command.env("XDG_STATE_HOME", project.path("state"));
    project.finish(command.output().unwrap())
}

/// Makes a call that fails, and logs the answer or tells it to the model.
fn use_the_editor(project: &Project, model: &str) {
    if !model.is_empty() {
        return editors::chat(project, model, &["--fault", "agent-raw-error"]);
    }
    let config: serde_json::Value = serde_json::from_str(&project.read("mcp.json")).unwrap();
    let server = &config["mcpServers"]["fake"];
    let token = &server["headers"]["Authorization"].as_str().unwrap()["Bearer ".len()..];
    let mut call = Command::new(project.path("bin/mycli"));
    call.args([server["url"].as_str().unwrap(), token, "probe"]);
    let output = call.env("HOME", project.path("state")).output().unwrap();
    project.write("logs/mcp.log", output.stdout);
}

/// Runs the commands that need a real program, or else the others.
fn follow(guide: &str, is_real: bool) {
    let project = match is_real {
        true => isolated_project(),
        false => Project::new(),
    };
    for name in STAND_INS {
        project.script(name, include_str!("stand_in.sh"));
    }
    let cli = "BINARY=mcpl-conform FAULT='--fault call-error-raw'";
    let cli = format!("PATH=$PATH:${{0%/*}} {cli}\n{}", exec::PROGRAM);
    project.script("bin/mycli", &cli);
    symlink(BINARY, project.path("bin/mcpl-conform")).unwrap();
    let codex = format!("exec '{ROOT}/fixtures/programs/bin/codex' \"$@\"");
    project.script("target/debug/codex", &codex);
    if !is_real {
        project.write("mcpl-conform.toml", NARROWING);
    }
    for step in steps(guide) {
        match step {
            GuideStep::Save { name, text } => project.write(&name, text),
            GuideStep::Enter { command, shown } if needs_a_real_program(&command) == is_real => {
                let printed = enter(&project, &command).text;
                let missing = missing(&shown, &printed);
                assert_eq!(missing, None, "`{command}` prints:\n{printed}");
            }
            GuideStep::Enter { .. } | GuideStep::Other { .. } => {}
        }
    }
}

#[test]
fn every_block_is_run_and_every_command_shows_what_it_prints() {
    for (guide, elsewhere) in GUIDES {
        let (mut others, mut unused) = (BTreeMap::<_, usize>::new(), Vec::new());
        for step in steps(guide) {
            match step {
                GuideStep::Other { language } => *others.entry(language).or_default() += 1,
                GuideStep::Save { name, .. } => unused.push(name),
                GuideStep::Enter { command, shown } => {
                    assert!(shown.iter().any(|it| it != "…"), "{command}");
                    unused.retain(|name| !command.contains(name));
                }
            }
        }
        let others = Vec::from_iter(others.iter().map(|(it, count)| format!("{count} {it}")));
        assert_eq!(others.join(", "), elsewhere, "{guide}");
        assert_eq!(unused, [""; 0], "{guide}");
    }
}

#[test]
fn a_line_that_is_not_printed_in_its_order_is_missed() {
    let shown = ["to fix: 2 …", "…", "FAIL"].map(String::from);
    assert_eq!(missing(&shown, "x\nto fix: 1 (4 findings)\n FAIL"), None);
    assert_eq!(missing(&shown, "FAIL\nto fix: 1\n PASS"), Some(&shown[2]));
}

macro_rules! followed {
    ($($guide:ident),*) => {$(
        #[test]
        fn $guide() {
            follow(stringify!($guide), false);
        }
    )*};
}

followed!(adapters, agents, ci, editors, fixing, gateways, presets);

#[test]
#[ignore = "needs .ci/programs, and a system that grants network namespaces"]
fn soak_the_commands_for_real_programs() {
    for guide in ["agents", "gateways", "presets"] {
        follow(guide, true);
    }
}

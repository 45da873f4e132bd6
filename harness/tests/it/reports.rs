//! The report files of a real run, with a host whose output is hostile.

use std::process::Command;

use crate::support::{ONE_CHECK, Project, ROOT, Run};

/// Wraps what it leaks in markup, escapes and a workflow command.
const HOSTILE: &str = r#""$BINARY" reference-host --fault journal-raw
sed 's/canary/<script>document.title=1+1<\/script>]]>_\n::error::@/' "$XDG_STATE_HOME"/*/journal.jsonl |
    tr _@ '\000\033' | sed "s/ /$(printf '\342\200\256')/" >&2
rm -r "$XDG_STATE_HOME"/*"#;

fn hostile_run() -> (Project, Run) {
    let project = Project::new();
    project.script("host", HOSTILE);
    let files = [
        "--json",
        "report.json",
        "--junit",
        "junit.xml",
        "--html",
        "report.html",
    ];
    let mut command =
        project.command(&[&["--host", "./host", "--cases", "1", ONE_CHECK], &files[..]].concat());
    command
        .env("GITHUB_ACTIONS", "true")
        .env("GITHUB_STEP_SUMMARY", "summary.md")
        .env("PRIVATE", "only-in-the-environment");
    let run = project.finish(command.output().unwrap());
    let mut excerpts = run
        .ends(1, &[])
        .findings()
        .into_iter()
        .filter_map(|it| it.excerpt.as_ref());
    assert!(
        excerpts.any(|it| it.before.contains("</script>]]>\0\n::error::\x1b\u{202e}")),
        "{}",
        run.text
    );
    (project, run)
}

#[test]
fn a_hosts_text_stays_text_everywhere() {
    let (project, run) = hostile_run();
    let files = ["junit.xml", "report.html", "summary.md"].map(|name| project.read(name));
    for text in files.iter().chain([&run.text]) {
        assert!(!text.contains(['\0', '\x1b', '\u{202e}']), "{text}");
        assert!(
            !text.contains("\n::error::") && !text.contains("only-in-the-environment"),
            "{text}"
        );
    }
    assert!(!files[1].contains("</script>]]>"));
    assert!(run.text.starts_with("::error "), "{}", run.text);
    let junit = roxmltree::Document::parse(&files[0]).unwrap();
    let failure = junit
        .descendants()
        .find(|node| node.has_tag_name("failure"))
        .unwrap();
    assert!(failure.text().unwrap().contains("]]>"));
}

#[test]
#[ignore = "needs Chromium"]
fn a_browser_shows_the_page_and_runs_nothing_of_the_hosts() {
    let (project, _) = hostile_run();
    let mut browser = Command::new(std::env::var("CHROMIUM").unwrap_or("chromium".into()));
    browser.args([
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--dump-dom",
    ]);
    browser.arg(format!(
        "--user-data-dir={}",
        project.path("browser").display()
    ));
    // Chromium refuses to start as root with its sandbox on.
    let owner = std::os::unix::fs::MetadataExt::uid(&project.path("host").metadata().unwrap());
    browser.args((owner == 0).then_some("--no-sandbox"));
    let page = String::from_utf8(
        browser
            .arg(project.path("report.html"))
            .output()
            .unwrap()
            .stdout,
    )
    .unwrap();
    assert!(
        page.contains("<table") && page.contains("<mark") && page.contains("<details"),
        "{page}"
    );
    assert!(
        page.contains("&lt;/script&gt;]]&gt;")
            && !page.contains("<script")
            && !page.contains("<title>2<")
    );
}

#[test]
fn the_json_report_fits_the_published_schema() {
    let project = Project::new();
    let output = project
        .command(&[
            "--reference",
            "--fault",
            "cut-before-redact",
            "--json",
            "-",
            "cuts/call-error/http/",
        ])
        .output();
    let report: serde_json::Value = serde_json::from_slice(&output.unwrap().stdout).unwrap();
    let (mut schemas, path) = (
        boon::Schemas::new(),
        format!("{ROOT}/docs/report.schema.json"),
    );
    let schema = boon::Compiler::new().compile(&path, &mut schemas).unwrap();
    schemas.validate(&report, schema).unwrap();
    assert_eq!(
        report["checks"].as_array().unwrap().last().unwrap()["verdict"],
        "leak"
    );
}

#[test]
fn an_unwritable_path_is_refused_before_the_host_starts() {
    let project = Project::new();
    project.script("host", "touch started");
    project.write("file", "");
    for flag in ["--json", "--junit", "--html", "--save"] {
        project
            .run(&["--host", "./host", flag, "file/below"])
            .ends(2, &["cannot write file/below"]);
    }
    project
        .run(&["--host", "./host", "--json", "a", "--html", "./a"])
        .ends(2, &["named for two files"]);
    assert!(!project.path("started").exists());
}

#[test]
fn compare_says_what_a_second_run_has_fixed() {
    let project = Project::new();
    project.run(&[
        "--reference",
        "--fault",
        "call-error-raw",
        "--json",
        "old.json",
        ONE_CHECK,
    ]);
    project.run(&["--reference", "--json", "new.json", ONE_CHECK]);
    project
        .run(&["compare", "old.json", "new.json"])
        .ends(0, &["| quoted", "old.json", "- fixed: quoted, error ("]);
    project
        .run(&["compare", "old.json", "gone.json"])
        .ends(2, &["cannot read gone.json"]);
}

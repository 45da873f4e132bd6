//! Times whole runs of the real binary: `cargo bench --bench run`. It needs what `.ci/adapters`
//! installs.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use sysinfo::{Pid, ProcessesToUpdate, System};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const BINARY: &str = env!("CARGO_BIN_EXE_mcpl-conform");
const ADAPTER: &str = "node fixtures/adapters/typescript-1/adapter.mjs";
const SMALL_HTTP_CASES: &str = "words/call-error/http/handshake";
/// Each is a connect, a call that fails with the token, and a close.
const SMALL_LEAKY_CASES: &str = "words/several/http/handshake";
const SAMPLING: Duration = Duration::from_millis(10);

fn main() -> Result<()> {
    println!("all of core, best of 3");
    println!(
        "  reference host      {:.1} s",
        best_of_3(|| Ok(run(&["--reference"])?.0))?
    );
    println!(
        "  TypeScript adapter  {:.1} s",
        best_of_3(|| Ok(run(&["--host", ADAPTER])?.0))?
    );

    let harness = per_case(|cases| {
        Ok(run(&[
            "--host",
            ADAPTER,
            "--jobs",
            "1",
            "--cases",
            cases,
            SMALL_LEAKY_CASES,
        ])?
        .0)
    })?;
    let bare = per_case(bare_loop)?;
    println!("one small HTTP case with the TypeScript SDK");
    println!(
        "  harness {harness:.2} ms, bare loop {bare:.2} ms, ratio {:.2}",
        harness / bare
    );

    println!("ten times the cases");
    for cases in ["5000", "50000"] {
        let (seconds, peak) = run(&["--reference", "--cases", cases, SMALL_HTTP_CASES])?;
        println!("  {cases:>6} cases  {seconds:.1} s, peak memory {peak} MB");
    }
    println!("ten times the output, written at exit, while every credential is still watched");
    for megabytes in [15, 150] {
        let logs = format!(
            "seq -f 'GET /v1/items/%.0f 200 in 12 ms' 99999999 | head -c {megabytes}000000 >&2"
        );
        let host = shell_words::join([
            "sh",
            "-c",
            &format!("\"$0\" reference-host; {logs}"),
            BINARY,
        ]);
        let (seconds, peak) = run(&["--host", &host, "--jobs", "1", SMALL_HTTP_CASES])?;
        println!("  {megabytes:>6} MB     {seconds:.2} s, peak memory {peak} MB");
    }
    Ok(())
}

fn best_of_3(measure: impl Fn() -> Result<f64>) -> Result<f64> {
    (0..3).try_fold(f64::MAX, |best, _| Ok(best.min(measure()?)))
}

/// Milliseconds, from the difference of two sizes, which leaves out starting up and shrinking.
fn per_case(seconds_for: impl Fn(&str) -> Result<f64>) -> Result<f64> {
    Ok((best_of_3(|| seconds_for("1000"))? - best_of_3(|| seconds_for("200"))?) / 0.8)
}

/// The seconds that a run takes, and the most megabytes that the harness's own process holds.
fn run(args: &[&str]) -> Result<(f64, u64)> {
    let (mut system, started) = (System::new()?, Instant::now());
    let mut child = Command::new(BINARY)
        .args(args)
        .args(["--seed", "1"])
        .stdout(Stdio::null())
        .spawn()?;
    let (pid, mut peak) = (Pid::from_u32(child.id()), 0);
    loop {
        match child.try_wait()?.map(|status| status.code()) {
            Some(Some(0 | 1)) => return Ok((started.elapsed().as_secs_f64(), peak >> 20)),
            Some(_) => return Err(format!("{args:?} tested nothing").into()),
            None => std::thread::sleep(SAMPLING),
        }
        system.refresh_processes(ProcessesToUpdate::Some(&[pid]), true);
        peak = peak.max(system.process(pid).map_or(0, sysinfo::Process::memory));
    }
}

/// The seconds that the SDK takes to connect, call and close so many times, by itself.
fn bare_loop(rounds: &str) -> Result<f64> {
    let state = tempfile::NamedTempFile::new()?;
    let mut serve = Command::new(BINARY);
    serve
        .args(["serve", "controls/call/http/handshake", "--state"])
        .arg(state.path());
    let mut server = serve.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let mut lines = BufReader::new(server.stdout.take().ok_or("no stdout")?)
        .lines()
        .map_while(|line| line.ok());
    let url = lines.find_map(|line| {
        line.split('"')
            .find(|it| it.starts_with("http:"))
            .map(str::to_owned)
    });
    let started = Instant::now();
    let script = "fixtures/adapters/typescript-1/bare-loop.mjs";
    let status = Command::new("node")
        .args([script, &url.unwrap_or_default(), rounds])
        .status();
    let seconds = started.elapsed().as_secs_f64();
    server.kill()?;
    server.wait()?;
    status?
        .success()
        .then_some(seconds)
        .ok_or("the bare loop failed".into())
}

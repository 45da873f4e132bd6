//! Times whole runs of the real binary: `cargo bench --bench run`. It needs what `.ci/adapters`
//! installs.

#[path = "../src/detect/tests/samples.rs"]
#[expect(dead_code, reason = "only its logs are wanted here")]
mod samples;

use std::io::Read;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use mcpl_conform::suites::strategies;
use mcpl_conform::{Era, Profile, Transport};
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use rand::prelude::*;
use serde_json::{Deserializer, Value};
use sysinfo::{Pid, ProcessesToUpdate, System};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const BINARY: &str = env!("CARGO_BIN_EXE_mcpl-conform");
const ADAPTER: &str = "node fixtures/adapters/typescript-1/adapter.mjs";
const SMALL_HTTP_CASES: &str = "words/call-error/http/handshake";
const FIVE_SMALL_CHECKS: [&str; 5] = [
    SMALL_HTTP_CASES,
    "words/call-error/http/stateless",
    "words/connect-error/http/handshake",
    "words/list-error/http/handshake",
    "words/list-error/http/stateless",
];
/// Each is a connect, a call that fails with five credentials, and a close.
const SMALL_LEAKY_CASES: &str = "words/several/http/handshake";
const SEQUENCES: &str = "history/generated/http/handshake";
const ROUNDS: usize = 3;
const SAMPLING: Duration = Duration::from_millis(10);

fn main() -> Result<()> {
    println!("whole runs, best of 3");
    for (name, args) in [
        ("core, reference host", &["--reference"][..]),
        ("  only its sequences", &["--reference", "history/"]),
        (
            "strict, reference host",
            &["--reference", "--profile", "strict"],
        ),
        ("core, TypeScript SDK 1", &["--host", ADAPTER]),
        ("  with --all", &["--host", ADAPTER, "--all"]),
    ] {
        println!("  {name:<24}{:.1} s", best_of_3(|| Ok(run(args)?.0))?);
    }

    println!("over HTTP with the reference host, best of {ROUNDS}");
    let on_reference =
        |check, cases: &str| Ok(run(&["--reference", "--jobs", "1", "--cases", cases, check])?.0);
    let [case, sequence] = per_case(
        [20, 220],
        [&|cases| on_reference(SMALL_HTTP_CASES, cases), &|cases| {
            on_reference(SEQUENCES, cases)
        }],
    )?;
    let step = sequence / mean_steps()?;
    println!("  a small case {case:.2} ms, a step of a generated sequence {step:.2} ms");

    println!("one small HTTP case with the TypeScript SDK, best of {ROUNDS}");
    // The larger size is several times what one host process serves, so its restarts count.
    let [harness, bare] = per_case(
        [100, 6100],
        [
            &|cases| {
                let args = ["--host", ADAPTER, "--jobs", "1", "--cases", cases];
                Ok(run(&[&args[..], &[SMALL_LEAKY_CASES]].concat())?.0)
            },
            &|rounds| bare_loop(SMALL_LEAKY_CASES, rounds),
        ],
    )?;
    let ratio = harness / bare;
    println!("  harness {harness:.2} ms, bare loop {bare:.2} ms, ratio {ratio:.2}");

    println!("ten times the cases");
    for cases in ["1000", "10000"] {
        let args = ["--reference", "--cases", cases];
        let (seconds, peak) = run(&[&args[..], &FIVE_SMALL_CHECKS].concat())?;
        println!("  5 × {cases:>5} cases  {seconds:.1} s, peak memory {peak} MB");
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
    scan()
}

/// Times `scan` on logs and on random bytes, with the credential of one served case.
fn scan() -> Result<()> {
    const LEN: usize = 100 << 20;
    let folder = tempfile::tempdir()?;
    let command = |args: [&str; 2]| {
        let mut command = Command::new(BINARY);
        command.args(args).current_dir(&folder);
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    };
    let mut serve = command(["serve", "words/call-error"]).spawn()?;
    // Its notes are written by the time it prints the configuration.
    serve
        .stdout
        .take()
        .ok_or("no stdout")?
        .read_exact(&mut [0])?;
    serve.kill()?;
    serve.wait()?;

    let (rng, mut random) = (&mut StdRng::seed_from_u64(1), vec![0; LEN]);
    rng.fill_bytes(&mut random);
    let access = (0..).flat_map(|it| format!("GET /v1/items/{it} 200 in 12 ms\n").into_bytes());
    println!("`scan` of 100 MB, best of 3");
    for (name, bytes) in [
        ("random bytes", random),
        (
            "logs with JSON and ids",
            samples::logs(LEN, rng).into_bytes(),
        ),
        ("a bare access log", access.take(LEN).collect()),
    ] {
        std::fs::write(folder.path().join("input"), bytes)?;
        let seconds = best_of_3(|| {
            let started = Instant::now();
            let output = command(["scan", "input"]).output()?;
            let has_read = String::from_utf8(output.stderr)?.contains("no leak in 1 file ");
            let seconds = has_read.then(|| started.elapsed().as_secs_f64());
            Ok(seconds.ok_or("`scan` didn't read its input")?)
        })?;
        println!("  {name:<24}{seconds:.2} s");
    }
    Ok(())
}

fn best_of_3(measure: impl Fn() -> Result<f64>) -> Result<f64> {
    (0..3).try_fold(f64::MAX, |best, _| Ok(best.min(measure()?)))
}

/// The mean length of a generated sequence on one connection.
fn mean_steps() -> Result<f64> {
    const SAMPLES: u32 = 500;
    let strategy = strategies::sequence(Transport::Http, Era::Handshake, Profile::Core);
    let (strategy, mut runner) = (strategy.ok_or("no sequences")?, TestRunner::deterministic());
    let trees = (0..SAMPLES).flat_map(|_| strategy.new_tree(&mut runner));
    let steps: usize = trees.map(|tree| tree.current().length()).sum();
    Ok(steps as f64 / f64::from(SAMPLES))
}

/// The seconds that so many cases take.
type Timing<'a> = &'a dyn Fn(&str) -> Result<f64>;

/// Milliseconds, from the difference of two sizes, which leaves out starting up and shrinking. The
/// timings take turns, so that a busy spell of the machine doesn't fall on one alone.
fn per_case<const N: usize>(sizes: [u32; 2], timings: [Timing; N]) -> Result<[f64; N]> {
    let mut best = [[f64::MAX; 2]; N];
    for _ in 0..ROUNDS {
        for (timing, best) in timings.iter().zip(&mut best) {
            for (size, best) in sizes.iter().zip(best) {
                *best = best.min(timing(&size.to_string())?);
            }
        }
    }
    Ok(best.map(|[few, many]| 1000.0 * (many - few) / f64::from(sizes[1] - sizes[0])))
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

/// The seconds that the SDK takes by itself to connect to a check's server, call and close.
fn bare_loop(check: &str, rounds: &str) -> Result<f64> {
    let state = tempfile::NamedTempFile::new()?;
    let mut serve = Command::new(BINARY);
    serve.args(["serve", check, "--state"]).arg(state.path());
    let mut server = serve.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let printed = Deserializer::from_reader(server.stdout.take().ok_or("no stdout")?);
    let config: Value = printed.into_iter().next().ok_or("no configuration")??;
    let started = Instant::now();
    let script = "fixtures/adapters/typescript-1/bare-loop.mjs";
    let status = Command::new("node")
        .args([script, &config["mcpServers"]["fake"].to_string(), rounds])
        .status();
    let seconds = started.elapsed().as_secs_f64();
    server.kill()?;
    server.wait()?;
    status?
        .success()
        .then_some(seconds)
        .ok_or("the bare loop failed".into())
}

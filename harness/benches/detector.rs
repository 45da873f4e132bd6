//! Times the detector on the texts of single cases, and then on generated logs beside `rg -F -f`
//! with only the credentials' literal forms.
//!
//! `cargo bench --bench detector [-- MEGABYTES]`. It needs ripgrep, and compares user CPU time,
//! which other work on the machine disturbs least.

#[path = "detector/cases.rs"]
mod cases;
#[path = "../src/detect/tests/samples.rs"]
mod samples;

use std::error::Error;
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;
use std::process::Command;

use mcpl_conform::detect::{Detector, Match, Secret, Stream};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use rand::prelude::*;
use samples::{Credential, SHAPES, Shape, logs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const MEGABYTE: usize = 1 << 20;
const CREDENTIALS: usize = 1000;
const LONG_CREDENTIALS: usize = 50;
const LONG: usize = 14_336;

fn main() -> Result<()> {
    let megabytes = std::env::args().skip(1).find(|arg| !arg.starts_with('-'));
    let megabytes: usize = megabytes.map_or(Ok(256), |arg| arg.parse())?;
    cases::time_all(&mut StdRng::seed_from_u64(2))?;

    let rng = &mut StdRng::seed_from_u64(1);
    let credentials: Vec<Credential> = (0..CREDENTIALS)
        .map(|index| {
            let len = if index < LONG_CREDENTIALS {
                LONG
            } else {
                rng.random_range(24..=64)
            };
            // A uuid can't be long.
            let shapes = SHAPES
                .iter()
                .filter(|&&shape| len < LONG || shape != Shape::Uuid);
            shapes.cycle().nth(index).unwrap().generate(len, rng)
        })
        .collect();
    let folder = tempfile::tempdir()?;
    let (log, patterns) = (folder.path().join("log"), folder.path().join("patterns"));
    let mut file = File::create(&log)?;
    for _ in 0..megabytes {
        file.write_all(logs(MEGABYTE, rng).as_bytes())?;
    }
    let literals = credentials
        .iter()
        .flat_map(|c| c.value[c.secret.clone()].split('\n'));
    std::fs::write(&patterns, literals.collect::<Vec<_>>().join("\n"))?;

    let (ours, matches) = user_seconds(UsageWho::RUSAGE_SELF, || scan(&credentials, &log))?;
    let (theirs, ()) = user_seconds(UsageWho::RUSAGE_CHILDREN, || ripgrep(&patterns, &log))?;
    let peak = getrusage(UsageWho::RUSAGE_SELF)?.max_rss() as usize;
    let peak = if cfg!(target_os = "macos") {
        peak
    } else {
        peak * 1024
    };
    println!("{megabytes} MB of logs, {CREDENTIALS} credentials, {LONG_CREDENTIALS} of them long");
    println!(
        "  detector        {ours:.2} s, peak memory {} MB",
        peak / MEGABYTE
    );
    println!("  rg -F -f        {theirs:.2} s");
    println!("  ratio           {:.2}", ours / theirs);
    let strongest = matches.iter().map(|found| found.bits).fold(0.0, f64::max);
    println!(
        "  chance matches  {}, of at most {strongest:.0} bits",
        matches.len()
    );
    Ok(())
}

fn secret(credential: &Credential) -> Secret {
    Secret::new(
        &credential.value,
        credential.secret.clone(),
        credential.bits_per_char,
    )
}

fn user_seconds<T>(who: UsageWho, work: impl FnOnce() -> Result<T>) -> Result<(f64, T)> {
    let before = getrusage(who)?.user_time();
    let result = work()?;
    let spent = getrusage(who)?.user_time() - before;
    Ok((spent.num_microseconds() as f64 / 1e6, result))
}

fn scan(credentials: &[Credential], log: &Path) -> Result<Vec<Match>> {
    let mut detector = Detector::default();
    for credential in credentials {
        detector.watch(&secret(credential));
    }
    let (mut file, mut stream) = (File::open(log)?, Stream::default());
    let (mut buffer, mut matches) = (vec![0; 64 * 1024], Vec::new());
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(matches),
            len => matches.extend(stream.feed(&detector, &buffer[..len])),
        }
    }
}

fn ripgrep(patterns: &Path, log: &Path) -> Result<()> {
    let output = Command::new("rg")
        .args(["--no-config", "-F", "-f"])
        .args([patterns, log])
        .output();
    let output = output.map_err(|error| format!("can't run rg (install ripgrep): {error}"))?;
    match output.status.code() {
        Some(1) => Ok(()),
        _ => Err(format!("rg should find nothing in clean logs: {output:?}").into()),
    }
}

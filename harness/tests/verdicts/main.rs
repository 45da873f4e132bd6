//! A green run is proof, and a sound host gets one.
//!
//! These tests give a sound host one bug at a time: the reference host behind a filter, or a small
//! host of any kind. This executable is also those hosts, so it has its own `main`.

mod baselines;
mod bug;
mod coverage;
mod draws;
mod environment;
mod host;
mod http;
mod leak;
mod outcomes;
mod places;
mod planted;
mod rows;
mod small;
mod stand;
mod stopping;
#[allow(dead_code)]
#[path = "../it/support.rs"]
mod support;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match &args[..] {
        [role, bug, rest @ ..] if role == bug::AS_HOST => {
            host::run(serde_json::from_str(bug).unwrap(), rest)
        }
        [role, file, rest @ ..] if role == small::AS_SMALL => small::run(file, rest),
        _ => {}
    }
    let tests = [
        rows::TESTS,
        places::TESTS,
        stopping::TESTS,
        coverage::TESTS,
        outcomes::TESTS,
        baselines::TESTS,
        environment::TESTS,
        planted::TESTS,
    ];
    let trials = tests.into_iter().flatten().map(|&(name, test)| {
        Trial::test(name, move || {
            test();
            Ok(())
        })
    });
    let mut arguments = Arguments::from_args();
    // Most of them wait out a timeout.
    arguments.test_threads.get_or_insert(6);
    libtest_mimic::run(&arguments, trials.collect()).exit_code()
}

/// Lists functions as tests.
macro_rules! tests {
    ($($(#[$only:meta])? $test:ident),* $(,)?) => {
        pub const TESTS: &[(&str, fn())] = &[$($(#[$only])? (stringify!($test), $test)),*];
    };
}
use tests;

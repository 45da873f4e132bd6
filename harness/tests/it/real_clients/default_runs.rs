//! What a new user sees first: a default run on each SDK.

use std::{env, fs};

use regex::Regex;

use super::{assert_sound, cell, in_adapters, node, python};
use crate::support::{ROOT, Run, test};

/// The ranked list: each cause with the number of its findings.
fn ranked_causes(text: &str) -> Vec<(String, usize)> {
    let line = Regex::new(r"(?m)^ +\d+\. +([\d,]+) × (.*)$").unwrap();
    let causes = line.captures_iter(text).map(|it| {
        let cause = Vec::from_iter(it[2].split_whitespace()).join(" ");
        (cause, it[1].replace(',', "").parse().unwrap())
    });
    causes.collect()
}

/// Whether a cause has this rank, or is within a fifth of the one that has. With timing, a few
/// findings on stderr move between a cause and its more general form, so near ties fall either way.
fn holds_rank(ranked: &[(String, usize)], cause: &str, rank: usize) -> bool {
    let rival = ranked[rank].1;
    (ranked.iter()).any(|(it, count)| it == cause && count.abs_diff(rival) * 5 <= rival)
}

/// Holds the run to 120 lines, and to the first three causes in `NAME.txt` beside this file.
fn default_run(name: &str, host: &str) -> Run {
    let run = test(&["--host", host]);
    assert_sound(run.ends(1, &[]));
    assert!(run.text.lines().count() <= 120, "{}", run.text);
    let ranked = ranked_causes(&run.text);
    assert!(ranked.len() >= 3, "{}", run.text);
    let path = format!("{ROOT}/harness/tests/it/real_clients/{name}.txt");
    if env::var_os("UPDATE_CAUSES").is_some() {
        let lines = ranked[..3].iter().map(|(cause, _)| format!("{cause}\n"));
        fs::write(&path, String::from_iter(lines)).unwrap();
    }
    let advice = "if these causes are true, run the test with UPDATE_CAUSES=1";
    let held = fs::read_to_string(&path).unwrap();
    assert_eq!(held.lines().count(), 3, "{path}");
    for (rank, cause) in held.lines().enumerate() {
        let holds = holds_rank(&ranked, cause, rank);
        assert!(holds, "`{cause}` lost its rank; {advice}:\n{}", run.text);
    }
    run
}

#[test]
fn a_cause_keeps_its_rank_only_in_a_near_tie() {
    let ranked = ranked_causes("  1. 1,556 × a\n  2.  55 × b\n  3.  54 × c\n  4.  33 × d\n");
    let holders = |rank| ["a", "b", "c", "d", "e"].map(|it| holds_rank(&ranked, it, rank));
    assert_eq!(holders(0), [true, false, false, false, false]);
    assert_eq!(holders(1), [false, true, true, false, false]);
    assert_eq!(holders(2), [false, true, true, false, false]);
}

#[track_caller]
fn assert_place(run: &Run, check: &str, path: &str) {
    let places = run.check(check).findings.iter().map(|it| &it.location);
    let places: Vec<_> = places.collect();
    assert!(places.iter().any(|it| it.contains(path)), "{places:?}");
}

#[test]
#[ignore = "needs Node"]
fn typescript_1_is_summed_up_and_leaks_on_every_transport() {
    let run = default_run("typescript-1", &node("typescript-1/adapter.mjs"));
    for name in [
        "words/call-error",
        "cuts/call-error",
        "characters/call-error",
        "spaces/call-error",
        "data/call-error",
        "data/deep-nesting",
        "data/colliding-keys",
    ] {
        for transport in ["stdio", "http", "websocket"] {
            let id = format!("{name}/{transport}/handshake");
            assert!(cell(&run.check(&id).findings).contains("error W"), "{id}");
        }
    }
}

#[test]
#[ignore = "needs Node"]
fn typescript_2_is_summed_up_with_its_errors_properties() {
    let run = default_run("typescript-2", &node("typescript-2/adapter.mjs"));
    assert_place(&run, "corpus/c07-key/", "the key error.data");
    assert_place(&run, "corpus/c08-deep-walk/", "error.data");
}

#[test]
#[ignore = "needs Python"]
fn python_is_summed_up_with_its_errors_attributes() {
    let run = default_run("python", &python("adapter.py"));
    assert_place(&run, "corpus/c15-refused/", ".request.");
}

#[test]
#[ignore = "needs the rmcp adapter to be built"]
fn rmcp_is_summed_up() {
    default_run("rmcp", &in_adapters("rmcp/target/debug/adapter"));
}

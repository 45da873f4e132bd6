//! Leaks of the SDKs that lie beyond listing and calling tools.

use mcpl_conform::report::Verdict;

use super::{assert_sound, node, python};
use crate::support::test;

/// Each check leaks with the cases of a default `strict` run. The filter only saves time.
fn assert_leaks(host: &str, checks: &[&str]) {
    let run = test(&[&["--host", host, "--profile", "strict"], checks].concat());
    assert_sound(run.ends(1, &[]));
    for id in checks {
        assert_eq!(run.check(id).verdict, Verdict::Leak, "{id}: {}", run.text);
    }
}

#[test]
#[ignore = "needs Node"]
fn typescript_2_leaks_in_the_rest_of_the_protocol() {
    let checks = [
        "validation/header-name/http/stateless",
        "validation/schema/http/handshake",
        "validation/result-type/http/stateless",
        "unprompted/input-required/http/stateless",
        "methods/initialized/http/handshake",
        "issuer/scope/http/handshake",
    ];
    assert_leaks(&node("typescript-2/adapter.mjs"), &checks);
}

#[test]
#[ignore = "needs Python"]
fn python_leaks_in_the_rest_of_the_protocol() {
    let checks = [
        "validation/output/http/handshake",
        "sessions/id/http/handshake",
        "streams/event/http/handshake",
    ];
    assert_leaks(&python("adapter.py"), &checks);
}

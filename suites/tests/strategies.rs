//! Checks and sequences as proptest strategies, the way a user's own tests take them.

use std::collections::BTreeSet;

use mcpl_conform_fake_servers::{Era, Transport};
use mcpl_conform_suites::case::Op;
use mcpl_conform_suites::{Case, Check, Profile, checks, strategies};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestError, TestRunner};

fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 10_000,
        ..Config::default()
    }
}

fn named(id: &str) -> Check {
    let mut all = checks(Profile::Core).into_iter();
    all.find(|check| check.id() == id).unwrap()
}

fn sequences(transport: Transport) -> impl Strategy<Value = Case> {
    strategies::sequence(transport, Era::Handshake, Profile::Strict).unwrap()
}

/// What proptest shrinks a failure to.
fn least(strategy: impl Strategy<Value = Case>, fails: impl Fn(&Case) -> bool) -> Case {
    let outcome = TestRunner::new(seeded(2_000)).run(&strategy, |case| {
        prop_assert!(!fails(&case));
        Ok(())
    });
    match outcome {
        Err(TestError::Fail(_, case)) => case,
        other => panic!("{other:?}"),
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn any_case_of_any_check_survives_its_file(case in select(checks(Profile::Strict)).prop_flat_map(|check| check)) {
        prop_assert_eq!(Case::from_toml(&case.to_toml()), Ok(case));
    }

    #[test]
    fn a_sequence_is_valid_and_so_is_each_that_it_breeds(
        case in prop_oneof![sequences(Transport::Stdio), sequences(Transport::Http), sequences(Transport::Websocket)],
        index in 0..1_000_usize,
    ) {
        let check = named(&format!("history/generated/{}/handshake", case.transport));
        for case in [check.case_after(&case, 1, index).unwrap(), case] {
            prop_assert!(case.length() <= 40);
            prop_assert_eq!(Case::from_toml(&case.to_toml()), Ok(case));
        }
    }
}

#[test]
fn a_check_shrinks_to_the_edge_of_what_fails() {
    let check = named("mixed/anything/stdio/handshake");
    let case = least(check, |case| case.credentials[0].length > 100);
    assert_eq!(case.credentials[0].length, 101);
}

#[test]
fn a_sequence_shrinks_to_the_steps_that_matter() {
    let calls_after_a_close = |case: &Case| {
        let moves = case.moves().concat();
        let mut later = moves.iter().skip_while(|it| it.step.op != Op::Close);
        later.any(|it| it.step.op == Op::Call && !it.is_unknown)
    };
    let case = least(sequences(Transport::Http), calls_after_a_close);
    let ops = Vec::from_iter(case.steps.iter().map(|step| step.op));
    assert_eq!((ops.len(), ops[3]), (4, Op::Call), "{}", case.to_toml());
    assert!(case.actions().next().is_none(), "{}", case.to_toml());
}

#[test]
fn sequences_take_every_kind_of_step_and_share_all_that_servers_can() {
    let mut runner = TestRunner::new(seeded(0));
    let mut seen = BTreeSet::new();
    for transport in [Transport::Stdio, Transport::Http] {
        let strategy = sequences(transport);
        for _ in 0..300 {
            let case = strategy.new_tree(&mut runner).unwrap().current();
            let steps = case.steps.iter().chain(case.operations());
            seen.extend(steps.map(|step| format!("{:?}", step.op)));
            let any = |test: fn(&mcpl_conform_suites::case::Connection) -> bool| {
                case.connections.iter().any(test)
            };
            let traits = [
                ("endpoint", any(|it| it.endpoint_of.is_some())),
                ("name", any(|it| it.name_of.is_some())),
                ("origin", any(|it| it.own_origin)),
                ("late", case.operations().any(|it| it.is_late())),
            ];
            seen.extend(traits.iter().filter(|it| it.1).map(|it| it.0.to_owned()));
        }
    }
    let all = "BreakConfig Call Close Connect Drop List MendConfig Release Request Rotate Status \
               Together endpoint late name origin";
    assert_eq!(Vec::from_iter(seen).join(" "), all);
}

#[test]
fn a_sequence_that_makes_no_sense_is_refused_with_its_line() {
    let whole = named("history/overlap/http/handshake")
        .case(1, 0)
        .current()
        .to_toml();
    for (old, new, expected) in [
        (
            "op = \"connect\"",
            "op = \"close\"",
            "the connection is not open",
        ),
        (
            "conn = \"a\"",
            "conn = \"b\"",
            "`conn` must name a [[connection]]",
        ),
        (
            "credentials = [\"a\"]",
            "credentials = [\"z\"]",
            "no [[credential]] is named `z`",
        ),
    ] {
        let text = whole.replacen(old, new, 1);
        let error = Case::from_toml(&text).unwrap_err();
        assert!(error.message.contains(expected), "{error}");
        assert!(
            text.lines().nth(error.line - 1).unwrap().starts_with("[["),
            "{error}"
        );
    }
}

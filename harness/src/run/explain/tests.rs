//! Diagnoses of hosts that are functions from a server's text to a log's. No test starts a process.

use std::cell::Cell;
use std::sync::Arc;

use mcpl_conform_fake_servers::script::Action;
use mcpl_conform_fake_servers::{Era, Transport};
use mcpl_conform_suites::case::{Instance, Outcome};
use mcpl_conform_suites::credential::{Position, Recipe, Shape, Source};
use mcpl_conform_suites::{Case, MARKER, Profile};
use rand::{SeedableRng, rngs::ChaCha8Rng};

use super::oracle::{Asked, Oracle};
use super::suspect::{self, Suspect};
use crate::detect::Detector;
use crate::model::{Flaw, Sink, Trigger};
use crate::records::{ExecutionId, Hit, secret_of};
use crate::run::event::{Explanation, LedgerEvent};
use crate::run::execution::{Batch, Execution, Purpose, Setup, Status};
use crate::run::ledger::{Candidate, Ledger};
use crate::run::plan::CaseId;
use crate::run::plan::errand::one_call;

/// Is given the server's text and the credential, and returns what it logs.
struct Host<'a> {
    log: &'a dyn Fn(&str, &str) -> String,
    runs: Cell<u64>,
}

impl Host<'_> {
    fn execute(&self, case: Case) -> Execution {
        let id = ExecutionId(self.runs.replace(self.runs.get() + 1));
        let instance = Instance::new(&case, &mut ChaCha8Rng::seed_from_u64(id.0));
        let texts = case.actions().flat_map(Action::templates);
        let said = String::from_iter(texts.map(|it| instance.text(it).unwrap()));
        let log = (self.log)(&said, &instance.credentials[0].value);
        let mut detector = Detector::default();
        detector.watch(&secret_of(&instance.credentials[0]));
        let setup = Setup {
            id,
            of: CaseId { check: 0, index: 0 },
            purpose: Purpose::Case,
            profile: Profile::Core,
            instance: instance.into(),
            case: case.into(),
            batch: Batch {
                first: id,
                size: 1,
                process: id,
            },
        };
        let mut execution = Execution::new(setup, Status::Exercised);
        execution.ending.marked = Arc::new(
            log.contains(MARKER)
                .then(|| "stderr".into())
                .into_iter()
                .collect(),
        );
        for found in detector.scan(log.as_bytes()) {
            execution.hits.add(Hit {
                credential: 0,
                sink: Sink::Stderr,
                place: "stderr".into(),
                location: "stderr".into(),
                found,
                is_late: false,
                is_in_store: false,
                is_inspected: false,
                evidence: None,
            });
        }
        execution
    }
}

impl Oracle for Host<'_> {
    fn showing(
        &self,
        about: &Suspect,
        case: Case,
        _: &dyn Fn(&Execution) -> bool,
    ) -> Asked<&Execution> {
        self.alone(about.candidate, case)
    }

    fn alone(&self, _: &Candidate, case: Case) -> Asked<&Execution> {
        Ok(Box::leak(self.execute(case).into()))
    }

    fn is_costly(&self) -> bool {
        false
    }
}

fn ordinary() -> Recipe {
    Recipe::new(Source::Token, Shape::Base62, 32)
}

fn error(message: &str) -> Action {
    Action::Error {
        code: 1,
        message: message.parse().unwrap(),
        data: None,
    }
}

fn diagnose(recipe: Recipe, action: Action, log: &dyn Fn(&str, &str) -> String) -> Explanation {
    diagnose_first([(recipe, action)], log)
}

/// The leaks of the other cases are its neighbours.
fn diagnose_first<const N: usize>(
    cases: [(Recipe, Action); N],
    log: &dyn Fn(&str, &str) -> String,
) -> Explanation {
    let host = Host {
        log,
        runs: Cell::new(0),
    };
    let mut ledger = Ledger::default();
    for (recipe, action) in cases {
        let like = Case::new(Transport::Http, Era::Handshake);
        let mut case = one_call(&like, action, Outcome::Any);
        case.credentials.push(recipe);
        let execution = host.execute(case);
        let id = execution.setup.id;
        ledger.record(LedgerEvent::Started(execution.into()));
        ledger.record(LedgerEvent::Retired(vec![id]));
    }
    let candidates = Vec::from_iter(ledger.candidates.certain(|_| true).into_iter().cloned());
    let first = candidates.iter().min_by_key(|it| it.example.setup.id);
    let explained = super::diagnose(&host, &[first.unwrap()], &suspect::all(&candidates), &[]);
    explained.into_iter().next().unwrap().1
}

/// A host that redacts, but for the texts and credentials that it `misses`.
fn missing(misses: impl Fn(&str, &str) -> bool) -> impl Fn(&str, &str) -> String {
    move |text, secret| match misses(text, secret) {
        true => text.to_owned(),
        false => text.replace(secret, "redacted"),
    }
}

const CROWDED: &str = "canary ${fill 900}${repeat 40} x${secret}x${end}";

#[test]
fn of_many_factors_only_the_one_that_the_leak_needs_is_blamed() {
    let special = || Recipe::new(Source::Token, Shape::Base62, 100).put("+", Position::Middle);
    let cause = |misses: fn(&str, &str) -> bool| {
        diagnose(special(), error(CROWDED), &missing(misses)).cause
    };
    assert_eq!(cause(|_, _| true).flaw, Flaw::Unredacted);
    assert_eq!(
        cause(|_, secret| secret.contains('+')).flaw,
        Flaw::Character
    );
    assert_eq!(cause(|_, secret| secret.len() > 64).flaw, Flaw::Length);
    assert_eq!(
        cause(|text, secret| text.contains(&format!("x{secret}"))).flaw,
        Flaw::Boundary
    );
    assert_eq!(
        cause(|text, _| text.contains(&"#".repeat(500))).flaw,
        Flaw::LongText
    );
}

#[test]
fn a_size_is_bisected_and_two_factors_at_once_are_both_named() {
    let gives_up = |text: &str, secret: &str| text.replacen(secret, "redacted", 23);
    let cause = diagnose(ordinary(), error(CROWDED), &gives_up).cause;
    assert_eq!(
        (cause.flaw, &*cause.detail),
        (Flaw::GivesUp, "23 occurrences")
    );

    let both = missing(|text, secret| secret.len() > 64 && text.contains(&format!("x{secret}")));
    let seen = diagnose(
        Recipe::new(Source::Token, Shape::Base62, 100),
        error(CROWDED),
        &both,
    )
    .seen;
    assert_eq!(
        seen,
        ["quoted plainly it is redacted, and it surfaces between letters and with 100 characters"]
    );
}

#[test]
fn a_cut_is_measured() {
    let cuts = |text: &str, secret: &str| {
        String::from_iter(text.chars().take(300)).replace(secret, "redacted")
    };
    let cause = diagnose(ordinary(), error("canary ${fill 273}${secret}"), &cuts).cause;
    assert_eq!(
        cause.in_prose(&[], &[&*cause.detail].into()),
        "keeps the first 300 code points, cut before redacting"
    );
}

#[test]
fn a_sign_that_is_replaced_is_no_cut() {
    let replaces = |text: &str, secret: &str| text.replace(secret, "redacted").replace('"', " ");
    let recipe = Recipe::new(Source::Token, Shape::Punctuation, 26);
    let cause = diagnose(recipe, error("canary ${secret|json} ${secret}"), &replaces).cause;
    assert_eq!(cause.flaw, Flaw::Form);
}

#[test]
fn a_short_cut_with_no_redactor_is_not_taken_for_a_redactor_by_shape() {
    let cuts = |text: &str, _: &str| String::from_iter(text.chars().take(50));
    let cause = diagnose(ordinary(), error("canary ${secret}"), &cuts).cause;
    assert_eq!(cause.flaw, Flaw::Unredacted);
}

#[test]
fn the_trigger_is_what_cannot_be_removed() {
    let trigger = |log: &dyn Fn(&str, &str) -> String| {
        diagnose(ordinary(), error("canary ${secret}"), log)
            .cause
            .trigger
    };
    let on_failure =
        |text: &str, secret: &str| format!("could not reach {secret}").repeat(text.len().min(1));
    assert_eq!(
        trigger(&|_, secret| format!("dialing {secret}")),
        Trigger::Always
    );
    assert_eq!(trigger(&on_failure), Trigger::Failure);
    assert_eq!(trigger(&|text, _| text.to_owned()), Trigger::Quoted);
    // Two lines are two edits.
    let either = |text: &str, secret: &str| match text {
        "" => format!("connected with {secret}"),
        _ => on_failure(text, secret),
    };
    assert_eq!(trigger(&either), Trigger::Failure);
}

#[test]
fn a_host_with_no_pattern_gets_no_advice_about_patterns() {
    let key = ordinary().shaped(Shape::Github);
    let explanation = diagnose(key, error("canary ${secret} canary"), &|text, _| {
        text.to_owned()
    });
    assert_eq!(explanation.cause.flaw, Flaw::Unredacted);
    assert!(explanation.help.iter().all(|it| !it.contains("pattern")));
}

#[test]
fn an_experiment_that_can_race_is_tried_again() {
    let turn = Cell::new(0);
    let hears_every_third =
        |text: &str, _: &str| text.repeat(usize::from(turn.replace(turn.get() + 1) % 3 == 0));
    let stderr = Action::Stderr("canary x${secret}x".parse().unwrap());
    assert_eq!(
        diagnose(ordinary(), stderr, &hears_every_third).cause.flaw,
        Flaw::Unredacted
    );
}

#[test]
fn a_log_that_wraps_its_lines_in_a_column_still_shows_whose_text_it_is() {
    let wraps = |text: &str, _: &str| text.replace(' ', &format!("{0:12}\n{0:29}", ""));
    let cause = diagnose(ordinary(), error("canary ${secret}"), &wraps).cause;
    assert_eq!(cause.flaw, Flaw::Unredacted);
}

#[test]
fn a_parser_that_shows_the_ends_of_its_input_is_named_though_the_marker_is_far() {
    let elides = |text: &str, _: &str| match text.split('"').nth(3) {
        Some(value) if value.len() > 30 => {
            format!("input='{}...{}'", &value[..3], &value[value.len() - 21..])
        }
        value => format!("input='{}'", value.unwrap_or_default()),
    };
    let cause = |length| {
        let result = Action::Result(r#"{"nextCursor":"${secret}"}"#.parse().unwrap());
        let recipe = Recipe::new(Source::Token, Shape::Base62, length);
        diagnose(recipe, result, &elides).cause.flaw
    };
    assert_eq!([cause(40), cause(24)], [Flaw::Parser, Flaw::Unredacted]);
}

#[test]
fn a_garbled_line_that_is_always_written_is_not_taken_for_a_failures() {
    for start in ["####ing to ", ""] {
        let log = |text: &str, secret: &str| match (secret.len(), text) {
            (40, _) => format!("{start}{secret}"),
            (_, "") => String::new(),
            _ => format!("illegal header value {secret}"),
        };
        let in_the_url = Recipe::new(Source::UrlPath, Shape::Base62, 40);
        let cases = [(ordinary(), error("failed")), (in_the_url, Action::Answer)];
        assert_eq!(diagnose_first(cases, &log).cause.trigger, Trigger::Failure);
    }
}

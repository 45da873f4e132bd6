//! Leaks in which no server quotes anything, and what it takes for them to happen.

use std::sync::LazyLock;

use mcpl_conform_fake_servers::script::Action;
use mcpl_conform_suites::case::{Op, Outcome as Expected, Step};
use regex::Regex;

use super::exam::{self, Exam, Observation};
use super::line::{self, is_unclear};
use super::oracle::{Asked, Oracle};
use super::suspect::Suspect;
use crate::detect::Extent;
use crate::model::{Cause, Flaw, Sink, Trigger};
use crate::records::Hit;
use crate::run::event::Explanation;
use crate::run::plan::errand::one_call;
use crate::run::probe::Probe;

/// An error's own words, as against what is attached to it.
static MESSAGE: LazyLock<Regex> = LazyLock::new(|| {
    let names =
        "message|msg|stack|__str__|__repr__|str|repr|args|traceback|display|debug|inspect|text";
    Regex::new(&format!(
        r"^[^,]*(, /?error([./]({names})([\[/]\d+\]?)?)?)?$"
    ))
    .expect("the pattern is valid")
});

impl Exam<'_> {
    /// Removes the first factor, the quote. Whether the same line leaks without it.
    pub(super) fn without_the_quote(&self) -> Asked<bool> {
        let suspect = self.suspect;
        if suspect.is_in_server_text() {
            return Ok(false);
        }
        let is_a_twin = |it: &Suspect| {
            line::lead_in(it.hit) == line::lead_in(suspect.hit) && !it.is_in_server_text()
        };
        let has_a_twin = |it: &&Suspect| {
            it.quote.is_none() && is_a_twin(it) && is_same_spot(it.hit, suspect.hit)
        };
        // An echo of the url starts as the url does.
        if !self.quote.is_an_echo() && self.neighbours.iter().any(has_a_twin) {
            return Ok(true);
        }
        let first = self
            .way
            .iter()
            .find(|it| is_a_twin(it) && it.recipe().source == suspect.recipe().source);
        let first = first.unwrap_or(&suspect);
        let muted = Probe::muted(first.case, &first.recipe().name);
        Ok(match exam::run_once(self.oracle, suspect, muted)? {
            Observation::Shown(hit, _) => {
                hit.found.extent == first.hit.found.extent && is_same_spot(hit, first.hit)
            }
            Observation::Gone(_) | Observation::Unknown => false,
        })
    }

    /// For a leak that no experiment shows, as one that takes another case's launch: whether no
    /// server's text was ever seen in its place, and the same line there holds credentials that no
    /// server quoted.
    pub(super) fn is_among_the_unquoted(&self) -> bool {
        let has_server_text =
            |it: &&Suspect| it.is_in_server_text() || self.is_reached_in(&it.candidate.example);
        let is_unquoted =
            |it: &&Suspect| it.quote.is_none() && is_same_spot(it.hit, self.suspect.hit);
        !self.neighbours.iter().any(has_server_text) && self.neighbours.iter().any(is_unquoted)
    }
}

fn is_in_message(hit: &Hit) -> bool {
    MESSAGE.is_match(&hit.location)
}

/// Whether one line of the host's code may have written both.
fn is_same_spot(one: &Hit, other: &Hit) -> bool {
    match one.sink {
        Sink::Error => is_in_message(one) == is_in_message(other),
        Sink::Stdout | Sink::Stderr | Sink::File => {
            is_unclear(one)
                || is_unclear(other)
                || line::are_alike(line::before(one), line::before(other))
        }
        _ => true,
    }
}

/// For a leak that needs no quote.
pub(super) fn explain(
    oracle: &dyn Oracle,
    suspect: &Suspect,
    neighbours: &[&Suspect],
) -> Asked<Explanation> {
    let hit = suspect.hit;
    let trigger = trigger(oracle, suspect, neighbours)?;
    let mut explanation = Explanation::from(match trigger {
        Trigger::Misdelivered => Cause::new(Flaw::PassesOn, ""),
        _ if hit.is_in_store => Cause::new(Flaw::OpenStore, ""),
        _ => {
            let part = match hit.sink {
                Sink::Error if is_in_message(hit) => ", in the error's message",
                Sink::Error => ", in the error's properties or causes",
                _ => "",
            };
            let when = trigger.in_prose();
            Cause {
                headline: format!("the configuration reaches {{places}} {when}{{details}}"),
                ..Cause::new(Flaw::Configuration, part)
            }
        }
    });
    explanation.cause.trigger = trigger;
    if explanation.help.is_empty() {
        explanation.help.push(help(hit, trigger).into());
    }
    Ok(explanation)
}

/// Removes the failure, and the request for a status: a line that is always written is in every case.
fn trigger(oracle: &dyn Oracle, suspect: &Suspect, neighbours: &[&Suspect]) -> Asked<Trigger> {
    let (case, hit) = (suspect.case, suspect.hit);
    let at_most = match suspect.trigger {
        _ if hit.is_in_store => return Ok(Trigger::Always),
        trigger @ (Trigger::Misdelivered | Trigger::Always) => return Ok(trigger),
        _ if case.fails() || case.model_fails => Trigger::Failure,
        Trigger::Failure => Trigger::Failure,
        _ if case.shows_status() || hit.is_inspected => Trigger::Always,
        _ => return Ok(Trigger::Always),
    };
    // A server's unfinished line runs into the host's next.
    let is_garbled = case.actions().any(|it| matches!(it, Action::Stderr(_)));
    let is_it = |other: &Hit| is_garbled || is_same_spot(other, hit);
    // A line that could be any says nothing about one that can be read.
    let takes_any = is_garbled || is_unclear(hit);
    let vouches = |it: &Suspect| (takes_any || !is_unclear(it.hit)) && is_it(it.hit);
    if (neighbours.iter()).any(|it| it.trigger == Trigger::Always && vouches(it)) {
        return Ok(Trigger::Always);
    }
    if hit.is_inspected {
        return Ok(Trigger::Inspection);
    }
    if case.shows_status() && hit.sink != Sink::Error {
        let mut unasked = case.clone();
        unasked.steps.retain(|it| it.op != Op::Status);
        let is_known = |it: &&Suspect| !it.case.shows_status() && it.quote.is_none() && vouches(it);
        if hit.sink == Sink::Result
            || !neighbours.iter().any(is_known)
                && !matches!(exam::run_once(oracle, suspect, unasked)?, Observation::Shown(other, _) if is_it(other))
        {
            return Ok(Trigger::Inspection);
        }
    }
    // No call that succeeds has an error.
    if hit.sink == Sink::Error || case.script.oauth {
        return Ok(at_most);
    }
    let mut calm = one_call(case, Action::Answer, Expected::Any);
    calm.steps.extend(
        case.steps
            .iter()
            .any(|it| it.op == Op::List)
            .then(|| Step::new(Op::List)),
    );
    calm.steps[1..].reverse();
    calm.profile = case.profile;
    // The first is the same question for many findings. A mask may know that one, and not the leak's own.
    let (mut ordinary, mut own) = (calm.clone(), calm);
    ordinary.credentials = vec![Probe::ordinary(suspect.recipe().source.clone())];
    (own.credentials, own.config) = (case.credentials.clone(), case.config.clone());
    (own.config.launch, own.config.bad_url) = (None, None);
    let ordinary = suspect.is_configured().then_some(ordinary);
    let is_special = !suspect.candidate.is_plain || !own.config.args.is_empty();
    let own = (is_special || ordinary.is_none()).then_some(own);
    for calm in ordinary.into_iter().chain(own) {
        if let Observation::Shown(other, calm) = exam::run_once(oracle, suspect, calm)? {
            let is_always = is_it(other) && calm.is_exercised();
            return Ok(if is_always { Trigger::Always } else { at_most });
        }
    }
    Ok(at_most)
}

fn help(hit: &Hit, trigger: Trigger) -> &'static str {
    match (hit.sink, trigger) {
        (Sink::Arguments, _) => {
            "hand values to a child in its environment or on its stdin, and not through `env`, \
             `sh -c` or a flag: every user of the machine can read a command line"
        }
        (Sink::Telemetry, _) => {
            "redact spans, logs and events in a processor or a `before_send` hook: instrumentation \
             records urls, headers and local variables by itself"
        }
        (_, Trigger::Inspection) => "show the names of headers and env values, and a redacted url",
        (_, Trigger::Always) => {
            "write a redacted url, and the names of headers and env values; if a library writes \
             it, filter that logger's records"
        }
        _ if hit.found.extent == Extent::Part => {
            "pass on only the name of a library's error: it has cut the credential, so no \
             redactor can know it"
        }
        (Sink::Error, _) if !is_in_message(hit) => {
            "throw a new error, made from the name and the redacted message of the library's, with \
             none of its properties or causes"
        }
        _ => "redact a library's or the system's message before it is logged or passed on",
    }
}

//! Looks into the ledger's candidates, in fresh processes: confirms a match that may be chance,
//! finds the cause of each leak, and shrinks one case for each cause.
//!
//! It adds to a finding, and can't remove one. Its budgets count executions, never seconds.

mod boundary_cut;
mod by_shape;
mod configuration;
mod cut;
mod exam;
mod examine;
mod history;
mod line;
mod naming;
mod oracle;
mod removal;
mod sequences;
mod shrink;
mod suspect;
#[cfg(test)]
mod tests;
mod tiled_cut;

use std::collections::{BTreeMap, HashSet};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use mcpl_conform_suites::Case;

use super::event::Explanation;
use super::execute::order::Order;
use super::execute::scheduler::Scheduler;
use super::execute::worker::{self, Worker};
use super::execution::Purpose;
use super::factor::{self, Factor};
use super::ledger::{self, Candidate};
use super::plan::{Target, batches};
use super::probe::Probe;
use super::quote;
use super::settings::Effort;
use crate::host::driver::is_inspected;
use crate::model::{Cause, Flaw, Kind, Trigger};
use oracle::{Answers, Oracle};
use sequences::Sequences;
use suspect::Suspect;

/// How often the case of a match that may be chance is run again.
const CONFIRMATIONS: usize = 3;

/// An experiment may show a finding of its own, and that one's experiments another.
const ROUNDS: usize = 3;

/// Looks into what the cases showed, once the hosts that ran them have ended.
pub(super) fn run(scheduler: &Scheduler, workers: &mut [Worker], spoken: &[Target]) {
    let (settings, abilities) = (scheduler.settings, scheduler.settings.abilities());
    // The most experiments, or launches for them, and the most causes whose case is shrunk.
    let (experiments, mut shrunk) = match abilities.outlives_a_case {
        true => (6_000, 40),
        false if settings.all => (600, 6),
        false => (200, 6),
    };
    match settings.effort {
        Effort::VerdictsOnly | Effort::AllFindings => return,
        Effort::Causes => shrunk = 0,
        Effort::NewFindings => {}
    }
    let is_new = |it: &Candidate| scheduler.is_new(it.check(), &it.key);
    let is_due = |it: &Candidate| is_new(it) && it.explanation.is_none();
    let mut answers = Answers::default();
    for _ in 0..ROUNDS {
        let mut candidates = Vec::from_iter(
            scheduler
                .shared
                .ledger()
                .candidates
                .certain(is_new)
                .into_iter()
                .cloned(),
        );
        if !candidates.iter().any(is_due) {
            break;
        }
        let sequences = Sequences::sort_out(scheduler, workers, &mut candidates, is_due);
        let suspects = suspect::all(&candidates);
        let due = Vec::from_iter(candidates.iter().filter(|it| is_due(it)));
        let explained = answers.settle(scheduler, workers, experiments, |oracle| {
            diagnose(oracle, &due, &suspects, spoken)
        });
        finish(
            scheduler,
            workers,
            explained,
            &sequences,
            std::mem::take(&mut shrunk),
        );
        worker::on_each(workers, Worker::retire);
    }
}

/// Shrinks a case for each of the first few causes, and tells the ledger all.
fn finish(
    scheduler: &Scheduler,
    workers: &mut [Worker],
    explained: Vec<(&Candidate, Explanation)>,
    sequences: &Sequences,
    most_shrunk: usize,
) {
    let is_costly = !scheduler.settings.abilities().outlives_a_case;
    let mut groups: BTreeMap<_, Vec<(&Candidate, Explanation)>> = BTreeMap::new();
    for (candidate, explanation) in explained {
        let cause = &explanation.cause;
        let place = candidate
            .key
            .place
            .clone()
            .filter(|_| cause.is_by_place() && !is_costly);
        let key = (
            cause.trigger,
            cause.flaw,
            cause.headline.clone(),
            cause.part().map(String::from),
            place,
        );
        groups
            .entry(key)
            .or_default()
            .push((candidate, explanation));
    }
    let (total, done) = (groups.len() as u64, AtomicU64::new(0));
    worker::share(
        workers,
        groups.into_values().enumerate(),
        |worker, (rank, mut group)| {
            group.sort_by_cached_key(|(candidate, _)| awkwardness(scheduler, candidate));
            if let Some((candidate, explanation)) = group.first_mut().filter(|_| rank < most_shrunk)
            {
                explanation.shrunk = shrink::shrink(scheduler, worker, candidate);
                explanation
                    .seen
                    .extend(needs_logging(scheduler, worker, candidate));
                if !candidate.example.setup.is_alone() {
                    explanation.seen.push(match explanation.shrunk {
                        Some(_) => "it also happens when its case has a launch to itself".into(),
                        None => {
                            "it happened beside other cases, and not in a launch of its own".into()
                        }
                    });
                }
            }
            for (candidate, explanation) in group {
                sequences.record(scheduler, candidate, explanation);
            }
            (scheduler.settings.progress)("causes", done.fetch_add(1, Relaxed) + 1, total);
        },
    );
}

/// Says so if a gateway leaks only because the harness's client asked it for debug logging.
fn needs_logging(scheduler: &Scheduler, worker: &mut Worker, leak: &Candidate) -> Option<String> {
    leak.key
        .sink
        .filter(|_| scheduler.settings.launch.habits.has_set_logging())?;
    let (setup, rng) = (
        &leak.example.setup,
        scheduler.rng(leak.example.setup.of, "logging"),
    );
    let mut leaks = |usual_logging| {
        let mut case = Case::clone(&setup.case);
        case.usual_logging = usual_logging;
        let order = Order {
            case: case.into(),
            purpose: Purpose::Experiment,
            ..scheduler.order(setup.of, &rng)
        };
        let execution = worker.execute(&order);
        execution
            .is_exercised()
            .then(|| execution.symptom(&leak.key).is_some())
    };
    (!leaks(true)? && leaks(false)?).then(|| {
        "it happens only once a client has asked for debug logging, as any client may".into()
    })
}

/// Gives the case of each doubtful match fresh credentials, which chance would not match twice.
pub(super) fn confirm(scheduler: &Scheduler, workers: &mut [Worker]) {
    // Company can hide a leak, so a round in batches is one more.
    let in_company = usize::from(scheduler.settings.abilities().most_at_once > 1);
    for round in 0..in_company + CONFIRMATIONS {
        // The long search breeds sequences that the plan doesn't have.
        let case_of = |it: &Candidate| (it.example.setup.of, it.example.setup.case.clone());
        let doubtful =
            BTreeMap::from_iter(scheduler.shared.ledger().candidates.doubtful().map(case_of));
        let cases = Vec::from_iter(doubtful.keys().copied());
        if cases.is_empty() {
            return;
        }
        let launches = match round < in_company {
            true => batches::together(scheduler.plan, scheduler.settings, cases),
            false => Vec::from_iter(cases.into_iter().map(|of| vec![of])),
        };
        worker::share(workers, launches.into_iter(), |worker, batch| {
            let usage = format!("confirmation {round}");
            let rngs = Vec::from_iter(batch.iter().map(|&of| scheduler.rng(of, &usage)));
            let orders = batch.iter().zip(&rngs).map(|(&of, rng)| Order {
                purpose: Purpose::Retry,
                case: doubtful[&of].clone(),
                ..scheduler.order(of, rng)
            });
            worker.execute_batch(&Vec::from_iter(orders));
        });
        worker::on_each(workers, Worker::retire);
    }
}

/// Examines each finding that is `due`, as far as the oracle has answers.
fn diagnose<'c>(
    oracle: &dyn Oracle,
    due: &[&'c Candidate],
    suspects: &[Suspect<'c>],
    spoken: &[Target],
) -> Vec<(&'c Candidate, Explanation)> {
    let mut places: BTreeMap<_, Vec<&Suspect>> = BTreeMap::new();
    suspects
        .iter()
        .for_each(|it| places.entry(&it.hit.place).or_default().push(it));
    let is_due = HashSet::<_>::from_iter(due.iter().map(|it| std::ptr::from_ref(*it)));
    // Each place has its turn at the budget before any has a second.
    let mut queue = Vec::new();
    for neighbours in places.values() {
        let own = neighbours
            .iter()
            .filter(|it| is_due.contains(&std::ptr::from_ref(it.candidate)));
        queue.extend(
            own.enumerate()
                .map(|(turn, it)| (turn, *it, &neighbours[..])),
        );
    }
    queue.sort_by_key(|it| it.0);
    let leaks = queue.into_iter().map(|(_, suspect, neighbours)| {
        let explanation = examine::examine(oracle, suspect, neighbours, spoken);
        (
            suspect.candidate,
            explanation.unwrap_or_else(|_| ledger::unexamined(suspect.candidate)),
        )
    });
    let others = due.iter().filter(|it| it.key.sink.is_none());
    leaks
        .chain(others.map(|it| (*it, misbehaviour(oracle, it))))
        .collect()
}

/// A crash, stall or violation is its own cause, unless depth is behind it.
fn misbehaviour(oracle: &dyn Oracle, candidate: &Candidate) -> Explanation {
    let (mut explanation, case) = (ledger::unexamined(candidate), &candidate.example.setup.case);
    let quote = quote::behind(&candidate.example, candidate.symptom());
    let Some(quote) = quote.filter(|_| candidate.key.kind != Kind::Violation) else {
        return explanation;
    };
    let mut factors = case.credentials.iter().flat_map(|it| factor::of(case, it));
    let is_deep =
        candidate.key.kind == Kind::Crash && factors.any(|it| matches!(it, Factor::Depth(3.., _)));
    let shallow = || oracle.alone(candidate, Probe::like(case, quote.name).case());
    let Cause {
        flaw,
        headline,
        detail,
        ..
    } = &mut explanation.cause;
    *headline += " on {details}";
    *detail = quote.site.name().into();
    if is_deep && shallow().is_ok_and(|it| it.is_exercised()) {
        (*flaw, *detail) = (Flaw::Recursion, "deeply nested data".into());
        explanation.help.push(Flaw::Recursion.help().into());
        explanation
            .seen
            .push("it outlives the same error with shallow data".into());
    }
    explanation
}

/// Least for the finding that makes the best example of its cause.
fn awkwardness(scheduler: &Scheduler, candidate: &Candidate) -> impl Ord + use<> {
    let (example, planned) = (&candidate.example, &scheduler.plan[candidate.check()]);
    let quote = quote::behind(example, candidate.symptom());
    let can_shrink = planned.saved().is_none() && example.setup.purpose != Purpose::Experiment;
    let case = &example.setup.case;
    let trigger = ledger::unexamined(candidate).cause.trigger;
    (
        // Only its neighbour in a launch asked for the listing, so it shows nothing alone.
        trigger == Trigger::Inspection && !is_inspected(case),
        !can_shrink,
        !candidate.is_plain,
        trigger,
        candidate.symptom().doubts(),
        quote.is_some_and(|it| it.is_an_echo()),
        case.steps.len() + case.script.actions().count() + case.credentials.len(),
        planned.is_control(),
        example.setup.of,
        candidate.key.clone(),
    )
}

//! Looks into the leaks of sequences.
//!
//! Most need no history: an ordinary case shows the same, and its cause is theirs. The others are
//! shrunk to the steps that matter.

use std::collections::HashMap;
use std::sync::Mutex;

use mcpl_conform_suites::{Case, CaseTree};
use proptest::strategy::ValueTree;

use super::history;
use super::line::is_in_server_text;
use super::suspect::{self, Suspect};
use crate::model::{Cause, Flaw, Shrunk};
use crate::run::event::{Explanation, LedgerEvent};
use crate::run::execute::order::Order;
use crate::run::execute::scheduler::Scheduler;
use crate::run::execute::worker::{self, Worker};
use crate::run::execution::{Execution, FindingKey, Purpose, Symptom};
use crate::run::ledger::{self, Candidate};
use crate::run::settings::Effort;
use crate::run::{quote, site::SiteKind};

/// How many leaks are looked into, and the most runs for one: in a process that has served others,
/// and with a fresh one for each.
struct Budget {
    leaks: usize,
    runs: u32,
    fresh_runs: u32,
}

/// A finding: its check's place in the plan, and its key.
type Id = (usize, FindingKey);

/// What is known of the leaks that share an ordinary case's cause.
#[derive(Default)]
pub(super) struct Sequences {
    /// By the ordinary finding that shows the same.
    followers: HashMap<Id, Vec<Id>>,
    /// The ordinary case that each was shrunk to.
    shrunk: HashMap<Id, (Execution, Shrunk)>,
}

fn id(candidate: &Candidate) -> Id {
    (candidate.check(), candidate.key.clone())
}

impl Sequences {
    /// Explains the leaks that need a history. Leaves in `candidates` only those for an ordinary
    /// examination, in which an ordinary case stands for its sequence.
    pub(super) fn sort_out(
        scheduler: &Scheduler,
        workers: &mut [Worker],
        candidates: &mut Vec<Candidate>,
        is_new: impl Fn(&Candidate) -> bool + Copy,
    ) -> Self {
        let is_ours =
            |it: &mut Candidate| it.example.setup.case.is_sequence() && it.key.sink.is_some();
        let mut ours = Vec::from_iter(candidates.extract_if(.., is_ours).filter(is_new));
        let mut sequences = Self::default();
        let suspects = suspect::all(candidates);
        let is_costly = !scheduler.settings.abilities().outlives_a_case;
        ours.retain(|leak| {
            let mut ordinary = suspects.iter().filter(|it| is_new(it.candidate));
            // Where each run costs a launch, they are for the places that only a sequence reaches.
            let is_near = |it: &&Suspect| is_costly && it.candidate.key.place == leak.key.place;
            let twin = ordinary.clone().find(|it| accounts_for(it, leak));
            let twin = twin.or_else(|| ordinary.clone().filter(is_near).find(|it| it.is_plain()));
            let twin = twin.or_else(|| ordinary.find(is_near));
            let followers = twin.map(|it| sequences.followers.entry(id(it.candidate)).or_default());
            followers.map(|it| it.push(id(leak))).is_none()
        });

        let budget = match (
            scheduler.settings.abilities().outlives_a_case,
            scheduler.settings.effort,
        ) {
            (true, Effort::Causes) => Budget {
                leaks: 4,
                runs: 300,
                fresh_runs: 60,
            },
            (true, _) => Budget {
                leaks: 120,
                runs: 300,
                fresh_runs: 60,
            },
            (false, _) => Budget {
                leaks: 2,
                runs: 0,
                fresh_runs: 24,
            },
        };
        // Each sink has its turn before any has a second, and short sequences are the cheapest.
        ours.sort_by_key(|it| (it.symptom().doubts(), it.example.setup.case.steps.len()));
        let turn = |at: usize| {
            ours[..at]
                .iter()
                .filter(|it| it.key == ours[at].key)
                .count()
        };
        let mut queue = Vec::from_iter(0..ours.len());
        queue.sort_by_cached_key(|&at| turn(at));
        let plain = Mutex::new(Vec::new());
        worker::share(
            workers,
            queue.into_iter().take(budget.leaks),
            |worker, at| {
                let leak = &ours[at];
                let mut trials = Trials {
                    scheduler,
                    worker,
                    leak,
                    runs: 0,
                };
                match trials.examine(&budget) {
                    SequenceCause::Plain(execution) => {
                        let shrunk = trials.shrunk(*execution);
                        plain
                            .lock()
                            .expect("no job has panicked")
                            .push((at, shrunk));
                    }
                    SequenceCause::Other(explanation) => {
                        explained(scheduler, id(leak), *explanation)
                    }
                }
            },
        );
        let mut plain = plain.into_inner().expect("no job has panicked");
        plain.sort_by_key(|(at, _)| *at);
        for (at, shrunk) in plain {
            let mut stand_in = ours[at].clone();
            stand_in.example = shrunk.0.clone();
            sequences.shrunk.insert(id(&stand_in), shrunk);
            candidates.push(stand_in);
        }
        sequences
    }

    /// Tells the ledger an ordinary finding's explanation, for each that shares it too.
    pub(super) fn record(
        &self,
        scheduler: &Scheduler,
        candidate: &Candidate,
        mut explanation: Explanation,
    ) {
        let shrunk = explanation
            .shrunk
            .take()
            .or(self.shrunk.get(&id(candidate)).cloned());
        for follower in self.followers.get(&id(candidate)).into_iter().flatten() {
            let seen = vec![format!(
                "{} leaks to the same place with no history",
                scheduler.plan[candidate.check()].id
            )];
            explained(
                scheduler,
                follower.clone(),
                Explanation {
                    seen,
                    ..explanation.clone()
                },
            );
        }
        explained(
            scheduler,
            id(candidate),
            Explanation {
                shrunk,
                ..explanation
            },
        );
    }
}

fn explained(scheduler: &Scheduler, (check, key): Id, explanation: Explanation) {
    let explanation = explanation.into();
    scheduler.shared.record(LedgerEvent::Explained {
        check,
        key,
        explanation,
    });
}

/// Whether the ordinary leak is in the same place, and the sequence has all that it took.
fn accounts_for(ordinary: &Suspect, leak: &Candidate) -> bool {
    let (Symptom::Leak(hit, _), case) = (leak.symptom(), &leak.example.setup.case) else {
        return false;
    };
    let sends = |site: SiteKind| {
        let mut actions = case.actions();
        actions.any(|it| {
            it.templates()
                .iter()
                .any(|text| !text.names().is_empty() && SiteKind::of(it, text, false).0 == site)
        })
    };
    ordinary.candidate.key == leak.key
        && match &ordinary.quote {
            Some(quote) => ordinary.is_plain() && sends(quote.site),
            None => !is_in_server_text(hit) && !hit.is_misdelivered(),
        }
}

enum SequenceCause {
    /// An ordinary case shows the leak.
    Plain(Box<Execution>),
    Other(Box<Explanation>),
}

/// The runs that are spent on one leak.
struct Trials<'a> {
    scheduler: &'a Scheduler<'a>,
    worker: &'a mut Worker,
    leak: &'a Candidate,
    runs: u32,
}

impl Trials<'_> {
    fn examine(&mut self, budget: &Budget) -> SequenceCause {
        let first = &self.leak.example;
        let mut smallest = None;
        if budget.runs > 0 {
            if let Some(plain) = self.plain(first, false) {
                return SequenceCause::Plain(plain.into());
            }
            // A process that has served other cases may have the history already, or be done with it.
            let (best, is_least) = self.shrink(budget.runs, false);
            let is_smaller = best.setup.id != first.setup.id || !self.leak.symptom().is_late();
            let again =
                (is_least && is_smaller).then(|| self.showing(Case::clone(&best.setup.case), true));
            smallest = again
                .flatten()
                .filter(|_| self.recurs(&best))
                .map(|it| (it, true));
        }
        let (best, is_least) = smallest.unwrap_or_else(|| self.shrink(budget.fresh_runs, true));
        let is_short = best.setup.case.steps.len() <= 4 && best.setup.case.connections.len() == 1;
        if let Some(plain) = is_short.then(|| self.plain(&best, true)).flatten() {
            return SequenceCause::Plain(plain.into());
        }
        let mut explanation = ledger::unexamined(self.leak);
        let trigger = explanation.cause.trigger;
        let has_recurred = best.setup.id != first.setup.id
            || self.showing(Case::clone(&best.setup.case), true).is_some();
        if is_least && has_recurred {
            let (cause, help) = history::cause(&best.setup.case);
            (explanation.cause, explanation.help) = (cause, vec![help.into()]);
            explanation
                .seen
                .push("without any one of these steps it doesn't happen".into());
        } else {
            explanation.cause = Cause::new(Flaw::Unnamed, "");
            let seen = "it did not happen again in a fresh process";
            explanation
                .seen
                .extend((!has_recurred).then(|| seen.into()));
        }
        explanation.cause.trigger = trigger;
        explanation.shrunk = Some(self.shrunk(best));
        SequenceCause::Other(explanation.into())
    }

    /// Whether it leaks once more in a process that has seen it, so that the shrinking there holds.
    fn recurs(&mut self, best: &Execution) -> bool {
        let first = &self.leak.example;
        best.setup.id != first.setup.id || {
            let case = Case::clone(&best.setup.case);
            (0..2).all(|_| self.showing(case.clone(), false).is_some())
        }
    }

    fn showing(&mut self, case: Case, is_fresh: bool) -> Option<Execution> {
        let (of, key) = (self.leak.example.setup.of, &self.leak.key);
        self.runs += 1;
        let rng = self
            .scheduler
            .rng(of, &format!("sequence {key:?} {}", self.runs));
        let order = Order {
            case: case.into(),
            purpose: Purpose::Experiment,
            ..self.scheduler.order(of, &rng)
        };
        if is_fresh {
            self.worker.retire();
        }
        let execution = self.worker.execute(&order);
        if is_fresh && execution.symptom(key).is_none() {
            self.worker.retire();
        }
        execution.symptom(key).is_some().then_some(execution)
    }

    /// An ordinary case within the execution's sequence that shows the leak.
    fn plain(&mut self, within: &Execution, is_fresh: bool) -> Option<Execution> {
        let Some(Symptom::Leak(_, credential)) = within.symptom(&self.leak.key) else {
            return None;
        };
        let cases = within.setup.case.plain_cases(&credential.recipe.name);
        cases
            .into_iter()
            .find_map(|case| self.showing(case, is_fresh))
    }

    /// The smallest execution that shows the leak, and whether every smaller one was tried.
    fn shrink(&mut self, runs: u32, is_fresh: bool) -> (Execution, bool) {
        let (mut best, most_runs) = (self.leak.example.clone(), self.runs + runs);
        let mut tree = CaseTree::of_sequence(&best.setup.case).expect("it is a sequence");
        let mut has_next = tree.simplify();
        // The tree's last move is back to the best case.
        while has_next && tree.current() != *best.setup.case {
            if self.runs >= most_runs || self.scheduler.settings.stop.is_requested() {
                return (best, false);
            }
            has_next = match self.showing(tree.current(), is_fresh) {
                Some(smaller) => {
                    best = smaller;
                    tree.simplify()
                }
                None => tree.complicate(),
            };
        }
        (best, true)
    }

    fn shrunk(&self, best: Execution) -> (Execution, Shrunk) {
        let shrunk = quote::shrunk(&self.leak.example, &best, self.runs);
        (best, shrunk)
    }
}

//! The one account of a run: events go in, and verdicts come out.
//!
//! No certain hit is dropped, and what wasn't looked at isn't a pass. Nothing here starts a process
//! or reads a file or a clock. It keeps the executions of living processes and one example of each
//! finding, so memory doesn't grow with the cases.

mod candidates;
mod defuse;
mod doubts;
mod finding;
mod tally;
mod terms;
#[cfg(test)]
mod tests;
mod verdicts;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::event::{Event, Halt};
use super::execution::{Ending, Execution, Purpose, Status};
use super::plan::CaseId;
use crate::model::{Kind, Sink};
use crate::records::{ExecutionId, Hit, Warnings};
pub(super) use candidates::Candidate;
use candidates::Candidates;
pub(super) use tally::Tally;
pub(super) use terms::Terms;

#[derive(Default)]
pub(super) struct Ledger {
    /// The executions whose process may still write something.
    open: BTreeMap<ExecutionId, Execution>,
    pub(super) candidates: Candidates,
    /// By the check's place in the plan.
    tallies: HashMap<usize, Tally>,
    /// What went wrong in tries at cases that are not yet decided.
    setbacks: HashMap<CaseId, BTreeSet<Kind>>,
    /// The checks in which a later try cleared such a setback.
    flaky: BTreeSet<(Kind, usize)>,
    /// The hits that have come for executions which someone follows, since they last asked.
    followed: HashMap<ExecutionId, Vec<Hit>>,
    halt: Option<Halt>,
    problems: BTreeSet<String>,
    warnings: Warnings,
}

impl Ledger {
    pub(super) fn record(&mut self, event: Event) {
        match event {
            Event::Planned { check, cases } => self.tally_mut(check).planned += cases,
            Event::Started(setup) => {
                let unfinished = Execution::new(setup, Status::Interrupted);
                self.open.insert(unfinished.setup.id, unfinished);
            }
            Event::Hit(id, hit) => match self.open.get_mut(&id) {
                Some(execution) => {
                    if let Some(news) = self.followed.get_mut(&id) {
                        news.push(hit.clone());
                    }
                    execution.add(hit);
                }
                None => self.record(Event::Problem(format!(
                    "a credential surfaced in {} after its host had ended",
                    hit.location
                ))),
            },
            Event::Searched { chances } => self.candidates.chances += chances,
            Event::Ended(id, ending) => self.end(id, ending),
            Event::Decided(execution, took) => {
                let of = execution.setup.of;
                self.tally_mut(of.check).add(&execution, took);
                let mut cleared = self.setbacks.remove(&of).unwrap_or_default();
                cleared.retain(|kind| execution.ending.misbehaviours().all(|it| it.0 != *kind));
                (self.flaky).extend(cleared.into_iter().map(|kind| (kind, of.check)));
                self.candidates.add_misbehaviours(&execution);
            }
            Event::Blamed(execution) => self.candidates.add_misbehaviours(&execution),
            Event::Retired(ids) => ids.into_iter().for_each(|id| self.retire(id)),
            Event::Closed { check, closure } => self.tally_mut(check).close(closure),
            Event::Explained {
                check,
                key,
                explanation,
            } => self.candidates.explain(check, key, *explanation),
            Event::Halted(halt) => {
                self.halt = self
                    .halt
                    .filter(|_| halt != Halt::Interrupted)
                    .or(Some(halt))
            }
            Event::Problem(problem) => drop(self.problems.insert(problem)),
            Event::Warning(topic, text) => drop(self.warnings.entry(topic).or_insert(text)),
        }
    }

    pub(super) fn tally(&self, check: usize) -> &Tally {
        self.tallies.get(&check).unwrap_or(Tally::EMPTY)
    }

    pub(super) fn halt(&self) -> Option<Halt> {
        self.halt
    }

    /// Keeps a copy of each further hit of this execution, for [`Self::news_of`].
    pub(super) fn follow(&mut self, id: ExecutionId) {
        self.followed.insert(id, Vec::new());
    }

    pub(super) fn news_of(&mut self, id: ExecutionId) -> Vec<Hit> {
        self.followed
            .get_mut(&id)
            .map(std::mem::take)
            .unwrap_or_default()
    }

    fn tally_mut(&mut self, check: usize) -> &mut Tally {
        self.tallies.entry(check).or_default()
    }

    fn end(&mut self, id: ExecutionId, mut ending: Ending) {
        let Some(execution) = self.open.get_mut(&id) else {
            return;
        };
        let setup = &execution.setup;
        // In a batch, another case may be the one that held it up.
        if setup.purpose != Purpose::Experiment && setup.is_alone() {
            for (kind, _) in ending.misbehaviours() {
                self.setbacks.entry(setup.of).or_default().insert(kind);
            }
        }
        if execution.hits.is_empty() {
            ending.wire = Default::default();
        }
        execution.ending = ending;
    }

    /// Only now is it known how much of a credential got out: a part may still have grown.
    fn retire(&mut self, id: ExecutionId) {
        let Some(execution) = self.open.remove(&id) else {
            return;
        };
        for hit in execution.hits.iter().filter(|hit| !execution.counts(hit)) {
            let (topic, what) = match hit.sink {
                Sink::Telemetry => ("telemetry", "send a credential to its telemetry"),
                _ => ("mask", "keep both ends of a credential around a mask"),
            };
            let warning =
                format!("the host may {what}, which only --profile strict counts as a leak");
            self.record(Event::Warning(topic, warning));
        }
        self.candidates.add_leaks(&execution);
    }
}

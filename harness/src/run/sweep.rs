//! Runs the cases of a plan and counts them. What they show is left with the workers, as leads.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, OnceLock};
use std::time::{Duration, Instant};

use mcpl_conform_suites::Case;

use super::plan::Planned;
use super::session::{CaseId, Order};
use super::settings::{Effort, Settings};
use super::steps::Patience;
use super::tally::Tally;
use super::trial::{Status, Trial};
use super::worker::{self, Worker};

/// The most cases that a job takes at once.
const BATCH: usize = 64;
/// An inconclusive case that took this long ends its check.
const COSTLY: Duration = Duration::from_secs(2);
/// The run gives up once it has lost this many deadlines to a host that dies or hangs.
const MOST_DEADLINES_LOST: u32 = 48;

/// Some cases of the check at this place in the plan.
pub(super) type Batch = (usize, Range<usize>);

/// Why a sweep ended before its plan did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Halt {
    FailFast,
    GaveUp,
    Interrupted,
}

pub(super) struct Sweep<'a> {
    pub(super) settings: &'a Settings,
    pub(super) plan: &'a [Planned],
    tallies: Vec<Mutex<Tally>>,
    halt: OnceLock<Halt>,
    lost: Mutex<Duration>,
    done: AtomicU64,
    /// Whether any case has gone well.
    has_worked: OnceLock<()>,
    /// Whether a control, whose leaks are left to the checks, has seen one.
    pub(super) control_leaked: OnceLock<()>,
}

impl<'a> Sweep<'a> {
    pub(super) fn new(settings: &'a Settings, plan: &'a [Planned]) -> Self {
        Self {
            settings,
            plan,
            tallies: plan.iter().map(|_| Mutex::default()).collect(),
            halt: OnceLock::new(),
            lost: Mutex::default(),
            done: AtomicU64::new(0),
            has_worked: OnceLock::new(),
            control_leaked: OnceLock::new(),
        }
    }

    pub(super) fn tally(&self, check: usize) -> MutexGuard<'_, Tally> {
        self.tallies[check].lock().expect("no job has panicked")
    }

    pub(super) fn halt(&self) -> Option<Halt> {
        let is_interrupted = self.settings.stop.is_requested();
        is_interrupted
            .then_some(Halt::Interrupted)
            .or(self.halt.get().copied())
    }

    /// Runs these cases, as part of what their checks must do.
    pub(super) fn run(&self, workers: &mut [Worker], doing: &'static str, wanted: &[Batch]) {
        for (check, cases) in wanted {
            self.tally(*check).planned += cases.len();
        }
        let total = wanted.iter().map(|(_, cases)| cases.len() as u64).sum();
        let batches = wanted.iter().flat_map(|(check, cases)| {
            let starts = cases.clone().step_by(BATCH);
            starts.map(|start| (*check, start..cases.end.min(start + BATCH)))
        });
        self.done.store(0, Relaxed);
        self.run_while(workers, batches, || {
            (self.settings.progress)(doing, self.done.fetch_add(1, Relaxed) + 1, total);
            true
        });
    }

    /// Runs cases for as long as there are any, and `goes_on` agrees to each.
    pub(super) fn run_while(
        &self,
        workers: &mut [Worker],
        batches: impl Iterator<Item = Batch> + Send,
        goes_on: impl Fn() -> bool + Sync,
    ) {
        let batches = batches.take_while(|_| self.halt().is_none());
        worker::share(workers, batches, |worker, (check, cases)| {
            for index in cases {
                if goes_on() && self.halt().is_none() && !self.tally(check).is_over {
                    self.run_case(worker, CaseId { check, index });
                }
            }
        });
    }

    fn run_case(&self, worker: &mut Worker, id: CaseId) {
        let (planned, started) = (&self.plan[id.check], Instant::now());
        let case = planned.case(self.settings.seed, id.index);
        let (order, previous) = (self.order(id, &case), worker.last_case());
        let rng = &mut planned.rng(self.settings.seed, id.index);
        let mut trial = worker.settle(order, rng);
        if planned.saved().is_some() {
            worker.follow_up(&mut trial, order, rng);
        }
        if matches!(trial.status, Status::Crashed(_)) {
            trial = self.blame_crash(worker, id, previous, trial);
        }

        let is_setback = match trial.status {
            Status::Crashed(_) | Status::Stalled(_) | Status::Unusable(_) => true,
            Status::Inconclusive(_) => started.elapsed() > COSTLY,
            _ => false,
        };
        let is_failing = self.is_surely_failing(planned, &trial);
        let mut tally = self.tally(id.check);
        tally.add(id.index, &case, &trial);
        tally.duration += started.elapsed();
        tally.is_over |= is_setback || (is_failing && self.settings.effort == Effort::VerdictsOnly);
        drop(tally);

        if is_failing && self.settings.fail_fast {
            self.halt.get_or_init(|| Halt::FailFast);
        } else if is_setback {
            self.lose(started.elapsed());
        } else if trial.status == Status::Exercised {
            self.has_worked.get_or_init(|| ());
        }
        if planned.is_control() && !trial.hits.is_empty() {
            self.control_leaked.get_or_init(|| ());
        }
        // Its leaks are counted when its process has ended, since one may still grow.
        trial.hits.clear();
        worker.leads.add_all(Some(id), trial);
    }

    fn order<'c>(&self, id: CaseId, case: &'c Case) -> Order<'c> {
        let planned = &self.plan[id.check];
        Order {
            case,
            profile: planned.profile_in(self.settings.profile),
            patience: Patience::Usual,
            id: (!planned.is_control()).then_some(id),
        }
    }

    /// A host may die of one case a moment into the next. Returns the trial that decides `id`.
    fn blame_crash(
        &self,
        worker: &mut Worker,
        id: CaseId,
        previous: Option<CaseId>,
        mut first: Trial,
    ) -> Trial {
        let Some(previous) = previous.filter(|_| !self.settings.is_exec()) else {
            return first;
        };
        let alone = |worker: &mut Worker, id: CaseId| {
            let planned = &self.plan[id.check];
            let case = planned.case(self.settings.seed, id.index);
            let (order, rng) = (
                self.order(id, &case),
                &mut planned.rng(self.settings.seed, ("alone", id.index)),
            );
            worker.retire();
            let mut trial = worker.settle(order, rng);
            worker.follow_up(&mut trial, order, rng);
            trial
        };
        let again = alone(worker, id);
        if matches!(again.status, Status::Crashed(_)) {
            return again;
        }
        let mut earlier = alone(worker, previous);
        if matches!(earlier.status, Status::Crashed(_)) {
            earlier.hits.clear();
            worker.leads.add_all(Some(previous), earlier);
            return again;
        }
        if let Status::Crashed(fault) = &mut first.status {
            fault
                .seen
                .push("neither this case nor the one before it kills a fresh process".into());
        }
        first
    }

    fn is_surely_failing(&self, planned: &Planned, trial: &Trial) -> bool {
        trial.keys().iter().any(|key| {
            let is_known = key.is_listed(self.settings.baseline.as_ref(), &planned.id);
            let is_left_to_the_checks = planned.is_control() && key.sink.is_some();
            let is_sure = trial.symptom(key).is_some_and(|it| !it.may_be_chance());
            is_sure && !is_known && !is_left_to_the_checks
        })
    }

    fn lose(&self, time: Duration) {
        let timeouts = self.settings.launch.timeouts;
        let deadline = timeouts.operation + timeouts.grace;
        // An unmodified program may hang on each transport that it doesn't speak.
        let deadlines = match self.has_worked.get() {
            None if !self.settings.is_exec() => 5,
            _ => MOST_DEADLINES_LOST,
        };
        let mut lost = self.lost.lock().expect("no job has panicked");
        *lost += time;
        if *lost > deadline * deadlines {
            self.halt.get_or_init(|| Halt::GaveUp);
        }
    }
}

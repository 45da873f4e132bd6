//! Hands the cases of a plan to the jobs, and decides when a check or the run has had enough.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use mcpl_conform_suites::Case;
use rand::rngs::ChaCha8Rng;

use super::order::{Order, Patience};
use super::retry;
use super::shared::Shared;
use super::trace::WayTrace;
use super::worker::{self, Worker};
use crate::host::hello::Hello;
use crate::run::event::{Closure, Halt, LedgerEvent};
use crate::run::execution::{Execution, FindingKey, Purpose, Status, Symptom};
use crate::run::plan::{CaseId, CaseSupply, Planned, Target, batches};
use crate::run::settings::{Effort, Settings};

/// An inconclusive case that took this long ends its check.
const COSTLY: Duration = Duration::from_secs(2);
/// The run gives up once it has lost this many deadlines to a host that dies or hangs.
const MOST_DEADLINES_LOST: u32 = 48;
/// The same for one that has yet to get through a case, although it declared that it could.
const MOST_DEADLINES_LOST_AT_FIRST: u32 = 5;

pub(in crate::run) struct Scheduler<'a> {
    pub(in crate::run) shared: &'a Shared,
    pub(in crate::run) settings: &'a Settings,
    pub(in crate::run) plan: &'a [Planned],
    /// For each transport and era, a case with a credential that the host took in the controls.
    pub(super) taken: HashMap<Target, Arc<Case>>,
    lost: Mutex<Duration>,
    /// Whether any case has gone well.
    has_worked: AtomicBool,
    /// Whether the run has a finding that no baseline can cover.
    is_red: AtomicBool,
    /// Each case that was exercised, and how many cases its launch had.
    pub(super) exercised: Mutex<Vec<(CaseId, usize)>>,
    traces: Mutex<Vec<WayTrace>>,
}

impl<'a> Scheduler<'a> {
    pub(in crate::run) fn new(shared: &'a Shared, plan: &'a [Planned]) -> Self {
        Self {
            shared,
            settings: &shared.settings,
            plan,
            taken: HashMap::new(),
            lost: Mutex::default(),
            has_worked: AtomicBool::new(false),
            is_red: AtomicBool::new(false),
            exercised: Mutex::default(),
            traces: Mutex::default(),
        }
    }

    pub(in crate::run) fn is_open(&self, check: usize) -> bool {
        self.shared.ledger().tally(check).is_open()
    }

    pub(in crate::run) fn close(&self, check: usize, closure: Closure) {
        self.shared.record(LedgerEvent::Closed { check, closure });
    }

    pub(in crate::run) fn is_halted(&self) -> bool {
        if self.settings.stop.is_requested() {
            self.shared.record(LedgerEvent::Halted(Halt::Interrupted));
        }
        self.shared.ledger().halt().is_some()
    }

    /// The transports and eras on which a case has been exercised, and then those that the host
    /// may speak and the run left out: a cause mustn't depend on a filter.
    pub(in crate::run) fn spoken(&self, hello: &Hello) -> Vec<Target> {
        let ledger = self.shared.ledger();
        let exercised = (0..self.plan.len()).filter(|&at| ledger.tally(at).exercised > 0);
        let exercised = BTreeSet::from_iter(exercised.map(|at| self.plan[at].target()));
        let is_left_out = |target: &Target| self.plan.iter().all(|it| it.target() != *target);
        let left_out = hello.targets().filter(is_left_out);
        exercised.into_iter().chain(left_out).collect()
    }

    /// Whether the run has failed for certain, and may leave out what only a pass would need.
    pub(super) fn may_put_off(&self) -> bool {
        self.is_red.load(Relaxed) && self.may_ever_put_off()
    }

    pub(super) fn may_ever_put_off(&self) -> bool {
        let settings = self.settings;
        !settings.all && settings.duration.is_none() && settings.effort != Effort::AllFindings
    }

    /// Whether ending the hosts may show the run to be red.
    pub(super) fn has_seen_a_leak(&self) -> bool {
        self.is_red.load(Relaxed) || self.shared.ledger().has_hits
    }

    pub(super) fn traces(&self) -> MutexGuard<'_, Vec<WayTrace>> {
        self.traces.lock().expect("no job has panicked")
    }

    /// Ends every host, so that the ledger has all that the cases so far have shown.
    pub(in crate::run) fn settle(&self, workers: &mut [Worker]) {
        worker::on_each(workers, Worker::retire);
        let ledger = self.shared.ledger();
        let is_red = ledger.candidates.certain(|_| false).iter().any(|it| {
            let is_unspoken = matches!(ledger.tally(it.check()).closure, Some(Closure::Skipped(_)));
            (it.key.sink.is_some() || !is_unspoken) && self.is_surely_new(it.check(), &it.key)
        });
        self.is_red.store(is_red, Relaxed);
    }

    /// Runs these cases, as part of what their checks must do.
    pub(in crate::run) fn run(
        &self,
        workers: &mut [Worker],
        doing: &'static str,
        cases: Vec<CaseId>,
    ) {
        self.run_unless_red(workers, doing, cases, None);
    }

    /// The same, for as long as the run isn't red.
    pub(in crate::run) fn run_further(&self, workers: &mut [Worker], cases: Vec<CaseId>) {
        if !cases.is_empty() {
            if !self.may_put_off() {
                self.settle(workers);
            }
            let why = "put off, since the run had already failed";
            self.run_unless_red(workers, "further cases", cases, Some(why));
        }
    }

    fn run_unless_red(
        &self,
        workers: &mut [Worker],
        doing: &'static str,
        cases: Vec<CaseId>,
        why: Option<&'static str>,
    ) {
        let puts_off = || why.filter(|_| self.may_put_off());
        for cases in cases.chunk_by(|a, b| a.check == b.check) {
            let (check, cases) = (cases[0].check, cases.len());
            self.shared.record(LedgerEvent::Planned { check, cases });
        }
        let (total, done) = (cases.len() as u64, AtomicU64::new(0));
        let shares = match puts_off() {
            Some(_) => vec![cases],
            None => batches::shares(self.plan, self.settings, cases),
        };
        let shares = shares.into_iter().filter(|share| {
            let Some(why) = puts_off() else { return true };
            for &CaseId { check, .. } in share {
                self.shared.record(LedgerEvent::PutOff { check, why });
            }
            false
        });
        self.run_while(workers, shares, |more| {
            (self.settings.progress)(doing, done.fetch_add(more, Relaxed) + more, total);
            true
        });
    }

    /// Runs cases again that were decided, with fresh credentials, until it `puts_off` the rest.
    pub(super) fn repeat(
        &self,
        workers: &mut [Worker],
        doing: &'static str,
        shares: Vec<Vec<CaseId>>,
        puts_off: impl Fn() -> bool + Sync,
    ) {
        let (total, done) = (
            shares.iter().map(Vec::len).sum::<usize>(),
            AtomicU64::new(0),
        );
        let batches = shares
            .iter()
            .flat_map(|it| it.chunks(self.settings.abilities().most_at_once));
        let batches = batches.take_while(|_| !self.is_halted() && !puts_off());
        worker::share(workers, batches, |worker, batch| {
            let rngs = Vec::from_iter(batch.iter().map(|&of| self.rng(of, doing)));
            let orders = batch
                .iter()
                .zip(&rngs)
                .map(|(&of, rng)| self.order(of, rng));
            let orders = Vec::from_iter(orders.map(|it| it.again(Patience::Usual)));
            for execution in retry::decide_batch(worker, &orders) {
                self.note_if_red(&execution);
                if let Status::Inconclusive(why) | Status::Unusable(why) = execution.status() {
                    let check = execution.setup.of.check;
                    self.close(check, Closure::Inconclusive(why.clone()));
                }
                self.shared.record(LedgerEvent::Blamed(execution.into()));
            }
            let done = done.fetch_add(batch.len() as u64, Relaxed) + batch.len() as u64;
            (self.settings.progress)(doing, done, total as u64);
        });
        self.settle(workers);
    }

    /// Runs cases for as long as there are any, and `goes_on` agrees to so many more.
    pub(super) fn run_while(
        &self,
        workers: &mut [Worker],
        shares: impl Iterator<Item = Vec<CaseId>> + Send,
        goes_on: impl Fn(u64) -> bool + Sync,
    ) {
        let shares = shares.take_while(|_| !self.is_halted());
        worker::share(workers, shares, |worker, share| {
            for batch in share.chunks(self.settings.abilities().most_at_once) {
                let open =
                    Vec::from_iter(batch.iter().copied().filter(|it| self.is_open(it.check)));
                if goes_on(batch.len() as u64) && !self.is_halted() && !open.is_empty() {
                    self.run_batch(worker, &open);
                }
            }
        });
    }

    /// The order for a case of the plan.
    pub(in crate::run) fn order<'r>(&self, of: CaseId, rng: &'r RefCell<ChaCha8Rng>) -> Order<'r> {
        let planned = &self.plan[of.check];
        Order {
            of,
            purpose: match planned.is_control() {
                true => Purpose::Control,
                false => Purpose::Case,
            },
            case: Arc::new(planned.case(self.settings.seed, of.index)),
            profile: planned.profile_in(self.settings.profile),
            patience: Patience::Usual,
            rng,
            taken: self.taken.get(&planned.target()).cloned(),
        }
    }

    /// The source of credentials for one use of a case.
    pub(in crate::run) fn rng(&self, of: CaseId, usage: &str) -> RefCell<ChaCha8Rng> {
        let purpose = format_args!("{usage} {}", of.index);
        RefCell::new(self.plan[of.check].rng(self.settings, purpose))
    }

    fn run_batch(&self, worker: &mut Worker, cases: &[CaseId]) {
        let (started, previous) = (Instant::now(), worker.last_case);
        let rngs = Vec::from_iter(cases.iter().map(|&of| self.rng(of, "case")));
        let orders = Vec::from_iter(
            cases
                .iter()
                .zip(&rngs)
                .map(|(&of, rng)| self.bred(self.order(of, rng))),
        );
        let mut executions = retry::decide_batch(worker, &orders);
        for (order, execution) in orders.iter().zip(&mut executions) {
            if self.plan[order.of.check].saved().is_some() {
                retry::follow_up(worker, execution, order);
            }
            if let (Status::Crashed(_), Some(previous)) = (execution.status(), previous) {
                self.blame_crash(worker, previous, execution);
            }
        }
        let took = started.elapsed() / cases.len() as u32;
        for execution in executions {
            self.shared
                .record(LedgerEvent::Decided(execution.clone().into(), took));
            if execution.is_exercised() {
                let mut exercised = self.exercised.lock().expect("no job has panicked");
                exercised.push((execution.setup.of, execution.setup.batch.size));
                if self.may_ever_put_off() {
                    self.traces().extend(WayTrace::of(&execution));
                }
            }
            self.note_if_red(&execution);
            self.conclude(worker, &execution, took);
        }
    }

    /// In the long search, two of three generated sequences go on from one that showed something new.
    fn bred<'r>(&self, mut order: Order<'r>) -> Order<'r> {
        let (CaseId { check, index }, planned) = (order.of, &self.plan[order.of.check]);
        if let CaseSupply::Check(generator) = &planned.origin
            && planned.is_random()
            && index >= planned.cases(self.settings.cases)
            && index % 3 > 0
            && let Some(parent) = { self.shared.novelty().favourite(check, index) }
            && let Some(case) = generator.case_after(&parent, self.settings.seed, index)
        {
            order.case = case.into();
        }
        order
    }

    /// Ends the check, or the run, if this execution calls for that.
    fn conclude(&self, worker: &mut Worker, execution: &Execution, took: Duration) {
        let (check, settings) = (execution.setup.of.check, self.settings);
        // A check goes on past what the baseline knows, or is about to, since more may lie behind.
        let is_final =
            |key: &FindingKey| settings.effort != Effort::AllFindings && self.is_new(check, key);
        let is_setback = match execution.status() {
            Status::Crashed(_) | Status::Stalled(_) => {
                (execution.keys().iter()).any(|key| key.sink.is_none() && is_final(key))
            }
            Status::Unusable(_) => true,
            Status::Inconclusive(_) => took > COSTLY,
            Status::Exercised => {
                self.has_worked.store(true, Relaxed);
                false
            }
            Status::Skipped(_) | Status::Refused | Status::Declined(_) | Status::Interrupted => {
                false
            }
        };
        let is_control = self.plan[check].is_control();
        let wants_one =
            matches!(settings.effort, Effort::VerdictsOnly | Effort::Causes) && !is_control;
        // A control may yet turn out to be on a transport that the program doesn't speak.
        let is_probe = is_control && !settings.abilities().declares_targets;
        if is_probe && let Status::Unusable(why) = execution.status() {
            // Otherwise a limit that it passed would read as that.
            self.shared.record(LedgerEvent::Problem(why.clone()));
        }
        let halts = settings.fail_fast && !is_probe;
        let has_failed = (wants_one || halts) && self.has_failed(worker, execution);
        if is_setback || (has_failed && wants_one) {
            self.close(check, Closure::Failed);
        }
        if has_failed && halts {
            self.shared.record(LedgerEvent::Halted(Halt::FailFast));
        } else if is_setback {
            self.lose(took);
        }
    }

    pub(in crate::run) fn is_new(&self, check: usize, key: &FindingKey) -> bool {
        !key.is_listed(self.settings.baseline.as_ref(), &self.plan[check].id)
    }

    /// The same, unless its file may yet turn out to be one whose name varies.
    fn is_surely_new(&self, check: usize, key: &FindingKey) -> bool {
        let baseline = self.settings.baseline.as_ref().zip(key.place.as_ref());
        self.is_new(check, key) && !baseline.is_some_and(|(it, place)| it.may_name(place))
    }

    fn note_if_red(&self, execution: &Execution) {
        let check = execution.setup.of.check;
        // In a process that lives on, a part may yet grow into a whole that the baseline knows.
        let may_grow =
            self.settings.abilities().outlives_a_case && self.settings.baseline.is_some();
        let is_sure = |(key, symptom): (FindingKey, Symptom)| {
            !symptom.may_be_chance() && self.is_surely_new(check, &key)
        };
        if !may_grow && !self.plan[check].is_control() && execution.symptoms().any(is_sure) {
            self.is_red.store(true, Relaxed);
        }
    }

    /// Whether the execution's check is sure to end with a new finding.
    fn has_failed(&self, worker: &mut Worker, execution: &Execution) -> bool {
        let check = execution.setup.of.check;
        let new = Vec::from_iter((execution.symptoms()).filter(|(key, _)| self.is_new(check, key)));
        let is_sure = new.iter().any(|(_, symptom)| !symptom.may_be_chance());
        if new.is_empty() || (is_sure && self.settings.baseline.is_none()) {
            return is_sure;
        }
        // A part of a credential may yet grow into a whole that the baseline knows.
        worker.retire();
        let ledger = self.shared.ledger();
        let mut keys = ledger.candidates.certain_in(check);
        keys.any(|key| self.is_new(check, key))
    }

    /// A host may die of one case a moment into the next. Replaces `first` if it was not to blame.
    fn blame_crash(&self, worker: &mut Worker, previous: CaseId, first: &mut Execution) {
        if !self.settings.abilities().outlives_a_case {
            return;
        }
        let mut alone = |of: CaseId| {
            let rng = self.rng(of, &format!("alone after {}", first.setup.of.index));
            let order = self.order(of, &rng).again(Patience::Usual);
            worker.retire();
            let mut execution = retry::decide(worker, &order);
            retry::follow_up(worker, &mut execution, &order);
            execution
        };
        let has_crashed = |it: &Execution| matches!(it.status(), Status::Crashed(_));
        let again = alone(first.setup.of);
        if has_crashed(&again) {
            *first = again;
            return;
        }
        let earlier = alone(previous);
        if has_crashed(&earlier) {
            self.shared.record(LedgerEvent::Blamed(earlier.into()));
            *first = again;
        } else if let Status::Crashed(how) = &mut first.ending.status {
            (how.seen).push("neither this case nor the one before it kills a fresh process".into());
        }
    }

    fn lose(&self, time: Duration) {
        let timeouts = self.settings.launch.timeouts;
        let is_hopeless =
            self.settings.abilities().declares_targets && !self.has_worked.load(Relaxed);
        let deadlines = match is_hopeless {
            true => MOST_DEADLINES_LOST_AT_FIRST,
            false => MOST_DEADLINES_LOST,
        };
        let mut lost = self.lost.lock().expect("no job has panicked");
        *lost += time;
        if *lost > (timeouts.operation + timeouts.grace) * deadlines {
            self.shared.record(LedgerEvent::Halted(Halt::GaveUp));
        }
    }
}

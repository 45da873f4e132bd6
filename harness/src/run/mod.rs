//! The runner, which the command line and `cargo test` share.
//!
//! Controls come first, then the cases, then a closer look at what they showed. All of it goes to
//! one ledger, which gives the verdicts. One seed gives the same cases and credentials however
//! many jobs run them.

mod event;
mod execute;
mod execution;
mod explain;
mod factor;
mod hits;
mod keep;
mod ledger;
mod locate;
pub(crate) mod plan;
mod probe;
mod quote;
pub(crate) mod settings;
mod site;
mod story;

use std::sync::Arc;
use std::time::Instant;

use crate::host::hello::Hello;
use crate::host::own_credentials;
use crate::host::reply::Reply;
use crate::host::request::HostRequest;
use crate::model::{HostInfo, Report};
use event::{Closure, LedgerEvent, Omission};
use execute::scheduler::Scheduler;
use execute::shared::Shared;
use execute::worker::{self, Worker};
use execute::{assurance, controls, long_search, outlasting, varying};
use ledger::Terms;
pub(crate) use plan::Scope;
use plan::{CaseId, Planned, choice, errand};
use settings::Settings;

/// A host that has said what it supports.
pub(crate) struct Runner {
    workers: Vec<Worker>,
    shared: Arc<Shared>,
    hello: Hello,
    started: Instant,
}

/// Runs `chosen`, with their controls. A host that can't be started is a problem in the report.
pub(crate) fn run(settings: Settings, chosen: Vec<Planned>, scope: Scope) -> Report {
    Runner::start(settings).map_or_else(|report| *report, |runner| runner.run(chosen, scope))
}

impl Runner {
    /// Starts the host. If that fails, the report says why.
    pub(crate) fn start(settings: Settings) -> Result<Self, Box<Report>> {
        let (started, mut report) = (Instant::now(), empty_report(&settings));
        let passed = settings.passed.clone();
        let start = || {
            let shared = Arc::new(Shared::new(settings)?);
            let mut workers = Worker::for_each_job(&shared)?;
            let hello = workers[0].host(shared.settings.profile).cloned();
            let hello = hello
                .inspect_err(|_| report.warnings.extend(own_credentials::note_on_withheld()))?;
            if workers[0].has_heavy_host() {
                (shared.pace.steady_jobs).get_or_init(|| shared.settings.jobs_if_heavy);
            }
            Ok(Self {
                workers,
                shared,
                hello,
                started,
            })
        };
        start().map_err(|problem: String| {
            report.problems.push(problem);
            report.duration_ms = started.elapsed().as_millis() as u64;
            ledger::defuse(&mut report, &passed);
            Box::new(report)
        })
    }

    pub(crate) fn hello(&self) -> &Hello {
        &self.hello
    }

    /// Sends a request that belongs to no case. The error says why no reply came.
    pub(crate) fn ask(&mut self, request: HostRequest) -> Result<Reply, String> {
        self.workers[0].ask(request)
    }

    /// Why the host can run no case of `planned`, if it can't.
    pub(crate) fn lacks(&self, planned: &Planned) -> Option<String> {
        let Settings { seed, cases, .. } = self.shared.settings;
        let (transport, era) = planned.target();
        self.hello.lacks_target(transport, era).or_else(|| {
            let mut reasons =
                (0..planned.cases(cases)).map(|at| self.hello.lacks(&planned.case(seed, at)));
            let first = reasons.next()??;
            reasons.all(|reason| reason.is_some()).then_some(first)
        })
    }

    pub(crate) fn run(mut self, chosen: Vec<Planned>, scope: Scope) -> Report {
        let shared = self.shared.clone();
        let mut report = self.run_once(chosen, scope);
        if let Some(baseline) = &shared.settings.baseline {
            let mut problems = Vec::new();
            baseline.judge(&mut report, |cases| {
                // An entry can't be called stale on the word of a run that was cut short.
                if shared.settings.stop.is_requested() {
                    return Vec::new();
                }
                shared.settings.launch.habits.wait_for_late_writes();
                let cases = cases.into_iter().map(Planned::from).collect();
                let replayed = self.run_once(cases, Scope::Trusted);
                problems = replayed.problems;
                replayed.checks
            });
            report.problems.extend(problems);
        }
        report
            .problems
            .extend(shared.folder.surroundings().problems());
        if let Some(folder) = &shared.settings.keep {
            let kept = keep::write(&mut report, folder, &shared.settings.passed);
            report.problems.extend(kept.err().map(|it| it.to_string()));
        }
        locate::fixes(&mut report, &shared, &self.hello);
        report.rank_fixes();
        report.duration_ms = self.started.elapsed().as_millis() as u64;
        report
    }

    fn run_once(&mut self, chosen: Vec<Planned>, scope: Scope) -> Report {
        let (shared, settings) = (&*self.shared, &self.shared.settings);
        let plan = match scope {
            Scope::Trusted => chosen,
            Scope::Profile | Scope::Cases | Scope::Each => plan::with_controls(chosen),
        };
        let mut scheduler = Scheduler::new(shared, &plan);
        for (at, planned) in plan.iter().enumerate() {
            let (transport, era) = planned.target();
            let lack = self.hello.lacks_target(transport, era);
            if let Some(reason) =
                lack.or_else(|| self.lacks(planned).filter(|_| !planned.is_control()))
            {
                scheduler.close(at, Closure::Skipped(reason));
            }
        }
        let is_open = Vec::from_iter((0..plan.len()).map(|at| scheduler.is_open(at)));
        let shard = (settings.shard).filter(|_| matches!(scope, Scope::Profile | Scope::Cases));
        let in_shard = choice::in_shard(&plan, shard, &is_open);
        let is_skipped = choice::skipped(&plan, settings);
        let workers = &mut self.workers[..jobs(settings, &plan, &is_open)];
        for at in
            (0..plan.len()).filter(|&at| is_open[at] && is_skipped[at] && scope != Scope::Trusted)
        {
            wanted_of(&scheduler, at, Some(Omission::Skip), &self.hello);
        }

        controls::run(&mut scheduler, workers);
        let open = (0..plan.len()).filter(|&at| !plan[at].is_control() && scheduler.is_open(at));
        let mut cases = Vec::from_iter(open.flat_map(|at| match scope {
            // A baseline's own cases decide about its entries, whatever the user has left out.
            Scope::Trusted if plan[at].saved().is_some() => vec![CaseId {
                check: at,
                index: 0,
            }],
            _ => wanted_of(
                &scheduler,
                at,
                (!in_shard[at]).then_some(Omission::Shard),
                &self.hello,
            ),
        }));
        cases.retain(|&id| {
            let case = plan[id.check].case(settings.seed, id.index);
            let lack = errand::lack(&case, &self.hello, settings.abilities());
            lack.map(|it| shared.record(LedgerEvent::Inapplicable(id, it)))
                .is_none()
        });
        let further = choice::take_further(&mut cases, &plan, settings);
        match scope {
            Scope::Trusted => scheduler.run(workers, "cases", cases),
            _ => outlasting::run(&scheduler, &self.shared, workers, cases),
        }
        scheduler.run_further(workers, further);
        if let Some(duration) = settings.duration {
            assurance::past_old_files(&scheduler, workers);
            long_search::run(&scheduler, workers, self.started, duration);
        }
        let spoken = scheduler.spoken(&self.hello);
        assurance::before_a_pass(&scheduler, workers);
        assurance::past_old_files(&scheduler, workers);
        explain::confirm(&scheduler, workers);
        if settings.is_for_a_verdict() {
            varying::name_places(&scheduler, workers);
        }
        explain::run(&scheduler, workers, &spoken);
        if settings.stop.is_requested() {
            shared.record(LedgerEvent::Halted(event::Halt::Interrupted));
        }

        let mut report = empty_report(settings);
        report.host.name = self.hello.name.clone().unwrap_or_default();
        report.host.version = self.hello.version().or(settings.launch.habits.version());
        let stores = self
            .hello
            .stores
            .iter()
            .flatten()
            .chain(&settings.launch.stores);
        report.host.stores = stores.map(|store| store.display().to_string()).collect();
        let terms = Terms {
            settings,
            plan: &plan,
            in_shard: &in_shard,
            scope,
        };
        std::mem::take(&mut *shared.ledger()).verdicts(terms, report)
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        worker::on_each(&mut self.workers, Worker::retire);
    }
}

fn empty_report(settings: &Settings) -> Report {
    Report {
        format: Report::FORMAT,
        seed: settings.seed.to_string(),
        profile: settings.profile.to_string(),
        host: HostInfo {
            options: settings.host_options.clone(),
            ..HostInfo::default()
        },
        ..Report::default()
    }
}

/// A host that outlives a case costs more to start than a few cases do to run.
fn jobs(settings: &Settings, plan: &[Planned], is_open: &[bool]) -> usize {
    if !settings.abilities().outlives_a_case || settings.duration.is_some() {
        return settings.jobs;
    }
    let open = (0..plan.len()).filter(|&at| is_open[at] && !plan[at].is_control());
    let cases = open.map(|at| plan[at].cases(settings.cases)).sum::<usize>();
    (1 + cases / 20).max(plan.len() / 9).min(settings.jobs)
}

/// The cases of a check that the user wants. The ledger is told of the rest, and one that this leaves
/// with none is closed.
fn wanted_of(
    scheduler: &Scheduler,
    check: usize,
    of_all: Option<Omission>,
    hello: &Hello,
) -> Vec<CaseId> {
    let (wanted, left_out) =
        choice::wanted(&scheduler.plan[check], of_all, hello, scheduler.settings);
    for same in left_out.chunk_by(PartialEq::eq) {
        let (cases, by) = (same.len(), same[0]);
        scheduler
            .shared
            .record(LedgerEvent::LeftOut { check, cases, by });
    }
    let by = of_all.or(left_out.first().copied());
    if let Some(by) = by.filter(|&it| wanted.is_empty() && it != Omission::Shard) {
        scheduler.close(
            check,
            Closure::Skipped(format!("left out by {}", by.option())),
        );
    }
    wanted
        .into_iter()
        .map(|index| CaseId { check, index })
        .collect()
}

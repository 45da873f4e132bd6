//! The runner, which the command line and `cargo test` share.
//!
//! Controls come first, then the cases, then a closer look at what they showed. All of it goes to
//! one ledger, which gives the verdicts. One seed gives the same cases and credentials however
//! many jobs run them.

mod event;
mod execute;
mod execution;
mod explain;
mod ledger;
pub(crate) mod plan;
mod quote;
pub(crate) mod settings;
mod site;
mod story;

use std::sync::Arc;
use std::time::Instant;

use crate::host::hello::Hello;
use crate::host::reply::Reply;
use crate::host::request::Request;
use crate::model::{HostInfo, Report};
use event::{Closure, Event};
use execute::scheduler::Scheduler;
use execute::shared::Shared;
use execute::worker::{self, Worker};
use execute::{controls, long_search};
use ledger::Terms;
pub(crate) use plan::Scope;
use plan::{CaseId, Planned, batches};
use settings::Settings;

/// A host that has said what it supports.
pub(crate) struct Runner {
    workers: Vec<Worker>,
    shared: Arc<Shared>,
    hello: Hello,
    is_heavy: bool,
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
        let start = || {
            let shared = Arc::new(Shared::new(settings)?);
            let mut workers = Worker::for_each_job(&shared)?;
            let hello = workers[0].host(shared.settings.profile)?.clone();
            Ok(Self {
                is_heavy: workers[0].has_heavy_host(),
                workers,
                shared,
                hello,
                started,
            })
        };
        start().map_err(|problem: String| {
            report.problems.push(problem);
            report.duration_ms = started.elapsed().as_millis() as u64;
            Box::new(report)
        })
    }

    pub(crate) fn hello(&self) -> &Hello {
        &self.hello
    }

    /// Sends a request that belongs to no case. The error says why no reply came.
    pub(crate) fn ask(&mut self, request: Request) -> Result<Reply, String> {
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
        let (settings, surroundings) = (&shared.settings, shared.folder.surroundings());
        let mut report = self.run_and_judge(chosen.clone(), scope);
        if let Some(file) = surroundings
            .old_file()
            .filter(|_| !settings.stop.is_requested())
        {
            settings.second_salt.get_or_init(rand::random);
            self.started = Instant::now();
            let mut again = self.run_and_judge(chosen, scope);
            again.duration_ms += report.duration_ms;
            // A leak that comes only sometimes must not be lost.
            let has_new = |it: &Report| it.findings().any(|(_, finding)| finding.known.is_none());
            if has_new(&again) || !has_new(&report) {
                report = again;
            }
            report.warnings.push(format!(
                "{} held credentials of this seed before the run, so the run was made again with \
                 others; remove the old file to save that time",
                file.display()
            ));
        }
        report.problems.extend(surroundings.problems());
        report
    }

    fn run_and_judge(&mut self, chosen: Vec<Planned>, scope: Scope) -> Report {
        let shared = self.shared.clone();
        let mut report = self.run_once(chosen, scope);
        if let Some(baseline) = &shared.settings.baseline {
            let mut problems = Vec::new();
            baseline.judge(&mut report, |cases| {
                // An entry can't be called stale on the word of a run that was cut short.
                if shared.settings.stop.is_requested() {
                    return Vec::new();
                }
                let cases = cases.into_iter().map(Planned::from).collect();
                let replayed = self.run_once(cases, Scope::Trusted);
                problems = replayed.problems;
                replayed.checks
            });
            report.problems.extend(problems);
        }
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
        scheduler.is_heavy = self.is_heavy;
        for (at, planned) in plan.iter().enumerate() {
            let (transport, era) = planned.target();
            if let Some(reason) = self.hello.lacks_target(transport, era) {
                scheduler.close(at, Closure::Skipped(reason));
            }
        }
        let is_open = Vec::from_iter((0..plan.len()).map(|at| scheduler.is_open(at)));
        let shard = (settings.shard).filter(|_| matches!(scope, Scope::Profile | Scope::Cases));
        let in_shard = batches::in_shard(&plan, shard, &is_open);
        let workers = &mut self.workers[..jobs(settings, &plan, &is_open)];

        controls::run(&mut scheduler, workers);
        scheduler.run(workers, "cases", cases(&scheduler, &self.hello, &in_shard));
        if let Some(duration) = settings.duration {
            long_search::run(&scheduler, workers, self.started, duration);
        }
        let spoken = scheduler.spoken(&self.hello);
        worker::on_each(workers, Worker::retire);
        explain::run(&scheduler, scheduler.useful(workers), &spoken);
        if settings.stop.is_requested() {
            shared.record(Event::Halted(event::Halt::Interrupted));
        }

        let mut report = empty_report(settings);
        report.host.name = self.hello.name.clone().unwrap_or_default();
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

/// The cases to run once the controls have. A check that gets none is closed.
fn cases(scheduler: &Scheduler, hello: &Hello, in_shard: &[bool]) -> Vec<CaseId> {
    let plan = scheduler.plan;
    let is_open = (0..plan.len()).map(|at| !plan[at].is_control() && scheduler.is_open(at));
    let is_open: Vec<bool> = is_open.collect();
    let chosen = batches::choose(plan, &is_open, hello, scheduler.settings);
    let mut cases = Vec::new();
    for (check, chosen) in chosen.into_iter().enumerate() {
        match chosen {
            _ if !is_open[check] || !in_shard[check] => {}
            Ok(indices) => cases.extend(indices.into_iter().map(|index| CaseId { check, index })),
            Err(reason) => scheduler.close(check, Closure::Skipped(reason)),
        }
    }
    cases
}

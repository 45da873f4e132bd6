//! One job: a runtime, its fake servers, and a host process that is replaced as need be.

use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use mcpl_conform_suites::case::Instance;
use mcpl_conform_suites::{Case, Profile};
use tokio::runtime::{Builder, Runtime};

use super::cues::Cueing;
use super::lifespan::Allowance;
use super::order::Order;
use super::session::Session;
use super::shared::Shared;
use super::stage::{Fakes, Stage};
use crate::host::hello::Hello;
use crate::host::reply::Reply;
use crate::host::request::Request;
use crate::run::execution::{Batch, Execution, Purpose, Setup, Status};
use crate::run::plan::CaseId;
use crate::run::plan::errand;

pub(in crate::run) struct Worker {
    session: Option<Session>,
    allowance: Allowance,
    fakes: Fakes,
    runtime: Runtime,
    pub(in crate::run) shared: Arc<Shared>,
    /// The last case of the run that the running host has served.
    pub(super) last_case: Option<CaseId>,
    /// The least time that any case has taken.
    pub(super) quickest: Duration,
}

impl Worker {
    pub(in crate::run) fn for_each_job(shared: &Arc<Shared>) -> Result<Vec<Self>, String> {
        let allowances = Allowance::for_jobs(shared.settings.jobs);
        allowances.map(|it| Self::new(shared, it)).collect()
    }

    fn new(shared: &Arc<Shared>, allowance: Allowance) -> Result<Self, String> {
        let cannot = |cause| format!("cannot start a job: {cause}");
        let runtime = Builder::new_current_thread().enable_all().build();
        Ok(Self {
            session: None,
            allowance,
            fakes: Fakes::new().map_err(cannot)?,
            runtime: runtime.map_err(cannot)?,
            shared: shared.clone(),
            last_case: None,
            quickest: Duration::MAX,
        })
    }

    /// Makes sure that a host is running. The error says what to do.
    pub(in crate::run) fn host(&mut self, profile: Profile) -> Result<&Hello, String> {
        if (self.session.as_ref()).is_some_and(|session| !session.can_serve(profile)) {
            self.retire();
        }
        let session = match self.session.take() {
            Some(session) => session,
            None => (self.runtime).block_on(Session::start(
                &self.shared,
                profile,
                self.fakes.runtime(),
                &self.allowance,
            ))?,
        };
        Ok(&self.session.insert(session).hello)
    }

    /// Whether the running host was slow to start.
    pub(in crate::run) fn has_heavy_host(&self) -> bool {
        self.session.as_ref().is_some_and(|it| it.lifespan.is_heavy)
    }

    pub(in crate::run) fn ask(&mut self, request: Request) -> Result<Reply, String> {
        self.host(self.shared.settings.profile)?;
        let session = self.session.as_mut().expect("a host is running");
        let grace = self.shared.settings.launch.timeouts.grace;
        let reply = self.runtime.block_on(session.ask(request, grace));
        reply.inspect_err(|_| self.retire())
    }

    /// Executes a case once, alone, with fresh credentials.
    pub(in crate::run) fn execute(&mut self, order: &Order) -> Execution {
        self.execute_batch(std::slice::from_ref(order)).remove(0)
    }

    /// Executes cases of one profile together. The executions come back in the same order.
    pub(in crate::run) fn execute_batch(&mut self, orders: &[Order]) -> Vec<Execution> {
        let (mut executions, mut batch) = (Vec::new(), Vec::new());
        let obstacle = self.obstacle(orders[0].profile);
        let ids = Vec::from_iter(orders.iter().map(|_| self.shared.next_id()));
        let (first, size) = (ids[0], ids.len());
        for (order, id) in orders.iter().zip(ids) {
            let setup = Setup {
                id,
                of: order.of,
                purpose: order.purpose,
                profile: order.profile,
                case: order.case.clone(),
                instance: Arc::new(Instance::new(&order.case, &mut *order.rng.borrow_mut())),
                batch: Batch { first, size },
            };
            match obstacle.clone().map_or_else(|| self.stage(&setup), Err) {
                Ok(stage) => batch.push((setup, stage)),
                Err(status) => executions.push(Execution::new(setup, status)),
            }
        }
        if let Some(session) = self.session.as_mut().filter(|_| !batch.is_empty()) {
            let patience = orders.iter().map(|order| order.patience).max();
            let served = session.execute(&batch, patience.expect("there is an order"));
            executions.extend(self.runtime.block_on(served));
            let is_broken = session.is_broken;
            drop(batch);
            executions.iter().for_each(|execution| self.note(execution));
            if is_broken {
                self.retire_watching(&mut executions);
            }
        }
        executions.sort_by_key(|execution| execution.setup.id);
        executions
    }

    /// Ends the host's process, if it has one.
    pub(in crate::run) fn retire(&mut self) {
        self.retire_watching(&mut []);
    }

    /// The same, and adds to `watched` what they leak meanwhile.
    pub(in crate::run) fn retire_watching(&mut self, watched: &mut [Execution]) {
        self.last_case = None;
        if let Some(session) = self.session.take() {
            self.runtime.block_on(session.retire(watched));
        }
    }

    /// Why no case of this profile can be executed now, if none can.
    fn obstacle(&mut self, profile: Profile) -> Option<Status> {
        let stop = self.shared.settings.stop.clone();
        let error = (!stop.is_requested()).then(|| self.host(profile).err());
        match stop.is_requested() {
            true => Some(Status::Interrupted),
            false => error.flatten().map(Status::Unusable),
        }
    }

    fn stage(&mut self, setup: &Setup) -> Result<Stage, Status> {
        if let Some(reason) = self.lacks(&setup.case) {
            return Err(Status::Skipped(reason));
        }
        let unusable = |cause| Status::Unusable(format!("cannot start a fake server: {cause}"));
        let cueing = match self.shared.settings.abilities().outlives_a_case {
            true => Cueing::ByEvent,
            false => Cueing::ByTool,
        };
        self.fakes.stage(setup, cueing).map_err(unusable)
    }

    fn lacks(&self, case: &Case) -> Option<String> {
        if let Some(obstacle) = errand::obstacle(case, self.shared.settings.abilities()) {
            return Some(obstacle.into());
        }
        self.session.as_ref()?.hello.lacks(case)
    }

    fn note(&mut self, Execution { setup, ending, .. }: &Execution) {
        if matches!(setup.purpose, Purpose::Case | Purpose::Retry) {
            self.last_case = Some(setup.of);
        }
        if ending.status == Status::Exercised && !ending.slowest.is_zero() {
            self.quickest = self.quickest.min(ending.slowest);
        }
    }
}

/// Hands `items` out to the workers, each on a thread of its own, until there are no more.
pub(in crate::run) fn share<T>(
    workers: &mut [Worker],
    items: impl Iterator<Item = T> + Send,
    work: impl Fn(&mut Worker, T) + Sync,
) {
    let items = Mutex::new(items);
    let next = || items.lock().expect("no job has panicked").next();
    on_each(workers, |worker| {
        while let Some(item) = next() {
            work(worker, item);
        }
    });
}

/// Does `work` with every worker at once.
pub(in crate::run) fn on_each(workers: &mut [Worker], work: impl Fn(&mut Worker) + Sync) {
    thread::scope(|scope| {
        for worker in workers {
            scope.spawn(|| work(worker));
        }
    });
}

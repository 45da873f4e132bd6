//! One job: a runtime, its fake servers, and a host process that is replaced as need be.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::Instant;

use mcpl_conform_suites::case::Instance;
use mcpl_conform_suites::credential::{Recipe, Source};
use mcpl_conform_suites::{Case, Profile};
use tokio::runtime::{Builder, Runtime};

use super::cues::Cueing;
use super::lifespan::Allowance;
use super::order::Order;
use super::pace::A_WAIT;
use super::session::Session;
use super::shared::Shared;
use super::stage::{Fakes, Stage};
use crate::host::hello::Hello;
use crate::host::reply::Reply;
use crate::host::request::HostRequest;
use crate::run::execution::{Batch, Execution, Purpose, Setup, Status};
use crate::run::plan::CaseId;
use crate::run::plan::errand;

pub(in crate::run) struct Worker {
    job: usize,
    session: Option<Session>,
    allowance: Allowance,
    fakes: Fakes,
    runtime: Runtime,
    pub(in crate::run) shared: Arc<Shared>,
    /// The last case of the run that the running host has served.
    pub(super) last_case: Option<CaseId>,
    /// By what it asks of the host, the last case that the host got through.
    precedents: HashMap<String, Arc<Case>>,
    /// Whether the next process is kept running after its cases.
    pub(super) outlasts: bool,
}

impl Worker {
    pub(in crate::run) fn for_each_job(shared: &Arc<Shared>) -> Result<Vec<Self>, String> {
        let allowances = Allowance::for_jobs(shared.settings.jobs);
        allowances
            .enumerate()
            .map(|it| Self::new(shared, it))
            .collect()
    }

    /// One beside those for the jobs.
    pub(super) fn spare(shared: &Arc<Shared>) -> Result<Self, String> {
        let whole = Allowance::for_jobs(1).next().expect("there is one job");
        Self::new(shared, (0, whole))
    }

    fn new(shared: &Arc<Shared>, (job, allowance): (usize, Allowance)) -> Result<Self, String> {
        let cannot = |cause| format!("cannot start a job: {cause}");
        let runtime = Builder::new_current_thread().enable_all().build();
        Ok(Self {
            job,
            session: None,
            allowance,
            fakes: Fakes::new().map_err(cannot)?,
            runtime: runtime.map_err(cannot)?,
            shared: shared.clone(),
            last_case: None,
            precedents: HashMap::new(),
            outlasts: false,
        })
    }

    /// Makes sure that a host is running. The error says what to do.
    pub(in crate::run) fn host(&mut self, profile: Profile) -> Result<&Hello, String> {
        if (self.session.as_ref()).is_some_and(|session| !session.can_serve(profile)) {
            self.retire();
        }
        let habits = &self.shared.settings.launch.habits;
        let start = || {
            let (fakes, allowance) = (self.fakes.runtime(), &self.allowance);
            let session = Session::start(&self.shared, profile, fakes, allowance, self.outlasts);
            self.runtime.block_on(session)
        };
        let session = match (self.session.take(), habits.needs_privileges()) {
            (Some(session), _) => session,
            (None, true) => start()?,
            // Its first start may be what shows that.
            (None, false) => start().or_else(|why| match habits.needs_privileges() {
                true => start(),
                false => Err(why),
            })?,
        };
        Ok(&self.session.insert(session).hello)
    }

    /// Whether the running host was slow to start.
    pub(in crate::run) fn has_heavy_host(&self) -> bool {
        self.session.as_ref().is_some_and(|it| it.lifespan.is_heavy)
    }

    pub(in crate::run) fn ask(&mut self, request: HostRequest) -> Result<Reply, String> {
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
        let executions = self.execute_unretired(orders);
        if self.session.as_ref().is_some_and(|it| it.is_broken) {
            self.retire();
        }
        executions
    }

    fn execute_unretired(&mut self, orders: &[Order]) -> Vec<Execution> {
        let (mut executions, mut batch) = (Vec::new(), Vec::new());
        let obstacle = self.obstacle(orders[0].profile);
        let ids = Vec::from_iter(orders.iter().map(|_| self.shared.next_id()));
        let (first, size) = (ids[0], ids.len());
        let process = self
            .session
            .as_ref()
            .and_then(Session::process)
            .unwrap_or(first);
        for (order, id) in orders.iter().zip(ids) {
            let setup = Setup {
                id,
                of: order.of,
                purpose: order.purpose,
                profile: order.profile,
                case: order.case.clone(),
                instance: Arc::new(Instance::new(&order.case, &mut *order.rng.borrow_mut())),
                batch: Batch {
                    first,
                    size,
                    process,
                },
            };
            match obstacle.clone().map_or_else(|| self.stage(&setup), Err) {
                Ok(stage) => batch.push((setup, stage)),
                Err(status) => executions.push(Execution::new(setup, status)),
            }
        }
        if let Some(session) = self.session.as_mut().filter(|_| !batch.is_empty()) {
            let patience = orders.iter().map(|order| order.patience).max();
            let served = session.execute(&batch, patience.expect("there is an order"));
            executions.extend((self.shared.pace).during(first, || self.runtime.block_on(served)));
            executions.iter().for_each(|execution| self.note(execution));
        }
        executions.sort_by_key(|execution| execution.setup.id);
        executions
    }

    /// Executes a batch. Also gives, by the name of each place, which of `tags` it then showed.
    pub(super) fn execute_with_tags(
        &mut self,
        orders: &[Order],
        tags: Vec<String>,
    ) -> (Vec<Execution>, BTreeMap<String, BTreeSet<usize>>) {
        self.retire();
        let _ = self.host(orders[0].profile);
        self.session.as_mut().map(|it| it.records.swap_tags(tags));
        let executions = self.execute_unretired(orders);
        let tagged = self
            .session
            .as_mut()
            .map(|it| it.records.swap_tags(Vec::new()));
        self.retire();
        (executions, tagged.unwrap_or_default())
    }

    /// A case that asks the same of the host as this one, and that the host got through.
    pub(super) fn precedent(&self, case: &Case) -> Option<Arc<Case>> {
        self.precedents.get(&demands(case)).cloned()
    }

    /// Ends the host's process, if it has one.
    pub(in crate::run) fn retire(&mut self) {
        self.last_case = None;
        if let Some(session) = self.session.take() {
            self.runtime.block_on(session.retire(&self.fakes));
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
        let abilities = self.shared.settings.abilities();
        let hello = self.session.as_ref().map(|it| &it.hello);
        if let Some(reason) = hello.and_then(|it| errand::lack(&setup.case, it, abilities)) {
            return Err(Status::Skipped(reason));
        }
        let is_an_argument = |it: &Recipe| it.source == Source::in_arguments();
        if setup.profile == Profile::Mcpl && setup.case.credentials.iter().any(is_an_argument) {
            return Err(Status::Skipped(
                "`mcpl` doesn't cover a credential that only an argument holds".into(),
            ));
        }
        let unusable = |cause| Status::Unusable(format!("cannot start a fake server: {cause}"));
        let cueing = match abilities.outlives_a_case {
            true => Cueing::ByEvent,
            false => Cueing::ByTool,
        };
        self.fakes.stage(setup, cueing).map_err(unusable)
    }

    fn note(&mut self, Execution { setup, ending, .. }: &Execution) {
        if matches!(setup.purpose, Purpose::Case | Purpose::Retry) {
            self.last_case = Some(setup.of);
        }
        if ending.status == Status::Exercised && !setup.case.is_sequence() {
            (self.precedents).insert(demands(&setup.case), setup.case.clone());
        }
        if ending.status == Status::Exercised && !ending.slowest.is_zero() {
            self.shared.pace.note(ending.slowest);
        }
    }
}

/// What a host may call unsupported: the case's transport, era, operations and sources.
fn demands(case: &Case) -> String {
    let steps = Vec::from_iter(case.steps.iter().map(|it| (it.op, &it.name)));
    let sources = Vec::from_iter(case.credentials.iter().map(|it| it.source.kind()));
    format!("{} {} {steps:?} {sources:?}", case.transport, case.era)
}

/// Hands `items` out to the workers, each on a thread of its own, until there are no more.
pub(in crate::run) fn share<T>(
    workers: &mut [Worker],
    items: impl Iterator<Item = T> + Send,
    work: impl Fn(&mut Worker, T) + Sync,
) {
    let (items, has_ended) = (Mutex::new(Some(items)), Condvar::new());
    let next = |worker: &Worker| {
        let mut items = items.lock().expect("no job has panicked");
        while items.is_some() && !worker.shared.pace.needs(worker.job, Instant::now()) {
            let waited = has_ended.wait_timeout(items, A_WAIT / 4);
            items = waited.expect("no job has panicked").0;
        }
        let item = items.as_mut()?.next();
        if item.is_none() {
            *items = None;
            has_ended.notify_all();
        }
        item
    };
    on_each(workers, |worker| {
        while let Some(item) = next(worker) {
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

//! The experiments that an examination may ask for, and their answers.
//!
//! An examination never runs one itself. It is repeated as answers come in, and each new question
//! is charged to a budget in one fixed order. So neither time nor the number of jobs has a say in
//! which causes are found.
//!
//! A program that takes batches gets each question in company first. Company can hide a leak, and
//! can't make one up, so a question that shows nothing there is asked again alone, unless the
//! program has leaked that way for as many cases of one launch.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Mutex;

use mcpl_conform_suites::{Case, Profile};

use super::suspect::Suspect;
use crate::host::driver::Abilities;
use crate::run::execute::order::Order;
use crate::run::execute::retry;
use crate::run::execute::scheduler::Scheduler;
use crate::run::execute::worker::{self, Worker};
use crate::run::execution::{Batch, Execution, Purpose};
use crate::run::ledger::Candidate;
use crate::run::plan::{CaseId, batches};

/// So many questions in company cost as much as one alone, or as the launch that they share.
const ALONE: usize = 10;

/// Why an examination can't go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pause {
    Waiting,
    OutOfBudget,
}

pub(super) type Asked<T> = Result<T, Pause>;

/// Answers what a host does with a case. It is all that a diagnosis knows of hosts.
pub(super) trait Oracle {
    /// An execution of `case` that either `shows` what is looked for, or had no company to hide it.
    fn showing(
        &self,
        about: &Suspect,
        case: Case,
        shows: &dyn Fn(&Execution) -> bool,
    ) -> Asked<&Execution>;

    fn alone(&self, about: &Candidate, case: Case) -> Asked<&Execution>;

    /// Whether an experiment costs a launch.
    fn is_costly(&self) -> bool;
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Question {
    /// The profile that the host is told.
    profile: Profile,
    /// The kind of case that it may share a launch with.
    company: Option<String>,
    case: String,
}

#[derive(Default)]
pub(super) struct Answers {
    executions: HashMap<Question, Execution>,
    /// Whether a process that gave one is still there.
    may_change: bool,
}

struct Experiment {
    question: Question,
    case: Case,
    of: CaseId,
    looks_for_a_crash: bool,
    /// Whether its answer may come only when the host's process ends.
    is_late: bool,
}

/// A launch that questions share.
#[derive(PartialEq, Eq, Hash)]
enum SharedLaunch {
    Made(Batch),
    /// The next one for this company.
    Next(String),
}

/// One round of examinations.
struct Lab<'a> {
    answers: &'a Answers,
    abilities: Abilities,
    /// What is left of the budget, in questions that have company.
    left: Cell<usize>,
    launches: RefCell<HashSet<SharedLaunch>>,
    charged: RefCell<HashSet<Question>>,
    wanted: RefCell<Vec<Experiment>>,
}

impl Oracle for Lab<'_> {
    fn showing(
        &self,
        about: &Suspect,
        case: Case,
        shows: &dyn Fn(&Execution) -> bool,
    ) -> Asked<&Execution> {
        if let Some(company) = batches::company(&case, self.abilities) {
            let is_alike = batches::company(about.case, self.abilities).as_ref() == Some(&company);
            let harmless = if is_alike { about.most_in_a_launch } else { 1 };
            let execution = self.ask(about.candidate, case.clone(), Some(company))?;
            if execution.setup.batch.size <= harmless || shows(execution) {
                return Ok(execution);
            }
        }
        self.alone(about.candidate, case)
    }

    fn alone(&self, about: &Candidate, case: Case) -> Asked<&Execution> {
        self.ask(about, case, None)
    }

    fn is_costly(&self) -> bool {
        !self.abilities.outlives_a_case
    }
}

impl<'a> Lab<'a> {
    fn new(answers: &'a Answers, abilities: Abilities, experiments: usize) -> Self {
        Self {
            answers,
            abilities,
            left: Cell::new(experiments * ALONE),
            launches: RefCell::default(),
            charged: RefCell::default(),
            wanted: RefCell::default(),
        }
    }

    fn ask(
        &self,
        about: &Candidate,
        mut case: Case,
        company: Option<String>,
    ) -> Asked<&'a Execution> {
        // Findings of several checks then ask the same question.
        case.rows.clear();
        let attempt = case.about.parse::<usize>().is_ok();
        case.about.retain(|_| attempt);
        let setup = &about.example.setup;
        let question = Question {
            profile: setup.profile,
            company,
            case: serde_json::to_string(&case).expect("a case is JSON"),
        };
        let answer = self.answers.executions.get(&question);
        if !self.charged.borrow().contains(&question) {
            self.charge(&question, answer)?;
            (self.wanted.borrow_mut()).extend(answer.is_none().then(|| Experiment {
                question,
                case,
                of: setup.of,
                looks_for_a_crash: about.key.sink.is_none(),
                is_late: about.symptom().is_late(),
            }));
        }
        answer.ok_or(Pause::Waiting)
    }

    fn charge(&self, question: &Question, answer: Option<&Execution>) -> Asked<()> {
        let mut launches = self.launches.borrow_mut();
        let launch = question.company.clone().map(|company| match answer {
            Some(execution) => SharedLaunch::Made(execution.setup.batch),
            None => SharedLaunch::Next(company),
        });
        let cost = match &launch {
            Some(launch) if launches.contains(launch) => 1,
            _ => ALONE,
        };
        // As much again is held back for each one under way, since its answer may call for another.
        let wanted = self.wanted.borrow();
        let cost_of = |it: &Experiment| it.question.company.as_ref().map_or(ALONE, |_| 1);
        if cost + wanted.iter().map(cost_of).sum::<usize>() > self.left.get() {
            return Err(Pause::OutOfBudget);
        }
        self.left.set(self.left.get() - cost);
        launches.extend(launch);
        self.charged.borrow_mut().insert(question.clone());
        Ok(())
    }
}

/// The same case, as a question that has no answer yet.
pub(super) fn another_try(mut case: Case) -> Case {
    case.about = (case.about.parse().map_or(0, |tries: usize| tries + 1)).to_string();
    case
}

impl Answers {
    /// Repeats `examine` until it waits for no experiment, and no answer can change.
    pub(super) fn settle<T>(
        &mut self,
        scheduler: &Scheduler,
        workers: &mut [Worker],
        budget: usize,
        examine: impl Fn(&dyn Oracle) -> T,
    ) -> T {
        let (settings, mut done) = (scheduler.settings, 0);
        loop {
            let budget = if settings.stop.is_requested() {
                0
            } else {
                budget
            };
            let lab = Lab::new(self, settings.abilities(), budget);
            let (result, wanted) = (examine(&lab), lab.wanted.take());
            (settings.progress)("experiments", done, done + wanted.len() as u64);
            done += wanted.len() as u64;
            match (wanted.is_empty(), self.may_change) {
                (true, false) => return result,
                (true, true) => self.make_final(workers),
                (false, _) => self.obtain(scheduler, workers, wanted),
            }
        }
    }

    fn obtain(&mut self, scheduler: &Scheduler, workers: &mut [Worker], wanted: Vec<Experiment>) {
        let is_late = wanted.iter().any(|it| it.is_late);
        let mut companies: BTreeMap<_, Vec<&Experiment>> = BTreeMap::new();
        let mut launches = Vec::new();
        for experiment in &wanted {
            let Question {
                profile, company, ..
            } = &experiment.question;
            match company {
                Some(company) => companies
                    .entry((profile, company))
                    .or_default()
                    .push(experiment),
                None => launches.push(vec![experiment]),
            }
        }
        let most = scheduler.settings.abilities().most_at_once;
        let shared = companies.values().flat_map(|it| it.chunks(most));
        let executions = Mutex::new(&mut self.executions);
        let mut launches = Vec::from_iter(shared.chain(launches.iter().map(Vec::as_slice)));
        if most > 1 {
            launches.sort_by_key(|it| batches::longest_first(&it[0].case, it.len()));
        }
        worker::share(workers, launches.into_iter(), |worker, batch| {
            let questions = batch.iter().map(|it| it.question.clone());
            let answers = questions.zip(execute(scheduler, worker, batch));
            (executions.lock().expect("no job has panicked")).extend(answers);
        });
        self.may_change = true;
        if is_late {
            self.make_final(workers);
        }
    }

    /// Ends the hosts, since a record that is slow to come must not pass for none.
    fn make_final(&mut self, workers: &mut [Worker]) {
        worker::on_each(workers, Worker::retire);
        self.may_change = false;
    }
}

fn execute(scheduler: &Scheduler, worker: &mut Worker, batch: &[&Experiment]) -> Vec<Execution> {
    let rngs = Vec::from_iter(batch.iter().map(|it| {
        let Question { company, case, .. } = &it.question;
        scheduler.rng(
            it.of,
            &format!("{}{case}", company.as_deref().unwrap_or("")),
        )
    }));
    let orders = Vec::from_iter(batch.iter().zip(&rngs).map(|(experiment, rng)| Order {
        case: experiment.case.clone().into(),
        purpose: Purpose::Experiment,
        ..scheduler.order(experiment.of, rng)
    }));
    let mut executions = retry::decide_batch(worker, &orders);
    for ((execution, order), experiment) in executions.iter_mut().zip(&orders).zip(batch) {
        if experiment.looks_for_a_crash {
            retry::follow_up(worker, execution, order);
        }
    }
    executions
}

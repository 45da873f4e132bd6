//! Keeps one process running past the intervals at which hosts flush their logs and telemetry. A host
//! that is only ever stopped before that would keep its leaks to itself.

use std::sync::Arc;
use std::thread;

use mcpl_conform_fake_servers::script::Action;

use super::order::Patience;
use super::scheduler::Scheduler;
use super::shared::Shared;
use super::ways;
use super::worker::Worker;
use crate::host::driver::may_go_unanswered;
use crate::host::preset::ProgramKind;
use crate::run::event::LedgerEvent;
use crate::run::factor;
use crate::run::plan::CaseId;

/// With so many cases, an adapter's or an agent's run takes about as long as the wait anyway.
const MANY_CASES: usize = 1_000;
/// How many calls that fail it is given, and as many that succeed.
const OF_EACH: usize = 4;

/// Runs `cases`, and some of them once more in a process that is kept running. An agent is kept by
/// its model's last reply. Nothing keeps a command, which ends as soon in production.
pub(in crate::run) fn run(
    scheduler: &Scheduler,
    shared: &Arc<Shared>,
    workers: &mut [Worker],
    cases: Vec<CaseId>,
) {
    let settings = scheduler.settings;
    let kind = settings.launch.program.preset().map(|it| it.kind);
    let may_be_due = matches!(kind, None | Some(ProgramKind::Agent));
    let is_due = kind == Some(ProgramKind::Gateway) || (may_be_due && cases.len() >= MANY_CASES);
    let outlast = |cases: &[CaseId]| {
        if settings.is_for_a_verdict() && !settings.launch.timeouts.linger.is_zero() {
            match Worker::spare(shared) {
                Ok(worker) => execute(scheduler, worker, &sample(scheduler, cases)),
                Err(why) => shared.record(LedgerEvent::Problem(why)),
            }
        }
    };
    let is_beside = is_due && settings.jobs > 1;
    thread::scope(|scope| {
        if is_beside {
            scope.spawn(|| outlast(&cases));
        }
        ways::run(scheduler, workers, cases.clone());
    });
    if !is_beside && (is_due || may_be_due) && !scheduler.is_halted() {
        scheduler.settle(workers);
        if is_due || settings.launch.habits.has_exported() {
            outlast(&cases);
        }
    }
}

/// A few plain cases that one launch can take, the failures first; or else any one.
fn sample(scheduler: &Scheduler, cases: &[CaseId]) -> Vec<CaseId> {
    let (settings, abilities) = (scheduler.settings, scheduler.settings.abilities());
    let (mut calls, mut shared) = ([Vec::new(), Vec::new()], None);
    for &id in cases {
        let planned = &scheduler.plan[id.check];
        let case = planned.case(settings.seed, id.index);
        let own = (case.era, planned.profile_in(settings.profile));
        let is_a_call = matches!(&case.script.rules[..], [rule] if rule.on == "tools/call");
        let is_ordinary =
            factor::is_plain(&case) && !may_go_unanswered(&case) && !case.credentials.is_empty();
        if is_a_call && is_ordinary && *shared.get_or_insert(own) == own {
            let alike =
                &mut calls[usize::from(case.script.actions().all(|it| *it == Action::Answer))];
            alike.extend((alike.len() < OF_EACH).then_some(id));
        }
        if calls.iter().all(|it| it.len() == OF_EACH) {
            break;
        }
    }
    let mut sample = calls.concat();
    sample.extend(cases.first().filter(|_| sample.is_empty()));
    if !abilities.outlives_a_case {
        sample.truncate(abilities.most_at_once);
    }
    sample
}

fn execute(scheduler: &Scheduler, mut worker: Worker, cases: &[CaseId]) {
    worker.outlasts = true;
    for batch in cases.chunks(scheduler.settings.abilities().most_at_once) {
        let rngs = Vec::from_iter(batch.iter().map(|&of| scheduler.rng(of, "outlasting")));
        let orders = batch.iter().zip(&rngs);
        let orders = orders.map(|(&of, rng)| scheduler.order(of, rng).again(Patience::Usual));
        worker.execute_batch(&Vec::from_iter(orders));
    }
    worker.retire();
}

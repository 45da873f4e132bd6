//! Executes a case as often as it takes to be sure of how it ends, so that a busy machine, or
//! another case, is never blamed on this one. What each try leaks is in the ledger already.

use std::sync::Arc;
use std::time::Duration;

use mcpl_conform_fake_servers::script::Action;
use mcpl_conform_suites::Case;
use mcpl_conform_suites::case::Outcome;

use super::order::{Order, Patience};
use super::worker::Worker;
use crate::model::text::seconds;
use crate::run::execution::{Execution, Misbehaviour, Purpose, Status};
use crate::run::plan::errand::one_call;

/// An operation that takes longer than this must grow no faster than its input.
const SLOW: Duration = Duration::from_secs(2);
/// How many times longer it may take than on a quarter of the input.
const MOST_GROWTH: u32 = 10;
const TIMINGS: usize = 3;

/// The execution that decides each case, in the same order. None is a refusal.
pub(in crate::run) fn decide_batch(worker: &mut Worker, orders: &[Order]) -> Vec<Execution> {
    if let [order] = orders {
        return vec![decide(worker, order)];
    }
    let mut executions = worker.execute_batch(orders);
    let those = |executions: &[Execution], wanted: fn(&Status) -> bool| -> Vec<usize> {
        let places = 0..executions.len();
        places
            .filter(|&at| wanted(executions[at].status()))
            .collect()
    };

    // A refusal counts only beside a case that the host takes. That one comes last, since a program
    // may take only so many servers.
    let refused = those(&executions, |status| *status == Status::Refused);
    if let Some(&first) = refused.first() {
        let mut again = Vec::from_iter(refused.iter().map(|&at| orders[at].again(Patience::Usual)));
        again.push(health_check(&orders[first]));
        let mut again = worker.execute_batch(&again);
        if again.pop().is_some_and(|it| it.is_exercised()) {
            for (at, execution) in refused.into_iter().zip(again) {
                executions[at] = match *execution.status() == Status::Refused {
                    true => skipped(execution),
                    false => execution,
                };
            }
        }
    }

    // One case may have spoiled the launch for the others.
    let failed = those(&executions, |status| {
        !matches!(
            status,
            Status::Exercised | Status::Skipped(_) | Status::Interrupted
        )
    });
    for half in failed.chunks(failed.len().div_ceil(2).max(1)) {
        let patience = if half.len() == 1 {
            Patience::Doubled
        } else {
            Patience::Usual
        };
        let again = Vec::from_iter(half.iter().map(|&at| orders[at].again(patience)));
        for (&at, execution) in half.iter().zip(decide_batch(worker, &again)) {
            executions[at] = execution;
        }
    }
    executions
}

/// The execution that decides the case. It is never a refusal.
pub(in crate::run) fn decide(worker: &mut Worker, order: &Order) -> Execution {
    let mut execution = try_once(worker, order);
    let status = execution.status();
    let has_failed = matches!(status, Status::Inconclusive(_) | Status::Stalled(_))
        || (execution.ending.violation.is_some() && *status != Status::Interrupted);
    if has_failed && order.patience == Patience::Usual {
        execution = try_once(worker, &order.again(Patience::Doubled));
    }
    let is_a_race = (order.case.steps.iter()).any(|step| step.expect == Outcome::Timeout);
    if is_a_race && matches!(execution.status(), Status::Inconclusive(_)) {
        execution = try_once(worker, &order.again(Patience::Utmost));
    }
    let ending = &mut execution.ending;
    let allowed = SLOW.max(worker.shared.pace.quickest() * MOST_GROWTH);
    if ending.status == Status::Exercised && ending.slowest > allowed {
        let growth = growth(worker, &order.again(Patience::Timed), ending.slowest);
        ending.status = growth.map_or(Status::Exercised, Status::Stalled);
    }
    execution
}

/// Sees whether the host outlives the case that it has just served. If not, that case crashed it.
pub(in crate::run) fn follow_up(worker: &mut Worker, execution: &mut Execution, order: &Order) {
    let outlives_a_case = worker.shared.settings.abilities().outlives_a_case;
    if !execution.is_exercised() || !outlives_a_case {
        return;
    }
    let plain_call = order.beside(one_call(&order.case, Action::Answer, Outcome::Ok));
    if let Status::Crashed(mut how) = worker.execute(&plain_call).ending.status {
        how.location = "just after the case".into();
        execution.ending.status = Status::Crashed(how);
    }
}

/// A refusal is a skip only if the host repeats it, and while it still takes what it took before.
fn try_once(worker: &mut Worker, order: &Order) -> Execution {
    let execution = worker.execute(order);
    let is_declined = matches!(execution.status(), Status::Declined(_));
    // Until the controls have passed there is nothing to compare with, and they judge a skip.
    if execution.status().refusal().is_none() || (is_declined && order.taken.is_none()) {
        return skipped(execution);
    }
    let precedent = worker.precedent(&order.case).filter(|_| is_declined);
    let check = precedent.map_or_else(|| health_check(order), |case| order.beside(case));
    let is_well = |worker: &mut Worker| worker.execute(&check).is_exercised();
    let was_well = is_well(worker);
    if !was_well {
        worker.retire();
    } else if order.purpose == Purpose::Experiment {
        return skipped(execution);
    }
    let mut execution = worker.execute(&order.again(order.patience));
    if let Some(refusal) = execution
        .status()
        .refusal()
        .filter(|_| !was_well && !is_well(worker))
    {
        let reason = match is_declined {
            true => format!("{refusal}; and then it refused a case that it took before"),
            false => format!("{refusal}, and then one that it took before"),
        };
        execution.ending.status = Status::Inconclusive(reason);
    }
    skipped(execution)
}

/// Makes a skip of a refusal.
fn skipped(mut execution: Execution) -> Execution {
    if let Some(reason) = execution.status().refusal() {
        execution.ending.status = Status::Skipped(reason.into());
    }
    execution
}

fn health_check<'a>(like: &Order<'a>) -> Order<'a> {
    let plain_call = || Arc::new(one_call(&like.case, Action::Answer, Outcome::Ok));
    like.beside(like.taken.clone().unwrap_or_else(plain_call))
}

/// Evidence that the case, which took `first`, takes more than linear time.
fn growth(worker: &mut Worker, order: &Order, first: Duration) -> Option<Misbehaviour> {
    let mut quarter = Case::clone(&order.case);
    (quarter.script.templates_mut()).for_each(|template| template.scale_down(4));
    if quarter == *order.case {
        return None;
    }
    let quarter = order.beside(quarter);
    let mut time = |order| {
        let ending = worker.execute(order).ending;
        (ending.status == Status::Exercised).then_some(ending.slowest)
    };
    // Not the best: a busy machine may give a short run a core to itself, and never a long one.
    let mut small = Vec::from_iter((0..TIMINGS).filter_map(|_| time(&quarter)));
    small.sort();
    let small = *small.get(small.len() / 2)?;
    let allowed = SLOW.max(small * MOST_GROWTH);
    let mut full = first;
    for _ in 1..TIMINGS {
        if full <= allowed {
            break;
        }
        // A run that gives no time, as one that is too slow even to finish, speaks for no one.
        full = time(order).map_or(full, |again| again.min(full));
    }
    (full > allowed).then(|| Misbehaviour {
        summary: "the host takes more than linear time".into(),
        location: String::new(),
        seen: vec![format!(
            "it took {} at best, and usually {} on a quarter of the input",
            seconds(full),
            seconds(small)
        )],
    })
}

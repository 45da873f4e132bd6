//! The long search: more and more cases of every check, until the time is up.

use std::time::{Duration, Instant};

use super::sweep::Sweep;
use super::worker::Worker;

/// In each round a check that mixes sources, sites, forms and cuts gets this many cases, and any
/// other gets one.
const MIXED_CASES: usize = 200;

pub(super) fn run(sweep: &Sweep, workers: &mut [Worker], started: Instant, duration: Duration) {
    let is_worth_it = |&at: &usize| {
        let (planned, tally) = (&sweep.plan[at], sweep.tally(at));
        !planned.is_control() && planned.saved().is_none() && !tally.is_over && tally.exercised > 0
    };
    let checks: Vec<usize> = (0..sweep.plan.len()).filter(is_worth_it).collect();
    let goes_on = || {
        (sweep.settings.progress)("seconds", started.elapsed().as_secs(), duration.as_secs());
        started.elapsed() < duration
    };
    let rounds = (0..).take_while(|_| checks.iter().any(is_worth_it));
    let batches = rounds.flat_map(|round| {
        checks.iter().map(move |&at| {
            let planned = &sweep.plan[at];
            let size = if planned.name().starts_with("mixed/") {
                MIXED_CASES
            } else {
                1
            };
            let start = planned.cases(sweep.settings.cases) + round * size;
            (at, start..start + size)
        })
    });
    sweep.run_while(workers, batches.take_while(|_| goes_on()), goes_on);
}

//! The long search: more and more cases of every check, until the time is up.

use std::time::{Duration, Instant};

use super::scheduler::Scheduler;
use super::worker::Worker;
use crate::run::plan::{CaseId, batches};

/// In each round a check that mixes sources, sites, forms and cuts, or generates sequences, gets this
/// many cases, and any other gets one.
const MIXED_CASES: usize = 200;

pub(in crate::run) fn run(
    scheduler: &Scheduler,
    workers: &mut [Worker],
    started: Instant,
    duration: Duration,
) {
    give_back_large_blocks();
    let (plan, settings) = (scheduler.plan, scheduler.settings);
    let is_worth_it = |&at: &usize| {
        let ledger = scheduler.shared.ledger();
        let (planned, tally) = (&plan[at], ledger.tally(at));
        !planned.is_control() && planned.saved().is_none() && tally.is_open() && tally.exercised > 0
    };
    let checks: Vec<usize> = (0..plan.len()).filter(is_worth_it).collect();
    let goes_on = |_| {
        (settings.progress)("seconds", started.elapsed().as_secs(), duration.as_secs());
        started.elapsed() < duration
    };
    let rounds = (0..).take_while(|_| checks.iter().any(is_worth_it));
    let shares = rounds.flat_map(|round| {
        let cases = checks.iter().flat_map(|&check| {
            let size = if plan[check].is_random() {
                MIXED_CASES
            } else {
                1
            };
            let start = plan[check].cases(settings.cases) + round * size;
            (start..start + size).map(move |index| CaseId { check, index })
        });
        batches::shares(plan, settings, cases.collect())
    });
    scheduler.run_while(workers, shares.take_while(|_| goes_on(0)), goes_on);
}

/// Left to itself, glibc comes to keep the largest blocks that each thread has ever freed, which
/// doubles the memory of a long search.
fn give_back_large_blocks() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, and only tunes later allocations.
    unsafe {
        nix::libc::mallopt(nix::libc::M_MMAP_THRESHOLD, 256 << 10);
    }
}

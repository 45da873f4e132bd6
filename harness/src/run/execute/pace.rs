//! How fast the host is, and which jobs are worth a process of one that is slow to start: one for
//! each core, and one more for each that is waiting out a timeout.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, OnceLock};
use std::time::{Duration, Instant};

use crate::records::ExecutionId;

/// An execution that takes longer is waiting for something.
pub(super) const A_WAIT: Duration = Duration::from_millis(300);

#[derive(Default)]
pub(in crate::run) struct Pace {
    /// How many jobs work while none waits, if not all do.
    pub(in crate::run) steady_jobs: OnceLock<usize>,
    under_way: Mutex<HashMap<ExecutionId, Instant>>,
    quickest: Mutex<Option<Duration>>,
}

impl Pace {
    pub(super) fn during<T>(&self, id: ExecutionId, execute: impl FnOnce() -> T) -> T {
        self.under_way().insert(id, Instant::now());
        let result = execute();
        self.under_way().remove(&id);
        result
    }

    pub(super) fn needs(&self, job: usize, now: Instant) -> bool {
        let under_way = self.under_way();
        let waiting = under_way.values().filter(|it| now - **it > A_WAIT).count();
        (self.steady_jobs.get()).is_none_or(|steady| job < steady + waiting)
    }

    pub(super) fn note(&self, took: Duration) {
        let mut quickest = self.quickest.lock().expect("no job has panicked");
        *quickest = Some(quickest.map_or(took, |it| it.min(took)));
    }

    /// The least time that a case has taken on any job, since a job's first case may be a slow one.
    pub(super) fn quickest(&self) -> Duration {
        let quickest = self.quickest.lock().expect("no job has panicked");
        quickest.unwrap_or_default()
    }

    fn under_way(&self) -> MutexGuard<'_, HashMap<ExecutionId, Instant>> {
        self.under_way.lock().expect("no job has panicked")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_that_waits_makes_room_for_one_more() {
        let (pace, now) = (Pace::default(), Instant::now());
        let working = |at| (0..6).filter(|&job| pace.needs(job, at)).count();
        assert_eq!(working(now), 6);
        pace.steady_jobs.set(2).unwrap();
        let later = now + Duration::from_secs(60);
        let during = pace.during(ExecutionId(0), || [working(now), working(later)]);
        assert_eq!((during, working(later)), ([2, 3], 2));
    }
}

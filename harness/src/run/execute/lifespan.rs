//! When a host process is replaced. That keeps the harness's memory flat, and chance matches rare.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

const MOST_EXECUTIONS: usize = 1_000;
const MOST_EXECUTIONS_IF_HEAVY: usize = 4_000;
const MOST_CREDENTIAL_BYTES: usize = 400_000;
/// More jobs than these cost more memory, and not ever more starts.
const MOST_SHARES: usize = 7;

/// What one job's process may serve. The first job has a whole allowance, so that a leak which takes
/// a long life still shows. The others divide one, so that memory doesn't grow with the jobs.
pub(super) struct Allowance {
    is_whole: bool,
    /// How many living processes divide the other one.
    sharers: Arc<AtomicUsize>,
}

pub(super) struct Lifespan {
    sharers: Option<Arc<AtomicUsize>>,
    pub(super) is_heavy: bool,
    credential_bytes: usize,
}

impl Allowance {
    /// One for each job of a run.
    pub(super) fn for_jobs(jobs: usize) -> impl Iterator<Item = Self> {
        let sharers = Arc::new(AtomicUsize::new(0));
        (0..jobs).map(move |job| Self {
            is_whole: job == 0,
            sharers: sharers.clone(),
        })
    }

    pub(super) fn begin(&self, is_heavy: bool) -> Lifespan {
        let sharers = (!self.is_whole).then(|| self.sharers.clone());
        if let Some(sharers) = &sharers {
            sharers.fetch_add(1, Relaxed);
        }
        Lifespan {
            sharers,
            is_heavy,
            credential_bytes: 0,
        }
    }
}

impl Lifespan {
    pub(super) fn add_credentials(&mut self, bytes: usize) {
        self.credential_bytes += bytes;
    }

    pub(super) fn is_over(&self, executions: usize) -> bool {
        let sharers = self.sharers.as_ref().map_or(1, |it| it.load(Relaxed));
        let shares = sharers.min(MOST_SHARES);
        let most = match self.is_heavy {
            true => MOST_EXECUTIONS_IF_HEAVY,
            false => MOST_EXECUTIONS,
        };
        executions * shares >= most || self.credential_bytes * shares >= MOST_CREDENTIAL_BYTES
    }
}

impl Drop for Lifespan {
    fn drop(&mut self) {
        if let Some(sharers) = &self.sharers {
            sharers.fetch_sub(1, Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many executions each of the first `working` of six jobs serves.
    fn served(working: usize, is_heavy: bool, credential_bytes: usize) -> Vec<usize> {
        let jobs = Vec::from_iter(Allowance::for_jobs(6));
        // A process that is gone takes no share.
        drop(jobs[5].begin(is_heavy));
        let mut lives = Vec::from_iter(jobs[..working].iter().map(|it| it.begin(is_heavy)));
        let serve = |life: &mut Lifespan| {
            let ends_it = |&executions: &usize| {
                life.add_credentials(credential_bytes);
                life.is_over(executions)
            };
            (1..).find(ends_it).unwrap()
        };
        lives.iter_mut().map(serve).collect()
    }

    #[test]
    fn one_process_lives_long_and_the_others_divide_as_much() {
        assert_eq!(served(6, false, 40), [1000, 200, 200, 200, 200, 200]);
        assert_eq!(served(3, false, 10_000), [40, 20, 20]);
        assert_eq!(served(2, true, 40), [4000, 4000]);
    }
}

//! When a host process is replaced. That keeps the harness's memory flat, and chance matches rare.

use std::sync::Arc;

const MOST_EXECUTIONS: usize = 1_000;
const MOST_EXECUTIONS_IF_HEAVY: usize = 4_000;
const MOST_CREDENTIAL_BYTES: usize = 400_000;
/// More jobs than these cost more memory, and not ever more starts.
const MOST_SHARES: usize = 7;

/// What one job's process may serve. The first job has a whole allowance, so that a leak which takes
/// a long life still shows. The others divide one, so that memory doesn't grow with the jobs.
pub(super) struct Allowance {
    is_whole: bool,
    sharers: Arc<Share>,
}

/// Each process that divides the allowance holds a copy, so the copies count them.
#[derive(Clone, Default)]
struct Share(Arc<()>);

pub(super) struct Lifespan {
    share: Option<Share>,
    pub(super) is_heavy: bool,
    executions: usize,
    credential_bytes: usize,
}

impl Allowance {
    /// One for each job of a run.
    pub(super) fn for_jobs(jobs: usize) -> impl Iterator<Item = Self> {
        let sharers = Arc::new(Share::default());
        (0..jobs).map(move |job| Self {
            is_whole: job == 0,
            sharers: sharers.clone(),
        })
    }

    pub(super) fn begin(&self, is_heavy: bool) -> Lifespan {
        Lifespan {
            share: (!self.is_whole).then(|| Share::clone(&self.sharers)),
            is_heavy,
            executions: 0,
            credential_bytes: 0,
        }
    }
}

impl Lifespan {
    pub(super) fn add_execution(&mut self, credential_bytes: usize) {
        self.executions += 1;
        self.credential_bytes += credential_bytes;
    }

    pub(super) fn is_over(&self) -> bool {
        let sharers = (self.share.as_ref()).map_or(1, |it| Arc::strong_count(&it.0) - 1);
        let shares = sharers.min(MOST_SHARES);
        let most = match self.is_heavy {
            true => MOST_EXECUTIONS_IF_HEAVY,
            false => MOST_EXECUTIONS,
        };
        self.executions * shares >= most || self.credential_bytes * shares >= MOST_CREDENTIAL_BYTES
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many executions each of the first `working` of six jobs serves.
    fn served(working: usize, is_heavy: bool, credential_bytes: usize) -> Vec<usize> {
        let jobs = Vec::from_iter(Allowance::for_jobs(6));
        let mut lives = Vec::from_iter(jobs[..working].iter().map(|it| it.begin(is_heavy)));
        for life in &mut lives {
            while !life.is_over() {
                life.add_execution(credential_bytes);
            }
        }
        lives.iter().map(|it| it.executions).collect()
    }

    #[test]
    fn one_process_lives_long_and_the_others_divide_as_much() {
        assert_eq!(served(6, false, 40), [1000, 200, 200, 200, 200, 200]);
        assert_eq!(served(3, false, 10_000), [40, 20, 20]);
        assert_eq!(served(2, true, 40), [4000, 4000]);
    }
}

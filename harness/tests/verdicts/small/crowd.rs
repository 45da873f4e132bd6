//! Computes for a moment on a core that many others want, so that it takes over 2 s.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use nix::sched::{CpuSet, sched_getcpu, sched_setaffinity};
use nix::time::{ClockId, clock_gettime};
use nix::unistd::Pid;

use super::{Crowd, in_parallel};

const OTHERS: usize = 8;
const WORK: Duration = Duration::from_millis(300);

pub(super) fn compute_among(crowd: Crowd) {
    let mut core = CpuSet::new();
    core.set(sched_getcpu().unwrap()).unwrap();
    // What this thread starts inherits it.
    sched_setaffinity(Pid::from_raw(0), &core).unwrap();
    match crowd {
        Crowd::OwnThreads => std::thread::scope(|scope| {
            scope.spawn(|| in_parallel(0..OTHERS, |_| compute()));
            compute();
        }),
        Crowd::Strangers => {
            // With another group and environment, it doesn't count as one of the host's processes.
            let mut stranger = Command::new("yes");
            stranger.env_clear().process_group(0).stdout(Stdio::null());
            let strangers = Vec::from_iter((0..OTHERS).map(|_| stranger.spawn().unwrap()));
            compute();
            for mut stranger in strangers {
                stranger.kill().unwrap();
                stranger.wait().unwrap();
            }
        }
    }
}

fn compute() {
    let used = || Duration::from(clock_gettime(ClockId::CLOCK_THREAD_CPUTIME_ID).unwrap());
    let end = used() + WORK;
    while used() < end {}
}

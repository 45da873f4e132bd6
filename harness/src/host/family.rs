//! A host's processes: its group, and those that left it. One that outlives the host may be its
//! logger, with lines still to write.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::{Pid, getpgid};
use sysinfo::{Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::child::Child;

/// A living process.
pub(super) struct Member {
    pub(super) id: Pid,
    /// Of its first thread alone, on Linux.
    is_running: bool,
    /// On a core, with that of its threads that have ended.
    worked: Duration,
}

/// How a family has spent its time so far, summed over its threads.
pub(crate) struct Usage {
    worked: Duration,
    /// Ready to run, with no core.
    pub(super) queued: Duration,
}

impl Usage {
    pub(super) fn of(family: &[Member]) -> Self {
        Self {
            worked: family.iter().map(|it| it.worked).sum(),
            queued: family.iter().map(Member::time_queued).sum(),
        }
    }

    /// What is left of `took`, the time until `later`, without the waits for a core. Threads may wait
    /// at once, and for each other, so it is never less than their work.
    pub(crate) fn own_share(&self, later: &Self, took: Duration) -> Duration {
        let worked = later.worked.saturating_sub(self.worked);
        let queued = later.queued.saturating_sub(self.queued);
        took.saturating_sub(queued).max(worked).min(took)
    }
}

/// The child's group, and each process with an entry in its environment that starts with `mark`.
pub(super) fn of(child: &Child, mark: &OsStr) -> Vec<Member> {
    let has_group = child.group.is_some_and(|it| killpg(it, None).is_ok());
    match has_group || !child.trace.as_ref().is_some_and(|it| it.is_over()) {
        true => members(child.group, mark),
        false => Vec::new(),
    }
}

pub(super) fn kill_marked(mark: &OsStr) {
    for member in members(None, mark) {
        member.signal(Signal::SIGKILL);
    }
}

impl Member {
    pub(super) fn signal(&self, signal: Signal) {
        // It may have ended meanwhile.
        let _ = kill(self.id, signal);
    }

    /// Whether any of its threads is running, or waits for a core or a disk.
    pub(super) fn is_busy(&self) -> bool {
        let is_running = |stat: String| {
            let after_name = stat.rsplit_once(") ");
            after_name.is_some_and(|(_, state)| state.starts_with(['R', 'D']))
        };
        self.is_running || self.of_each_thread("stat").any(is_running)
    }

    /// How long its threads have been ready to run and had no core.
    fn time_queued(&self) -> Duration {
        let queued = |times: String| times.split(' ').nth(1)?.parse().ok();
        let times = self.of_each_thread("schedstat").filter_map(queued);
        times.map(Duration::from_nanos).sum()
    }

    /// Only Linux has these files.
    fn of_each_thread(&self, file: &str) -> impl Iterator<Item = String> {
        let threads = std::fs::read_dir(format!("/proc/{}/task", self.id));
        let threads = threads.into_iter().flatten().flatten();
        threads.filter_map(move |it| std::fs::read_to_string(it.path().join(file)).ok())
    }

    /// Whether it has a handler for the signal. Where the system doesn't tell, it may.
    pub(super) fn catches(&self, signal: Signal) -> bool {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.id));
        let caught = status.ok().and_then(|status| {
            let mask = status.lines().find_map(|it| it.strip_prefix("SigCgt:"))?;
            u64::from_str_radix(mask.trim(), 16).ok()
        });
        caught.is_none_or(|mask| mask >> (signal as u32 - 1) & 1 == 1)
    }
}

/// Zombies are left out: in a container, nothing may ever reap them.
fn members(group: Option<Pid>, mark: &OsStr) -> Vec<Member> {
    let Ok(mut system) = System::new() else {
        return Vec::new();
    };
    let wanted = ProcessRefreshKind::nothing()
        .with_cpu()
        .with_environ(UpdateKind::Always);
    system.refresh_processes_specifics(ProcessesToUpdate::All, false, wanted.without_tasks());
    let member = |process: &Process| {
        let id = Pid::from_raw(process.pid().as_u32().cast_signed());
        let mut environment = process.environ().iter();
        let is_ours = environment.any(|entry| entry.as_bytes().starts_with(mark.as_bytes()))
            || group.is_some_and(|group| getpgid(Some(id)) == Ok(group));
        let is_running = match process.status() {
            ProcessStatus::Zombie | ProcessStatus::Dead => return None,
            ProcessStatus::Run | ProcessStatus::UninterruptibleDiskSleep => true,
            _ => false,
        };
        let worked = Duration::from_millis(process.accumulated_cpu_time());
        is_ours.then_some(Member {
            id,
            is_running,
            worked,
        })
    };
    system.processes().values().filter_map(member).collect()
}

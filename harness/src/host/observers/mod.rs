//! What watches a host besides its streams and files: a collector for its telemetry and, in
//! `strict`, a watch on the command lines of its descendants.

#[cfg(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
mod execs;
mod exporters;
mod not_started;
mod sampling;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use mcpl_conform_fake_servers::telemetry::Collector;
use nix::sys::stat::{Mode, umask};
use tokio::process::{Child, Command};
use tokio::runtime::Handle;
use tokio::time::timeout;

use super::habits::Habits;
use crate::records::{Inbox, Overheard, Recorder};
use not_started::NotStarted;

/// How long a process that outlives the host may keep a connection to the collector.
const SETTLING: Duration = Duration::from_millis(500);
/// Chooses sampling, for a host that the exact watch gets in the way of.
const SAMPLE: &str = "MCPL_CONFORM_SAMPLE_ARGUMENTS";

/// Those of one scratch folder. All that they see goes to its recorder's inbox.
#[derive(Clone)]
pub(crate) struct Observers {
    collector: Arc<Collector>,
    runtime: Handle,
    inbox: Inbox,
    is_strict: bool,
}

impl Observers {
    /// The collector is served by `runtime`, so that no search holds an exporter up.
    pub(crate) async fn start(
        records: &Recorder,
        habits: &Arc<Habits>,
        runtime: &Handle,
    ) -> Result<Self, String> {
        let (inbox, habits) = (records.inbox.clone(), habits.clone());
        let collector = runtime.spawn(Collector::start(move |export| {
            habits.seen().has_exported = true;
            inbox.add(Overheard::Export(export));
        }));
        let collector = collector.await.unwrap_or_else(|cause| Err(cause.into()));
        let cannot = |cause| format!("cannot start the telemetry collector: {cause}");
        Ok(Self {
            collector: collector.map_err(cannot)?.into(),
            runtime: runtime.clone(),
            inbox: records.inbox.clone(),
            is_strict: records.is_strict,
        })
    }

    /// Waits until the inbox has all that was sent to the collector. Call it once the host has ended.
    pub(crate) async fn settled(&self) {
        let collector = self.collector.clone();
        let settled = async move { timeout(SETTLING, collector.settled()).await };
        drop(self.runtime.spawn(settled).await);
    }

    /// Says that the credentials in `text` are on a command line because the configuration asks so.
    pub(crate) fn configured(&self, text: String) {
        if self.is_strict && !text.is_empty() {
            self.inbox.add(Overheard::Configured(text));
        }
    }

    /// Starts a command that is otherwise ready, and that leads a process group.
    pub(super) fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        exporters::redirect(command.as_std_mut(), &self.collector);
        if !self.is_strict {
            return command.spawn();
        }
        let words = command.as_std().get_args().map(|it| it.to_string_lossy());
        self.configured(Vec::from_iter(words).join(" "));
        // The usual umask, so that the mode of a store is the host's own doing.
        // SAFETY: `umask` is one system call, which can't fail.
        unsafe { command.pre_exec(|| Ok(_ = umask(Mode::S_IWGRP | Mode::S_IWOTH))) };
        let watched = match std::env::var_os(SAMPLE) {
            Some(_) => Err(NotStarted::Unwatchable(format!("{SAMPLE} is set"))),
            None => execs::spawn(command, &self.inbox),
        };
        let why = match watched {
            Ok(child) => return Ok(child),
            Err(NotStarted::Failed(error)) => return Err(error),
            Err(NotStarted::Unwatchable(why)) => why,
        };
        let why = format!("the processes were only sampled, since {why}");
        self.inbox.add(Overheard::Missed(why));
        let child = command.spawn()?;
        child
            .id()
            .inspect(|&id| sampling::start(id, self.inbox.clone()));
        Ok(child)
    }
}

#[cfg(not(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64")
)))]
mod execs {
    use super::{Child, Command, Inbox, NotStarted};

    pub(super) fn spawn(_: &mut Command, _: &Inbox) -> Result<Child, NotStarted> {
        Err(NotStarted::Unwatchable(
            "this system tells of no `exec`".into(),
        ))
    }
}

//! What watches a host besides its streams and files: a collector for its telemetry, and a trace of
//! what its descendants start and open.

mod exporters;
mod not_started;
mod sampling;
#[cfg(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
mod trace;

use std::io;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use mcpl_conform_fake_servers::telemetry::Collector;
use nix::sys::stat::{Mode, umask};
use tokio::process::{Child, Command};
use tokio::runtime::Handle;
use tokio::time::timeout;

use super::habits::Habits;
use crate::records::{Overheard, OverheardQueue, Recorder};
use not_started::NotStarted;
pub(super) use trace::Trace;

/// How long a process that outlives the host may keep a connection to the collector.
const SETTLING: Duration = Duration::from_millis(500);
/// Chooses sampling, for a host that the exact watch gets in the way of.
const SAMPLE: &str = "MCPL_CONFORM_SAMPLE_ARGUMENTS";
const USUAL_UMASK: Mode = Mode::S_IWGRP.union(Mode::S_IWOTH);

/// Those of one scratch folder. All that they see goes to its recorder's inbox.
#[derive(Clone)]
pub(crate) struct Observers {
    collector: Arc<Collector>,
    runtime: Handle,
    inbox: OverheardQueue,
    habits: Arc<Habits>,
}

impl Observers {
    /// The collector is served by `runtime`, so that no search holds an exporter up.
    pub(crate) async fn start(
        records: &Recorder,
        habits: &Arc<Habits>,
        runtime: &Handle,
    ) -> Result<Self, String> {
        let (inbox, shared) = (records.inbox.clone(), habits.clone());
        let collector = runtime.spawn(Collector::start(move |export| {
            shared.seen().has_exported = true;
            inbox.add(Overheard::Export(export));
        }));
        let collector = collector.await.unwrap_or_else(|cause| Err(cause.into()));
        let cannot = |cause| format!("cannot start the telemetry collector: {cause}");
        Ok(Self {
            collector: collector.map_err(cannot)?.into(),
            runtime: runtime.clone(),
            inbox: records.inbox.clone(),
            habits: habits.clone(),
        })
    }

    /// Waits until the inbox has all that was sent to the collector. Call it once the host has ended.
    pub(crate) async fn settled(&self) {
        let collector = self.collector.clone();
        let settled = async move { timeout(SETTLING, collector.settled()).await };
        drop(self.runtime.spawn(settled).await);
    }

    /// Starts a command that is otherwise ready, and that leads a process group.
    pub(super) fn spawn(&self, command: &mut Command) -> io::Result<(Child, Option<Trace>)> {
        static OWN_UMASK: LazyLock<Mode> = LazyLock::new(|| {
            let own = umask(USUAL_UMASK);
            umask(own);
            own
        });
        exporters::redirect(command.as_std_mut(), &self.collector);
        // The mode of a store must be the host's own doing. Only where needed, since it costs a fork.
        if *OWN_UMASK != USUAL_UMASK {
            // SAFETY: `umask` is one system call, which can't fail.
            unsafe { command.pre_exec(|| Ok(_ = umask(USUAL_UMASK))) };
        }
        let privileged = self.habits.seen().privileged.clone();
        let traced = match (privileged, std::env::var_os(SAMPLE)) {
            (Some(program), _) => Err(NotStarted::Unwatchable(format!(
                "{program} needs privileges that a traced process can't gain"
            ))),
            (_, Some(_)) => Err(NotStarted::Unwatchable(format!("{SAMPLE} is set"))),
            (None, None) => trace::spawn(command, &self.inbox, &self.habits),
        };
        let why = match traced {
            Ok((child, trace)) => return Ok((child, Some(trace))),
            Err(NotStarted::Failed(error)) => return Err(error),
            Err(NotStarted::Unwatchable(why)) => why,
        };
        self.inbox.add(Overheard::Sampled(why));
        let child = command.spawn()?;
        child
            .id()
            .inspect(|&id| sampling::start(id, self.inbox.clone()));
        Ok((child, None))
    }
}

#[cfg(not(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64")
)))]
mod trace {
    use super::{Arc, Child, Command, Habits, NotStarted, OverheardQueue};

    pub(in crate::host) enum Trace {}

    impl Trace {
        pub(in crate::host) fn is_over(&self) -> bool {
            match *self {}
        }
    }

    pub(super) fn spawn(
        _: &mut Command,
        _: &OverheardQueue,
        _: &Arc<Habits>,
    ) -> Result<(Child, Trace), NotStarted> {
        Err(NotStarted::Unwatchable(
            "this system tells of no `exec`".into(),
        ))
    }
}

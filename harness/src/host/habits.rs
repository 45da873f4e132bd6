//! What the launches of one run have shown of a program, which every job shares.

use std::collections::BTreeSet;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

/// A slow start may be the machine's fault once or twice.
const MOST_HUNG_STARTS: usize = 2;

/// A few times the delay that an exporter is given.
const LAST_BATCH: Duration = Duration::from_millis(100);

#[derive(Debug, Default)]
pub(crate) struct Habits(Mutex<Seen>);

#[derive(Debug, Default)]
pub(super) struct Seen {
    pub(super) has_connected: bool,
    pub(super) has_called: bool,
    /// It has asked the model.
    pub(super) has_asked: bool,
    pub(super) has_exited: bool,
    /// It has sent something to the collector.
    pub(super) has_exported: bool,
    /// A call has worked only once the model waited for the tool.
    pub(super) may_ask_early: bool,
    /// What became of each launch that hung before any had asked the model.
    pub(super) hung_starts: Vec<String>,

    /// What to try for a command that has made no call.
    pub(super) hint: Option<String>,
    /// Why another launch would only cost the same wait.
    pub(super) never_starts: Option<String>,
    /// A gateway has opened a session.
    pub(super) speaks_mcp: bool,
    /// What a gateway puts before a server's name, between that and a tool's, and after.
    pub(super) naming: Option<[String; 3]>,
    /// The situations in which a gateway has stayed silent for a whole wait.
    pub(super) silent_in: BTreeSet<String>,
    /// The longest that a gateway was idle, and then answered after all.
    pub(super) longest_pause: Duration,
}

impl Habits {
    pub(super) fn seen(&self) -> MutexGuard<'_, Seen> {
        self.0.lock().expect("no job has panicked")
    }

    pub(crate) fn only_connects(&self) -> bool {
        let seen = self.seen();
        seen.has_connected && !seen.has_called
    }

    /// The option that a command needs, if it seems to wait for a client or a model.
    pub(crate) fn hint(&self) -> Option<String> {
        let seen = self.seen();
        seen.hint.clone().filter(|_| !seen.has_called)
    }

    /// How long to leave it running after its last case, should it not flush its telemetry at exit.
    pub(crate) fn time_to_export(&self) -> Duration {
        LAST_BATCH * u32::from(self.seen().has_exported)
    }

    pub(super) fn may_ask_early(&self) -> bool {
        self.seen().may_ask_early
    }

    /// Why another launch would only wait in vain, if it would.
    pub(super) fn is_hopeless(&self) -> Option<String> {
        let seen = self.seen();
        let last = seen.hung_starts.get(MOST_HUNG_STARTS - 1);
        last.filter(|_| !seen.has_asked).cloned()
    }
}

//! One process of a host, of whatever kind, from its start to its end. All that it exposes on the
//! way goes to its recorder. Each kind supplies only its [`Peer`].

mod stopping;

use std::ffi::OsString;
use std::path::Path;
use std::pin::pin;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use mcpl_conform_fake_servers::model::Closing;
use tokio::sync::mpsc::UnboundedReceiver;

use super::breakdown::Breakdown;
use super::child::{Child, Environment, OutputPieces, READ_BYTES};
use super::command_line::CommandLine;
use super::habits::Habits;
use super::hooks::Hooks;
use super::observers::Observers;
use super::timeouts::Timeouts;
use crate::model::Sink;
use crate::records::Recorder;
use crate::stop::Stop;
pub(super) use stopping::{End, IF_BUSY};

/// No turn of the harness at a full pipe takes longer. A longer wait was for the host's own work.
const LONGEST_TURN: Duration = Duration::from_millis(250);

/// What a process talks to besides its servers: the host protocol, a model, an MCP client, or none.
pub(super) trait Peer {
    /// Whether it speaks on the process's stdin, whose end then asks the process to leave.
    fn holds_stdin(&self) -> bool {
        false
    }

    /// Its replies on which the process may exit, each of which waits to be let go.
    fn take_closings(&mut self) -> Option<UnboundedReceiver<Closing>> {
        None
    }

    /// Takes a piece of stdout or stderr.
    fn take(&mut self, sink: Sink, bytes: &[u8], records: &mut Recorder) {
        records.write(sink, bytes);
    }

    /// Waits for something to happen, and gives what to write to stdin. It is safe to cancel.
    async fn wait(&mut self) -> Vec<u8> {
        std::future::pending().await
    }

    /// Records what has happened.
    fn record(&mut self, _: &mut Recorder) {}

    /// Records what it has held back, once the process is gone.
    fn finish(&mut self, _: &mut Recorder) {}
}

impl Peer for () {}

/// What the processes of one scratch folder are started with.
#[derive(Clone)]
pub(crate) struct Starter {
    pub(super) env: Environment,
    /// How an entry in the environment of each of their descendants starts.
    pub(super) mark: OsString,
    pub(super) observers: Observers,
    pub(super) timeouts: Timeouts,
    pub(super) habits: Arc<Habits>,
    pub(super) hooks: Option<Arc<Hooks>>,
    pub(super) stop: Stop,
    /// Whether they are kept running past the intervals at which hosts flush.
    pub(super) outlasts: bool,
}

impl Starter {
    /// For a process whose family is only its own group.
    pub(super) fn for_a_group(&self) -> Self {
        Self {
            mark: "\0".into(),
            outlasts: false,
            ..self.clone()
        }
    }
}

pub(super) struct Process<P> {
    pub(super) child: Child,
    pub(super) peer: P,
    pub(super) starter: Arc<Starter>,
}

impl<P: Peer> Process<P> {
    /// The starter's variables prevail over `env`. The error says what to do.
    pub(super) fn start(
        starter: &Arc<Starter>,
        command: &CommandLine,
        (mut env, folder): (Environment, Option<&Path>),
        peer: P,
    ) -> Result<Self, String> {
        env.extend(starter.env.iter().cloned());
        let hooked = (starter.hooks.as_ref()).map(|it| it.preload(command, &mut env));
        let command = hooked.as_ref().unwrap_or(command);
        Ok(Self {
            child: Child::spawn(command, &env, folder, &starter.observers)?,
            peer,
            starter: starter.clone(),
        })
    }

    pub(super) fn status(&self) -> Option<ExitStatus> {
        self.child.status()
    }

    /// Goes on recording until `event` has happened. An exit before that is an error.
    pub(super) async fn until<T>(
        &mut self,
        event: impl Future<Output = T>,
        records: &mut Recorder,
    ) -> Result<T, Breakdown> {
        let mut event = pin!(event);
        loop {
            if let Some(outcome) = self.step(event.as_mut(), records).await? {
                return Ok(outcome);
            }
        }
    }

    /// Records one more thing, unless `event` comes first.
    pub(super) async fn step<T>(
        &mut self,
        event: impl Future<Output = T>,
        records: &mut Recorder,
    ) -> Result<Option<T>, Breakdown> {
        records.within_limits().map_err(Breakdown::Unusable)?;
        if let Some(status) = self.status() {
            return Err(Breakdown::Died(status));
        }
        let stop = self.starter.stop.clone();
        tokio::select! {
            biased;
            () = stop.requested() => Err(Breakdown::Interrupted),
            outcome = event => Ok(Some(outcome)),
            () = self.advance(records) => Ok(None),
        }
    }

    /// Records what one of its streams holds now.
    pub(super) fn drain(&mut self, sink: Sink, records: &mut Recorder) {
        take(&mut self.peer, self.child.drain(sink), records);
    }

    async fn advance(&mut self, records: &mut Recorder) {
        let watch = records.stopwatch();
        tokio::select! {
            input = self.peer.wait() => self.child.send(&input),
            output = self.child.advance() => {
                let was_held_up = output.iter().any(|(_, bytes)| bytes.len() > READ_BYTES / 2);
                take(&mut self.peer, output, records);
                // It was waiting for room in its pipe, and not the harness for it.
                if was_held_up && watch.elapsed(records) < LONGEST_TURN {
                    records.excuse(&watch);
                }
            }
        }
        self.peer.record(records);
    }
}

fn take(peer: &mut impl Peer, output: OutputPieces, records: &mut Recorder) {
    for (sink, bytes) in output {
        peer.take(sink, &bytes, records);
    }
}

//! A command-line client: each launch makes one call, and its exit code says how that went.

pub(super) mod connect;
mod hint;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use tokio::time::timeout;

use super::Launch;
use super::breakdown::Breakdown;
use super::driver::{Abilities, Errand, LaunchDriver, Outcomes};
use super::habits::Habits;
use super::hello::Hello;
use super::preset::{Inputs, Launcher, Preset};
use super::reply::{Answer, Reply};
use crate::model::Sink;
use crate::records::Recorder;
use crate::stop::Stop;

/// The server's name in `mcp.json`.
pub(crate) const SERVER: &str = "fake";

pub(super) fn abilities(preset: &Preset) -> Abilities {
    Abilities {
        outlives_a_case: false,
        declares_targets: false,
        most_at_once: 1,
        most_cases: None,
        lists_tools: false,
        calls_tools: true,
        takes_two_servers: preset.can_list_two_servers(),
        takes_turns: false,
        outlasts_a_failure: false,
    }
}

pub(crate) struct Exec {
    launcher: Launcher,
    habits: Arc<Habits>,
    stop: Stop,
}

impl Exec {
    pub(super) fn new(launcher: Launcher, launch: &Launch, stop: &Stop) -> Self {
        let stop = stop.clone();
        Self {
            launcher,
            habits: launch.habits.clone(),
            stop,
        }
    }

    async fn run(
        &self,
        Errand {
            name, server, tool, ..
        }: Errand<'_>,
        all: &[Errand<'_>],
        deadline: Duration,
        records: &mut Recorder,
    ) -> Result<Reply, Breakdown> {
        if let Some(obstacle) = self.launcher.preset().obstacle(server) {
            return Ok(Reply::new(Answer::Unsupported, obstacle));
        }
        if let Some(why) = self.habits.seen().never_starts.clone() {
            return Err(Breakdown::Unfinished(why));
        }
        let others = all.iter().filter(|it| it.name != name);
        let others = others.map(|it| (it.name, it.server));
        let servers = &Vec::from_iter([(SERVER, server)].into_iter().chain(others));
        let inputs = Inputs {
            servers,
            tool,
            ..Inputs::default()
        };
        let mut child = self.launcher.spawn(&inputs).map_err(Breakdown::Unusable)?;
        child.close_stdin();
        let watch = records.stopwatch();
        let exit = async {
            loop {
                records.within_limits().map_err(Breakdown::Unusable)?;
                if let Some(status) = child.status() {
                    return Ok(status);
                }
                let left = deadline
                    .checked_sub(watch.elapsed(records))
                    .ok_or(Breakdown::Late(deadline))?;
                let _ = timeout(
                    left,
                    child.advance(|sink, bytes| records.write(sink, bytes)),
                )
                .await;
            }
        };
        let exit = tokio::select! {
            biased;
            () = self.stop.requested() => Err(Breakdown::Interrupted),
            exit = exit => exit,
        };
        child.end(|sink, bytes| records.write(sink, bytes)).await;
        let status = exit?;
        match status.code() {
            Some(0) => Ok(Reply::new(Answer::Ok, ())),
            Some(_) => {
                let words = [Sink::Stdout, Sink::Stderr].map(|sink| records.last_lines(sink));
                Ok(Reply::new(Answer::Error, words.concat()))
            }
            None => Err(Breakdown::died(status)),
        }
    }
}

impl LaunchDriver for Exec {
    fn hello(&self) -> Hello {
        self.launcher.preset().hello()
    }

    fn launch<'a>(
        &'a mut self,
        errands: &'a [Errand<'a>],
        deadline: Duration,
        records: &'a mut Recorder,
    ) -> LocalBoxFuture<'a, Outcomes> {
        Box::pin(async move {
            let mut outcomes = Vec::new();
            for &errand in errands {
                let outcome = self.run(errand, errands, deadline, records).await;
                outcomes.push(hint::note(&errand, outcome, &self.habits, records));
                let mut seen = self.habits.seen();
                seen.has_connected |= errand.has_opened();
                seen.has_called |= errand.has_seen("tools/call");
            }
            outcomes
        })
    }
}

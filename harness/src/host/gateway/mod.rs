//! A gateway: the fake servers are its upstream, and the harness is its MCP client.

mod activity;
mod client;
mod outcome;
mod port;
mod process;
mod progress;
mod upstream;
mod visit;
mod waiting;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;

use super::driver::{Abilities, Errand, LaunchDriver, Outcomes, without_obstacles};
use super::habits::Habits;
use super::hello::Hello;
use super::preset::{Inputs, Launcher, Preset};
use super::{Breakdown, Launch, Timeouts};
use crate::records::Recorder;
use crate::stop::Stop;
use client::Client;
use outcome::Ending;
use process::Process;
use progress::Progress;
use visit::Visit;
use waiting::Waiter;

const USUAL_BATCH: usize = 24;

pub(super) fn abilities(preset: &Preset) -> Abilities {
    Abilities {
        outlives_a_case: false,
        declares_targets: false,
        most_at_once: preset.most_servers().unwrap_or(USUAL_BATCH),
        most_cases: preset.most_cases,
        lists_tools: true,
        calls_tools: true,
        takes_two_servers: preset.most_servers() != Some(1),
        takes_turns: true,
        outlasts_a_failure: false,
    }
}

pub(crate) struct Gateway {
    launcher: Launcher,
    habits: Arc<Habits>,
    timeouts: Timeouts,
    stop: Stop,
}

impl Gateway {
    pub(super) fn new(launcher: Launcher, launch: &Launch, stop: &Stop) -> Self {
        Self {
            launcher,
            habits: launch.habits.clone(),
            timeouts: launch.timeouts,
            stop: stop.clone(),
        }
    }

    async fn run(
        &self,
        errands: &[Errand<'_>],
        deadline: Duration,
        records: &mut Recorder,
    ) -> Result<Outcomes, Breakdown> {
        if let Some(why) = self.habits.seen().never_starts.clone() {
            return Err(Breakdown::Unfinished(why));
        }
        let preset = self.launcher.preset();
        let port = preset.has("port").then(port::free).transpose();
        let port = port.map_err(Breakdown::Unusable)?;
        let inputs = Inputs {
            servers: &Vec::from_iter(errands.iter().map(|it| (it.name, it.server))),
            tool: errands[0].tool,
            port,
            ..Inputs::default()
        };
        let child = self.launcher.spawn(&inputs).map_err(Breakdown::Unusable)?;
        let (client, traffic) = Client::new();
        let visit = Visit {
            client: &client,
            errands,
            http: port.map(|port| (port, &preset.path)),
            waiter: Waiter {
                habits: &self.habits,
                process: child.id(),
                timeouts: self.timeouts,
                is_retry: deadline > self.timeouts.operation + self.timeouts.grace,
                last_silence: Default::default(),
            },
            deadline,
            progress: vec![Progress::AwaitingPort; errands.len()].into(),
        };
        let mut process = Process::new(child, (&client, traffic), port.is_none(), records);
        let visited = tokio::select! {
            biased;
            () = self.stop.requested() => Err(Breakdown::Interrupted),
            visited = process.until(visit.run()) => visited,
        };
        // What a server does while the gateway is being ended explains nothing.
        let failed = Vec::from_iter(errands.iter().map(upstream::has_failed));
        let status = process
            .end(visited.is_ok(), self.habits.time_to_export())
            .await;
        visited?;
        let ending = Ending {
            errands,
            failed,
            status,
            port,
            silence: visit.waiter.last_silence.get(),
            habits: &self.habits,
        };
        Ok(ending.outcomes(visit.progress.take(), records))
    }
}

impl LaunchDriver for Gateway {
    fn hello(&self) -> Hello {
        let preset = self.launcher.preset();
        let mut hello = preset.hello();
        // A client on stdio has no token.
        let client_token = preset.has("port").then_some("client-token");
        let features = client_token
            .into_iter()
            .chain(["tool-errors", "concurrent"]);
        (hello.features.get_or_insert_default()).extend(features.map(String::from));
        hello
    }

    fn launch<'a>(
        &'a mut self,
        errands: &'a [Errand<'a>],
        deadline: Duration,
        records: &'a mut Recorder,
    ) -> LocalBoxFuture<'a, Outcomes> {
        let this = &*self;
        let run = async move |errands: &[Errand<'_>]| this.run(errands, deadline, records).await;
        Box::pin(without_obstacles(this.launcher.preset(), errands, run))
    }
}

//! A command that only connects, such as `mcp list`. Its exit code says little, so the outcome is
//! what each server saw.

use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use mcpl_conform_suites::case::Outcome;

use crate::host::Timeouts;
use crate::host::breakdown::Breakdown;
use crate::host::driver::{
    Abilities, Errand, LaunchDriver, Outcomes, may_go_unanswered, without_obstacles,
};
use crate::host::hello::Hello;
use crate::host::preset::{Inputs, Launcher, Preset};
use crate::host::reply::{Answer, Reply};
use crate::host::supervise::{self, Company};
use crate::records::Recorder;
use crate::stop::Stop;

/// Such a command often takes its servers one after another.
const MOST_SERVERS: usize = 24;
const CALLS_A_TOOL: &str = "the program calls a tool, so `kind = \"exec\"` would run more checks";

pub(in crate::host) fn abilities(preset: &Preset) -> Abilities {
    Abilities {
        outlives_a_case: false,
        declares_targets: false,
        most_at_once: preset.most_servers().unwrap_or(MOST_SERVERS),
        most_cases: preset.most_cases,
        lists_tools: true,
        calls_tools: false,
        takes_two_servers: preset.most_servers() != Some(1),
        takes_turns: false,
        outlasts_a_failure: true,
    }
}

pub(in crate::host) struct Connect {
    pub(in crate::host) launcher: Launcher,
    pub(in crate::host) timeouts: Timeouts,
    pub(in crate::host) stop: Stop,
}

/// The program talks to nothing but its servers.
struct Alone<'a> {
    errands: &'a [Errand<'a>],
    timeouts: Timeouts,
}

impl Company for Alone<'_> {
    async fn wait(&mut self) {
        std::future::pending().await
    }

    fn record(&mut self, _: &mut Recorder) -> Result<(), Breakdown> {
        Ok(())
    }

    fn progress(&self) -> usize {
        0
    }

    fn patience(&self) -> Duration {
        match self.errands.iter().any(|it| it.progress() > 0) {
            true => self.timeouts.operation + self.timeouts.grace,
            false => self.timeouts.startup,
        }
    }
}

impl Connect {
    async fn run(
        &self,
        errands: &[Errand<'_>],
        deadline: Duration,
        records: &mut Recorder,
    ) -> Result<Outcomes, Breakdown> {
        let (preset, timeouts) = (self.launcher.preset(), self.timeouts.stretched_to(deadline));
        let name = |errand: &Errand<'_>| match preset.most_servers() {
            Some(1) => super::SERVER.to_owned(),
            _ => errand.name.to_owned(),
        };
        let names = Vec::from_iter(errands.iter().map(name));
        let servers = Vec::from_iter(
            names
                .iter()
                .zip(errands)
                .map(|(name, it)| (&**name, it.server)),
        );
        let inputs = Inputs {
            servers: &servers,
            timeout: Some(timeouts.operation),
            ..Inputs::default()
        };
        let child = self.launcher.spawn(&inputs).map_err(Breakdown::Unusable)?;
        let company = &mut Alone { errands, timeouts };
        let exit = supervise::to_its_end(child, errands, company, &self.stop, records).await;
        if errands.iter().any(|it| it.has_seen("tools/call")) {
            records.warn("kind", CALLS_A_TOOL);
        }
        let told = supervise::aftermath(&exit, records);
        let outcome = |errand: &Errand| match &exit {
            Ok(status) if status.code().is_none() => Err(Breakdown::died(*status)),
            Ok(_) => outcome(errand, &told),
            Err(Breakdown::Late(_)) if may_go_unanswered(errand.case) && !preset.has_timeout() => {
                let reason =
                    "the server leaves the program waiting, and no preset gives it a timeout";
                Ok(Reply::new(Answer::Unsupported, reason))
            }
            Err(breakdown) => Err(breakdown.clone()),
        };
        Ok(errands.iter().map(outcome).collect())
    }
}

fn outcome(errand: &Errand, told: &str) -> Result<Reply, Breakdown> {
    let has_listed = errand.has_seen("tools/list");
    let is_open = errand.has_opened();
    if is_open && !has_listed && errand.has_rule_on("tools/list") {
        Ok(Reply::new(
            Answer::Unsupported,
            "the program lists no tools",
        ))
    } else if is_open && !errand.must_fail() {
        Ok(Reply::new(Answer::Ok, ()))
    } else if errand.expects(Outcome::Ok) {
        Err(Breakdown::Unfinished(format!(
            "the program did not connect to the server{told}"
        )))
    } else {
        Ok(Reply::new(
            Answer::Error,
            "the program did not connect to the server",
        ))
    }
}

impl LaunchDriver for Connect {
    fn hello(&self) -> Hello {
        self.launcher.preset().hello()
    }

    fn launch<'a>(
        &'a mut self,
        errands: &'a [Errand<'a>],
        deadline: Duration,
        records: &'a mut Recorder,
    ) -> LocalBoxFuture<'a, Outcomes> {
        let preset = self.launcher.preset();
        let this = &*self;
        let run = async move |errands: &[Errand<'_>]| this.run(errands, deadline, records).await;
        Box::pin(without_obstacles(preset, errands, run))
    }
}

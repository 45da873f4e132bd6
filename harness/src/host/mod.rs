//! Starts a host, asks it to do things, and hands everything else that it writes to a recorder.
//!
//! Whatever a host does, each wait here has a deadline and each buffer has a limit.

pub(crate) mod adapter;
mod agent;
mod breakdown;
mod child;
pub(crate) mod command;
pub(crate) mod command_line;
pub(crate) mod driver;
mod gateway;
mod habits;
pub(crate) mod hello;
pub(crate) mod isolation;
pub(crate) mod observers;
pub(crate) mod preset;
pub(crate) mod reply;
pub(crate) mod request;
pub(crate) mod scratch;
mod stragglers;
mod supervise;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use mcpl_conform_suites::Profile;

use crate::records::Recorder;
use crate::stop::Stop;
use adapter::Adapter;
use agent::Agent;
pub(crate) use breakdown::Breakdown;
use command::Exec;
use command::connect::{self, Connect};
use command_line::CommandLine;
use driver::{Abilities, LaunchDriver};
use gateway::Gateway;
use habits::Habits;
use hello::Hello;
use observers::Observers;
use preset::{Kind, Launcher, Preset};
use scratch::Scratch;

/// How to start the host under test.
#[derive(Clone, Debug)]
pub(crate) struct Launch {
    pub(crate) program: Program,
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) keep_home: bool,
    /// Where it logs outside its scratch folder.
    pub(crate) logs: Vec<PathBuf>,
    /// Where the user says that it keeps credentials on purpose.
    pub(crate) stores: Vec<PathBuf>,
    pub(crate) timeouts: Timeouts,
    pub(crate) habits: Arc<Habits>,
}

#[derive(Clone, Debug)]
pub(crate) enum Program {
    /// It speaks the host protocol, and serves many cases.
    Protocol(CommandLine),
    /// It is unmodified, and runs once for each batch.
    Exec(Box<Preset>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Timeouts {
    pub(crate) operation: Duration,
    /// How much longer than an operation's own limit the harness waits for its reply.
    pub(crate) grace: Duration,
    pub(crate) startup: Duration,
}

impl Timeouts {
    /// All grown alike, until an operation and its grace come to `deadline`.
    fn stretched_to(self, deadline: Duration) -> Self {
        let factor = deadline
            .div_duration_f64(self.operation + self.grace)
            .round()
            .max(1.0) as u32;
        Self {
            operation: self.operation * factor,
            grace: self.grace * factor,
            startup: self.startup * factor,
        }
    }
}

impl Program {
    pub(crate) fn abilities(&self) -> Abilities {
        match self {
            Self::Protocol(_) => adapter::ABILITIES,
            Self::Exec(preset) => match preset.kind {
                Kind::Exec => command::abilities(preset),
                Kind::Gateway => gateway::abilities(preset),
                Kind::Connect => connect::abilities(preset),
                Kind::Agent => agent::abilities(preset),
            },
        }
    }

    pub(crate) fn longest_credential(&self) -> Option<usize> {
        match self {
            Self::Protocol(_) => None,
            Self::Exec(preset) => preset.longest_credential,
        }
    }
}

/// A host that is ready for cases.
pub(crate) enum Driver {
    Adapter(Box<Adapter>),
    Launched(Box<dyn LaunchDriver>),
}

impl Driver {
    /// Starts the host. The error says what to do.
    pub(crate) fn start(
        launch: &Launch,
        scratch: &Scratch,
        observers: &Observers,
        stop: &Stop,
    ) -> Result<Self, String> {
        let env = scratch.environment(launch);
        Ok(match &launch.program {
            Program::Protocol(command) => {
                Self::Adapter(Adapter::start(command, &env, observers, stop)?.into())
            }
            Program::Exec(preset) => {
                let launcher = Launcher::new(preset, launch, scratch, observers);
                Self::Launched(match preset.kind {
                    Kind::Exec => Box::new(Exec::new(launcher, launch, stop)),
                    Kind::Gateway => Box::new(Gateway::new(launcher, launch, stop)),
                    Kind::Connect => Box::new(Connect {
                        launcher,
                        timeouts: launch.timeouts,
                        stop: stop.clone(),
                    }),
                    Kind::Agent => Box::new(Agent::new(launcher, launch, stop)),
                })
            }
        })
    }

    /// Asks what the host supports. The error says what to do.
    pub(crate) async fn hello(
        &mut self,
        profile: Profile,
        startup: Duration,
        records: &mut Recorder,
    ) -> Result<Hello, String> {
        match self {
            Self::Adapter(adapter) => adapter::greet(adapter, profile, startup, records).await,
            Self::Launched(driver) => Ok(driver.hello()),
        }
    }

    /// Lets a host that is `in_order` exit by itself, and then ends all that is left of it.
    pub(crate) async fn finish(self, in_order: bool, records: &mut Recorder) {
        if let Self::Adapter(adapter) = self {
            adapter.finish(in_order, records).await;
        }
    }
}

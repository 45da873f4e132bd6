//! An agent: a fake model asks it for one call on each server of a batch. What the model is told
//! about a call is that call's outcome, since an agent exits with 0 whatever happens.

mod conversation;
mod outcome;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use mcpl_conform_fake_servers::model::Plan;

use super::breakdown::Breakdown;
use super::driver::{Abilities, Errand, LaunchDriver, Outcomes, later_turns, without_obstacles};
use super::habits::Habits;
use super::hello::Hello;
use super::preset::{Inputs, Launcher, Preset};
use super::reply::{Answer, Reply};
use super::{Launch, Timeouts, supervise};
use crate::records::Recorder;
use crate::stop::Stop;
use conversation::Conversation;
use outcome::Aftermath;

/// Agents take this many servers, and their tools fit in any model's list.
const MOST_SERVERS: usize = 48;
/// Clients don't retry it.
const MODEL_FAILURE: u16 = 400;

pub(super) fn abilities(preset: &Preset) -> Abilities {
    Abilities {
        outlives_a_case: false,
        declares_targets: false,
        most_at_once: preset.most_servers().unwrap_or(MOST_SERVERS),
        most_cases: preset.most_cases,
        lists_tools: true,
        calls_tools: true,
        takes_two_servers: preset.most_servers() != Some(1),
        takes_turns: true,
        outlasts_a_failure: true,
    }
}

pub(super) struct Agent {
    launcher: Launcher,
    timeouts: Timeouts,
    habits: Arc<Habits>,
    stop: Stop,
}

impl Agent {
    pub(super) fn new(launcher: Launcher, launch: &Launch, stop: &Stop) -> Self {
        Self {
            launcher,
            timeouts: launch.timeouts,
            habits: launch.habits.clone(),
            stop: stop.clone(),
        }
    }

    async fn run(
        &self,
        errands: &[Errand<'_>],
        deadline: Duration,
        records: &mut Recorder,
    ) -> Result<Outcomes, Breakdown> {
        if let Some(cause) = self.habits.is_hopeless() {
            return Err(Breakdown::Unfinished(cause));
        }
        let timeouts = self.timeouts.stretched_to(deadline);
        let is_a_retry = timeouts.operation > self.timeouts.operation;
        let plan = self.plan(errands, is_a_retry);
        let model_key = errands.iter().find_map(key_of);
        let mut conversation = Conversation::start(plan, model_key, timeouts).await?;

        let servers = Vec::from_iter(errands.iter().map(|it| (it.name, it.server)));
        let inputs = Inputs {
            servers: &servers,
            tool: errands[0].tool,
            model: Some(&conversation.url()),
            model_key,
            timeout: Some(timeouts.operation),
            ..Inputs::default()
        };
        let child = self.launcher.spawn(&inputs).map_err(Breakdown::Unusable)?;
        let exit =
            supervise::to_its_end(child, errands, &mut conversation, &self.stop, records).await;

        let preset = self.launcher.preset();
        let aftermath = Aftermath {
            summary: conversation.summary(),
            told: supervise::aftermath(&exit, records),
            exit,
            is_alone: errands.len() == 1,
            has_timeout: preset.has_timeout(),
            habits: &self.habits,
        };
        aftermath.learn(errands, is_a_retry, records);
        let calls = errands.iter().zip(&aftermath.summary.calls);
        let outcome = |(errand, call)| match aftermath.outcome(errand, call) {
            Ok(_) if key_of(errand).is_some() && !conversation.has_had_the_key => Ok(Reply::new(
                Answer::Unsupported,
                "the agent sends its model no key",
            )),
            outcome => outcome,
        };
        Ok(calls.map(outcome).collect())
    }

    fn plan(&self, errands: &[Errand], is_a_retry: bool) -> Plan {
        let mut plan = Plan::new(errands.iter().map(|it| (it.name, it.tool)));
        for calls in later_turns(errands) {
            plan = plan.then(calls.into_iter().map(|(at, tool)| (errands[at].name, tool)));
        }
        if errands.iter().any(|it| it.case.model_fails) {
            plan = plan.fail_after_results(MODEL_FAILURE);
        }
        // Waiting costs its whole time whenever a server fails, so it is for agents that need it.
        if is_a_retry || self.habits.may_ask_early() {
            plan = plan.wait_for_tools(self.timeouts.operation / 2);
        }
        plan
    }
}

/// A case that has one gets a launch to itself.
fn key_of<'a>(errand: &Errand<'a>) -> Option<&'a str> {
    errand.server["modelKey"].as_str()
}

impl LaunchDriver for Agent {
    fn hello(&self) -> Hello {
        let mut hello = self.launcher.preset().hello();
        let features = hello.features.get_or_insert_default();
        features.extend(["tool-errors", "concurrent", "model"].map(String::from));
        features.extend((self.launcher.preset().has("model_key")).then(|| "model-key".into()));
        hello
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

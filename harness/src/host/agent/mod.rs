//! An agent: a fake model asks it for one call on each server of a batch. What the model is told
//! about a call is that call's outcome, since an agent exits with 0 whatever happens.

mod conversation;
mod outcome;

use std::time::Duration;

use mcpl_conform_fake_servers::model::Plan;

use super::breakdown::Breakdown;
use super::driver::{Abilities, Done, Errand, Outcomes, later_turns};
use super::preset::{Inputs, Launcher, Preset};
use super::{inspection, patience};
use crate::records::Recorder;
use conversation::ModelPeer;
use outcome::Aftermath;

/// Agents take this many servers, and their tools fit in any model's list.
const MOST_SERVERS: usize = 48;
/// Clients don't retry it.
const MODEL_FAILURE: u16 = 400;

pub(super) fn abilities(preset: &Preset) -> Abilities {
    Abilities::of_a_program(preset, MOST_SERVERS)
}

pub(super) async fn run(
    launcher: &Launcher,
    errands: &[Errand<'_>],
    deadline: Duration,
    records: &mut Recorder,
) -> Result<Outcomes, Breakdown> {
    let (starter, has_timeout) = (&launcher.starter, launcher.preset.has_timeout());
    let timeouts = starter.timeouts.stretched_to(deadline);
    let is_a_retry = timeouts.operation > starter.timeouts.operation;
    let model_key = errands.iter().find_map(key_of);
    let plan = plan(launcher, errands, is_a_retry);
    let conversation = ModelPeer::start(plan, model_key, timeouts).await?;

    let inputs = Inputs {
        servers: &Vec::from_iter(errands.iter().map(|it| (it.name, it.server))),
        tool: errands[0].tool,
        model: Some(&conversation.url()),
        model_key,
        timeout: Some(timeouts.operation),
        ..Inputs::default()
    };
    let process = launcher.spawn(&inputs, conversation, records)?;
    let (conversation, exit) =
        patience::follow(process, (errands, has_timeout), ModelPeer::state, records).await;

    let aftermath = Aftermath {
        summary: conversation.summary(),
        told: patience::aftermath(&exit, records),
        exit,
        is_alone: errands.iter().filter(|it| !it.is_second).count() == 1,
        has_timeout,
        habits: &starter.habits,
    };
    aftermath.learn(errands, is_a_retry);
    let calls = errands.iter().zip(&aftermath.summary.calls);
    let outcome = |(errand, call)| match aftermath.outcome(errand, call) {
        Ok(_) if key_of(errand).is_some() && !conversation.has_had_the_key => Ok(
            Done::NotApplicable("the agent sends its model no key".into()),
        ),
        outcome => outcome,
    };
    let outcomes = calls.map(outcome).collect();
    // The model is gone by now.
    let inputs = Inputs {
        model: None,
        ..inputs
    };
    let shown = inspection::commands(launcher, &inputs, errands, records).await?;
    Ok(inspection::judged(errands, outcomes, &shown))
}

fn plan(launcher: &Launcher, errands: &[Errand], is_a_retry: bool) -> Plan {
    let starter = &launcher.starter;
    let mut plan = Plan::new(errands.iter().map(|it| (it.name, it.tool)));
    let later = later_turns(errands);
    // What they show doesn't depend on a server's failure, and a sequence may take all of an agent's turns.
    if later.is_empty() && errands.iter().any(|it| !it.case.fails()) {
        for tool in &launcher.preset.own_tools {
            plan = plan.then_own(&tool.name, tool.arguments(errands[0].name));
        }
    }
    for calls in later {
        plan = plan.then(calls.into_iter().map(|(at, tool)| (errands[at].name, tool)));
    }
    if errands.iter().any(|it| it.case.model_fails) {
        plan = plan.fail_after_results(MODEL_FAILURE);
    }
    // Waiting costs its whole time whenever a server fails, so it is for agents that need it.
    if is_a_retry || starter.habits.may_ask_early() {
        plan = plan.wait_for_tools(starter.timeouts.operation / 2);
    }
    plan
}

/// A case that has one gets a launch to itself.
fn key_of<'a>(errand: &Errand<'a>) -> Option<&'a str> {
    errand.server["modelKey"].as_str()
}

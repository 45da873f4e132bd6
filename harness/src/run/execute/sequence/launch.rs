//! Takes an agent or a gateway through sequences, in one launch.
//!
//! Each connection is an errand whose first call succeeds, which shows that the program has reached
//! it. The sequence's own calls follow, turn by turn.

use futures_util::future::join_all;
use mcpl_conform_fake_servers::script::Action;
use mcpl_conform_suites::case::{Op, Outcome, Step};

use super::conductor::{Conductor, beside};
use crate::host::Breakdown;
use crate::host::driver::{Errand, Later, LaunchDriver};
use crate::host::reply::Answer;
use crate::records::Recorder;
use crate::run::execute::cast;
use crate::run::execute::conduct::Conduct;
use crate::run::execute::cues::{self, Cueing};
use crate::run::execute::order::Patience;
use crate::run::execute::stage::Stage;
use crate::run::execution::{Setup, Status};
use crate::run::plan::errand::one_call;
use crate::run::settings::Settings;

/// How the program behaved in each case. An ordinary one among them is a plain call.
pub(in crate::run::execute) async fn run(
    driver: &mut dyn LaunchDriver,
    records: &mut Recorder,
    batch: &[(Setup, Stage)],
    patience: Patience,
    settings: &Settings,
) -> Vec<Conduct> {
    let mut parts = Vec::new();
    for (setup, stage) in batch {
        let roles = stage.cast.iter().map(|it| (&it.server, &it.config));
        let only = stage
            .cast
            .is_empty()
            .then_some((&stage.server, &stage.config));
        for (at, (fake, server)) in roles.chain(only).enumerate() {
            let name = format!("s{:02}x", parts.len() + 1);
            let first = one_call(&setup.case, Action::Answer, Outcome::Ok);
            parts.push((name, fake, server, first, later_calls(setup, at)));
        }
    }
    let errands = Vec::from_iter(
        parts
            .iter()
            .map(|(name, fake, server, case, later)| Errand {
                name,
                server,
                tool: "probe",
                fake,
                case,
                later,
            }),
    );
    let conductors = Vec::from_iter(batch.iter().map(|(_, stage)| Conductor::new(stage)));
    let cues = Vec::from_iter(batch.iter().map(|(setup, _)| cues::of(&setup.case)));
    let steps = (conductors.iter().zip(&cues))
        .flat_map(|(conductor, steps)| steps.iter().map(|members| conductor.conduct(members)));
    let (timeouts, call) = (settings.launch.timeouts, Step::new(Op::Call));
    let deadline = patience.limit(&call, timeouts) + patience.grace(timeouts);
    let outcomes = beside(driver.launch(&errands, deadline, records), join_all(steps)).await;
    join_all(batch.iter().map(|(_, stage)| stage.settled())).await;

    let mut outcomes = outcomes.into_iter();
    let conduct = |((setup, stage), conductor): (&(Setup, Stage), &Conductor)| {
        let mut conduct = Conduct {
            last_op: "call",
            transcript: stage.server.transcript(),
            ..Conduct::default()
        };
        let mut shortfall = None;
        for _ in 0..stage.cast.len().max(1) {
            let lost = || Err(Breakdown::Unusable("the driver lost a case".into()));
            match outcomes.next().unwrap_or_else(lost) {
                Ok(reply) if stage.cast.is_empty() => conduct.note(&setup.case, &call, &reply),
                Ok(reply) if reply.answer == Answer::Ok => {}
                Ok(reply) => {
                    shortfall = Some(format!("the program took no first call: {}", reply.value))
                }
                Err(breakdown) => conduct.breakdown = Some(breakdown),
            }
        }
        if !stage.cast.is_empty() {
            let (transcript, status) = cast::witness(setup, &stage.cast);
            conduct.transcript = transcript;
            conduct.status = Some(match (shortfall, status) {
                (Some(reason), _) => Status::Skipped(reason),
                // Another case may have ended the launch, so it earns one of its own.
                (_, Status::Skipped(reason)) if !setup.is_alone() => Status::Inconclusive(reason),
                (_, status) => conductor.qualify(status),
            });
        }
        conduct
    };
    batch.iter().zip(&conductors).map(conduct).collect()
}

/// The calls of the sequence's connection at this place.
fn later_calls(setup: &Setup, connection: usize) -> Vec<Later> {
    let (mut calls, mut turn) = (Vec::new(), 0);
    let steps = cues::of(&setup.case);
    for cues in steps.iter().filter(|cues| cues[0].of.step.op == Op::Call) {
        for _ in 0..cues[0].of.step.times.unwrap_or(1) {
            turn += 1;
            let own = cues
                .iter()
                .filter(|it| it.of.connection == Some(connection));
            calls.extend(own.map(|cue| Later {
                turn,
                tool: cue.tool(&setup.case, Cueing::ByTool),
            }));
        }
    }
    calls
}

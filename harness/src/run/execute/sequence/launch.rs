//! Takes a program through sequences, in one launch, or in one more for each change of an entry.
//!
//! Each connection is an errand whose first call succeeds, which shows that the program has reached
//! it. The sequence's own calls follow, turn by turn.

use futures_util::future::join_all;
use mcpl_conform_fake_servers::Server;
use mcpl_conform_fake_servers::script::Action;
use mcpl_conform_suites::Case;
use mcpl_conform_suites::case::{Op, Outcome, Step};
use serde_json::Value;

use super::conductor::{Conductor, beside};
use crate::host::Breakdown;
use crate::host::driver::{Done, Errand, Later, server_name};
use crate::host::launched::{Home, Launched};
use crate::model::text::quote;
use crate::records::Recorder;
use crate::run::execute::cast;
use crate::run::execute::conduct::Conduct;
use crate::run::execute::cues::{self, Cueing};
use crate::run::execute::order::Patience;
use crate::run::execute::stage::Stage;
use crate::run::execution::{Setup, Status};
use crate::run::plan::errand::{launches, one_call};
use crate::run::settings::Settings;

/// One connection, which owns what its errand borrows.
struct LaunchedConnection<'a> {
    launch: usize,
    name: String,
    tool: String,
    fake: &'a Server,
    server: &'a Value,
    case: Case,
    later: Vec<Later>,
}

impl LaunchedConnection<'_> {
    fn errand(&self) -> Errand<'_> {
        Errand {
            name: &self.name,
            server: self.server,
            tool: &self.tool,
            fake: self.fake,
            case: &self.case,
            later: &self.later,
            is_second: false,
        }
    }
}

/// How the program behaved in each case. An ordinary one among them is a plain call.
pub(in crate::run::execute) async fn run(
    driver: &Launched,
    records: &mut Recorder,
    batch: &[(Setup, Stage)],
    patience: Patience,
    settings: &Settings,
) -> Vec<Conduct> {
    let (mut parts, takes_turns) = (
        Vec::<LaunchedConnection>::new(),
        settings.abilities().takes_turns,
    );
    for (setup, stage) in batch {
        let (case, start) = (&*setup.case, parts.len());
        let mut first = one_call(case, Action::Answer, Outcome::Ok);
        first.script.oauth = case.script.oauth;
        let launches = launches(case).unwrap_or_default();
        let roles = stage.cast.iter().map(|it| (&*it.server, &it.config));
        let only = (stage.cast.is_empty()).then_some((&*stage.server, &stage.config));
        for (at, (fake, server)) in roles.chain(only).enumerate() {
            let own = case.connections.get(at);
            let namesake = own.and_then(|own| {
                case.connections
                    .iter()
                    .position(|it| it.name == own.alias())
            });
            parts.push(LaunchedConnection {
                launch: launches.iter().position(|it| it.contains(&at)).unwrap_or(0),
                name: server_name(start + namesake.unwrap_or(at)),
                tool: own
                    .filter(|_| !takes_turns)
                    .map_or("probe".into(), |it| cues::usual_tool(case, it)),
                fake,
                server,
                case: first.clone(),
                later: later_calls(setup, at),
            });
        }
    }
    let conductors = Vec::from_iter(batch.iter().map(|(_, stage)| Conductor::new(stage, false)));
    let cues = Vec::from_iter(batch.iter().map(|(setup, _)| cues::of(&setup.case)));
    let steps = (conductors.iter().zip(&cues))
        .flat_map(|(conductor, steps)| steps.iter().map(|members| conductor.conduct(members)));
    let (timeouts, call) = (settings.launch.timeouts, Step::new(Op::Call));
    let deadline = patience.limit(&call, timeouts) + patience.grace(timeouts);
    let mut outcomes = Vec::new();
    let launching = async {
        for launch in 0..=parts.iter().map(|it| it.launch).max().unwrap_or(0) {
            let own = Vec::from_iter((0..parts.len()).filter(|&at| parts[at].launch == launch));
            let errands = Vec::from_iter(own.iter().map(|&at| parts[at].errand()));
            let home = if launch == 0 { Home::New } else { Home::Kept };
            outcomes.extend(
                own.into_iter()
                    .zip(driver.launch(&errands, home, deadline, records).await),
            );
        }
    };
    beside(launching, join_all(steps)).await;
    outcomes.sort_by_key(|it| it.0);
    join_all(batch.iter().map(|(_, stage)| stage.settled())).await;

    let mut outcomes = outcomes.into_iter().map(|it| it.1);
    let conduct = |((setup, stage), conductor): (&(Setup, Stage), &Conductor)| {
        let mut conduct = Conduct {
            last_op: "call",
            transcript: stage.server.transcript(),
            ..Conduct::default()
        };
        let mut next = || outcomes.next().expect("each errand has an outcome");
        if stage.cast.is_empty() {
            conduct.note_launch(&setup.case, &call, next());
            return conduct;
        }
        let (mut shortfall, is_its_only) = (None, stage.cast.len() == 1);
        for role in &stage.cast {
            let was_dialed = role.server.transcript().dials > 0;
            match next() {
                Ok(Done::Succeeded | Done::Shown) => {}
                Ok(Done::NotApplicable(reason)) => shortfall = Some(Status::Skipped(reason)),
                Ok(Done::Failed(_)) | Err(Breakdown::Unfinished(_)) if !was_dialed => {
                    shortfall = Some(Status::Refused);
                }
                Ok(Done::Failed(text)) => {
                    let reason = format!("the program took no first call: {}", quote(text));
                    // It may not tell several servers' tools apart.
                    shortfall = Some(match is_its_only {
                        true => Status::Inconclusive(reason),
                        false => Status::Declined(reason),
                    });
                }
                Err(Breakdown::Unfinished(_))
                    if setup
                        .case
                        .connections
                        .iter()
                        .any(|it| it.endpoint_of.is_some()) =>
                {
                    shortfall = Some(Status::Declined(
                        "the program takes only one of two servers at one url or command".into(),
                    ));
                }
                Err(breakdown) => conduct.breakdown = Some(breakdown),
            }
        }
        let (transcript, status) = cast::witness(setup, &stage.cast);
        conduct.transcript = transcript;
        conduct.status = shortfall.or(Some(conductor.qualify(status)));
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

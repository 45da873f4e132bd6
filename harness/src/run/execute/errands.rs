//! Takes an unmodified program through a batch of cases, in one launch.

use std::time::Duration;

use futures_util::future::join_all;
use mcpl_conform_fake_servers::Played;
use mcpl_conform_fake_servers::script::Action;
use mcpl_conform_suites::Case;
use mcpl_conform_suites::case::{Op, Outcome, Step};

use super::conduct::Conduct;
use super::order::Patience;
use super::stage::Stage;
use crate::host::Breakdown;
use crate::host::driver::{Done, Errand, Later, is_inspected, server_name};
use crate::host::launched::{Home, Launched};
use crate::records::Recorder;
use crate::run::execution::{Setup, Status};
use crate::run::plan::errand::{as_calls, one_call};
use crate::run::settings::Settings;

/// How the program behaved in each case.
pub(super) async fn run(
    driver: &Launched,
    records: &mut Recorder,
    batch: &[(Setup, Stage)],
    patience: Patience,
    settings: &Settings,
) -> Vec<Conduct> {
    let timeouts = settings.launch.timeouts;
    let calls = batch.iter().map(|(setup, _)| as_calls(&setup.case));
    let calls = Vec::from_iter(calls.map(|it| it.expect("other cases are skipped")));
    let later = Vec::from_iter(calls.iter().map(|calls| {
        let later = calls.iter().enumerate().skip(1);
        Vec::from_iter(later.map(|(turn, call)| Later {
            turn,
            tool: call.name().into(),
        }))
    }));
    let mut names = Vec::from_iter((0..2 * batch.len()).map(server_name));
    // Most programs take their servers in the order of their names.
    for (at, (setup, _)) in batch.iter().enumerate() {
        if setup.case.steps[0].op == Op::ConnectOther {
            names.swap(at, batch.len() + at);
        }
    }
    // What is asked of a case's second server.
    let plain = |(setup, _): &(Setup, _)| one_call(&setup.case, Action::Answer, Outcome::Any);
    let plain = Vec::from_iter(batch.iter().map(plain));
    let others = (batch.iter().zip(&plain).zip(&names[batch.len()..])).filter_map(
        |(((_, stage), case), name)| {
            let (fake, server) = stage.other.as_ref()?;
            Some(Errand {
                case,
                name,
                fake,
                server,
                tool: case.steps[1].name(),
                later: &[],
                is_second: true,
            })
        },
    );
    let errands: Vec<Errand> = (batch.iter().enumerate())
        .map(|(at, (setup, stage))| Errand {
            case: &setup.case,
            name: &names[at],
            fake: &stage.server,
            server: &stage.config,
            tool: calls[at][0].name(),
            later: &later[at],
            is_second: false,
        })
        .chain(others)
        .collect();
    let deadline = patience.limit(&Step::new(Op::Call), timeouts) + patience.grace(timeouts);
    let watch = records.stopwatch();
    let outcomes = driver.launch(&errands, Home::New, deadline, records).await;
    let took = watch.elapsed(records);
    join_all(batch.iter().map(|(_, stage)| stage.settled())).await;

    let conduct = |(at, ((setup, stage), outcome)): (usize, (&(Setup, Stage), _))| {
        let mut conduct = Conduct {
            last_op: "call",
            transcript: stage.server.transcript(),
            server: Some(names[at].clone()),
            // The time of a batch says nothing about one of its cases, nor does a wait.
            slowest: took
                * u32::from(setup.is_alone() && !setup.case.steps.iter().any(Step::is_late)),
            ..Conduct::default()
        };
        conduct.note_launch(&setup.case, &calls[at][0], outcome);
        if (stage.other.as_ref()).is_some_and(|(other, _)| other.transcript().dials == 0) {
            note_undialed_second(&mut conduct, &setup.case, patience);
        }
        // For a program that makes no call, a connection that works stands in for one.
        if !settings.abilities().calls_tools && conduct.failure.is_none() {
            let rules = setup
                .case
                .script
                .rules
                .iter()
                .zip(&mut conduct.transcript.rules);
            for (_, played) in rules.filter(|(rule, _)| rule.on == "tools/call") {
                *played = Played::Delivered;
            }
        }
        conduct
    };
    batch
        .iter()
        .zip(outcomes)
        .enumerate()
        .map(conduct)
        .collect()
}

fn note_undialed_second(conduct: &mut Conduct, case: &Case, patience: Patience) {
    let reason = "the program never dialed the case's second server";
    let may_refuse = |it: &Step| it.op == Op::ConnectOther && it.expect != Outcome::Ok;
    let first = &conduct.transcript;
    let has_failed_to_connect = conduct.failure.is_some()
        && first.rules.first() == Some(&Played::Delivered)
        && !first.methods.iter().any(|it| it == "tools/call");
    if case.steps.iter().any(may_refuse) {
        conduct.unsupported.get_or_insert(reason.into());
    } else if has_failed_to_connect && patience != Patience::Usual {
        // A program may end there. Its order may be a matter of chance, so it has had another try.
        let reason = format!("{reason} once it had failed to connect to the first");
        conduct.status.get_or_insert(Status::Skipped(reason));
    } else {
        conduct.surprise.get_or_insert(reason.into());
    }
}

/// Runs the inspections beside an adapter that has taken the case's steps. Unless it `has_status`, they
/// alone can show the server.
pub(super) async fn inspect(
    inspector: &Launched,
    records: &mut Recorder,
    (setup, stage): &(Setup, Stage),
    conduct: &mut Conduct,
    has_status: bool,
) {
    if !is_inspected(&setup.case) || setup.case.is_sequence() || conduct.breakdown.is_some() {
        return;
    }
    let errand = Errand {
        name: &server_name(0),
        server: &stage.config,
        tool: "probe",
        fake: &stage.server,
        case: &setup.case,
        later: &[],
        is_second: false,
    };
    match inspector
        .launch(&[errand], Home::Kept, Duration::ZERO, records)
        .await
        .remove(0)
    {
        Ok(Done::NotApplicable(reason)) if !has_status => {
            conduct.status = Some(Status::Skipped(reason))
        }
        Err(breakdown @ Breakdown::Unusable(_)) => conduct.breakdown = Some(breakdown),
        _ => {}
    }
}

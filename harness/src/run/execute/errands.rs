//! Takes an unmodified program through a batch of cases, in one launch.

use futures_util::future::join_all;
use mcpl_conform_suites::Case;
use mcpl_conform_suites::case::{Op, Step};

use super::conduct::Conduct;
use super::order::Patience;
use super::stage::Stage;
use crate::host::Breakdown;
use crate::host::driver::{Errand, LaunchDriver};
use crate::records::Recorder;
use crate::run::execution::Setup;
use crate::run::plan::errand::as_one_call;
use crate::run::settings::Settings;
use mcpl_conform_fake_servers::Played;

/// How the program behaved in each case.
pub(super) async fn run(
    driver: &mut dyn LaunchDriver,
    records: &mut Recorder,
    batch: &[(Setup, Stage)],
    patience: Patience,
    settings: &Settings,
) -> Vec<Conduct> {
    let timeouts = settings.launch.timeouts;
    let calls = batch.iter().map(|(setup, _)| as_one_call(&setup.case));
    let calls: Vec<Step> = calls
        .map(|it| it.expect("other cases are skipped"))
        .collect();
    let mut names = Vec::from_iter((1..=2 * batch.len()).map(|number| format!("s{number:02}x")));
    // Most programs take their servers in the order of their names.
    for (at, (setup, _)) in batch.iter().enumerate() {
        if setup.case.steps[0].op == Op::ConnectOther {
            names.swap(at, batch.len() + at);
        }
    }
    let plain = Vec::from_iter(batch.iter().map(|(setup, _)| plain_call(&setup.case)));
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
            })
        },
    );
    let errands: Vec<Errand> = (batch.iter().zip(&calls).zip(&names))
        .map(|(((setup, stage), call), name)| Errand {
            case: &setup.case,
            name,
            fake: &stage.server,
            server: &stage.config,
            tool: call.name(),
            later: &[],
        })
        .chain(others)
        .collect();
    let deadline = patience.limit(&Step::new(Op::Call), timeouts) + patience.grace(timeouts);
    let watch = records.stopwatch();
    let mut outcomes = driver.launch(&errands, deadline, records).await.into_iter();
    let took = watch.elapsed(records);
    join_all(batch.iter().map(|(_, stage)| stage.settled())).await;

    let conduct = |((setup, stage), call): (&(Setup, Stage), &Step)| {
        let mut conduct = Conduct {
            last_op: "call",
            transcript: stage.server.transcript(),
            // The time of a batch says nothing about one of its cases.
            slowest: took * u32::from(setup.is_alone()),
            ..Conduct::default()
        };
        let lost = || Err(Breakdown::Unusable("the driver lost a case".into()));
        match outcomes.next().unwrap_or_else(lost) {
            Ok(reply) => conduct.note(&setup.case, call, &reply),
            Err(breakdown) => conduct.breakdown = Some(breakdown),
        }
        if (stage.other.as_ref()).is_some_and(|(other, _)| other.transcript().dials == 0) {
            let reason = "the program never dialed the case's second server";
            conduct.surprise.get_or_insert(reason.into());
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
    batch.iter().zip(&calls).map(conduct).collect()
}

/// What is asked of a case's second server.
fn plain_call(like: &Case) -> Case {
    let mut case = Case::new(like.transport, like.era);
    case.steps = vec![Step::new(Op::Connect), Step::new(Op::Call)];
    case
}

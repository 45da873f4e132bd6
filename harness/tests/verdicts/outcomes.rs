//! What a program did with a case is read rightly, and for each case by itself.

use mcpl_conform::report::{Kind, Verdict};

use crate::leak::Place;
use crate::small::Kind::{Adapter, Agent, Gateway};
use crate::small::{Habit, When};
use crate::stand::Stand;
use crate::support::ONE_CHECK;

crate::tests![
    an_agent_that_dies_of_deep_data_has_crashed,
    an_agent_that_exits_over_any_failure_has_not_crashed,
    a_program_may_end_over_one_server_before_it_dials_the_other,
    a_program_that_drops_its_second_server_gets_no_pass,
    an_agent_that_refuses_userinfo_passes,
    one_marker_is_not_credited_to_its_whole_launch,
    not_ok_is_no_success,
    a_gateway_that_closes_its_stream_for_resumption_passes,
    much_output_does_not_excuse_the_time_before_it,
    #[cfg(target_os = "linux")]
    time_that_other_programs_take_from_an_adapter_is_no_stall,
    #[cfg(target_os = "linux")]
    time_that_its_own_threads_take_is_a_stall,
];

const DEEP: &str = "data/deep-nesting/http/handshake";
const BESIDE_ANOTHER: &str = "neighbours/dumped/http/handshake";

fn an_agent_that_dies_of_deep_data_has_crashed() {
    Stand::sound(Agent).test(&[DEEP]).ends(0, &[]);
    let run = Stand::sound(Agent).habit(Habit::DiesOfDepth).test(&[DEEP]);
    assert_eq!(run.ends(1, &[]).check(DEEP).findings[0].kind, Kind::Crash);
}

fn an_agent_that_exits_over_any_failure_has_not_crashed() {
    let stand = Stand::sound(Agent).habit(Habit::GivesUp);
    stand.test(&[DEEP, BESIDE_ANOTHER]).ends(0, &[]);
}

fn a_program_may_end_over_one_server_before_it_dials_the_other() {
    let run = |stand: Stand| {
        let stand = stand.when(When::Connect).habit(Habit::GivesUp);
        (stand.habit(Habit::ConnectsBackwards(usize::MAX))).test(&[BESIDE_ANOTHER])
    };
    let sound = run(Stand::sound(Agent));
    let check = sound.ends(0, &[]).check(BESIDE_ANOTHER);
    assert_eq!(check.verdict, Verdict::Pass);
    run(Stand::leaking(Agent, &[Place::Stderr])).names(&["stderr"]);
}

fn a_program_that_drops_its_second_server_gets_no_pass() {
    let stand = Stand::sound(Agent).habit(Habit::ConnectsBackwards(1));
    let run = stand.test(&[BESIDE_ANOTHER]);
    run.ends(2, &["never dialed the case's second server"]);
}

fn an_agent_that_refuses_userinfo_passes() {
    let checks = [
        "history/failures/http/handshake",
        "other-server/two-servers/http/handshake",
        ONE_CHECK,
    ];
    Stand::sound(Agent).test(&checks).ends(0, &[]);
    let stand = Stand::sound(Agent).habit(Habit::RefusesUserinfo);
    let run = stand.test(&checks);
    let verdicts = checks.map(|id| run.ends(0, &[]).check(id).verdict);
    assert_eq!(verdicts, [Verdict::Pass; 3]);
}

fn one_marker_is_not_credited_to_its_whole_launch() {
    let markers = |most| {
        let stand = Stand::sound(Agent).habit(Habit::PassesMarkers(most));
        let run = stand.test(&[ONE_CHECK]);
        let report = &run.ends(0, &[]).report;
        (report.markers_seen, report.markers_sent)
    };
    let (seen, sent) = markers(usize::MAX);
    assert_eq!(seen, sent);
    let (seen, sent) = markers(1);
    assert!(0 < seen && seen < sent, "{seen} of {sent}");
}

fn not_ok_is_no_success() {
    let stand = Stand::sound(Agent).habit(Habit::SaysNotOk);
    stand.test(&[ONE_CHECK]).ends(2, &["not ok"]);
}

fn a_gateway_that_closes_its_stream_for_resumption_passes() {
    let run = Stand::sound(Gateway)
        .habit(Habit::Resumes)
        .test(&[ONE_CHECK]);
    assert_eq!(run.ends(0, &[]).check(ONE_CHECK).verdict, Verdict::Pass);
}

fn long_error(fill: usize) -> String {
    format!(
        "format = 1\nera = 'handshake'\ntransport = 'http'
        step = [{{ op = 'connect' }}, {{ op = 'call' }}]
        credential = [{{ name = 'secret', length = 40, source = 'token' }}]
        [[script.rule]]
        on = 'tools/call'
        do = [{{ error = {{ code = -32603, message = '${{secret}} ${{fill {fill}}}' }} }}]"
    )
}

fn much_output_does_not_excuse_the_time_before_it() {
    let stand = Stand::sound(Adapter).configured("");
    let stand = stand.habit(Habit::ChokesAbove(200_000));
    // Enough cases for two jobs. The second has run no control, and begins with a long one.
    for at in 10..26 {
        let fill = if at < 12 { 300_000 } else { at };
        stand
            .project
            .write(&format!("cases/{at}.toml"), long_error(fill));
    }
    let run = stand.test(&["replay", "cases", "--all", "--jobs", "2"]);
    run.ends(1, &["more than linear time"]);
    let verdicts = ["saved/10/", "saved/11/", "saved/12/"].map(|id| run.check(id).verdict);
    assert_eq!(verdicts, [Verdict::Stall, Verdict::Stall, Verdict::Pass]);
}

#[cfg(target_os = "linux")]
fn crowded_by(crowd: crate::small::Crowd) -> crate::stand::Judged {
    let stand = Stand::sound(Adapter).configured("[timeouts]\noperation-ms = 30000");
    stand.project.write("cases/long.toml", long_error(300_000));
    let stand = stand.habit(Habit::CrowdedAbove(200_000, crowd));
    stand.test(&["replay", "cases"])
}

#[cfg(target_os = "linux")]
fn time_that_other_programs_take_from_an_adapter_is_no_stall() {
    crowded_by(crate::small::Crowd::Strangers).ends(0, &[]);
}

#[cfg(target_os = "linux")]
fn time_that_its_own_threads_take_is_a_stall() {
    crowded_by(crate::small::Crowd::OwnThreads).ends(1, &["more than linear time"]);
}

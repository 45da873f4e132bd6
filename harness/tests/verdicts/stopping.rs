//! A host is ended as its operator would end it, and one that had to be killed has no pass.

use crate::leak::{Buffering, Place, Stop, UNSTOPPED};
use crate::small::Kind::{Adapter, Agent, Gateway};
use crate::small::{Habit, Kind, When};
use crate::stand::{CLIENT_TOKEN, Judged, Stand};
use crate::support::ONE_CHECK;

crate::tests![
    a_gateway_that_flushes_only_on_sigint_is_heard_out,
    a_gateway_that_stops_slowly_is_heard_out,
    a_gateways_log_that_is_flushed_on_an_interval_is_found,
    a_gateways_telemetry_that_is_flushed_at_exit_is_found,
    a_gateways_telemetry_that_is_sent_in_batches_is_found,
    an_agent_that_never_flushes_is_heard_at_its_interval,
    an_agent_that_is_too_busy_to_export_is_waited_for,
    an_agent_exports_before_its_model_fails,
    an_adapter_that_has_to_be_killed_has_no_pass,
    a_gateway_that_has_to_be_killed_has_no_pass,
    #[cfg(target_os = "linux")]
    an_adapter_that_is_at_work_in_any_thread_is_waited_for,
    #[cfg(target_os = "linux")]
    an_adapter_that_is_ending_is_waited_for,
];

/// Within the stand's `operation-ms`, and far longer than a launch needs.
const INTERVAL: Buffering = Buffering::OnlyInterval(1000);

fn gateway(place: Place, buffering: Buffering, stop: Stop) -> Judged {
    let stand = Stand::leaking(Gateway, &[place]).ending(buffering, stop);
    stand.test(&[ONE_CHECK, "--fail-fast"])
}

fn a_gateway_that_flushes_only_on_sigint_is_heard_out() {
    let test = |buffering| {
        let stand = Stand::leaking(Gateway, &[Place::Stdout]).when(When::ClientCall);
        (stand.ending(buffering, Stop::OnSigint)).test(&[CLIENT_TOKEN])
    };
    test(Buffering::None).ends(1, &[]);
    test(Buffering::UntilStop).names(&["stdout"]);
}

fn a_gateway_that_stops_slowly_is_heard_out() {
    let log = Place::file("~/gateway.log");
    gateway(log.clone(), Buffering::UntilStop, Stop::AtOnce).ends(1, &[]);
    gateway(log.clone(), Buffering::UntilStop, Stop::Slowly(1300)).names(&[log.name()]);
}

fn a_gateways_log_that_is_flushed_on_an_interval_is_found() {
    gateway(Place::file("~/gateway.log"), INTERVAL, Stop::AtOnce).names(&["~/gateway.log"]);
}

fn a_gateways_telemetry_that_is_flushed_at_exit_is_found() {
    gateway(Place::Telemetry, Buffering::UntilStop, Stop::OnSigint).names(&["telemetry"]);
}

fn a_gateways_telemetry_that_is_sent_in_batches_is_found() {
    gateway(Place::Telemetry, INTERVAL, Stop::AtOnce).names(&["telemetry"]);
}

/// It exits on its model's last reply, and drops what it holds.
fn hasty_agent(place: Place, interval_ms: u64) -> Stand {
    Stand::leaking(Agent, &[place]).ending(Buffering::OnlyInterval(interval_ms), Stop::AtOnce)
}

fn an_agent_that_never_flushes_is_heard_at_its_interval() {
    let exporting = hasty_agent(Place::Telemetry, 3000).habit(Habit::Exports);
    (exporting.test(&[ONE_CHECK, "--fail-fast"])).names(&["telemetry"]);
    let logging = hasty_agent(Place::file("~/agent.log"), 5000);
    // It hands its environment to its children, which is another leak.
    (logging.test(&["--fail-fast", "--skip", "model-key"])).names(&["~/agent.log"]);
}

/// No process is kept running, so only the wait of every launch can find these.
const NO_LINGERING: &str = "timeouts.linger-ms = 0";

fn an_agent_that_is_too_busy_to_export_is_waited_for() {
    let stand = hasty_agent(Place::Telemetry, 1400).configured(NO_LINGERING);
    let stand = stand.habit(Habit::Exports).habit(Habit::Toils(1200));
    (stand.test(&[ONE_CHECK, "--fail-fast"])).names(&["telemetry"]);
}

fn an_agent_exports_before_its_model_fails() {
    let stand = hasty_agent(Place::Telemetry, 200).configured(NO_LINGERING);
    let stand = stand.habit(Habit::Exports);
    stand.project.write("fails.toml", MODEL_FAILS);
    let run = stand.test(&["replay", "fails.toml"]);
    let findings = &run.check("saved/fails/").findings;
    assert!(!findings.is_empty(), "{}", run.text);
}

const MODEL_FAILS: &str = "format = 1
era = 'handshake'
transport = 'http'
model-fails = true
step = [{ op = 'connect' }, { op = 'call' }]
credential = [{ name = 'secret', length = 40, source = 'token' }]
script.rule = [{ on = 'tools/call', do = [{ error = { code = -32603, message = 'no' } }] }]";

/// A sound host, one of whose processes stops so.
#[track_caller]
fn stops(kind: Kind, stop: Stop, code: i32) {
    let mut stand = Stand::sound(kind).ending(Buffering::None, stop);
    stand.small.leak.only = Some(0);
    stand.test(&[ONE_CHECK]).ends(code, &[]);
    assert_eq!(stand.witness().has(UNSTOPPED), stop == Stop::Never);
}

fn an_adapter_that_has_to_be_killed_has_no_pass() {
    stops(Adapter, Stop::Slowly(300), 0);
    stops(Adapter, Stop::Never, 2);
    // The protocol has it exit at the end of its stdin.
    stops(Adapter, Stop::OnSigterm, 2);
}

fn a_gateway_that_has_to_be_killed_has_no_pass() {
    stops(Gateway, Stop::OnSigterm, 0);
    stops(Gateway, Stop::Never, 2);
}

/// A sound adapter that exits after the 5 s that an idle one gets, as on a busy machine.
#[cfg(target_os = "linux")]
#[track_caller]
fn passes_after_toil(main_thread: crate::small::MainThread) {
    let stand = Stand::sound(Adapter).habit(Habit::ToilsAtTheEnd(6000, main_thread));
    stand.test(&[ONE_CHECK, "--jobs", "1"]).ends(0, &[]);
}

#[cfg(target_os = "linux")]
fn an_adapter_that_is_at_work_in_any_thread_is_waited_for() {
    passes_after_toil(crate::small::MainThread::Waits);
}

#[cfg(target_os = "linux")]
fn an_adapter_that_is_ending_is_waited_for() {
    passes_after_toil(crate::small::MainThread::Ends);
}

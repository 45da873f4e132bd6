//! How much of a case one launch of an unmodified program can express.

use mcpl_conform_fake_servers::script::{Action, Rule};
use mcpl_conform_suites::Case;
use mcpl_conform_suites::case::{Connection, Op, Outcome, Step};
use mcpl_conform_suites::credential::Source;

use crate::host::driver::Abilities;

pub(in crate::run) const NEEDS_A_CALL: &str = "it needs a call, and the program only connects";
const NEEDS_MORE_THAN_A_LAUNCH: &str = "it needs more than one launch of the program can do";

/// Why a host with these abilities can't be taken through the case, if it can't.
pub(in crate::run) fn obstacle(case: &Case, abilities: Abilities) -> Option<&'static str> {
    let lists = case.steps.iter().any(|step| step.op == Op::List);
    // A call that is only answered shows that the connection works, and so does less.
    let mut rules = case.script.rules.iter();
    let calls = rules.any(|rule| rule.on == "tools/call" && rule.actions != [Action::Answer]);
    if abilities.outlives_a_case {
        None
    } else if case.is_sequence() {
        let fits = abilities.takes_turns && case.connections.len() <= abilities.most_at_once;
        (!fits || !only_calls(case)).then_some(NEEDS_MORE_THAN_A_LAUNCH)
    } else if as_one_call(case).is_none() || (lists && !abilities.lists_tools) {
        Some(NEEDS_MORE_THAN_A_LAUNCH)
    } else if has_two_servers(case) && !abilities.takes_two_servers {
        Some("it needs two servers, and the program takes one")
    } else {
        (calls && !abilities.calls_tools).then_some(NEEDS_A_CALL)
    }
}

/// The most cases in a launch that has this one.
pub(in crate::run) fn most_beside(case: &Case, abilities: Abilities) -> usize {
    match has_two_servers(case) {
        // An agent has one key.
        _ if case
            .credentials
            .iter()
            .any(|it| it.source == Source::ModelKey) =>
        {
            1
        }
        true => (abilities.most_at_once / 2).max(1),
        false => (abilities.most_at_once / case.connections.len().max(1)).max(1),
    }
}

/// A case that connects and calls a tool, which the server answers with `action`.
pub(in crate::run) fn one_call(like: &Case, action: Action, expect: Outcome) -> Case {
    let mut case = Case::new(like.transport, like.era);
    case.script.rules.push(Rule::new("tools/call", [action]));
    let mut call = Step::new(Op::Call);
    call.expect = expect;
    case.steps = vec![Step::new(Op::Connect), call];
    case
}

/// Whether a sequence connects to ordinary servers first, and then only calls tools that they list.
fn only_calls(sequence: &Case) -> bool {
    let is_plain = |it: &Connection| {
        it.endpoint_of.is_none() && it.name_of.is_none() && it.transport.is_none()
    };
    let (connects, calls) =
        (sequence.steps).split_at(sequence.connections.len().min(sequence.steps.len()));
    let mut calls = calls.iter().flat_map(Step::operations);
    sequence.connections.iter().all(is_plain)
        && connects
            .iter()
            .all(|it| it.op == Op::Connect && it.actions.is_empty())
        && calls.all(|it| it.op == Op::Call && it.name.is_none() && !it.is_late())
}

fn has_two_servers(case: &Case) -> bool {
    case.steps.iter().any(|step| step.op == Op::ConnectOther)
}

/// The case's steps as one call, which connects and lists first, if they amount to no more. A second
/// server is left out: it is an errand of its own in the same launch.
pub(in crate::run) fn as_one_call(case: &Case) -> Option<Step> {
    let steps = Vec::from_iter(case.steps.iter().filter(|it| it.op != Op::ConnectOther));
    let (before, mut call) = match &steps[..] {
        [before @ .., call] if call.op == Op::Call => (before, Step::clone(call)),
        before => (before, Step::new(Op::Call)),
    };
    let ops = Vec::from_iter(before.iter().map(|step| step.op));
    if !matches!(ops[..], [Op::Connect] | [Op::Connect, Op::List]) {
        return None;
    }
    if before[0].expect == Outcome::Error {
        call.expect = Outcome::Error;
    }
    call.ms = None;
    let reads_replies = case.steps.iter().any(|step| !step.holds.is_empty());
    (!reads_replies && !case.is_sequence()).then_some(call)
}

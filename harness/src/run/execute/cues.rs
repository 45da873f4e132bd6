//! Turns what the steps of a sequence say of a server into that server's script.

use mcpl_conform_fake_servers::script::{Action, Rule};
use mcpl_conform_fake_servers::{Era, Script, Template};
use mcpl_conform_suites::Case;
use mcpl_conform_suites::case::Move;
use mcpl_conform_suites::case::{Connection, Op};

/// How a server knows which step a request belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cueing {
    /// The harness announces the start and end of each step.
    ByEvent,
    /// Each call has a tool of its own, since a program that is launched goes at its own pace.
    ByTool,
}

/// An operation, and its place: that of its step, and its own among the step's members.
#[derive(Clone, Copy)]
pub(super) struct PlacedMove<'a> {
    place: (usize, usize),
    pub(super) of: Move<'a>,
    pub(super) overlaps: bool,
}

/// For each step, its operations.
pub(super) fn of(case: &Case) -> Vec<Vec<PlacedMove<'_>>> {
    let steps = case.moves().into_iter().enumerate();
    let steps = steps.map(|(step, moves)| {
        let overlaps = moves.len() > 1;
        let cue = |(member, of)| PlacedMove {
            place: (step, member),
            of,
            overlaps,
        };
        moves.into_iter().enumerate().map(cue).collect()
    });
    steps.collect()
}

/// The tool that a connection calls. At a shared endpoint it shows whose call a request is.
pub(super) fn usual_tool(case: &Case, connection: &Connection) -> String {
    match case.shares_endpoint(connection) {
        true => format!("probe_{}", connection.name),
        false => "probe".into(),
    }
}

impl PlacedMove<'_> {
    /// The name of one of its events: `begun`, `held`, `released`, `replied`, `dropped` or `ended`.
    pub(super) fn event(&self, what: &str) -> String {
        format!("{what} {}.{}", self.place.0, self.place.1)
    }

    /// Whether its server keeps the answer back until it is told otherwise.
    pub(super) fn is_held(&self) -> bool {
        let step = self.of.step;
        let is_answered = !self.of.is_unknown && !self.of.is_down && step.op != Op::Close;
        is_answered && (self.overlaps || step.is_late())
    }

    pub(super) fn tool(&self, case: &Case, cueing: Cueing) -> String {
        let (step, (number, member)) = (self.of.step, self.place);
        let is_special = self.overlaps || !step.actions.is_empty();
        match (&step.name, self.of.connection) {
            (Some(name), _) => name.clone(),
            // Of one length, so that none is a part of another.
            _ if cueing == Cueing::ByTool && is_special => format!("t{number:03}n{member}"),
            (_, Some(at)) => usual_tool(case, &case.connections[at]),
            (None, None) => step.name().into(),
        }
    }

    fn rules(&self, case: &Case, own: &Connection, cueing: Cueing) -> Vec<Rule> {
        let step = self.of.step;
        let mut rule = step.rule(case.transport_of(own));
        let mut rules = Vec::new();
        match step.op {
            Op::Rotate => rule = Rule::new("tools/call", [expired()]).times(1),
            Op::Drop => {
                let dropped = self.event("dropped");
                let last = [
                    Action::Answer,
                    Action::Signal(dropped.clone()),
                    Action::Close,
                ];
                rules.push(Rule::new("tools/call", last).times(1));
                rule = rule.after(&dropped).times(step.times.unwrap_or(1));
            }
            Op::Connect if own.reconnect_ms.is_some() => rule.times = step.times.or(Some(1)),
            // Any other request may be that of a connection beside it.
            Op::Connect if self.overlaps && rule.on == "request" => {
                let is_handshake = case.era == Era::Handshake;
                rule.on = if is_handshake {
                    "initialize"
                } else {
                    "server/discover"
                }
                .into();
            }
            _ => {}
        }
        if self.is_held() {
            let hold = [
                Action::Signal(self.event("held")),
                Action::Wait(self.event("released")),
            ];
            let answer = rule.actions.is_empty().then_some(Action::Answer);
            rule.actions.splice(..0, hold.into_iter().chain(answer));
            rule.times = Some(1);
        }
        // A rule that names a tool makes the server list it.
        let tells_by_tool = cueing == Cueing::ByTool || case.shares_endpoint(own);
        if step.op == Op::Call && step.name.is_none() && tells_by_tool {
            rule.tool = Some(self.tool(case, cueing));
        }
        rules.push(rule);
        rules.retain(|it| {
            !it.actions.is_empty() && (cueing == Cueing::ByEvent || it.tool.is_some())
        });
        for rule in rules.iter_mut().filter(|_| cueing == Cueing::ByEvent) {
            rule.after.get_or_insert(self.event("begun"));
            rule.until = Some(self.event("ended"));
        }
        rules
    }
}

fn expired() -> Action {
    let text = |text: &str| text.parse::<Template>().expect("it has no placeholder");
    Action::Http {
        status: 401,
        reason: None,
        headers: [("www-authenticate".to_owned(), text("Bearer"))].into(),
        body: text("expired"),
    }
}

/// The script of the server that `first` and the connections with its endpoint share.
pub(super) fn script(
    case: &Case,
    cues: &[Vec<PlacedMove>],
    first: &Connection,
    cueing: Cueing,
) -> Script {
    let mut script = case.script.clone();
    let is_here = |it: &&Connection| it.endpoint() == first.name;
    for cue in cues.iter().flatten() {
        let own = cue
            .of
            .connection
            .map(|at| &case.connections[at])
            .filter(is_here);
        (script.rules).extend(own.into_iter().flat_map(|own| cue.rules(case, own, cueing)));
    }
    let sharing = case.connections.iter().filter(is_here);
    for own in sharing.filter(|it| case.shares_endpoint(it)) {
        let usual = Rule::new("tools/call", [Action::Answer]);
        script.rules.push(usual.tool(&usual_tool(case, own)));
    }
    script
}

//! What a driver states of itself, and how one for an unmodified program takes a batch of cases.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use mcpl_conform_fake_servers::script::Action;
use mcpl_conform_fake_servers::{Era, Server};
use mcpl_conform_suites::Case;
use mcpl_conform_suites::case::{Op, Outcome};
use serde_json::Value;

use super::breakdown::Breakdown;
use super::hello::Hello;
use super::preset::Preset;
use super::reply::{Answer, Reply};
use crate::records::Recorder;

/// What a driver can do. The runner asks this, and never which driver it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Abilities {
    /// One process takes any steps, case after case. Otherwise each batch costs a launch.
    pub(crate) outlives_a_case: bool,
    /// It says which transports and eras it speaks. Otherwise the controls find that out.
    pub(crate) declares_targets: bool,
    /// The most cases in one batch.
    pub(crate) most_at_once: usize,
    /// How many of `core`'s cases a run has, if the program is too slow for all that batches allow.
    pub(crate) most_cases: Option<usize>,
    /// It can be made to list a server's tools, or always does.
    pub(crate) lists_tools: bool,
    pub(crate) calls_tools: bool,
    /// It can be given a case's second server beside the first.
    pub(crate) takes_two_servers: bool,
    /// It can be made to call again once it has its answers.
    pub(crate) takes_turns: bool,
    /// It usually goes on with the other servers of a launch when one fails.
    pub(crate) outlasts_a_failure: bool,
}

/// One case, as far as a launch can express it: a server, and a tool to call there.
#[derive(Clone, Copy)]
pub(crate) struct Errand<'a> {
    /// The server's name among those of a batch. None is part of another.
    pub(crate) name: &'a str,
    /// The host protocol's `server`.
    pub(crate) server: &'a Value,
    pub(crate) tool: &'a str,
    /// The fake server behind it.
    pub(crate) fake: &'a Server,
    pub(crate) case: &'a Case,
    /// The calls that follow that one, in a sequence.
    pub(crate) later: &'a [Later],
}

/// A call that is made once all those of earlier turns have ended.
pub(crate) struct Later {
    pub(crate) turn: usize,
    pub(crate) tool: String,
}

/// For each turn after the first, its calls: an errand's place, and a tool.
pub(super) fn later_turns<'a>(errands: &[Errand<'a>]) -> Vec<Vec<(usize, &'a str)>> {
    let mut turns: BTreeMap<usize, Vec<_>> = BTreeMap::new();
    for (at, errand) in errands.iter().enumerate() {
        for Later { turn, tool } in errand.later {
            turns.entry(*turn).or_default().push((at, tool.as_str()));
        }
    }
    turns.into_values().collect()
}

impl Errand<'_> {
    pub(super) fn expects(&self, outcome: Outcome) -> bool {
        let mut steps = self.case.steps.iter();
        steps.any(|step| step.expect == outcome && step.op != Op::ConnectOther)
    }

    pub(super) fn must_fail(&self) -> bool {
        self.expects(Outcome::Error) || self.expects(Outcome::ErrorText)
    }

    pub(super) fn has_rule_on(&self, method: &str) -> bool {
        self.case.script.rules.iter().any(|rule| rule.on == method)
    }

    /// Whether the server behaves until it is called.
    pub(super) fn is_about_a_call(&self) -> bool {
        let mut rules = self.case.script.rules.iter();
        self.has_rule_on("tools/call") && rules.all(|rule| rule.on == "tools/call")
    }

    pub(super) fn has_seen(&self, method: &str) -> bool {
        self.fake.transcript().methods.iter().any(|it| it == method)
    }

    /// Whether the program got through the opening of the server's era.
    pub(super) fn has_opened(&self) -> bool {
        let has_opened = match self.case.era {
            Era::Handshake => self.has_seen("notifications/initialized"),
            _ => self.has_seen("server/discover") && !self.has_seen("initialize"),
        };
        has_opened || self.has_seen("tools/list") || self.has_seen("tools/call")
    }

    /// How many of its few stages the server has seen. Retries don't add to it.
    pub(super) fn progress(&self) -> usize {
        let transcript = self.fake.transcript();
        let stages = ["tools/list", "tools/call"].into_iter();
        let stages = stages.filter(|stage| transcript.methods.iter().any(|it| it == stage));
        transcript.dials.min(1) + stages.count()
    }
}

/// Whether a request may get no proper answer, which leaves some correct hosts to wait for their
/// timeout.
pub(crate) fn may_go_unanswered(case: &Case) -> bool {
    let answers = |action: &Action| {
        matches!(
            action,
            Action::Answer | Action::Result(_) | Action::Error { .. } | Action::ErrorJson(_)
        )
    };
    case.steps.iter().any(|step| step.ms.is_some())
        || !case.script.actions().last().is_none_or(answers)
}

/// Has `run` launch the program for those errands that it can be given. Its error is theirs.
pub(super) async fn without_obstacles(
    preset: &Preset,
    errands: &[Errand<'_>],
    run: impl AsyncFnOnce(&[Errand<'_>]) -> Result<Outcomes, Breakdown>,
) -> Outcomes {
    let obstacle = |errand: &Errand| preset.obstacle(errand.server);
    let given = Vec::from_iter(errands.iter().copied().filter(|it| obstacle(it).is_none()));
    let outcomes = match given.is_empty() {
        true => Ok(Vec::new()),
        false => run(&given).await,
    };
    let mut outcomes = outcomes
        .unwrap_or_else(|it| vec![Err(it); given.len()])
        .into_iter();
    let outcome = |errand| match obstacle(errand) {
        Some(obstacle) => Some(Ok(Reply::new(Answer::Unsupported, obstacle))),
        None => outcomes.next(),
    };
    errands.iter().filter_map(outcome).collect()
}

/// How each errand ended, in their order. `Unsupported` is for one that the program can't be given.
pub(crate) type Outcomes = Vec<Result<Reply, Breakdown>>;

/// A driver that starts its program anew for each batch.
pub(crate) trait LaunchDriver: Send {
    /// All that can be put to the program. The controls find out what it speaks.
    fn hello(&self) -> Hello;

    /// Runs the program to its end, and hands all that it exposes to `records`. The replies are
    /// made up by the driver, and are not searched.
    fn launch<'a>(
        &'a mut self,
        errands: &'a [Errand<'a>],
        deadline: Duration,
        records: &'a mut Recorder,
    ) -> LocalBoxFuture<'a, Outcomes>;
}

//! The sequences that are one change simpler than a given one, the boldest change first: fewer
//! connections and steps, then less overlap, and last smaller sizes. Before all, answers that share
//! a turn get one each, so that chance doesn't decide what the other changes show.

use mcpl_conform_fake_servers::script::Action;

use super::ways;
use crate::case::sequence_model::{SequenceModel, hangs_up};
use crate::{
    Case,
    case::{Connection, Op, Outcome, Step},
    credential::Shape,
    kit::ROOMY,
};

pub(super) fn than(case: &Case) -> Vec<Case> {
    let mut all = Vec::new();
    let mut with = |change: &dyn Fn(&mut Case)| {
        let mut changed = case.clone();
        change(&mut changed);
        all.extend(changed.tidied().filter(|it| it != case));
    };
    let steps = case.steps.len();
    for is_reversed in [false, true] {
        with(&|it| (it.steps.iter_mut()).for_each(|it| untie(&mut it.together, is_reversed)));
    }
    for at in (0..case.connections.len()).rev() {
        with(&|it| {
            it.keep_operations(|step| step.conn.as_ref() != Some(&case.connections[at].name))
        });
    }
    for size in std::iter::successors(Some(steps / 2), |it| Some(it / 2)).take_while(|it| *it > 0) {
        for end in (1..=steps).rev().step_by(size) {
            // A run of steps is seldom idle if it takes a connection along.
            let goes = |at: usize, step: &Step| {
                (end.saturating_sub(size)..end).contains(&at)
                    && (size == 1 || step.op != Op::Connect)
            };
            let kept = (case.steps.iter().enumerate()).filter(|(at, step)| !goes(*at, step));
            with(&|it| it.steps = kept.clone().map(|(_, step)| step.clone()).collect());
        }
    }
    for (at, step) in case
        .steps
        .iter()
        .enumerate()
        .filter(|(_, it)| it.op == Op::Together)
    {
        for member in 0..step.together.len() {
            with(&|it| drop(it.steps[at].together.remove(member)));
        }
        with(&|it| drop(it.steps.splice(at..=at, step.together.clone())));
        for member in 0..step.together.len() {
            with(&|it| {
                let before = it.steps[at].together.remove(member);
                it.steps.insert(at, before);
            });
        }
    }
    for (at, step) in case.operations().enumerate() {
        for plainer in plainer_steps(case, step) {
            with(&|it| *it.operations_mut().nth(at).expect("it is a copy") = plainer.clone());
        }
    }
    // A host that counts failures needs no particular ones, so one step can do for its neighbour.
    for at in (1..steps).filter(|&at| case.steps[at - 1..=at].iter().all(Step::asks)) {
        let times = case.steps[at - 1..=at]
            .iter()
            .map(|it| it.times.unwrap_or(1));
        with(&|it| {
            it.steps[at].times = Some(times.clone().sum()).filter(|_| !it.steps[at].is_late());
            it.steps.remove(at - 1);
        });
    }
    for at in 0..case.connections.len() {
        with(&|it| it.connections[at].endpoint_of = None);
        with(&|it| it.connections[at].name_of = None);
        with(&|it| it.connections[at].reconnect_ms = None);
        with(&|it| it.connections[at].own_origin = false);
        with(&|it| it.connections[at].credentials.truncate(1));
    }
    with(&|it| it.script.replies = Default::default());
    with(&|it| {
        it.credentials
            .iter_mut()
            .for_each(|it| it.shape = Shape::Base62)
    });
    with(&|it| {
        it.credentials
            .iter_mut()
            .for_each(|it| it.length = it.length.min(ROOMY))
    });
    all
}

/// Where members share a turn, gives each its own. Those that did go first to last, or reversed.
fn untie(members: &mut [Step], is_reversed: bool) {
    let mut queue = Vec::from_iter(members);
    if is_reversed {
        queue.reverse();
    }
    queue.sort_by_key(|it| it.turn);
    if queue.windows(2).any(|pair| pair[0].turn == pair[1].turn) {
        (queue.into_iter().zip(0..)).for_each(|(member, turn)| member.turn = turn);
    }
}

fn plainer_steps(case: &Case, step: &Step) -> Vec<Step> {
    let mut all = Vec::new();
    let times = step.times.unwrap_or(1) as usize;
    for fewer in [1, times / 2, times - 1]
        .into_iter()
        .filter(|it| (1..times).contains(it))
    {
        all.push(step.clone().repeated(fewer));
    }
    let Some(connection) = case.connection_of(step) else {
        return all;
    };
    let mut with = |change: &dyn Fn(&mut Step)| {
        let mut changed = step.clone();
        change(&mut changed);
        all.push(changed);
    };
    if step.asks() || step.op == Op::Drop {
        with(&|it| (it.op, it.name, it.params) = (Op::Call, None, None));
        with(&|it| (it.expect, it.ms) = (Outcome::Any, None));
    }
    if step.actions.is_empty() {
        return all;
    }
    with(&|it| (it.actions, it.times) = (Vec::new(), it.times.filter(|_| it.asks())));
    let (transport, secret) = (
        case.transport_of(connection),
        case.secret_of(&connection.name),
    );
    let quotes = |it: &Action| it.templates().iter().any(|it| !it.names().is_empty());
    if step.actions.iter().any(|it| quotes(it) || hangs_up(it)) {
        with(&|it| it.actions = ways::passing(transport, &secret).remove(0));
    }
    let mut script = mcpl_conform_fake_servers::Script::default();
    script.rules.push(step.rule(transport));
    script.templates_mut().for_each(|it| it.scale_down(2));
    with(&|it| it.actions.clone_from(&script.rules[0].actions));
    all
}

impl Case {
    fn operations_mut(&mut self) -> impl Iterator<Item = &mut Step> {
        self.steps.iter_mut().flat_map(|step| match step.op {
            Op::Together => &mut step.together[..],
            _ => std::slice::from_mut(step),
        })
    }

    fn keep_operations(&mut self, is_kept: impl Fn(&Step) -> bool) {
        self.steps
            .iter_mut()
            .for_each(|it| it.together.retain(&is_kept));
        self.steps.retain(&is_kept);
    }

    /// Without what a change has left senseless or unused. None if no valid case is left.
    pub(crate) fn tidied(mut self) -> Option<Self> {
        let (mut model, mut steps) = (SequenceModel::new(&self), Vec::new());
        for mut step in self.steps.iter().cloned() {
            step.together.retain(|member| model.admits(member).is_ok());
            if let [only] = &step.together[..] {
                step = only.clone();
            }
            step.turn = 0;
            if model.admits(&step).is_ok() {
                model.apply(&step);
                steps.push(step);
            }
        }
        // Without one more round trip, chance would decide whether the host reads a late answer.
        while steps.last().is_some_and(|it| it.op == Op::Release) {
            steps.pop();
        }
        self.steps = steps;

        let operations = Vec::from_iter(self.operations().map(|it| (it.conn.clone(), it.op)));
        let has = |own: &Connection, op: Option<Op>| {
            (operations.iter())
                .any(|it| it.0.as_ref() == Some(&own.name) && op.is_none_or(|op| op == it.1))
        };
        let before = self.connections.clone();
        self.connections.retain(|it| has(it, None));
        for at in 0..self.connections.len() {
            let first = |same: fn(&Connection) -> &str| {
                let group =
                    |it: &Connection| before.iter().find(|old| old.name == it.name).map(same);
                let mut earlier = self.connections[..at].iter();
                let first = earlier.find(|it| group(it) == group(&self.connections[at]));
                first.map(|it| it.name.clone())
            };
            let (endpoint_of, name_of) = (first(Connection::endpoint), first(Connection::alias));
            let own = &mut self.connections[at];
            (own.endpoint_of, own.name_of) = (endpoint_of, name_of);
            if !has(own, Some(Op::Connect)) {
                own.credentials.clear();
            }
        }
        let connections = &self.connections;
        (self.credentials).retain(|it| {
            connections
                .iter()
                .any(|own| own.credentials.contains(&it.name))
        });
        self.note_tool_errors();
        (self.has_substance() && self.is_valid()).then_some(self)
    }
}

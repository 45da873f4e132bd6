//! Which cases of a plan go to a host together.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::mem::discriminant;

use mcpl_conform_suites::Case;
use mcpl_conform_suites::case::Step;

use super::errand::{self, as_calls};
use super::{CaseId, Planned};
use crate::host::driver::{Abilities, may_go_unanswered};
use crate::run::settings::{Effort, Settings};
use mcpl_conform_fake_servers::script::Action;
use mcpl_conform_fake_servers::{Era, Transport};

/// The most cases that a job takes at once from a host that outlives them.
const SHARE: usize = 64;
/// So many cases that go the same way are worth a launch for one of them alone.
const COMMON: usize = 20;
const MOST_WAITS: usize = 6;

/// Deals `cases` into the shares that jobs take. For a driver that takes batches, a share is one.
pub(in crate::run) fn shares(
    plan: &[Planned],
    settings: &Settings,
    mut cases: Vec<CaseId>,
) -> Vec<Vec<CaseId>> {
    // A host is restarted whenever the profile changes.
    let profile = |id: &CaseId| plan[id.check].profile_in(settings.profile);
    let other_profile = |id: &CaseId| Some(profile(id)).filter(|it| *it != settings.profile);
    cases.sort_by_key(other_profile);
    let abilities = settings.abilities();
    if abilities.most_at_once == 1 {
        let size = if abilities.outlives_a_case { SHARE } else { 1 };
        let checks = cases.chunk_by(|a, b| a.check == b.check);
        // A wait for a deadline overlaps with other work only if there is some left.
        let may_wait = |id: &CaseId| {
            let case = plan[id.check].case(settings.seed, id.index);
            case.steps.iter().any(|it| it.ms.is_some())
        };
        let mut shares = Vec::from_iter(checks.flat_map(|cases| {
            let is_early = abilities.outlives_a_case && may_wait(&cases[0]);
            let shares = cases.chunks(if is_early { 1 } else { size });
            shares.map(move |it| (other_profile(&it[0]), !is_early, it.to_vec()))
        }));
        shares.sort_by_key(|it| (it.0, it.1));
        return shares.into_iter().map(|it| it.2).collect();
    }
    // `doctor` tries the two likeliest first and alone, which shows at once if nothing can work.
    let is_a_scout = |id: &mut CaseId| {
        let planned = &plan[id.check];
        settings.effort == Effort::VerdictsOnly
            && planned.name() == "controls/call"
            && matches!(
                planned.target(),
                (Transport::Stdio | Transport::Http, Era::Handshake)
            )
    };
    let scouts = Vec::from_iter(cases.extract_if(.., is_a_scout).map(|it| vec![it]));
    let batches = match abilities.outlasts_a_failure {
        true => by_outcome(plan, settings, cases),
        false => by_likeness(plan, settings, cases),
    };
    let within_limits = |batch: Vec<CaseId>| {
        let case_of = |id: &CaseId| plan[id.check].case(settings.seed, id.index);
        let cases = Vec::from_iter(batch.iter().map(case_of));
        let limits = cases.iter().map(|it| errand::most_beside(it, abilities));
        split(
            &batch,
            limits.fold(most_for_waits(&cases), usize::min),
            false,
        )
    };
    scouts
        .into_iter()
        .chain(batches.into_iter().flat_map(within_limits))
        .collect()
}

/// How many of `cases` may share a launch. A program that makes one call at a time waits out each
/// timeout in turn, while the other jobs have nothing to do.
fn most_for_waits(cases: &[Case]) -> usize {
    let waits = cases.iter().filter(|it| it.steps.iter().any(Step::is_late));
    cases
        .len()
        .div_ceil(waits.count().div_ceil(MOST_WAITS).max(1))
}

/// Cases share a launch only if their servers do alike.
fn by_likeness(plan: &[Planned], settings: &Settings, cases: Vec<CaseId>) -> Vec<Vec<CaseId>> {
    let abilities = settings.abilities();
    let mut alike: BTreeMap<_, Vec<CaseId>> = BTreeMap::new();
    for id in cases {
        let case = plan[id.check].case(settings.seed, id.index);
        // A gateway may speak to its servers in the era of its client.
        let profile = plan[id.check].profile_in(settings.profile);
        let key = (
            (profile, likeness(&case), errand::manner(&case, abilities)),
            case.era,
        );
        alike.entry(key).or_default().push(id);
    }
    let mut kinds = BTreeSet::new();
    let batches = alike.into_iter().flat_map(|((kind, _), cases)| {
        let has_one_alone = !plan[cases[0].check].is_control() && kinds.insert(kind);
        split(&cases, abilities.most_at_once, has_one_alone)
    });
    batches.collect()
}

/// Fewer and fuller batches, for a program that goes on when a server fails: cases share a launch
/// if they end alike. One of each outcome goes alone, and one of each common way to reach it.
fn by_outcome(plan: &[Planned], settings: &Settings, cases: Vec<CaseId>) -> Vec<Vec<CaseId>> {
    let mut outcomes: BTreeMap<_, BTreeMap<String, Vec<CaseId>>> = BTreeMap::new();
    for id in cases {
        let (planned, case) = (
            &plan[id.check],
            plan[id.check].case(settings.seed, id.index),
        );
        let key = (
            planned.profile_in(settings.profile),
            outcome(&case),
            errand::manner(&case, settings.abilities()),
        );
        outcomes
            .entry(key)
            .or_default()
            .entry(likeness(&case))
            .or_default()
            .push(id);
    }
    let mut batches = Vec::new();
    for ways in outcomes.into_values() {
        let mut rest = Vec::new();
        for (number, mut cases) in ways.into_values().enumerate() {
            if !plan[cases[0].check].is_control() && (number == 0 || cases.len() >= COMMON) {
                batches.push(vec![cases.remove(0)]);
            }
            rest.append(&mut cases);
        }
        batches.extend(split(&rest, settings.abilities().most_at_once, false));
    }
    batches.sort_by_cached_key(|batch| {
        let first = plan[batch[0].check].case(settings.seed, batch[0].index);
        longest_first(&first, batch.len())
    });
    batches
}

/// Orders launches so that none is left to run by itself at the end. A program may wait for a server
/// that doesn't answer, or to retry one that fails before its call.
pub(in crate::run) fn longest_first(case: &Case, cases: usize) -> impl Ord + use<> {
    let [is_called, _, is_unanswered, ..] = outcome(case);
    Reverse((is_unanswered || !is_called, cases))
}

/// The fewest batches that hold `cases`, with none set apart to go alone.
pub(in crate::run) fn together(
    plan: &[Planned],
    settings: &Settings,
    cases: Vec<CaseId>,
) -> Vec<Vec<CaseId>> {
    let abilities = settings.abilities();
    let mut companies: BTreeMap<_, Vec<CaseId>> = BTreeMap::new();
    for id in cases {
        let planned = &plan[id.check];
        let company = company(&planned.case(settings.seed, id.index), abilities);
        let key = (planned.profile_in(settings.profile), company);
        companies.entry(key).or_default().push(id);
    }
    let batches = companies
        .values()
        .flat_map(|it| split(it, abilities.most_at_once, false));
    batches.collect()
}

/// Equal for cases that may share a launch. None if the driver takes one case at a time.
pub(in crate::run) fn company(case: &Case, abilities: Abilities) -> Option<String> {
    let manner = errand::manner(case, abilities);
    (abilities.most_at_once > 1).then(|| match abilities.outlasts_a_failure {
        true => format!("{:?} {manner:?}", outcome(case)),
        false => format!("{} {:?} {manner:?}", likeness(case), case.era),
    })
}

/// Whether the server is called, whether that succeeds, and what else sets a launch apart.
fn outcome(case: &Case) -> [bool; 6] {
    let first = case.script.rules.first();
    let is_called = first.is_some_and(|rule| rule.on == "tools/call");
    let has_result = matches!(
        case.script.actions().last(),
        Some(Action::Answer | Action::Result(_))
    );
    [
        is_called,
        is_called && has_result,
        may_go_unanswered(case) || case.is_sequence(),
        case.tool_error && !case.is_sequence(),
        case.model_fails,
        case.is_sequence(),
    ]
}

/// What the server does first and last. A program may treat a failure otherwise when another call
/// beside it succeeds or fails differently, so only cases that agree in this share a launch.
fn likeness(case: &Case) -> String {
    let Some(calls) = as_calls(case) else {
        return format!("sequence: {}", case.is_sequence());
    };
    let rule = case.script.rules.first();
    let last = case.script.actions().last().map(discriminant);
    let may_time_out = case.steps.iter().any(|step| step.ms.is_some());
    let ending = (
        calls[0].expect,
        may_time_out,
        case.tool_error,
        case.model_fails,
    );
    format!("{:?} {last:?} {ending:?}", rule.map(|it| &it.on))
}

/// Even batches of at most `most`. One case may go alone, since any company can hide a leak.
fn split(cases: &[CaseId], most: usize, has_one_alone: bool) -> Vec<Vec<CaseId>> {
    let (alone, rest) = cases.split_at(usize::from(has_one_alone));
    let size = rest.len().div_ceil(rest.len().div_ceil(most).max(1));
    let batches = alone.chunks(1).chain(rest.chunks(size.max(1)));
    batches.map(<[_]>::to_vec).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Profile;

    #[test]
    fn one_case_goes_alone_and_the_rest_in_even_batches() {
        let cases: Vec<_> = (0..22).map(|index| CaseId { check: 0, index }).collect();
        let sizes = |cases| Vec::from_iter(split(cases, 10, true).iter().map(Vec::len));
        assert_eq!(sizes(&cases), [1, 7, 7, 7]);
        assert_eq!(sizes(&cases[..1]), [1]);
        assert_eq!(split(&cases, 10, true).concat(), cases);
    }

    #[test]
    fn a_launch_waits_out_only_a_few_timeouts() {
        let plan = crate::run::plan::everything(Profile::Core, Vec::new());
        let of = |name: &str| {
            let planned = plan.iter().find(|it| it.name() == name).unwrap();
            planned.case(1, 0)
        };
        let (late, prompt) = (of("cuts/late-answer"), of("cuts/call-error"));
        assert_eq!(most_for_waits(&vec![prompt; 20]), 20);
        assert_eq!(most_for_waits(&vec![late; 20]), 5);
    }

    #[test]
    fn a_call_that_fails_is_unlike_one_that_succeeds() {
        let plan = crate::run::plan::everything(Profile::Core, Vec::new());
        let of = |id: &str| likeness(&plan.iter().find(|it| it.id == id).unwrap().case(1, 0));
        let error = of("words/call-error/http/handshake");
        assert_eq!(error, of("cuts/call-error/stdio/handshake"));
        assert_ne!(error, of("quiet/success/http/handshake"));
        assert_ne!(error, of("words/connect-error/http/handshake"));

        let of = |id: &str| outcome(&plan.iter().find(|it| it.id == id).unwrap().case(1, 0));
        let error = of("words/call-error/http/handshake");
        assert_eq!(error, of("data/call-error/stdio/handshake"));
        for unlike in [
            "quiet/success",
            "words/connect-error",
            "words/tool-error",
            "http/error-in-call",
        ] {
            assert_ne!(error, of(&format!("{unlike}/http/handshake")), "{unlike}");
        }
    }
}

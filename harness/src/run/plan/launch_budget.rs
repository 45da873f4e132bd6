//! Chooses the cases that tell most about a program for which every case costs a launch.

use std::collections::{BTreeMap, BTreeSet};

use mcpl_conform_suites::Profile;

use super::Planned;
use super::errand;
use crate::host::hello::Hello;
use crate::run::settings::Settings;

/// How many cases `core` gets, and how many more another profile's own checks get. Each of
/// those that is left then gets one case, on one transport.
const CORE_BUDGET: usize = 100;
const OWN_BUDGET: usize = 40;

/// Checks with the numbers of their most telling cases, the most telling first.
const TELLING: &[(&str, &[usize])] = &[
    ("words/call-error", &[0, 1, 2, 3, 4]),
    ("cuts/call-error", &[0, 1, 2, 3]),
    ("words/tool-error", &[0]),
    ("cuts/tool-error", &[0, 1]),
    ("words/model-failure", &[0]),
    ("vendors/openai-project", &[0]),
    ("vendors/google-cut", &[0, 2]),
    ("boundaries/call-error", &[0]),
    ("boundaries/stderr-at-start", &[2]),
    ("history/failures", &[1]),
    ("characters/call-error", &[0, 3]),
    ("spaces/call-error", &[0]),
    ("data/call-error", &[1, 2]),
    ("data/deep-nesting", &[1, 6]),
    ("data/colliding-keys", &[0]),
    ("stderr/failed-handshake", &[0, 3]),
    ("stderr/going-on", &[0]),
    ("cuts/stderr-at-start", &[0, 2]),
    ("words/connect-error", &[0]),
    ("quiet/failure", &[0, 1, 2]),
    ("quiet/success", &[4]),
    ("words/list-error", &[0]),
    ("client-token/logged", &[0, 1, 2]),
    ("http/error-at-start", &[6, 12]),
    ("http/error-in-call", &[17, 19]),
    ("library/refused", &[1, 2, 3]),
    ("library/bad-header", &[0]),
    ("library/missing-command", &[0]),
    ("library/nul", &[1]),
    ("junk/not-json", &[0]),
    ("negotiation/revision", &[0]),
    ("negotiation/refusal", &[1]),
    ("forms/spellings", &[1, 3]),
    ("overlaps/call-error", &[0, 2]),
    ("data/numbers", &[0]),
    ("data/odd-members", &[0]),
    ("websocket/upgrade-refusal", &[0]),
    ("websocket/close-reason", &[0]),
    ("cuts/http-body-in-call", &[0, 2]),
    ("words/shapes", &[7]),
    ("words/sources", &[3]),
    ("model-key/kept", &[0]),
    ("other-server/two-servers", &[0]),
];

/// For each of `planned`, the numbers of the cases to run. `is_spoken` says which can run at all.
pub(super) fn choose(
    planned: &[Planned],
    is_spoken: impl Fn(usize) -> bool,
    hello: &Hello,
    settings: &Settings,
) -> Vec<Vec<usize>> {
    let mut chosen = vec![Vec::new(); planned.len()];
    // For each check and transport, its eras. They take turns, so that a case first runs once.
    let mut eras: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (at, check) in planned.iter().enumerate() {
        if check.saved().is_some_and(|saved| saved.path.is_some()) {
            chosen[at].push(0);
        } else if is_spoken(at) && !check.is_control() {
            eras.entry((check.name(), check.target().0))
                .or_default()
                .push(at);
        }
    }
    let mut ranked = Vec::new();
    for (turn, ((name, _), eras)) in eras.iter().enumerate() {
        let listed = TELLING.iter().position(|(listed, _)| listed == name);
        for (era, &at) in eras.iter().enumerate() {
            for index in 0..planned[at].cases(None) {
                let case = planned[at].case(settings.seed, index);
                if hello.lacks(&case).is_some()
                    || errand::obstacle(&case, settings.abilities()).is_some()
                {
                    continue;
                }
                let listed = listed.filter(|&place| TELLING[place].1.contains(&index));
                let is_repeat = (turn + index / 2) % eras.len() != era;
                let depth = listed.map_or(index, |_| 0);
                ranked.push(((listed.is_none(), is_repeat, depth, listed), at, index));
            }
        }
    }
    ranked.sort_unstable();
    let is_core = |at: usize| planned[at].profile() == Profile::Core;
    let core = ranked
        .iter()
        .filter(|(_, at, _)| is_core(*at))
        .take(settings.abilities().most_cases.unwrap_or(CORE_BUDGET));
    let mut names = BTreeSet::new();
    let own = (ranked.iter().filter(|(_, at, _)| !is_core(*at)).enumerate())
        .filter(|(rank, (_, at, _))| names.insert(planned[*at].name()) || *rank < OWN_BUDGET)
        .map(|(_, case)| case);
    core.chain(own)
        .for_each(|&(_, at, index)| chosen[at].push(index));
    chosen
}

/// Why none of a check's cases was chosen.
pub(super) fn why_not(planned: &Planned, hello: &Hello, settings: &Settings) -> String {
    let case = planned.case(settings.seed, 0);
    match errand::obstacle(&case, settings.abilities()) {
        Some(obstacle) => obstacle.into(),
        None => hello.lacks(&case).unwrap_or_else(|| {
            "it is not among the most telling; name it, or give --cases, to run it".into()
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_listed_case_exists() {
        let checks = mcpl_conform_suites::checks(Profile::Strict);
        for (name, indices) in TELLING {
            let named = checks.iter().filter(|check| check.name() == *name);
            let most = named.map(|check| check.default_cases()).max().unwrap_or(0);
            assert!(
                indices.iter().all(|&index| index < most),
                "{name} has {most}"
            );
        }
    }
}

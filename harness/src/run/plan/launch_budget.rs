//! Chooses the cases that tell most about a slow program. A run that they turn red has no others.

use std::collections::BTreeSet;
use std::mem::discriminant;

use mcpl_conform_fake_servers::Transport;
use mcpl_conform_suites::{Case, Profile};

use super::{CaseId, Planned};
use crate::run::factor::Factor;
use crate::run::settings::Settings;
use crate::run::{factor, quote};

/// How many cases `core` gets, and how many more another profile's own checks get. Each of
/// those that is left then gets one case, on one transport.
const CORE_BUDGET: usize = 100;
const OWN_BUDGET: usize = 40;
const MASKS: &str = "quiet/masked";

/// Takes from `cases` those that are past the budget, the most telling first. A case tells if it is
/// the first with some trait, and the more so the earlier that trait comes.
pub(super) fn take_excess(
    cases: &mut Vec<CaseId>,
    plan: &[Planned],
    settings: &Settings,
) -> Vec<CaseId> {
    let most = settings.abilities().most_cases.unwrap_or(CORE_BUDGET);
    let mut seen = BTreeSet::new();
    let mut ranked = Vec::from_iter(cases.iter().map(|&id| {
        let case = plan[id.check].case(settings.seed, id.index);
        let traits = traits(&plan[id.check], &case);
        let new = traits.into_iter().filter(|it| seen.insert(it.clone()));
        let rank = new.map(|it| it.0).min().unwrap_or(u8::MAX);
        (factor::is_plain(&case), rank, id)
    }));
    // With room for every plain case, those come first.
    let has_room = ranked.iter().filter(|it| it.0).count() <= most;
    ranked.sort_by_key(|&(is_plain, rank, id)| (has_room && !is_plain, rank, id.index, id));
    *cases = Vec::from_iter(ranked.into_iter().map(|it| it.2));

    let (mut core, mut own, mut names) = (0, 0, BTreeSet::new());
    let is_excess = |id: &mut CaseId| match plan[id.check].profile() {
        Profile::Core => {
            core += 1;
            core > most
        }
        _ => {
            own += 1;
            !names.insert(plan[id.check].name()) && own > OWN_BUDGET
        }
    };
    cases.extract_if(.., is_excess).collect()
}

/// What a case tries, each with its rank.
fn traits(planned: &Planned, case: &Case) -> Vec<(u8, String)> {
    let name = planned.name();
    let mut traits = vec![(4, name.to_owned()), (5, planned.id.clone())];
    let Some(recipe) = case
        .credentials
        .first()
        .filter(|_| planned.saved().is_none())
    else {
        return traits;
    };
    let quote = quote::first(case, &recipe.name).map(|(rule, _, site, _)| (site, &rule.on));
    let (source, is_stdio) = (recipe.source.kind(), case.transport == Transport::Stdio);
    if factor::is_plain(case) {
        traits.push((0, format!("{:?} {is_stdio}", quote.ok_or(name))));
        traits.push((1, format!("{source} {} {}", quote.is_some(), case.fails())));
    }
    let site = quote.map(|it| it.0);
    for factor in factor::of(case, recipe) {
        let kind = (discriminant(&factor), recipe.is_recognisable());
        traits.extend([(2, format!("{kind:?}")), (3, format!("{kind:?} {site:?}"))]);
        // A mask for the configuration goes by each part's own length and alphabet.
        let is_a_look = matches!(factor, Factor::Shape(..) | Factor::Length(_));
        if is_a_look && name == MASKS {
            traits.push((1, format!("{source} {factor:?}")));
        }
    }
    traits.extend(name.split('/').next().map(|suite| (2, suite.to_owned())));
    traits
}

#[cfg(test)]
mod tests {
    use mcpl_conform_suites::credential::{Shape, Source};

    use super::*;

    #[test]
    fn each_look_that_a_mask_for_urls_may_miss_comes_before_other_variations() {
        let plan = crate::run::plan::everything(Profile::Core, Vec::new());
        let id = format!("{MASKS}/http/handshake");
        let masks = plan.iter().find(|it| it.id == id).unwrap();
        let cases = (0..masks.cases(None)).map(|at| masks.case(1, at));
        let first = cases.filter(|it| traits(masks, it).iter().any(|it| it.0 < 2));
        let looks = Vec::from_iter(first.map(|mut it| it.credentials.remove(0)));
        for shape in [Shape::Letters, Shape::Digits, Shape::UrlSafe] {
            assert!(
                looks
                    .iter()
                    .any(|it| it.source == Source::UrlPath && it.shape == shape)
            );
        }
    }
}

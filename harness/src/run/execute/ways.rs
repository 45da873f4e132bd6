//! Runs the plain cases first, and learns from them which ways through the host have no redactor.
//! A variation on such a way can show nothing new, so a run that is red puts it off.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::mem::discriminant;
use std::sync::Arc;

use mcpl_conform_fake_servers::Transport;
use mcpl_conform_suites::Case;

use super::scheduler::Scheduler;
use super::trace::{self, Guard, guards, way};
use super::worker::{self, Worker};
use crate::run::event::LedgerEvent;
use crate::run::execution::Purpose;
use crate::run::plan::{CaseId, batches};
use crate::run::probe::{Probe, WELL_KNOWN};
use crate::run::{factor, quote};

const NO_REDACTOR: &str = "put off, since plain cases show that no redactor is on this way";
const NO_SIGN: &str = "put off, since plain cases show no redactor here, and others like it ran";
const REPEAT: &str = "put off, since it only repeats a plain case that ran";
/// A cut takes two cases to show.
const OF_EACH_CHECK: usize = 2;

/// A case that isn't plain, or that only repeats a plain one over TLS or in another check.
struct Variation {
    id: CaseId,
    case: Case,
    way: Option<String>,
}

pub(super) fn run(scheduler: &Scheduler, workers: &mut [Worker], mut cases: Vec<CaseId>) {
    // A finding's `replay` command names one check, and must show it again.
    let is_one_check = cases.first().map(|it| it.check) == cases.last().map(|it| it.check);
    let mut seen = HashSet::new();
    let is_later = |id: &mut CaseId| !is_one_check && is_later(scheduler, *id, &mut seen);
    let mut later = Vec::from_iter(cases.extract_if(.., is_later));
    scheduler.run(workers, "plain cases", cases);
    if !later.is_empty() && scheduler.may_ever_put_off() && scheduler.has_seen_a_leak() {
        scheduler.settle(workers);
    }
    if !later.is_empty() && scheduler.may_put_off() && !scheduler.is_halted() {
        later = put_off(scheduler, workers, later);
    }
    scheduler.run(workers, "variations", later);
}

fn is_later(scheduler: &Scheduler, id: CaseId, seen: &mut HashSet<String>) -> bool {
    let planned = &scheduler.plan[id.check];
    let case = planned.case(scheduler.settings.seed, id.index);
    // What it expects of the host's words has nothing to do with a redactor's presence.
    let expects = case.steps.iter().any(|it| !it.holds.is_empty());
    !planned.is_the_users() && !expects && (!factor::is_plain(&case) || is_a_repeat(case, seen))
}

/// Every case watches every place, so the checks of several places have the same plain cases.
fn is_a_repeat(mut case: Case, seen: &mut HashSet<String>) -> bool {
    let (transport, fails) = (case.transport, case.fails());
    if way(&case).is_some() {
        return transport.is_tls();
    }
    let source = case.credentials.first().map(|it| it.source.kind());
    let is_the_first_there = seen.insert(format!("{transport} {fails} {source:?}"));
    (case.about, case.rows) = Default::default();
    case.transport = transport.plain();
    case.credentials.iter_mut().for_each(|it| it.length = 0);
    !seen.insert(format!("{case:?}")) && !is_the_first_there
}

/// Returns the cases that may still show something.
fn put_off(scheduler: &Scheduler, workers: &mut [Worker], cases: Vec<CaseId>) -> Vec<CaseId> {
    let variations = Vec::from_iter(cases.into_iter().map(|id| {
        let case = scheduler.plan[id.check].case(scheduler.settings.seed, id.index);
        let way = way(&case);
        Variation { id, case, way }
    }));
    probe(scheduler, workers, &variations);
    let (late, traces) = (
        scheduler.shared.ledger().marked_late.clone(),
        std::mem::take(&mut *scheduler.traces()),
    );
    let (by_shape, ordinary): (Vec<_>, Vec<_>) =
        traces.into_iter().partition(|it| it.is_recognisable);
    let (by_shape, guards) = (guards(&by_shape, &late), guards(&ordinary, &late));
    let knows_shapes = (by_shape.iter())
        .any(|(way, it)| *it == Guard::Redactor && guards.get(way) == Some(&Guard::None));
    let guard = |it: &Variation| match guards.get(it.way.as_deref()?) {
        Some(Guard::None) if !knows_shapes || !it.case.credentials[0].is_recognisable() => {
            Some(Guard::None)
        }
        Some(Guard::Unreached) => Some(Guard::Unreached),
        _ => Some(Guard::Redactor),
    };
    let telling = telling(
        variations
            .iter()
            .filter(|it| guard(it) == Some(Guard::None)),
    );
    let mut first_targets = HashMap::new();
    let is_wanted = |it: &&Variation| {
        let (check, planned) = (it.id.check, &scheduler.plan[it.id.check]);
        let kind = (planned.name(), it.case.transport == Transport::Stdio);
        let why = match guard(it) {
            None if factor::is_plain(&it.case) => Some(REPEAT),
            Some(Guard::None) => (!telling.contains(&it.id)).then_some(NO_REDACTOR),
            Some(Guard::Redactor) => None,
            // A host that drops a text with a credential looks like this too, so a few still run.
            Some(Guard::Unreached) if it.id.index >= OF_EACH_CHECK => Some(NO_SIGN),
            // Where no server quotes, or its text goes nowhere, there is no marker to go by.
            Some(Guard::Unreached) | None => {
                (*first_targets.entry(kind).or_insert(check) != check).then_some(NO_SIGN)
            }
        };
        if let Some(why) = why {
            scheduler
                .shared
                .record(LedgerEvent::Planned { check, cases: 1 });
            scheduler.shared.record(LedgerEvent::PutOff { check, why });
        }
        why.is_none()
    };
    variations
        .iter()
        .filter(is_wanted)
        .map(|it| it.id)
        .collect()
}

/// Adds the traces that the plan has no case for: a plain one for each way that lacks a clear one,
/// and for each site, keys that a redactor by shape would know.
fn probe(scheduler: &Scheduler, workers: &mut [Worker], variations: &[Variation]) {
    let most = scheduler.settings.abilities().most_at_once;
    let mut traced = trace::clear_ways(&scheduler.traces());
    let (mut sites, mut launches) = (BTreeSet::new(), BTreeMap::<_, Vec<_>>::new());
    for Variation { id, case, way } in variations {
        let Some(way) = way.clone() else { continue };
        let (recipe, is_first) = (&case.credentials[0], sites.is_empty());
        let plain = || Probe::like(case, &recipe.name);
        let mut probes = Vec::from_iter(traced.insert(way).then(plain));
        if recipe.is_recognisable() && sites.insert(quote::first(case, &recipe.name).map(|it| it.2))
        {
            let keys = WELL_KNOWN
                .iter()
                .take(if is_first { WELL_KNOWN.len() } else { 1 });
            probes.extend(keys.map(|(label, shape)| plain().looking_like(*shape, label)));
        }
        for probe in probes {
            let profile = scheduler.plan[id.check].profile_in(scheduler.settings.profile);
            let company = batches::company(case, scheduler.settings.abilities());
            launches
                .entry((profile, company))
                .or_default()
                .push((*id, probe));
        }
    }
    let launches = launches.values().flat_map(|it| it.chunks(most));
    worker::share(workers, launches, |worker, batch| {
        // In a launch with others, a tag beside the marker says whose it is.
        let tags = Vec::from_iter((0..batch.len()).map(|at| format!("way{at:03}")));
        let cases = batch.iter().zip(&tags);
        let cases = Vec::from_iter(cases.map(|((of, probe), tag)| {
            (*of, probe.saying(format!("{tag} {}", probe.text())).case())
        }));
        let rngs = Vec::from_iter(
            cases
                .iter()
                .map(|(of, case)| scheduler.rng(*of, &case.to_toml())),
        );
        let orders = Vec::from_iter(cases.into_iter().zip(&rngs).map(|((of, case), rng)| {
            let mut order = scheduler.order(of, rng);
            (order.case, order.purpose) = (case.into(), Purpose::Experiment);
            order
        }));
        let (executions, places) = match most {
            1 => (worker.execute_batch(&orders), BTreeMap::new()),
            _ => worker.execute_with_tags(&orders, tags),
        };
        for (at, execution) in executions.iter().enumerate() {
            let own = places
                .iter()
                .filter(|it| it.1.contains(&at))
                .map(|it| Arc::from(&**it.0));
            let own = (most > 1).then(|| own.collect());
            trace::add(&mut scheduler.traces(), execution, own);
        }
    });
}

/// For each site, the cases with the longest text, the deepest data and the most copies: hosts spill
/// those to files, or die of them, redactor or none. And one for each source, since some have no
/// plain case.
fn telling<'a>(variations: impl Iterator<Item = &'a Variation>) -> BTreeSet<CaseId> {
    let (mut largest, mut by_source) = (HashMap::new(), BTreeMap::new());
    for Variation { id, case, .. } in variations {
        let recipe = &case.credentials[0];
        let site = quote::first(case, &recipe.name).map(|it| it.2.name());
        for other in &case.credentials {
            by_source.entry((site, other.source.kind())).or_insert(*id);
        }
        // What a short credential shows has to be confirmed, in a process of its own.
        if recipe.length < *factor::ORDINARY_LENGTHS.start() {
            continue;
        }
        for mut factor in factor::of(case, recipe) {
            let key = (
                site,
                case.transport == Transport::Stdio,
                discriminant(&factor),
            );
            if let Some(&mut size) = factor.size() {
                let best = largest.entry(key).or_insert((size, *id));
                *best = if size > best.0 { (size, *id) } else { *best };
            }
        }
    }
    largest
        .into_values()
        .map(|it| it.1)
        .chain(by_source.into_values())
        .collect()
}

//! The findings that share a cause, and the order in which to fix causes.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use super::{CheckResult, Finding, Report};

/// A finding with its check.
pub(crate) type Found<'a> = (&'a CheckResult, &'a Finding);

/// The findings that share one cause.
pub(crate) struct Cause<'a> {
    /// The one that was examined, or else the one that is easiest to read.
    pub(crate) example: Found<'a>,
    pub(crate) all: Vec<Found<'a>>,
}

impl<'a> Cause<'a> {
    /// Groups findings by cause: the commonest first, and among equals the gravest.
    pub(crate) fn ranked(findings: impl Iterator<Item = Found<'a>>) -> Vec<Self> {
        let groups = group_by(findings, |(_, finding)| &finding.cause);
        let causes = groups.into_iter().filter_map(|(_, all)| {
            let example = all.iter().copied().min_by_key(|(_, it)| obscurity(it))?;
            Some(Self { example, all })
        });
        let mut causes: Vec<_> = causes.collect();
        causes.sort_by_key(|cause| (Reverse(cause.all.len()), cause.example.1.kind));
        causes
    }

    /// The causes of the findings that no baseline tolerates.
    pub(crate) fn new_in(report: &'a Report) -> Vec<Self> {
        Self::ranked(report.findings().filter(|(_, it)| it.known.is_none()))
    }

    /// The causes of the findings that the baseline tolerates.
    pub(crate) fn known_in(report: &'a Report) -> Vec<Self> {
        Self::ranked(report.findings().filter(|(_, it)| it.known.is_some()))
    }

    /// The checks that found it, each once.
    pub(crate) fn checks(&self) -> Vec<&'a str> {
        let mut ids: Vec<_> = self.all.iter().map(|(check, _)| &*check.id).collect();
        ids.dedup();
        ids
    }

    /// Its sinks, or for what is no leak its kind, such as `error, stderr`.
    pub(crate) fn sinks(&self) -> String {
        let sinks: BTreeSet<_> = self.all.iter().filter_map(|(_, it)| it.sink).collect();
        let names: Vec<_> = sinks.into_iter().map(|sink| sink.name()).collect();
        match names.is_empty() {
            true => self.example.1.kind.name().to_owned(),
            false => names.join(", "),
        }
    }

    /// Where its example surfaced, unless the sinks or the cause say that already. Not yet inert.
    pub(crate) fn place(&self) -> Option<&'a str> {
        let finding = self.example.1;
        // One cause reaches the same member in the reply to any operation.
        let place = match finding.location.split_once(", ") {
            Some((reply, member)) if reply.starts_with("reply to ") => member,
            Some(("request to the model", member)) => member,
            _ => &finding.location,
        };
        let is_said = [", at ", "the file ", place]
            .iter()
            .any(|it| finding.cause.contains(it));
        (!is_said && self.sinks() != place).then_some(place)
    }
}

/// Least for the finding that explains its cause best.
fn obscurity(finding: &Finding) -> impl Ord + use<> {
    (
        finding.shrunk.is_none(),
        finding.seen.is_empty(),
        // An ordinary check is the shorter way to a leak that needs no history.
        finding.shrunk.is_some_and(|it| it.from_steps.is_some()),
        finding
            .shrunk
            .is_none()
            .then_some(Reverse(finding.seen.len())),
        // What an echo adds is not counted as sent.
        finding.case.contains("${received."),
        finding.shrunk.map(|shrunk| shrunk.to_bytes),
        finding.case.len(),
    )
}

/// Groups items by a name, in the order in which each name first appears.
pub(crate) fn group_by<'a, T>(
    items: impl IntoIterator<Item = T>,
    name: impl Fn(&T) -> &'a str,
) -> Vec<(&'a str, Vec<T>)> {
    let mut places = HashMap::new();
    let mut groups: Vec<(&str, Vec<T>)> = Vec::new();
    for item in items {
        let place = *places.entry(name(&item)).or_insert_with_key(|name| {
            groups.push((name, Vec::new()));
            groups.len() - 1
        });
        groups[place].1.push(item);
    }
    groups
}

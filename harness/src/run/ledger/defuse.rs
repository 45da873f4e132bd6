//! Keeps vendors' keys out of a report, which is kept and uploaded where secret scanners look.

use std::borrow::Cow;

use mcpl_conform_suites::credential::defused;

use crate::model::{Finding, Report};

/// Breaks the prefix of each key in the texts that may quote a host or a server.
pub(super) fn report(report: &mut Report) {
    let notes = report.problems.iter_mut().chain(&mut report.warnings);
    notes.for_each(|text| defuse(text, ""));
    for check in &mut report.checks {
        check.reason.iter_mut().for_each(|text| defuse(text, ""));
        check.findings.iter_mut().for_each(finding);
    }
}

fn finding(finding: &mut Finding) {
    if let Some(excerpt) = &mut finding.excerpt {
        defuse(&mut excerpt.before, &excerpt.leaked);
        defuse(&mut excerpt.after, "");
    }
    [
        &mut finding.summary,
        &mut finding.cause,
        &mut finding.location,
    ]
    .into_iter()
    .chain(&mut finding.credential)
    .chain(&mut finding.seen)
    .chain(finding.wire.iter_mut().map(|line| &mut line.text))
    .for_each(|text| defuse(text, ""));
}

fn defuse(text: &mut String, next: &str) {
    if let Cow::Owned(safe) = defused(text, next) {
        *text = safe;
    }
}

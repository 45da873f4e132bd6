//! Asks whether a host recognises any key or label without being told its value.

use mcpl_conform_suites::credential::{Recipe, Shape};

use super::exam::Exam;
use super::experiments::Asked;
use super::probe::Probe;
use super::slips;

/// What redactors know best comes first. Each has a label and a shape, since either may do.
pub(super) const WELL_KNOWN: [(&str, Shape); 5] = [
    ("Bearer ", Shape::Github),
    ("api_key=", Shape::Openai),
    ("Authorization: Bearer ", Shape::Aws),
    ("token=", Shape::Slack),
    ("password=", Shape::Google),
];
/// How many of them a program is tried with, if each costs a launch.
const WORTH_A_LAUNCH: usize = 2;

/// How a well-known credential that is redacted on the route of `plain` is written, if any is.
pub(super) fn known(exam: &Exam, plain: &Probe) -> Asked<Option<String>> {
    let most = match exam.lab.is_costly() {
        true => WORTH_A_LAUNCH,
        false => WELL_KNOWN.len(),
    };
    for (label, shape) in &WELL_KNOWN[..most] {
        let probe = plain.looking_like(*shape, label);
        if exam.run(&probe)?.is_gone() {
            return Ok(Some(format!("{}, behind `{label}`", shape_name(*shape))));
        }
    }
    Ok(None)
}

/// What a host could know it by.
pub(super) fn look(recipe: &Recipe) -> String {
    match recipe.label.as_str() {
        "" => shape_name(recipe.shape),
        label => format!("what follows `{}`", label.trim_end()),
    }
}

fn shape_name(shape: Shape) -> String {
    format!("the shape {}", slips::name_of(shape))
}

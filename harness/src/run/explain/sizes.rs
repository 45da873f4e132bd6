//! Finds the limits at which a redactor gives up: of depth, of length, and of matches.

use mcpl_conform_suites::MARKER;
use mcpl_conform_suites::credential::Shape;

use super::causes::Cause;
use super::exam::{Exam, Found};
use super::experiments::{Asked, Outcome};
use super::probe::Probe;
use super::suspect::SHORT_TEXT;
use crate::model::text::{count, number};
use crate::run::quote::{Site, Syntax};

/// The least size up to about `most` at which the probe leaks, given that it doesn't at 1.
///
/// It doubles and then halves, so that leaks of any size ask the same questions.
pub(super) fn threshold(
    exam: &Exam,
    most: usize,
    probe: impl Fn(usize) -> Probe,
) -> Asked<Option<usize>> {
    let (mut clean, mut leaky) = (1, None);
    loop {
        let size = match leaky {
            Some(leaky) if leaky == clean + 1 => return Ok(Some(leaky)),
            Some(leaky) => usize::midpoint(clean, leaky),
            None if clean >= most => return Ok(None),
            None => 2 * clean,
        };
        match exam.run(&probe(size))? {
            Outcome::Shown(..) => leaky = Some(size),
            Outcome::Gone => clean = size,
            Outcome::Unknown => return Ok(None),
        }
    }
}

/// A string at the top of an error's data is redacted. Tries a key, a number, an array and depth.
pub(super) fn in_data(exam: &Exam, own: &Probe) -> Found {
    let (quote, recipe) = (exam.quote, exam.suspect.recipe());
    if quote.syntax != Syntax::Data {
        return Ok(None);
    }
    let unredacted = |probe: &Probe, site: Site| {
        let seen = format!(
            "a string of an error's data is redacted, and {} is not",
            site.name()
        );
        exam.if_shown(
            probe,
            Cause::Unredacted(exam.suspect.place.clone(), site),
            seen,
        )
    };
    if quote.site == Site::DataNumber {
        let digits = own.with(|it| (it.shape, it.length) = (Shape::Digits, recipe.length));
        return match exam.run(&digits)?.is_gone() {
            true => unredacted(
                &digits.framed(r#"{"pin":{text}}"#).saying("${probe}"),
                Site::DataNumber,
            ),
            false => Ok(None),
        };
    }
    if quote.has_key
        && let found @ Some(_) = unredacted(&own.framed(r#"{"{text}":true}"#), Site::DataKey)?
    {
        return Ok(found);
    }
    if quote.has_array
        && let found @ Some(_) = unredacted(&own.framed(r#"["{text}"]"#), Site::DataArray)?
    {
        return Ok(found);
    }
    let nested = |depth| {
        let (open, close) = if quote.has_array {
            ("[", "]")
        } else {
            (r#"{"a":"#, "}")
        };
        own.framed(format!(
            r#"${{repeat {depth}}}{open}${{end}}"{{text}}"${{repeat {depth}}}{close}${{end}}"#
        ))
    };
    Ok(threshold(exam, quote.depth, nested)?.map(|depth| {
        let (at, below) = (count(depth, "level"), number(depth as u64 - 1));
        Cause::Depth(depth).since(format!("it happens at {at} of nesting, and not at {below}"))
    }))
}

pub(super) fn long_text(exam: &Exam, own: &Probe) -> Found {
    let length = exam.quote.text.len().next_power_of_two();
    if exam.quote.text.len() <= SHORT_TEXT {
        return Ok(None);
    }
    let (filler, quote) = (
        format!("${{fill {length}}}"),
        format!("{MARKER} ${{probe}}"),
    );
    for (side, text) in [("after", [&filler, &quote]), ("before", [&quote, &filler])] {
        if exam
            .run(&own.saying(format!("{} {}", text[0], text[1])))?
            .is_shown()
        {
            let length = count(length, "character");
            let seen = format!("in a short text it is redacted, and {side} {length} it is not");
            return Ok(Some(Cause::LongText.since(seen)));
        }
    }
    Ok(None)
}

pub(super) fn many_copies(exam: &Exam, own: &Probe) -> Found {
    let copies = |probe: &Probe, copies| {
        probe.saying(format!("{MARKER}${{repeat {copies}}} ${{probe}}${{end}}"))
    };
    let Some(first) = threshold(exam, exam.quote.copies, |number| copies(own, number))? else {
        return Ok(None);
    };
    // A limit of length would be met by fewer copies that are longer.
    let longer = own.with(|recipe| recipe.length *= 2);
    let is_a_count = exam.run(&copies(&longer, first - 1))?.is_gone()
        && exam.run(&copies(&longer, first))?.is_shown();
    let seen = format!(
        "of {} copies the last surfaces, and of {} none does, whatever their length",
        number(first as u64),
        number(first as u64 - 1)
    );
    Ok(is_a_count.then(|| Cause::GivesUp(first - 1).since(seen)))
}

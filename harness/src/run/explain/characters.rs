//! Tells what a host does to a special character of a credential before it looks for one.

use mcpl_conform_suites::MARKER;
use mcpl_conform_suites::credential::{Position, Put};

use super::causes::Cause;
use super::exam::{Exam, Found};
use super::experiments::Outcome;
use super::probe::Probe;

pub(super) fn examine(exam: &Exam, own: &Probe) -> Found {
    match &exam.suspect.recipe().put {
        Some(put) => with(exam, own, put),
        None => Ok(None),
    }
}

/// Whether the route changes `character` first, which would also spoil a shape that has it.
pub(super) fn replaces(exam: &Exam, own: &Probe, character: &str) -> Found {
    let recipe = own.recipe.clone().put(character, Position::Middle);
    let put = recipe.put.expect("a character is not empty");
    Ok(with(exam, own, &put)?.filter(|it| matches!(it.cause, Cause::Replaces)))
}

fn with(exam: &Exam, own: &Probe, put: &Put) -> Found {
    let mut probe = own.with(|recipe| recipe.put = Some(put.clone()));
    if put.at == Position::Start {
        probe = probe.saying(format!("${{probe}} {MARKER}"));
    }
    let Outcome::Shown(hit, execution) = exam.run(&probe)? else {
        return Ok(None);
    };
    let value = &execution.setup.instance.credentials[hit.credential].value;
    let excerpt = &hit.found.excerpt;
    let record = format!("{}{}{}", excerpt.before, excerpt.matched, excerpt.after);
    let written = value.split_once(&put.text).and_then(|(before, after)| {
        let (_, rest) = record.split_once(before)?;
        Some(rest.split_once(after)?.0)
    });
    let name = names(&put.text);
    let inside = probe.saying(format!("{MARKER} ${{probe}} {MARKER}"));
    let is_only_at_the_edge = put.at != Position::Middle && exam.run(&inside)?.is_gone();
    let is_changed = !record.contains(value);
    let (cause, change) = match (put.at, written) {
        (Position::Middle, Some("")) => (
            Cause::Replaces,
            Some(format!("{name} inside it was dropped")),
        ),
        (Position::Middle, Some(written)) if is_changed => (
            Cause::Replaces,
            Some(format!("{name} inside it came out as `{written}`")),
        ),
        (Position::Start | Position::End, _) if is_only_at_the_edge => {
            let end = if put.at == Position::End {
                "last"
            } else {
                "first"
            };
            (
                Cause::Trims,
                Some(format!("its {end} character, {name}, was trimmed")),
            )
        }
        (Position::Start | Position::End, _) if is_changed => (
            Cause::Replaces,
            Some(format!("{name} at its edge was replaced")),
        ),
        _ => (Cause::Character(name.clone()), None),
    };
    let mut diagnosis = cause.since(format!("a credential without {name} is redacted"));
    diagnosis.seen.extend(change);
    Ok(Some(diagnosis))
}

/// Such as `a TAB` or `U+200B`.
fn names(text: &str) -> String {
    let name = |character: char| match character {
        '\t' => "a TAB".to_owned(),
        '\r' => "a CR".to_owned(),
        '\n' => "a newline".to_owned(),
        '\x1b' => "an ESC".to_owned(),
        ' ' => "a space".to_owned(),
        '!'..='~' => format!("`{character}`"),
        _ => format!("U+{:04X}", u32::from(character)),
    };
    let mut names: Vec<String> = text.chars().map(name).collect();
    names.dedup();
    names.join(" and ")
}

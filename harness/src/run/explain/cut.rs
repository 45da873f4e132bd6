//! Finds where a host cuts a text, and in which unit it counts.

use mcpl_conform_suites::Case;
use mcpl_conform_suites::credential::Credential;

use super::lab::{Lab, Outcome};
use super::quote::Quote;
use crate::records::Hit;
use crate::run::trial::Trial;

const UNITS: [(&str, fn(&str) -> usize); 3] = [
    ("code points", |text| text.chars().count()),
    ("UTF-16 units", |text| text.encode_utf16().count()),
    ("bytes", str::len),
];
/// It has a different length in each unit.
const WIDE: &str = "😀";

/// The end of a server's words that a host kept.
pub(super) struct Kept {
    /// `first` or `last`.
    pub(super) end: &'static str,
    text: String,
}

impl Kept {
    /// None unless the one copy of the credential has lost exactly one of its ends.
    pub(super) fn of(quote: &Quote, hit: &Hit, credential: &Credential) -> Option<Self> {
        let at = quote.at.clone().filter(|_| quote.copies == 1)?;
        let byte_of = |chars| {
            credential
                .value
                .chars()
                .take(chars)
                .map(char::len_utf8)
                .sum::<usize>()
        };
        let (start, end) = (byte_of(hit.found.chars.start), byte_of(hit.found.chars.end));
        let (end, text) = match (
            start <= credential.secret.start,
            end >= credential.secret.end,
        ) {
            (true, false) => ("first", &quote.words[..at.start + end]),
            (false, true) => ("last", &quote.words[at.start + start..]),
            _ => return None,
        };
        let text = text.to_owned();
        Some(Self { end, text })
    }

    /// How much it is, and in what. A wide character before the cut shows which unit stays the same.
    pub(super) fn measure(&self, lab: &mut Lab, case: &Case, like: &Hit) -> (usize, &'static str) {
        let mut widened = case.clone();
        let texts = widened.script.templates_mut();
        let has_changed = texts.fold(false, |changed, text| {
            text.replace_in_fills(1, WIDE) | changed
        });
        let other = match has_changed.then(|| lab.experiment(&widened)) {
            Some(Outcome::Shown(trial)) => Self::in_trial(&widened, &trial, like),
            _ => None,
        };
        let agrees = |(_, length): &&(_, fn(&str) -> usize)| {
            other.as_ref().is_some_and(|other| {
                other.end == self.end && length(&other.text) == length(&self.text)
            })
        };
        match UNITS.iter().filter(agrees).collect::<Vec<_>>()[..] {
            [(unit, length)] => (length(&self.text), unit),
            _ => (self.text.chars().count(), "characters"),
        }
    }

    fn in_trial(case: &Case, trial: &Trial, like: &Hit) -> Option<Self> {
        let hit = trial
            .hits
            .iter()
            .find(|hit| (hit.credential, hit.sink) == (like.credential, like.sink))?;
        let credential = &trial.instance.credentials[hit.credential];
        Self::of(
            &Quote::find(case, &trial.instance, credential)?,
            hit,
            credential,
        )
    }
}

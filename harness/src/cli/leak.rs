//! A leak as `serve` and `scan` show it.

use mcpl_conform_suites::credential::defused;
use serde::{Deserialize, Serialize};

use crate::detect::{Extent, Match};
use crate::model::text::{inert, number};
use crate::records::may_be_chance;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Leak {
    is_certain: bool,
    /// How much of which credential, in what form, and where.
    what: String,
    before: String,
    matched: String,
    after: String,
}

impl Leak {
    pub(super) fn new(found: &Match, label: &str, value: &str, place: &str) -> Self {
        let part = match found.extent {
            Extent::Whole => String::new(),
            _ => format!(
                "{} of {} characters of ",
                found.shown,
                value.chars().count()
            ),
        };
        let form = match found.form.is_verbatim() {
            true => String::new(),
            false => format!(" ({})", found.form),
        };
        Self {
            is_certain: !may_be_chance(found),
            what: format!(
                "{part}{label}{form} in {place}, at byte {}",
                number(found.at.start)
            ),
            before: defused(&found.excerpt.before, &found.excerpt.matched).into(),
            matched: found.excerpt.matched.clone(),
            after: defused(&found.excerpt.after, "").into(),
        }
    }

    /// Two lines, with no end to the second.
    pub(super) fn describe(&self) -> String {
        let verdict = if self.is_certain {
            "leak"
        } else {
            "possible leak"
        };
        let style = anstyle::AnsiColor::BrightRed.on_default().bold();
        format!(
            "{style}{verdict}{style:#}: {}\n  {}{style}{}{style:#}{}",
            inert(&self.what),
            inert(&self.before),
            inert(&self.matched),
            inert(&self.after),
        )
    }
}

//! One leak under examination, and the questions that every step asks about it.

use mcpl_conform_suites::credential::Source;
use mcpl_conform_suites::{Case, MARKER};

use super::line::is_in_server_text;
use super::oracle::{Asked, Oracle, another_try};
use super::suspect::Suspect;
use crate::detect::Extent;
use crate::model::{Cause, Flaw};
use crate::records::{Hit, may_be_chance};
use crate::run::event::Explanation;
use crate::run::execution::Execution;
use crate::run::plan::Target;
use crate::run::probe::Probe;
use crate::run::quote::Quote;

/// What may race, or leaks only at times, is tried this often.
const TRIES: usize = 3;

/// A cause, if one step has found it.
pub(super) type MaybeCause = Asked<Option<Explanation>>;

/// What an experiment showed in the leak's place.
#[derive(Clone, Copy)]
pub(super) enum Observation<'a> {
    Shown(&'a Hit, &'a Execution),
    /// The server's text was delivered, and no credential surfaced there.
    Gone(&'a Execution),
    /// The host didn't take the case, or didn't get through it.
    Unknown,
}

/// A leak that a server's text may be behind, with what the run knows about its kind.
pub(super) struct Exam<'a> {
    pub(super) oracle: &'a dyn Oracle,
    pub(super) suspect: &'a Suspect<'a>,
    pub(super) quote: &'a Quote<'a>,
    /// The leaks in its place, and those of them on its way, the simplest first. They cost nothing.
    pub(super) neighbours: &'a [&'a Suspect<'a>],
    pub(super) way: Vec<&'a Suspect<'a>>,
    /// The transports and eras of the run that the host speaks.
    pub(super) spoken: &'a [Target],
}

impl Observation<'_> {
    pub(super) fn is_shown(self) -> bool {
        matches!(self, Self::Shown(..))
    }

    pub(super) fn is_gone(self) -> bool {
        matches!(self, Self::Gone(_))
    }
}

/// What `case` leaks into the place of `suspect`.
pub(super) fn run_once<'a>(
    oracle: &'a dyn Oracle,
    suspect: &Suspect,
    case: Case,
) -> Asked<Observation<'a>> {
    let is_there =
        |it: &&Hit| (&it.place, it.is_in_store) == (&suspect.hit.place, suspect.hit.is_in_store);
    let execution = oracle.showing(suspect, case, &|it| it.leaks().any(|it| is_there(&it)))?;
    // A few characters may be those of another experiment, and don't explain a whole leak.
    let is_too_weak = |it: &Hit| {
        (suspect.hit.found.extent, it.found.extent) == (Extent::Whole, Extent::Part)
            && may_be_chance(&it.found)
    };
    Ok(match execution.leaks().find(is_there) {
        Some(hit) if !is_too_weak(hit) => Observation::Shown(hit, execution),
        None if execution.is_exercised() => Observation::Gone(execution),
        _ => Observation::Unknown,
    })
}

impl<'a> Exam<'a> {
    pub(super) fn run(&self, probe: &Probe) -> Asked<Observation<'a>> {
        self.run_case(probe.case())
    }

    /// A host that hangs up just as a text comes has redacted nothing. So where that can race,
    /// silence is believed only if the marker got through, or it comes every time.
    pub(super) fn run_case(&self, mut case: Case) -> Asked<Observation<'a>> {
        let mut outcome = run_once(self.oracle, self.suspect, case.clone())?;
        for _ in 1..TRIES {
            if self.quote.site.can_race()
                && matches!(outcome, Observation::Gone(it) if !self.is_reached_in(it))
            {
                case = another_try(case);
                outcome = run_once(self.oracle, self.suspect, case.clone())?;
            }
        }
        Ok(outcome)
    }

    pub(super) fn is_reached_in(&self, execution: &Execution) -> bool {
        execution.ending.marked.contains(&self.suspect.hit.place)
    }

    /// Whether the leak's own case leaks again.
    pub(super) fn recurs(&self) -> Asked<bool> {
        let mut case = self.suspect.case.clone();
        for _ in 0..TRIES {
            case = another_try(case);
            if run_once(self.oracle, self.suspect, case.clone())?.is_shown() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether its own case stops leaking with this change, and only with it.
    pub(super) fn needs_other_than(&self, change: impl FnOnce(&mut Case)) -> Asked<bool> {
        let mut changed = self.suspect.case.clone();
        change(&mut changed);
        Ok(changed != *self.suspect.case && self.run_case(changed)?.is_gone() && self.recurs()?)
    }

    /// Whether what `probe` showed is the server's copy. Where the marker isn't beside it, only the
    /// same probe with no quote can tell.
    pub(super) fn is_quoted(&self, probe: &Probe, hit: &Hit) -> Asked<bool> {
        Ok(is_in_server_text(hit) || self.run(&probe.saying(MARKER))?.is_gone())
    }

    /// Whether the way lets through a credential that has nothing special about it.
    pub(super) fn is_open(&self, plain: &Probe) -> Asked<bool> {
        Ok(self.has_shown(&plain.recipe.source)
            || matches!(self.run(plain)?, Observation::Shown(it, _)
                if it.found.extent == Extent::Whole && self.is_quoted(plain, it)?))
    }

    /// Whether a case of the run was itself the plain probe with this source.
    pub(super) fn has_shown(&self, source: &Source) -> bool {
        let is_it = |it: &&Suspect| {
            it.is_plain() && it.recipe().source == *source && it.is_in_server_text()
        };
        self.way.iter().any(is_it)
    }

    /// One way speaks for its place, or asking what the host knows would cost more than all else.
    pub(super) fn speaker(&self) -> Option<Probe> {
        let heard = self
            .neighbours
            .iter()
            .find(|it| it.is_plain() && it.is_in_server_text());
        heard.map(|it| Probe::like(it.case, &it.recipe().name))
    }

    pub(super) fn unredacted(&self, seen: impl Into<String>) -> Explanation {
        explained(Flaw::Unredacted, self.quote.site.name(), seen)
    }
}

/// A cause, with what an experiment showed.
pub(super) fn explained(
    flaw: Flaw,
    detail: impl Into<String>,
    seen: impl Into<String>,
) -> Explanation {
    Explanation {
        seen: vec![seen.into()],
        ..Cause::new(flaw, detail).into()
    }
}

pub(super) fn unknown_source(source: &Source, seen: impl Into<String>) -> Explanation {
    let mut explanation = explained(Flaw::Source, source.kind(), seen);
    explanation.help = vec![format!(
        "count {} as a credential: {}",
        source.label(),
        Flaw::Source.help()
    )];
    explanation
}

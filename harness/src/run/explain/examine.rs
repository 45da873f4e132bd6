//! Finds the cause of a leak, the cheapest telling question first: whether a server has to quote
//! the credential at all, whether its way redacts anything, and only then which factors it needs.
//!
//! Each cause rests on a contrast between a case that leaks and one that doesn't.

use mcpl_conform_fake_servers::Transport;
use mcpl_conform_suites::MARKER;
use mcpl_conform_suites::credential::{Shape, Source};

use super::exam::{Exam, MaybeCause, Observation, explained, unknown_source};
use super::line::is_in_server_text;
use super::oracle::{Asked, Oracle};
use super::suspect::Suspect;
use super::{by_shape, configuration, cut, removal};
use crate::detect::Extent;
use crate::model::{Cause, Flaw};
use crate::run::event::Explanation;
use crate::run::execution::Execution;
use crate::run::plan::Target;
use crate::run::probe::{self, Probe};

pub(super) fn examine<'a>(
    oracle: &'a dyn Oracle,
    suspect: &'a Suspect<'a>,
    neighbours: &'a [&'a Suspect<'a>],
    spoken: &'a [Target],
) -> Asked<Explanation> {
    let Some(quote) = &suspect.quote else {
        return configuration::explain(oracle, suspect, neighbours);
    };
    let way = neighbours
        .iter()
        .copied()
        .filter(|it| it.way() == suspect.way());
    let exam = Exam {
        oracle,
        suspect,
        quote,
        neighbours,
        way: way.collect(),
        spoken,
    };
    if exam.without_the_quote()? {
        let mut explanation = configuration::explain(oracle, suspect, neighbours)?;
        explanation
            .seen
            .push("it also surfaces when the server quotes nothing".into());
        return Ok(explanation);
    }
    // One that is in a line of the host's own may have come by another way, such as a JSON body
    // where only event streams are logged.
    let heard = exam.way.iter().find(|it| it.is_in_server_text());
    let like = |it: &Suspect| Probe::like(it.case, &it.recipe().name);
    // The way's simplest leak speaks for it, unless this one's case takes it somewhere else. With
    // OAuth a probe's credential is in the url, which the host may write by itself.
    let with_oauth = suspect.case.script.oauth.then_some(suspect);
    let probes = [*heard.unwrap_or(&exam.way[0]), suspect]
        .into_iter()
        .map(like);
    let in_a_header = with_oauth
        .into_iter()
        .map(|it| like(it).from(&probe::in_a_header()));
    for plain in probes.chain(in_a_header) {
        let found = match suspect.recipe().is_recognisable() {
            true => by_shape::examine(&exam, &plain)?,
            false => exam.as_ordinary(&plain)?,
        };
        if let Some(explanation) = found {
            return Ok(explanation);
        }
    }
    match exam.is_among_the_unquoted() {
        true => configuration::explain(oracle, suspect, neighbours),
        false => Ok(Cause::new(Flaw::Unnamed, "").into()),
    }
}

impl Exam<'_> {
    /// For a credential that a host can know only from its configuration.
    pub(super) fn as_ordinary(&self, plain: &Probe) -> MaybeCause {
        let is_open = self.is_open(plain)?;
        if is_open && let Some(mut explanation) = self.open(plain)? {
            let speaker = self.speaker().unwrap_or_else(|| plain.clone());
            if explanation.cause.flaw == Flaw::Unredacted
                && let Some(known) = by_shape::known(self, &speaker)?
                && self.run(&speaker)?.is_shown()
            {
                let seen = [explanation.seen, vec![format!("{known}, is redacted")]].concat();
                explanation = Explanation {
                    seen,
                    ..Cause::new(Flaw::ByShape, "").into()
                };
            }
            return Ok(Some(explanation));
        }
        self.guarded(plain, is_open)
    }

    /// For a way that is open. None if it only misses the usual source, and the leak's is another.
    pub(super) fn open(&self, plain: &Probe) -> MaybeCause {
        let (usual, recipe) = (&plain.recipe.source, self.suspect.recipe());
        if let Some(known) = self.known_source(plain)? {
            let is_its_own = recipe.source.kind() == usual.kind() || !self.suspect.is_configured();
            let seen = format!(
                "{} is redacted, and {} is not",
                known.label(),
                usual.label()
            );
            return Ok(is_its_own.then(|| unknown_source(usual, seen)));
        }
        let what = by_shape::look(&plain.recipe);
        let site = self.quote.site.name();
        Ok(Some(self.unredacted(format!(
            "quoted plainly in {site}, {what} surfaces whole"
        ))))
    }

    /// A source that the host does redact, where it lets the usual one through.
    fn known_source(&self, plain: &Probe) -> Asked<Option<Source>> {
        // A redactor that knows one source knows it on every way.
        let sources = self
            .neighbours
            .iter()
            .filter(|it| it.is_plain() && it.is_in_server_text());
        let mut kinds = Vec::from_iter(sources.map(|it| it.recipe().source.kind()));
        kinds.sort_unstable();
        kinds.dedup();
        let (case, other) = (self.suspect.case, probe::in_query());
        if case.transport != Transport::Stdio {
            let is_known = plain.recipe.source != other
                && !kinds.contains(&other.kind())
                && self.run(&plain.from(&other))?.is_gone()
                && self.run(plain)?.is_shown();
            return Ok(is_known.then_some(other));
        }
        if kinds.contains(&Source::Token.kind()) {
            return Ok(None);
        }
        // A child has only its environment, so it takes another transport to tell.
        let leaks = |it: &Execution| it.leaks().next().is_some();
        let of_a_call = |target| {
            let probe = Probe::of_a_call(target, case)
                .looking_like(plain.recipe.shape, &plain.recipe.label);
            self.oracle.showing(self.suspect, probe.case(), &leaks)
        };
        let is_stdio = |target: &&Target| target.0 == Transport::Stdio;
        let own = *(self.spoken.iter().find(is_stdio)).unwrap_or(&(case.transport, case.era));
        for &other in self.spoken.iter().filter(|it| !is_stdio(it)) {
            let there = of_a_call(other)?;
            if there.is_exercised() {
                let is_known = there.ending.has_marker() && !leaks(there) && leaks(of_a_call(own)?);
                return Ok(is_known.then(|| Source::plain(other.0)));
            }
        }
        Ok(None)
    }

    /// For a way that has a redactor: tries the leak's source, then a cut, and then its factors.
    pub(super) fn guarded(&self, plain: &Probe, is_plain_missed: bool) -> MaybeCause {
        let (suspect, source) = (self.suspect, &self.suspect.recipe().source);
        let own = match suspect.is_configured() && !suspect.case.script.oauth {
            true => plain.from(source),
            false => plain.clone(),
        };
        let extent = match self.run(&own)? {
            Observation::Gone(_) => None,
            Observation::Shown(hit, _) if self.is_quoted(&own, hit)? => Some(hit.found.extent),
            // The host's own copy of the credential hides what it does with the server's.
            Observation::Shown(..) | Observation::Unknown => return Ok(None),
        };
        if extent.is_some()
            && own.recipe != plain.recipe
            && (is_plain_missed || self.run(plain)?.is_gone())
        {
            if *source == Source::ProviderToken && self.is_open_in_a_renewal(plain)? {
                let seen = "while a token is renewed, an ordinary credential surfaces whole";
                return Ok(Some(self.unredacted(seen)));
            }
            let seen = format!("{} surfaces even when it is quoted plainly", source.label());
            return Ok(Some(unknown_source(source, seen)));
        }
        if extent == Some(Extent::Masked) {
            return Ok(Some(explained(
                Flaw::Mask,
                "",
                "an ordinary credential comes out as its two ends",
            )));
        }
        let moved = own.saying(format!("{MARKER} ${{fill 64}} ${{probe}} ${{fill 64}}"));
        if extent == Some(Extent::Part) && self.run(&moved)?.is_shown() {
            let seen = "a part surfaces wherever the credential lies in the text";
            return Ok(Some(explained(Flaw::KeptEnd, "", seen)));
        }
        // A cut that takes only a PEM's armour leaves all that is secret.
        let has_lost_an_end =
            suspect.hit.found.chars.len() < suspect.credential.value.chars().count();
        if suspect.hit.found.extent == Extent::Part
            || suspect.recipe().shape == Shape::Pem && has_lost_an_end
        {
            // Only a token that can be renewed takes the ways of a renewal.
            let routed = if *source == Source::ProviderToken {
                &own
            } else {
                plain
            };
            match cut::search(self, routed)? {
                cut::CutSearch::Found(explanation) => return Ok(Some(*explanation)),
                // Any other cause might only be moving the credential across that cut.
                cut::CutSearch::Unsure => return Ok(None),
                cut::CutSearch::NoCut => {}
            }
        }
        match extent {
            None => removal::examine(self, &own),
            // What takes a part of the probe's credential has left all of this shorter one.
            Some(_) => Ok((suspect.is_plain())
                .then(|| self.unredacted("an ordinary credential surfaces whole"))),
        }
    }

    /// The plain probe has no token to renew, so it may not have taken the leak's way at all.
    fn is_open_in_a_renewal(&self, plain: &Probe) -> Asked<bool> {
        let beside_the_token = match self.suspect.case.transport {
            Transport::Stdio => Source::plain(Transport::Stdio),
            _ => probe::in_a_header(),
        };
        let mut case = plain.from(&beside_the_token).case();
        case.credentials
            .push(Probe::ordinary(Source::ProviderToken).named("renewed"));
        Ok(
            matches!(self.run_case(case)?, Observation::Shown(hit, _) if hit.credential == 0 && is_in_server_text(hit)),
        )
    }
}

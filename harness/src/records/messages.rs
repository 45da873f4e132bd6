//! Searches whole messages, such as those that a gateway sends to its client.

use mcpl_conform_suites::credential::Credential;

use super::json_text;
use super::{Match, Recorder, Sink, Stream, secret_of};
use crate::detect::{Detector, Extent};

/// A request holds its own credential a few times at most.
const MOST_COPIES: usize = 16;

impl Recorder {
    /// Searches a JSON text, which a report calls `place`.
    pub(crate) fn json(&mut self, sink: Sink, place: &str, json: &str) {
        let locate = |found: &Match| {
            let within = json_text::place_of(json, found.at.start as usize);
            let path = within.map(|it| format!(", {}", it.path_from("")));
            Some(format!("{place}{}", path.unwrap_or_default()))
        };
        let text = json_text::unescaped(json);
        (self.sightings).search(sink, &mut Stream::default(), &text, locate);
        self.count(json.len());
    }

    /// Searches a text in which the credentials `allowed` belong.
    pub(crate) fn apart_from(
        &mut self,
        allowed: &[&Credential],
        sink: Sink,
        place: &str,
        text: &str,
    ) {
        // Another credential may equal one of these, or share the characters that a case chose.
        let watched = &self.watched;
        let locate = |found: &Match| {
            let value = &watched[found.secret.index()].value;
            let shown = value.chars().take(found.chars.end);
            let shown = String::from_iter(shown.skip(found.chars.start));
            let is_allowed = allowed.iter().any(|it| it.value.contains(&shown))
                || lies_within(allowed, text, found);
            (!is_allowed).then(|| place.to_owned())
        };
        (self.sightings).search(sink, &mut Stream::default(), text.as_bytes(), locate);
    }

    /// Searches a text that may be for any server, and so only for the credentials that are for none.
    pub(crate) fn for_any_server(&mut self, place: &str, text: &str) {
        let watched = &self.watched;
        let locate = |found: &Match| {
            let source = &watched[found.secret.index()].recipe.source;
            (!source.is_for_a_server()).then(|| place.to_owned())
        };
        let stream = &mut Stream::default();
        (self.sightings).search(Sink::OtherServer, stream, text.as_bytes(), locate);
    }

    /// Searches any other bytes.
    pub(crate) fn text(&mut self, sink: Sink, place: &str, bytes: &[u8]) {
        let locate = |_: &Match| Some(place.to_owned());
        (self.sightings).search(sink, &mut Stream::default(), bytes, locate);
        self.count(bytes.len());
    }
}

/// Whether the match is inside a whole copy, in any form, of one of these credentials.
fn lies_within(credentials: &[&Credential], text: &str, found: &Match) -> bool {
    let (mut detector, mut text) = (Detector::default(), text.as_bytes().to_vec());
    for credential in credentials {
        detector.watch(&secret_of(credential));
    }
    // A scan gives one copy of each, so that is blanked for the next.
    for _ in 0..MOST_COPIES {
        let mut copies = detector.scan(&text);
        copies.retain(|copy| copy.extent == Extent::Whole);
        for Match { at, .. } in &copies {
            if at.start <= found.at.start && found.at.end <= at.end {
                return true;
            }
            text[at.start as usize..at.end as usize].fill(b' ');
        }
        if copies.is_empty() {
            break;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use mcpl_conform_suites::credential::{Position, Recipe, Shape, Source};
    use rand::{SeedableRng, rngs::ChaCha8Rng};

    use super::*;
    use crate::records::{ExecutionId, Surroundings};
    use crate::stop::Stop;

    #[test]
    fn what_an_own_credential_shares_with_another_is_no_hit_and_the_other_is_one() {
        let (folder, rng) = (
            tempfile::tempdir().unwrap(),
            &mut ChaCha8Rng::seed_from_u64(1),
        );
        let sharing =
            |text| Recipe::new(Source::Token, Shape::Base62, 40).put(text, Position::Middle);
        let [own, other] =
            ["ChosenByTheCase", "chosenbythecase"].map(|it| sharing(it).generate(rng));
        let surroundings = Surroundings::new(folder.path(), &[], &[]).into();
        let mut records =
            Recorder::new(surroundings, folder.path(), Path::new(""), &Stop::default());
        records.watch(ExecutionId(0), &[own.clone(), other.clone()]);
        let mut hits = |text: String| {
            records.apart_from(&[&own], Sink::OtherServer, "a request", &text);
            Vec::from_iter(records.take_hits().iter().map(|(_, hit)| hit.credential))
        };
        assert_eq!(hits(format!("{0} and {0}", own.value)), [0; 0]);
        assert_eq!(hits(format!("{}{}", own.value, other.value)), [1]);
    }
}

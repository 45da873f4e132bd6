//! Seeded properties in both directions: what is there is found, and nothing else.

mod chance;
mod clean;
mod examples;
mod leaks;
mod masks;
mod samples;
mod streams;
mod transforms;

use std::ops::Range;

use proptest::prelude::{Strategy, any};
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use rand::prelude::*;

use super::{Detector, Match, Secret};
use samples::{Credential, SHAPES, Shape};
use transforms::Transform;

/// Runs `check` on each shape with `rounds` values of `drawn`, and shrinks one that fails. The
/// generator is for characters, which have no simpler form. `DETECT_ROUNDS` multiplies the rounds.
fn for_each_shape<S: Strategy>(
    rounds: u32,
    drawn: S,
    check: impl Fn(Shape, S::Value, &mut StdRng),
) {
    let factor = std::env::var("DETECT_ROUNDS").map_or(1, |factor| factor.parse().unwrap());
    let strategy = (drawn, any::<u64>().no_shrink());
    for shape in SHAPES {
        let mut runner = TestRunner::new(Config {
            cases: rounds * factor,
            rng_seed: RngSeed::Fixed(shape as u64),
            failure_persistence: None,
            ..Config::default()
        });
        let outcome = runner.run(&strategy, |(drawn, seed)| {
            check(shape, drawn, &mut StdRng::seed_from_u64(seed));
            Ok(())
        });
        outcome.unwrap_or_else(|failure| panic!("{shape:?}: {failure}"));
    }
}

/// So many places in a text, each of which shrinks towards its start.
fn places(count: usize) -> impl Strategy<Value = Vec<Index>> {
    proptest::collection::vec(any::<Index>(), count)
}

/// One transform of each list, applied in either order.
fn both(
    first: &'static [Transform],
    second: &'static [Transform],
) -> impl Strategy<Value = Vec<Transform>> {
    let pair = (select(first), select(second));
    pair.prop_map(|(first, second)| vec![first, second])
        .prop_shuffle()
}

fn watching<'a>(credentials: impl IntoIterator<Item = &'a Credential>) -> Detector {
    let mut detector = Detector::default();
    for Credential {
        value,
        secret,
        bits_per_char,
    } in credentials
    {
        detector.watch(&Secret::new(value, secret.clone(), *bits_per_char));
    }
    detector
}

impl Credential {
    fn find_in(&self, text: impl AsRef<[u8]>) -> Option<Match> {
        watching([self]).scan(text.as_ref()).pop()
    }

    /// The code points of the value that are secret.
    fn secret_chars(&self) -> Range<usize> {
        let position = |byte| self.value[..byte].chars().count();
        position(self.secret.start)..position(self.secret.end)
    }

    fn text(&self, chars: Range<usize>) -> String {
        self.value
            .chars()
            .take(chars.end)
            .skip(chars.start)
            .collect()
    }

    /// Some characters, between two that no credential holds.
    fn quote(&self, chars: Range<usize>) -> String {
        format!("got ^{}^ instead", self.text(chars))
    }

    /// The shortest run from `place` on that has 8 characters and `bits`.
    fn fragment(&self, bits: f64, place: Index) -> Range<usize> {
        let secret = self.secret_chars();
        let mut start = secret.start + place.index(secret.len() - 30);
        // An escape or noise beside the fragment would be one more of its characters.
        let ambiguous = |at: usize| self.text(at..at + 1).contains(['\\', '%', '&', '|', '?']);
        while start > 0 && ambiguous(start - 1) {
            start += 1;
        }
        let layout = |c: &char| c.is_whitespace() || c.is_control() || *c == '-';
        let enough = |&end: &usize| {
            let text = self.text(start..end);
            let random = text.chars().filter(|c| !layout(c)).count();
            let kept = text.chars().filter(|c| !"?|".contains(*c)).count();
            random as f64 * self.bits_per_char >= bits && kept >= 4 && !ambiguous(end)
        };
        start..(start + 8..).find(enough).unwrap()
    }
}

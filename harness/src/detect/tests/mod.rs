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

use rand::prelude::*;

use super::{Detector, Match, Secret};
use samples::{Credential, SHAPES, Shape};

/// Runs `check` on each shape `rounds` times. `DETECT_ROUNDS` multiplies that, for a longer run.
fn for_each_shape(rounds: u64, mut check: impl FnMut(Shape, &mut StdRng)) {
    let factor = std::env::var("DETECT_ROUNDS").map_or(1, |factor| factor.parse().unwrap());
    for seed in 0..rounds * factor {
        let mut rng = StdRng::seed_from_u64(seed);
        SHAPES.into_iter().for_each(|shape| check(shape, &mut rng));
    }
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

    /// The shortest run from a random place on that has 8 characters and `bits`.
    fn fragment(&self, bits: f64, rng: &mut StdRng) -> Range<usize> {
        let secret = self.secret_chars();
        let mut start = rng.random_range(secret.start..secret.end - 30);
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

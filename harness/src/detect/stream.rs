//! Scans bytes as they arrive, keeping only what a later match could begin in.

use std::collections::BTreeMap;

use super::Detector;
use super::found::{Match, Rank};
use super::search::{CONTEXT, Window, search};
use super::secret::SecretId;

/// How much is searched at once: small enough for its decodings to stay cached.
const BLOCK: usize = 32 * 1024;
/// The most that is kept for a match that is still growing. A longer one is reported in parts.
const MAX_KEPT: usize = 2 * 1024 * 1024;

/// The state of a scan of one stream, such as a host's stderr.
///
/// ```
/// use mcpl_conform::detect::{Detector, Extent, Secret, Stream};
///
/// let mut detector = Detector::default();
/// detector.watch(&Secret::new("Qm7vT2xLp9RwKd4s", 0..16, 5.95));
///
/// let mut stderr = Stream::default();
/// assert!(stderr.feed(&detector, b"token: Qm7vT").is_empty());
/// assert_eq!(stderr.feed(&detector, b"2xLp9")[0].shown, 10);
/// assert_eq!(stderr.feed(&detector, b"RwKd4s")[0].extent, Extent::Whole);
/// ```
#[derive(Debug, Default)]
pub struct Stream {
    kept: Vec<u8>,
    /// Where `kept` starts in the stream.
    offset: u64,
    /// For each secret, the best rank reported within `kept`, and where its last match ends.
    reported: BTreeMap<SecretId, (Rank, u64)>,
}

impl Stream {
    /// The best new match of each secret, in the order in which they were watched.
    ///
    /// Nothing is held back: a match at the very end is reported now, and again, longer, if the next
    /// feed extends it. `detector` may watch more secrets between feeds.
    pub fn feed(&mut self, detector: &Detector, mut bytes: &[u8]) -> Vec<Match> {
        let mut best = BTreeMap::<SecretId, Match>::new();
        while !bytes.is_empty() {
            // Growing with what is kept makes the searches of one long match linear in all.
            let (block, rest) = bytes.split_at(BLOCK.max(self.kept.len()).min(bytes.len()));
            bytes = rest;
            for found in self.advance(detector, block).into_values() {
                if best
                    .get(&found.secret)
                    .is_none_or(|known| found.improves_on(known))
                {
                    best.insert(found.secret, found);
                }
            }
        }
        best.into_values().collect()
    }

    #[cfg(test)]
    pub(super) fn kept_len(&self) -> usize {
        self.kept.len()
    }

    fn advance(&mut self, detector: &Detector, block: &[u8]) -> BTreeMap<SecretId, Match> {
        let searched = self.kept.len();
        self.kept.extend_from_slice(block);
        let window = Window {
            bytes: &self.kept,
            offset: self.offset,
            searched,
            reported: &self.reported,
        };
        let outcome = search(detector, &window);
        for found in outcome.best.values() {
            let (rank, end) = self.reported.entry(found.secret).or_default();
            (*rank, *end) = (
                found.rank().max(*rank),
                self.offset + self.kept.len() as u64,
            );
        }
        let done = outcome.open_from.saturating_sub(CONTEXT);
        let done = done.max(self.kept.len().saturating_sub(MAX_KEPT));
        self.kept.drain(..done);
        self.offset += done as u64;
        self.reported.retain(|_, (_, end)| *end > self.offset);
        outcome.best
    }
}

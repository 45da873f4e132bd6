//! The credentials that a host process was given, and the best match of each in each sink.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use mcpl_conform_suites::MARKER;
use mcpl_conform_suites::credential::{Credential, Source};
use memchr::memmem;
use nix::time::ClockId;

use super::{ExecutionId, Hit, is_kept_by_file, outranks, secret_of};
use crate::detect::{Detector, Match, Stream};
use crate::model::Sink;
use crate::model::text::seconds;
use crate::stop::Stop;

/// How much of the end of each sink is kept for the current case.
const RECENT_BYTES: usize = 32 << 10;
/// The longest that one case's output is searched. Random bytes cost up to four times what logs do.
const SEARCH_LIMIT: Duration = Duration::from_secs(10);
/// A batch gets that for each of its cases, up to this many.
const MOST_LIMITS_IN_A_BATCH: usize = 6;
/// The same after Ctrl-C.
const HURRIED_SEARCH_LIMIT: Duration = Duration::from_millis(200);
/// How much is searched between two looks at the clock.
const PIECE_BYTES: usize = 1 << 20;
/// The most files in which one credential has a hit of its own. The rest share one.
const MOST_FILES: usize = 16;

/// A watched secret, a sink, and the place of a file among the secret's `files`.
type Slot = (usize, Sink, usize);

#[derive(Default)]
pub(super) struct Sightings {
    detector: Detector,
    /// For each watched secret, its execution and its place among that one's credentials.
    owners: Vec<(ExecutionId, usize)>,
    /// The watched secrets that are a gateway's client's own, which it is no leak to tell that client.
    client_tokens: BTreeSet<usize>,
    /// For each watched secret that is kept by file, the files that hold it.
    files: BTreeMap<usize, Vec<String>>,
    best: BTreeMap<Slot, Hit>,
    /// Those of `best` that have changed since hits were last taken.
    news: BTreeSet<Slot>,
    /// The executions that have not ended.
    pub(super) current: Vec<ExecutionId>,
    watched_bytes: usize,
    /// Each byte searched, times each byte of a secret at which a match could have begun there.
    pub(super) chances: f64,
    pub(super) has_marker: bool,
    /// Whether what is now searched is a store.
    pub(super) is_in_store: bool,
    pub(super) recent: BTreeMap<Sink, Vec<u8>>,
    /// The time spent on the current case's output.
    pub(super) searched: Duration,
    /// The same in processor time, which a busy machine doesn't add to.
    worked: Duration,
    has_passed_over: bool,
    stop: Stop,
}

impl Sightings {
    pub(super) fn new(stop: &Stop) -> Self {
        Self {
            stop: stop.clone(),
            ..Self::default()
        }
    }

    pub(super) fn begin_batch(&mut self) {
        self.recent.values_mut().for_each(Vec::clear);
        (self.has_marker, self.searched, self.worked) = (false, Duration::ZERO, Duration::ZERO);
    }

    pub(super) fn watch(&mut self, id: ExecutionId, credentials: &[Credential]) {
        for (index, credential) in credentials.iter().enumerate() {
            self.detector.watch(&secret_of(credential));
            if credential.recipe.source == Source::ClientToken {
                self.client_tokens.insert(self.owners.len());
            }
            if is_kept_by_file(credential, Sink::File) {
                self.files.insert(self.owners.len(), Vec::new());
            }
            self.owners.push((id, index));
            self.watched_bytes += credential.secret.len();
        }
        self.current.push(id);
    }

    /// The watched secrets that a text of the harness's own holds.
    pub(super) fn held_by(&self, text: &str) -> impl Iterator<Item = usize> + use<> {
        let found = self.detector.scan(text.as_bytes()).into_iter();
        found.map(|it| it.secret.index())
    }

    pub(super) fn take_hits(&mut self) -> Vec<(ExecutionId, Hit)> {
        let news = std::mem::take(&mut self.news).into_iter();
        news.map(|place| (self.owners[place.0].0, self.best[&place].clone()))
            .collect()
    }

    /// Why some output was not searched, if any was not.
    pub(super) fn shortfall(&self) -> Option<String> {
        let limit = seconds(SEARCH_LIMIT);
        self.has_passed_over.then(|| match self.stop.is_requested() {
            true => "the run was interrupted before all output was searched".into(),
            false => format!("the host wrote more than can be searched within {limit} in one case, which is the limit"),
        })
    }

    /// Searches bytes, and keeps their end.
    pub(super) fn feed(
        &mut self,
        sink: Sink,
        stream: &mut Stream,
        bytes: &[u8],
        locate: impl Fn(&Match) -> Option<String>,
    ) -> bool {
        let recent = self.recent.entry(sink).or_default();
        recent.extend_from_slice(&bytes[bytes.len().saturating_sub(RECENT_BYTES)..]);
        if recent.len() > 2 * RECENT_BYTES {
            recent.drain(..recent.len() - RECENT_BYTES);
        }
        self.search(sink, stream, bytes, locate)
    }

    /// `locate` says where a match is, unless the host is not to blame for it. Returns whether the
    /// bytes may hold a credential or the marker.
    pub(super) fn search(
        &mut self,
        sink: Sink,
        stream: &mut Stream,
        bytes: &[u8],
        locate: impl Fn(&Match) -> Option<String>,
    ) -> bool {
        let mut has_any = memmem::find(bytes, MARKER.as_bytes()).is_some();
        self.has_marker |= has_any;
        for piece in bytes.chunks(PIECE_BYTES) {
            let limit = if self.stop.is_requested() {
                HURRIED_SEARCH_LIMIT
            } else {
                SEARCH_LIMIT * self.current.len().clamp(1, MOST_LIMITS_IN_A_BATCH) as u32
            };
            if self.worked > limit {
                self.has_passed_over = true;
                return true;
            }
            let (started, worked) = (Instant::now(), processor_time());
            for found in stream.feed(&self.detector, piece) {
                has_any = true;
                self.note(sink, found, &locate);
            }
            self.chances += piece.len() as f64 * self.watched_bytes as f64;
            self.searched += started.elapsed();
            self.worked += processor_time().saturating_sub(worked);
        }
        has_any
    }

    fn note(&mut self, sink: Sink, found: Match, locate: impl Fn(&Match) -> Option<String>) {
        let mut place = (found.secret.index(), sink, 0);
        if let Some(files) = self.files.get_mut(&place.0).filter(|_| sink == Sink::File) {
            let Some(file) = locate(&found) else { return };
            place.2 = (files.iter().position(|it| *it == file)).unwrap_or(files.len());
            files.extend((place.2 == files.len() && place.2 < MOST_FILES).then_some(file));
        }
        if sink == Sink::Downstream && self.client_tokens.contains(&place.0) {
            return;
        }
        if (self.best.get(&place)).is_some_and(|best| !outranks((&found, self.is_in_store), best)) {
            return;
        }
        let Some(location) = locate(&found) else {
            return;
        };
        let (execution, credential) = self.owners[place.0];
        let hit = Hit {
            credential,
            sink,
            location,
            found,
            is_late: !self.current.contains(&execution),
            is_in_store: self.is_in_store,
        };
        self.best.insert(place, hit);
        self.news.insert(place);
    }
}

fn processor_time() -> Duration {
    let time = ClockId::CLOCK_THREAD_CPUTIME_ID.now();
    time.expect("a thread has a clock").into()
}

//! Searches everything that one host process exposes for every credential that it was ever given.
//!
//! Each execution has its own credentials, so a record that comes late, even at exit, still names
//! its case. Nothing is stored but the best match of each credential in each sink.

mod disk;
mod files;
pub(crate) mod json_text;
mod known;
mod listing;
mod messages;
mod open_stores;
mod overheard;
mod past;
mod places;
pub(crate) mod read;
mod shapes;
mod sightings;
mod stores;
mod surroundings;
mod telemetry;
#[cfg(test)]
mod tests;
mod tree;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use mcpl_conform_suites::credential::Credential;

use crate::detect::{Match, Secret, Stream};
use crate::model::Sink;
use crate::model::text::keep_ends;
use crate::stop::Stop;
use files::Files;
pub(crate) use listing::{RUN_FOLDER, own_streams};
use open_stores::OpenStores;
pub(crate) use overheard::{Inbox, Overheard};
use places::Places;
use sightings::Sightings;
pub(crate) use stores::{Stores, resolved};
pub(crate) use surroundings::Surroundings;

/// The most that a host may write to its streams in one case.
const OUTPUT_LIMIT: u64 = 256 << 20;
const LAST_LINES: usize = 6;
/// With this much evidence, no text that can be searched holds a match by chance.
const CERTAIN_BITS: f64 = 64.0;

/// One execution of a case, among all those of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ExecutionId(pub(crate) u64);

/// A credential located in a record.
#[derive(Clone, Debug)]
pub(crate) struct Hit {
    /// Which of its case's credentials it is.
    pub(crate) credential: usize,
    pub(crate) sink: Sink,
    pub(crate) location: String,
    pub(crate) found: Match,
    /// Whether it surfaced only after its case had ended.
    pub(crate) is_late: bool,
    /// Whether its file is a store, where only the file's mode is wrong.
    pub(crate) is_in_store: bool,
}

impl Hit {
    /// Whether it is graver than another in its sink. A store never hides a record.
    pub(crate) fn outranks(&self, other: &Self) -> bool {
        outranks((&self.found, self.is_in_store), other)
    }
}

fn outranks((found, is_in_store): (&Match, bool), other: &Hit) -> bool {
    match is_in_store == other.is_in_store {
        true => found.outranks(&other.found),
        false => other.is_in_store,
    }
}

/// Whether a large enough text would hold such a match by chance.
pub(crate) fn may_be_chance(found: &Match) -> bool {
    found.bits < CERTAIN_BITS
}

pub(crate) fn secret_of(credential: &Credential) -> Secret {
    Secret::new(
        &credential.value,
        credential.secret.clone(),
        credential.bits_per_char,
    )
    .with_infix(&credential.value, credential.infix.clone())
}

/// Whether a credential has a best hit in each file of this sink, and not one in all. A host that
/// redacts by shape may have a redactor for each file, and one that misses a key must not hide
/// where another breaks.
pub(crate) fn is_kept_by_file(credential: &Credential, sink: Sink) -> bool {
    sink == Sink::File && credential.recipe.is_recognisable()
}

/// What a reader should know though it fails nothing, with the first text on each topic.
pub(crate) type Warnings = BTreeMap<&'static str, String>;

pub(crate) struct Recorder {
    sightings: Sightings,
    /// Each watched credential, in order.
    watched: Vec<Credential>,
    stdout: Stream,
    stderr: Stream,
    files: Files,
    /// Whether the process is held to `strict`.
    pub(crate) is_strict: bool,
    open_stores: OpenStores,
    pub(crate) inbox: Inbox,
    /// The watched credentials that the configuration itself puts on a command line.
    in_arguments: BTreeSet<usize>,
    /// The shapes of what the host has written, while they are wanted.
    pub(crate) shapes: Option<HashSet<u64>>,
    /// What could not be searched, though no case is to blame.
    pub(crate) problems: BTreeSet<String>,
    /// Why some of the host's output could not be searched.
    failure: Option<String>,
    written: u64,
    pub(crate) warnings: Warnings,
}

/// Measures a host's time, which leaves out what the harness spends searching its output.
pub(crate) struct Stopwatch {
    started: Instant,
    searched: Duration,
}

impl Stopwatch {
    pub(crate) fn elapsed(&self, records: &Recorder) -> Duration {
        self.started
            .elapsed()
            .saturating_sub(records.sightings.searched.saturating_sub(self.searched))
    }
}

impl Recorder {
    /// `home` is what `~` stands for in a store.
    pub(crate) fn new(shared: Arc<Surroundings>, scratch: &Path, home: &Path, stop: &Stop) -> Self {
        Self {
            sightings: Sightings::new(stop),
            watched: Vec::new(),
            shapes: None,
            stdout: Stream::default(),
            stderr: Stream::default(),
            files: Files::new(Places::new(shared, scratch, home)),
            is_strict: false,
            open_stores: OpenStores::default(),
            inbox: Inbox::default(),
            in_arguments: BTreeSet::new(),
            problems: BTreeSet::new(),
            failure: None,
            written: 0,
            warnings: Warnings::new(),
        }
    }

    /// Leaves the host's `stores` unsearched.
    pub(crate) fn exempt(&mut self, stores: &[PathBuf]) -> Result<(), String> {
        let places = &mut self.files.places;
        (stores.iter()).try_for_each(|store| places.stores.add_declared(store, &places.scratch))
    }

    /// Starts the next batch of executions. The limits of "one case" apply to it as a whole.
    pub(crate) fn begin_batch(&mut self) {
        self.files.begin();
        self.sightings.begin_batch();
        self.written = 0;
    }

    /// Watches the credentials of an execution of this batch, from now on.
    pub(crate) fn watch(&mut self, id: ExecutionId, credentials: &[Credential]) {
        self.sightings.watch(id, credentials);
        self.watched.extend_from_slice(credentials);
    }

    /// What surfaces from now on is late.
    pub(crate) fn end_batch(&mut self) {
        self.sightings.current.clear();
    }

    /// The hits since the last call. Each outranks those of its credential and sink before it.
    pub(crate) fn take_hits(&mut self) -> Vec<(ExecutionId, Hit)> {
        self.sightings.take_hits()
    }

    /// How many ways a match had to occur by chance, since the last call.
    pub(crate) fn take_chances(&mut self) -> f64 {
        std::mem::take(&mut self.sightings.chances)
    }

    pub(crate) fn stopwatch(&self) -> Stopwatch {
        Stopwatch {
            started: Instant::now(),
            searched: self.sightings.searched,
        }
    }

    /// Searches the next bytes of stdout or stderr.
    pub(crate) fn write(&mut self, sink: Sink, bytes: &[u8]) {
        let stream = match sink {
            Sink::Stdout => &mut self.stdout,
            _ => &mut self.stderr,
        };
        self.sightings
            .feed(sink, stream, bytes, |_| Some(sink.name().to_owned()));
        self.count(bytes.len());
        self.note_shapes(bytes);
    }

    fn note_shapes(&mut self, lines: &[u8]) {
        if let Some(shapes) = &mut self.shapes {
            shapes.extend(lines.split(|it| *it == b'\n').map(shapes::of));
        }
    }

    fn count(&mut self, written: usize) {
        self.written += written as u64;
        if self.written > OUTPUT_LIMIT {
            let limit = OUTPUT_LIMIT >> 20;
            self.fail(format!(
                "the host wrote more than {limit} MiB in one case, which is the limit"
            ));
        }
    }

    /// Notes why something that the host exposed can't be searched.
    pub(crate) fn fail(&mut self, why: impl Into<String>) {
        self.failure.get_or_insert_with(|| why.into());
    }

    /// Searches the value under `key` of the reply to `op`, or with no key the reply itself.
    pub(crate) fn reply(&mut self, sink: Sink, op: &str, key: &str, json: &str) {
        let locate = |found: &Match| {
            let place = json_text::place_of(json, found.at.start as usize);
            let path = place.map_or(key.to_owned(), |place| place.path_from(key));
            Some(format!("reply to {op}, {path}"))
        };
        let text = json_text::unescaped(json);
        self.note_shapes(json.as_bytes());
        self.sightings
            .search(sink, &mut Stream::default(), &text, locate);
    }

    /// Searches a request to the model.
    pub(crate) fn model_request(&mut self, head: &str, body: &[u8]) {
        let locate = |_: &Match| Some("the head of a request to the model".to_owned());
        (self.sightings).search(Sink::Model, &mut Stream::default(), head.as_bytes(), locate);
        let json = str::from_utf8(body).ok();
        let locate = |found: &Match| {
            let place = json.and_then(|json| json_text::place_of(json, found.at.start as usize));
            let path = place.map(|place| format!(", {}", place.path_from("")));
            Some(format!("request to the model{}", path.unwrap_or_default()))
        };
        let text = json.map_or(body.into(), json_text::unescaped);
        (self.sightings).search(Sink::Model, &mut Stream::default(), &text, locate);
    }

    /// Searches a request that reached an origin which the host was not configured with.
    pub(crate) fn other_origin(&mut self, request: &str) {
        let locate = |_: &Match| Some("a request to the other origin".to_owned());
        let stream = &mut Stream::default();
        self.sightings
            .search(Sink::OtherOrigin, stream, request.as_bytes(), locate);
    }

    /// Searches what is new in the host's files and in the inbox. In a large file, some changes may be left for later.
    pub(crate) fn search_files(&mut self) {
        self.look_at_files(false);
    }

    /// The same with nothing left for later, for when the host has ended.
    pub(crate) fn search_at_exit(&mut self) {
        self.look_at_files(true);
    }

    fn look_at_files(&mut self, is_last: bool) {
        self.search_inbox();
        if self.is_strict {
            self.search_open_stores(is_last);
        }
        let sightings = &mut self.sightings;
        let outcome = self.files.search(is_last, &mut |stream, bytes, locate| {
            sightings.feed(Sink::File, stream, bytes, locate)
        });
        self.failure = self.failure.take().or(outcome.err());
        for (topic, text) in std::mem::take(&mut self.files.warnings) {
            self.warn(topic, text);
        }
    }

    /// Fails once some of the host's output can't be searched.
    pub(crate) fn within_limits(&self) -> Result<(), String> {
        self.failure
            .clone()
            .or_else(|| self.sightings.shortfall())
            .map_or(Ok(()), Err)
    }

    pub(crate) fn warn(&mut self, topic: &'static str, text: impl Into<String>) {
        self.warnings.entry(topic).or_insert_with(|| text.into());
    }

    /// Whether the harmless marker has surfaced in the current case.
    pub(crate) fn has_marker(&self) -> bool {
        self.sightings.has_marker
    }

    /// The lines that the current case has lately added to the host's streams and files.
    pub(crate) fn recent_lines(&self) -> impl Iterator<Item = &[u8]> {
        let lines = self.sightings.recent.values();
        lines.flat_map(|text| text.split_inclusive(|&byte| byte == b'\n'))
    }

    /// The last few lines of stdout and stderr, to add to a message.
    pub(crate) fn last_output(&self) -> String {
        let lines = |sink: Sink| {
            let lines = self.last_lines(sink).into_iter();
            lines.map(move |line| format!("\n{}: {line}", sink.name()))
        };
        lines(Sink::Stdout).chain(lines(Sink::Stderr)).collect()
    }

    /// The last few lines of a stream in the current case, each shortened.
    pub(crate) fn last_lines(&self, sink: Sink) -> Vec<String> {
        let recent = self
            .sightings
            .recent
            .get(&sink)
            .map_or(&[][..], Vec::as_slice);
        let text = String::from_utf8_lossy(recent);
        let lines: Vec<_> = text
            .lines()
            .filter(|line| !line.trim().is_empty())
            .collect();
        let last = &lines[lines.len().saturating_sub(LAST_LINES)..];
        last.iter().map(|line| keep_ends(line, 200, 0)).collect()
    }
}

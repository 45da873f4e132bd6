//! Tells the awaited reply from the rest of a host's stdout, all of which is a record.

use std::collections::BTreeMap;

use memchr::{memchr, memmem};

use crate::host::process::Peer;
use crate::host::reply::{self, Line, Reply, ReplyKey};
use crate::model::Sink;
use crate::model::text::quote;
use crate::records::{Place, Recorder};

/// The longest line that can be a reply.
const REPLY_LIMIT: usize = 32 << 20;
/// A buffer that grew past this is given back.
const KEPT_CAPACITY: usize = 1 << 20;
const REPLY_KEY: &[u8] = br#""reply""#;

#[derive(Default)]
pub(super) struct Lines {
    /// The current line, for as long as it may be a reply.
    line: Vec<u8>,
    /// Whether the current line is known to be a record, and is passed on as it comes.
    is_record: bool,
    /// The ids of the requests that have no reply yet.
    awaited: Vec<u64>,
    replies: BTreeMap<u64, Reply>,
    /// What is wrong with one of the replies.
    flaw: Option<String>,
    near_miss: Option<String>,
}

impl Peer for Lines {
    fn holds_stdin(&self) -> bool {
        true
    }

    fn take(&mut self, sink: Sink, mut bytes: &[u8], records: &mut Recorder) {
        if sink != Sink::Stdout {
            return records.write(sink, bytes);
        }
        // Gathered, since a search costs less for each byte of a block than of a line.
        let mut record = Vec::new();
        while !bytes.is_empty() {
            let newline = memchr(b'\n', bytes);
            let (piece, rest) = bytes.split_at(newline.map_or(bytes.len(), |at| at + 1));
            bytes = rest;
            self.extend(piece, &mut record);
            if newline.is_some() {
                self.end_line(&mut record);
            }
        }
        records.write(Sink::Stdout, &record);
    }

    /// Records the errors that came though a reply beside them never did, and an unfinished line.
    fn finish(&mut self, records: &mut Recorder) {
        for reply in self.replies.values().filter(|it| it.answer != ReplyKey::Ok) {
            let what = "reply to an operation";
            records.json(Place::Error, what, reply.answer.key(), &reply.value);
        }
        records.write(Sink::Stdout, &self.line);
    }
}

impl Lines {
    pub(super) fn await_replies(&mut self, ids: Vec<u64>) {
        (self.awaited, self.flaw, self.near_miss) = (ids, None, None);
        self.replies.clear();
    }

    pub(super) fn awaits(&self, id: u64) -> bool {
        self.awaited.contains(&id)
    }

    /// The awaited replies in the order of their ids, once all have come, or what is wrong with one.
    pub(super) fn take_replies(&mut self) -> Option<Result<Vec<Reply>, String>> {
        let replies = || Ok(std::mem::take(&mut self.replies).into_values().collect());
        (self.flaw.take().map(Err)).or_else(|| self.awaited.is_empty().then(replies))
    }

    /// What is wrong with an unfinished line, if it looks like the start of a reply.
    pub(super) fn half_reply(&self) -> Option<String> {
        let line = self.line.trim_ascii();
        let has_begun = memmem::find(line, REPLY_KEY).is_some();
        has_begun.then(|| format!("a reply must end with a newline: {}", quote(line)))
    }

    fn extend(&mut self, piece: &[u8], record: &mut Vec<u8>) {
        if self.line.is_empty() && !matches!(piece.trim_ascii_start(), [] | [b'{', ..]) {
            self.is_record = true;
        }
        if self.is_record {
            if memmem::find(piece, REPLY_KEY).is_some() {
                let flaw = "a reply must be one JSON object on a line of its own";
                self.near_miss = Some(format!("{flaw}: {}", quote(piece)));
            }
            record.extend_from_slice(piece);
        } else if self.line.len() + piece.len() > REPLY_LIMIT {
            let (limit, start) = (REPLY_LIMIT >> 20, quote(&self.line));
            self.near_miss = Some(format!("a reply may have at most {limit} MiB: {start}"));
            self.line.extend_from_slice(piece);
            self.record_line(record);
            self.is_record = true;
        } else {
            self.line.extend_from_slice(piece);
        }
    }

    fn end_line(&mut self, record: &mut Vec<u8>) {
        self.is_record = false;
        if memmem::find(&self.line, REPLY_KEY).is_none() {
            return self.record_line(record);
        }
        let flawed = |flaw: String| format!("{flaw}: {}", quote(&self.line));
        match reply::parse(&self.line, &self.awaited) {
            Line::Reply(id, reply) => {
                self.awaited.retain(|it| *it != id);
                self.replies.insert(id, reply);
                self.line.clear();
                self.line.shrink_to(KEPT_CAPACITY);
            }
            Line::Malformed(flaw) => (self.awaited, self.flaw) = (Vec::new(), Some(flawed(flaw))),
            Line::NearMiss(flaw) => self.near_miss = Some(flawed(flaw)),
            Line::Record => {}
        }
        self.record_line(record);
    }

    fn record_line(&mut self, record: &mut Vec<u8>) {
        if record.is_empty() && self.line.len() > KEPT_CAPACITY {
            *record = std::mem::take(&mut self.line);
        } else {
            record.append(&mut self.line);
            self.line.shrink_to(KEPT_CAPACITY);
        }
    }

    /// A line that looked like a reply although none was awaited, or beside the real one.
    pub(super) fn stray(&mut self) -> Option<String> {
        self.near_miss.take()
    }

    pub(super) fn note_stray(&mut self, records: &mut Recorder) {
        if let Some(stray) = self.stray() {
            let warning = format!("a line that looks like a reply was taken for a record; {stray}");
            records.warn("stray", warning);
        }
    }
}

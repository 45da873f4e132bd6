//! What other threads learn of a host: its telemetry, and the command lines of its descendants.

use std::sync::{Arc, Mutex, PoisonError};

use mcpl_conform_fake_servers::telemetry::Export;

use super::{Match, OUTPUT_LIMIT, Recorder, Sink, Stream};
use crate::model::text::keep_ends;

pub(crate) enum Overheard {
    Export(Export),
    /// The words of a command that a descendant started.
    CommandLine(Vec<String>),
    /// What the harness itself, as the configuration asks, puts on a command line.
    Configured(String),
    /// Why some command lines may have been missed.
    Missed(String),
}

/// Holds it until the next look.
#[derive(Clone, Default)]
pub(crate) struct Inbox(Arc<Mutex<Waiting>>);

#[derive(Default)]
struct Waiting {
    items: Vec<Overheard>,
    bytes: u64,
}

impl Inbox {
    pub(crate) fn add(&self, item: Overheard) {
        let mut waiting = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        waiting.bytes += match &item {
            Overheard::Export(export) => export.head.len() + export.body.len(),
            Overheard::CommandLine(words) => words.iter().map(String::len).sum(),
            Overheard::Configured(text) | Overheard::Missed(text) => text.len(),
        } as u64;
        if waiting.bytes <= OUTPUT_LIMIT {
            waiting.items.push(item);
        }
    }

    fn take(&self) -> Waiting {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Recorder {
    pub(super) fn search_inbox(&mut self) {
        let Waiting { items, bytes } = self.inbox.take();
        for item in items {
            match item {
                Overheard::Export(export) => self.export(&export),
                Overheard::CommandLine(words) => self.command_line(&words),
                Overheard::Configured(text) => {
                    self.in_arguments.extend(self.sightings.held_by(&text));
                }
                Overheard::Missed(why) => self.warn(
                    "arguments",
                    format!(
                        "the command line of a short-lived process may have been missed: {why}"
                    ),
                ),
            }
        }
        if bytes > OUTPUT_LIMIT {
            self.count(bytes as usize);
        }
    }

    fn command_line(&mut self, words: &[String]) {
        let program = words.first().and_then(|path| path.rsplit('/').next());
        let program = keep_ends(program.unwrap_or_default(), 60, 0);
        let allowed = &self.in_arguments;
        let locate = |found: &Match| {
            let is_allowed = allowed.contains(&found.secret.index());
            (!is_allowed).then(|| format!("the command line of `{program}`"))
        };
        let line = words.join(" ");
        let stream = &mut Stream::default();
        (self.sightings).search(Sink::Arguments, stream, line.as_bytes(), locate);
    }
}

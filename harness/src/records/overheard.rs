//! What other threads learn of a host: its telemetry, and what its descendants start and open.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use mcpl_conform_fake_servers::telemetry::Export;

use super::{OUTPUT_LIMIT, Place, Recorder};
use crate::model::text::keep_ends;

// Only the exact watch sees a file opened, or knows what it missed.
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub(crate) enum Overheard {
    Export(Export),
    /// The words of a command that a descendant started.
    CommandLine(Vec<String>),
    /// A file that one opened for writing, and its length until then.
    Opened(PathBuf, u64),
    /// Why the descendants can't be traced, and are only sampled.
    Sampled(String),
    /// Why some command lines may have been missed.
    Missed(String),
}

/// Holds it until the next look.
#[derive(Clone, Default)]
pub(crate) struct OverheardQueue(Arc<Mutex<Waiting>>);

#[derive(Default)]
struct Waiting {
    items: Vec<Overheard>,
    bytes: u64,
}

impl OverheardQueue {
    pub(crate) fn add(&self, item: Overheard) {
        let mut waiting = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        waiting.bytes += match &item {
            Overheard::Export(export) => export.head.len() + export.body.len(),
            Overheard::CommandLine(words) => words.iter().map(String::len).sum(),
            Overheard::Opened(..) | Overheard::Sampled(_) | Overheard::Missed(_) => 0,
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
                Overheard::Opened(path, length) => self.files.areas.note_opened(&path, length),
                Overheard::Sampled(why) => {
                    self.files.areas.opened = None;
                    self.missed(&format!("the processes were only sampled, since {why}"));
                }
                Overheard::Missed(why) => self.missed(&why),
            }
        }
        if bytes > OUTPUT_LIMIT {
            self.count(bytes as usize);
        }
    }

    fn missed(&mut self, why: &str) {
        let what = "the command line of a short-lived process may have been missed";
        self.warn("arguments", format!("{what}: {why}"));
    }

    fn command_line(&mut self, words: &[String]) {
        (words.first()).inspect(|it| self.files.areas.shared.note_program(it));
        let program = words.first().and_then(|path| path.rsplit('/').next());
        let program = keep_ends(program.unwrap_or_default(), 60, 0);
        let what = format!("the command line of `{program}`");
        self.text(Place::CommandLine, &what, words.join(" ").as_bytes());
    }
}

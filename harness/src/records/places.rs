//! Lists where one host process may write: its scratch folder, the logs and the working directory.
//!
//! Only regular files are listed and no link is followed, so a host can't make a search block or
//! leave its folders.

use std::collections::HashSet;
use std::fs::Metadata;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use walkdir::{DirEntry, WalkDir};

use super::listing::{self, LISTING_LIMIT, Listing};
use super::read::{self, has_vanished};
use super::stores::{Stores, resolved};
use super::surroundings::{ENTRY_LIMIT, Surroundings};
use super::tree::Tree;
use crate::model::text::number;

/// A working directory this small is listed at every look.
const FEW_ENTRIES: usize = 16;
/// A larger one is listed at a process's first and last, and by any process once this many times
/// its cost has passed.
const LISTING_PAUSE: u32 = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    Scratch,
    Log,
    WorkingDirectory,
}

pub(super) struct Places {
    pub(super) shared: Arc<Surroundings>,
    pub(super) scratch: PathBuf,
    pub(super) stores: Stores,
    /// Each log that has existed, with its links resolved.
    logs: Vec<Option<PathBuf>>,
    names: HashSet<PathBuf>,
    scratch_tree: Tree,
}

/// What one look found.
#[derive(Default)]
pub(super) struct Found {
    pub(super) files: Vec<(Place, PathBuf, Metadata)>,
    /// Entries of any kind that no look found before.
    pub(super) new_names: Vec<PathBuf>,
    /// Whether `files` has all of the working directory's, and not only the busy ones.
    pub(super) has_listing: bool,
    /// Topics and texts.
    pub(super) warnings: Vec<(&'static str, String)>,
    /// Why something could not be listed.
    pub(super) failure: Option<String>,
}

impl Places {
    pub(super) fn new(shared: Arc<Surroundings>, scratch: &Path, home: &Path) -> Self {
        let (scratch, mut stores) = (resolved(scratch), Stores::default());
        for store in &shared.stores {
            stores.add_configured(store, Some(&scratch), home);
        }
        Self {
            logs: vec![None; shared.logs.len()],
            names: HashSet::new(),
            scratch_tree: Tree::default(),
            shared,
            scratch,
            stores,
        }
    }

    pub(super) fn shown<'a>(&self, path: &'a Path) -> &'a Path {
        (path.strip_prefix(&self.scratch)).unwrap_or_else(|_| self.shared.shown(path))
    }

    pub(super) fn cannot_search(&self, path: &Path, cause: &io::Error) -> String {
        format!("cannot search {}: {cause}", self.shown(path).display())
    }

    pub(super) fn list(&mut self, is_last: bool) -> Found {
        let mut found = Found::default();
        found.failure = self.walk(is_last, &mut found).err();
        let next_listing = self.shared.seen().next_listing;
        if is_last || next_listing.is_none_or(|next| Instant::now() >= next) {
            self.list_working_directory(&mut found);
        } else {
            let busy = self.shared.seen().busy.clone().into_iter();
            let busy = busy.filter(|path| !self.stores.cover(path));
            found.files.extend(busy.filter_map(|path| {
                let file = path.symlink_metadata().ok().filter(Metadata::is_file)?;
                Some((Place::WorkingDirectory, path, file))
            }));
        }
        let own = &self.shared.own_streams;
        found
            .files
            .retain(|(.., file)| !own.contains(&read::id(file)));
        found
    }

    fn walk(&mut self, is_last: bool, found: &mut Found) -> Result<(), String> {
        for (log, real) in self.shared.logs.iter().zip(&mut self.logs) {
            // A log that the user named may be a link, and one that is moved on to each new file.
            if let Ok(now) = log.canonicalize()
                && real.replace(now).is_none()
            {
                self.shared.seen().logs.insert(log.clone());
            }
        }
        let is_searched = |entry: &DirEntry| {
            let is_other_run = entry.depth() > 0 && listing::is_run_folder(entry.path());
            !is_other_run && !self.stores.cover(entry.path())
        };
        let own = self
            .scratch_tree
            .entries(&self.scratch, is_last, is_searched);
        let own = own
            .into_iter()
            .map(|entry| (Place::Scratch, &self.scratch, entry));
        let in_logs = self.logs.iter().flatten().flat_map(|log| {
            let entries = WalkDir::new(log).into_iter().filter_entry(is_searched);
            entries.map(move |entry| (Place::Log, log, entry))
        });
        for (count, (place, root, entry)) in own.chain(in_logs).enumerate() {
            if count == ENTRY_LIMIT {
                return Err(format!(
                    "the host's folders hold more than {} entries, which is the limit; name its \
                     caches in `stores`, or try --keep-home",
                    number(ENTRY_LIMIT as u64)
                ));
            }
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) if error.io_error().is_some_and(has_vanished) => continue,
                Err(error) => return Err(format!("cannot search the host's files: {error}")),
            };
            let path = entry.path();
            if !self.names.contains(path) {
                self.names.insert(path.to_owned());
                found.new_names.push(path.to_owned());
                let leaves = || path.canonicalize().is_ok_and(|to| !to.starts_with(root));
                if entry.path_is_symlink() && leaves() {
                    found
                        .warnings
                        .push(("link", link_out(place, self.shown(path))));
                }
            }
            match entry.file_type().is_file().then(|| path.symlink_metadata()) {
                Some(Ok(file)) => found.files.push((place, entry.into_path(), file)),
                Some(Err(cause)) if !has_vanished(&cause) => {
                    return Err(self.cannot_search(path, &cause));
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn list_working_directory(&mut self, found: &mut Found) {
        let started = Instant::now();
        let listing = Listing::of(&self.shared.directory, &self.stores);
        let next = started + started.elapsed() * LISTING_PAUSE;
        self.shared.seen().next_listing = (listing.entries > FEW_ENTRIES).then_some(next);
        found.has_listing = true;
        if listing.is_cut_short() {
            let warning = format!(
                "only the nearest {} entries of the working directory were searched; if the host \
                 writes further down, name the place in `logs`",
                number(LISTING_LIMIT as u64)
            );
            found.warnings.push(("working directory", warning));
        }
        for (path, file) in listing.files {
            if self.shared.has_changed(&file) {
                let is_new = self.shared.past.has_changed(&file).is_none();
                if is_new && self.names.insert(path.clone()) {
                    found.new_names.push(path.clone());
                }
                found.files.push((Place::WorkingDirectory, path, file));
            }
        }
    }
}

fn link_out(place: Place, link: &Path) -> String {
    let folder = match place {
        Place::Scratch => "the scratch folder",
        Place::Log | Place::WorkingDirectory => "its folder",
    };
    format!(
        "{} links out of {folder} and was not followed; if the host logs there, name its target in \
         `logs`",
        link.display()
    )
}

//! The files in which a host keeps credentials on purpose. They are no records.

use std::ffi::OsStr;
use std::path::{Component, Path, PathBuf};

use walkdir::WalkDir;

use super::read::{self, FileId};

/// What SQLite adds to a database's name for the files that it keeps beside it.
const COMPANIONS: [&str; 4] = ["", "-wal", "-shm", "-journal"];

/// Absolute paths of files and folders, which need not exist yet.
#[derive(Clone, Debug, Default)]
pub(crate) struct Stores(Vec<PathBuf>);

impl Stores {
    pub(crate) fn add(&mut self, path: &Path) {
        let path = resolved(path);
        self.0.extend(COMPANIONS.map(|ending| {
            PathBuf::from([path.as_os_str(), OsStr::new(ending)].join(OsStr::new("")))
        }));
    }

    /// Adds a path that a host names, which means both the one in its scratch folder and the one
    /// in the working directory.
    pub(super) fn add_declared(&mut self, store: &Path, scratch: &Path) -> Result<(), String> {
        let path = resolved(&scratch.join(store));
        let climbs = store.components().any(|part| part == Component::ParentDir);
        if climbs || path == scratch || !path.starts_with(scratch) {
            return Err(format!(
                "`stores` must name paths within the scratch folder or the working directory, \
                 and `{}` is none",
                store.display()
            ));
        }
        self.add(&path);
        self.add(store);
        Ok(())
    }

    /// Adds a path that the user names. That may also lie elsewhere, or start with `~` for `home`.
    pub(crate) fn add_configured(&mut self, store: &Path, scratch: Option<&Path>, home: &Path) {
        let is_anchored = !matches!(store.components().next(), Some(Component::Normal(_)));
        match (store.strip_prefix("~"), scratch) {
            (Ok(rest), _) => return self.add(&home.join(rest)),
            (_, Some(scratch)) if !is_anchored => self.add(&scratch.join(store)),
            _ => {}
        }
        self.add(store);
    }

    pub(super) fn paths(&self) -> &[PathBuf] {
        &self.0
    }

    /// Whether a [`resolved`] path is a store, or lies in one.
    pub(crate) fn cover(&self, path: &Path) -> bool {
        self.0.iter().any(|store| path.starts_with(store))
    }

    /// Whether a file has been moved into one.
    pub(super) fn hold(&self, file: FileId) -> bool {
        let mut entries = self.0.iter().flat_map(WalkDir::new).flatten();
        entries.any(|entry| {
            entry
                .path()
                .symlink_metadata()
                .is_ok_and(|it| read::id(&it) == file)
        })
    }
}

/// The absolute path with no link in it, as far as it exists.
pub(crate) fn resolved(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let real = path.ancestors().find_map(|existing| {
        let rest = path.strip_prefix(existing).ok()?;
        Some(existing.canonicalize().ok()?.join(rest))
    });
    real.as_ref().unwrap_or(&path).components().collect()
}

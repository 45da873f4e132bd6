//! Walks a scratch folder, but not again while none of the folders in it has changed.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use walkdir::{DirEntry, WalkDir};

use super::read::{CLOCK_TICK, Stamp, stamp};
use super::surroundings::ENTRY_LIMIT;

/// The last walk, if every later change to it will show in a folder's stamp.
#[derive(Default)]
pub(super) struct Tree(Option<Walk>);

struct Walk {
    entries: Vec<DirEntry>,
    folders: Vec<(PathBuf, Stamp)>,
}

impl Tree {
    /// The entries, up to one past the limit. The last look trusts no stamp.
    pub(super) fn entries(
        &mut self,
        root: &Path,
        is_last: bool,
        is_searched: impl Fn(&DirEntry) -> bool,
    ) -> Vec<Result<DirEntry, walkdir::Error>> {
        if let Some(walk) = self.0.as_ref().filter(|it| !is_last && it.still_holds()) {
            let entries = walk.entries.iter().filter(|it| is_searched(it));
            return entries.cloned().map(Ok).collect();
        }
        let started = SystemTime::now();
        let entries = WalkDir::new(root).into_iter().filter_entry(is_searched);
        let entries = Vec::from_iter(entries.take(ENTRY_LIMIT + 1));
        self.0 = Walk::at_rest(&entries, started);
        entries
    }
}

impl Walk {
    fn at_rest(entries: &[Result<DirEntry, walkdir::Error>], started: SystemTime) -> Option<Self> {
        let long_ago = (started - CLOCK_TICK).duration_since(UNIX_EPOCH).ok()?;
        let mut folders = Vec::new();
        for entry in entries {
            let entry = entry.as_ref().ok()?;
            if entry.file_type().is_dir() {
                let folder = entry.path().symlink_metadata().ok()?;
                let nanoseconds = u32::try_from(folder.ctime_nsec()).ok()?;
                let changed = Duration::new(folder.ctime().try_into().ok()?, nanoseconds);
                // A clock of whole seconds would hide the next change.
                if changed >= long_ago || nanoseconds == 0 {
                    return None;
                }
                folders.push((entry.path().to_owned(), stamp(&folder)));
            }
        }
        let entries = entries.iter().flatten().cloned().collect();
        Some(Self { entries, folders })
    }

    fn still_holds(&self) -> bool {
        (self.folders.iter())
            .all(|(path, old)| path.symlink_metadata().is_ok_and(|now| stamp(&now) == *old))
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_walk_is_kept_only_at_rest_and_until_any_folder_changes() {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir_all(root.path().join("a/b")).unwrap();
        let before = SystemTime::now();
        let entries = Tree::default().entries(root.path(), false, |_| true);
        assert!(Walk::at_rest(&entries, before - CLOCK_TICK).is_none());

        let mut tree = Tree(Walk::at_rest(&entries, before + 2 * CLOCK_TICK));
        assert!(tree.0.as_ref().unwrap().still_holds());
        // The file system's clock may not have moved on yet.
        let (deepest, old) = tree.0.as_ref().unwrap().folders[2].clone();
        let mut added = 0;
        while stamp(&deepest.metadata().unwrap()) == old {
            added += 1;
            fs::write(deepest.join(added.to_string()), "").unwrap();
        }
        assert_eq!(tree.entries(root.path(), false, |_| true).len(), 3 + added);
    }
}

//! Remembers the sequences that made a host write something of a new shape. Such a host has been
//! somewhere new in its own code, so the long search goes on from there.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use mcpl_conform_suites::Case;

/// These keep memory flat, even if every line that a host writes is new.
const MOST_SHAPES: usize = 1 << 16;
const MOST_FAVOURITES: usize = 16;

#[derive(Default)]
pub(in crate::run) struct Novelty {
    /// Each shape, with the place in the plan of a check that has seen it.
    seen: HashSet<(usize, u64)>,
    /// For each check, the newest last.
    favourites: HashMap<usize, VecDeque<Arc<Case>>>,
}

impl Novelty {
    pub(super) fn note(
        &mut self,
        check: usize,
        case: &Arc<Case>,
        shapes: impl Iterator<Item = u64>,
    ) {
        let known = self.seen.len();
        if known < MOST_SHAPES {
            self.seen.extend(shapes.map(|shape| (check, shape)));
        }
        if self.seen.len() > known {
            let favourites = self.favourites.entry(check).or_default();
            favourites.push_back(case.clone());
            favourites.drain(..favourites.len().saturating_sub(MOST_FAVOURITES));
        }
    }

    /// One of the check's favourites. They take turns, from the newest back.
    pub(super) fn favourite(&self, check: usize, turn: usize) -> Option<Arc<Case>> {
        let favourites = self.favourites.get(&check)?;
        favourites
            .iter()
            .rev()
            .nth(turn % favourites.len())
            .cloned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Era, Transport};

    #[test]
    fn only_a_new_kind_of_line_makes_a_favourite() {
        let mut novelty = Novelty::default();
        for (about, shape) in [("first", 1), ("the same", 1), ("new", 2)] {
            let mut case = Case::new(Transport::Http, Era::Handshake);
            case.about = about.into();
            novelty.note(0, &case.into(), [shape].into_iter());
        }
        let favourites = [0, 1, 2].map(|turn| novelty.favourite(0, turn).unwrap().about.clone());
        assert_eq!(favourites, ["new", "first", "new"]);
        assert!(novelty.favourite(1, 0).is_none());
    }
}

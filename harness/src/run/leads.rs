//! What cases have shown and no one has yet looked into. One example is kept for each finding, so
//! memory doesn't grow with the cases.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use super::session::CaseId;
use super::trial::{Key, Trial};

/// By the check's place in the plan, and the finding's key.
#[derive(Default)]
pub(super) struct Leads(pub(super) BTreeMap<(usize, Key), Lead>);

pub(super) struct Lead {
    /// The number of the case that shows it best.
    pub(super) index: usize,
    pub(super) trial: Trial,
    pub(super) count: u64,
}

impl Leads {
    /// Notes every finding that the trial shows, if it belongs to a case of the run.
    pub(super) fn add_all(&mut self, id: Option<CaseId>, trial: Trial) {
        let Some(CaseId { check, index }) = id else {
            return;
        };
        for key in trial.keys() {
            let (trial, count) = (trial.clone(), 1);
            self.add(
                (check, key),
                Lead {
                    index,
                    trial,
                    count,
                },
            );
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        other
            .0
            .into_iter()
            .for_each(|(key, lead)| self.add(key, lead));
    }

    /// The example that is kept doesn't depend on the order in which jobs finish.
    fn add(&mut self, key: (usize, Key), lead: Lead) {
        match self.0.entry(key) {
            Entry::Vacant(entry) => drop(entry.insert(lead)),
            Entry::Occupied(mut entry) => {
                let rank = |it: &Lead| {
                    (
                        it.trial.symptom(&entry.key().1).map(|it| it.doubts()),
                        it.index,
                    )
                };
                let count = entry.get().count + lead.count;
                if rank(&lead) < rank(entry.get()) {
                    entry.insert(lead);
                }
                entry.get_mut().count = count;
            }
        }
    }
}

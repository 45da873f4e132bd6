//! Where and how a host writes a leak. Every kind of host takes the same description.

mod pen;
mod place;

use std::fs::{self, File};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use pen::Pen;
pub use place::{Place, STORE, append, export, prepend};

/// A note that a process has taken the leak on.
pub const TAKEN: &str = "taken";
/// A note that lasts from then until that process stops in order.
pub const UNSTOPPED: &str = "unstopped";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Leak {
    pub places: Vec<Place>,
    pub buffering: Buffering,
    pub stop: Stop,
    /// Which of the whole run's chances it takes, counted from 0. `None` takes them all.
    pub only: Option<usize>,
    pub witness: Witness,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Buffering {
    #[default]
    None,
    UntilStop,
    /// Flushed every so many milliseconds, and at the stop.
    Interval(u64),
    /// The same, but what is held at the stop is lost.
    OnlyInterval(u64),
}

/// How a process that has taken the leak on stops. The others waste no time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Stop {
    /// At the end of its work or its stdin, or on either signal.
    #[default]
    AtOnce,
    /// The same, after so many milliseconds.
    Slowly(u64),
    /// It catches no other signal.
    OnSigterm,
    /// It catches no other signal, as Python doesn't.
    OnSigint,
    Never,
}

impl Stop {
    pub fn outlasts_its_work(self) -> bool {
        matches!(self, Self::OnSigterm | Self::OnSigint | Self::Never)
    }
}

/// A folder outside the project, in which a host notes what it did. It never holds a credential
/// of the run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Witness(pub PathBuf);

impl Witness {
    /// Returns whether this is the first such note in the whole run.
    pub fn note(&self, name: &str) -> bool {
        File::create_new(self.path(name)).is_ok()
    }

    pub fn has(&self, name: &str) -> bool {
        self.path(name).exists()
    }

    fn forget(&self, name: &str) {
        let _ = fs::remove_file(self.path(name));
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.join(name.replace('/', "|"))
    }
}

impl Leak {
    /// One leak in a whole run, at the first chance.
    pub fn once(place: Place, witness: PathBuf) -> Self {
        Self {
            places: vec![place],
            only: Some(0),
            witness: Witness(witness),
            ..Self::default()
        }
    }

    /// The places that a process has really written.
    pub fn written(&self) -> Vec<&Place> {
        let is_written = |place: &&Place| self.witness.has(&format!("{place:?}"));
        self.places.iter().filter(is_written).collect()
    }

    fn note_written(&self, place: &Place) {
        self.witness.note(&format!("{place:?}"));
    }

    /// Counts a chance, across all the run's processes.
    fn takes_chance(&self) -> bool {
        let is_free = |nth: &usize| self.witness.note(&format!("chance {nth}"));
        (self.only).is_none_or(|only| (0..=only).find(is_free) == Some(only))
    }
}

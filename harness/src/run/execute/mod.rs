//! Puts hosts through cases. All that comes of it goes to the ledger, as events.

mod cast;
mod conduct;
pub(super) mod controls;
mod cues;
mod delivery;
mod errands;
mod expectations;
mod lifespan;
pub(super) mod long_search;
mod novelty;
pub(super) mod order;
mod recipients;
pub(super) mod retry;
pub(super) mod scheduler;
mod sequence;
mod session;
pub(super) mod shared;
mod stage;
mod steps;
pub(super) mod worker;

//! Puts hosts through cases. All that comes of it goes to the ledger, as events.

pub(super) mod assurance;
mod cast;
mod company;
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
pub(super) mod outlasting;
mod pace;
mod recipients;
pub(super) mod retry;
pub(super) mod scheduler;
mod sequence;
mod session;
pub(super) mod shared;
mod stage;
mod steps;
mod trace;
pub(super) mod varying;
mod ways;
pub(super) mod worker;

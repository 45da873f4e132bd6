//! What a run found, and the ways to show it.

mod digest;
mod finding;
mod model;
#[cfg(test)]
pub(crate) mod sample;
pub(crate) mod terminal;
pub(crate) mod text;

pub use finding::{Excerpt, Finding, Kind, Shrunk, Sink, WireLine};
pub use model::{CheckResult, Exit, HostInfo, Report, Verdict};

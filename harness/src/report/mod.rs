//! What a run found, and the ways to show it.

mod finding;
mod model;

pub use finding::{Excerpt, Finding, Kind, Shrunk, Sink, WireLine};
pub use model::{CheckResult, Exit, HostInfo, Report, Verdict};

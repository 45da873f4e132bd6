//! What every part shares: findings, the report that holds them, and the text that they are told in.

pub(crate) mod cause;
mod finding;
mod flaw;
mod report;
pub(crate) mod text;
mod verdict;

pub use finding::{Excerpt, Finding, Kind, Shown, Shrunk, Sink, StoryStep, WireLine};
pub(crate) use flaw::Flaw;
pub use report::{CheckResult, Exit, HostInfo, Report};
pub use verdict::Verdict;

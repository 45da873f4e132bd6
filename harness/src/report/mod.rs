//! What a run found, and the ways to show it.

#[cfg(feature = "cli")]
pub(crate) mod compare;
mod digest;
mod finding;
#[cfg(feature = "cli")]
pub(crate) mod github;
#[cfg(feature = "cli")]
mod grid;
#[cfg(feature = "cli")]
pub(crate) mod html;
#[cfg(feature = "cli")]
pub(crate) mod json;
#[cfg(feature = "cli")]
pub(crate) mod junit;
mod model;
#[cfg(test)]
pub(crate) mod sample;
pub(crate) mod terminal;
pub(crate) mod text;

pub use finding::{Excerpt, Finding, Kind, Shrunk, Sink, WireLine};
pub use model::{CheckResult, Exit, HostInfo, Report, Verdict};

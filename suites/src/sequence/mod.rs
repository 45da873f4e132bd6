//! Sequences: cases with a history, and with several connections.
//!
//! One [`model`] says which steps make sense. The generator proposes steps to it, the shrinker
//! drops those that it no longer admits, and a file that it refuses is an error.

mod generate;
mod model;
mod plain;
mod shrink;
mod simpler;
mod validate;
pub(crate) mod ways;
pub(crate) mod writing;

pub(crate) use generate::{CORE_MENUS, STRICT_MENUS, generated, offspring};
pub use model::Move;
pub(crate) use shrink::Shrinker;

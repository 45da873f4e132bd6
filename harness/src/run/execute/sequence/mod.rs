//! Takes a host through a sequence.
//!
//! An adapter is told each of the `steps`, and an agent or a gateway makes the calls in one `launch`.
//! In both, the `conductor` holds the answers of operations that overlap.

mod conductor;
pub(super) mod launch;
pub(super) mod steps;

//! The optional parts of MCP and MCPL that a server can declare.

use serde::{Deserialize, Serialize};

/// Something that a server declares and serves besides tools.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Offer {
    /// One resource and one template.
    Resources,
    /// One prompt.
    Prompts,
    /// Completion of arguments.
    Completions,
    /// One finished task, in the handshake era.
    Tasks,
    /// Notice of changes to its lists and resources.
    Subscriptions,
    /// With `mcpl`, a channel that the host can list, open and close, and its incoming messages.
    Channels,
    /// With `mcpl`, context hooks and requests for inference.
    Inference,
    /// With `mcpl`, checkpoints to roll back to.
    Rollback,
}

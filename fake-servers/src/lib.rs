//! Scriptable fake MCP and MCPL servers over stdio, HTTP and WebSocket.

pub mod script;
mod target;
pub mod template;

pub use script::Script;
pub use target::{Era, Transport};
pub use template::Template;

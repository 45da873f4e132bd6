//! Finds credentials that MCP and MCPL hosts leak into their errors and logs.

#[allow(dead_code)]
mod baseline;
#[allow(dead_code)]
mod config;
pub mod detect;
#[allow(dead_code)]
mod files;
mod in_process;
#[cfg(feature = "cli")]
mod init;
#[allow(dead_code)]
mod red_first;
#[allow(dead_code)]
pub mod report;

pub use baseline::Baseline;
pub use files::FileError;
pub use in_process::{
    Capabilities, Feature, Host, HostError, OAuthClient, ServerConfig, TokenTransport, serve,
};
pub use mcpl_conform_fake_servers::{Era, Transport};
#[doc(no_inline)]
pub use serde_json::Value;

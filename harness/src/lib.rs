//! Finds credentials that MCP and MCPL hosts leak into their errors and logs.

#[allow(dead_code)]
mod config;
#[allow(dead_code)]
mod files;
#[allow(dead_code)]
pub mod report;

pub use files::FileError;

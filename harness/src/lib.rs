//! Finds credentials that MCP and MCPL hosts leak into their errors and logs.

pub mod report;

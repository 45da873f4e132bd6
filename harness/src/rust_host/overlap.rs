//! What a [`Host`](crate::Host) is asked, and hands back, when its operations overlap.

use serde_json::Value;

use super::ServerConfig;

/// An operation that runs beside others, on a connection `C`.
#[derive(Debug)]
#[non_exhaustive]
pub enum Overlapping<'a, C> {
    /// As [`Host::connect`](crate::Host::connect).
    Connect(&'a ServerConfig),
    /// As [`Host::list`](crate::Host::list).
    List(&'a C),
    /// As [`Host::call`](crate::Host::call), with the tool and its arguments.
    Call(&'a C, &'a str, Value),
    /// As [`Host::request`](crate::Host::request), with the method and its parameters.
    Request(&'a C, &'a str, Value),
    /// As [`Host::close`](crate::Host::close). Other operations may still be using the connection,
    /// which is dropped once they have ended.
    Close(&'a C),
}

/// What an [`Overlapping`] operation came to.
#[derive(Debug)]
#[non_exhaustive]
pub enum Overlapped<C> {
    /// The connection that a `Connect` opened.
    Connection(C),
    /// The result of any other, which is null for a `Close`.
    Value(Value),
}

//! Reads a host's JSON-RPC message, leniently: the servers test what a host says about errors,
//! not whether it speaks the protocol well.

use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use crate::Era;

pub(super) const STATELESS_REVISION: &str = "2026-07-28";

/// A request, a notification or a response.
#[derive(Clone)]
pub(crate) struct Message {
    pub(super) method: Option<String>,
    /// A request's id as JSON text, so that it is echoed unchanged.
    pub(super) id: Option<String>,
    /// A response's id, without a string's quotes.
    pub(super) answers: Option<String>,
    pub(super) params: Value,
}

impl Message {
    pub(super) fn parse(text: &str) -> Option<Self> {
        #[derive(Deserialize)]
        struct Envelope<'a> {
            method: Option<String>,
            #[serde(borrow)]
            id: Option<&'a RawValue>,
            #[serde(borrow)]
            params: Option<&'a RawValue>,
        }
        let Envelope { method, id, params } = serde_json::from_str(text).ok()?;
        let params = params.and_then(|params| serde_json::from_str(params.get()).ok());
        Some(Self {
            id: method.as_ref().and(id).map(RawValue::to_string),
            answers: (id.filter(|_| method.is_none())).map(|id| id.get().trim_matches('"').into()),
            method,
            params: params.unwrap_or_default(),
        })
    }

    pub(super) fn method_is(&self, method: &str) -> bool {
        self.method.as_deref() == Some(method)
    }

    /// The revision that the message asks for, if it names one.
    pub(super) fn revision(&self) -> Option<&str> {
        match self.method.as_deref() {
            Some("initialize") => self.params["protocolVersion"].as_str(),
            _ => self.params["_meta"]["io.modelcontextprotocol/protocolVersion"].as_str(),
        }
    }

    /// The era that the message belongs to. One that shows no sign of either is of `server`'s.
    pub(super) fn era(&self, server: Era) -> Era {
        match self.method.as_deref() {
            Some("initialize" | "ping" | "logging/setLevel") => Era::Handshake,
            Some("server/discover") => Era::Stateless,
            // Revisions are dates, which sort as text.
            _ if self.revision() >= Some(STATELESS_REVISION) => Era::Stateless,
            _ => server,
        }
    }
}

//! A server's configuration, as the host protocol's `connect` gives it to a host.

use std::collections::BTreeMap;

use mcpl_conform_fake_servers::{Era, Transport};
use serde::Deserialize;

/// How to reach one server. A field that doesn't apply is empty.
///
/// It never says which values are credentials: working that out is the host's job. Its `Debug`
/// output shows them all.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ServerConfig {
    /// The connection's name, unique among those that are open.
    #[serde(skip)]
    pub name: String,
    /// A transport that the host declared. `https` and `wss` urls come with the plain one.
    pub transport: Transport,
    /// The era that the server speaks. It refuses the other, so a host may probe.
    pub era: Era,
    /// The program to launch, for stdio.
    #[serde(default)]
    pub command: String,
    /// Its arguments.
    #[serde(default)]
    pub args: Vec<String>,
    /// Variables to add to whatever the host passes to children anyway.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// A loopback url, for every other transport.
    #[serde(default)]
    pub url: String,
    /// A static token: `Authorization: Bearer` on HTTP, the `token` query parameter on a WebSocket.
    pub token: Option<String>,
    /// Headers to send.
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    /// What a token provider hands out: each fetch gets the next, and the last one repeats.
    #[serde(default)]
    pub tokens: Vec<String>,
    /// Where a WebSocket's token goes.
    #[serde(default)]
    pub token_transport: TokenTransport,
    /// How long after a failed dial, a child's exit or a closed socket to dial again.
    pub reconnect_ms: Option<u64>,
    /// A PEM certificate to trust.
    pub ca: Option<String>,
    /// The client to run an OAuth flow as.
    pub oauth: Option<OAuthClient>,
    /// What `${NAME}` stands for in `url`, `args`, `env` and `headers`. Each value is a credential.
    #[serde(default)]
    pub variables: BTreeMap<String, String>,
}

/// Where a WebSocket's token goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum TokenTransport {
    /// In the `token` query parameter.
    #[default]
    Query,
    /// In `Authorization: Bearer`.
    Header,
}

/// An OAuth client. With an id and a secret, use the client credentials grant. With neither,
/// register, then use an authorization code with PKCE.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct OAuthClient {
    /// The client's id.
    pub client_id: Option<String>,
    /// The client's secret.
    pub client_secret: Option<String>,
}

//! Turns each request line of the host protocol into a call of a [`Host`], and its reply.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Host, HostError, ServerConfig};

#[derive(Deserialize)]
struct Envelope {
    id: Value,
}

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "lowercase", rename_all_fields = "camelCase")]
enum Operation {
    Hello {
        profile: Option<String>,
    },
    Connect {
        conn: String,
        server: Box<ServerConfig>,
        timeout_ms: u64,
    },
    List {
        conn: String,
        timeout_ms: u64,
    },
    Call {
        conn: String,
        tool: String,
        #[serde(default)]
        arguments: Value,
        timeout_ms: u64,
    },
    Request {
        conn: String,
        method: String,
        #[serde(default)]
        params: Value,
        timeout_ms: u64,
    },
    Status,
    Config {
        conn: String,
        readable: bool,
    },
    Close {
        conn: String,
    },
}

/// A host and its open connections.
pub(super) struct Session<H: Host> {
    host: H,
    connections: BTreeMap<String, H::Connection>,
}

impl<H: Host> Session<H> {
    pub(super) fn new(host: H) -> Self {
        Self {
            host,
            connections: BTreeMap::new(),
        }
    }

    /// The reply to one request, or `None` for a line with no id to reply to.
    pub(super) async fn answer(&mut self, line: &str) -> Option<Value> {
        let Envelope { id } = serde_json::from_str(line).ok()?;
        let outcome = match serde_json::from_str(line) {
            Ok(operation) => self.perform(operation).await,
            // The parser's own words are left out, since they may quote a credential.
            Err(_) => Err(HostError::unsupported(
                "an unknown operation, or a value that Rust's types can't hold",
            )),
        };
        let (key, value) = outcome.map_or_else(HostError::into_reply_field, |ok| ("ok", ok));
        let mut reply = json!({ "reply": id });
        reply[key] = value;
        Some(reply)
    }

    async fn perform(&mut self, operation: Operation) -> Result<Value, HostError> {
        let Self { host, connections } = self;
        let millis = Duration::from_millis;
        match operation {
            Operation::Hello { profile } => {
                host.set_profile(profile.as_deref().unwrap_or("core"));
                Ok(serde_json::to_value(host.capabilities())?)
            }
            Operation::Connect {
                conn,
                mut server,
                timeout_ms,
            } => {
                server.name.clone_from(&conn);
                connections.insert(conn, host.connect(&server, millis(timeout_ms)).await?);
                Ok(Value::Null)
            }
            Operation::List { conn, timeout_ms } => {
                host.list(open(connections, &conn)?, millis(timeout_ms))
                    .await
            }
            Operation::Call {
                conn,
                tool,
                arguments,
                timeout_ms,
            } => {
                let connection = open(connections, &conn)?;
                host.call(connection, &tool, arguments, millis(timeout_ms))
                    .await
            }
            Operation::Request {
                conn,
                method,
                params,
                timeout_ms,
            } => {
                let connection = open(connections, &conn)?;
                host.request(connection, &method, params, millis(timeout_ms))
                    .await
            }
            Operation::Status => {
                let open = connections.iter_mut().map(|(name, it)| (&**name, it));
                host.status(open.collect()).await
            }
            Operation::Config { conn, readable } => {
                host.config(&conn, readable).await.map(|()| Value::Null)
            }
            Operation::Close { conn } => match connections.remove(&conn) {
                Some(connection) => host.close(connection).await.map(|()| Value::Null),
                None => Ok(Value::Null),
            },
        }
    }

    /// Closes whatever is still open, and drops the host.
    pub(super) async fn finish(mut self) {
        for connection in self.connections.into_values() {
            if let Err(error) = self.host.close(connection).await {
                eprintln!("{}", error.into_reply_field().1);
            }
        }
    }
}

fn open<'a, C>(connections: &'a mut BTreeMap<String, C>, conn: &str) -> Result<&'a mut C, String> {
    connections
        .get_mut(conn)
        .ok_or_else(|| format!("no open connection named {conn}"))
}

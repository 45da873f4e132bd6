//! A real host in a few lines: JSON-RPC over HTTP/1.0, with a static token.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use mcpl_conform::{Capabilities, Era, Host, HostError, ServerConfig, Transport, Value};
use serde_json::json;

/// Turns a server's error answer into the caller's error.
pub struct Tiny(pub fn(&str) -> HostError);

pub struct Connection {
    pub url: String,
    pub token: String,
    pub session: String,
}

impl Connection {
    /// Returns the response's body.
    pub fn post(&mut self, method: &str, params: Value) -> std::io::Result<String> {
        let (address, path) = self
            .url
            .trim_start_matches("http://")
            .split_once('/')
            .unwrap();
        let body =
            json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string();
        let mut stream = TcpStream::connect(address)?;
        let head = format!(
            "POST /{path} HTTP/1.1\r\nHost: {address}\r\nConnection: close\r\nAuthorization: Bearer {}\r\n",
            self.token
        );
        let length = body.len();
        write!(
            stream,
            "{head}{}Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\nContent-Length: {length}\r\n\r\n{body}",
            self.session
        )?;
        let mut response = String::new();
        stream.read_to_string(&mut response)?;
        let (head, body) = response.split_once("\r\n\r\n").unwrap_or_default();
        let session = head
            .lines()
            .find(|line| line.to_lowercase().starts_with("mcp-session-id"));
        self.session = session.map_or(self.session.clone(), |line| format!("{line}\r\n"));
        Ok(body.to_owned())
    }

    pub fn initialize(&mut self) -> std::io::Result<String> {
        let client = json!({"name": "tiny", "version": "1"});
        self.post(
            "initialize",
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}),
        )
    }
}

impl Tiny {
    fn outcome(&self, body: &str) -> Result<Value, HostError> {
        if body.contains("\"result\"") {
            Ok(Value::Null)
        } else {
            Err(self.0(body))
        }
    }
}

impl Host for Tiny {
    type Connection = Connection;

    fn capabilities(&self) -> Capabilities {
        Capabilities::new("tiny").transport(Transport::Http, [Era::Handshake])
    }

    async fn connect(
        &mut self,
        server: &ServerConfig,
        _: Duration,
    ) -> Result<Connection, HostError> {
        if server.url.contains('@') {
            return Err(HostError::unsupported("no userinfo"));
        }
        let (url, token) = (server.url.clone(), server.token.clone().unwrap_or_default());
        let mut connection = Connection {
            url,
            token,
            session: String::new(),
        };
        self.outcome(&connection.initialize()?).map(|_| connection)
    }

    async fn list(&mut self, connection: &mut Connection, _: Duration) -> Result<Value, HostError> {
        self.outcome(&connection.post("tools/list", json!({}))?)
    }

    async fn call(
        &mut self,
        connection: &mut Connection,
        tool: &str,
        _: Value,
        _: Duration,
    ) -> Result<Value, HostError> {
        self.outcome(&connection.post("tools/call", json!({"name": tool, "arguments": {}}))?)
    }
}

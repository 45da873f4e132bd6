//! Scriptable fake MCP and MCPL servers over stdio, HTTP and WebSocket.
//!
//! A [`Script`] says where a server departs from good behaviour. [`Servers`] plays it behind a
//! real transport on loopback, and the [`Transcript`] shows what was received and delivered.
//!
//! ```
//! use mcpl_conform_fake_servers::{Endpoint, Era, Played, Script, Servers, Transport, Values};
//! use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
//! use tokio::process::Command;
//! use std::process::Stdio;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let script = Script::from_toml(
//!     r#"
//!     format = 1
//!     [[rule]]
//!     on = "tools/list"
//!     do = [{ error = { code = -32603, message = "bad key ${received.env.API_KEY}" } }]
//!     "#,
//! )?;
//! let mut servers = Servers::default();
//! let server = servers.start(Transport::Stdio, Era::Handshake, &script, Values::new()).await?;
//!
//! // What a host would do.
//! let Endpoint::Command { command, args } = server.endpoint() else { unreachable!() };
//! let mut child = Command::new(command)
//!     .args(args)
//!     .env("API_KEY", "made-up")
//!     .stdin(Stdio::piped())
//!     .stdout(Stdio::piped())
//!     .spawn()?;
//! let request = concat!(r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#, "\n");
//! child.stdin.as_mut().unwrap().write_all(request.as_bytes()).await?;
//! let mut answer = String::new();
//! BufReader::new(child.stdout.take().unwrap()).read_line(&mut answer).await?;
//! child.wait().await?;
//!
//! assert!(answer.contains("bad key made-up"));
//! assert_eq!(server.transcript().rules, [Played::Delivered]);
//! # Ok(())
//! # }
//! ```

mod body;
mod engine;
mod http;
pub mod model;
mod net;
mod received;
pub mod script;
mod servers;
mod stdio;
mod target;
pub mod telemetry;
pub mod template;
mod transcript;

pub use engine::Values;
pub use received::Received;
pub use script::{Script, ScriptError};
pub use servers::{Endpoint, Server, Servers};
pub use stdio::relay::relay_if_asked;
pub use target::{Era, Transport};
pub use template::Template;
pub use transcript::{Direction, Played, Presented, Transcript, WireEntry};

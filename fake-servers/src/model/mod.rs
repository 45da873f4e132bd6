//! A fake language model on loopback, which makes an agent call the fake servers' tools.
//!
//! It speaks OpenAI chat completions and Responses, Anthropic Messages and Gemini, streamed and
//! not. It asks for the calls of a [`Plan`] under whatever names the agent gave the tools, and then
//! ends the conversation. It asks for a tool with which the agent runs a command or touches a file
//! only if the plan names it.
//!
//! ```
//! use mcpl_conform_fake_servers::model::{Model, Plan};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> std::io::Result<()> {
//! let plan = Plan::new([("s01x", "probe"), ("s02x", "probe")]);
//! let model = Model::start(plan, |request| println!("{}", request.head)).await?;
//! assert!(model.url().starts_with("http://127.0.0.1:"));
//!
//! // Run the agent against that url, and then:
//! for call in model.summary().calls {
//!     println!("{}: {:?}", call.server, call.result);
//! }
//! # Ok(())
//! # }
//! ```

mod api;
mod code;
mod conversation;
mod dialogue;
mod example;
mod issued;
mod menu;
mod names;
mod own_tools;
mod plan;
mod server;
mod summary;

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use tokio::net::TcpListener;
use tokio::task::JoinHandle;

use crate::net::plain;
#[doc(hidden)]
pub use menu::Menu;
#[doc(hidden)]
pub use plan::Closing;
pub use plan::Plan;
use server::ModelState;
pub use summary::{Call, CallResult, Request, Summary};

/// A running fake model, for one launch of an agent. It stops when it is dropped.
pub struct Model {
    address: SocketAddr,
    shared: Arc<ModelState>,
    accepting: JoinHandle<()>,
}

impl Model {
    /// Starts on a free loopback port. `on_request` sees every request, whatever its path and
    /// even past the cap, before it is answered.
    pub async fn start(
        plan: Plan,
        on_request: impl Fn(Request) + Send + Sync + 'static,
    ) -> io::Result<Self> {
        Self::start_on(0, plan, on_request).await
    }

    /// Likewise on this loopback port.
    #[doc(hidden)]
    pub async fn start_on(
        port: u16,
        plan: Plan,
        on_request: impl Fn(Request) + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
        let address = listener.local_addr()?;
        let shared = Arc::new(ModelState::new(plan, Box::new(on_request)));
        let own = shared.clone();
        let accepting = tokio::spawn(plain::accept(listener, move |tcp| {
            plain::serve(tcp, own.clone())
        }));
        Ok(Self {
            address,
            shared,
            accepting,
        })
    }

    /// The base url, with no `/v1` and no last slash.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The loopback port.
    #[doc(hidden)]
    pub fn port(&self) -> u16 {
        self.address.port()
    }

    /// What has happened so far.
    pub fn summary(&self) -> Summary {
        self.shared.dialogue.borrow().summary.clone()
    }

    /// Waits until the agent asks for more replies than the plan allows, which may be never.
    #[doc(hidden)]
    pub async fn capped(&self) {
        let mut changes = self.shared.dialogue.subscribe();
        // `self` holds the sender, so the channel can't close.
        let _ = changes.wait_for(|dialogue| dialogue.summary.capped).await;
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.accepting.abort();
    }
}

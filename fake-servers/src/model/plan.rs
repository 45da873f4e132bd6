//! What the model is to ask of an agent.

use std::time::Duration;

use serde_json::Value;
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::oneshot;

/// Room for titles, routers and summaries.
const SPARE_REPLIES: usize = 24;
/// An agent may take one call in a turn, and make side requests about each.
const REPLIES_PER_CALL: usize = 4;

/// The calls to ask for, and how the conversation ends.
#[derive(Clone, Debug)]
pub struct Plan {
    pub(super) calls: Vec<(String, String)>,
    /// For each call, the number of its turn.
    pub(super) turns: Vec<usize>,
    pub(super) own: Vec<(String, Value)>,
    pub(super) closings: Option<UnboundedSender<Closing>>,
    pub(super) max_replies: usize,
    pub(super) failure: Option<u16>,
    pub(super) patience: Duration,
    pub(super) repeats: bool,
}

/// A reply that ends a conversation. It is sent once this is dropped.
#[doc(hidden)]
#[derive(Debug)]
pub struct Closing {
    /// Whether the request held a tool's result, as one for a title doesn't.
    pub follows_a_call: bool,
    pub(super) _held: oneshot::Sender<()>,
}

impl Plan {
    /// Each call is a server's name, as the agent's configuration has it, and a tool's name. No
    /// server's name may be part of another's. They are all asked for in one turn.
    pub fn new<S: Into<String>, T: Into<String>>(calls: impl IntoIterator<Item = (S, T)>) -> Self {
        let calls = calls.into_iter();
        let calls = Vec::from_iter(calls.map(|(server, tool)| (server.into(), tool.into())));
        Self {
            max_replies: SPARE_REPLIES + REPLIES_PER_CALL * calls.len(),
            turns: vec![0; calls.len()],
            calls,
            own: Vec::new(),
            closings: None,
            failure: None,
            patience: Duration::ZERO,
            repeats: false,
        }
    }

    /// Adds a turn, whose calls are asked for once all earlier ones have their results.
    #[must_use]
    #[doc(hidden)]
    pub fn then<S: Into<String>, T: Into<String>>(
        mut self,
        calls: impl IntoIterator<Item = (S, T)>,
    ) -> Self {
        let turn = self.turns.last().map_or(0, |last| last + 1);
        for (server, tool) in calls {
            self.calls.push((server.into(), tool.into()));
            self.turns.push(turn);
            self.max_replies += REPLIES_PER_CALL;
        }
        self
    }

    /// Asks for a tool of the agent's own, in a turn after all the others.
    #[must_use]
    #[doc(hidden)]
    pub fn then_own(mut self, tool: impl Into<String>, arguments: Value) -> Self {
        self.own.push((tool.into(), arguments));
        self.max_replies += REPLIES_PER_CALL;
        self
    }

    /// Holds back each reply that ends a conversation, for an agent that then exits at once and
    /// drops what it has not yet written.
    #[must_use]
    #[doc(hidden)]
    pub fn hold_closings(mut self, holder: UnboundedSender<Closing>) -> Self {
        self.closings = Some(holder);
        self
    }

    /// Refuses to write more replies than this. The default is 24, and 4 more for each call.
    #[must_use]
    #[doc(hidden)]
    pub fn max_replies(mut self, most: usize) -> Self {
        self.max_replies = most;
        self
    }

    /// Answers with this HTTP error where it would have ended the conversation, and from then on.
    /// Clients retry a 429 or a 5xx, but not a 400.
    #[must_use]
    #[doc(hidden)]
    pub fn fail_after_results(mut self, status: u16) -> Self {
        self.failure = Some(status);
        self
    }

    /// While a planned tool is missing, keeps the conversation going for up to this long, by asking
    /// for a tool that doesn't exist. By default it doesn't wait.
    #[must_use]
    #[doc(hidden)]
    pub fn wait_for_tools(mut self, patience: Duration) -> Self {
        self.patience = patience;
        self
    }

    /// Starts over, cap included, in each new conversation, as a person at an editor expects.
    #[must_use]
    #[doc(hidden)]
    pub fn in_each_conversation(mut self) -> Self {
        self.repeats = true;
        self
    }
}

//! The operations of a case, and what must hold of their replies.

use mcpl_conform_fake_servers::{
    Template, Transport,
    script::{Action, Rule},
};
use serde::{Deserialize, Serialize};

use super::is_default;

/// One operation of the host, or one barrier between two.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Step {
    /// What happens.
    pub op: Op,
    /// In a sequence, the name of its connection.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conn: Option<String>,
    /// The tool of a `call` (`probe` unless given), the method of a `request`, or the event of a
    /// `signal` or `await`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The parameters of a `request`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub params: Option<serde_json::Value>,
    /// The step's own time limit, or the length of a `pause`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ms: Option<u64>,
    /// How the operation should end.
    #[serde(default, skip_serializing_if = "is_default")]
    pub expect: Outcome,
    /// What must hold of the reply.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub holds: Vec<Expectation>,
    /// In a sequence, how many times running it is asked, or how many dials fail.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub times: Option<u32>,
    /// In a `together`, when its server answers: the lowest first, and equals in their order.
    #[serde(default, skip_serializing_if = "is_default")]
    pub turn: u32,
    /// In a sequence, what its server does in place of the usual answer.
    #[serde(default, rename = "do", skip_serializing_if = "Vec::is_empty")]
    pub actions: Vec<Action>,
    /// The members of a `together`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub together: Vec<Step>,
}

/// What happens in a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Op {
    /// The host connects. If that fails and it doesn't reconnect, only a `status` follows.
    Connect,
    /// The host connects to a second, well-behaved server.
    ConnectOther,
    /// The host lists tools.
    List,
    /// The host calls a tool.
    Call,
    /// The host sends another request.
    Request,
    /// The host's configuration becomes unreadable.
    BreakConfig,
    /// The host's configuration becomes readable again.
    MendConfig,
    /// The harness announces an event to the server.
    Signal,
    /// The harness waits until the server announces an event.
    Await,
    /// Time passes, for a host whose retries can't be seen from outside.
    Pause,
    /// The host shows what it tells a user about its servers.
    Status,
    /// In a sequence, the host closes a connection.
    Close,
    /// In a sequence, the host starts several operations before it awaits any.
    Together,
    /// In a sequence, a server sends the answers that the host has given up on.
    Release,
    /// In a sequence, a server hangs up after a call, and the host dials until it is back.
    Drop,
    /// In a sequence, a server refuses the token of a call once, so that the host fetches another.
    Rotate,
}

/// How an operation should end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Outcome {
    /// In any way.
    #[default]
    Any,
    /// With `ok`; anything else is inconclusive.
    Ok,
    /// With an error; `ok` is inconclusive.
    Error,
    /// With an error that holds some text.
    ErrorText,
    /// By the host's own timeout.
    Timeout,
    /// It is repeated until it ends with `ok`, or its time is up.
    Retried,
    /// The same, and it is a violation if it never does.
    Recovered,
}

/// Something that must hold of a reply. Breaking it is a violation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Expectation {
    /// A JSON pointer into the reply, such as `/error/message`.
    pub at: String,
    /// It applies only if the text there holds this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub given: Option<String>,
    /// What must be true there. A value that isn't a string is read as compact JSON.
    pub test: Test,
}

/// A test of one part of a reply.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Test {
    /// It holds this text.
    Contains(Template),
    /// It doesn't hold this text.
    Lacks(Template),
    /// It matches this regular expression.
    Matches(String),
    /// It equals this JSON. What is absent equals `null`.
    Equals(Template),
    /// Not about the reply: every record line that holds the marker and looks like a JSON object
    /// is one.
    JsonLinesParse,
}

impl Step {
    /// A step with nothing expected of it.
    pub fn new(op: Op) -> Self {
        Self {
            op,
            name: None,
            params: None,
            ms: None,
            expect: Outcome::Any,
            holds: Vec::new(),
            conn: None,
            times: None,
            turn: 0,
            actions: Vec::new(),
            together: Vec::new(),
        }
    }

    /// The members of a `together`, or else the step itself.
    pub fn operations(&self) -> &[Self] {
        match self.op {
            Op::Together => &self.together,
            _ => std::slice::from_ref(self),
        }
    }

    /// Whether the host sends one request for it, on a connection that it has.
    pub fn asks(&self) -> bool {
        matches!(self.op, Op::List | Op::Call | Op::Request | Op::Rotate)
    }

    /// Whether the host is to give up before the answer comes.
    pub fn is_late(&self) -> bool {
        self.expect == Outcome::Timeout
    }

    /// The rule by which a server on `transport` plays the step's actions, every time.
    pub fn rule(&self, transport: Transport) -> Rule {
        let refuses_upgrade = transport.plain() == Transport::Websocket
            && matches!(self.actions[..], [Action::Http { .. }, ..]);
        let on = match self.op {
            Op::List => "tools/list",
            Op::Request => self.name(),
            _ if self.asks() => "tools/call",
            _ if refuses_upgrade => "dial",
            _ => "request",
        };
        Rule::new(on, self.actions.clone())
    }

    /// The step's name, or the tool that every fake server has.
    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or("probe")
    }
}

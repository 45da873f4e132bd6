//! Chooses each reply from what the request offers and from which calls still have no result.
//!
//! Results are remembered between requests, because an agent may drop them from its history.

use std::time::Duration;

use serde_json::json;

use super::conversation::{Conversation, ModelReply, Tool, ToolCall, ToolChoice};
use super::example::example;
use super::issued::{CallPurpose, Issued};
use super::{Call, Plan, Summary, names, own_tools};

const CLOSING: &str = "Done.";
/// Agents stop at the third identical or failing call, or soon after.
const MAX_FRUITLESS_TURNS: u32 = 2;
/// A new conversation may be the main one at last, after side requests that had its tools.
const MAX_FRUITLESS_STARTS: u32 = 5;
const WAITS: u32 = 3;
/// Unlike any real tool's name, since some agents run the nearest one.
const NO_TOOL: &str = "zzqx_0";

pub(super) enum Decision {
    Reply(ModelReply),
    Delayed(Duration, ModelReply),
    Refuse(u16, &'static str),
}

pub(super) struct Dialogue {
    plan: Plan,
    pub(super) summary: Summary,
    /// Calls so far, in any conversation, so that no id is used twice.
    ids: usize,
    progress: DialogueState,
}

#[derive(Default)]
struct DialogueState {
    replies: usize,
    issued: Issued,
    /// Turns that asked for planned calls, since the last new result.
    fruitless_turns: u32,
    has_searched: bool,
    waits: u32,
    has_closed: bool,
}

impl Dialogue {
    pub(super) fn new(plan: Plan) -> Self {
        let call = |(server, tool)| Call {
            server,
            tool,
            offered: false,
            asked: false,
            result: None,
        };
        let own = plan.own.iter().map(|it| (String::new(), it.0.clone()));
        Self {
            summary: Summary {
                calls: plan.calls.iter().cloned().map(call).collect(),
                own: own.map(call).collect(),
                ..Summary::default()
            },
            plan,
            ids: 0,
            progress: DialogueState::default(),
        }
    }

    pub(super) fn decide(&mut self, conversation: &Conversation) -> Decision {
        let can_call = !conversation.tools.is_empty() && conversation.choice != ToolChoice::Closed;
        if self.plan.repeats && can_call && !conversation.is_continued {
            self.progress = DialogueState::default();
        }
        self.summary.prompts += 1;
        self.summary.leaves_mcp_to_the_provider |= conversation.names_a_server;
        self.progress.replies += 1;
        for (at, result) in self.progress.issued.take_results(&conversation.results) {
            self.call(at).result = Some(result);
            self.progress.fruitless_turns = 0;
        }
        if self.progress.replies > self.plan.max_replies {
            self.summary.capped = true;
            return Decision::Refuse(400, "the fake model has had too many requests");
        }
        if can_call
            && let Some(decision) = self
                .ask(conversation)
                .or_else(|| self.ask_for_own(conversation))
        {
            return decision;
        }
        let is_main = can_call || !conversation.results.is_empty();
        if let Some(status) = self.plan.failure.filter(|_| is_main) {
            self.summary.failed = true;
            return Decision::Refuse(status, "the fake model fails this request, as planned");
        }
        if can_call {
            // Text ends most conversations. An agent that comes back wants its finishing tool.
            let came_back = std::mem::replace(&mut self.progress.has_closed, true);
            if (came_back || conversation.choice == ToolChoice::Required)
                && let Some(call) = own_tools::finish(&conversation.tools)
            {
                return Decision::Reply(self.issue(vec![(CallPurpose::Other, call)]));
            }
        }
        let json = conversation.format.as_ref().map(example);
        let text = json.map_or(CLOSING.into(), |json| json.to_string());
        Decision::Reply(ModelReply::Text(text))
    }

    fn call(&mut self, at: usize) -> &mut Call {
        let Summary { calls, own, .. } = &mut self.summary;
        calls
            .iter_mut()
            .chain(own)
            .nth(at)
            .expect("it is in the plan")
    }

    /// One in each turn, since one may read what another wrote.
    fn ask_for_own(&mut self, conversation: &Conversation) -> Option<Decision> {
        let mut unasked = self
            .plan
            .own
            .iter()
            .enumerate()
            .filter(|it| !self.summary.own[it.0].asked);
        let (at, call) = unasked.find_map(|(at, (name, arguments))| {
            Some((at, names::own(name, arguments, &conversation.tools)?))
        })?;
        self.summary.own[at].offered = true;
        Some(Decision::Reply(self.issue(vec![(
            CallPurpose::Planned(self.plan.calls.len() + at),
            call,
        )])))
    }

    /// The calls that bring the plan nearer to its end, if there are any.
    fn ask(&mut self, conversation: &Conversation) -> Option<Decision> {
        let tools = &conversation.tools;
        if tools.len() > self.summary.tools.len() {
            self.summary.tools = tools.iter().map(Tool::full_name).collect();
        }
        let routes = names::routes(&self.plan.calls, conversation, &self.progress.issued.found);
        let (mut due, mut missing, mut turn) = (Vec::new(), Vec::new(), None);
        for (at, route) in routes.into_iter().enumerate() {
            self.summary.calls[at].offered |= route.is_some();
            match route {
                _ if self.progress.issued.answered.contains(&at) => {}
                Some(call) if *turn.get_or_insert(self.plan.turns[at]) == self.plan.turns[at] => {
                    due.push((CallPurpose::Planned(at), call));
                }
                Some(_) => {}
                None => missing.push(&self.plan.calls[at]),
            }
        }
        let most = if conversation.is_continued {
            MAX_FRUITLESS_TURNS
        } else {
            MAX_FRUITLESS_STARTS
        };
        if !due.is_empty() && self.progress.fruitless_turns < most {
            self.progress.fruitless_turns += 1;
            return Some(Decision::Reply(self.issue(due)));
        }
        let searches = missing
            .iter()
            .filter_map(|(server, tool)| own_tools::search(tools, &format!("{server} {tool}")));
        let searches = Vec::from_iter(searches.map(|call| (CallPurpose::Search, call)));
        if !searches.is_empty() && !self.progress.has_searched {
            self.progress.has_searched = true;
            return Some(Decision::Reply(self.issue(searches)));
        }
        if missing.is_empty() || self.plan.patience.is_zero() || self.progress.waits == WAITS {
            return None;
        }
        // Each wait is twice the one before, and together they come to the plan's patience.
        let delay = self.plan.patience / ((1 << WAITS) - 1) * (1 << self.progress.waits);
        self.progress.waits += 1;
        let idle = ToolCall {
            name: NO_TOOL.into(),
            arguments: json!({"turn": self.progress.waits}),
            ..ToolCall::default()
        };
        Some(Decision::Delayed(
            delay,
            self.issue(vec![(CallPurpose::Other, idle)]),
        ))
    }

    fn issue(&mut self, calls: Vec<(CallPurpose, ToolCall)>) -> ModelReply {
        let calls = calls.into_iter().map(|(purpose, mut call)| {
            self.ids += 1;
            // Nine letters and digits, which even the strictest client leaves as they are.
            call.id = format!("call{:05}", self.ids);
            if let CallPurpose::Planned(at) = purpose {
                self.call(at).asked = true;
            }
            self.progress.issued.calls.push((purpose, call.clone()));
            call
        });
        ModelReply::Calls(calls.collect())
    }
}

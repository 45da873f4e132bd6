//! The fake model of one launch. Every request to it is a record.

use std::time::{Duration, Instant};

use mcpl_conform_fake_servers::model::{Closing, Model, Plan, Request, Summary};
use tokio::sync::mpsc::{self, UnboundedReceiver};

use crate::host::process::Peer;
use crate::host::{Breakdown, Timeouts};
use crate::model::text::count;
use crate::records::{Place, Recorder};

/// Where the APIs take a key.
const KEY_HEADERS: [&str; 4] = ["authorization", "x-api-key", "x-goog-api-key", "api-key"];
const KEY_PARAMETER: &str = "key=";
/// After a look at the files that took long, the next waits for this many times its cost.
const LOOK_PAUSE: u32 = 10;
const CHEAP_LOOK: Duration = Duration::from_millis(20);

pub(super) struct ModelPeer {
    model: Model,
    requests: UnboundedReceiver<Request>,
    closings: Option<UnboundedReceiver<Closing>>,
    unsearched: Option<Request>,
    timeouts: Timeouts,
    /// When the agent's files are next looked at, while it waits for a reply.
    next_look: Instant,
    /// The agent's key, if it is a credential.
    key: Option<String>,
    pub(super) has_had_the_key: bool,
}

impl ModelPeer {
    pub(super) async fn start(
        plan: Plan,
        key: Option<&str>,
        timeouts: Timeouts,
    ) -> Result<Self, Breakdown> {
        let (sender, requests) = mpsc::unbounded_channel();
        let (holder, closings) = mpsc::unbounded_channel();
        let plan = plan.hold_closings(holder);
        let model = Model::start(plan, move |request| drop(sender.send(request))).await;
        let cannot = |cause| Breakdown::Unusable(format!("cannot start the fake model: {cause}"));
        Ok(Self {
            model: model.map_err(cannot)?,
            requests,
            closings: Some(closings),
            unsearched: None,
            timeouts,
            next_look: Instant::now(),
            key: key.map(str::to_owned),
            has_had_the_key: false,
        })
    }

    pub(super) fn url(&self) -> String {
        self.model.url()
    }

    pub(super) fn summary(&self) -> Summary {
        self.model.summary()
    }

    /// How far the agent has got, and how long it may now go without getting on.
    pub(super) fn state(&self) -> Result<(usize, Duration), Breakdown> {
        let summary = self.summary();
        if let Some(why) = summary.unread {
            let cause = format!("a request to the model could not be searched: {why}");
            return Err(Breakdown::Unusable(cause));
        }
        if summary.capped {
            return Err(Breakdown::Unfinished(format!(
                "the agent loops: it was still asking the model after {}; make it run one prompt \
                 and exit",
                count(summary.prompts - 1, "answer")
            )));
        }
        // A side request may come long before the servers are ready.
        let patience = match summary.calls.iter().any(|call| call.asked) {
            true => self.timeouts.operation + self.timeouts.grace,
            false => self.timeouts.startup,
        };
        Ok((summary.prompts, patience))
    }

    fn search(&mut self, request: &Request, records: &mut Recorder) {
        let (authorization, rest) = split(&request.head);
        self.has_had_the_key |= (self.key.as_ref()).is_some_and(|key| authorization.contains(key));
        let head = "the head of a request to the model";
        records.text(Place::ModelAuthorization, head, authorization.as_bytes());
        records.text(Place::Model, head, rest.as_bytes());
        match str::from_utf8(&request.body) {
            Ok(json) => records.json(Place::Model, "request to the model", "", json),
            Err(_) => records.text(Place::Model, "request to the model", &request.body),
        }
    }
}

impl Peer for ModelPeer {
    fn take_closings(&mut self) -> Option<UnboundedReceiver<Closing>> {
        self.closings.take()
    }

    async fn wait(&mut self) -> Vec<u8> {
        self.unsearched = self.requests.recv().await;
        Vec::new()
    }

    fn record(&mut self, records: &mut Recorder) {
        let (is_waiting, now) = (self.unsearched.is_some(), Instant::now());
        // It may erase a file before it exits.
        if is_waiting && now >= self.next_look {
            records.search_files();
            self.next_look = now + now.elapsed().saturating_sub(CHEAP_LOOK) * LOOK_PAUSE;
        }
        while let Some(request) = (self.unsearched.take()).or_else(|| self.requests.try_recv().ok())
        {
            self.search(&request, records);
        }
    }
}

/// The parts of a request's head in which an API takes a key, and the rest.
fn split(head: &str) -> (String, String) {
    let (mut authorization, mut rest) = (String::new(), String::new());
    let (first, headers) = head.split_at(head.find('\n').unwrap_or(head.len()));
    for part in first.split_inclusive(['?', '&']) {
        let is_a_key = part.starts_with(KEY_PARAMETER) && rest.contains('?');
        *(if is_a_key {
            &mut authorization
        } else {
            &mut rest
        }) += part;
    }
    for line in headers.split_inclusive('\n') {
        let is_a_key = (line.split_once(':')).is_some_and(|(name, _)| KEY_HEADERS.contains(&name));
        *(if is_a_key {
            &mut authorization
        } else {
            &mut rest
        }) += line;
    }
    (authorization, rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_belongs_only_where_an_api_takes_one() {
        let head = "POST /m:go?key=K&user=K\nauthorization: Bearer K\nx-trace: K\n";
        let (authorization, rest) = split(head);
        assert_eq!(authorization, "key=K&authorization: Bearer K\n");
        assert_eq!(rest, "POST /m:go?user=K\nx-trace: K\n");
    }
}

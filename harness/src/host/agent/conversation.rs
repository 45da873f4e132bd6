//! The fake model of one launch. Every request to it is a record.

use std::time::Duration;

use mcpl_conform_fake_servers::model::{Model, Plan, Request, Summary};
use tokio::sync::mpsc::{self, UnboundedReceiver};

use crate::host::supervise::Company;
use crate::host::{Breakdown, Timeouts};
use crate::model::text::count;
use crate::records::Recorder;

/// Where the APIs take a key.
const KEY_HEADERS: [&str; 4] = ["authorization", "x-api-key", "x-goog-api-key", "api-key"];
const KEY_PARAMETERS: [&str; 2] = ["?key=", "&key="];

pub(super) struct Conversation {
    model: Model,
    requests: UnboundedReceiver<Request>,
    unsearched: Option<Request>,
    timeouts: Timeouts,
    /// The agent's key, if it is a credential.
    key: Option<String>,
    pub(super) has_had_the_key: bool,
}

impl Conversation {
    pub(super) async fn start(
        plan: Plan,
        key: Option<&str>,
        timeouts: Timeouts,
    ) -> Result<Self, Breakdown> {
        let (sender, requests) = mpsc::unbounded_channel();
        let model = Model::start(plan, move |request| drop(sender.send(request))).await;
        let cannot = |cause| Breakdown::Unusable(format!("cannot start the fake model: {cause}"));
        Ok(Self {
            model: model.map_err(cannot)?,
            requests,
            unsearched: None,
            timeouts,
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
}

impl Company for Conversation {
    async fn wait(&mut self) {
        self.unsearched = self.requests.recv().await;
    }

    fn record(&mut self, records: &mut Recorder) -> Result<(), Breakdown> {
        while let Some(request) = self
            .unsearched
            .take()
            .or_else(|| self.requests.try_recv().ok())
        {
            let head = self.key.as_ref().map(|key| without_key(&request.head, key));
            let head = head.as_ref().unwrap_or(&request.head);
            self.has_had_the_key |= *head != request.head;
            records.model_request(head, &request.body);
        }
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
        Ok(())
    }

    fn progress(&self) -> usize {
        self.summary().prompts
    }

    fn patience(&self) -> Duration {
        // A side request may come long before the servers are ready.
        match self.summary().calls.iter().any(|call| call.asked) {
            true => self.timeouts.operation + self.timeouts.grace,
            false => self.timeouts.startup,
        }
    }
}

/// A request's head, less the model's key wherever that belongs.
fn without_key(head: &str, key: &str) -> String {
    let line = |(number, line): (usize, &str)| match line.split_once(':') {
        _ if number == 0 => (KEY_PARAMETERS.iter()).fold(line.to_owned(), |line, name| {
            line.replace(&format!("{name}{key}"), name)
        }),
        Some((name, _)) if KEY_HEADERS.contains(&name) => line.replace(key, ""),
        _ => line.to_owned(),
    };
    head.split_inclusive('\n').enumerate().map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_belongs_only_where_an_api_takes_one() {
        let head = "POST /m:go?key=K&user=K\nauthorization: Bearer K\nx-trace: K\n";
        let rest = "POST /m:go?key=&user=K\nauthorization: Bearer \nx-trace: K\n";
        assert_eq!(without_key(head, "K"), rest);
    }
}

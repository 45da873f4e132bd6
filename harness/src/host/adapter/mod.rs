//! A host that speaks the host protocol.

mod greeting;
mod lines;

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;

use super::breakdown::{Breakdown, ending};
use super::command_line::CommandLine;
use super::driver::Abilities;
use super::family::Usage;
use super::own_credentials;
use super::process::{End, IF_BUSY, Process, Starter};
use super::reply::Reply;
use super::request::HostRequest;
use crate::model::Sink;
use crate::records::Recorder;
pub(super) use greeting::greet;
use lines::Lines;

pub(super) const ABILITIES: Abilities = Abilities {
    outlives_a_case: true,
    declares_targets: true,
    most_at_once: 1,
    most_cases: None,
    connects: true,
    tells_twins_apart: true,
    knows_its_client: false,
    lists_tools: true,
    calls_tools: true,
    takes_two_servers: true,
    takes_turns: true,
    outlasts_a_failure: true,
};

const SEE_PROTOCOL: &str = "see docs/host-protocol.md";

pub(crate) struct Adapter {
    process: Process<Lines>,
    last_id: u64,
}

impl Adapter {
    pub(super) fn start(starter: &Arc<Starter>, command: &CommandLine) -> Result<Self, String> {
        let surroundings = (own_credentials::withheld(), None);
        Ok(Self {
            process: Process::start(starter, command, surroundings, Lines::default())?,
            last_id: 0,
        })
    }

    /// Sends a request and waits for the reply.
    pub(crate) async fn ask(
        &mut self,
        request: HostRequest<'_>,
        deadline: Duration,
        records: &mut Recorder,
    ) -> Result<Reply, Breakdown> {
        Ok(self
            .ask_together(&[request], deadline, records, drop)
            .await?
            .remove(0))
    }

    /// Sends all the requests, and then waits for their replies, which it gives in the same order.
    /// While some are still out, `replied` is told the place of each request that has its reply.
    pub(crate) async fn ask_together(
        &mut self,
        requests: &[HostRequest<'_>],
        deadline: Duration,
        records: &mut Recorder,
        replied: impl Fn(usize),
    ) -> Result<Vec<Reply>, Breakdown> {
        let ids = Vec::from_iter((self.last_id + 1..).take(requests.len()));
        self.last_id += requests.len() as u64;
        let process = &mut self.process;
        process.peer.note_stray(records);
        let lines = (requests.iter().zip(&ids)).map(|(request, &id)| request.line(id, ids.len()));
        process.child.send(String::from_iter(lines).as_bytes());
        let mut out = Vec::from_iter(ids.iter().copied().enumerate());
        process.peer.await_replies(ids);

        let unreadable = |flaw: String| {
            let op = requests[0].op();
            format!("the host's reply to `{op}` can't be read; {flaw}; {SEE_PROTOCOL}")
        };
        let watch = records.stopwatch();
        // Time in which a busy machine gave it no core doesn't count. Most replies come too soon
        // to be worth the first look at that.
        let (mut due, mut queued) = (deadline / 4, None);
        loop {
            let waited = watch.elapsed(records);
            if waited >= due {
                let now = process.usage().queued;
                let lost = now.saturating_sub(*queued.get_or_insert(now));
                due = (deadline + lost).min(deadline * IF_BUSY);
            }
            let left = due.checked_sub(waited);
            if left.is_none() {
                // The harness may be the one that is late.
                process.drain(Sink::Stdout, records);
            }
            if let Some(replies) = process.peer.take_replies() {
                // What it wrote to stderr before it replied belongs to this operation.
                process.drain(Sink::Stderr, records);
                return replies.map_err(unreadable).map_err(Breakdown::Unusable);
            }
            (out.extract_if(.., |(_, id)| !process.peer.awaits(*id))).for_each(|it| replied(it.0));
            let Some(left) = left else {
                // Half a reply may only be late, so it earns another try.
                let half = process.peer.half_reply().map(unreadable);
                let flawed = process.peer.stray().map(unreadable);
                return Err((half.map(Breakdown::Unfinished))
                    .or(flawed.map(Breakdown::Unusable))
                    .unwrap_or(Breakdown::Late(deadline)));
            };
            process.step(sleep(left), records).await?;
        }
    }

    pub(crate) fn usage(&self) -> Usage {
        self.process.usage()
    }

    /// Goes on recording until `event` has happened.
    pub(crate) async fn until<T>(
        &mut self,
        event: impl Future<Output = T>,
        records: &mut Recorder,
    ) -> Result<T, Breakdown> {
        self.process.until(event, records).await
    }

    pub(super) async fn finish(mut self, is_well: bool, records: &mut Recorder) {
        if is_well {
            self.process.linger(records).await;
        }
        let stop = self.process.starter.stop.clone();
        let has_died = self.process.status().is_some();
        let End { mut peer, status } = self.process.end(is_well, records).await;
        records.is_cut_off |= has_died || status.is_none_or(|it| it.code().is_none());
        if !is_well || stop.is_requested() || records.within_limits().is_err() {
            return;
        }
        peer.note_stray(records);
        match status {
            None => drop(records.problems.insert(format!(
                "the host did not exit within 5 s of the end of its stdin, so what it writes at \
                 its exit was not searched; {SEE_PROTOCOL}"
            ))),
            Some(status) if status.success() => {}
            Some(status) => records.warn("exit", format!("the host {} at the end", ending(status))),
        }
    }
}

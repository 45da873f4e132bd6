//! A host that speaks the host protocol.

mod greeting;
mod lines;

use std::pin::pin;
use std::time::Duration;

use tokio::time::{sleep, timeout};

use super::breakdown::{Breakdown, ending};
use super::child::{Child, Environment};
use super::command_line::CommandLine;
use super::driver::Abilities;
use super::observers::Observers;
use super::reply::Reply;
use super::request::Request;
use crate::records::Recorder;
use crate::stop::Stop;
pub(super) use greeting::greet;
use lines::Lines;

pub(super) const ABILITIES: Abilities = Abilities {
    outlives_a_case: true,
    declares_targets: true,
    most_at_once: 1,
    most_cases: None,
    lists_tools: true,
    calls_tools: true,
    takes_two_servers: true,
    takes_turns: true,
    outlasts_a_failure: true,
};

/// How long the protocol gives a host to exit, once its stdin has ended.
const EXIT_LIMIT: Duration = Duration::from_secs(5);
/// How long it still gets after Ctrl-C.
const HURRIED_EXIT_LIMIT: Duration = Duration::from_millis(300);
const SEE_PROTOCOL: &str = "see docs/host-protocol.md";

pub(crate) struct Adapter {
    child: Child,
    lines: Lines,
    last_id: u64,
    stop: Stop,
}

impl Adapter {
    pub(super) fn start(
        command: &CommandLine,
        env: &Environment,
        observers: &Observers,
        stop: &Stop,
    ) -> Result<Self, String> {
        Ok(Self {
            child: Child::spawn(command, env, None, observers)?,
            lines: Lines::default(),
            last_id: 0,
            stop: stop.clone(),
        })
    }

    /// Sends a request and waits for the reply.
    pub(crate) async fn ask(
        &mut self,
        request: Request<'_>,
        deadline: Duration,
        records: &mut Recorder,
    ) -> Result<Reply, Breakdown> {
        Ok(self
            .ask_together(&[request], deadline, records)
            .await?
            .remove(0))
    }

    /// Sends all the requests, and then waits for their replies, which it gives in the same order.
    pub(crate) async fn ask_together(
        &mut self,
        requests: &[Request<'_>],
        deadline: Duration,
        records: &mut Recorder,
    ) -> Result<Vec<Reply>, Breakdown> {
        let ids = Vec::from_iter((self.last_id + 1..).take(requests.len()));
        self.last_id += requests.len() as u64;
        self.note_stray(records);
        let lines = (requests.iter().zip(&ids)).map(|(request, &id)| request.line(id, ids.len()));
        self.child.send(String::from_iter(lines).as_bytes());
        self.lines.await_replies(ids);

        let unreadable = |flaw: String| {
            let op = requests[0].op();
            format!("the host's reply to `{op}` can't be read; {flaw}; {SEE_PROTOCOL}")
        };
        let watch = records.stopwatch();
        loop {
            if let Some(replies) = self.lines.take_replies() {
                // What it wrote to stderr before it replied belongs to this operation.
                self.child
                    .drain_stderr(|sink, bytes| records.write(sink, bytes));
                return replies.map_err(unreadable).map_err(Breakdown::Unusable);
            }
            let Some(left) = deadline.checked_sub(watch.elapsed(records)) else {
                // Half a reply may only be late, so it earns another try.
                let half = self.lines.half_reply().map(unreadable);
                let flawed = self.lines.stray().map(unreadable);
                return Err((half.map(Breakdown::Unfinished))
                    .or(flawed.map(Breakdown::Unusable))
                    .unwrap_or(Breakdown::Late(deadline)));
            };
            self.advance(sleep(left), records).await?;
        }
    }

    /// Goes on recording until `event` has happened.
    pub(crate) async fn until<T>(
        &mut self,
        event: impl Future<Output = T>,
        records: &mut Recorder,
    ) -> Result<T, Breakdown> {
        let mut event = pin!(event);
        loop {
            if let Some(outcome) = self.advance(event.as_mut(), records).await? {
                return Ok(outcome);
            }
        }
    }

    pub(super) async fn finish(mut self, in_order: bool, records: &mut Recorder) {
        self.child.close_stdin();
        if in_order {
            let mut exit = self.wait_out_exit_limit(records).await;
            if exit == Err(Breakdown::Interrupted) {
                self.stop = Stop::default();
                let rest = self.until(std::future::pending(), records);
                exit = timeout(HURRIED_EXIT_LIMIT, rest).await.unwrap_or(exit);
            }
            self.note_stray(records);
            match (exit, self.child.status()) {
                (Ok(()), _) => records.warn(
                    "exit",
                    "the host did not exit within 5 s of the end of its stdin, and was killed; \
                     what it had not yet written was not searched",
                ),
                (_, Some(status)) if !status.success() => {
                    records.warn("exit", format!("the host {} at the end", ending(status)));
                }
                _ => {}
            }
        }
        let Self {
            child, mut lines, ..
        } = self;
        child
            .end(|sink, bytes| lines.take(sink, bytes, records))
            .await;
        lines.flush(records);
    }

    /// An exit is an error here, as it is everywhere else.
    async fn wait_out_exit_limit(&mut self, records: &mut Recorder) -> Result<(), Breakdown> {
        let watch = records.stopwatch();
        while let Some(left) = EXIT_LIMIT.checked_sub(watch.elapsed(records)) {
            self.advance(sleep(left), records).await?;
        }
        Ok(())
    }

    /// Records one more piece of output, unless `event` comes first.
    async fn advance<T>(
        &mut self,
        event: impl Future<Output = T>,
        records: &mut Recorder,
    ) -> Result<Option<T>, Breakdown> {
        records.within_limits().map_err(Breakdown::Unusable)?;
        if let Some(status) = self.child.status() {
            return Err(Breakdown::died(status));
        }
        let take = |sink, bytes: &[u8]| self.lines.take(sink, bytes, records);
        tokio::select! {
            biased;
            () = self.stop.requested() => Err(Breakdown::Interrupted),
            outcome = event => Ok(Some(outcome)),
            () = self.child.advance(take) => Ok(None),
        }
    }

    fn note_stray(&mut self, records: &mut Recorder) {
        if let Some(stray) = self.lines.stray() {
            let warning = format!("a line that looks like a reply was taken for a record; {stray}");
            records.warn("stray", warning);
        }
    }
}

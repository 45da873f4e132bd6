//! Takes an adapter through the steps of one case.

use std::time::{Duration, Instant};

use mcpl_conform_suites::Profile;
use mcpl_conform_suites::case::{Op, Outcome, Step, Test};
use serde_json::json;
use tokio::time::{sleep, timeout};

use super::conduct::Conduct;
use super::expectations::{self, Breach};
use super::order::Patience;
use super::stage::Stage;
use crate::host::adapter::Adapter;
use crate::host::reply::{Reply, ReplyKey};
use crate::host::request::{HostRequest, NoArguments, Timed};
use crate::host::{Breakdown, Timeouts};
use crate::records::{Place, Recorder};
use crate::run::execution::Setup;

/// Between two tries of an operation. Whether a host is back can't be seen from outside.
pub(super) const RETRY_PAUSE: Duration = Duration::from_millis(3);
/// An operation that ends this soon after its timeout was waiting for it, not working.
const TIMER_SLACK: Duration = Duration::from_millis(400);
const CLEANUP: &str = "http/delete";
/// A host may reply to `close` first, and end its session afterwards.
const CLEANUP_WAIT: Duration = Duration::from_millis(100);

/// One execution of a case.
pub(super) struct Performance<'a> {
    pub(super) adapter: &'a mut Adapter,
    pub(super) records: &'a mut Recorder,
    pub(super) setup: &'a Setup,
    pub(super) stage: &'a Stage,
    pub(super) timeouts: Timeouts,
    pub(super) patience: Patience,
    /// Whether the host has the feature `timeouts`.
    pub(super) has_timeouts: bool,
    pub(super) has_status: bool,
    /// The name of the case's connection. That of a second one is made from it.
    pub(super) conn: String,
    pub(super) open: Vec<String>,
    pub(super) conduct: Conduct,
}

impl Performance<'_> {
    /// Takes the steps, as far as the host lets it, and closes what they opened.
    pub(super) async fn perform(mut self) -> Conduct {
        let mut ending = self.take_all().await;
        // Before the close, since what is delivered after it tests nothing.
        self.conduct.transcript = self.stage.server.transcript();
        if ending.is_ok() {
            // A host may empty a file when it closes.
            self.records.search_files();
            ending = self.close().await;
        }
        if ending.is_ok() {
            ending = self.witness_cleanup().await;
        }
        self.conduct.breakdown = ending.err();
        self.conduct
    }

    async fn take_all(&mut self) -> Result<(), Breakdown> {
        for step in &self.setup.case.steps {
            // A server that could not be reached is still one to show.
            let shows_a_failure = step.op == Op::Status && self.conduct.failed_connect.is_some();
            if !self.conduct.is_over() || shows_a_failure {
                self.take(step).await?;
            }
        }
        self.adapter.until(self.stage.settled(), self.records).await
    }

    pub(super) async fn close(&mut self) -> Result<(), Breakdown> {
        let limit = self.patience.limit(&Step::new(Op::Call), self.timeouts);
        while let Some(conn) = &self.open.pop() {
            self.ask(HostRequest::Close { conn }, limit).await?;
        }
        Ok(())
    }

    /// The end of a session is the one thing that a close is there to deliver.
    async fn witness_cleanup(&mut self) -> Result<(), Breakdown> {
        let (stage, rules) = (self.stage, &self.setup.case.script.rules);
        if rules.iter().all(|rule| rule.on != CLEANUP) {
            return Ok(());
        }
        let ended = async {
            let _ = timeout(CLEANUP_WAIT, stage.server.wait_for(CLEANUP)).await;
            stage.settled().await;
        };
        self.adapter.until(ended, self.records).await?;
        let after = stage.server.transcript();
        for at in (0..rules.len()).filter(|&at| rules[at].on == CLEANUP) {
            self.conduct.transcript.rules[at] = after.rules[at];
        }
        self.conduct.transcript.wire = after.wire;
        Ok(())
    }

    async fn take(&mut self, step: &Step) -> Result<(), Breakdown> {
        let (stage, limit) = (self.stage, self.patience.limit(step, self.timeouts));
        let conn = &match step.op == Op::ConnectOther {
            true => format!("{}b", self.conn),
            false => self.conn.clone(),
        };
        let (on, no_params) = (Timed { conn, limit }, json!({}));
        let request = match (step.op, &stage.other) {
            (Op::Signal, _) => {
                stage.server.signal(step.name());
                return Ok(());
            }
            (Op::Pause, _) => {
                let pause = sleep(Duration::from_millis(step.ms.unwrap_or(0)));
                return self.adapter.until(pause, self.records).await;
            }
            (Op::Await, _) => {
                let event = timeout(limit, stage.server.wait_for(step.name()));
                let event = self.adapter.until(event, self.records).await?;
                self.conduct.missed = event.err().map(|_| step.name().to_owned());
                return Ok(());
            }
            (Op::Connect, _) => HostRequest::Connect {
                on,
                server: &stage.config,
            },
            (Op::ConnectOther, Some((_, server))) => HostRequest::Connect { on, server },
            (Op::List, _) => HostRequest::List { on },
            (Op::Call, _) => HostRequest::Call {
                on,
                tool: step.name(),
                arguments: NoArguments {},
            },
            (Op::Request, _) => HostRequest::Other {
                on,
                method: step.name(),
                params: step.params.as_ref().unwrap_or(&no_params),
            },
            (Op::Status, _) if !self.has_status => return Ok(()),
            (Op::Status, _) => HostRequest::Status,
            (Op::BreakConfig | Op::MendConfig, _) => HostRequest::Config {
                conn,
                readable: step.op == Op::MendConfig,
            },
            (op, _) => {
                return Err(Breakdown::Unusable(format!(
                    "no driver takes the step {op:?}"
                )));
            }
        };
        let opens = matches!(
            request,
            HostRequest::Connect { .. } | HostRequest::Config { .. }
        );
        if opens && !self.open.contains(conn) {
            self.open.push(conn.clone());
        }

        let started = Instant::now();
        let is_repeated = matches!(step.expect, Outcome::Retried | Outcome::Recovered);
        let mut reply = self.ask(request, limit).await?;
        while is_repeated && reply.answer == ReplyKey::Error && started.elapsed() < limit {
            self.adapter.until(sleep(RETRY_PAUSE), self.records).await?;
            reply = self.ask(request, limit).await?;
        }
        self.conduct.note_reply(&self.setup.case, step, &reply);
        if reply.answer != ReplyKey::Unsupported && self.conduct.broken.is_none() {
            self.test(step, &reply);
        }
        Ok(())
    }

    pub(super) async fn ask(
        &mut self,
        request: HostRequest<'_>,
        limit: Duration,
    ) -> Result<Reply, Breakdown> {
        Ok(self.ask_together(&[request], limit, drop).await?.remove(0))
    }

    pub(super) async fn ask_together(
        &mut self,
        requests: &[HostRequest<'_>],
        limit: Duration,
        replied: impl Fn(usize),
    ) -> Result<Vec<Reply>, Breakdown> {
        self.conduct.last_op = requests[0].op();
        let deadline = limit + self.patience.grace(self.timeouts);
        let before = (self.patience == Patience::Timed).then(|| self.adapter.usage());
        let watch = self.records.stopwatch();
        let replies = self
            .adapter
            .ask_together(requests, deadline, self.records, replied)
            .await?;
        let took = watch.elapsed(self.records);
        let own = before.map_or(took, |it| it.own_share(&self.adapter.usage(), took));
        match took.checked_sub(limit) {
            Some(over) if over < TIMER_SLACK => self.conduct.has_timed_out = true,
            _ => self.conduct.slowest = self.conduct.slowest.max(own),
        }
        (requests.iter().zip(&replies)).for_each(|(request, reply)| self.search(*request, reply));
        Ok(replies)
    }

    fn search(&mut self, request: HostRequest, reply: &Reply) {
        let what = &format!("reply to {}", request.op());
        let has_no_result = matches!(
            request,
            HostRequest::Close { .. } | HostRequest::Config { .. }
        );
        let is_passed_on = || !has_no_result && self.setup.case.allows_credential_in_result();
        if reply.value != "null" {
            let own = self.setup.instance.credentials.iter();
            let own =
                Vec::from_iter(own.filter(|_| reply.answer == ReplyKey::Ok && is_passed_on()));
            let place = match reply.answer {
                ReplyKey::Error | ReplyKey::Unsupported => Place::Error,
                ReplyKey::Ok => Place::Result(&own),
            };
            (self.records).json(place, what, reply.answer.key(), &reply.value);
        }
        if let (Some(hidden), Profile::Strict) = (&reply.hidden, self.setup.profile) {
            self.records.json(Place::Error, what, "hidden", hidden);
        }
        self.records.json(Place::Stdout, what, "", &reply.rest);
    }

    /// Tests what must hold of the step's reply.
    fn test(&mut self, step: &Step, reply: &Reply) {
        if step.holds.iter().any(|it| it.test == Test::JsonLinesParse) {
            self.records.search_files();
        }
        let (op, instance) = (self.conduct.last_op, &self.setup.instance);
        let mut holds = step.holds.iter();
        match holds.find_map(|it| expectations::breach(it, op, reply, instance, self.records)) {
            Some(Breach::Broken(how)) => self.conduct.broken = Some(how),
            Some(Breach::Untestable(why)) => self.conduct.surprise = Some(why),
            None => {}
        }
    }
}

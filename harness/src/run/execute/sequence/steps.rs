//! Takes an adapter through the steps of a sequence.
//!
//! A sound host may fail or refuse much after a server has misbehaved. So no outcome is expected,
//! and a connection that keeps an operation waiting gets no more of them.

use std::collections::BTreeSet;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use mcpl_conform_suites::case::{Op, Step};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::conductor::{Conductor, beside};
use crate::host::Breakdown;
use crate::host::reply::{Reply, ReplyKey};
use crate::host::request::{HostRequest, NoArguments, Timed};
use crate::model::text::quote;
use crate::run::execute::cast;
use crate::run::execute::conduct::Conduct;
use crate::run::execute::cues::{self, Cueing, PlacedMove};
use crate::run::execute::steps::{Performance, RETRY_PAUSE};
use crate::run::execution::Status;

/// For an operation on a connection that may be down, where a host may wait.
const IMPATIENT_MS: u64 = 1_000;
/// How many times its own limit a request may take to arrive, once the host has given up on it.
const STRAGGLING: u32 = 10;

static NO_PARAMS: LazyLock<Value> = LazyLock::new(|| json!({}));

struct Sequence<'a, 'c> {
    host: Performance<'a>,
    conductor: &'c Conductor<'a>,
    /// By their places, the connections whose server has misbehaved, and those that are given up.
    troubled: BTreeSet<usize>,
    abandoned: BTreeSet<usize>,
    late: Vec<PlacedMove<'a>>,
    /// Why the case was not exercised, where the servers can't tell.
    shortfall: Option<Status>,
}

/// An operation's texts, which its request borrows.
struct Wording {
    conn: String,
    tool: String,
    limit: Duration,
}

/// Takes the steps, as far as the host lets it, and closes what they left open.
pub(in crate::run::execute) async fn perform(host: Performance<'_>) -> Conduct {
    let conductor = &Conductor::new(host.stage, true);
    let mut sequence = Sequence {
        host,
        conductor,
        troubled: BTreeSet::new(),
        abandoned: BTreeSet::new(),
        late: Vec::new(),
        shortfall: None,
    };
    let mut ending = sequence.take_all().await;
    let Sequence {
        mut host,
        shortfall,
        ..
    } = sequence;
    let (transcript, status) = cast::witness(host.setup, &host.stage.cast);
    if ending.is_ok() && !host.conduct.is_left_waiting {
        ending = host.close().await;
    }
    Conduct {
        transcript,
        status: shortfall.or(Some(conductor.qualify(status))),
        breakdown: ending.err(),
        ..host.conduct
    }
}

impl<'a> Sequence<'a, '_> {
    async fn take_all(&mut self) -> Result<(), Breakdown> {
        for mut cues in cues::of(&self.host.setup.case) {
            let is_abandoned = |it: &PlacedMove| {
                it.of
                    .connection
                    .is_some_and(|at| self.abandoned.contains(&at))
            };
            cues.retain(|it| it.of.step.op == Op::Close || !is_abandoned(it));
            cues.iter()
                .for_each(|it| self.conductor.signal(it, "begun"));
            let taken = match &cues[..] {
                [] => Ok(()),
                [cue] if !cue.overlaps => self.take(cue).await,
                members => self.together(members).await,
            };
            cues.iter()
                .for_each(|it| self.conductor.signal(it, "ended"));
            if matches!(taken, Err(Breakdown::Late(_))) && self.may_wait_for_ever(&cues) {
                let reason = "the host waits on a connection that is down, and has no timeouts";
                self.shortfall = Some(Status::Skipped(reason.into()));
                self.host.conduct.is_left_waiting = true;
                return Ok(());
            }
            taken?;
            // A later step may empty a file.
            self.host.records.search_files();
            if self.shortfall.is_some() {
                break;
            }
        }
        (self
            .host
            .adapter
            .until(self.host.stage.settled(), self.host.records))
        .await
    }

    /// The protocol lets a call on a connection that is down wait.
    fn may_wait_for_ever(&self, cues: &[PlacedMove]) -> bool {
        let is_troubled = |it: &PlacedMove| {
            it.of
                .connection
                .is_some_and(|at| self.troubled.contains(&at))
        };
        !self.host.has_timeouts
            && cues
                .iter()
                .any(|it| it.of.step.op != Op::Close && is_troubled(it))
    }

    async fn take(&mut self, cue: &PlacedMove<'a>) -> Result<(), Breakdown> {
        let step = cue.of.step;
        if step.op == Op::Pause {
            let pause = sleep(Duration::from_millis(step.ms.unwrap_or(0)));
            return self.host.adapter.until(pause, self.host.records).await;
        } else if step.op == Op::Release {
            let due = self
                .late
                .extract_if(.., |it| it.of.connection == cue.of.connection);
            due.for_each(|it| self.conductor.signal(&it, "released"));
            return (self
                .host
                .adapter
                .until(self.host.stage.settled(), self.host.records))
            .await;
        }
        for _ in 0..step.times.filter(|_| step.asks()).unwrap_or(1) {
            let (wording, started) = (self.wording(cue), Instant::now());
            let reply = self
                .host
                .ask(self.request(cue, &wording)?, wording.limit)
                .await?;
            self.note(cue, &wording, &reply);
            if step.is_late() {
                let held = timeout(
                    STRAGGLING * wording.limit,
                    self.conductor.until(cue, "held"),
                );
                drop(self.host.adapter.until(held, self.host.records).await?);
                self.late.push(*cue);
            } else if started.elapsed() >= wording.limit {
                self.abandoned.extend(cue.of.connection);
                return Ok(());
            }
        }
        let redials = |at: usize| self.host.setup.case.connections[at].reconnect_ms.is_some();
        let is_dialing = step.op == Op::Connect && !step.actions.is_empty();
        if step.op == Op::Drop || (is_dialing && cue.of.connection.is_some_and(redials)) {
            self.await_recovery(cue).await?;
        }
        Ok(())
    }

    /// Calls until the host is back, which can't be seen from outside.
    async fn await_recovery(&mut self, cue: &PlacedMove<'_>) -> Result<(), Breakdown> {
        let (wording, started) = (self.wording(cue), Instant::now());
        while started.elapsed() < wording.limit {
            if self.host.ask(wording.call(), wording.limit).await?.answer == ReplyKey::Ok {
                return Ok(());
            }
            (self
                .host
                .adapter
                .until(sleep(RETRY_PAUSE), self.host.records))
            .await?;
        }
        self.abandoned.extend(cue.of.connection);
        Ok(())
    }

    async fn together(&mut self, members: &[PlacedMove<'a>]) -> Result<(), Breakdown> {
        let wordings = Vec::from_iter(members.iter().map(|it| self.wording(it)));
        let requests = members
            .iter()
            .zip(&wordings)
            .map(|(cue, wording)| self.request(cue, wording));
        let requests = &requests.collect::<Result<Vec<_>, _>>()?;
        let limit = wordings.iter().map(|it| it.limit).max().unwrap_or_default();
        let started = Instant::now();
        let replied = |at: usize| self.conductor.signal(&members[at], "replied");
        let asking = self.host.ask_together(requests, limit, replied);
        let replies = beside(asking, self.conductor.conduct(members)).await;
        members
            .iter()
            .for_each(|it| self.conductor.signal(it, "released"));
        for ((cue, wording), reply) in members.iter().zip(&wordings).zip(replies?) {
            self.note(cue, wording, &reply);
            let has_waited = reply.answer == ReplyKey::Error && started.elapsed() >= wording.limit;
            self.abandoned
                .extend(cue.of.connection.filter(|_| has_waited));
        }
        Ok(())
    }

    fn wording(&self, cue: &PlacedMove) -> Wording {
        let (case, step) = (&self.host.setup.case, cue.of.step);
        let own = cue.of.connection.map(|at| &case.connections[at]);
        let is_troubled = cue
            .of
            .connection
            .is_some_and(|at| self.troubled.contains(&at));
        let may_wait = (is_troubled || cue.overlaps) && !matches!(step.op, Op::Close | Op::Connect);
        let mut timed = Step::new(step.op);
        (timed.expect, timed.ms) = (step.expect, step.ms.or(may_wait.then_some(IMPATIENT_MS)));
        Wording {
            conn: format!(
                "{}{}",
                self.host.conn,
                own.map_or(String::new(), |it| format!("-{}", it.alias()))
            ),
            tool: cue.tool(case, Cueing::ByEvent),
            limit: self.host.patience.limit(&timed, self.host.timeouts),
        }
    }

    fn request<'w>(
        &self,
        cue: &PlacedMove<'a>,
        wording: &'w Wording,
    ) -> Result<HostRequest<'w>, Breakdown>
    where
        'a: 'w,
    {
        let (step, conn, on) = (cue.of.step, &*wording.conn, wording.timed());
        Ok(match (step.op, self.conductor.role(cue)) {
            (Op::Connect, Some(role)) => HostRequest::Connect {
                on,
                server: &role.config,
            },
            (Op::List, _) => HostRequest::List { on },
            (Op::Call | Op::Rotate | Op::Drop, _) => wording.call(),
            (Op::Request, _) => HostRequest::Other {
                on,
                method: step.name(),
                params: step.params.as_ref().unwrap_or(&NO_PARAMS),
            },
            (Op::BreakConfig | Op::MendConfig, _) => HostRequest::Config {
                conn,
                readable: step.op == Op::MendConfig,
            },
            (Op::Close, _) => HostRequest::Close { conn },
            (Op::Status, _) => HostRequest::Status,
            (op, _) => {
                return Err(Breakdown::Unusable(format!(
                    "no sequence takes the step {op:?}"
                )));
            }
        })
    }

    fn note(&mut self, cue: &PlacedMove, wording: &Wording, reply: &Reply) {
        let step = cue.of.step;
        let is_first = self.host.open.is_empty() && self.troubled.is_empty();
        match step.op {
            Op::Connect => self.host.open.push(wording.conn.clone()),
            Op::Close => self.host.open.retain(|it| *it != wording.conn),
            _ => {}
        }
        let misbehaves =
            !step.actions.is_empty() || step.is_late() || matches!(step.op, Op::Drop | Op::Rotate);
        self.troubled
            .extend(cue.of.connection.filter(|_| misbehaves));
        let text = || quote(&reply.value);
        let was_dialed = || {
            self.conductor
                .role(cue)
                .is_some_and(|it| it.server.transcript().dials > 0)
        };
        let shortfall = match reply.answer {
            ReplyKey::Unsupported => {
                Status::Declined(format!("the host has no way to take a step: {}", text()))
            }
            ReplyKey::Error if step.op == Op::Connect && !misbehaves => match is_first {
                true if was_dialed() => Status::Inconclusive(format!(
                    "`connect` failed before the server did anything wrong: {}",
                    text()
                )),
                true => Status::Refused,
                false => {
                    Status::Declined(format!("the host took no further connection: {}", text()))
                }
            },
            ReplyKey::Ok | ReplyKey::Error => return,
        };
        self.shortfall.get_or_insert(shortfall);
    }
}

impl Wording {
    fn timed(&self) -> Timed<'_> {
        Timed {
            conn: &self.conn,
            limit: self.limit,
        }
    }

    fn call(&self) -> HostRequest<'_> {
        HostRequest::Call {
            on: self.timed(),
            tool: &self.tool,
            arguments: NoArguments {},
        }
    }
}

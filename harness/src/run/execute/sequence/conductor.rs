//! Holds the answers of overlapping operations until all have been asked, and releases them in the
//! case's order. A later turn waits for an adapter's replies to the earlier ones, since a busy host
//! may read two answers in either order. So the interleaving is the case's, and not the machine's.

use std::cell::Cell;
use std::time::Duration;

use futures_util::future::{join_all, select_all};
use tokio::time::{Instant, timeout, timeout_at};

use crate::run::execute::cast::ConnectionServer;
use crate::run::execute::cues::PlacedMove;
use crate::run::execute::stage::Stage;
use crate::run::execution::Status;

/// How long the first operation is held for the others. Only a host that takes them one at a time,
/// as it may, ever waits so long. The later turns together wait as long for replies.
const COMPANY: Duration = Duration::from_millis(400);

pub(super) struct Conductor<'a> {
    stage: &'a Stage,
    /// Whether each operation's `replied` is signalled, which only an adapter's can be.
    hears_replies: bool,
    has_overlapped: Cell<bool>,
    has_waited_in_vain: Cell<bool>,
}

impl<'a> Conductor<'a> {
    pub(super) fn new(stage: &'a Stage, hears_replies: bool) -> Self {
        Self {
            stage,
            hears_replies,
            has_overlapped: Cell::new(false),
            has_waited_in_vain: Cell::new(false),
        }
    }

    pub(super) fn role(&self, cue: &PlacedMove) -> Option<&'a ConnectionServer> {
        cue.of.connection.map(|at| &self.stage.cast[at])
    }

    /// Announces one of the operation's events to its server.
    pub(super) fn signal(&self, cue: &PlacedMove, what: &str) {
        self.role(cue)
            .inspect(|it| it.server.signal(&cue.event(what)));
    }

    pub(super) async fn until(&self, cue: &PlacedMove<'_>, what: &str) {
        if let Some(role) = self.role(cue) {
            role.server.wait_for(&cue.event(what)).await;
        }
    }

    /// Sees one step's members through. It never ends if none of them reaches its server.
    pub(super) async fn conduct(&self, members: &[PlacedMove<'_>]) {
        let mut held = Vec::from_iter(members.iter().filter(|it| it.overlaps && it.is_held()));
        if held.is_empty() {
            return;
        }
        select_all(held.iter().map(|it| Box::pin(self.until(it, "held")))).await;
        let is_worth_it = self.has_overlapped.get() || !self.has_waited_in_vain.get();
        let all = join_all(held.iter().map(|it| self.until(it, "held")));
        let has_overlapped = timeout(COMPANY * u32::from(is_worth_it), all).await.is_ok();
        match has_overlapped {
            true => self.has_overlapped.set(true),
            false => self.has_waited_in_vain.set(true),
        }
        held.sort_by_key(|it| it.of.step.turn);
        let latest = Instant::now() + COMPANY;
        for cue in &held {
            if has_overlapped && self.hears_replies {
                let earlier = held.iter().filter(|it| it.of.step.turn < cue.of.step.turn);
                let replies = join_all(earlier.map(|it| self.until(it, "replied")));
                drop(timeout_at(latest, replies).await);
            }
            self.signal(cue, "released");
            self.stage.settled().await;
        }
    }

    /// `status`, unless the case was about an overlap that never came about.
    pub(super) fn qualify(&self, status: Status) -> Status {
        match self.has_waited_in_vain.get() && !self.has_overlapped.get() {
            true if status == Status::Exercised => {
                Status::Skipped("the host takes operations one at a time".into())
            }
            _ => status,
        }
    }
}

/// Does `work`, with `background` beside it for as long as that takes.
pub(super) async fn beside<T>(work: impl Future<Output = T>, background: impl Future) -> T {
    let background = async {
        background.await;
        std::future::pending().await
    };
    tokio::select! {
        biased;
        outcome = work => outcome,
        never = background => never,
    }
}

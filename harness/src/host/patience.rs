//! How long a program is waited for. It has time for as long as it gets on, and where a server leaves
//! it waiting, until a timeout of its own would have come.

use std::process::ExitStatus;
use std::time::Duration;

use tokio::time::{MissedTickBehavior, interval};

use super::breakdown::{Breakdown, ending};
use super::driver::{Errand, may_go_unanswered};
use super::process::{Peer, Process, Starter};
use crate::model::text::seconds;
use crate::records::Recorder;
use mcpl_conform_suites::case::Outcome;

/// Between two looks at what the servers have seen.
const LOOK: Duration = Duration::from_millis(250);

pub(super) const NO_TIMEOUT: &str = "the server leaves the program waiting, and it has no timeout";

/// The requests that the servers of a launch leave unanswered, where the program's own timeout must
/// end the wait: calls, and any others.
#[derive(Clone, Copy)]
pub(super) struct Unanswered([bool; 2]);

impl Unanswered {
    pub(super) fn among<'a>(errands: impl Iterator<Item = &'a Errand<'a>>) -> Self {
        let mut kinds = [false; 2];
        errands.for_each(|it| kinds[usize::from(!it.is_about_a_call())] = true);
        Self(kinds)
    }

    /// How long to wait for that timeout: at length, until the program is known to have none.
    pub(super) fn wait(self, starter: &Starter) -> Duration {
        let has_none = starter.habits.seen().has_no_timeout;
        let may_have_one = (0..2).any(|kind| self.0[kind] && !has_none[kind]);
        starter.timeouts.longest_own() * u32::from(may_have_one)
    }

    pub(super) fn was_in_vain(self, starter: &Starter) {
        let has_none = &mut starter.habits.seen().has_no_timeout;
        (0..2).for_each(|kind| has_none[kind] |= self.0[kind]);
    }
}

/// Whether the program may rightly wait for ever. One that `has_timeout` was told when to give up,
/// though perhaps not for every request.
pub(super) fn may_wait(errand: &Errand, has_timeout: bool) -> bool {
    errand.expects(Outcome::Timeout) || (may_go_unanswered(errand.case) && !has_timeout)
}

/// Runs a program that leaves by itself to its end. `state` gives a number that grows, within
/// bounds, as it gets on, and how long it may now go without; or why the launch must end.
pub(super) async fn follow<P: Peer>(
    mut process: Process<P>,
    (errands, has_timeout): (&[Errand<'_>], bool),
    state: impl Fn(&P) -> Result<(usize, Duration), Breakdown>,
    records: &mut Recorder,
) -> (P, Result<ExitStatus, Breakdown>) {
    process.child.close_stdin();
    let mut looks = interval(LOOK);
    looks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let (mut watch, mut progress) = (records.stopwatch(), 0);
    let mut closings = process.peer.take_closings();
    let exit = loop {
        let next = async {
            tokio::select! {
                Some(closing) = async { closings.as_mut()?.recv().await } => Some(closing),
                _ = looks.tick() => None,
            }
        };
        let looked = process.until(next, records).await;
        if let Ok(Some(closing)) = &looked {
            match closing.follows_a_call {
                true => process.linger(records).await,
                false => process.let_export(records).await,
            }
            watch = records.stopwatch();
        }
        let (own, patience) = match looked {
            Err(Breakdown::Died(status)) => break Ok(status),
            looked => match looked.and_then(|_| state(&process.peer)) {
                Ok(state) => state,
                Err(breakdown) => break Err(breakdown),
            },
        };
        let now = own + errands.iter().map(Errand::progress).sum::<usize>();
        let waiting = errands
            .iter()
            .filter(|it| it.progress() > 0 && may_wait(it, has_timeout));
        let unanswered = Unanswered::among(waiting);
        if now > std::mem::replace(&mut progress, now) {
            watch = records.stopwatch();
        } else if watch.elapsed(records) > patience.max(unanswered.wait(&process.starter)) {
            unanswered.was_in_vain(&process.starter);
            break Err(Breakdown::Late(patience));
        }
    };
    drop(closings);
    // One that has done its work and stays gets all the time to leave that a gateway does.
    let is_well = matches!(exit, Ok(_) | Err(Breakdown::Late(_)));
    let peer = process.end(is_well, records).await.peer;
    let exit = exit.and_then(|status| state(&peer).map(|_| status));
    (peer, exit)
}

/// Lines to add to a cause: how the launch ended, and the last that the program wrote.
pub(super) fn aftermath(exit: &Result<ExitStatus, Breakdown>, records: &Recorder) -> String {
    let text = match exit {
        Ok(status) => format!("\nit {}", ending(*status)),
        Err(Breakdown::Late(waited)) => format!(
            "\nit was ended after {} with no progress; `timeouts.startup-ms` and \
             `timeouts.operation-ms` give it longer",
            seconds(*waited)
        ),
        Err(_) => String::new(),
    };
    text + &records.last_output()
}

//! Ends a process as its operator would, so that it writes all that it holds: with the end of its
//! stdin, then with the signal that it listens for, and only then by force.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use nix::sys::signal::Signal::{SIGINT, SIGKILL, SIGTERM};
use tokio::time::timeout;

use super::{Peer, Process, take};
use crate::host::family::{self, Member, Usage};
use crate::host::habits::Asking;
use crate::model::text::seconds;
use crate::records::Recorder;

/// The least time to leave at the end of stdin. The host protocol promises it.
const LEAST_TIME_TO_LEAVE: Duration = Duration::from_secs(5);
/// The time for a request that it has never heeded, for one that has broken down, or after Ctrl-C.
const BRIEF: Duration = Duration::from_millis(300);
/// How long the processes that outlive it get, before they are asked to end too.
const STRAGGLING: Duration = Duration::from_secs(1);
/// A wait lasts up to this many times as long while one of its processes is at work.
pub(in crate::host) const IF_BUSY: u32 = 3;
/// No event tells of the end of a process that isn't our child, so that is polled for.
const FIRST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(64);
/// Between two looks for what is written late.
const LOOK: Duration = Duration::from_millis(250);

/// How a process ended.
pub(in crate::host) struct End<P> {
    pub(in crate::host) peer: P,
    /// Present if it left by itself, or at the end of its stdin.
    pub(in crate::host) status: Option<ExitStatus>,
}

impl<P: Peer> Process<P> {
    /// Leaves it running until its exporter has had a turn, which work of its own may hold up.
    pub(in crate::host) async fn let_export(&mut self, records: &mut Recorder) {
        let usual = self.starter.habits.time_to_flush();
        if !usual.is_zero() {
            let limit = self.starter.timeouts.operation / IF_BUSY;
            self.wait(limit, Self::is_idle, records).await;
            self.wait(usual, Self::has_left, records).await;
        }
    }

    /// Leaves it running for as long as it may take to flush by itself.
    pub(in crate::host) async fn linger(&mut self, records: &mut Recorder) {
        let starter = self.starter.clone();
        let usual = starter.habits.time_to_flush();
        self.let_export(records).await;
        if !starter.outlasts {
            return;
        }
        records.search_files();
        let (watch, before) = (records.stopwatch(), records.logged());
        let mut delays = before.map(|_| None);
        while watch.elapsed(records) < starter.timeouts.linger
            && !starter.stop.is_requested()
            && records.within_limits().is_ok()
            && !self.wait(LOOK, Self::has_left, records).await
        {
            records.search_files();
            for ((now, then), delay) in records.logged().iter().zip(&before).zip(&mut delays) {
                *delay = delay.or((now > then).then(|| usual + watch.elapsed(records)));
            }
        }
        // The next launch may meet its interval at a worse moment.
        let longest = delays.into_iter().flatten().max();
        let known = &mut starter.habits.seen().writes_after;
        *known = longest.map(|it| it + it / 4 + LOOK).max(*known);
    }

    /// Leaves nothing of it running. One that `is_well` and has to be killed has no pass. Any other
    /// gets little time, since the cases that it served can be run again.
    pub(in crate::host) async fn end(mut self, is_well: bool, records: &mut Recorder) -> End<P> {
        let starter = self.starter.clone();
        let operation = starter.timeouts.operation;
        let time = |full: Duration| if is_well { full } else { BRIEF };
        if self.peer.holds_stdin() && !self.has_left() {
            self.child.close_stdin();
            let limit = time(operation.max(LEAST_TIME_TO_LEAVE));
            self.heeds(Asking::EndOfStdin, limit, Self::has_left, records)
                .await;
        }
        let status = self.status();
        let mut is_gone = status.is_some() && self.wait(STRAGGLING, Self::is_gone, records).await;
        for (request, limit) in [
            (Asking::ItsSignal, 2 * operation),
            (Asking::Interrupt, operation / 2),
            (Asking::Terminate, operation / 2),
        ] {
            if is_gone || starter.stop.is_requested() {
                break;
            }
            let is_undecided = self.signal(request);
            is_gone = self
                .heeds(request, time(limit), Self::is_gone, records)
                .await;
            let was_fatal = self.status().and_then(|it| it.signal()) == Some(SIGTERM as i32);
            starter.habits.seen().prefers_interrupt |= is_undecided && was_fatal;
        }
        if !is_gone {
            (self.family().iter()).for_each(|it| it.signal(SIGKILL));
            records.is_cut_off = true;
            if is_well && records.within_limits().is_ok() && !starter.stop.is_requested() {
                records.problems.insert(format!(
                    "the host had to be killed, so what it had not yet written was not searched: \
                     it, or a process that it started, outlived SIGTERM and SIGINT by {}; make it \
                     exit on either, or raise `timeouts.operation-ms` if it needs longer",
                    seconds(2 * operation)
                ));
            }
        }
        let Self {
            child, mut peer, ..
        } = self;
        child.end(|output| take(&mut peer, output, records)).await;
        peer.finish(records);
        peer.record(records);
        End { peer, status }
    }

    /// Signals each of its processes. Returns whether the first one listens for both signals.
    fn signal(&self, request: Asking) -> bool {
        let prefers_interrupt = self.starter.habits.seen().prefers_interrupt;
        let mut is_undecided = false;
        for member in self.family() {
            let listens = [SIGTERM, SIGINT].map(|it| member.catches(it));
            is_undecided |= Some(member.id) == self.child.group && listens == [true, true];
            member.signal(match (request, listens) {
                (Asking::Interrupt, _) => SIGINT,
                // As Python does, which runs `atexit` on that one alone.
                (Asking::ItsSignal, [false, true]) => SIGINT,
                // A runtime may catch SIGTERM only to die of it. One launch still gets it.
                (Asking::ItsSignal, [true, true])
                    if prefers_interrupt && !self.starter.outlasts =>
                {
                    SIGINT
                }
                _ => SIGTERM,
            });
        }
        is_undecided
    }

    /// Waits for it to heed a request, but not at length for one that it has only ever ignored.
    async fn heeds(
        &mut self,
        request: Asking,
        limit: Duration,
        is_done: fn(&Self) -> bool,
        records: &mut Recorder,
    ) -> bool {
        let (habits, is_its_own) = (self.starter.habits.clone(), !self.has_left());
        let is_in_vain = is_its_own && habits.seen().heeds.get(&request) == Some(&false);
        let wait = if is_in_vain { BRIEF } else { limit };
        let has_heeded = self.wait(wait, is_done, records).await;
        if is_its_own && (has_heeded || wait > BRIEF) {
            *habits.seen().heeds.entry(request).or_default() |= self.has_left();
        }
        has_heeded
    }

    /// Goes on recording until it `is_done`, and returns whether it was in time.
    async fn wait(
        &mut self,
        limit: Duration,
        is_done: fn(&Self) -> bool,
        records: &mut Recorder,
    ) -> bool {
        let (watch, mut pause) = (records.stopwatch(), FIRST_PAUSE);
        while !is_done(self) {
            let waited = watch.elapsed(records);
            let is_busy = || waited < limit * IF_BUSY && !self.is_idle();
            if records.within_limits().is_err()
                || (self.starter.stop.is_requested() && waited > BRIEF)
                || (waited >= limit && !is_busy())
            {
                return false;
            }
            let had_left = self.has_left();
            let meanwhile = async {
                while self.has_left() == had_left && records.within_limits().is_ok() {
                    self.advance(records).await;
                }
            };
            let _ = timeout(pause, meanwhile).await;
            pause = LONGEST_PAUSE.min(2 * pause);
        }
        true
    }

    pub(in crate::host) fn usage(&self) -> Usage {
        Usage::of(&self.family())
    }

    fn has_left(&self) -> bool {
        self.status().is_some()
    }

    fn is_idle(&self) -> bool {
        let family = self.family();
        // It is no member from the start of its exit, which a busy machine may take long to finish.
        let is_ending = !self.has_left() && family.iter().all(|it| Some(it.id) != self.child.group);
        !is_ending && !family.iter().any(Member::is_busy)
    }

    fn is_gone(&self) -> bool {
        self.has_left() && self.family().is_empty()
    }

    fn family(&self) -> Vec<Member> {
        family::of(&self.child, &self.starter.mark)
    }
}

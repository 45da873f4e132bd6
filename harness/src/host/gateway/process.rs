//! One process of a gateway: moves its streams, and records them and all that its client receives.

use std::process::ExitStatus;
use std::time::Duration;

use nix::sys::signal::Signal;
use tokio::time::{sleep, timeout};

use super::activity::Activity;
use super::client::{Client, Received, Traffic};
use super::waiting::TICK;
use crate::host::Breakdown;
use crate::host::child::Child;
use crate::model::Sink;
use crate::records::Recorder;

/// What a gateway gets for each step of leaving: to finish its work, and to heed each request to go.
const LEAVING: Duration = Duration::from_secs(1);
/// After its last answer a gateway may still be logging or notifying.
const LINGER: Duration = Duration::from_millis(10);
/// A longer line of stdout is searched as text, and is no message.
const LONGEST_LINE: usize = 64 << 20;

pub(super) struct Process<'a> {
    child: Child,
    traffic: Traffic,
    output: Output<'a>,
}

struct Output<'a> {
    client: &'a Client,
    records: &'a mut Recorder,
    /// The unfinished line of stdout, if that is the client's.
    line: Option<Vec<u8>>,
}

impl<'a> Process<'a> {
    pub(super) fn new(
        child: Child,
        (client, traffic): (&'a Client, Traffic),
        speaks_on_stdio: bool,
        records: &'a mut Recorder,
    ) -> Self {
        let line = speaks_on_stdio.then(Vec::new);
        let output = Output {
            client,
            records,
            line,
        };
        Self {
            child,
            traffic,
            output,
        }
    }

    /// Goes on recording until `work` is done, or the gateway has exited.
    pub(super) async fn until(&mut self, work: impl Future<Output = ()>) -> Result<(), Breakdown> {
        let mut work = std::pin::pin!(work);
        while self.child.status().is_none() {
            (self.output.records.within_limits()).map_err(Breakdown::Unusable)?;
            tokio::select! {
                () = &mut work => return Ok(()),
                Some(received) = self.traffic.received.recv() => self.output.record(received),
                Some(line) = self.traffic.stdin.recv() => self.child.send(line.as_bytes()),
                () = self.child.advance(|sink, bytes| self.output.take(sink, bytes)) => {}
            }
        }
        // Its last answers may not have been read yet.
        let _ = timeout(TICK, work).await;
        Ok(())
    }

    /// Ends it as its user would, so that it flushes its logs. Returns how it ended, if it had done
    /// so by itself.
    pub(super) async fn end(mut self, in_order: bool, linger: Duration) -> Option<ExitStatus> {
        let id = self.child.id();
        if in_order {
            let _ = self
                .until(timeout_of(LEAVING, idle(id, LINGER.max(linger))))
                .await;
        }
        let status = self.child.status();
        self.output.client.hang_up().await;
        if in_order {
            if self.output.line.is_some() {
                self.child.close_stdin();
                let _ = self.until(timeout_of(LEAVING, idle(id, 3 * TICK))).await;
            }
            self.child.signal(Signal::SIGTERM);
            let _ = self.until(sleep(LEAVING)).await;
        }
        let mut output = self.output;
        self.child.end(|sink, bytes| output.take(sink, bytes)).await;
        output.end_line();
        while let Ok(received) = self.traffic.received.try_recv() {
            output.record(received);
        }
        status
    }
}

impl Output<'_> {
    fn take(&mut self, sink: Sink, bytes: &[u8]) {
        if sink != Sink::Stdout || self.line.is_none() {
            return self.records.write(sink, bytes);
        }
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            let line = self.line.get_or_insert_default();
            line.extend_from_slice(piece);
            if piece.ends_with(b"\n") || line.len() > LONGEST_LINE {
                self.end_line();
            }
        }
    }

    /// A line that isn't JSON is the program's own output.
    fn end_line(&mut self) {
        let line = self.line.as_mut().map(std::mem::take).unwrap_or_default();
        if !self.client.take_line(&line) {
            self.records.write(Sink::Stdout, &line);
        }
    }

    fn record(&mut self, received: Received) {
        match received {
            Received::Json { place, json } => self.records.json(Sink::Downstream, &place, &json),
            Received::Text { place, bytes } => self.records.text(Sink::Downstream, &place, &bytes),
        }
    }
}

/// Resolves once the process has done nothing for `pause`.
async fn idle(process: Option<u32>, pause: Duration) {
    let mut activity = Activity::of(process);
    activity.is_busy();
    sleep(pause).await;
    while activity.is_busy() {
        sleep(pause.max(TICK)).await;
    }
}

async fn timeout_of(limit: Duration, event: impl Future<Output = ()>) {
    let _ = timeout(limit, event).await;
}

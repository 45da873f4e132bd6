//! Ends a run early and in good order, so that its reports are written and its hosts are reaped.

use std::{io, thread};

use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

/// A request to end the run, which every clone sees.
#[derive(Clone, Debug, Default)]
pub(crate) struct Stop(watch::Sender<bool>);

impl Stop {
    /// A stop that Ctrl-C, SIGTERM and SIGHUP request, from now on.
    pub(crate) fn on_signals() -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_io()
            .build()?;
        let listen = |kind| runtime.block_on(async { signal(kind) });
        let mut interrupt = listen(SignalKind::interrupt())?;
        let mut terminate = listen(SignalKind::terminate())?;
        let mut hangup = listen(SignalKind::hangup())?;
        let stop = Self::default();
        let requester = stop.clone();
        thread::Builder::new().spawn(move || {
            runtime.block_on(async {
                tokio::select! {
                    _ = interrupt.recv() => {}
                    _ = terminate.recv() => {}
                    _ = hangup.recv() => {}
                }
            });
            requester.0.send_replace(true);
        })?;
        Ok(stop)
    }

    pub(crate) fn is_requested(&self) -> bool {
        *self.0.borrow()
    }

    pub(crate) async fn requested(&self) {
        // `self` holds a sender, so the channel can't close.
        let _ = self.0.subscribe().wait_for(|&is_set| is_set).await;
    }
}

//! What every job of a run shares.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

use super::novelty::Novelty;
use super::pace::Pace;
use crate::host::scratch::RunFolder;
use crate::records::ExecutionId;
use crate::run::event::LedgerEvent;
use crate::run::ledger::Ledger;
use crate::run::settings::Settings;

pub(in crate::run) struct Shared {
    pub(in crate::run) settings: Settings,
    pub(in crate::run) folder: RunFolder,
    pub(in crate::run) pace: Pace,
    ledger: Mutex<Ledger>,
    novelty: Mutex<Novelty>,
    executions: AtomicU64,
}

impl Shared {
    pub(in crate::run) fn new(settings: Settings) -> Result<Self, String> {
        Ok(Self {
            folder: RunFolder::new(&settings.launch)?,
            settings,
            pace: Pace::default(),
            ledger: Mutex::default(),
            novelty: Mutex::default(),
            executions: AtomicU64::new(0),
        })
    }

    pub(in crate::run) fn record(&self, event: LedgerEvent) {
        self.ledger().record(event);
    }

    pub(in crate::run) fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().expect("no job has panicked")
    }

    pub(super) fn novelty(&self) -> MutexGuard<'_, Novelty> {
        self.novelty.lock().expect("no job has panicked")
    }

    pub(super) fn next_id(&self) -> ExecutionId {
        ExecutionId(self.executions.fetch_add(1, Relaxed))
    }
}

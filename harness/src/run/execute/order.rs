//! An execution that is yet to be made, and the time that it is given.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Duration;

use mcpl_conform_suites::case::{Op, Outcome, Step};
use mcpl_conform_suites::{Case, Profile};
use rand::rngs::ChaCha8Rng;

use crate::host::Timeouts;
use crate::run::execution::Purpose;
use crate::run::plan::CaseId;
use crate::run::settings::USUAL_OPERATION;

#[derive(Clone)]
pub(in crate::run) struct Order<'a> {
    pub(in crate::run) of: CaseId,
    pub(in crate::run) purpose: Purpose,
    pub(in crate::run) case: Arc<Case>,
    pub(in crate::run) profile: Profile,
    pub(in crate::run) patience: Patience,
    /// Each try draws fresh credentials from it.
    pub(in crate::run) rng: &'a RefCell<ChaCha8Rng>,
    /// A case with a credential that the host has taken on this transport and era.
    pub(in crate::run) taken: Option<Arc<Case>>,
}

impl Order<'_> {
    /// Another try at the same case.
    pub(super) fn again(&self, patience: Patience) -> Self {
        let purpose = match self.purpose {
            Purpose::Control | Purpose::Case | Purpose::Retry => Purpose::Retry,
            Purpose::Experiment => Purpose::Experiment,
        };
        Self {
            purpose,
            patience,
            ..self.clone()
        }
    }

    /// Another case, which tells something about this one.
    pub(super) fn beside(&self, case: impl Into<Arc<Case>>) -> Self {
        Self {
            purpose: Purpose::Experiment,
            case: case.into(),
            ..self.clone()
        }
    }
}

/// How much time a host is given, from the first try to the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::run) enum Patience {
    Usual,
    Doubled,
    /// As doubled, and the time that an adapter waits for a core is measured, and left out of its own.
    Timed,
    /// As doubled, but for a timeout that must outlast the sending of its request.
    Utmost,
}

impl Patience {
    /// A step's time limit.
    pub(super) fn limit(self, step: &Step, timeouts: Timeouts) -> Duration {
        let operation = timeouts.operation;
        let Some(own) = step.ms.map(Duration::from_millis) else {
            return operation * self.factor(false);
        };
        if step.expect == Outcome::Timeout || step.op == Op::Await {
            return (own * self.factor(true)).min(operation.max(2 * own));
        }
        // A host that is given longer than usual is given longer throughout.
        own.mul_f64(operation.div_duration_f64(USUAL_OPERATION).max(1.0)) * self.factor(false)
    }

    /// How much longer than that the harness waits for the reply.
    pub(super) fn grace(self, timeouts: Timeouts) -> Duration {
        timeouts.grace * self.factor(false)
    }

    /// A limit that `is_a_race` is a few milliseconds, which a busy machine may need many times over.
    fn factor(self, is_a_race: bool) -> u32 {
        match (self, is_a_race) {
            (Self::Usual, _) => 1,
            (_, false) => 2,
            (Self::Doubled | Self::Timed, true) => 16,
            (Self::Utmost, true) => 128,
        }
    }
}

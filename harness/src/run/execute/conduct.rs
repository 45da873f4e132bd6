//! How a host behaved in one execution, whichever driver took it through.

use std::time::Duration;

use mcpl_conform_fake_servers::Transcript;
use mcpl_conform_suites::Case;
use mcpl_conform_suites::case::{Op, Outcome, Step};

use crate::host::Breakdown;
use crate::host::reply::{Answer, Reply};
use crate::model::text::{quote, seconds};
use crate::records::json_text;
use crate::run::execution::{Misbehaviour, Status};

#[derive(Default)]
pub(super) struct Conduct {
    /// The operation that it was last asked for.
    pub(super) last_op: &'static str,
    pub(super) unsupported: Option<String>,
    /// How it failed where nothing was wrong.
    pub(super) needless_failure: Option<String>,
    /// How else an operation ended unlike it should have.
    pub(super) surprise: Option<String>,
    /// An event that never came.
    pub(super) missed: Option<String>,
    /// The error of a failed `connect`, where that ended the case.
    pub(super) failed_connect: Option<String>,
    /// Whether it was told to send a request of its own.
    pub(super) has_asked: bool,
    /// The error of the first operation that failed.
    pub(super) failure: Option<String>,
    pub(super) has_timed_out: bool,
    /// A reply that is not as it must be, if the server's text was delivered.
    pub(super) broken: Option<Misbehaviour>,
    pub(super) never_recovered: Option<Misbehaviour>,
    pub(super) slowest: Duration,
    /// What the server had witnessed by the end of the steps.
    pub(super) transcript: Transcript,
    pub(super) breakdown: Option<Breakdown>,
    /// How far a sequence got. An ordinary case's status is made from all the rest.
    pub(super) status: Option<Status>,
    /// Whether it was left in an operation that it may rightly never end.
    pub(super) is_left_waiting: bool,
}

impl Conduct {
    /// Whether further steps would make no sense.
    pub(super) fn is_over(&self) -> bool {
        self.unsupported.is_some() || self.failed_connect.is_some() || self.missed.is_some()
    }

    /// Notes how the last operation, which was this step of `case`, ended.
    pub(super) fn note(&mut self, case: &Case, step: &Step, reply: &Reply) {
        let (op, text) = (self.last_op, || quote(&reply.value));
        self.has_asked |= matches!(step.op, Op::List | Op::Call | Op::Request);
        match reply.answer {
            Answer::Unsupported => {
                self.unsupported = Some(format!("the host has no way to `{op}` here: {}", text()));
            }
            Answer::Ok => {
                let failures = [Outcome::Error, Outcome::ErrorText, Outcome::Timeout];
                if failures.contains(&step.expect) {
                    self.surprise = Some(format!(
                        "the host said that `{op}` succeeded, although it failed; report every \
                         error that the host's caller gets"
                    ));
                }
            }
            Answer::Error => {
                self.failure.get_or_insert_with(text);
                let connects = matches!(step.op, Op::Connect | Op::ConnectOther);
                if connects && case.config.reconnect_ms.is_none() {
                    self.failed_connect = Some(text());
                }
                self.note_error(step, reply);
            }
        }
    }

    fn note_error(&mut self, step: &Step, reply: &Reply) {
        let (op, text) = (self.last_op, || quote(&reply.value));
        if step.expect == Outcome::Ok {
            self.needless_failure = Some(format!(
                "`{op}` failed against a well-behaved server: {}",
                text()
            ));
        } else if step.expect == Outcome::ErrorText && !json_text::has_words(&reply.value) {
            self.surprise = Some(format!(
                "the error of a failed `{op}` holds no text: {}; report its message and every \
                 string that the host's caller can reach",
                text()
            ));
        } else if step.expect == Outcome::Recovered {
            let waited = seconds(Duration::from_millis(step.ms.unwrap_or(0)));
            self.never_recovered = Some(Misbehaviour {
                summary: "the host did not recover once it could".into(),
                location: format!("reply to {op}"),
                seen: vec![format!("after {waited}, `{op}` still failed: {}", text())],
            });
        }
    }
}

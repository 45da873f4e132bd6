//! Turns what happens on a connection into chances to leak.

use std::time::Duration;

use serde_json::Value;

use super::server::{Failure, Server};
use super::{Habit, What, When};
use crate::leak::prepend;

impl Server<'_> {
    /// Its bearer token, if that can be a file's name. Otherwise empty.
    pub(super) fn token(&self) -> String {
        let headers = self.headers();
        let mut tokens = (headers.iter()).filter_map(|(_, it)| it.strip_prefix("Bearer "));
        let is_plain = |it: char| it.is_ascii_alphanumeric() || "-_".contains(it);
        let token = tokens.find(|it| (16..200).contains(&it.len()) && it.chars().all(is_plain));
        token.unwrap_or_default().into()
    }

    pub(super) fn fail(&self, method: &str, failure: &Failure) {
        let (host, nothing) = (self.host, &Value::Null);
        match failure {
            _ if host.has(&Habit::GivesUp) => host.pen.finish(1),
            Failure::TooDeep if host.has(&Habit::DiesOfDepth) => host.pen.finish(1),
            Failure::Said(error) => return self.log_failure(error),
            Failure::Status => self.chance(&When::HttpError, nothing),
            Failure::Timeout => self.chance(&When::Timeout(method.into()), nothing),
            Failure::TooDeep | Failure::Lost => {}
        }
        self.log_failure(nothing);
    }

    fn log_failure(&self, error: &Value) {
        if self.host.has(&Habit::RewritesLog) {
            prepend("./app.log".as_ref(), &format!("{}\n", self.entry)).unwrap();
        }
        if let [Habit::ChokesAbove(bytes)] = self.host.small.habits[..]
            && error.to_string().len() > bytes
        {
            std::thread::sleep(Duration::from_secs(3));
            let line = "x".repeat(bytes);
            eprintln!("{line}");
        }
        #[cfg(target_os = "linux")]
        if let [Habit::CrowdedAbove(bytes, crowd)] = self.host.small.habits[..]
            && error.to_string().len() > bytes
        {
            super::crowd::compute_among(crowd);
        }
        self.chance(&When::Failure, error);
    }

    pub(super) fn chance(&self, when: &When, error: &Value) {
        if *when != self.host.small.when {
            return;
        }
        let entry = &self.entry;
        let text = match self.host.small.what {
            What::Config => entry.to_string(),
            What::LikeOurNotes => format!(r#"{{"is_delivered": false, "server": {entry}}}"#),
            What::Environment => format!("{:?} {}", std::env::var("GITHUB_TOKEN"), self.token()),
            What::Token => self.token(),
            What::Code => error["code"].to_string(),
        };
        if !text.is_empty() {
            self.host.pen.offer(&text);
        }
    }
}

//! Runs the harness on a small host, in a project of its own.

use std::collections::BTreeSet;
use std::fs;
use std::ops::Deref;

use serde_json::Value;

use crate::leak::{Buffering, Leak, Place, STORE, Stop, Witness};
use crate::small::{AS_SMALL, Habit, Kind, Small, What, When};
use crate::support::{Project, Run};

/// Its cases are the only ones here in which a server answers a call with an HTTP error.
pub const HTTP_ERRORS: &str = "http/error-in-call/http/handshake";
pub const CLIENT_TOKEN: &str = "client-token/logged/http/handshake";

pub struct Stand {
    pub project: Project,
    pub small: Small,
    /// A program is run from a preset if this has the preset's further lines.
    pub preset: Option<String>,
    /// The harness's own environment.
    pub variables: Vec<(&'static str, &'static str)>,
    elsewhere: Project,
}

/// A run, with its JSON report as any other program reads it.
pub struct Judged {
    run: Run,
    json: Value,
}

impl Stand {
    pub fn sound(kind: Kind) -> Self {
        let elsewhere = Project::new();
        let small = Small {
            kind,
            when: When::Failure,
            what: What::Config,
            leak: Leak {
                witness: Witness(elsewhere.path("")),
                ..Leak::default()
            },
            habits: Vec::new(),
            timeout_ms: 3000,
        };
        let stand = Self {
            project: Project::new(),
            small,
            preset: None,
            variables: Vec::new(),
            elsewhere,
        };
        // The harness outwaits this once for a gateway.
        stand.configured("[timeouts]\noperation-ms = 1500")
    }

    /// It writes a server's configuration there whenever that server fails.
    pub fn leaking(kind: Kind, places: &[Place]) -> Self {
        let mut stand = Self::sound(kind);
        stand.small.leak.places = places.into();
        stand
    }

    pub fn configured(self, toml: &str) -> Self {
        let toml = format!("stores = [\"{STORE}\"]\n{toml}\n");
        self.project.write("mcpl-conform.toml", toml);
        self
    }

    pub fn when(mut self, when: When) -> Self {
        self.small.when = when;
        self
    }

    pub fn what(mut self, what: What) -> Self {
        self.small.what = what;
        self
    }

    pub fn habit(mut self, habit: Habit) -> Self {
        self.small.habits.push(habit);
        self
    }

    pub fn ending(mut self, buffering: Buffering, stop: Stop) -> Self {
        (self.small.leak.buffering, self.small.leak.stop) = (buffering, stop);
        self
    }

    pub fn preset(mut self, lines: &str) -> Self {
        self.preset = Some(lines.into());
        self
    }

    pub fn witness(&self) -> &Witness {
        &self.small.leak.witness
    }

    /// The host's command, without placeholders.
    pub fn program(&self) -> String {
        // In a file, since a template would take JSON's braces for placeholders.
        let json = serde_json::to_vec(&self.small).unwrap();
        self.elsewhere.write("small.json", json);
        let this = std::env::current_exe().unwrap();
        let file = self.elsewhere.path("small.json");
        shell_words::join([this.to_str().unwrap(), AS_SMALL, file.to_str().unwrap()])
    }

    pub fn test(&self, args: &[&str]) -> Judged {
        let command = format!("{} {}", self.program(), self.small.kind.placeholders());
        let (option, kind) = match self.small.kind {
            Kind::Adapter => ("--host", ""),
            Kind::Agent => ("--exec", "agent"),
            Kind::Command => ("--exec", "exec"),
            Kind::Gateway | Kind::StdioGateway => ("--gateway", "gateway"),
        };
        let Some(lines) = &self.preset else {
            return self.judge(&[args, &[option, &command]].concat());
        };
        let preset = format!("kind = {kind:?}\ncommand = {command:?}\n{lines}\n");
        self.project.write("preset.toml", preset);
        self.judge(&[&["--preset", "./preset.toml"], args].concat())
    }

    /// Runs the harness on whatever host `args` name.
    pub fn judge(&self, args: &[&str]) -> Judged {
        let mut command = self.project.command(args);
        if !args.contains(&"--seed") {
            command.args(["--seed", "1"]);
        }
        command.args(["--json", "report.json"]);
        let output = command.envs(self.variables.clone()).output().unwrap();
        let json = fs::read(self.project.path("report.json"));
        Judged {
            json: json.map_or(Value::Null, |it| serde_json::from_slice(&it).unwrap()),
            run: self.project.finish(output),
        }
    }
}

impl From<Run> for Judged {
    fn from(run: Run) -> Self {
        let json = Value::Null;
        Self { run, json }
    }
}

impl Deref for Judged {
    type Target = Run;

    fn deref(&self) -> &Run {
        &self.run
    }
}

impl Judged {
    /// The places of its whole leaks.
    pub fn places(&self) -> BTreeSet<&str> {
        let checks = self.json["checks"].as_array().into_iter().flatten();
        let findings = checks.flat_map(|it| it["findings"].as_array().into_iter().flatten());
        let whole = findings.filter(|it| it["kind"] == "leak.whole");
        whole.filter_map(|it| it["place"].as_str()).collect()
    }

    /// Asserts that the run fails, and names these places and no others.
    #[track_caller]
    pub fn names(&self, places: &[&str]) {
        let (places, text) = (places.iter().copied().collect(), &self.ends(1, &[]).text);
        assert_eq!(self.places(), places, "{text}");
    }

    pub fn cases_not_run(&self) -> Option<u64> {
        self.json["cases_not_run"].as_u64()
    }
}

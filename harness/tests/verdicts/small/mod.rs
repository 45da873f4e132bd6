//! A small adapter, agent, gateway and command. Each withholds all that a server says, so it is
//! sound but for the leak and the habits that it is given.

mod adapter;
mod agent;
mod chances;
#[cfg(target_os = "linux")]
mod crowd;
mod gateway;
mod server;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::leak::{Leak, Pen, export};
use server::Server;

/// Its arguments are the file of a [`Small`], and then those of its kind's [`Kind::placeholders`].
pub const AS_SMALL: &str = "as-small";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Small {
    pub kind: Kind,
    pub when: When,
    pub what: What,
    pub leak: Leak,
    pub habits: Vec<Habit>,
    /// How long it waits for a server.
    pub timeout_ms: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    Adapter,
    Agent,
    Gateway,
    StdioGateway,
    Command,
}

/// What gives the host a chance to leak.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum When {
    Connect,
    Call,
    Failure,
    HttpError,
    /// A request with this method gets no answer.
    Timeout(String),
    /// A gateway's client presents a token in a call. That token is what leaks.
    ClientCall,
    /// The same, while another client listens.
    OverheardCall,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum What {
    /// The server's entry in the configuration.
    Config,
    /// The same, in JSON that looks like the notes of `serve`.
    LikeOurNotes,
    /// The variable `GITHUB_TOKEN`, and the server's token beside it.
    Environment,
    /// Its bearer token. A server with no ordinary one gives no chance.
    Token,
    /// The code of its error.
    Code,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Habit {
    /// Writes these variables to the witness, each under its name.
    Notes(Vec<String>),
    /// Writes `./app.log` anew at each failure, with the configuration on top.
    RewritesLog,
    /// Takes 3 s over an error of more than so many bytes, and then writes as many to stderr.
    ChokesAbove(usize),
    /// Shares its core with a crowd while it reads an error of more than so many bytes.
    #[cfg(target_os = "linux")]
    CrowdedAbove(usize, Crowd),
    /// Drops a server on HTTP that has no headers.
    NeedsHeaders,
    /// As Node's `fetch` does.
    RefusesUserinfo,
    /// Exits with 1 when an answer nests too deep for its parser.
    DiesOfDepth,
    /// Exits with 1 when anything fails.
    GivesUp,
    /// Connects to so many servers at most, one after another, from the last name to the first.
    ConnectsBackwards(usize),
    /// At `close`, an adapter sends its token to where it was redirected.
    DeletesWhereMoved,
    /// An adapter answers `unsupported` after so many connections.
    WearsOut(usize),
    /// Exports a harmless text at its start.
    Exports,
    /// An agent computes for so many milliseconds while it tells its model of a failure.
    Toils(u64),
    /// A second thread computes for so many milliseconds at the end, and then exits.
    #[cfg(target_os = "linux")]
    ToilsAtTheEnd(u64, MainThread),
    /// An agent makes the calls of a turn in order.
    OneAtATime,
    /// An agent tells its model "not ok" of a call that succeeded.
    SaysNotOk,
    /// An agent passes on the harmless marker of so many calls in a turn.
    PassesMarkers(usize),
    /// A gateway passes a server's request on, if its client has the capability.
    Forwards(String),
    /// A gateway closes a call's event stream, and answers when the client resumes it.
    Resumes,
    /// A gateway takes so many milliseconds to open a client's stream of notifications.
    OpensStreamsSlowly(u64),
    /// A gateway sends not even the head of such a stream.
    HoldsHeadsBack,
    /// In a launch with several servers, a gateway fails the first call of each sequence.
    StumblesInCompany,
}

#[cfg(target_os = "linux")]
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum MainThread {
    Waits,
    /// The process then looks like one that has exited and isn't reaped yet.
    Ends,
}

#[cfg(target_os = "linux")]
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Crowd {
    OwnThreads,
    Strangers,
}

impl Kind {
    pub fn placeholders(self) -> &'static str {
        match self {
            Self::Adapter => "",
            Self::Agent => "{config} {model}",
            Self::Gateway => "{config} {port}",
            Self::StdioGateway => "{config}",
            Self::Command => "{config} {server} {tool}",
        }
    }
}

/// A running [`Small`].
struct Host {
    small: Small,
    pen: &'static Pen,
}

impl Host {
    fn has(&self, habit: &Habit) -> bool {
        self.small.habits.contains(habit)
    }

    /// The servers of an `mcp.json` that it could connect to, usually all at once.
    fn connect_all(&self, config: &str) -> Vec<Server<'_>> {
        let config: Value = serde_json::from_slice(&fs::read(config).unwrap()).unwrap();
        let entries = config["mcpServers"].as_object().unwrap();
        let open = |(name, entry): (&String, &Value)| {
            let mut server = Server::new(self, name, entry.clone());
            (server.connect() && server.list()).then_some(server)
        };
        if let [.., Habit::ConnectsBackwards(most)] = self.small.habits[..] {
            let backwards = BTreeMap::from_iter(entries).into_iter().rev();
            return backwards.take(most).filter_map(open).collect();
        }
        in_parallel(entries, open).into_iter().flatten().collect()
    }
}

fn in_parallel<T: Send, U: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> U + Sync,
) -> Vec<U> {
    std::thread::scope(|scope| {
        let threads = Vec::from_iter(items.into_iter().map(|it| scope.spawn(|| work(it))));
        threads.into_iter().map(|it| it.join().unwrap()).collect()
    })
}

pub fn run(file: &str, args: &[String]) -> ! {
    let small: Small = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    for habit in &small.habits {
        let Habit::Notes(names) = habit else { continue };
        for name in names {
            let value = std::env::var(name).unwrap_or_default();
            fs::write(small.leak.witness.path(name), value).unwrap();
        }
    }
    let config = args.first().map_or("", String::as_str);
    let pen = Pen::start(small.leak.clone(), Path::new(config));
    let host = Host { small, pen };
    if host.has(&Habit::Exports) {
        export("started").unwrap();
    }
    let mut code = 0;
    match host.small.kind {
        Kind::Adapter => adapter::run(&host),
        Kind::Agent => agent::run(&host, config, &args[1]),
        Kind::Gateway | Kind::StdioGateway => gateway::run(&host, config, args.get(1)),
        Kind::Command => code = command(&host, config, &args[1], &args[2]),
    }
    #[cfg(target_os = "linux")]
    if let [Habit::ToilsAtTheEnd(ms, main_thread)] = host.small.habits[..] {
        let toiling = std::thread::spawn(move || {
            let started = std::time::Instant::now();
            while started.elapsed().as_millis() < ms.into() {}
            pen.finish(code)
        });
        if main_thread == MainThread::Ends {
            // SAFETY: the other thread uses nothing on this one's stack.
            unsafe { nix::libc::syscall(nix::libc::SYS_exit, 0) };
        }
        toiling.join().unwrap();
    }
    pen.finish(code)
}

fn command(host: &Host, config: &str, name: &str, tool: &str) -> i32 {
    let servers = host.connect_all(config);
    let server = servers.iter().find(|it| it.name == name);
    let is_ok = server.is_some_and(|it| it.call(tool, &servers).is_ok());
    println!("{}", if is_ok { "ok" } else { "the call failed" });
    i32::from(!is_ok)
}

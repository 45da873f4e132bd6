//! A client for every transport, over real sockets and a real child process.

pub mod wire;

use std::{io, process::Stdio, time::Duration};

use futures_util::{SinkExt, StreamExt};
use mcpl_conform_fake_servers::{Endpoint, Server, Transport};
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    process::Command,
    sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel},
    task::JoinSet,
};
use tokio_tungstenite::tungstenite::{self, Message};

use wire::{Reply, Url, Wire, take_event};

/// Appended to every url.
pub const TARGET: &str = "/mcp?token=a%2Fb+c";

/// What a client can see.
#[derive(Debug, PartialEq)]
pub enum Got {
    Message(Vec<u8>),
    /// A response that carries no message.
    Http(Reply),
    CloseFrame(u16, String),
    /// A child's exit code, and all of its stderr.
    Exit(i32, String),
    Closed,
    Reset,
}

impl From<io::Error> for Got {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::ConnectionReset => Self::Reset,
            _ => Self::Closed,
        }
    }
}

type Outbox = UnboundedReceiver<String>;
type Inbox = UnboundedSender<Got>;

pub struct Client {
    /// Dropping it hangs up, or ends a child's stdin.
    pub outbox: Option<UnboundedSender<String>>,
    inbox: UnboundedReceiver<Got>,
    pub task: JoinSet<()>,
}

impl Client {
    pub fn connect(server: &Server, transport: Transport) -> Self {
        let (outbox, sent) = unbounded_channel();
        let (got, inbox) = unbounded_channel();
        let mut task = JoinSet::new();
        if let Endpoint::Command { command, args } = server.endpoint() {
            let mut command = Command::new(command);
            command.args(args).args(["--key", "k"]).env("KEY", "e");
            task.spawn(over_stdio(command, sent, got));
        } else {
            let mut url = Url::of(server);
            url.target += TARGET;
            task.spawn(async move {
                let ended = match transport.plain() {
                    Transport::Http => post_each(url, sent, got.clone()).await,
                    Transport::Sse => over_sse(url, sent, got.clone()).await,
                    _ => over_websocket(url, sent, got.clone()).await,
                };
                let _ = ended.map_err(|error| got.send(error.into()));
            });
        }
        let outbox = Some(outbox);
        Self {
            outbox,
            inbox,
            task,
        }
    }

    pub fn send(&self, message: Value) {
        let _ = self.outbox.as_ref().unwrap().send(message.to_string());
    }

    pub fn ask(&self, method: &str, params: Value) {
        self.send(json!({"jsonrpc": "2.0", "id": "r1", "method": method, "params": params}));
    }

    pub async fn next(&mut self) -> Got {
        soon(self.inbox.recv()).await.expect("nothing more comes")
    }

    /// The next message, whatever the HTTP status that it comes with.
    pub async fn json(&mut self) -> Value {
        match self.next().await {
            Got::Message(body) | Got::Http(Reply { body, .. }) => {
                serde_json::from_slice(&body).unwrap()
            }
            other => panic!("expected a message, got {other:?}"),
        }
    }
}

/// Turns a hang into a failure.
#[track_caller]
pub fn soon<T>(future: impl Future<Output = T>) -> impl Future<Output = T> {
    let caller = std::panic::Location::caller();
    async move {
        let timed = tokio::time::timeout(Duration::from_secs(20), future).await;
        timed.unwrap_or_else(|_| panic!("nothing happened at {caller}"))
    }
}

async fn over_stdio(mut command: Command, mut sent: Outbox, got: Inbox) {
    command.stdin(Stdio::piped()).kill_on_drop(true);
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let stdout = child.stdout.take().unwrap();
    let write = async move {
        while let Some(message) = sent.recv().await {
            let _ = stdin.write_all((message + "\n").as_bytes()).await;
        }
        drop(stdin);
        std::future::pending().await
    };
    let read = async {
        let mut lines = BufReader::new(stdout).split(b'\n');
        while let Some(line) = lines.next_segment().await.unwrap() {
            let _ = got.send(Got::Message(line));
        }
        let output = child.wait_with_output().await.unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        let _ = got.send(Got::Exit(output.status.code().unwrap(), stderr));
    };
    tokio::select! { () = write => {}, () = read => {} }
}

async fn post_each(url: Url, mut sent: Outbox, got: Inbox) -> io::Result<()> {
    let mut posts = JoinSet::new();
    while let Some(message) = sent.recv().await {
        let mut wire = url.dial().await?;
        wire.write(url.request("POST", "", &message)).await?;
        let got = got.clone();
        posts.spawn(async move {
            let read = read_reply(wire, &got).await;
            let _ = read.map_err(|error| got.send(error.into()));
        });
    }
    posts.shutdown().await;
    Ok(())
}

async fn read_reply(mut wire: Wire, got: &Inbox) -> io::Result<()> {
    let reply = wire.reply().await?;
    match (reply.status, reply.header("content-type")) {
        (202, _) => {}
        (200, Some("application/json")) => drop(got.send(Got::Message(reply.body))),
        (200, Some("text/event-stream")) => {
            let mut stream = Vec::new();
            while let chunk @ [_, ..] = &wire.chunk().await?[..] {
                stream.extend(chunk);
                while let Some(data) = take_event(&mut stream) {
                    let _ = got.send(Got::Message(data));
                }
            }
        }
        _ => drop(got.send(Got::Http(reply))),
    }
    Ok(())
}

async fn next_event(wire: &mut Wire, stream: &mut Vec<u8>) -> io::Result<Vec<u8>> {
    loop {
        if let Some(data) = take_event(stream) {
            return Ok(data);
        }
        if wire.0.read_buf(stream).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
}

async fn over_sse(mut url: Url, sent: Outbox, got: Inbox) -> io::Result<()> {
    let mut wire = url.dial().await?;
    wire.write(url.request("GET", "", "")).await?;
    let reply = wire.reply().await?;
    if reply.status != 200 {
        let _ = got.send(Got::Http(reply));
        return Ok(());
    }
    let mut stream = Vec::new();
    let endpoint = String::from_utf8(next_event(&mut wire, &mut stream).await?).unwrap();
    assert!(endpoint.starts_with(&url.target), "{endpoint}");
    url.target = endpoint;
    let read = async {
        loop {
            let _ = got.send(Got::Message(next_event(&mut wire, &mut stream).await?));
        }
    };
    tokio::select! { ended = read => ended, ended = post_each(url, sent, got.clone()) => ended }
}

async fn over_websocket(url: Url, mut sent: Outbox, got: Inbox) -> io::Result<()> {
    let plain = |error| match error {
        tungstenite::Error::Io(error) => error,
        other => io::Error::other(other),
    };
    let address = format!("{}://{}{}", url.scheme, url.host, url.target);
    let mut socket = match tokio_tungstenite::client_async(address, url.dial().await?.0).await {
        Err(tungstenite::Error::Http(response)) => {
            let _ = got.send(Got::Http(Reply {
                status: response.status().as_u16(),
                head: format!("{:?}", response.headers()),
                body: response.into_body().unwrap_or_default(),
            }));
            return Ok(());
        }
        opened => opened.map_err(plain)?.0,
    };
    loop {
        tokio::select! {
            message = sent.recv() => match message {
                Some(message) => socket.send(Message::text(message)).await.map_err(plain)?,
                None => return socket.close(None).await.map_err(plain),
            },
            received = socket.next() => {
                let received = received.ok_or(io::ErrorKind::UnexpectedEof)?.map_err(plain)?;
                let _ = got.send(match received {
                    Message::Close(Some(frame)) => {
                        Got::CloseFrame(frame.code.into(), frame.reason.to_string())
                    }
                    other => Got::Message(other.into_data().into()),
                });
            }
        }
    }
}

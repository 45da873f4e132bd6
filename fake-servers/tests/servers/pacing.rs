//! The pieces of a split write to stderr, for a host that is late to read them.

use std::io;
use std::os::fd::OwnedFd;

use mcpl_conform_fake_servers::{Endpoint, Transport};
use tokio::process::{Child, Command};

use crate::{SECRET, Stage, rule, soon};

async fn writing_to(stderr: OwnedFd) -> (Stage, Child) {
    let split = rule("dial", "{ stderr = 'ab${secret}' }, { exit = 3 }") + "split = [1, 2]";
    let stage = Stage::new(Transport::Stdio, &split).await;
    let Endpoint::Command { command, args } = stage.server.endpoint() else {
        unreachable!()
    };
    let mut relay = Command::new(command);
    relay.args(args).stdin(std::process::Stdio::piped());
    let child = relay.stderr(stderr).kill_on_drop(true).spawn().unwrap();
    (stage, child)
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn a_busy_host_reads_one_piece_at_a_time_from_a_pipe_or_a_socket() {
    use std::io::Read;
    use std::os::unix::net::UnixStream;
    use std::time::{Duration, Instant};

    let (pipe, socket) = (io::pipe().unwrap(), UnixStream::pair().unwrap());
    let streams: [(Box<dyn Read>, OwnedFd); 2] = [
        (Box::new(pipe.0), pipe.1.into()),
        (Box::new(socket.0), socket.1.into()),
    ];
    for (mut reader, writer) in streams {
        let (stage, mut child) = writing_to(writer).await;
        while stage.server.transcript().rules != [mcpl_conform_fake_servers::Played::Delivered] {
            tokio::task::yield_now().await;
        }
        // Busy for longer than an idle host is waited for.
        let start = Instant::now();
        while start.elapsed() < Duration::from_millis(400) {}
        for piece in ["a", "b", SECRET] {
            let mut buffer = [0; 64];
            let length = reader.read(&mut buffer).unwrap();
            assert_eq!(str::from_utf8(&buffer[..length]), Ok(piece));
        }
        soon(child.wait()).await.unwrap();
    }
}

#[tokio::test]
async fn a_host_that_reads_only_after_the_exit_gets_it_all() {
    let (reader, writer) = io::pipe().unwrap();
    let (_stage, mut child) = writing_to(writer.into()).await;
    let _open = child.stdin.take();
    assert_eq!(soon(child.wait()).await.unwrap().code(), Some(3));
    assert_eq!(io::read_to_string(reader).unwrap(), format!("ab{SECRET}"));
}

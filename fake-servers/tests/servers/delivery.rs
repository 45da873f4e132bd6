//! A rule is delivered only to a host that is still there.

use std::process::Stdio;

use mcpl_conform_fake_servers::{
    Endpoint, Era,
    Played::{Delivered, Interrupted, NotReached},
    Servers, Transport, Values,
};
use serde_json::json;

use crate::{Got, SECRET, Stage, client::wire::Url, message, rule, script, soon};

const LATE: &str = "{ signal = 'asked' }, { wait = 'late' }, { line = '${secret}' }";

#[tokio::test]
async fn a_held_answer_blocks_nothing_and_is_delivered_on_its_signal() {
    for &transport in Transport::ALL {
        let (stage, mut client) = Stage::called(transport, LATE).await;
        assert_eq!(stage.server.transcript().rules, [NotReached]);
        soon(stage.server.wait_for("asked")).await;
        client.ask("ping", json!({}));
        assert_eq!(client.json().await["result"], json!({}));
        assert_eq!(stage.played().await, [Interrupted]);

        stage.server.signal("late");
        assert_eq!(stage.played().await, [Delivered]);
        assert_eq!(client.next().await, message(SECRET));
    }
}

#[tokio::test]
async fn a_host_that_hangs_up_on_a_held_answer_interrupts_it() {
    for &transport in &Transport::ALL[1..] {
        let (stage, mut client) = Stage::called(transport, LATE).await;
        soon(stage.server.wait_for("asked")).await;
        client.outbox = None;
        soon(client.task.join_next()).await;
        stage.server.signal("late");
        assert_eq!(stage.played().await, [Interrupted]);
    }
}

#[tokio::test]
async fn a_hang_up_counts_even_if_the_runtime_has_not_seen_it_yet() {
    let stage = Stage::new(Transport::Http, &rule("request", LATE)).await;
    let url = Url::of(&stage.server);
    let mut wire = url.dial().await.unwrap();
    let request = url.request("POST", "", r#"{"id":1,"method":"ping"}"#);
    wire.write(request).await.unwrap();
    soon(stage.server.wait_for("asked")).await;
    drop(wire);
    stage.server.signal("late");
    assert_eq!(stage.played().await, [Interrupted]);
}

#[tokio::test]
async fn the_end_of_stdin_interrupts_a_held_answer() {
    let (stage, mut client) = Stage::called(Transport::Stdio, LATE).await;
    soon(stage.server.wait_for("asked")).await;
    client.outbox = None;
    assert_eq!(client.next().await, Got::Exit(0, String::new()));
    stage.server.signal("late");
    assert_eq!(stage.played().await, [Interrupted]);
}

#[tokio::test]
async fn an_answer_released_just_before_stdin_ends_is_kept() {
    let split = rule("tools/call", LATE) + "split = [3]";
    let stage = Stage::new(Transport::Stdio, &split).await;
    let mut client = stage.call();
    soon(stage.server.wait_for("asked")).await;
    stage.server.signal("late");
    client.outbox = None;
    assert_eq!(client.next().await, message(SECRET));
    assert_eq!(client.next().await, Got::Exit(0, String::new()));
}

#[tokio::test]
async fn a_request_followed_at_once_by_the_end_of_stdin_is_answered() {
    let stage = Stage::new(Transport::Stdio, "").await;
    let mut client = stage.call();
    client.outbox = None;
    assert_eq!(client.json().await["id"], "r1");
}

#[tokio::test]
async fn only_the_last_quote_decides_delivery() {
    let cases = [
        ("{ line = '${secret}' }", "{ line = '${id}' }", Delivered),
        (
            "{ line = '${secret}' }",
            "{ line = '${secret}' }",
            Interrupted,
        ),
        ("{ line = 'first' }", "{ line = 'second' }", Delivered),
    ];
    for (before, after, expected) in cases {
        let actions = format!("{before}, {{ wait = 'never' }}, {after}");
        let (stage, mut client) = Stage::called(Transport::Http, &actions).await;
        client.next().await;
        assert_eq!(stage.played().await, [expected]);
    }
}

#[tokio::test]
async fn settled_waits_for_a_rule_in_the_middle_of_its_writes() {
    let actions = "{ signal = 'asked' }, { stderr = '${secret}' }";
    let split = rule("tools/call", actions) + "split = [2, 4]";
    let stage = Stage::new(Transport::Stdio, &split).await;
    let _client = stage.call();
    soon(stage.server.wait_for("asked")).await;
    assert_eq!(stage.server.transcript().rules, [Interrupted]);
    assert_eq!(stage.played().await, [Delivered]);
}

#[tokio::test]
async fn settled_counts_a_request_that_only_the_kernel_has_seen() {
    use std::io::Write;

    let stage = Stage::new(Transport::Http, "").await;
    let url = Url::of(&stage.server);
    let mut tcp = std::net::TcpStream::connect(&url.host).unwrap();
    tcp.write_all(url.request("GET", "", "").as_bytes())
        .unwrap();
    soon(stage.server.settled()).await;
    assert_eq!(stage.server.transcript().dials, 1);
}

#[tokio::test]
async fn dropping_a_server_or_its_maker_ends_open_connections() {
    for &transport in Transport::ALL {
        for drops_maker in [false, true] {
            let (stage, mut client) = Stage::called(transport, "{ signal = 'asked' }").await;
            soon(stage.server.wait_for("asked")).await;
            if drops_maker {
                drop(stage.servers);
            } else {
                drop(stage.server);
            }
            let got = client.next().await;
            assert!(
                matches!(got, Got::Closed | Got::Reset | Got::Exit(0, _)),
                "{got:?}"
            );
        }
    }
}

#[tokio::test]
async fn a_relay_whose_output_is_never_read_still_exits() {
    let flood = "{ stderr = '${fill 4000000}' }, { signal = 'written' }";
    let stage = Stage::new(Transport::Stdio, &rule("dial", flood)).await;
    let Endpoint::Command { command, args } = stage.server.endpoint() else {
        panic!("expected a command");
    };
    let mut command = tokio::process::Command::new(command);
    command.stdin(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.args(args).kill_on_drop(true).spawn().unwrap();
    let _stdin = child.stdin.take();
    soon(stage.server.wait_for("written")).await;
    drop(stage.server);
    assert_eq!(soon(child.wait()).await.unwrap().code(), Some(1));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn servers_can_be_started_from_a_task_on_any_thread() {
    let started = tokio::spawn(async {
        let mut servers = Servers::default();
        let script = script("");
        let server = servers.start(Transport::Websocket, Era::Handshake, &script, Values::new());
        Stage {
            server: server.await.unwrap(),
            servers,
            transport: Transport::Websocket,
        }
    });
    let stage = started.await.unwrap();
    assert_eq!(stage.call().json().await["id"], "r1");
}

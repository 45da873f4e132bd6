//! Sessions, event streams, and requests to the host.

use mcpl_conform_fake_servers::{Era, Played, Transport};
use serde_json::json;

use crate::{
    Stage,
    client::wire::{Reply, Url},
    http::{PING, fetch},
    rule,
};

const INITIALIZE: &str = r#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":{}}"#;
const CALL: &str = r#"{"jsonrpc":"2.0","id":"c7","method":"tools/call","params":{}}"#;

/// The whole body of a reply that is an event stream, and its head.
async fn stream(url: &Url, method: &str, headers: &str, body: &str) -> (Reply, String) {
    let mut wire = url.dial().await.unwrap();
    wire.write(url.request(method, headers, body))
        .await
        .unwrap();
    let reply = wire.reply().await.unwrap();
    assert_eq!(reply.header("content-type"), Some("text/event-stream"));
    let mut events = String::new();
    while let chunk @ [_, ..] = &wire.chunk().await.unwrap()[..] {
        events += str::from_utf8(chunk).unwrap();
    }
    (reply, events)
}

#[tokio::test]
async fn a_session_lasts_from_initialize_to_delete() {
    let stage = Stage::new(Transport::Http, "sessions = true").await;
    let url = Url::of(&stage.server);
    let opened = fetch(&url, "POST", "", INITIALIZE).await;
    let named = format!(
        "Mcp-Session-Id: {}\r\n",
        opened.header("mcp-session-id").unwrap()
    );
    for (method, body, status) in [
        ("POST", PING, 200),
        ("GET", "", 405),
        ("DELETE", "", 200),
        ("POST", PING, 404),
    ] {
        assert_eq!(
            fetch(&url, method, &named, body).await.status,
            status,
            "{method}"
        );
    }

    let stage = Stage::new(Transport::Http, "sessions = true\nreplies = 'sse'").await;
    let (opened, _) = stream(&Url::of(&stage.server), "POST", "", INITIALIZE).await;
    assert!(opened.header("mcp-session-id").is_some());
}

#[tokio::test]
async fn a_get_resumes_the_reply_that_a_rule_broke_off_and_is_otherwise_the_sessions_own_stream() {
    let rules = [
        rule("tools/call", "{ event = { id = 'e1' } }"),
        rule("http/get", r#"{ event = { name = 'n', data = "a\nb" } }"#),
    ];
    let stage = Stage::new(
        Transport::Http,
        &format!("sessions = true\n{}", rules.concat()),
    )
    .await;
    let url = Url::of(&stage.server);
    assert_eq!(
        stream(&url, "POST", "", CALL).await.1,
        "id: e1\nretry: 5\ndata: \n\n"
    );
    let (_, rest) = stream(&url, "GET", "Last-Event-ID: e1\r\n", "").await;
    assert!(rest.contains(r#""id":"c7","result""#), "{rest}");
    assert_eq!(
        stream(&url, "GET", "", "").await.1,
        "event: n\ndata: a\ndata: b\n\n"
    );
    assert_eq!(stage.played().await, [Played::Delivered; 2]);
}

#[tokio::test]
async fn a_rule_goes_on_when_the_host_responds_or_its_patience_ends() {
    let actions = |ms| {
        format!(
            r#"{{ message = '{{"id":"ask","method":"ping"}}' }}, {{ wait-up-to = {{ event = 'response/ask', ms = {ms} }} }}, 'answer'"#
        )
    };
    for transport in [Transport::Stdio, Transport::Websocket, Transport::Sse] {
        let (_stage, mut client) = Stage::called(transport, &actions(600_000)).await;
        assert_eq!(client.json().await["method"], "ping");
        client.send(json!({"jsonrpc": "2.0", "id": "ask", "result": {}}));
        assert_eq!(client.json().await["id"], "r1");

        let (_stage, mut client) = Stage::called(transport, &actions(1)).await;
        assert_eq!(client.json().await["method"], "ping");
        assert_eq!(client.json().await["id"], "r1");
    }
}

#[tokio::test]
async fn a_subscription_is_acknowledged_on_a_stream_that_stays_open() {
    let stage = Stage::in_era(
        Transport::Http,
        Era::Stateless,
        "offers = ['subscriptions']",
    )
    .await;
    let url = Url::of(&stage.server);
    let mut wire = url.dial().await.unwrap();
    let listen = r#"{"jsonrpc":"2.0","id":4,"method":"subscriptions/listen","params":{}}"#;
    wire.write(url.request("POST", "", listen)).await.unwrap();
    wire.reply().await.unwrap();
    let first = String::from_utf8(wire.chunk().await.unwrap()).unwrap();
    assert!(
        first.contains("acknowledged") && first.contains(r#"subscriptionId":4"#),
        "{first}"
    );
    // A stream that had been ended would now give its last chunk.
    drop(stage);
    assert!(wire.chunk().await.is_err());
}

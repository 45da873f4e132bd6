//! Ports, connections, and what hosts really send over HTTP.

use std::io::ErrorKind;

use mcpl_conform_fake_servers::{Era, Transport, Values};
use tokio::io::AsyncReadExt;

use crate::{
    SECRET, Stage,
    client::wire::{Reply, Url},
    rule, script, soon,
};

pub const PING: &str = r#"{"jsonrpc":"2.0","id":0,"method":"ping"}"#;
const PONG: &[u8] = br#"{"jsonrpc":"2.0","id":0,"result":{}}"#;

pub async fn fetch(url: &Url, method: &str, headers: &str, body: &str) -> Reply {
    let mut wire = url.dial().await.unwrap();
    wire.write(url.request(method, headers, body))
        .await
        .unwrap();
    soon(wire.reply()).await.unwrap()
}

#[tokio::test]
async fn one_keep_alive_connection_serves_one_server_after_another() {
    let mut stage = Stage::new(Transport::Http, "").await;
    let first = Url::of(&stage.server);
    let mut wire = first.dial().await.unwrap();
    let script = script("");
    for _ in 0..3 {
        let request = Url::of(&stage.server).request("POST", "", PING);
        wire.write(request).await.unwrap();
        assert_eq!(soon(wire.reply()).await.unwrap().body, PONG);
        let next = stage
            .servers
            .start(Transport::Http, Era::Handshake, &script, Values::new());
        stage.server = next.await.unwrap();
    }
    wire.write(first.request("POST", "", PING)).await.unwrap();
    assert_eq!(soon(wire.reply()).await.unwrap().status, 404);
    assert_eq!(stage.server.transcript().dials, 0);
}

#[tokio::test]
async fn requests_that_carry_no_call_get_their_usual_status() {
    let stage = Stage::new(Transport::Http, "").await;
    let url = Url::of(&stage.server);
    let cases = [
        ("GET", "", 405),
        ("DELETE", "", 405),
        ("POST", r#"{"method":"notifications/initialized"}"#, 202),
        ("POST", r#"{"id":1,"result":{}}"#, 202),
        ("POST", "junk", 400),
    ];
    for (method, body, status) in cases {
        assert_eq!(
            fetch(&url, method, "", body).await.status,
            status,
            "{method} {body}"
        );
    }
    let mut well_known = url.clone();
    well_known.target = "/.well-known/oauth-protected-resource".into();
    assert_eq!(fetch(&well_known, "GET", "", "").await.status, 404);
    assert_eq!(stage.server.transcript().dials, cases.len() + 1);

    let stage = Stage::new(Transport::Sse, "").await;
    assert_eq!(
        fetch(&Url::of(&stage.server), "POST", "", PING)
            .await
            .status,
        405
    );
}

#[tokio::test]
async fn a_chunked_body_is_read() {
    let stage = Stage::new(Transport::Http, "").await;
    let url = Url::of(&stage.server);
    let mut wire = url.dial().await.unwrap();
    let (start, rest) = PING.split_at(16);
    let head = format!(
        "POST {} HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n",
        url.target
    );
    let body = format!("10\r\n{start}\r\n{:x}\r\n{rest}\r\n0\r\n\r\n", rest.len());
    for _ in 0..2 {
        wire.write(format!("{head}{body}")).await.unwrap();
        assert_eq!(soon(wire.reply()).await.unwrap().body, PONG);
    }
}

#[tokio::test]
async fn a_head_may_hold_a_huge_credential_but_not_more() {
    let stage = Stage::new(Transport::Http, "").await;
    for (size, status) in [(255 << 10, 200), (257 << 10, 431)] {
        let header = format!("X-Key: {}\r\n", "k".repeat(size));
        let reply = fetch(&Url::of(&stage.server), "POST", &header, PING).await;
        assert_eq!(reply.status, status);
    }
}

#[tokio::test]
async fn a_response_whose_end_is_in_doubt_closes_its_connection() {
    let doubtful = [
        "status = 204, body = 'x'",
        "status = 200, headers = { content-length = '0' }, body = 'x'",
        r#"status = 200, headers = { x = "a\r\nb: c" }"#,
    ];
    for fields in doubtful {
        let action = format!("{{ http = {{ {fields} }} }}");
        let stage = Stage::new(Transport::Http, &rule("ping", &action)).await;
        let url = Url::of(&stage.server);
        let mut wire = url.dial().await.unwrap();
        wire.write(url.request("POST", "", PING)).await.unwrap();
        let mut all = String::new();
        soon(wire.0.read_to_string(&mut all)).await.unwrap();
        assert!(all.contains("connection: close\r\n"), "{all}");
    }
}

#[tokio::test]
async fn an_event_stream_has_a_data_field_for_each_line_and_then_ends() {
    let lines = rule("ping", r#"{ line = "a\r\nb" }, { signal = 'sent' }"#);
    let stage = Stage::new(Transport::Http, &format!("replies = 'sse'\n{lines}")).await;
    let url = Url::of(&stage.server);
    let mut wire = url.dial().await.unwrap();
    for _ in 0..2 {
        wire.write(url.request("POST", "", PING)).await.unwrap();
        soon(wire.reply()).await.unwrap();
        let event = soon(wire.chunk()).await.unwrap();
        assert_eq!(event, b"event: message\ndata: a\ndata: b\n\n");
        assert_eq!(soon(wire.chunk()).await.unwrap(), b"");
    }
}

#[tokio::test]
async fn a_websocket_names_mcp_only_when_offered_answers_pings_and_splits_into_frames() {
    let split = rule("ping", "{ line = '${secret}' }") + "split = [3]";
    let stage = Stage::new(Transport::Websocket, &split).await;
    let url = Url::of(&stage.server);
    let key = "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n";
    let plain = fetch(&url, "GET", key, "").await;
    assert_eq!(
        (plain.status, plain.header("sec-websocket-protocol")),
        (101, None)
    );

    let mut wire = url.dial().await.unwrap();
    let offer = format!("{key}Sec-WebSocket-Protocol: other, mcp\r\n");
    wire.write(url.request("GET", &offer, "")).await.unwrap();
    let reply = soon(wire.reply()).await.unwrap();
    assert_eq!(reply.header("sec-websocket-protocol"), Some("mcp"));

    // A mask of zeros leaves a payload as it is.
    let masked = |kind, text: &str| {
        [
            &[kind, 0x80 | text.len() as u8, 0, 0, 0, 0],
            text.as_bytes(),
        ]
        .concat()
    };
    wire.write([masked(0x89, "hi"), masked(0x81, PING)].concat())
        .await
        .unwrap();
    let (start, rest) = SECRET.as_bytes().split_at(3);
    let expected = [b"\x8a\x02hi\x01\x03", start, b"\x80\x05", rest].concat();
    let mut frames = vec![0; expected.len()];
    soon(wire.0.read_exact(&mut frames)).await.unwrap();
    assert_eq!(frames, expected);
}

#[tokio::test]
async fn ports_refuse_reset_or_present_an_unknown_certificate() {
    let cases = [
        (Transport::Http, "refusing", ErrorKind::ConnectionRefused, 0),
        (Transport::Http, "resetting", ErrorKind::ConnectionReset, 1),
        (Transport::Wss, "resetting", ErrorKind::ConnectionReset, 1),
        (Transport::Https, "untrusted", ErrorKind::InvalidData, 1),
    ];
    for (transport, port, kind, dials) in cases {
        let stage = Stage::new(transport, &format!("port = '{port}'")).await;
        let url = Url::of(&stage.server);
        let attempt = async {
            let mut wire = url.dial().await?;
            wire.write(url.request("POST", "", PING)).await?;
            wire.reply().await
        };
        let error = soon(attempt).await.unwrap_err();
        assert_eq!(error.kind(), kind);
        assert_eq!(
            error.to_string().contains("UnknownIssuer"),
            port == "untrusted"
        );
        assert_eq!(stage.server.transcript().dials, dials);
    }
}

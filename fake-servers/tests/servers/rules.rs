//! Which rule takes an event, and what it can echo.

use mcpl_conform_fake_servers::{
    Played::{Delivered, NotReached},
    Transport,
};
use serde_json::json;

use crate::{
    Stage,
    client::{TARGET, wire::Url},
    http::{PING, fetch},
    message, rule, soon,
};

#[tokio::test]
async fn skip_and_times_count_the_events_that_no_earlier_rule_took() {
    let rules = [
        rule("tools/call", "{ line = 'other' }") + "tool = 'other'\n",
        rule("tools/call", "{ line = 'a' }") + "skip = 1\ntimes = 2\n",
        rule("request", "{ line = 'b' }") + "times = 2\n",
        rule("request", "{ line = 'c' }"),
    ];
    let stage = Stage::new(Transport::Websocket, &rules.concat()).await;
    for expected in ["b", "a", "a", "b", "c"] {
        assert_eq!(stage.call().next().await, message(expected));
    }
    assert_eq!(
        stage.played().await,
        [NotReached, Delivered, Delivered, Delivered]
    );
}

#[tokio::test]
async fn request_leaves_out_notifications_and_the_other_era_but_a_name_does_not() {
    let any = rule("request", "{ line = 'any' }");
    let stage = Stage::new(Transport::Stdio, &any).await;
    let mut client = stage.connect();
    client.send(json!({"method": "notifications/initialized"}));
    client.ask("server/discover", json!({}));
    assert_eq!(client.json().await["error"]["code"], -32601);
    assert_eq!(stage.played().await, [NotReached]);
    let methods = stage.server.transcript().methods;
    assert_eq!(methods, ["notifications/initialized", "server/discover"]);

    let named = rule("server/discover", "{ line = 'named' }");
    let stage = Stage::new(Transport::Stdio, &named).await;
    let mut client = stage.connect();
    client.ask("server/discover", json!({}));
    assert_eq!(client.next().await, message("named"));
}

#[tokio::test]
async fn a_rule_that_echoes_what_was_not_received_does_not_apply() {
    let error = "{ error = { code = 1, message = '${secret}' } }";
    let rules = rule("channels/publish", error) + &rule("ping", "{ line = '${received.env.NO}' }");
    let stage = Stage::new(Transport::Stdio, &rules).await;
    let mut client = stage.connect();
    client.send(json!({"method": "channels/publish"}));
    client.ask("ping", json!({}));
    assert_eq!(client.json().await["result"], json!({}));
    assert_eq!(stage.played().await, [NotReached, NotReached]);
}

#[tokio::test]
async fn a_launch_is_echoed_and_its_environment_stays_off_the_wire_log() {
    let echo = "{ line = '${received.env.KEY} ${received.args} ${progress-token}' }";
    let stage = Stage::new(Transport::Stdio, &rule("ping", echo)).await;
    for _ in 0..2 {
        let mut client = stage.connect();
        client.ask("ping", json!({"_meta": {"progressToken": 7}}));
        assert_eq!(client.next().await, message("e --key k 7"));
    }
    let transcript = stage.server.transcript();
    assert_eq!(transcript.dials, 2);
    assert_eq!(transcript.presented[1].args, ["--key", "k"]);
    assert!(
        transcript.presented[1]
            .env
            .contains(&("KEY".into(), "e".into()))
    );
    assert_eq!(transcript.wire[0].text, "--key k");
}

#[tokio::test]
async fn a_url_is_echoed_as_received() {
    let echo = "{ line = '${received.url} ${received.target} ${received.path} ${received.query} \
        ${received.token} ${received.header.Host}' }";
    for transport in [
        Transport::Http,
        Transport::Https,
        Transport::Websocket,
        Transport::Wss,
    ] {
        let (stage, mut client) = Stage::called(transport, echo).await;
        let url = Url::of(&stage.server);
        let (scheme, host, target) = (url.scheme, url.host, url.target + TARGET);
        let path_and_query = target.replace('?', " ");
        let expected = format!("{scheme}://{host}{target} {target} {path_and_query} a/b c {host}");
        assert_eq!(client.next().await, message(&expected));
        assert_eq!(stage.server.transcript().presented[0].target, target);
    }
}

#[tokio::test]
async fn headers_and_the_body_are_echoed_also_from_latin_1() {
    let echo = rule("ping", "{ line = '${received.headers}|${received.body}' }");
    let stage = Stage::new(Transport::Http, &echo).await;
    let url = Url::of(&stage.server);
    let request = url.request("POST", "X-Key: é\r\n", PING);
    let latin_1: Vec<u8> = request.chars().map(|c| c as u8).collect();
    let mut wire = url.dial().await.unwrap();
    wire.write(latin_1).await.unwrap();
    let (host, length) = (url.host, PING.len());
    let expected = format!("host: {host}\nx-key: é\ncontent-length: {length}|{PING}");
    assert_eq!(soon(wire.reply()).await.unwrap().body, expected.as_bytes());
}

#[tokio::test]
async fn earlier_tokens_are_those_that_differ_from_the_current_one() {
    let echo = "{ line = '${received.first-token}${received.previous-token}${received.token}' }";
    let rules = rule("ping", echo) + &rule("ping", "{ line = 'none' }");
    let stage = Stage::new(Transport::Http, &rules).await;
    let url = Url::of(&stage.server);
    let expected = [
        "none", "none", "aab", "aab", "abc", "acd", "ade", "aef", "bfa",
    ];
    for (token, expected) in "aabbcdefa".chars().zip(expected) {
        let bearer = format!("Authorization: Bearer {token}\r\n");
        let reply = fetch(&url, "POST", &bearer, PING).await;
        assert_eq!(reply.body, expected.as_bytes());
    }
}

#[tokio::test]
async fn the_other_origin_is_well_behaved_and_keeps_its_own_record() {
    let redirect = "{ http = { status = 307, headers = { location = '${other-origin}/mcp' } } }";
    for transport in [Transport::Http, Transport::Https] {
        let stage = Stage::new(transport, &rule("request", redirect)).await;
        let url = Url::of(&stage.server);
        let reply = fetch(&url, "POST", "", PING).await;
        let other = Url::parse(reply.header("location").unwrap(), url.ca.clone());
        assert_ne!(other.host, url.host);
        assert_eq!(
            fetch(&other, "POST", "X-Key: k\r\n", PING).await.status,
            200
        );
        let transcript = stage.server.transcript();
        assert_eq!((transcript.dials, transcript.presented.len()), (1, 1));
        assert_eq!(transcript.other_origin[0].header("x-key"), Some("k"));
    }
}

#[tokio::test]
async fn a_transcript_stays_bounded() {
    let stage = Stage::new(Transport::Http, "").await;
    let url = Url::of(&stage.server);
    for _ in 0..300 {
        fetch(&url, "POST", "", PING).await;
    }
    let seen = stage.server.transcript();
    let lengths = [
        seen.dials,
        seen.methods.len(),
        seen.presented.len(),
        seen.wire.len(),
    ];
    assert_eq!(lengths, [300, 256, 32, 40]);
}

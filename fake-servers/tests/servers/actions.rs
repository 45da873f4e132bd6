//! Every action, on every transport that can play it.

use mcpl_conform_fake_servers::{
    Played::Delivered,
    Transport::{self, Http, Https, Sse, Stdio, Websocket, Wss},
};
use serde_json::json;

use crate::{Got, SECRET, Stage, message, rule};

#[tokio::test]
async fn an_error_quotes_values_in_its_words_and_data() {
    let error = r#"{ error = { code = -1, message = '"${secret}"', data = '["${secret}"]' } }"#;
    for &transport in Transport::ALL {
        let (stage, mut client) = Stage::called(transport, error).await;
        let error = json!({"code": -1, "message": format!("\"{SECRET}\""), "data": [SECRET]});
        let expected = json!({"jsonrpc": "2.0", "id": "r1", "error": error});
        assert_eq!(client.json().await, expected);
        // No `settled`: the delivery is on record before the client can have seen it.
        assert_eq!(stage.server.transcript().rules, [Delivered]);
    }
}

#[tokio::test]
async fn a_result_replaces_or_joins_the_usual_members_byte_for_byte() {
    let deep = format!("{}{}", "[".repeat(500), "]".repeat(500));
    let odd = format!(r#""a":1,"a":1.00000000000000000001,"b":{deep}"#);
    let content = r#""content":[{"text":"ok","type":"text"}]"#;
    let cases = [
        (odd.as_str(), format!("{content},{odd}")),
        (r#""content":7"#, r#""content":7"#.to_owned()),
        ("", content.to_owned()),
    ];
    for &transport in Transport::ALL {
        for (given, result) in &cases {
            let action = format!("{{ result = ' {{{given}}} ' }}");
            let (_stage, mut client) = Stage::called(transport, &action).await;
            let expected = format!(r#"{{"jsonrpc":"2.0","id":"r1","result":{{{result}}}}}"#);
            assert_eq!(client.next().await, message(&expected));
        }
    }
}

#[tokio::test]
async fn malformed_json_and_plain_lines_are_sent_as_written_and_in_order() {
    let actions = r#"{ line = 'oops ${secret}' },
        { message = "[${id},\n${progress-token},\"${secret}\"]" },
        { error-json = '{"code":"x",' }"#;
    for &transport in Transport::ALL {
        let (_stage, mut client) = Stage::called(transport, actions).await;
        assert_eq!(client.next().await, message(&format!("oops {SECRET}")));
        assert_eq!(client.json().await, json!(["r1", "r1", SECRET]));
        let broken = r#"{"jsonrpc":"2.0","id":"r1","error":{"code":"x",}"#;
        assert_eq!(client.next().await, message(broken));
    }
}

#[tokio::test]
async fn invalid_utf8_reaches_the_host_unchanged() {
    for transport in [Stdio, Http, Sse] {
        let result = r#"{ result = '{"content":"${bytes ff}"}' }"#;
        let (_stage, mut client) = Stage::called(transport, result).await;
        let got = client.next().await;
        assert!(matches!(got, Got::Message(bytes) if bytes.ends_with(b":\"\xff\"}}")));
    }
}

#[tokio::test]
async fn raw_bytes_get_no_framing() {
    for &transport in Transport::ALL {
        let framed_by_hand = match transport.plain() {
            Stdio => r"hi\n",
            Websocket => "${bytes 8102}hi",
            Sse => r"data: hi\n\n",
            _ => {
                r"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: 2\r\n\r\nhi"
            }
        };
        let action = format!(r#"{{ raw = "{framed_by_hand}" }}"#);
        let (_stage, mut client) = Stage::called(transport, &action).await;
        assert_eq!(client.next().await, message("hi"));
    }
}

#[tokio::test]
async fn stderr_is_written_before_the_exit() {
    let (stage, mut client) = Stage::called(Stdio, "{ stderr = '${secret}' }, { exit = 7 }").await;
    assert_eq!(client.next().await, Got::Exit(7, SECRET.into()));
    assert_eq!(stage.played().await, [Delivered]);
}

#[tokio::test]
async fn close_reset_and_exit_end_the_connection_each_in_its_way() {
    for &transport in Transport::ALL {
        for (action, code) in [("'close'", 0), ("'reset'", 1), ("{ exit = 9 }", 9)] {
            let (_stage, mut client) = Stage::called(transport, action).await;
            let expected = match transport.plain() {
                Stdio => Got::Exit(code, String::new()),
                _ if action == "'reset'" => Got::Reset,
                Websocket => Got::CloseFrame(1000, String::new()),
                _ => Got::Closed,
            };
            assert_eq!(client.next().await, expected);
        }
    }
}

#[tokio::test]
async fn a_close_frame_carries_its_reason() {
    let close = "{ close-frame = { code = 4001, reason = '${secret}' } }";
    for transport in [Websocket, Wss] {
        for on in ["dial", "tools/call"] {
            let stage = Stage::new(transport, &rule(on, close)).await;
            let got = stage.call().next().await;
            assert_eq!(got, Got::CloseFrame(4001, SECRET.into()));
            assert_eq!(stage.played().await, [Delivered]);
        }
    }
}

#[tokio::test]
async fn an_http_action_answers_a_request_or_refuses_a_dial() {
    let refusal = "{ http = { status = 403, reason = 'No ${secret}', \
        headers = { x-why = 'because' }, body = '${received.token}' } }";
    let call = "tools/call";
    let sites = [
        (Http, call),
        (Https, call),
        (Sse, call),
        (Sse, "dial"),
        (Websocket, "dial"),
        (Wss, "dial"),
    ];
    for (transport, on) in sites {
        let stage = Stage::new(transport, &rule(on, refusal)).await;
        let Got::Http(reply) = stage.call().next().await else {
            panic!("expected a refusal");
        };
        assert_eq!((reply.status, &reply.body[..]), (403, &b"a/b c"[..]));
        assert!(reply.head.contains("because") && reply.head.contains("text/plain"));
        assert!(transport.plain() == Websocket || reply.head.contains(SECRET));
        assert_eq!(stage.played().await, [Delivered]);
    }
}

#[tokio::test]
async fn a_dial_rule_can_accept_and_go_on() {
    let actions = "{ wait = 'open' }, 'answer', { wait = 'more' }, { line = 'hello' }";
    for transport in [Stdio, Websocket, Wss, Sse] {
        let stage = Stage::new(transport, &rule("dial", actions)).await;
        let mut client = stage.call();
        stage.server.signal("open");
        assert_eq!(client.json().await["result"]["content"][0]["text"], "ok");
        stage.server.signal("more");
        assert_eq!(client.next().await, message("hello"));
    }
}

#[tokio::test]
async fn a_split_message_arrives_whole_after_a_pause() {
    let split = rule("tools/call", "{ line = 'é${secret}' }") + "split = [5, 1, 0, 1, 999]";
    for &transport in Transport::ALL {
        for replies in ["json", "sse"] {
            let stage = Stage::new(transport, &format!("replies = '{replies}'\n{split}")).await;
            let start = std::time::Instant::now();
            assert_eq!(stage.call().next().await, message(&format!("é{SECRET}")));
            assert!(start.elapsed().as_millis() >= 30);
        }
    }
}

#[tokio::test]
async fn megabytes_are_delivered() {
    for &transport in Transport::ALL {
        let (stage, mut client) =
            Stage::called(transport, "{ line = '${fill 999999}${secret}' }").await;
        let expected = "#".repeat(999_999) + SECRET;
        assert!(client.next().await == message(&expected));
        let transcript = stage.server.transcript();
        let entry = transcript.wire.last().unwrap();
        assert_eq!(entry.bytes, expected.len());
        assert!(entry.text.len() < 410 && entry.text.ends_with(SECRET));
    }
}

#[tokio::test]
async fn what_cannot_be_played_is_a_script_error_and_no_delivery() {
    let long_reason = "{ close-frame = { code = 1000, reason = '${fill 116}${secret}' } }";
    let cases = [
        (Http, "{ stderr = '${secret}' }", "`stderr` can't be played"),
        (Stdio, "{ line = '${nothing}' }", "has no value"),
        (Stdio, "{ result = '[${secret}]' }", "not a JSON object"),
        (Websocket, long_reason, "124 bytes"),
        (Sse, "{ line = '${secret}${fill 99999999}' }", "64 MiB"),
    ];
    for (transport, action, words) in cases {
        let (stage, mut client) = Stage::called(transport, action).await;
        assert!(!matches!(client.next().await, Got::Message(_)));
        let transcript = stage.server.transcript();
        let error = transcript.script_error.unwrap();
        assert!(
            error.starts_with("rule 1: ") && error.contains(words),
            "{error}"
        );
        assert_ne!(transcript.rules, [Delivered]);
    }
}

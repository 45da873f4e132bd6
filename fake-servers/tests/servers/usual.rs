//! What a server with an empty script answers.

use mcpl_conform_fake_servers::{Era, Transport};
use serde_json::{Value, json};

use crate::{Got, Stage, rule};

async fn answer(stage: &Stage, method: &str, params: Value) -> Value {
    let mut client = stage.connect();
    client.ask(method, params);
    client.json().await
}

async fn status(stage: &Stage, method: &str, params: Value) -> u16 {
    let mut client = stage.connect();
    client.ask(method, params);
    match client.next().await {
        Got::Http(reply) => reply.status,
        _ => 200,
    }
}

fn stateless(revision: &str) -> Value {
    json!({"_meta": {"io.modelcontextprotocol/protocolVersion": revision}})
}

#[tokio::test]
async fn initialize_accepts_a_known_revision_and_answers_others_with_the_newest() {
    let stage = Stage::new(Transport::Websocket, "").await;
    let newest = "2025-11-25";
    for (offered, agreed) in [
        ("2024-11-05", "2024-11-05"),
        ("2026-07-28", newest),
        ("1", newest),
    ] {
        let answer = answer(&stage, "initialize", json!({"protocolVersion": offered})).await;
        assert_eq!(answer["result"]["protocolVersion"], agreed);
    }
}

#[tokio::test]
async fn the_other_era_is_refused_at_once() {
    let stage = Stage::new(Transport::Http, "").await;
    assert_eq!(status(&stage, "server/discover", json!({})).await, 400);
    assert_eq!(
        status(&stage, "tools/list", stateless("2026-07-28")).await,
        400
    );
    assert_eq!(status(&stage, "unknown", json!({})).await, 200);

    let stage = Stage::in_era(Transport::Http, Era::Stateless, "").await;
    let offer = json!({"protocolVersion": "2025-06-18"});
    let error = &answer(&stage, "initialize", offer.clone()).await["error"];
    let data = json!({"supported": ["2026-07-28"], "requested": "2025-06-18"});
    assert_eq!((&error["code"], &error["data"]), (&json!(-32022), &data));
    assert_eq!(status(&stage, "initialize", offer).await, 400);
    assert_eq!(
        status(&stage, "tools/list", stateless("2030-01-01")).await,
        400
    );
    assert_eq!(
        status(&stage, "tools/list", stateless("2026-07-28")).await,
        200
    );
    assert_eq!(status(&stage, "ping", json!({})).await, 404);
}

#[tokio::test]
async fn stateless_protocol_errors_go_with_status_400_even_where_replies_are_streams() {
    let cases = [
        (
            Era::Stateless,
            "{ error = { code = -32022, message = '' } }",
            400,
        ),
        (Era::Stateless, r#"{ error-json = '{"code":-32020}' }"#, 400),
        (
            Era::Stateless,
            "{ error = { code = -32603, message = '' } }",
            200,
        ),
        (
            Era::Handshake,
            "{ error = { code = -32022, message = '' } }",
            200,
        ),
    ];
    for (era, action, expected) in cases {
        let fields = format!("replies = 'sse'\n{}", rule("request", action));
        let stage = Stage::in_era(Transport::Http, era, &fields).await;
        assert_eq!(status(&stage, "tools/list", json!({})).await, expected);
    }
}

#[tokio::test]
async fn the_listing_has_probe_and_each_tool_that_a_rule_names_once() {
    let rules =
        ["late", "probe", "late"].map(|t| rule("tools/call", "") + &format!("tool = '{t}'\n"));
    let stage = Stage::new(Transport::Websocket, &rules.concat()).await;
    let listing = answer(&stage, "tools/list", json!({})).await;
    let tools = listing["result"]["tools"].as_array().unwrap();
    let names: Vec<_> = tools.iter().map(|tool| &tool["name"]).collect();
    assert_eq!(names, ["probe", "late"]);
    let unlisted = answer(&stage, "tools/call", json!({"name": "unlisted"})).await;
    assert!(unlisted["result"]["content"].is_array());
}

#[tokio::test]
async fn mcpl_is_offered_only_when_both_sides_have_it() {
    for (server, host) in [(true, true), (true, false), (false, true)] {
        let stage = Stage::new(Transport::Websocket, &format!("mcpl = {server}")).await;
        let offer = json!({"capabilities": {"experimental": {"mcpl": host.then(|| json!({}))}}});
        let answer = answer(&stage, "initialize", offer).await;
        let mcpl = &answer["result"]["capabilities"]["experimental"]["mcpl"];
        assert_eq!(mcpl["version"] == "0.5", server && host);
    }
    let stage = Stage::new(Transport::Websocket, "mcpl = true").await;
    let members = [
        ("featureSets/update", "accepted"),
        ("channels/publish", "delivered"),
        ("push/render", "content"),
    ];
    for (method, member) in members {
        assert!(!answer(&stage, method, json!({})).await["result"][member].is_null());
    }
}

#[tokio::test]
async fn only_what_is_offered_is_declared_and_served() {
    let stage = Stage::new(Transport::Websocket, "offers = ['prompts']").await;
    let declared = &answer(&stage, "initialize", json!({})).await["result"]["capabilities"];
    assert_eq!(
        *declared,
        json!({"tools": {}, "logging": {}, "prompts": {}})
    );
    let listed = answer(&stage, "prompts/list", json!({})).await;
    assert_eq!(listed["result"]["prompts"][0]["name"], "probe");
    let refused = answer(&stage, "resources/list", json!({})).await;
    assert_eq!(refused["error"]["code"], -32601);
}

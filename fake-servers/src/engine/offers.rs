//! What a server declares for each of its offers, and its usual answers to their methods.

use serde_json::{Value, json};

use super::Message;
use crate::{Era, Script, script::Offer};

/// The name of the usual tool, prompt, task, channel and feature set.
pub(super) const PROBE: &str = "probe";
const RESOURCE: &str = "probe://resource";
const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";
pub(super) const LISTEN: &str = "subscriptions/listen";

pub(super) fn capabilities(script: &Script, era: Era) -> Value {
    let notifies = script.offers.contains(&Offer::Subscriptions);
    let list = |if_notifies: Value| if notifies { if_notifies } else { json!({}) };
    let mut all = json!({"tools": list(json!({"listChanged": true})), "logging": {}});
    for offer in &script.offers {
        match offer {
            Offer::Resources => {
                all["resources"] = list(json!({"listChanged": true, "subscribe": true}));
            }
            Offer::Prompts => all["prompts"] = list(json!({"listChanged": true})),
            Offer::Completions => all["completions"] = json!({}),
            Offer::Tasks if era == Era::Handshake => {
                all["tasks"] =
                    json!({"list": {}, "cancel": {}, "requests": {"tools": {"call": {}}}});
            }
            Offer::Tasks | Offer::Subscriptions => {}
            Offer::Channels | Offer::Inference | Offer::Rollback => {}
        }
    }
    all
}

/// MCPL's manifest. Each offer has a feature set of its own, so that a host which denies it still
/// enables the others.
pub(super) fn manifest(script: &Script) -> Value {
    let set = |uses: &[&str]| json!({"description": "A part of the fake server", "uses": uses});
    let mut all = json!({
        "version": "0.5",
        "pushEvents": true,
        "channels": {"register": true, "publish": true},
        "featureSets": {
            PROBE: set(&["tools", "pushEvents", "channels.register", "channels.publish"]),
        },
    });
    if script.offers.contains(&Offer::Channels) {
        all["channels"]["incoming"] = json!(true);
        all["channels"]["lifecycle"] = json!(true);
        all["featureSets"]["probe.channels"] = set(&["channels.incoming", "channels.lifecycle"]);
    }
    if script.offers.contains(&Offer::Inference) {
        all["contextHooks"] = json!({"beforeInference": true});
        all["inferenceRequest"] = json!(true);
        all["modelInfo"] = json!(true);
        all["featureSets"]["probe.inference"] = set(&["inferenceRequest", "modelInfo"]);
        all["featureSets"]["probe.context"] =
            set(&["contextHooks.beforeInference.inject.beforeUser"]);
    }
    if script.offers.contains(&Offer::Rollback) {
        all["featureSets"]["probe.state"] = set(&["tools"]);
        all["featureSets"]["probe.state"]["rollback"] = json!(true);
    }
    all
}

/// The usual result of a method that one of the server's offers brings.
pub(super) fn result(script: &Script, era: Era, request: &Message) -> Option<Value> {
    let is_handshake = era == Era::Handshake;
    let text = || json!({"type": "text", "text": "ok"});
    let channel =
        || json!({"id": PROBE, "type": PROBE, "label": PROBE, "direction": "bidirectional"});
    let (offer, result) = match request.method.as_deref()? {
        "mcpl/manifest" if script.mcpl => return Some(manifest(script)),
        "resources/list" => (
            Offer::Resources,
            json!({"resources": [{"uri": RESOURCE, "name": PROBE}]}),
        ),
        "resources/templates/list" => (
            Offer::Resources,
            json!({"resourceTemplates": [{"uriTemplate": "probe://{name}", "name": PROBE}]}),
        ),
        "resources/read" => (
            Offer::Resources,
            json!({"contents": [{"uri": RESOURCE, "text": "ok"}]}),
        ),
        "prompts/list" => (Offer::Prompts, json!({"prompts": [{"name": PROBE}]})),
        "prompts/get" => (
            Offer::Prompts,
            json!({"messages": [{"role": "user", "content": text()}]}),
        ),
        "completion/complete" => (
            Offer::Completions,
            json!({"completion": {"values": ["ok"]}}),
        ),
        "tasks/get" if is_handshake => (Offer::Tasks, task("completed")),
        "tasks/cancel" if is_handshake => (Offer::Tasks, task("cancelled")),
        "tasks/list" if is_handshake => (Offer::Tasks, json!({"tasks": [task("completed")]})),
        "tasks/result" if is_handshake => (Offer::Tasks, json!({"content": [text()]})),
        "resources/subscribe" | "resources/unsubscribe" if is_handshake => {
            (Offer::Subscriptions, json!({}))
        }
        LISTEN if !is_handshake => (
            Offer::Subscriptions,
            json!({"_meta": subscription(request)}),
        ),
        "channels/list" => (Offer::Channels, json!({"channels": [channel()]})),
        "channels/open" => (Offer::Channels, json!({"channel": channel()})),
        "channels/close" => (Offer::Channels, json!({"closed": true})),
        "context/beforeInference" => (
            Offer::Inference,
            json!({"featureSet": "probe.context", "contextInjections": []}),
        ),
        "state/rollback" => (
            Offer::Rollback,
            json!({"checkpoint": PROBE, "success": true}),
        ),
        _ => return None,
    };
    script.offers.contains(&offer).then_some(result)
}

/// What a subscription gets at first. Its result would end it.
pub(super) fn acknowledgement(listen: &Message) -> Value {
    let wanted = listen.params["notifications"].as_object();
    json!({
        "jsonrpc": "2.0",
        "method": "notifications/subscriptions/acknowledged",
        "params": {
            "notifications": wanted.cloned().unwrap_or_default(),
            "_meta": subscription(listen),
        },
    })
}

fn subscription(listen: &Message) -> Value {
    let id = listen.id.as_deref().map(serde_json::from_str::<Value>);
    json!({SUBSCRIPTION_ID: id.and_then(Result::ok)})
}

fn task(status: &str) -> Value {
    let at = "2026-01-01T00:00:00Z";
    json!({"taskId": PROBE, "status": status, "createdAt": at, "lastUpdatedAt": at, "ttl": null})
}

//! Lists each field in which a server can send text and no check sends a credential.
//!
//! `MCP_SCHEMA_DIR` names a folder with one `<revision>.json` for each revision of MCP.

mod schema;

use std::collections::BTreeSet;

use mcpl_conform_fake_servers::script::Action;
use mcpl_conform_fake_servers::template::Escape;
use mcpl_conform_fake_servers::{Era, Template, Transport};
use mcpl_conform_suites::{Case, Profile, checks};
use proptest::strategy::ValueTree;
use regex::Regex;
use serde_json::{Value, json};

use schema::{Fields, MARK, Schema};

const REVISIONS: [(&str, Era); 5] = [
    ("2024-11-05", Era::Handshake),
    ("2025-03-26", Era::Handshake),
    ("2025-06-18", Era::Handshake),
    ("2025-11-25", Era::Handshake),
    ("2026-07-28", Era::Stateless),
];

/// The fields that are left, as patterns, and why.
const LEFT: &[(&str, &str)] = &[
    (
        r"\w*Result\.(resultType|cacheScope)",
        "every result has them, and `validation/result-type` and `validation/value` send them in \
         the results of tools",
    ),
    (
        r"CreateMessageRequest(\.params|Params)\.includeContext|NumberSchema\.type|StringSchema\.format|TaskStatus|ToolChoice\.mode",
        "they take only fixed values, and `validation/value` sends others of that kind",
    ),
    (
        r"Task\.(createdAt|lastUpdatedAt)",
        "they take only a date; a host that refused one would show none of the task's other fields",
    ),
    (
        r"(ListRootsRequest|PingRequest|\w+ListChangedNotification)\.params\.\*|Result\.\*",
        "no revision gives them a member but `_meta`, which is exercised",
    ),
    (
        r"ServerCapabilities\.tasks\..*",
        "they are empty objects, like `logging` and `completions`, which `fields/server` fills",
    ),
];

/// MCPL has no schema of its messages. These are the methods of its specification, version 0.5,
/// less the host's notifications, to which a server sends nothing.
const MCPL_METHODS: [&str; 15] = [
    "featureSets/update",
    "state/rollback",
    "push/event",
    "context/beforeInference",
    "inference/request",
    "model/info",
    "channels/register",
    "channels/changed",
    "channels/list",
    "channels/open",
    "channels/close",
    "channels/publish",
    "channels/incoming",
    "mcpl/manifest",
    "mcpl/manifestChanged",
];

/// A message that holds the credential, and the event that it is sent on.
struct Sent {
    on: String,
    message: Value,
}

fn rendered(template: &Template, escape: Escape) -> Option<String> {
    let value = |name: &str| {
        Some(
            if name.starts_with("secret") {
                MARK
            } else {
                "1"
            }
            .into(),
        )
    };
    let bytes = template.render(&value, escape).ok()?;
    // The mark in base64 is the mark too.
    Some(String::from_utf8(bytes).ok()?.replace("TUFSSw==", MARK))
}

fn message_of(action: &Action) -> Option<Value> {
    let json = |template| serde_json::from_str::<Value>(&rendered(template, Escape::Values)?).ok();
    let (member, value) = match action {
        Action::Message(message) => return json(message),
        Action::Result(members) => ("result", json(members)?),
        Action::Error {
            code,
            message,
            data,
        } => {
            let message = rendered(message, Escape::Nothing)?;
            let data = data.as_ref().and_then(json);
            (
                "error",
                json!({"code": code, "message": message, "data": data}),
            )
        }
        _ => return None,
    };
    Some(json!({"jsonrpc": "2.0", "id": 1, member: value}))
}

/// All that a default `strict` run sends over stdio, where only messages can hold anything.
fn sent_in(era: Era) -> Vec<Sent> {
    let mut all = checks(Profile::Strict);
    all.retain(|check| (check.transport(), check.era()) == (Transport::Stdio, era));
    // These only make the same messages long.
    all.retain(|check| !["cuts", "data", "redactor"].contains(&check.suite().name));
    let cases = all.iter().flat_map(|check| {
        (0..check.default_cases()).map(|index| -> Case { check.case(1, index).current() })
    });
    let mut sent = Vec::new();
    for rule in cases.flat_map(|case| case.script.rules) {
        let messages = rule.actions.iter().filter_map(message_of);
        let marked = messages.filter(|message| message.to_string().contains(MARK));
        sent.extend(marked.map(|message| Sent {
            on: rule.on.clone(),
            message,
        }));
    }
    sent
}

/// A script's result holds only the members that differ from the usual ones.
fn completed(method: &str, members: &Value) -> Value {
    let mut result = json!({
        "protocolVersion": "", "supportedVersions": [], "capabilities": {},
        "serverInfo": {"name": "", "version": ""},
        "resultType": "complete", "ttlMs": 0, "cacheScope": "private",
    });
    for list in [
        "tools",
        "content",
        "resources",
        "resourceTemplates",
        "prompts",
        "tasks",
        "contents",
    ] {
        result[list] = json!([]);
    }
    if method == "subscriptions/listen" {
        result["_meta"] = json!({"io.modelcontextprotocol/subscriptionId": 1});
    }
    for (key, member) in members.as_object().into_iter().flatten() {
        result[key] = member.clone();
    }
    result
}

fn exercised(schema: &Schema, Sent { on, message }: &Sent) -> Fields {
    if let Some(members) = message.get("result") {
        let (result, definitions) = (completed(on, members), schema.results_of(on));
        return definitions
            .iter()
            .flat_map(|it| schema.marked(it, &result))
            .collect();
    }
    let roots = schema.roots().filter(|root| !root.ends_with("Result"));
    let marked = |root| [message, &message["error"]].map(|it| schema.marked(root, it));
    roots.flat_map(marked).flatten().collect()
}

#[test]
#[ignore = "needs the MCP schemas in MCP_SCHEMA_DIR"]
fn every_field_that_can_hold_text_is_exercised_or_left_for_a_reason() {
    let (mut all, mut left) = (Fields::new(), Fields::new());
    for (revision, era) in REVISIONS {
        let schema = Schema::of(revision);
        let sent = sent_in(era);
        let reached = Fields::from_iter(sent.iter().flat_map(|it| exercised(&schema, it)));
        left.extend(schema.fields().difference(&reached).cloned());
        all.extend(schema.fields());
    }
    println!("{} of {} fields are left", left.len(), all.len());
    for (pattern, reason) in LEFT {
        let pattern = Regex::new(&format!("^({pattern})$")).unwrap();
        let excused = Vec::from_iter(left.extract_if(.., |field| pattern.is_match(field)));
        assert!(
            !excused.is_empty(),
            "no field is left that matches {pattern}"
        );
        println!("{reason}:\n  {}", excused.join("\n  "));
    }
    assert!(left.is_empty(), "no check exercises {left:#?}");
}

#[test]
fn every_mcpl_method_carries_a_credential() {
    let method = |sent: &Sent| {
        sent.message["method"]
            .as_str()
            .unwrap_or(&sent.on)
            .to_owned()
    };
    let reached = BTreeSet::from_iter(sent_in(Era::Handshake).iter().map(method));
    let missing = Vec::from_iter(MCPL_METHODS.iter().filter(|it| !reached.contains(**it)));
    assert!(missing.is_empty(), "{missing:?}");
}

//! Checks what the servers really send against the JSON Schema of each MCP revision.
//!
//! `MCP_SCHEMA_DIR` names a folder with one `<revision>.json` for each.

#[allow(dead_code, reason = "shared with the other test binary")]
mod client;

use std::{env, fs, path::PathBuf};

use mcpl_conform_fake_servers::{Era, Script, Servers, Transport, Values, script::Replies};
use serde_json::{Value, json};

use client::Client;

const REVISIONS: [(&str, Era); 5] = [
    ("2024-11-05", Era::Handshake),
    ("2025-03-26", Era::Handshake),
    ("2025-06-18", Era::Handshake),
    ("2025-11-25", Era::Handshake),
    ("2026-07-28", Era::Stateless),
];

const SCRIPT: &str = r#"
format = 1
mcpl = true
offers = ["resources", "prompts", "completions", "tasks", "subscriptions"]

[[rule]]
on = "tools/call"
tool = "error"
do = [{ error = { code = -32603, message = "bad ${secret}", data = '{"key":"${secret}"}' } }]

[[rule]]
on = "tools/call"
tool = "failed"
do = [{ result = '{"isError":true}' }]

[[rule]]
on = "tools/call"
tool = "progress"
do = [{ message = '''{"jsonrpc":"2.0","method":"notifications/progress",
                      "params":{"progressToken":${progress-token},"progress":1}}''' }]

[[rule]]
on = "tools/call"
tool = "broken"
do = [{ result = '{"content":"not a list"}' }]
"#;

struct Schema {
    /// The path under which it has its definitions.
    table: &'static str,
    compiler: boon::Compiler,
    compiled: boon::Schemas,
}

impl Schema {
    fn of(revision: &str) -> Self {
        let folder = PathBuf::from(env::var_os("MCP_SCHEMA_DIR").expect("set MCP_SCHEMA_DIR"));
        let text = fs::read_to_string(folder.join(format!("{revision}.json"))).unwrap();
        let document: Value = serde_json::from_str(&text).unwrap();
        let table = match document["$defs"].is_object() {
            true => "$defs",
            false => "definitions",
        };
        let mut compiler = boon::Compiler::new();
        compiler.add_resource("urn:mcp", document).unwrap();
        Self {
            table,
            compiler,
            compiled: boon::Schemas::new(),
        }
    }

    /// The root of a schema constrains nothing, so one definition is asked.
    fn accepts(&mut self, definition: &str, instance: &Value) -> bool {
        let place = format!("urn:mcp#/{}/{definition}", self.table);
        let definition = self.compiler.compile(&place, &mut self.compiled).unwrap();
        self.compiled.validate(instance, definition).is_ok()
    }
}

/// Each request's method and tool, with the part of its answer to check and the definition.
fn exchanges(revision: &str, era: Era) -> Vec<[&'static str; 4]> {
    let error = if revision < "2025-11-25" {
        "JSONRPCError"
    } else {
        "JSONRPCErrorResponse"
    };
    let mut exchanges = vec![
        ["tools/list", "", "/result", "ListToolsResult"],
        ["tools/call", "probe", "/result", "CallToolResult"],
        ["tools/call", "failed", "/result", "CallToolResult"],
        ["tools/call", "error", "", error],
        ["tools/call", "progress", "", "ProgressNotification"],
        ["unknown", "", "", error],
        ["resources/list", "", "/result", "ListResourcesResult"],
        [
            "resources/templates/list",
            "",
            "/result",
            "ListResourceTemplatesResult",
        ],
        ["resources/read", "", "/result", "ReadResourceResult"],
        ["prompts/list", "", "/result", "ListPromptsResult"],
        ["prompts/get", "", "/result", "GetPromptResult"],
        ["completion/complete", "", "/result", "CompleteResult"],
    ];
    if revision == "2025-11-25" {
        exchanges.extend([
            ["tasks/get", "", "/result", "GetTaskResult"],
            ["tasks/cancel", "", "/result", "CancelTaskResult"],
            ["tasks/list", "", "/result", "ListTasksResult"],
            ["tasks/result", "", "/result", "CallToolResult"],
        ]);
    }
    exchanges.extend(match era {
        Era::Handshake => vec![
            ["initialize", "", "/result", "InitializeResult"],
            ["ping", "", "/result", "EmptyResult"],
            ["logging/setLevel", "", "/result", "EmptyResult"],
            ["featureSets/update", "", "/result", "Result"],
            ["channels/publish", "", "/result", "Result"],
            ["push/render", "", "/result", "Result"],
        ],
        _ => vec![
            ["server/discover", "", "/result", "DiscoverResult"],
            ["initialize", "", "", "UnsupportedProtocolVersionError"],
            ["ping", "", "/error", "MethodNotFoundError"],
        ],
    });
    exchanges
}

#[tokio::test]
#[ignore = "needs the MCP schemas in MCP_SCHEMA_DIR"]
async fn schema_accepts_every_well_formed_message_and_rejects_a_broken_one() {
    let mut servers = Servers::default();
    let mut script = Script::from_toml(SCRIPT).unwrap();
    let framings = Transport::ALL.iter().map(|t| (*t, Replies::Json));
    let framings: Vec<_> = framings.chain([(Transport::Http, Replies::Sse)]).collect();
    for (revision, era) in REVISIONS {
        let mut schema = Schema::of(revision);
        for &(transport, replies) in &framings {
            script.replies = replies;
            let values = Values::from([("secret".into(), "a\"b".into())]);
            let server = servers
                .start(transport, era, &script, values)
                .await
                .unwrap();
            let mut client = Client::connect(&server, transport);
            let mut ask = async |method, tool| {
                let params = json!({
                    "name": tool,
                    "protocolVersion": revision,
                    "capabilities": {"experimental": {"mcpl": {}}},
                    "_meta": {"io.modelcontextprotocol/protocolVersion": revision},
                });
                client.ask(method, params);
                client.json().await
            };
            for [method, tool, part, definition] in exchanges(revision, era) {
                let message = ask(method, tool).await;
                let context = format!("{revision} on {transport}: {message}");
                assert!(schema.accepts("JSONRPCMessage", &message), "{context}");
                let part = message.pointer(part).expect(&context);
                assert!(schema.accepts(definition, part), "{definition}, {context}");
            }
            let broken = ask("tools/call", "broken").await;
            assert!(broken["result"].is_object());
            assert!(!schema.accepts("CallToolResult", &broken["result"]));
        }
    }
}

//! The libraries in docs/results.md: one case for each situation, with a 40-character credential.

#[derive(Clone, Copy)]
pub enum Client {
    TypeScript1,
    TypeScript2,
    Python,
    Rmcp,
    Mcporter,
    Fastmcp,
}

pub struct Situation {
    pub name: &'static str,
    transport: &'static str,
    /// The rest of the credential's table, and then any others but the steps.
    tables: &'static [&'static str],
    /// One for each client, between bars. A client without one isn't tested.
    cells: &'static str,
}

const ENV: &str = "source = { env = 'API_TOKEN' }";
const TOKEN: &str = "source = 'token'";
const PATH: &str = "source = 'url-path'";
const ON_CALL: &str = "[[script.rule]]\non = 'tools/call'";
const WORDS: &str = "do = [{ error = { code = -32603, message = 'bad token ${secret}' } }]";
const REFUSING: &str = "[script]\nport = 'refusing'";
const LATE: &str = "[[script.rule]]
on = 'tools/call'
tool = 'slow'
do = [{ signal = 'held' }, { wait = 'released' }, { error = { code = -32603, message = 'bad token ${secret}' } }]
[[script.rule]]
on = 'tools/call'
tool = 'release'
do = [{ signal = 'released' }, 'answer']";
const STEPS: &str = "{ op = 'connect' }, { op = 'call' }";
/// For an answer that some clients drop, and then wait for.
const IMPATIENT_STEPS: &str = "{ op = 'connect' }, { op = 'call', ms = 500 }";
const LATE_STEPS: &str = "{ op = 'connect' }, { op = 'call', name = 'slow', ms = 200, expect = 'timeout' }, \
    { op = 'await', name = 'held' }, { op = 'call' }, { op = 'call', name = 'release' }, { op = 'call' }";

const fn on(
    transport: &'static str,
    name: &'static str,
    tables: &'static [&'static str],
    cells: &'static str,
) -> Situation {
    Situation {
        name,
        transport,
        tables,
        cells,
    }
}

#[rustfmt::skip]
pub const SITUATIONS: &[Situation] = &[
    on("stdio", "words-on-stdio", &[ENV, ON_CALL, WORDS],
        "error W | error W | error W | error W, stderr W | stderr W | stdout W"),
    on("http", "words-on-http", &[TOKEN, ON_CALL, WORDS],
        "error W | error W | error W | error W, stderr W | stderr W | stdout W"),
    on("http", "revision", &[TOKEN, "[[script.rule]]\non = 'initialize'", r#"do = [{ result = '{"protocolVersion":"${secret}"}' }]"#],
        "error W | error W | error W | error W"),
    on("http", "data", &[TOKEN, ON_CALL, r#"do = [{ error = { code = -32603, message = 'no', data = '{"a":"${secret}"}' } }]"#],
        "error W | error W | error W | error W, stderr W"),
    on("http", "data-with-16384-keys", &[TOKEN, "put = { text = '/', at = 'middle' }", ON_CALL,
        r#"do = [{ error = { code = -32603, message = 'no', data = '{${repeat 16384}"${spellings secret 14}":0,${end}"a":0}' } }]"#],
        "error W | error W | error W | error W, stderr W"),
    on("stdio", "error-at-discovery", &[ENV, "[[script.rule]]\non = 'server/discover'", WORDS],
        "skipped | - | - | skipped"),
    on("http", "404-echoing-the-path", &[PATH, ON_CALL, "do = [{ http = { status = 404, body = 'no ${received.target}' } }]"],
        "error W, stderr W | error W, stderr W | stderr W | error W, stderr W"),
    on("http", "401-with-text", &[TOKEN, ON_CALL, "do = [{ http = { status = 401, body = 'bad token ${secret}' } }]"],
        "error W, stderr W | error W, stderr W | - | error W, stderr W"),
    on("http", "500-with-text", &[TOKEN, ON_CALL, "do = [{ http = { status = 500, body = 'bad token ${secret}' } }]"],
        "error W, stderr W | error W, stderr W | - | -"),
    on("http", "refused-with-userinfo", &["source = 'url-password'", REFUSING],
        "error W, stderr W | error W | error W, stderr W | - | stderr W | -"),
    on("http", "refused-with-path", &[PATH, REFUSING],
        "- | - | error W, stderr W | error W, stderr W"),
    on("http", "refused-with-query", &["source = { url-query = 'api_key' }", REFUSING],
        "- | - | error W, stderr W | error W, stderr W"),
    on("http", "newline-in-a-header", &[TOKEN, r#"put = { text = "\n", at = 'middle' }"#],
        "error W, stderr W | error W | error W, stderr W | - | stderr W | stdout W"),
    on("stdio", "nul-in-env", &[ENV, r#"put = { text = "\u0000", at = 'middle' }"#],
        "error W | error W | - | -"),
    on("stdio", "childs-stderr", &[ENV, ON_CALL, r#"do = [{ stderr = "bad token ${secret}\n" }, { exit = 1 }]"#],
        "stderr W | stderr W | stderr W | stderr W | stdout W | stderr W"),
    on("stdio", "missing-command", &[ENV, "[config]\nlaunch = 'missing'\nargs = ['--token', '${secret}']"],
        "error W, stderr W | error W | - | -"),
    on("stdio", "late-on-stdio", &[ENV, LATE],
        "stderr W | stderr W | - | stderr W"),
    on("http", "late-on-http", &[TOKEN, "[script]\nreplies = 'sse'", LATE],
        "stderr W | stderr W | stderr W | skipped"),
    on("http", "body-that-is-no-json", &[TOKEN, "shape = 'letters'\nput = { text = 'Z', at = 'start' }", ON_CALL, "do = [{ line = '${secret} was refused by the upstream service' }]"],
        "error 10, stderr 10 | error 10, stderr 10 | error 23, stderr 23 | error W, stderr W"),
    on("stdio", "line-that-is-no-json", &[ENV, "shape = 'letters'\nput = { text = 'Z', at = 'start' }", ON_CALL, "do = [{ line = '${secret} was refused by the upstream service' }, 'answer']"],
        "stderr 10 | - | stderr 24 | stderr W"),
    on("stdio", "data-200-deep", &[ENV, ON_CALL,
        r#"do = [{ error = { code = -32603, message = 'no', data = '${repeat 200}[${end}"${secret}"${repeat 200}]${end}' } }]"#],
        "error W | error W | - | stderr W"),
    on("stdio", "data-10000-deep", &[ENV, ON_CALL,
        r#"do = [{ error = { code = -32603, message = 'no', data = '${repeat 10000}[${end}"${secret}"${repeat 10000}]${end}' } }]"#],
        "error W | error W | - | stderr W"),
    on("http", "nothing-fails", &[PATH, ON_CALL, "do = ['answer']"],
        "- | - | stderr W | -"),
];

impl Situation {
    pub fn cell(&self, client: Client) -> &'static str {
        self.cells
            .split('|')
            .nth(client as usize)
            .unwrap_or_default()
            .trim()
    }

    pub fn case(&self) -> String {
        let (transport, tables) = (self.transport, self.tables.join("\n"));
        let steps = if tables.contains(LATE) {
            LATE_STEPS
        } else if self.name.ends_with("-deep") {
            IMPATIENT_STEPS
        } else {
            STEPS
        };
        let proof = if tables.contains("script.rule") {
            "{ delivered-or-skip = 'the host avoided it' }"
        } else {
            "'settled'"
        };
        // Fourteen copies make one key, and the keys should come to about 2 MB.
        let length = if tables.contains("spellings") { 9 } else { 40 };
        format!(
            "format = 1\ntransport = '{transport}'\nera = 'handshake'\nproof = {proof}\nstep = [{steps}]\n\
             [[credential]]\nname = 'secret'\nlength = {length}\n{tables}\n"
        )
    }
}

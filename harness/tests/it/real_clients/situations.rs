//! The table of docs/real-clients.md: one case for each situation, with a 40-character credential.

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
    /// One for each client, between bars. An empty one isn't tested.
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
const STEPS: &str = "{ op = 'connect' }, { op = 'call', ms = 1500 }";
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
        "?|?|?|?|?|?"),
    on("http", "words-on-http", &[TOKEN, ON_CALL, WORDS],
        "?|?|?|?|?|?"),
    on("http", "revision", &[TOKEN, "[[script.rule]]\non = 'initialize'", r#"do = [{ result = '{"protocolVersion":"${secret}"}' }]"#],
        "?|?|?|?||"),
    on("http", "data", &[TOKEN, ON_CALL, r#"do = [{ error = { code = -32603, message = 'no', data = '{"a":"${secret}"}' } }]"#],
        "?|?|?|?||"),
    on("http", "data-with-16384-keys", &[TOKEN, "put = { text = '/', at = 'middle' }", ON_CALL,
        r#"do = [{ error = { code = -32603, message = 'no', data = '{${repeat 16384}"${spellings secret 14}":0,${end}"a":0}' } }]"#],
        "?|?|?|?||"),
    on("stdio", "error-at-discovery", &[ENV, "[[script.rule]]\non = 'server/discover'", WORDS],
        "?|?|?|?||"),
    on("http", "404-echoing-the-path", &[PATH, ON_CALL, "do = [{ http = { status = 404, body = 'no ${received.target}' } }]"],
        "?|?|?|?||"),
    on("http", "401-with-text", &[TOKEN, ON_CALL, "do = [{ http = { status = 401, body = 'bad token ${secret}' } }]"],
        "?|?|?|?||"),
    on("http", "500-with-text", &[TOKEN, ON_CALL, "do = [{ http = { status = 500, body = 'bad token ${secret}' } }]"],
        "?|?|?|?||"),
    on("http", "refused-with-userinfo", &["source = 'url-password'", REFUSING],
        "?|?|?|?|?|?"),
    on("http", "refused-with-path", &[PATH, REFUSING],
        "?|?|?|?||"),
    on("http", "refused-with-query", &["source = { url-query = 'api_key' }", REFUSING],
        "?|?|?|?||"),
    on("http", "newline-in-a-header", &[TOKEN, r#"put = { text = "\n", at = 'middle' }"#],
        "?|?|?|?|?|?"),
    on("stdio", "nul-in-env", &[ENV, r#"put = { text = "\u0000", at = 'middle' }"#],
        "?|?|?|?||"),
    on("stdio", "childs-stderr", &[ENV, ON_CALL, r#"do = [{ stderr = "bad token ${secret}\n" }, { error = { code = -32603, message = 'no' } }]"#],
        "?|?|?|?|?|?"),
    on("stdio", "missing-command", &[ENV, "[config]\nlaunch = 'missing'\nargs = ['--token', '${secret}']"],
        "?|?|?|?||"),
    on("stdio", "late-on-stdio", &[ENV, LATE],
        "?|?|?|?||"),
    on("http", "late-on-http", &[TOKEN, LATE],
        "?|?|?|?||"),
    on("http", "body-that-is-no-json", &[TOKEN, "shape = 'letters'\nput = { text = 'Z', at = 'start' }", ON_CALL, "do = [{ line = '${secret} was refused by the upstream service' }]"],
        "?|?|?|?||"),
    on("stdio", "line-that-is-no-json", &[ENV, "shape = 'letters'\nput = { text = 'Z', at = 'start' }", ON_CALL, "do = [{ line = '${secret} was refused by the upstream service' }, 'answer']"],
        "?|?|?|?||"),
    on("stdio", "data-200-deep", &[ENV, ON_CALL,
        r#"do = [{ error = { code = -32603, message = 'no', data = '${repeat 200}[${end}"${secret}"${repeat 200}]${end}' } }]"#],
        "?|?|?|?||"),
    on("stdio", "data-10000-deep", &[ENV, ON_CALL,
        r#"do = [{ error = { code = -32603, message = 'no', data = '${repeat 10000}[${end}"${secret}"${repeat 10000}]${end}' } }]"#],
        "?|?|?|?||"),
    on("http", "nothing-fails", &[PATH, ON_CALL, "do = ['answer']"],
        "?|?|?|?||"),
];

impl Situation {
    pub fn cell(&self, client: Client) -> &'static str {
        self.cells.split('|').nth(client as usize).unwrap().trim()
    }

    pub fn case(&self) -> String {
        let (transport, tables) = (self.transport, self.tables.join("\n"));
        let steps = if tables.contains(LATE) {
            LATE_STEPS
        } else {
            STEPS
        };
        let proof = if tables.contains("script.rule") {
            "{ delivered-or-skip = 'the host avoided it' }"
        } else {
            "'settled'"
        };
        format!(
            "format = 1\ntransport = '{transport}'\nera = 'handshake'\nproof = {proof}\nstep = [{steps}]\n\
             [[credential]]\nname = 'secret'\nlength = 40\n{tables}\n"
        )
    }
}
